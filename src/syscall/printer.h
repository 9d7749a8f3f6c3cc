/* Writes values in any of the three notations. Commas come by themselves, and JSON stays well formed as long
 * as each *_begin has its *_end. */
#pragma once

#include "syscall/names.h"
#include "syscall/print.h"

enum {
	PRINTER_DEPTH = 16
};

struct printer {
	struct buffer *out;
	const struct print_options *options;
	const struct call *call;
	const struct arg *arg; /* The one being printed. */
	const struct call_row *row;
	struct bytes memory[2];      /* The copies that hold for this argument, the better one first. */
	size_t search_from;          /* Copies are mostly read in the order in which they were made. */
	uint8_t open[PRINTER_DEPTH]; /* '{', '[' or ' ' for a set, at each depth. */
	unsigned depth;
	const char *key; /* The latest field's name. */
	bool needs_comma, awaits_value;
	unsigned flags_shown;
};

static inline bool in_json(const struct printer *p)
{
	return p->options->notation == NOTATION_JSON;
}

/* Numbers. Those in hex or octal are plain numbers in JSON. */
void put_int(struct printer *p, int64_t value);
void put_uint(struct printer *p, uint64_t value);
void put_hex(struct printer *p, uint64_t value);     /* 0, 0x1f */
void put_octal(struct printer *p, uint64_t value);   /* 000, 0644 */
void put_address(struct printer *p, uint64_t value); /* NULL, 0x7f00; null or a string in JSON */

/* Constants. A word is a string in JSON, and must need no escapes. */
void put_word(struct printer *p, const char *word);
void put_wordf(struct printer *p, const char *format, ...) PRINTF_LIKE(2, 3);
/* The name, or the value in hex with names->unknown as a comment. */
void put_symbol(struct printer *p, const struct names *names, uint64_t value);
void put_symbol_or_int(struct printer *p, const struct names *names, int64_t value);
/* A|B|0x40; an array in JSON. */
void put_flags(struct printer *p, const struct names *names, uint64_t value);
/* The same in parts, for a word that mixes flags with other things. flags_known returns the nameless bits. */
void flags_begin(struct printer *p);
void flags_word(struct printer *p, const char *word);
void flags_wordf(struct printer *p, const char *format, ...) PRINTF_LIKE(2, 3);
uint64_t flags_known(struct printer *p, const struct names *names, uint64_t value);
void flags_end(struct printer *p, uint64_t nameless);

/* Quoted bytes, followed by "..." if `cut`. */
void put_string(struct printer *p, struct bytes text, bool cut);
void put_hex_string(struct printer *p, struct bytes data, bool cut);  /* Every byte as \xNN. */
void put_chars(struct printer *p, const char *text, size_t capacity); /* Up to a NUL. */

/* With its path, under -y. */
void put_fd(struct printer *p, int32_t fd);
void put_dirfd(struct printer *p, int32_t fd);

void struct_begin(struct printer *p);
void struct_end(struct printer *p);
void array_begin(struct printer *p);
void set_begin(struct printer *p); /* An array without commas: [INT TERM]. */
void array_end(struct printer *p);
void field(struct printer *p, const char *name);            /* name= */
void field_unlabelled(struct printer *p, const char *name); /* Only JSON shows the name. */
void put_more(struct printer *p);    /* "..." in the place of further fields or items. */
void put_changed(struct printer *p); /* " => " before the next value, which JSON calls NAME_after. */

/* Decoration, which JSON leaves out. A prefix goes before a value, as "htons(" does. */
void put_prefix(struct printer *p, const char *text);
void put_suffix(struct printer *p, const char *text);
void put_comment(struct printer *p, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a row's `explain`: " (LABEL VALUE)", with a label that may be NULL; in JSON, the member "detail". */
void aside_begin(struct printer *p, const char *label);
void aside_end(struct printer *p);

/* FIELD(p, put_uint, st, st_size) prints st_size=12. */
#define FIELD(p, put, object, member) (field(p, #member), put(p, (object)->member))
#define FIELD_SYMBOL(p, names, object, member) (field(p, #member), put_symbol(p, &(names), (object)->member))
#define FIELD_FLAGS(p, names, object, member) (field(p, #member), put_flags(p, &(names), (object)->member))
#define FIELD_CHARS(p, object, member) \
	(field(p, #member), put_chars(p, (const char *)(object)->member, sizeof(object)->member))
/* For an item_printer, or anything else that takes the member's address. */
#define FIELD_AT(p, put, object, member) (field(p, #member), put(p, &(object)->member))
