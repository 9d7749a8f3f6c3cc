#include "rec/fold.h"

#include <ctype.h>

#include "out/text.h"
#include "rec/names.h"

/* A program that is linked with a static interpreter has another name, and keeps all its frames. */
bool path_is_python(const char *path)
{
	const char *name = text_basename(path);
	name += text_starts(name, "lib") ? strlen("lib") : 0;
	if (!text_starts(name, "python"))
		return false;
	name += strlen("python");
	return !*name || isdigit((unsigned char)*name);
}

static bool in_interpreter(const struct frame *frame)
{
	return !frame_in_script(frame) && path_is_python(frame->function->module->path);
}

/* These are not the doing of the function that happens to be running. */
static bool is_telling(const struct frame *frame)
{
	static const char *const names[] = { "gc_collect_main", "collect_with_callback", "_PyGC_Collect",
					     PYTHON_COLLECTOR, "take_gil" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(frame->function->name, names[i]) == 0)
			return !frame->inlined;
	return false;
}

/* Python's own tracebacks leave out the import system too. The "py::" frames are those of `python3 -X perf`.
 */
static bool is_machinery(const struct frame *frame)
{
	const struct function *function = frame->function;
	if (frame_in_script(frame))
		return text_starts(function->module->path, "<frozen importlib._bootstrap");
	if (function->module->kind == MODULE_JIT)
		return text_starts(function->name, "py::");
	return in_interpreter(frame) ? !is_telling(frame) : strcmp(function->name, "__tls_get_addr") == 0;
}

/* What stays of the frames outside all Python: a program that embeds it, but not a process's or thread's
 * start. */
static const struct stack *fold_root(const struct stack *stack)
{
	STACK_EACH(level, stack)
		if (!in_interpreter(level->frame) &&
		    !text_starts(text_basename(level->frame->function->module->path), "libc.so"))
			return level;
	return NULL;
}

const struct stack *fold_new_stack(struct names *names, const struct stack *stack)
{
	const struct stack *caller = stack->caller, *base = caller ? caller->folded : NULL;
	if (!base && !frame_in_script(stack->frame))
		return NULL;
	if (base && is_machinery(stack->frame))
		return base;
	if (!base)
		base = fold_root(caller);
	return base == caller ? stack : names_stack(names, base, stack->frame);
}

const struct stack *stack_folded(const struct stack *stack)
{
	if (!stack || !stack->folded)
		return stack;
	stack = stack->folded;
	bool marks_nothing =
		frame_in_script(stack->frame) && strcmp(stack->frame->function->name, SCRIPT_LOOSE_MARK) == 0;
	return marks_nothing ? stack->caller : stack;
}
