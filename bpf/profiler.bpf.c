/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel side of `record` and `why`. It only reads: nothing here changes a process or the machine. */
#include "profiled.h"

#include "calls.h"
#include "python.h"
#include "queries.h"
#include "tasks.h"
#include "waits.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/* An event that a thread inherited has no cookie of its own. */
INLINE __u32 counter_of(const struct sample_context *context)
{
	__u64 event = KERNEL_POINTER(bpf_perf_event_data_kern, as_number(context), event);
	__u64 parent = KERNEL_POINTER(perf_event, event, parent), origin = parent ? parent : event;
	return KERNEL(perf_event, origin, bpf_cookie);
}

/* Returns 0 so that perf writes no sample of its own. */
SEC("perf_event")
int on_sample(struct sample_context *context)
{
	__u64 task = bpf_get_current_task();
	struct thread *thread = watched(task);
	struct draft *draft = draft_for(SLOT_SAMPLE);
	if (!thread || !draft)
		return 0;
	__u64 now = bpf_ktime_get_ns();
	struct probe_record *record = &draft->record;
	draft_begin(draft, PROBE_SAMPLE, now, task, thread);
	record->sample.period = context->period;
	record->sample.counter = counter_of(context);
	record->sample.calls = record->sample.faults = 0;
	if (with_calls) {
		__u32 faults = faults_of(task);
		record->sample.calls = thread->calls;
		record->sample.faults = faults - thread->faults;
		thread->calls = 0;
		thread->faults = faults;
		thread->sampled = true;
	}

	read_user_regs(&draft->user, bpf_get_current_task_btf());
	if (sample_in_kernel(context)) {
		if (!(KERNEL(task_struct, task, flags) & PF_KTHREAD))
			record->call =
				call_number(draft->user.call, KERNEL(task_struct, task, thread_info.status));
		draft_count_kernel_frames(draft, bpf_get_stack(context, draft_kernel_frames(draft),
							       PROBE_KERNEL_FRAMES * 8, 0));
	}
	add_user_stack(draft, task);
	add_python_stack(draft, thread, task);
	draft_send(draft);
	TALLY(probe_time, bpf_ktime_get_ns() - now);
	return 0;
}
