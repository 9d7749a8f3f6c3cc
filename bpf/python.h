/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the current thread's Python frames. The texts of a function are sent when it is first met, since
 * its code may be freed, or its process gone, before sonde could look. */
#pragma once

#include "stacks.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_INTERPRETERS_MAX);
	__type(key, __u32);
	__type(value, struct python_build);
} python_builds SEC(".maps");

enum {
	PYTHON_PLACES = 1 << 14
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_PLACES);
	__type(key, __u32);
	__type(value, struct python_memo);
} python_memos SEC(".maps");

/* The ids that were sent. One that loses its place is sent again. */
struct sent_pair {
	__u64 newer, older;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_PLACES);
	__type(key, __u32);
	__type(value, struct sent_pair);
} python_sent SEC(".maps");

INLINE bool python_read(struct python_walk *walk, void *into, __u64 size, __u64 address)
{
	(void)walk;
	return bpf_probe_read_user(into, size, (void *)address) == 0;
}

INLINE bool python_is_thread(const struct python_walk *walk, __u64 pthread)
{
	return pthread == walk->thread_id;
}

INLINE struct python_memo *python_memo_for(struct python_walk *walk, __u64 key)
{
	(void)walk;
	return bpf_map_lookup_elem(&python_memos, &(__u32){ key & (PYTHON_PLACES - 1) });
}

INLINE bool copy_span(__u8 *into, __u64 room, const struct python_span *span)
{
	__u64 size = span->size;
	OPAQUE(size);
	return bpf_probe_read_user(into, size < room ? size : room, (void *)span->address) == 0;
}

/* The size of a reservation must be a constant. */
INLINE bool send_code(const struct python_code *code, const __u64 room_for_lines)
{
	struct probe_code *record = bpf_ringbuf_reserve(&ring, sizeof *record + room_for_lines, 0);
	if (!record)
		return false;
	record->kind = PROBE_CODE;
	record->code = *code;
	if (!copy_span(record->name, sizeof record->name, &code->name) ||
	    !copy_span(record->file, sizeof record->file, &code->file)) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return false;
	}
	if (!copy_span(record->lines, room_for_lines, &code->lines))
		record->code.lines.size = 0;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return true;
}

/* The texts are in the ring before their id is noted, and so ahead of every stack that uses it. */
GLOBAL int python_learn(struct python_walk *walk)
{
	if (!walk)
		return false;
	const struct python_code *code = &walk->code;
	struct sent_pair *sent =
		bpf_map_lookup_elem(&python_sent, &(__u32){ code->id >> 32 & (PYTHON_PLACES - 1) });
	if (!sent)
		return false;
	if (sent->newer == code->id || sent->older == code->id)
		return true;
	if (!(code->lines.size <= 1 << 10   ? send_code(code, 1 << 10)
	      : code->lines.size <= 8 << 10 ? send_code(code, 8 << 10)
					    : send_code(code, PYTHON_LINES_BYTES_MAX)))
		return false;
	*sent = (struct sent_pair){ code->id, sent->newer };
	return true;
}

#define PYTHON_STEP GLOBAL
#include "abi/python_step.h"

static long search_turn(__u32 turn, struct draft **draft)
{
	(void)turn;
	return python_search(&(*draft)->python) ? 1 : 0;
}

/* Returns true when the walk is over. */
GLOBAL int add_python_frame(struct draft *draft)
{
	if (!draft)
		return true;
	struct python_walk *walk = &draft->python;
	if (!python_step(walk) || !python_name_frame(walk))
		return true;
	__u64 at = draft->tail_count;
	OPAQUE(at);
	if (at > TAIL_WORDS - PYTHON_FRAME_WORDS)
		return true;
	*(struct python_frame *)&draft->tail[at] = walk->found;
	draft->tail_count += PYTHON_FRAME_WORDS;
	draft->record.python_count++;
	if (!walk->frame)
		draft->record.python_outcome = PYTHON_WHOLE;
	return !walk->frame;
}

static long python_frame_turn(__u32 turn, struct draft **draft)
{
	(void)turn;
	return add_python_frame(*draft) ? 1 : 0;
}

/* Comes after add_user_stack, which notices the interpreter on its way. A walk that stopped short of it
 * relies on the thread's earlier ones. */
GLOBAL int add_python_stack(struct draft *draft, struct thread *thread, __u64 task)
{
	if (!draft)
		return 0;
	if (!thread || !has_user_stack(draft, task))
		return 0;
	if (draft->walk.interpreter.anchor) {
		thread->interpreter = draft->walk.interpreter;
		thread->interpreter_mm = draft->walk.mm;
	} else if (draft->record.outcome == UNWIND_WHOLE || thread->interpreter_mm != draft->walk.mm) {
		return 0;
	}
	const struct python_build *build =
		bpf_map_lookup_elem(&python_builds, &(__u32){ thread->interpreter.build });
	if (!build)
		return 0;

	struct python_walk *walk = &draft->python;
	struct draft *context = draft;
	python_begin(walk, build, thread->interpreter.anchor);
	walk->thread_id = thread_block(task);
	walk->hint = thread->python_state;
	bpf_loop(PYTHON_THREADS_MAX, search_turn, &context, 0);
	thread->python_state = walk->hint;
	draft->record.python_outcome = walk->frame ? PYTHON_CUT : PYTHON_WHOLE;
	bpf_loop(walk->frame ? PYTHON_FRAMES_MAX : 0, python_frame_turn, &context, 0);
	return 0;
}
