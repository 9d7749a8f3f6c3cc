/* A script's value once it has reached sonde, and its text as bpftrace writes it. */
#pragma once

#include "lang/run/stacks.h"
#include "sym/kernel.h"
#include "sym/symbolizer.h"

/* What gives names to values. Each part is set up when it is first needed. */
struct speller {
	struct stacks *stacks;
	bool for_terminal; /* Control characters in the target's strings are then spelled out. */
	struct symbolizer *symbolizer;
	struct kernel_symbols kernel;
	bool kernel_read;
	struct map texts; /* A kind and a word to the text, where that is slow to find. */
	struct arena arena;
	int64_t boot_date; /* In nanoseconds since 1970. */
};

struct datum {
	const struct type *type;
	const uint8_t *bytes;
	struct speller *speller;
};

void speller_init(struct speller *speller);
void speller_free(struct speller *speller);

/* Of a word, extended as its sign says. */
uint64_t datum_word(struct datum datum);
/* An element of a tuple or an array, or a field of a struct. `room` holds a bit-field's value. */
struct datum datum_part(struct datum datum, size_t index, uint64_t *room);
/* Appends the text. */
void datum_spell(struct datum datum, struct buffer *into);
/* The same for a map's key, whose parts are joined by `separator`. */
void datum_spell_key(struct datum key, const char *separator, struct buffer *into);
/* `conversion` is as in struct format_piece. */
void datum_spell_buffer(struct datum datum, char conversion, struct buffer *into);

/* symbols.c: symbols and stacks. */
void spell_code(struct datum datum, struct buffer *into);
/* Appends the names of a stack's functions, innermost first, and a last one if it is cut or lost. */
void datum_frames(struct datum stack, struct arena *arena, text_list *names);
void spell_untrusted(const struct speller *speller, const char *text, size_t size, struct buffer *into);

/* format.c: appends what printf would write for a tuple. */
void format_apply(const struct format_piece *format, struct datum arguments, struct buffer *into);
void put_decimal(struct buffer *into, uint64_t value, bool is_signed);

static inline void put_text(struct buffer *into, const char *text)
{
	buffer_put(into, text, strlen(text));
}
