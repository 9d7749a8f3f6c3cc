#include "model/heap_measure.h"

#include "out/text.h"

const char *heap_counter(enum heap_pool pool, enum heap_measure measure)
{
	static const char *const names[HEAP_POOLS][HEAP_MEASURES] = {
		{ "heap-bytes", "heap-calls", "short-lived", "peak-bytes", "unfreed-bytes",
		  "unfreed-blocks" },
		{ "mmap-bytes", "mmap-calls", "mmap-short-lived", "mmap-peak-bytes", "mmap-unfreed-bytes",
		  "mmap-unfreed-blocks" },
	};
	return names[pool][measure];
}

static bool is_allocator(const struct function *function)
{
	static const char *const prefixes[] = {
		"operator new",    "std::__new_allocator<",  "__gnu_cxx::new_allocator<",
		"std::allocator<", "std::allocator_traits<", "__rdl_",
		"__rust_alloc",    "__rust_realloc",         "alloc::alloc::",
	};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts(function->name, prefixes[i]))
			return true;
	return false;
}

const struct stack *stack_past_allocator(const struct stack *stack)
{
	while (stack && stack->caller && is_allocator(stack->frame->function))
		stack = stack->caller;
	return stack;
}
