/* Shows the fields of hits: the samples of tracepoints and probes. All that it needs comes from the events
 * that precede them, so a recording reads the same on any machine. */
#pragma once

#include "base/strpool.h"
#include "out/json.h"
#include "probe/layout.h"
#include "rec/event.h"

struct hit_kind {
	struct layout *layout; /* NULL if its format is damaged. */
	bool stacks;
};

/* All zeros is the reader that has seen nothing. Once it has, it must not move. */
struct hit_reader {
	struct strpool names;
	VEC(struct hit_kind) kinds; /* By the number of the name. */
	size_t name_width;          /* Of the longest. */
	struct map functions;       /* By kernel address. */
	struct arena arena;
	struct hit_printer *printer;
};

/* Takes note of FORMAT and KERNEL_NAME events, and ignores the others. */
void hit_reader_observe(struct hit_reader *reader, const struct event *event);
void hit_reader_free(struct hit_reader *reader);

/* Valid until the next call of any of these. */
const struct hit_kind *hit_kind_of(struct hit_reader *reader, const struct event *hit);
/* Each appends text that is safe for a terminal. As the kernel and perf script word it: "fd=3 mode=R". */
void hit_word(struct hit_reader *reader, const struct event *hit, struct buffer *into);
/* As perf trace does: "fd: 3, mode: 4". */
void hit_list_fields(struct hit_reader *reader, const struct event *hit, struct buffer *into);
/* Writes the members "fields" and "text". */
void hit_put_json(struct hit_reader *reader, const struct event *hit, struct json *json);
