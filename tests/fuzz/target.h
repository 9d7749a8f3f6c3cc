/* A target gives any bytes to one of sonde's parsers, and uses what that makes of them. libFuzzer drives them
 * through main.c, and tests/unit/fuzz.c replays the inputs that are kept. */
#pragma once

#include <glob.h>

#include "base/buffer.h"

/* libFuzzer's LLVMFuzzerMutate: changes bytes in place, and returns their new size. */
typedef size_t byte_mutator(uint8_t *data, size_t size, size_t room);

struct fuzz_target {
	const char *name;
	/* Whether the parser took the input. Faults are the sanitizers' to find. */
	bool (*run)(struct bytes input);
	const char *samples; /* A pattern for more inputs than those in tests/fuzz/inputs/NAME, or NULL. */
	/* For a format whose checksums hide its inside: appends a changed copy. May be NULL. */
	void (*mutate)(struct bytes input, byte_mutator *mutate_bytes, struct buffer *out);
};

/* Ends with NULL. */
extern const struct fuzz_target *const fuzz_targets[];

/* If set, an input goes to every command that reads its kind. Otherwise its hash picks one. */
extern bool fuzz_thorough;

/* The paths of the inputs that are kept for a target, from the repository's root. */
glob_t fuzz_inputs(const struct fuzz_target *target);
/* The input up to its first NUL. The caller frees it. */
char *fuzz_text(struct bytes input);
void mutate_recording(struct bytes input, byte_mutator *mutate_bytes, struct buffer *out);
