#include "syscall/print.h"

#include <signal.h>

#include "syscall/emit.h"
#include "syscall/shape.h"

static bool is_shown(const struct arg *arg, const struct call *call)
{
	return arg->print && (!arg->shown || arg->shown(call));
}

static bool is_output(const struct arg *arg)
{
	return arg->copy.moments & AT_EXIT;
}

/* A struct that is copied at both moments and shown as it came in is marked by `changes`. */
static size_t count_at_entry(const struct shape *shape, const struct call *call)
{
	for (size_t i = 0; i < shape->count; i++) {
		const struct arg *arg = shape->args[i];
		if (arg->changes)
			return i + 1;
		if ((arg->late || is_output(arg)) && is_shown(arg, call))
			return i;
	}
	return shape->count;
}

static void look_at(struct printer *p, bool exit_first)
{
	p->memory[0] = exit_first ? p->call->exit : p->call->entry;
	p->memory[1] = exit_first ? p->call->entry : p->call->exit;
	p->search_from = 0;
}

static void print_args(struct printer *p, const struct shape *shape, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		const struct arg *arg = p->arg = shape->args[i];
		if (!is_shown(arg, p->call))
			continue;
		if (p->options->notation != NOTATION_STRACE)
			field(p, arg->name);
		else if (arg->label)
			field(p, arg->label);
		look_at(p, is_output(arg) && !arg->changes);
		arg->print(p, p->call->args[shape->registers[i]]);
	}
}

/* strace writes `read(3, ` before it waits. */
static bool comma_at_entry(const struct printer *p, const struct shape *shape, size_t split)
{
	if (p->options->notation != NOTATION_STRACE || shape->row->comma_at_exit || !split ||
	    shape->args[split - 1]->changes)
		return false;
	return split < shape->count;
}

/* Member by member: clearing the whole struct would take a fifth of a line's time. */
static void prepare(struct printer *p, struct shape *shape, struct buffer *out, const struct call *call,
		    const struct print_options *options)
{
	shape_of_call(shape, call);
	p->out = out;
	p->options = options;
	p->call = call;
	p->row = shape->row;
	p->arg = NULL;
	p->key = NULL;
	p->depth = 0;
	p->needs_comma = p->awaits_value = false;
}

void call_print_entry(struct buffer *out, const struct call *call, const struct print_options *options)
{
	struct shape shape;
	struct printer p;
	prepare(&p, &shape, out, call, options);
	size_t split = count_at_entry(&shape, call);
	print_args(&p, &shape, 0, split);
	if (comma_at_entry(&p, &shape, split))
		emit(&p, ", ");
}

void call_print_exit(struct buffer *out, const struct call *call, const struct print_options *options)
{
	struct shape shape;
	struct printer p;
	prepare(&p, &shape, out, call, options);
	size_t split = count_at_entry(&shape, call);
	p.needs_comma = split && !comma_at_entry(&p, &shape, split);
	if (split && shape.args[split - 1]->changes) {
		p.arg = shape.args[split - 1];
		p.key = p.arg->name;
		look_at(&p, true);
		p.arg->changes(&p, call->args[shape.registers[split - 1]]);
	}
	print_args(&p, &shape, split, shape.count);
}

static void print_failure(struct printer *p, int code)
{
	const char *name = errno_name(code);
	if (in_json(p)) {
		emit(p, errno_restarts(code) ? "null" : "-1");
		p->awaits_value = false;
		field(p, "errno");
		if (name)
			put_word(p, name);
		else
			put_int(p, code);
		return;
	}
	emit_colour(p, COLOUR_ERROR);
	emit(p, errno_restarts(code) ? "? " : "-1 ");
	if (name) {
		emit(p, name);
		emit(p, " (");
		emit(p, errno_meaning(code));
	} else {
		emit(p, "(errno ");
		put_int(p, code);
	}
	emit(p, ")");
	emit_colour(p, COLOUR_OFF);
}

static void print_success(struct printer *p, enum result_kind kind, int64_t result)
{
	if (kind == RET_FD)
		put_fd(p, (int32_t)result);
	else if (kind == RET_ADDRESS && result)
		put_address(p, result);
	else if (kind == RET_HEX)
		put_hex(p, result);
	else if (kind == RET_OCTAL)
		put_octal(p, result);
	else if (kind == RET_NONE)
		emit(p, in_json(p) ? "null" : "?");
	else
		put_int(p, result);
}

void call_print_result(struct buffer *out, const struct call *call, const struct print_options *options)
{
	struct shape shape;
	struct printer p;
	prepare(&p, &shape, out, call, options);
	look_at(&p, true);
	field_unlabelled(&p, "result");
	if (call_failed(call)) {
		print_failure(&p, result_errno(call->result));
		return;
	}
	print_success(&p, shape.variant ? shape.variant->result : shape.row->result, call->result);
	void (*explain)(struct printer *) = shape.variant ? shape.variant->explain : shape.row->explain;
	if (explain)
		explain(&p);
}

void siginfo_print(struct buffer *out, struct bytes siginfo, const struct print_options *options)
{
	siginfo_t info = { 0 };
	if (siginfo.size)
		memcpy(&info, siginfo.data, MIN(siginfo.size, sizeof info));
	struct printer p = { .out = out, .options = options, .awaits_value = true };
	item_siginfo(&p, &info);
}
