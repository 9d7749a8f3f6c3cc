/* What a system call does with its arguments. The table in syscall/ gives each call its traits; the eBPF
 * programs use them to find a call's object, and `why` to explain its time. */
#pragma once

enum {
	CALL_NUMBERS = 512,

	CALL_FD = 1 << 0,      /* The first argument is a descriptor. */
	CALL_PATH = 1 << 1,    /* The first argument is a path. */
	CALL_PATH_AT = 1 << 2, /* The second is. */
	CALL_READS = 1 << 3,   /* The result counts bytes read. */
	CALL_WRITES = 1 << 4,  /* The result counts bytes written. */
	CALL_SYNCS = 1 << 5,
	CALL_POLL = 1 << 6,   /* Waits on an array of struct pollfd. */
	CALL_SELECT = 1 << 7, /* Waits on sets of descriptors. */
	CALL_EPOLL = 1 << 8,
	CALL_FUTEX = 1 << 9,
	CALL_SLEEPS = 1 << 10,
	CALL_AWAITS_CHILD = 1 << 11,
	CALL_AWAITS_SIGNAL = 1 << 12,
	CALL_FORKS = 1 << 13,
	CALL_EXECS = 1 << 14,
	CALL_MEMORY = 1 << 15,       /* Maps, unmaps or advises on memory. */
	CALL_SIGNALS_PEER = 1 << 16, /* Moves no data, yet can wake the other end of a socket. */
	CALL_LOCKS_FILE = 1 << 17,   /* If it waits, it is for a file lock. */
	CALL_ALTERS_FILES = 1 << 18, /* Changes a file system's metadata. */

	CALL_MOVES_DATA = CALL_READS | CALL_WRITES,
	CALL_MULTIPLEXES = CALL_POLL | CALL_SELECT | CALL_EPOLL,
};
