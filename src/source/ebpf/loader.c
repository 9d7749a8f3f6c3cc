#include "source/ebpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "base/alloc.h"

/* SONDE_BPF_LOG shows libbpf's messages and the verifier's. */
static int library_message(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("SONDE_BPF_LOG") ? vfprintf(stderr, format, args) : 0;
}

void loader_prepare(void)
{
	libbpf_set_print(library_message);
}

struct error *loader_refusal(int code)
{
	struct error *err = error_errno(code, "cannot load eBPF programs");
	if (code == EPERM && geteuid() != 0)
		return error_hint(err, "run sonde as root, with sudo");
	return error_hint(err,
			  "sonde doctor tells what is missing; SONDE_BPF_LOG=1 shows the kernel's reasons");
}

struct probe_tally loader_tally(const struct bpf_object *object)
{
	enum {
		WORDS = sizeof(struct probe_tally) / sizeof(uint64_t)
	};
	size_t cpus = libbpf_num_possible_cpus();
	SCOPED(memory_drop) uint64_t *each = xcalloc(cpus, sizeof(struct probe_tally));
	uint64_t sum[WORDS] = { 0 };
	bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, "tallies"), &(uint32_t){ 0 }, each);
	for (size_t i = 0; i < cpus * WORDS; i++)
		sum[i % WORDS] += each[i];
	struct probe_tally tally;
	memcpy(&tally, sum, sizeof tally);
	return tally;
}

uint64_t loader_skipped_runs(const struct bpf_object *object)
{
	uint64_t count = 0;
	struct bpf_program *program;
	bpf_object__for_each_program(program, object)
	{
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof info;
		if (bpf_program__fd(program) >= 0 &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			count += info.recursion_misses;
	}
	return count;
}

/* The ring's own descriptor is readable whenever it holds anything. */
struct error *loader_await_ring(int ring_fd, int *ready_fd)
{
	*ready_fd = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	if (*ready_fd < 0 || epoll_ctl(*ready_fd, EPOLL_CTL_ADD, ring_fd, &edge) != 0)
		return error_errno(errno, "cannot wait for the eBPF ring buffer");
	return NULL;
}

struct error *iterator_run(struct bpf_program *program, struct buffer *into)
{
	enum {
		STEP = 64 << 10
	};
	SCOPED(fd_drop) int link = bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, NULL);
	SCOPED(fd_drop) int fd = link < 0 ? -1 : bpf_iter_create(link);
	into->size = 0;
	for (ssize_t size = -1; fd >= 0 && size != 0;) {
		size = read(fd, buffer_extend(into, STEP), STEP);
		into->size -= STEP - MAX(size, 0);
		if (size == 0)
			return NULL;
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			break;
	}
	return error_errno(errno, "cannot list the target's threads and descriptors");
}
