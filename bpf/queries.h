/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Programs that sonde runs itself, to ask the kernel something. None stops or wakes the target. */
#pragma once

#include "identity.h"
#include "waits.h"

__u32 census_stacks; /* Set for the first census, which stands in for the switches that were not seen. */

/* Watches the threads of the wanted processes, and describes every watched thread. */
SEC("iter/task")
int census(struct bpf_iter__task *context)
{
	struct task_struct *typed = context->task;
	struct draft *draft = draft_for(SLOT_QUERY);
	if (!typed || !draft)
		return 0;
	__u64 task = as_number(typed), pid = visible_process_id(task);
	if (KERNEL(task_struct, task, exit_state))
		return 0;
	if (!watched(task) && bpf_map_lookup_elem(&wanted, &pid))
		watch(task);
	struct thread *thread = watched(task);
	if (!thread)
		return 0;

	__u32 state = KERNEL(task_struct, task, __state);
	draft_begin(draft, PROBE_LEAVE, 0, task, thread);
	__builtin_memset(&draft->record.leave, 0, sizeof draft->record.leave);
	describe_wait(draft, typed, task, state);
	if (state && with_calls && census_stacks)
		note_wait(draft, thread, task);
	if (state && census_stacks)
		draft_count_kernel_frames(draft, bpf_get_task_stack(typed, draft_kernel_frames(draft),
								    PROBE_KERNEL_FRAMES * 8, 0));

	struct probe_census *head = (struct probe_census *)draft->walk.node;
	_Static_assert(sizeof *head <= sizeof draft->walk.node, "the head must fit");
	first_frame(&draft->user, &head->regs);
	head->parent_pid = visible_process_id(KERNEL_POINTER(task_struct, task, real_parent));
	head->inner_tid = innermost_id(task);
	head->on_cpu = BPF_CORE_READ_BITFIELD_PROBED((struct task_struct *)task, on_cpu);
	head->cpu = KERNEL(task_struct, task, thread_info.cpu);
	head->switches = KERNEL(task_struct, task, nvcsw) + KERNEL(task_struct, task, nivcsw);
	head->thread_block = thread_block(task);
	head->has_user_stack = has_user_stack(draft, task) && !runs_32_bit_code(&draft->user);
	head->record_size = draft_size(draft);
	bpf_seq_write(context->meta->seq, head, sizeof *head);
	bpf_seq_write(context->meta->seq, draft, draft_size(draft));
	return 0;
}

SEC("iter/task_file")
int descriptors(struct bpf_iter__task_file *context)
{
	struct draft *draft = draft_for(SLOT_QUERY);
	if (!context->task || !context->file || !draft)
		return 0;
	__u64 task = as_number(context->task), file = as_number(context->file);
	__s32 fd = context->fd;
	struct description *d = &draft->description;
	describe_inode(d, file, fd);
	__u64 by_fd = WANTED_FD(visible_process_id(task), fd), by_link = d->object.link;
	__u64 as_client = WANTED_CLIENTS(visible_process_id(task));
	if (!bpf_map_lookup_elem(&wanted, &by_fd) && !bpf_map_lookup_elem(&wanted, &by_link) &&
	    !(owes_reply(d) && bpf_map_lookup_elem(&wanted, &as_client)))
		return 0;

	struct probe_descriptor *found = (struct probe_descriptor *)draft->tail;
	describe_file(d, file, fd);
	describe_party(&found->owner, task);
	bpf_probe_read_kernel(&found->object, sizeof found->object + sizeof found->name, d);
	bpf_seq_write(context->meta->seq, found, sizeof *found);
	return 0;
}
