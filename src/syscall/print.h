/* Turns system calls and signals into text or JSON. It sees only the copied bytes, never a process, so a
 * replay prints what the live run printed. */
#pragma once

#include "abi/plan.h"
#include "base/buffer.h"

struct call {
	int32_t number; /* As in `struct event`. */
	uint64_t args[6];
	int64_t result;
	/* Series of `struct copied`; untrusted in a replay. What could not be read at the entry may be in
	 * `exit`. */
	struct bytes entry, exit;
	const char *interrupted; /* For restart_syscall: the name of the call that it continues, if known. */
};

enum notation {
	NOTATION_STRACE, /* 3, "hello", 5 */
	NOTATION_PERF,   /* fd: 3, buf: "hello", count: 5 */
	NOTATION_JSON, /* "fd": 3, "buf": "hello", "count": 5; the members of an object, without its braces */
};

struct print_options {
	enum notation notation;
	uint32_t string_limit; /* -s */
	uint8_t hex;           /* How often -x was given. */
	uint8_t fd_detail;     /* How often -y was. */
	bool verbose;          /* -v */
	bool colour;
};

/* Appends the arguments that are known at the entry: what strace prints before "<unfinished ...>". */
void call_print_entry(struct buffer *out, const struct call *call, const struct print_options *options);
/* Appends the rest of them. Neither prints the name or the parentheses. */
void call_print_exit(struct buffer *out, const struct call *call, const struct print_options *options);
/* What follows "= ": 3, 0x7f00, -1 ENOENT (No such file or directory), ? ERESTARTSYS (...), 1 ([{fd=3,
 * ...}]). In JSON, the member "result", with "errno" and the like where they apply. */
void call_print_result(struct buffer *out, const struct call *call, const struct print_options *options);
/* {si_signo=SIGCHLD, si_code=CLD_EXITED, ...} from the bytes of a siginfo_t. */
void siginfo_print(struct buffer *out, struct bytes siginfo, const struct print_options *options);

/* The bytes that were copied from `address` on, which may be fewer than were wanted; the exit's if both have
 * some. */
struct bytes call_memory(const struct call *call, uint64_t address);
/* Visits each path that the call names, directly or through a descriptor; for -P. */
void call_each_path(const struct call *call, void (*visit)(void *context, struct bytes path), void *context);
/* Visits each piece of the data that a call with CALL_MOVES_DATA moved; for -e read= and write=. */
void call_each_buffer(const struct call *call, void (*visit)(void *context, struct bytes data),
		      void *context);
