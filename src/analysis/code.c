#include "analysis/code.h"

#include "model/idiom.h"
#include "out/text.h"

bool frame_in_runtime(const struct frame *frame)
{
	static const char *const modules[] = { "libc.so*",     "libc-*",
					       "ld-linux*",    "ld-musl*",
					       "libm.so*",     "libpthread*",
					       "libstdc++*",   "libc++*",
					       "libgcc_s*",    "libjemalloc*",
					       "libtcmalloc*", "libmimalloc*",
					       "libgomp*",     "[vdso]",
					       "[unknown]",    "libjvm.so",
					       "libjava.so",   "libjli.so",
					       "libnio.so",    "libnet.so",
					       "libuv.so*",    NULL };
	static const char *const functions[] = {
		"std::*",       "<std::*",     "core::*",       "<core::*", "alloc::*", "<alloc::*",
		"__gnu_cxx::*", "runtime.*",   "syscall.*",     "v8::*",    "node::*",  "uv_*",
		"llhttp_*",     "Builtins_*",  "Builtin:*",     "* node:",  "* java.",  "* jdk.",
		"* sun.",       "Interpreter", "StubRoutines*", NULL
	};
	static const char *const files[] = {
		"/usr/include/*", "/usr/lib/gcc/*",      "/rustc/*", "/usr/lib/go*",
		"/usr/share/go*", "/usr/local/go/src/*", NULL
	};
	const struct function *function = frame->function;
	return frame_in_kernel(frame) || name_matches(text_basename(function->module->path), modules) ||
	       name_matches(function->name, functions) || strstr(function->name, "@plt") ||
	       (frame->file && name_matches(frame->file, files)) || frame_starts_thread(frame);
}

bool frame_is_nameless_jit(const struct frame *frame)
{
	const struct function *function = frame->function;
	return function->module->kind == MODULE_JIT &&
	       (function->flags & FUNCTION_UNNAMED || function->name[0] == '[');
}

static bool installed(const struct frame *frame)
{
	static const char *const folders[] = { "/usr/lib/*", "/usr/lib64/*", "/lib/*", "/lib64/*", NULL };
	return name_matches(frame->function->module->path, folders);
}

const struct stack *stack_user_part(const struct stack *stack)
{
	while (stack && frame_in_kernel(stack->frame))
		stack = stack->caller;
	return stack && stack->frame->function->flags & FUNCTION_CUT_MARK ? NULL : stack;
}

enum script_rank {
	SCRIPT_MARK,
	SCRIPT_STANDARD,
	SCRIPT_INSTALLED,
	SCRIPT_OWN
};

static enum script_rank script_rank_of(const struct function *function)
{
	static const char *const installed[] = { "*/site-packages/", "*/dist-packages/", NULL };
	static const char *const standard[] = { "*/lib/python3", "*/lib64/python3", "<frozen *", NULL };
	const char *path = function->module->path, *folder = strstr(path, "/bin/");
	if (strcmp(path, SCRIPT_MARKS) == 0)
		return SCRIPT_MARK;
	if (name_matches(path, installed))
		return SCRIPT_INSTALLED;
	/* The top level of a script in a bin folder is most often a stub that starts an installed package. */
	bool starter =
		folder && !strpbrk(folder + strlen("/bin/"), "/.") && strcmp(function->name, "<module>") == 0;
	return starter || name_matches(path, standard) ? SCRIPT_STANDARD : SCRIPT_OWN;
}

/* The innermost of the Python frames that are nearest to the user. */
static const struct stack *own_script_part(const struct stack *stack)
{
	const struct stack *best = NULL;
	enum script_rank best_rank = SCRIPT_MARK;
	for (; stack && best_rank < SCRIPT_OWN; stack = stack->caller) {
		enum script_rank rank =
			frame_in_script(stack->frame) ? script_rank_of(stack->frame->function) : SCRIPT_MARK;
		if (rank > best_rank) {
			best = stack;
			best_rank = rank;
		}
	}
	return best;
}

/* Code with source lines is the user's for certain, and named code outside the system's libraries is
 * likely to be. Where there is neither, any program or library will do. */
const struct stack *stack_own_part(const struct stack *stack)
{
	const struct stack *named = NULL, *any = NULL,
			   *script = stack ? own_script_part(stack->folded) : NULL;
	if (script)
		return script;
	STACK_EACH(level, stack) {
		const struct frame *frame = level->frame;
		if (frame_in_runtime(frame))
			continue;
		if (frame->line && !installed(frame))
			return level;
		any = any ? any : level;
		if (!named && !installed(frame) && !(frame->function->flags & FUNCTION_UNNAMED))
			named = level;
	}
	return named && named->frame->function->module != any->frame->function->module ? named : any;
}

static const struct stack *find_while(const struct stack *stack, const char *const *names,
				      bool (*goes_on)(const struct frame *))
{
	const struct stack *found = NULL;
	for (; stack && (!goes_on || goes_on(stack->frame)); stack = stack->caller)
		if (name_matches(stack->frame->function->name, names))
			found = stack;
	return found;
}

const struct stack *stack_user_find(const struct stack *stack, const char *const *names)
{
	return find_while(stack_user_part(stack), names, NULL);
}

const struct stack *stack_runtime_find(const struct stack *stack, const char *const *names)
{
	stack = stack_user_part(stack);
	const struct stack *found = find_while(stack, names, frame_in_runtime);
	/* In a static program nothing tells libc's frames from others. */
	return found || !stack || !name_matches(stack->frame->function->name, names) ? found : stack;
}

const struct stack *stack_kernel_find(const struct stack *stack, const char *const *names)
{
	return find_while(stack, names, frame_in_kernel);
}

const char *stack_kernel_waiter(const struct stack *stack)
{
	static const char *const scheduler[] = { "__schedule",     "schedule*",         "io_schedule*",
						 "wait_for_comp*", "__wait_for_common", "bit_wait*",
						 "__wait_on_bit*", "out_of_line_wait*", NULL };
	for (; stack && frame_in_kernel(stack->frame); stack = stack->caller)
		if (!name_matches(stack->frame->function->name, scheduler))
			return stack->frame->function->name;
	return NULL;
}

bool stack_in_page_fault(const struct stack *stack)
{
	static const char *const names[] = { "asm_exc_page_fault", "exc_page_fault", "handle_mm_fault",
					     "[page fault]", NULL };
	return stack_kernel_find(stack, names);
}

bool stack_in_probe(const struct stack *stack)
{
	static const char *const names[] = { "bpf_trace_run*", "__bpf_trace_*", "__traceiter_*", NULL };
	return stack_kernel_find(stack, names);
}

bool frame_starts_thread(const struct frame *frame)
{
	static const char *const names[] = { "_start",
					     "__libc_start*",
					     "start_thread",
					     "clone",
					     "clone3",
					     "__clone*",
					     "execute_native_thread_routine",
					     NULL };
	return name_matches(frame->function->name, names);
}

const char *frame_label(struct arena *arena, const struct frame *frame)
{
	const char *name = frame->function->name;
	if (!frame->file || !frame->line)
		return name;
	return arena_printf(arena, "%s (%s:%u)", name, text_basename(frame->file), frame->line);
}
