/* Turns a library call into text or JSON, from its captured words and copies alone. */
#pragma once

#include "library/prototype.h"
#include "syscall/print.h"

/* What was captured at the entry or at the return; untrusted in a replay. */
struct library_side {
	struct bytes words, data;
};

struct library_call {
	const struct prototype *prototype;
	uint32_t flags; /* enum library_flag */
	struct library_side entry, exit;
	bool returned;
};

struct library_notation {
	struct print_options print;
	bool like_ltrace;
};

/* As their namesakes for system calls do. */
void library_print_entry(struct buffer *out, const struct library_call *call,
			 const struct library_notation *notation);
void library_print_exit(struct buffer *out, const struct library_call *call,
			const struct library_notation *notation);
void library_print_result(struct buffer *out, const struct library_call *call,
			  const struct library_notation *notation);
