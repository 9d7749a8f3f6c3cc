/* What is captured of a library call. The agent and the eBPF program follow the same plan. */
#pragma once

#include <linux/types.h>

#include "abi/plan.h"

/* A call's arguments are a series of words: the integer registers, the low halves of the vector registers,
 * and then the stack. */
enum {
	WORD_FLOATS = 6,
	WORD_STACK = 14,
	WORDS_MAX = 46,
	WORD_RESULT = 0xff, /* In a step, for the result. */
};

/* The words at its return. */
enum {
	RESULT_INTEGER = 0, /* Two of each. */
	RESULT_FLOAT = 2,
	RESULT_ERRNO = 4,
	RESULT_WORDS
};

enum take_kind {
	TAKE_NONE,   /* Ends the steps. */
	TAKE_STRING, /* Up to the string limit and one byte more. */
	TAKE_BYTES,  /* As many as word `length` says, up to the string limit. */
	TAKE_BLOCK,  /* `length` bytes. */
	TAKE_FORMAT, /* A printf format, with the words and strings that it uses. */
};

/* Copies what `word` points to. */
struct take {
	__u8 kind, word, length;
};

enum {
	ENTRY_TAKES = 6,
	RETURN_TAKES = 2,
	FORMAT_BYTES = 512,
};

struct library_plan {
	__u8 words;
	struct take at_entry[ENTRY_TAKES], at_return[RETURN_TAKES];
};

/* These are stored in recordings. */
enum library_flag {
	LIBRARY_TAIL = 1,        /* It took over its caller's frame, and both return at once. */
	LIBRARY_UNWATCHED = 2,   /* Its return will not be seen. */
	LIBRARY_BLIND = 4,       /* The vector registers and errno could not be read. */
	LIBRARY_AT_ENTRY = 8,    /* It was caught at the function's start, whoever made it. */
	LIBRARY_OF_PROGRAM = 16, /* The program made it or, with LIBRARY_AT_ENTRY, has the function. */
};

/* Finds the arguments of a printf format, a character at a time. */
struct format_scan {
	__u8 integer, floating, stack; /* The next word of each kind. */
	__u8 inside;                   /* Of a conversion. */
	__u8 wide;                     /* It has l, L or their kin. */
	__u8 longest;                  /* It has L. */
	__u8 word;                     /* Of the argument just found. */
};

enum format_find {
	FOUND_NOTHING,
	FOUND_ARGUMENT, /* The character says what it is; '*' is a width or a precision. */
	FOUND_TROUBLE,  /* No further argument can be placed. */
};

static inline struct format_scan format_scan_after(__u8 format_word)
{
	return (struct format_scan){ .integer = format_word + 1,
				     .floating = WORD_FLOATS,
				     .stack = WORD_STACK };
}

static inline enum format_find format_place(struct format_scan *scan, int floating)
{
	if (floating && scan->longest) {
		scan->word = scan->stack + (scan->stack & 1);
		scan->stack = scan->word + 2;
	} else if (floating && scan->floating < WORD_STACK) {
		scan->word = scan->floating++;
	} else if (!floating && scan->integer < WORD_FLOATS) {
		scan->word = scan->integer++;
	} else {
		scan->word = scan->stack++;
	}
	return scan->stack <= WORDS_MAX ? FOUND_ARGUMENT : FOUND_TROUBLE;
}

#define LETTER(c) (1U << ((c) - 'a'))

static inline enum format_find format_feed(struct format_scan *scan, char c)
{
	const __u32 sizes = LETTER('l') | LETTER('j') | LETTER('z') | LETTER('t') | LETTER('q');
	const __u32 floats = LETTER('a') | LETTER('e') | LETTER('f') | LETTER('g');
	if (!scan->inside || c == '%' || c == 'm') {
		scan->inside = !scan->inside && c == '%';
		scan->wide = scan->longest = 0;
		return FOUND_NOTHING;
	}
	if (c == '$')
		return FOUND_TROUBLE;
	if (c == '*')
		return format_place(scan, 0);
	char lower = (char)(c | ' ');
	if (lower < 'a' || lower > 'z' || c == 'h' || c == 'I')
		return FOUND_NOTHING;
	if (LETTER(lower) & sizes) {
		scan->wide = 1;
		scan->longest = c == 'L';
		return FOUND_NOTHING;
	}
	scan->inside = 0;
	return format_place(scan, (LETTER(lower) & floats) != 0);
}
