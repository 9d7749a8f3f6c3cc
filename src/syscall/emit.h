/* The printer's own means of output; decoders use printer.h. */
#pragma once

#include "syscall/printer.h"

#define COLOUR_SYMBOL "\033[36m"
#define COLOUR_STRING "\033[32m"
#define COLOUR_PATH "\033[34m"
#define COLOUR_COMMENT "\033[2m"
#define COLOUR_ERROR "\033[31m"
#define COLOUR_OFF "\033[0m"

/* Where up to `size` bytes can be written; emit_done takes their end. */
static inline char *emit_room(struct printer *p, size_t size)
{
	struct buffer *out = p->out;
	if (size >= out->capacity - out->size) {
		buffer_extend(out, size);
		out->size -= size;
	}
	return (char *)out->data + out->size;
}

static inline void emit_done(struct printer *p, const char *end)
{
	p->out->size = end - (char *)p->out->data;
}

static inline void emit(struct printer *p, const char *text)
{
	size_t size = strlen(text);
	emit_done(p, mempcpy(emit_room(p, size), text, size));
}

static inline void emit_colour(struct printer *p, const char *colour)
{
	if (p->options->colour && !in_json(p))
		emit(p, colour);
}

static inline int innermost(const struct printer *p)
{
	return p->depth ? p->open[p->depth % PRINTER_DEPTH] : '{';
}

/* Comes before every value. */
void begin_value(struct printer *p);
