/* What the eBPF programs and their loader say to each other. */
#pragma once

#include "abi/page.h"
#include "abi/python.h"
#include "abi/unwind.h"

enum {
	PROBE_COMM_BYTES = 16,
	PROBE_NAME_BYTES = 256,
	PROBE_KERNEL_FRAMES = 127,
	PROBE_COPY_BYTES_MAX = 512 << 10,
	PROBE_RING_BYTES = 8 << 20,
	PROBE_THREADS_MAX = 1 << 15,
	PROBE_SUMS_MAX = 1 << 15,
	PROBE_SUMS_DETAILED = PROBE_SUMS_MAX - 4096, /* Past this many, calls are summed by number alone. */
	PROBE_COMMAND_BYTES = 8192,
	PROBE_COMPAT_CALL = 0x10000,
};

/* The id of a thread outside sonde's pid namespace. */
#define PROBE_FOREIGN 0xffffffffU

enum probe_kind {
	PROBE_SAMPLE,
	PROBE_TASK,
	PROBE_EXIT,
	PROBE_LEAVE,
	PROBE_ENTER,
	PROBE_CALL,
	PROBE_COPY,     /* struct probe_copy */
	PROBE_PAGE,     /* struct probe_page */
	PROBE_COMMAND,  /* Followed by `result` bytes of arguments. */
	PROBE_OOM_KILL, /* `result` is the most pages that were resident. */
	PROBE_KINDS = 16,
	PROBE_CODE = PROBE_KINDS, /* struct probe_code, whose loss shows in the frames that need it. */
};

/* A program may interrupt another on its CPU, so each has working memory of its own. */
enum probe_slot {
	SLOT_SAMPLE,
	SLOT_SWITCH,
	SLOT_CALL,
	SLOT_RETURN,
	SLOT_TASK,
	SLOT_QUERY,
	PROBE_SLOTS
};

/* What an object's name holds. */
enum probe_form {
	FORM_NONE,
	FORM_TEXT,     /* A path as it was passed. */
	FORM_DENTRIES, /* Names that each end in NUL, from the file up to the root. */
	FORM_PSEUDO,   /* One name, of a file that is in no folder; empty for a pipe. */
	FORM_INET,     /* struct probe_inet */
	FORM_UNIX,     /* sun_path, of the socket or else of its peer. */
	FORM_SOCKET,   /* Nothing. */
};

struct probe_object {
	__u64 inode;
	/* Descriptors whose `link` equals this one's `peer_link` lead to its other end, or to the same file.
	 */
	__u64 link, peer_link;
	__u32 flags; /* Open flags. */
	__s32 fd;
	__u16 mode;
	__u16 name_size;
	__u8 form;
	__u8 name_cut;
	__u8 family;
	__u8 timed : 1;    /* A socket with SO_RCVTIMEO or SO_SNDTIMEO. */
	__u8 accepted : 1; /* A connection that came through a listener. */
};

struct probe_inet {
	__u8 local[16], remote[16]; /* IPv4 fills the first four bytes. */
	__u16 local_port, remote_port;
	__u16 type; /* SOCK_STREAM or SOCK_DGRAM */
	/* Ticks of the kernel's clock since TCP last moved data each way, or PROBE_NEVER. */
	__u32 since_sent, since_received;
	/* In a sum of calls that send to a name server, the first question's name follows, as DNS has it. */
};

#define PROBE_NEVER 0xffffffffU

struct probe_party {
	__u32 pid, tid;
	char comm[PROBE_COMM_BYTES];
	__u32 watched;
};

struct probe_wait {
	__u64 args[6];
	__u32 futex[6]; /* The words at a futex's address. */
	__u32 state;    /* The task's; 0 if it was preempted. */
	__u32 in_iowait;
};

/* Followed by the object's name, padded to 8 bytes, then the kernel, user and Python frames. */
struct probe_record {
	__u16 kind, slot;
	__u32 cpu;
	__u64 time;
	__u32 pid, tid;
	char comm[PROBE_COMM_BYTES];
	__s32 call;
	__u16 kernel_count, user_count;
	__u32 outcome; /* If UNWIND_MORE, a probe_copy and its pages came before, from the same slot. */
	__u8 has_stack, python_outcome;
	__u16 python_count;
	union {
		struct {
			__u64 period;
			__u32 counter, calls, faults;
		} sample;
		struct {
			__u32 parent_pid, parent_tid;
			__u32 inner_tid; /* In the thread's own pid namespace. */
			__u32 found;
		} task;
		struct {
			struct probe_wait wait;
			struct probe_party next;
		} leave;
		struct {
			__u64 queued;
			struct probe_party waker, previous;
		} enter;
		struct {
			__u64 address, size;
			__u32 step; /* enum heap_step */
		} heap;
		__s64 result;
	};
	struct probe_object object;
};

struct probe_copy {
	__u16 kind, slot;
	__u32 cpu;
	__u64 start;
	struct unwind_regs regs;
	struct unwind_file missing; /* The file at `regs.pc`, which has no table. */
};

struct probe_page {
	__u16 kind, slot;
	__u32 cpu;
	__u64 offset; /* From the copy's start. */
	__u8 bytes[PAGE_BYTES];
};

struct probe_code {
	__u16 kind;
	struct python_code code;
	__u8 name[PYTHON_NAME_BYTES], file[PYTHON_FILE_BYTES], lines[];
};

/* One watched thread as the census iterator finds it. Followed by a PROBE_LEAVE record. */
struct probe_census {
	struct unwind_regs regs;
	__u32 parent_pid, inner_tid;
	__u32 on_cpu, cpu;
	__u64 switches; /* Unchanged for as long as one wait lasts. */
	__u64 thread_block;
	__u32 has_user_stack;
	__u32 record_size;
};

/* One wanted descriptor as the descriptor iterator finds it. */
struct probe_descriptor {
	struct probe_party owner;
	struct probe_object object;
	char name[PROBE_NAME_BYTES];
};

/* A key of the `wanted` map that asks for one descriptor; any other key is a link. */
#define WANTED_FD(pid, fd) (1ULL << 62 | (__u64)(pid) << 32 | (__u32)(fd))
/* All the TCP connections that a process has accepted, and on which it owes the next word. */
#define WANTED_CLIENTS(pid) WANTED_FD(pid, -1)

struct probe_sum_key {
	__u64 inode; /* Or the hash of a path. */
	__u32 pid, tid;
	__s32 call, fd;
	__s32 outcome; /* A negative errno; or for a call that moves data, the size's number of bits. */
	__u32 unused;
};

struct probe_sum {
	__u64 count, total;
	struct probe_object object;
	char name[PROBE_NAME_BYTES];
};

/* Kept per CPU. */
struct probe_tally {
	__u64 probe_time;
	__u64 lost[PROBE_KINDS];
	__u64 lost_threads, lost_sums;
};

/* An unwind table is a tree of blocks. A row's rule in an inner block is the `offset` of the block below.
 * The sizes keep a block and the kernel's bookkeeping within one page. */
enum {
	BLOCK_STARTS = 256,
	BLOCK_ROWS = 248,
	BLOCK_LEVELS_MAX = 3
};

struct probe_block {
	__u32 starts[BLOCK_STARTS]; /* Unused ones hold the largest value. */
	struct unwind_rule rules[BLOCK_ROWS];
};

struct probe_table {
	__u32 root; /* A block's key. */
	__u32 levels;
	/* If the file holds a Python interpreter, its anchor's offset and its key in `python_builds`. */
	__u32 python_anchor, python_build;
};

struct probe_interpreter {
	__u64 anchor; /* Or 0. */
	__u32 build;
};
