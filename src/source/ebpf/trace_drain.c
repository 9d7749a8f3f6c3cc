/* The thread that keeps the ring empty whatever the sink does, and that decides when tracing is over.
 * It maps the ring itself: libbpf hands over one record at a time, and after each writes to a cache line that
 * the traced thread reads. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "source/ebpf/trace.h"
#include "source/ebpf/trace_programs.h"

enum {
	POLL_MS = 10,
	MOVE_BYTES_MAX = 512 << 10,
	RECORDS_MAPPED = PAGE_BYTES + 2 * PROBE_RING_BYTES,
};

static size_t record_room(uint32_t length)
{
	return BPF_RINGBUF_HDR_SZ + ((length & ~BPF_RINGBUF_DISCARD_BIT) + 7) / 8 * 8;
}

struct bytes record_next(struct bytes *records)
{
	while (records->size >= BPF_RINGBUF_HDR_SZ) {
		uint32_t length = *(const uint32_t *)records->data;
		if (record_room(length) > records->size)
			break;
		struct bytes record = { records->data + BPF_RINGBUF_HDR_SZ, length };
		*records = bytes_after(*records, record_room(length));
		if (!(length & BPF_RINGBUF_DISCARD_BIT))
			return record;
	}
	return (struct bytes){ 0 };
}

/* The records at the front of the ring that are complete. */
static struct bytes finished_records(const struct drain *drain, uint64_t end)
{
	uint64_t start = *drain->consumed;
	struct bytes records = { drain->records + start % PROBE_RING_BYTES, 0 };
	while (records.size < MIN(end - start, MOVE_BYTES_MAX)) {
		uint32_t length = *(const _Atomic uint32_t *)(records.data + records.size);
		if (length & BPF_RINGBUF_BUSY_BIT)
			break;
		records.size += record_room(length);
	}
	return records;
}

/* False if something is left. While the spool is full the ring fills too, and the programs count the loss. */
static bool move_records(struct engine *engine)
{
	struct drain *drain = &engine->drain;
	engine->programs->bss->reader_woken = 0;
	for (uint64_t end = *drain->produced; *drain->consumed != end;) {
		struct bytes records = finished_records(drain, end);
		if (!records.size || !spool_write(engine->spool, records)) {
			engine->programs->bss->reader_woken = records.size != 0;
			return false;
		}
		*drain->consumed += records.size;
		engine->programs->bss->reader_stalled = false;
	}
	return true;
}

static bool is_over(struct engine *engine)
{
	struct target *target = engine->target;
	bool ended = target_over(target);
	if (target->interrupted || engine->drain.abandoned || clock_now() >= engine->drain.deadline)
		return true;
	/* A command beside -p or -a says for how long. Children that are followed may outlive the target. */
	if (!target->named.count || (target->launch && !target->from_exec))
		return ended;
	return (ended || !target->from_exec) &&
	       bpf_map_get_next_key(bpf_map__fd(engine->programs->maps.threads), NULL, &(uint64_t){ 0 }) != 0;
}

/* This thread does little, but must get to do it on a CPU that the target keeps busy. */
static void ask_for_priority(void)
{
	setpriority(PRIO_PROCESS, gettid(), -20);
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
}

static void *drain_until_over(void *context)
{
	struct engine *engine = context;
	struct drain *drain = &engine->drain;
	struct pollfd fds[] = { { .fd = drain->ready_fd, .events = POLLIN },
				{ .fd = engine->target->ready_fd, .events = POLLIN } };
	ask_for_priority();
	do {
		if (poll(fds, COUNT_OF(fds), POLL_MS) > 0)
			epoll_wait(drain->ready_fd, &(struct epoll_event){ 0 }, 1, 0);
		move_records(engine);
	} while (!is_over(engine));

	programs_detach(engine);
	while (!move_records(engine) && !drain->abandoned)
		poll(NULL, 0, POLL_MS);
	spool_close(engine->spool);
	return NULL;
}

struct error *drain_start(struct engine *engine)
{
	uint64_t duration = engine->config->duration;
	engine->drain.deadline = duration ? clock_now() + duration : UINT64_MAX;
	int code = pthread_create(&engine->drain.thread, NULL, drain_until_over, engine);
	return code ? error_errno(code, "cannot start a thread") : NULL;
}

void drain_join(struct engine *engine)
{
	engine->drain.abandoned = true;
	pthread_join(engine->drain.thread, NULL);
}

static void *map_ring(int fd, size_t size, int protection, off_t offset)
{
	void *mapped = mmap(NULL, size, protection, MAP_SHARED, fd, offset);
	return mapped == MAP_FAILED ? NULL : mapped;
}

struct error *drain_open(struct engine *engine)
{
	struct drain *drain = &engine->drain;
	int fd = bpf_map__fd(engine->programs->maps.ring);
	drain->consumed = map_ring(fd, PAGE_BYTES, PROT_READ | PROT_WRITE, 0);
	drain->produced = map_ring(fd, RECORDS_MAPPED, PROT_READ, PAGE_BYTES);
	if (!drain->consumed || !drain->produced)
		return error_errno(errno, "cannot map the eBPF ring buffer");
	drain->records = (const uint8_t *)drain->produced + PAGE_BYTES;
	return loader_await_ring(fd, &drain->ready_fd);
}

void drain_close(struct drain *drain)
{
	if (drain->consumed)
		munmap(drain->consumed, PAGE_BYTES);
	if (drain->produced)
		munmap((void *)drain->produced, RECORDS_MAPPED);
	fd_drop(&drain->ready_fd);
}
