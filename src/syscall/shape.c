#include "syscall/shape.h"

static const struct call_row unknown_row = { .args = { HEX("arg0"), HEX("arg1"), HEX("arg2"), HEX("arg3"),
						       HEX("arg4"), HEX("arg5") } };

static void add_args(struct shape *shape, const struct arg *args, size_t most)
{
	for (const struct arg *arg = args; arg < args + most && arg->name; arg++) {
		shape->registers[shape->count] = arg->from ? arg->from - 1U : MIN(shape->count, 5);
		shape->args[shape->count++] = arg;
	}
}

void shape_init(struct shape *shape, const struct call_row *row, const struct variant *variant)
{
	shape->row = row;
	shape->variant = variant;
	shape->count = 0;
	add_args(shape, row->args, variant ? row->variants->selector_arg + 1 : COUNT_OF(row->args));
	if (variant)
		add_args(shape, variant->args, COUNT_OF(variant->args));
}

void shape_of_call(struct shape *shape, const struct call *call)
{
	const struct call_row *row = row_of(call->number);
	shape_init(shape, row ? row : &unknown_row, row && row->variants ? variant_of(row, call) : NULL);
}
