/* Where a trace goes. Lines are built in memory and written in large pieces. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "out/output.h"

struct trace_stream {
	struct buffer text; /* Not yet written. */
	size_t line_start;  /* In `text`. */
	size_t carried;     /* The columns of the current line that were written already. */
	FILE *printer;      /* Appends to `text`, once it is flushed. */

	struct output out;
	bool piped;
	int fd;
	bool append;
	bool broken;           /* A write has failed, and none is tried after it. */
	struct error *failure; /* Until it has been reported. */

	/* With a file for each thread. */
	const char *stem;
	struct map parts;
	uint32_t selected;
};

struct stream_spec {
	const char *path; /* NULL for `standard`; "|COMMAND" and "!COMMAND" are pipes. */
	FILE *standard;
	bool append;
	bool separate; /* PATH.TID for each thread. */
};

struct error *trace_stream_open(struct trace_stream *stream, const struct stream_spec *spec);
/* With a file for each thread, what follows is that thread's. */
void trace_stream_select(struct trace_stream *stream, uint32_t tid);
/* The selected thread has ended. */
void trace_stream_retire(struct trace_stream *stream);
/* A failure's code is EPIPE if the reader has left. It is reported once. */
struct error *trace_stream_flush(struct trace_stream *stream);
/* Flushes, and waits for the command of a pipe. */
struct error *trace_stream_close(struct trace_stream *stream);
void trace_stream_drop(struct trace_stream *stream);

/* The columns that the current line fills. */
size_t trace_stream_column(const struct trace_stream *stream);
void line_spaces(struct trace_stream *stream, size_t count);
/* Right-aligned in `width` columns. */
void line_number(struct trace_stream *stream, uint64_t value, size_t width, char padding);
/* `value` counts units of the last decimal. `width` is that of the whole part. */
void line_fixed(struct trace_stream *stream, uint64_t value, size_t width, size_t decimals);
void line_call_name(struct trace_stream *stream, int32_t call);

static inline void line_text(struct trace_stream *stream, const char *text)
{
	size_t length = strlen(text);
	memcpy(buffer_extend(&stream->text, length), text, length);
}

static inline void line_style(struct trace_stream *stream, enum style style)
{
	if (stream->out.fancy)
		line_text(stream, style_code(style));
}

static inline void line_end(struct trace_stream *stream)
{
	*buffer_extend(&stream->text, 1) = '\n';
	stream->line_start = stream->text.size;
	stream->carried = 0;
}
