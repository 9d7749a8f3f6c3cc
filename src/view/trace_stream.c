#include "view/trace_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "os/proc.h"
#include "os/writable.h"
#include "syscall/table.h"

struct part {
	int fd;
	size_t carried;
};

static ssize_t append_printed(void *cookie, const char *data, size_t size)
{
	buffer_put(cookie, data, size);
	return (ssize_t)size;
}

static struct error *open_pipe(struct trace_stream *stream, const char *command)
{
	// NOLINTNEXTLINE(cert-env33-c): the user typed a line for the shell
	stream->out = (struct output){ .file = popen(command, "we"), .name = command, .columns = 100 };
	stream->piped = stream->out.file;
	return stream->piped ? NULL : error_errno(errno, "cannot start %s", command);
}

struct error *trace_stream_open(struct trace_stream *stream, const struct stream_spec *spec)
{
	bool piped = spec->path && strchr("|!", spec->path[0]);
	stream->printer = fopencookie(&stream->text, "w", (cookie_io_functions_t){ .write = append_printed });
	__fsetlocking(stream->printer, FSETLOCKING_BYCALLER);
	stream->parts = MAP_OF(uint32_t, struct part);
	stream->append = spec->append;
	stream->fd = -1;
	if (spec->separate && piped)
		return error_usage("-ff writes a file for each thread, so the output cannot be a pipe");
	if (spec->separate && spec->path) {
		stream->stem = stream->out.name = spec->path;
		proc_raise_descriptor_limit();
		return NULL;
	}
	if (piped)
		TRY(open_pipe(stream, spec->path + 1));
	else
		TRY((spec->append ? output_append : output_open)(&stream->out, spec->path, spec->standard));
	stream->fd = fileno(stream->out.file);
	return NULL;
}

static void fail(struct trace_stream *stream, struct error *err)
{
	if (stream->broken)
		return error_free(err);
	stream->broken = true;
	bool full = err->code == ENOSPC || err->code == EDQUOT || err->code == EFBIG;
	stream->failure = err->hint ? err
				    : error_hint(err, full ? "make room, or write elsewhere"
							   : "choose another place with -o FILE");
}

/* A target that shares the terminal or the pipe may have made it non-blocking. */
static void write_out(struct trace_stream *stream)
{
	fflush(stream->printer);
	for (size_t done = 0; done < stream->text.size && !stream->broken;) {
		ssize_t size = write(stream->fd, stream->text.data + done, stream->text.size - done);
		if (size < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = stream->fd, .events = POLLOUT }, 1, -1);
		else if (size < 0 && errno != EINTR)
			fail(stream, error_errno(errno, "cannot write %s", stream->out.name));
		done += MAX(size, 0);
	}
	stream->carried = trace_stream_column(stream);
	stream->text.size = stream->line_start = 0;
}

struct error *trace_stream_flush(struct trace_stream *stream)
{
	write_out(stream);
	return TAKE(stream->failure);
}

static int open_part(struct trace_stream *stream, uint32_t tid)
{
	SCOPED(memory_drop) char *path = xasprintf("%s.%u", stream->stem, tid);
	int fd = -1;
	struct error *err = writable_open(path, stream->append ? O_APPEND : O_TRUNC, &fd);
	if (err)
		fail(stream, err);
	return fd;
}

void trace_stream_select(struct trace_stream *stream, uint32_t tid)
{
	if (!stream->stem || tid == stream->selected)
		return;
	write_out(stream);
	struct part *part = map_find(&stream->parts, &stream->selected);
	if (part)
		part->carried = stream->carried;
	bool fresh;
	part = map_put(&stream->parts, &tid, &fresh);
	if (fresh)
		part->fd = open_part(stream, tid);
	stream->selected = tid;
	stream->fd = part->fd;
	stream->carried = part->carried;
}

void trace_stream_retire(struct trace_stream *stream)
{
	if (!stream->selected)
		return;
	write_out(stream);
	fd_drop(&stream->fd);
	map_remove(&stream->parts, &stream->selected);
	stream->selected = 0;
	stream->fd = -1;
}

struct error *trace_stream_close(struct trace_stream *stream)
{
	TRY(trace_stream_flush(stream));
	if (!stream->piped)
		return stream->out.file ? output_close(&stream->out) : NULL;
	int status = pclose(TAKE(stream->out.file));
	if (status > 0 && WIFEXITED(status) && WEXITSTATUS(status) >= 126)
		return error_new("the output's command '%s' could not be run", stream->out.name);
	return NULL;
}

void trace_stream_drop(struct trace_stream *stream)
{
	stream_drop(&stream->printer);
	if (stream->piped && stream->out.file)
		pclose(TAKE(stream->out.file));
	output_drop(&stream->out);
	MAP_EACH(struct part, part, &stream->parts)
		fd_drop(&part->fd);
	map_free(&stream->parts);
	buffer_free(&stream->text);
	error_free(stream->failure);
}

size_t trace_stream_column(const struct trace_stream *stream)
{
	size_t column = stream->carried + stream->text.size - stream->line_start;
	bool in_escape = false;
	for (size_t at = stream->line_start; stream->out.fancy && at < stream->text.size; at++) {
		in_escape |= stream->text.data[at] == '\033';
		column -= in_escape;
		in_escape &= stream->text.data[at] != 'm';
	}
	return column;
}

void line_spaces(struct trace_stream *stream, size_t count)
{
	memset(buffer_extend(&stream->text, count), ' ', count);
}

void line_number(struct trace_stream *stream, uint64_t value, size_t width, char padding)
{
	char digits[24];
	size_t at = sizeof digits;
	do
		digits[--at] = (char)('0' + value % 10);
	while (value /= 10);
	while (sizeof digits - at < width)
		digits[--at] = padding;
	buffer_put(&stream->text, digits + at, sizeof digits - at);
}

void line_fixed(struct trace_stream *stream, uint64_t value, size_t width, size_t decimals)
{
	uint64_t unit = 1;
	for (size_t i = 0; i < decimals; i++)
		unit *= 10;
	line_number(stream, value / unit, width, ' ');
	line_text(stream, ".");
	line_number(stream, value % unit, decimals, '0');
}

void line_call_name(struct trace_stream *stream, int32_t call)
{
	const char *name = syscall_known_name(call);
	line_text(stream, name ? name : syscall_name(call).text);
}
