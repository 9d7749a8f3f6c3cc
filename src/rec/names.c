#include "rec/names.h"

#include <inttypes.h>
#include <string.h>

#include "rec/fold.h"

/* Keys are arrays of words, which have no padding. */
#define WORD(pointer) ((uint64_t)(uintptr_t)(pointer))

void names_init(struct names *names)
{
	*names = (struct names){
		.modules = MAP_OF(uint64_t[3], void *),
		.functions = MAP_OF(uint64_t[3], void *),
		.frames = MAP_OF(uint64_t[4], void *),
		.stacks = MAP_OF(uint64_t[2], void *),
	};
}

void names_free(struct names *names)
{
	strpool_free(&names->strings);
	map_free(&names->modules);
	map_free(&names->functions);
	map_free(&names->frames);
	map_free(&names->stacks);
	arena_free(&names->arena);
}

static void *intern(struct names *names, struct map *map, const uint64_t *key, const void *value, size_t size)
{
	void **slot = map_put(map, key, NULL);
	if (!*slot)
		*slot = arena_copy(&names->arena, value, size);
	return *slot;
}

const struct module *names_module(struct names *names, struct module module)
{
	uint64_t key[] = { module.kind, WORD(module.path), WORD(module.build_id) };
	module.id = names->modules.count;
	return intern(names, &names->modules, key, &module, sizeof module);
}

const struct function *names_function(struct names *names, struct function function, uint64_t start)
{
	if (!function.name) {
		const char *path = function.module->path, *slash = strrchr(path, '/');
		SCOPED(memory_drop) char *name = xasprintf("%s+0x%" PRIx64, slash ? slash + 1 : path, start);
		function.name = strpool_intern(&names->strings, name);
		function.flags |= FUNCTION_UNNAMED;
	}
	function.line = function.module->kind == MODULE_SCRIPT ? start : 0;
	uint64_t key[] = { WORD(function.name), WORD(function.module), function.line };
	function.id = names->functions.count;
	struct function *known = intern(names, &names->functions, key, &function, sizeof function);
	known->flags |= function.flags;
	return known;
}

const struct frame *names_frame(struct names *names, struct frame frame)
{
	uint64_t key[] = { WORD(frame.function), WORD(frame.file), frame.address,
			   (uint64_t)frame.line << 1 | frame.inlined };
	frame.id = names->frames.count;
	return intern(names, &names->frames, key, &frame, sizeof frame);
}

const struct stack *names_stack(struct names *names, const struct stack *caller, const struct frame *frame)
{
	/* Most levels have one callee, which lies beside them in memory; the table would miss the cache. */
	if (caller && caller->first_callee && caller->first_callee->frame == frame)
		return caller->first_callee;
	uint64_t key[] = { WORD(caller), WORD(frame) };
	struct stack stack = {
		.id = names->stacks.count,
		.depth = caller ? caller->depth + 1 : 1,
		.frame = frame,
		.caller = caller,
		.cut = caller ? caller->cut : frame->function->flags & FUNCTION_CUT_MARK,
	};
	struct stack *known = intern(names, &names->stacks, key, &stack, sizeof stack);
	if (known->id != stack.id)
		return known;
	known->folded = fold_new_stack(names, known);
	if (caller && !caller->first_callee)
		((struct stack *)caller)->first_callee = known;
	return known;
}

const struct stack *names_cut_mark(struct names *names)
{
	struct module unknown = { .kind = MODULE_UNKNOWN,
				  .path = strpool_intern(&names->strings, "[unknown]") };
	struct function mark = {
		.name = strpool_intern(&names->strings, "[cut stack]"),
		.module = names_module(names, unknown),
		.flags = FUNCTION_CUT_MARK,
	};
	struct frame frame = { .function = names_function(names, mark, 0) };
	return names_stack(names, NULL, names_frame(names, frame));
}

static const struct frame *copy_frame(struct names *names, struct frame frame)
{
	struct function function = *frame.function;
	struct module module = *function.module;
	module.path = strpool_intern(&names->strings, module.path);
	module.build_id = strpool_intern(&names->strings, module.build_id);
	function.module = names_module(names, module);
	function.name = strpool_intern(&names->strings, function.name);
	frame.function = names_function(names, function, 0);
	frame.file = strpool_intern(&names->strings, frame.file);
	return names_frame(names, frame);
}

const struct stack *names_move_stack(struct names_move *move, const struct stack *stack)
{
	while (stack && move->copies.count <= stack->id) /* Callers have lower ids. */
		VEC_PUSH(&move->copies, NULL);
	for (; stack && !move->copies.items[stack->id]; stack = stack->caller)
		VEC_PUSH(&move->pending, stack);
	const struct stack *copy = stack ? move->copies.items[stack->id] : NULL;
	while (move->pending.count) {
		stack = move->pending.items[--move->pending.count];
		copy = move->copies.items[stack->id] =
			names_stack(move->to, copy, copy_frame(move->to, *stack->frame));
	}
	return copy;
}

void names_move_free(struct names_move *move)
{
	VEC_FREE(&move->copies);
	VEC_FREE(&move->pending);
}
