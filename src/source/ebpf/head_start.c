#include "source/ebpf/head_start.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/scope.h"

/* On a tracepoint that sonde does not use: taking one of two programs off a tracepoint is another such wait.
 */
static void *attach_program(void *fd)
{
	static const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV },
						       { .code = BPF_JMP | BPF_EXIT } };
	SCOPED(fd_drop)
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "sonde", "Dual MIT/GPL", return_zero,
				    COUNT_OF(return_zero), NULL);
	*(int *)fd = program < 0 ? -1 : bpf_raw_tracepoint_open("task_rename", program);
	return NULL;
}

static void *open_event(void *fd)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attr,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	*(int *)fd = (int)syscall(SYS_perf_event_open, &attr, getpid(), -1, -1, PERF_FLAG_FD_CLOEXEC);
	return NULL;
}

static void begin(struct stand_in *stand_in, void *(*attach)(void *))
{
	stand_in->started = pthread_create(&stand_in->thread, NULL, attach, &stand_in->fd) == 0;
}

static void end(struct stand_in *stand_in)
{
	if (!stand_in->started)
		return;
	pthread_join(stand_in->thread, NULL);
	fd_drop(&stand_in->fd);
	stand_in->started = false;
}

void head_start_begin(struct head_start *start, bool with_perf_event)
{
	begin(&start->tracepoint, attach_program);
	if (with_perf_event)
		begin(&start->perf_event, open_event);
}

void head_start_end(struct head_start *start)
{
	end(&start->tracepoint);
	end(&start->perf_event);
}
