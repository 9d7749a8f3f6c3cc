/* Shows a trace of library calls: as ltrace's lines and table, as sonde's, or as JSON. */
#pragma once

#include "model/library_trace.h"
#include "view/trace.h"

struct library_display {
	struct trace_display trace; /* Ids, times and the column, as for system calls. */
	struct library_notation notation;
	bool demangle;
	bool names_program; /* As the caller; other callers are always named. */
	uint32_t indent;    /* For each level. */
};

struct library_view {
	struct library_listener listener;
	struct trace_view base;
	const struct library_display *display;
	struct map prototypes, names; /* By their interned texts. */
	struct arena arena;
	uint32_t open_depth; /* Of the call whose line has no end yet. */
};

void library_view_init(struct library_view *view, const struct library_display *display,
		       const struct run_info *run, struct trace_stream *stream);
void library_view_free(struct library_view *view);
void library_view_summary(struct library_view *view, const struct library_trace *trace);

/* For the two forms. */
extern const struct library_listener library_text_listener, library_json_listener;

static inline struct library_view *library_view_of(struct library_listener *listener)
{
	return CONTAINER_OF(listener, struct library_view, listener);
}

/* "puts", "deflate@libz.so.1" or "SYS_read"; not escaped. */
const char *library_view_name(struct library_view *view, struct function_key key);
/* Each appends what its namesake in library/print.h does, for a system call too. */
void library_view_entry(struct library_view *view, struct buffer *out, const struct nested_call *call);
void library_view_exit(struct library_view *view, struct buffer *out, const struct nested_call *call);
void library_view_result(struct library_view *view, struct buffer *out, const struct nested_call *call);
