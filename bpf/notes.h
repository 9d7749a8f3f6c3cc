/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The tracer's settings, and its small records. */
#pragma once

#include "state.h"

/* Calls may not fill the whole ring, so that there is always room to say that a thread began or ended. */
enum {
	CALLS_RING_BYTES = PROBE_RING_BYTES - PROBE_RING_BYTES / 16,
	CROWDED_BYTES =
		CALLS_RING_BYTES - COPY_BYTES_MAX - PROBE_RING_BYTES / 16, /* The largest call still fits. */
	HOLD_NANOSECONDS_MAX = 10000000,
	HOLD_TURNS_MAX = 1 << 22,
};

/* The programs that do the most exist once for each of these, and one set is loaded: the kernel takes its
 * time even over code that a setting rules out. */
enum detail {
	DETAIL_COUNTS,
	DETAIL_CALLS,
	DETAIL_CODE /* Also mappings, for stacks and page faults. */
};

const volatile bool follow, one_thread, with_stacks;
const volatile bool may_hold_back; /* Only a command that sonde has started. */
const volatile struct copy_options copy_options;
const volatile __u32 own_pid;

__u64 lost_records;
__u32 ring_crowded;
/* Set here when waiting for the reader was in vain, and cleared by the reader when it has moved records. */
__u32 reader_stalled;

static long hold_turn(__u32 turn, const __u64 *until)
{
	(void)turn;
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < CROWDED_BYTES)
		return 1;
	if (bpf_ktime_get_ns() > *until)
		reader_stalled = true;
	return reader_stalled ? 1 : 0;
}

/* A program cannot sleep, and a stop would be seen by the target's parent and outlive sonde. So a thread that
 * outruns the reader spins until there is room. */
GLOBAL int hold_back(void)
{
	__u64 until = bpf_ktime_get_ns() + HOLD_NANOSECONDS_MAX;
	bpf_loop(HOLD_TURNS_MAX, hold_turn, &until, 0);
	ring_crowded = false;
	return 0;
}

INLINE struct thread *unless_own(struct thread *thread)
{
	return thread && whole_machine && thread->pid == own_pid ? NULL : thread;
}

INLINE struct thread *traced(__u64 task)
{
	return unless_own(bpf_map_lookup_elem(&threads, &task));
}

/* On the whole machine, a thread is traced from the first thing that it does. */
INLINE struct thread *current_thread(void)
{
	return unless_own(watched(bpf_get_current_task()));
}

INLINE void note_begin(struct trace_note *note, enum trace_kind kind, __u64 task, const struct thread *thread)
{
	__builtin_memset(note, 0, sizeof *note);
	note->head = (struct trace_head){ .kind = kind, .tid = thread->tid, .time = bpf_ktime_get_ns() };
	note->pid = thread->pid;
	bpf_core_read(note->comm, sizeof note->comm, &((struct task_struct *)task)->comm);
}

INLINE bool note_send(struct trace_note *note)
{
	bool sent = bpf_ringbuf_output(&ring, note, sizeof *note, wake_flag(false)) == 0;
	if (!sent)
		__sync_fetch_and_add(&lost_records, 1);
	return sent;
}

INLINE void count_loss(struct thread *thread)
{
	thread->lost++;
	__sync_fetch_and_add(&lost_records, 1);
	__builtin_memset(thread->fds, 0, sizeof thread->fds);
	thread->mapping = 0;
}

/* Reports the current thread's name, and what it has lost. */
GLOBAL int introduce(struct thread *thread)
{
	if (!thread)
		return false;
	struct trace_note note;
	note_begin(&note, thread->lost ? TRACE_LOSS : TRACE_NAME, bpf_get_current_task(), thread);
	note.number = thread->lost;
	if (bpf_ringbuf_output(&ring, &note, sizeof note, BPF_RB_NO_WAKEUP) != 0)
		return false;
	thread->lost = 0;
	__builtin_memcpy(thread->comm, __builtin_assume_aligned(note.comm, 8), sizeof thread->comm);
	return true;
}

/* Whether the current thread may send a record. After a loss the ring must first empty by half, so that
 * there are few long gaps and not many short ones. */
INLINE bool admit(struct thread *thread)
{
	if (may_hold_back && ring_crowded && !reader_stalled)
		hold_back();
	const __u64 *comm = (const __u64 *)bpf_get_current_task_btf()->comm;
	if (!thread->lost && comm[0] == thread->comm[0] && comm[1] == thread->comm[1])
		return true;
	return (!thread->lost || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < PROBE_RING_BYTES / 2) &&
	       introduce(thread);
}
