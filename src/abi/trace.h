/* What the eBPF programs that trace system calls and their loader say to each other. The ring also carries
 * the stacks of abi/probe.h, whose kinds come first. */
#pragma once

#include "abi/calls.h"
#include "abi/plan.h"
#include "abi/probe.h"

enum {
	TRACE_SIGINFO_BYTES = 48,
	TRACE_KNOWN_FDS = 4,
	TRACE_TOTALS_MAX = 1 << 14, /* Calls that find no room among these are reported one by one. */
};

enum trace_kind {
	/* Each of these is followed by pieces. */
	TRACE_PART =
		PROBE_CODE + 1, /* A bare head. Its pieces belong to the thread's next record of these. */
	TRACE_ENTER,            /* struct trace_enter */
	TRACE_EXIT,             /* struct trace_exit */
	TRACE_RETRY,            /* struct trace_exit; the entry's memory, read again at the exit. */
	TRACE_IMAGE, /* The same after an exec: the new stack's strings, of which `result` are arguments. */
	TRACE_MAP,   /* struct trace_map, with PIECE_FD if there is a file. */

	/* Each of these is a struct trace_note. */
	TRACE_NAME,
	TRACE_LOSS,
	TRACE_TASK,
	TRACE_EXEC,
	TRACE_END,
	TRACE_SIGNAL,
	TRACE_STOP,
	TRACE_FAULT,
};

enum trace_flag {
	TRACE_COMPAT = 1,
	TRACE_RAW = 2,     /* Some pieces are of enum trace_piece. */
	TRACE_UNREAD = 4,  /* One is PIECE_UNREAD. */
	TRACE_FOUND = 8,   /* The call began before tracing did. */
	TRACE_KILLED = 16, /* The call returned, but the thread will not. */
	TRACE_SENT = 32,   /* The signal was seen as it was sent, since it will never be delivered. */
	TRACE_MAJOR = 64,
	TRACE_FAULTED = 128, /* The mapping is that of the thread's next faults, and need not be code. */
};

/* A piece is a `struct copied`. These kinds never leave the engine. */
enum trace_piece {
	PIECE_MORE = 16, /* Memory that continues the piece before. */
	PIECE_UNREAD,    /* No bytes: the page at `key` was not present. */
	PIECE_FD,        /* struct trace_fd, and the name. */
	PIECE_SAME_FD,   /* No bytes: the descriptor is what it was last time. */
};

struct trace_head {
	__u8 kind, flags;
	__u16 call;
	__u32 tid;
	__u64 time;
};

struct trace_enter {
	struct trace_head head;
	__u64 args[6];
};

struct trace_exit {
	struct trace_head head;
	__s64 result;
};

enum trace_area {
	AREA_PLAIN,
	AREA_HEAP,
	AREA_STACK,
	AREA_VDSO
};

struct trace_map {
	struct trace_head head;
	__u64 start, end, offset, inode;
	__u32 area, device;
};

struct trace_note {
	struct trace_head head;
	char comm[PROBE_COMM_BYTES];
	__u32 pid;
	__u32 number; /* A count of lost records, a former thread id, a wait status or a signal. */
	union {
		struct {
			__u32 pid, tid;
		} parent;
		struct {
			__u64 pc, address;
		} fault;
		__u8 siginfo[TRACE_SIGINFO_BYTES];
	};
};

struct trace_fd {
	struct probe_object object;
	__u64 peer_inode;
	__u32 magic; /* The file system's. */
	__u32 device;
	__u32 port_id;  /* Of a netlink socket. */
	__u16 protocol; /* Of a socket. */
	__u8 deleted;
	__u8 own_name; /* A UNIX socket's name is not its peer's. */
	char type[16]; /* A socket's protocol or a namespace's kind: "TCP", "net". */
};

struct trace_rule {
	struct copy_plan plan;
	__u32 traced;
	__u32 moments; /* At which the plan has anything to do. */
};

struct trace_variant_key {
	__s32 call;
	__u32 selector;
};

/* The programs' working memory on each CPU. */
enum trace_desk {
	DESK_ENTER,
	DESK_EXIT,
	DESK_EXEC,
	DESK_FAULT,
	TRACE_DESKS
};

struct trace_total_key {
	__u32 tid;
	__s32 call;
};

struct trace_total {
	__u64 count, errors;
	__u64 time, shortest, longest;
	__u64 fine_squares, coarse_squares; /* Short times in nanoseconds, the others in microseconds. */
	char comm[PROBE_COMM_BYTES];
	__u32 pid;
};

/* One traced thread as the census finds it. */
struct trace_census {
	struct trace_note note; /* With the signal that has stopped it, or 0. */
	struct unwind_regs regs;
	__u64 args[6];
	__u64 thread_block;
	__s64 call; /* One that it is blocked in and that has not been reported, or -1. */
};
