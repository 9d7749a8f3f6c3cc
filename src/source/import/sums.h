/* A profile that is only sums by stack, with names and no times: folded text, or pprof. */
#pragma once

#include "rec/names.h"
#include "rec/reader.h"

enum {
	SUMS_ENTRIES_MAX = 10000000, /* Sums, and the parts of a pprof message. */
	SUMS_LEVELS_MAX = 20000000,
};

/* Its strings are from `names`. */
struct stack_sum {
	const char *counter, *comm;
	const struct stack *stack;
	uint64_t weight, count;
};

struct sums {
	struct importer importer;
	struct names names;
	VEC(struct stack_sum) sums;
	const char *title;
	uint64_t length;
	uint64_t weight, count; /* Of them all. */
};

/* Puts a frame on top of `*stack`. This and the next fail at a limit. */
struct error *sums_call(struct sums *sums, const struct stack **stack, const struct frame *frame);
struct error *sums_add(struct sums *sums, struct stack_sum sum);

/* Each fills `sums`, or fails with the place and the reason. */
struct error *folded_read(struct bytes text, struct sums *sums);
struct error *pprof_read(struct bytes message, struct sums *sums);

struct input;

/* Either of the two, perhaps compressed with gzip. */
struct error *sums_open(struct input *input, struct recording **out);
