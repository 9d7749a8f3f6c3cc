/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A record under construction. */
#pragma once

#include "abi/python_walk.h"
#include "state.h"

enum {
	NAME_WORDS = PROBE_NAME_BYTES / 8,
	PYTHON_FRAME_WORDS = sizeof(struct python_frame) / 8,
	/* Python frames also use the room that native ones leave. */
	TAIL_WORDS = NAME_WORDS + PROBE_KERNEL_FRAMES + UNWIND_FRAMES_MAX + PYTHON_FRAMES_MAX,
	REGIONS_KEPT = 4,
	WINDOW_BYTES = 1024,
};

/* An object with its name. The name has room to spare, since the verifier cannot add two bounds. */
struct description {
	struct probe_object object;
	char name[2 * NAME_BYTES];
};

/* A range of the target's memory. */
struct region {
	__u64 start, end;
	__u64 offset; /* Of `start`, in the file. */
	__u64 opened; /* Its struct file, or 0. */
	struct unwind_file file;
	struct probe_table table; /* `levels` is 0 if there is none. */
	bool executable;
};

/* The part of the user stack that was read last. */
struct unwind_memory {
	__u64 start;
	__u64 value;
	__u64 words[WINDOW_BYTES / 8];
};

struct walk {
	__u64 mm;
	struct unwind_regs regs;
	struct unwind_memory memory;
	struct region region, kept[REGIONS_KEPT];
	__u64 kept_count;
	__u64 rule_address; /* Recursion asks for one rule again and again. */
	struct unwind_rule rule;
	struct probe_interpreter interpreter; /* Of Python, if a frame was in one. */
	__u64 node[32];                       /* Of the maple tree. */
};

struct draft {
	struct probe_record record;
	__u64 tail[TAIL_WORDS];
	__u64 tail_count;
	struct user_regs user;
	struct description description;
	struct walk walk;
	struct python_walk python;
};

/* A per-CPU map cannot hold values this large. The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct draft));
} drafts SEC(".maps");

INLINE struct draft *draft_for(enum probe_slot slot)
{
	__u32 cpu = bpf_get_smp_processor_id(), key = cpu * PROBE_SLOTS + slot;
	struct draft *draft = bpf_map_lookup_elem(&drafts, &key);
	if (draft) {
		draft->record.slot = slot;
		draft->record.cpu = cpu;
	}
	return draft;
}

INLINE void draft_begin(struct draft *draft, enum probe_kind kind, __u64 time, __u64 task,
			const struct thread *thread)
{
	struct probe_record *record = &draft->record;
	record->kind = kind;
	record->time = time;
	record->pid = thread->pid;
	record->tid = thread->tid;
	bpf_core_read(record->comm, sizeof record->comm, &((struct task_struct *)task)->comm);
	record->call = -1;
	record->kernel_count = record->user_count = record->has_stack = 0;
	record->python_count = 0;
	record->python_outcome = PYTHON_UNREAD;
	record->outcome = UNWIND_WHOLE;
	record->object.form = draft->description.object.form = FORM_NONE;
	record->object.name_size = 0;
	draft->tail_count = 0;
}

/* Makes the description the record's object. Frames come after this. */
INLINE void draft_add_object(struct draft *draft)
{
	if (draft->description.object.form == FORM_NONE)
		return;
	__u64 size = draft->description.object.name_size;
	OPAQUE(size);
	if (size > PROBE_NAME_BYTES)
		return;
	draft->record.object = draft->description.object;
	bpf_probe_read_kernel(draft->tail, size, draft->description.name);
	draft->tail_count = (size + 7) / 8;
}

/* Where the kernel's frames go; pass the size of what was put there to draft_count_kernel_frames. */
INLINE __u64 *draft_kernel_frames(struct draft *draft)
{
	return &draft->tail[draft->tail_count & (2 * NAME_WORDS - 1)];
}

INLINE void draft_count_kernel_frames(struct draft *draft, long size)
{
	draft->record.kernel_count = size > 0 ? (__u64)size / 8 : 0;
	draft->tail_count += draft->record.kernel_count;
}

INLINE __u64 draft_size(const struct draft *draft)
{
	__u64 words = draft->tail_count;
	OPAQUE(words);
	return sizeof draft->record + (words < TAIL_WORDS ? words : TAIL_WORDS) * 8;
}

GLOBAL int draft_send(struct draft *draft)
{
	if (!draft)
		return 0;
	__u64 flag = wake_flag(draft->record.outcome == UNWIND_MORE);
	if (bpf_ringbuf_output(&ring, draft, draft_size(draft), flag) != 0)
		TALLY(lost[draft->record.kind & (PROBE_KINDS - 1)], 1);
	return 0;
}
