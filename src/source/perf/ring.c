#include "source/perf/ring.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "os/cpus.h"

enum {
	TOTAL_MAX = 32 << 20,
	SIZE_ALWAYS_ALLOWED = 512 << 10, /* The default of kernel.perf_event_mlock_kb, less the first page. */
	SIZE_AMPLE = 2 << 20,            /* Enough for whole stack copies at the usual rate. */
	SIZE_MIN = 32 << 10,
	WAKE_FRACTION = 8,
};

static size_t mapped_size(const struct rings *rings)
{
	return getpagesize() + rings->size;
}

static void unmap_all(struct rings *rings)
{
	VEC_EACH(ring, &rings->each) {
		munmap(ring->control, mapped_size(rings));
		close(ring->fd);
		buffer_free(&ring->joined);
	}
	VEC_FREE(&rings->each);
}

/* Leaves the ring out, with no error, if the allowance of locked memory is used up. */
static struct error *map_ring(struct rings *rings, int cpu, bool prompt)
{
	struct perf_event_attr attr = perf_base_attr();
	attr.watermark = 1;
	attr.wakeup_watermark = prompt ? 1 : rings->size / WAKE_FRACTION;
	SCOPED(fd_drop) int fd = perf_open(&attr, PERF_SELF, cpu);
	if (fd < 0)
		return perf_refusal(errno, PERF_SELF);
	void *memory = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return errno == EPERM || errno == ENOMEM ? NULL
							 : error_errno(errno, "cannot map a perf buffer");
	VEC_PUSH(&rings->each, (struct ring){ .cpu = cpu, .fd = TAKE_FD(fd), .control = memory });
	return NULL;
}

static struct error *watch_all(const struct rings *rings)
{
	VEC_EACH(ring, &rings->each)
		if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, ring->fd,
			      &(struct epoll_event){ .events = EPOLLIN }))
			return error_errno(errno, "cannot wait for perf events");
	return NULL;
}

struct error *rings_open(struct rings *rings, struct ring_plan plan)
{
	*rings = (struct rings){ .wanted_size = plan.size, .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
	if (rings->epoll_fd < 0)
		return error_errno(errno, "cannot wait for perf events");
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	TRY(cpus_online(&cpus));
	while (rings->wanted_size > SIZE_ALWAYS_ALLOWED && rings->wanted_size * cpus.count > TOTAL_MAX)
		rings->wanted_size /= 2;
	for (rings->size = rings->wanted_size; rings->size >= SIZE_MIN; rings->size /= 2) {
		for (size_t i = 0; i < cpus.count && rings->each.count == i; i++)
			TRY(map_ring(rings, cpus.items[i], plan.prompt));
		if (rings->each.count == cpus.count)
			return watch_all(rings);
		unmap_all(rings);
	}
	return error_hint(
		error_new("no locked memory is left for perf buffers"),
		"end this user's other profilers, or raise ulimit -l or kernel.perf_event_mlock_kb");
}

void rings_close(struct rings *rings)
{
	unmap_all(rings);
	fd_drop(&rings->epoll_fd);
}

bool rings_are_cramped(const struct rings *rings)
{
	return rings->size < MIN(rings->wanted_size, SIZE_AMPLE);
}

static struct bytes record_at(struct ring *ring, struct bytes data, size_t offset, size_t size)
{
	size_t before_end = data.size - offset;
	if (size <= before_end)
		return (struct bytes){ data.data + offset, size };
	ring->joined.size = 0;
	buffer_put(&ring->joined, data.data + offset, before_end);
	buffer_put(&ring->joined, data.data, size - before_end);
	return buffer_bytes(&ring->joined);
}

struct error *ring_read(struct ring *ring, ring_visit *visit, void *context)
{
	struct perf_event_mmap_page *control = ring->control;
	struct bytes data = { (const uint8_t *)control + control->data_offset, control->data_size };
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	for (uint64_t tail = control->data_tail; tail < head;) {
		size_t offset = tail % data.size;
		struct perf_event_header header; /* Records are aligned, so a header never wraps. */
		memcpy(&header, data.data + offset, sizeof header);
		if (!header.size || header.size % sizeof header || header.size > MIN(head - tail, data.size))
			return error_new("the perf buffer of CPU %d holds a record of impossible size",
					 ring->cpu);
		struct error *err = visit(context, record_at(ring, data, offset, header.size));
		tail += header.size;
		__atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
		TRY(err);
	}
	return NULL;
}
