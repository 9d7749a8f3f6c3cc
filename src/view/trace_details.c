/* What the text forms share beside calls: dumps of data, stacks, faults and losses. */
#include <inttypes.h>

#include "out/text.h"
#include "syscall/table.h"
#include "view/trace.h"

enum {
	DUMP_ROW = 16
};

struct dump {
	struct trace_stream *stream;
	bool scattered;
	unsigned pieces;
};

static void put_dump_row(struct trace_stream *stream, struct bytes data, size_t at)
{
	static const char digits[] = "0123456789abcdef";
	char hex[3 * DUMP_ROW + 2] = { 0 }, text[DUMP_ROW + 1] = { 0 };
	memset(hex, ' ', sizeof hex - 1);
	for (size_t i = 0; i < DUMP_ROW && at + i < data.size; i++) {
		uint8_t byte = data.data[at + i];
		char *place = hex + 3 * i + (i >= DUMP_ROW / 2);
		place[0] = digits[byte >> 4];
		place[1] = digits[byte & 15];
		text[i] = (char)(byte >= ' ' && byte < 0x7f ? byte : '.');
	}
	int width = MAX(5, (64 - __builtin_clzll((data.size - 1) | 1) + 3) / 4);
	buffer_printf(&stream->text, " | %0*zx  %s %-16s |", width, at, hex, text);
	line_end(stream);
}

static void put_dump_piece(void *context, struct bytes data)
{
	struct dump *dump = context;
	if (dump->scattered && data.size) {
		buffer_printf(&dump->stream->text, " * %zu bytes in buffer %u", data.size, dump->pieces);
		line_end(dump->stream);
	}
	dump->pieces++;
	for (size_t at = 0; at < data.size; at += DUMP_ROW)
		put_dump_row(dump->stream, data, at);
}

static bool set_has(const struct fd_set_spec *set, int32_t fd)
{
	VEC_EACH(listed, &set->listed)
		if (*listed == fd)
			return !set->inverted;
	return set->inverted;
}

static bool is_scattered(int32_t call)
{
	struct copy_plan plan = syscall_plan(call);
	for (const struct copy_step *step = plan.steps; step < plan.steps + PLAN_STEPS; step++)
		if (step->kind == COPY_IOVEC || step->kind == COPY_MSGHDR || step->kind == COPY_MMSGHDR)
			return true;
	return false;
}

void trace_put_dump(const struct trace_view *view, const struct call *call)
{
	uint32_t traits = syscall_traits(call->number);
	int32_t fd = (int32_t)call->args[0];
	if ((traits & CALL_READS && set_has(&view->display->dump_reads, fd)) ||
	    (traits & CALL_WRITES && set_has(&view->display->dump_writes, fd)))
		call_each_buffer(call, put_dump_piece,
				 &(struct dump){ view->stream, is_scattered(call->number), 0 });
}

static void put_own_frame(struct buffer *text, const struct frame *frame)
{
	buffer_printf(text, "    at ");
	text_escape(text, frame->function->name);
	if (frame->function->flags & FUNCTION_UNNAMED)
		return;
	buffer_printf(text, " (");
	text_escape(text, text_basename(frame->file ? frame->file : frame->function->module->path));
	if (frame->file)
		buffer_printf(text, ":%u", frame->line);
	buffer_printf(text, "%s)", frame->inlined ? ", inlined" : "");
}

/* strace shows return addresses, and a frame's address lies one before. */
static void put_strace_frame(struct buffer *text, const struct frame *frame, bool is_caller)
{
	buffer_printf(text, " > ");
	text_escape(text, frame->function->module->path);
	buffer_printf(text, "(");
	if (!(frame->function->flags & FUNCTION_UNNAMED)) {
		text_escape(text, frame->function->name);
		buffer_printf(text, "+0x%" PRIx64, frame->symbol_offset + is_caller);
	}
	buffer_printf(text, ") [0x%" PRIx64 "]", frame->address + is_caller);
}

void trace_put_stack(const struct trace_view *view, const struct stack *stack)
{
	bool own = view->display->dialect == DIALECT_SONDE, is_caller = false;
	STACK_EACH(level, stack) {
		const struct frame *frame = level->frame;
		if (frame_in_kernel(frame) || (frame->inlined && !own))
			continue;
		if (frame->function->flags & FUNCTION_CUT_MARK)
			line_text(view->stream, own ? "    [cut stack]" : " > [cut stack]");
		else if (own)
			put_own_frame(&view->stream->text, frame);
		else
			put_strace_frame(&view->stream->text, frame, is_caller);
		line_end(view->stream);
		is_caller = true;
	}
}

void trace_put_fault(const struct trace_view *view, const struct event *event)
{
	struct buffer *text = &view->stream->text;
	const struct stack *level = event->stack;
	while (level && level->frame->inlined)
		level = level->caller;
	const struct frame *frame = level ? level->frame : NULL;
	line_text(view->stream, event->fault.major ? "majfault [" : "minfault [");
	if (frame && !(frame->function->flags & (FUNCTION_UNNAMED | FUNCTION_CUT_MARK))) {
		text_escape(text, frame->function->name);
		buffer_printf(text, "+0x%" PRIx64 "] => ", frame->symbol_offset);
	} else {
		buffer_printf(text, "0x%" PRIx64 "] => ",
			      frame && frame->address ? frame->address : event->fault.pc);
	}
	if (event->fault.path) {
		text_escape(text, event->fault.path);
		line_text(view->stream, "@");
	}
	buffer_printf(text, "0x%" PRIx64, event->fault.path ? event->fault.offset : event->fault.address);
}

void trace_put_loss(struct trace_stream *stream, const struct event *event)
{
	line_style(stream, STYLE_BAD);
	buffer_printf(&stream->text, "!!! %" PRIu64 " ", event->loss.count);
	text_escape(&stream->text, event->loss.what);
	line_text(stream, " lost here !!!");
	line_style(stream, STYLE_PLAIN);
	line_end(stream);
}

void trace_put_hit(struct trace_view *view, const struct event *event)
{
	text_escape(&view->stream->text, event->sample.counter);
	line_text(view->stream, "(");
	hit_list_fields(&view->hits, event, &view->stream->text);
	line_text(view->stream, ")");
}
