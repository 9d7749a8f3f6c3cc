/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reports mappings, in order with the stacks and the page faults that need them. */
#pragma once

#include "pieces.h"
#include "regions.h"

INLINE enum trace_area area_of(const struct walk *walk)
{
	const struct region *region = &walk->region;
	__u64 stack = KERNEL(mm_struct, walk->mm, start_stack);
	if (region->file.inode == UNWIND_VDSO)
		return AREA_VDSO;
	if (region->start < KERNEL(mm_struct, walk->mm, brk) &&
	    region->end > KERNEL(mm_struct, walk->mm, start_brk))
		return AREA_HEAP;
	return region->start <= stack && stack <= region->end ? AREA_STACK : AREA_PLAIN;
}

/* Sends `walk->region`. */
GLOBAL int send_mapping(struct copy_host *host, struct thread *thread, const struct walk *walk, __u32 flag)
{
	if (!host)
		return 0;
	if (!thread)
		return 0;
	if (!walk)
		return 0;
	const struct region *region = &walk->region;
	pieces_begin(host, thread, bpf_ktime_get_ns());
	host->head.flags |= flag;
	if (region->opened)
		add_file(host, -1, region->opened, region->opened + OFFSET(file, f_path));
	*RECORD_OF(host, trace_map) = (struct trace_map){
		.start = region->start,
		.end = region->end,
		.offset = region->offset,
		.inode = KERNEL(file, region->opened, f_inode, i_ino),
		.area = area_of(walk),
		.device = KERNEL(file, region->opened, f_inode, i_sb, s_dev),
	};
	if (!admit(thread) || !PIECES_SEND(host, TRACE_MAP, trace_map))
		count_loss(thread);
	return 0;
}

/* The walk whose region is the current process's at `address`, or NULL. */
INLINE struct walk *find_mapping(enum probe_slot slot, __u64 address)
{
	struct draft *draft = draft_for(slot);
	if (!draft)
		return NULL;
	draft->walk.mm = KERNEL_POINTER(task_struct, bpf_get_current_task(), mm);
	return find_region(&draft->walk, address) ? &draft->walk : NULL;
}

INLINE void send_code_at(struct copy_host *host, struct thread *thread, enum probe_slot slot, __u64 address)
{
	const struct walk *walk = find_mapping(slot, address);
	if (walk && walk->region.executable)
		send_mapping(host, thread, walk, 0);
}

/* Runs once the fault has been handled, when the kernel knows whether it was a major one. */
SEC("perf_event")
int on_fault(struct sample_context *context)
{
	struct thread *thread = current_thread();
	struct copier *copier = desk_for(DESK_FAULT);
	if (!thread || !copier)
		return 0;
	const __u64 address = context->address;
	const struct walk *walk = find_mapping(SLOT_SAMPLE, address);
	if (walk) {
		const struct region *region = &walk->region;
		__u64 signature =
			mix(mix(mix(region->start, region->end), region->offset), region->file.stamp);
		if (signature != thread->mapping)
			send_mapping(&copier->host, thread, walk, TRACE_FAULTED);
		thread->mapping = thread->lost ? 0 : signature;
	}
	if (!admit(thread) || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > CALLS_RING_BYTES) {
		count_loss(thread);
		return 0;
	}
	struct trace_note note;
	note_begin(&note, TRACE_FAULT, bpf_get_current_task(), thread);
	note.head.flags = bpf_get_attach_cookie(context);
	note.fault.pc = context->regs.ip;
	note.fault.address = address;
	note_send(&note);
	return 0;
}
