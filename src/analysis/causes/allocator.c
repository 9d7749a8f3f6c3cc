/* Inside malloc and free. */
#include "analysis/cause.h"

static const struct stack *allocator_entry(const struct stack *stack)
{
	static const char *const names[] = {
		"malloc",
		"free",
		"cfree",
		"calloc",
		"realloc",
		"reallocarray",
		"memalign",
		"posix_memalign",
		"aligned_alloc",
		"_int_malloc",
		"_int_free*",
		"_int_realloc",
		"malloc_consolidate",
		"malloc@plt",
		"free@plt",
		"operator new*",
		"operator delete*",
		"__libc_malloc*",
		"__libc_free",
		"__rust_alloc*",
		"__rust_dealloc",
		"__rust_realloc",
		"runtime.mallocgc",
		"tc_malloc",
		"tc_free",
		"mi_malloc*",
		"mi_free*",
		"je_malloc*",
		"je_free*",
		NULL,
	};
	return stack_user_find(stack, names);
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return (is_running(is) || is_waiting(is)) && allocator_entry(is->stack);
}

static const struct stack *caller_of(const struct piece *piece)
{
	const struct stack *caller = allocator_entry(piece->is.stack)->caller, *own = stack_own_part(caller);
	return own ? own : caller;
}

static const void *key_caller(const struct piece *piece)
{
	return caller_of(piece) ? caller_of(piece)->frame->function->name : NULL;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking callers = rank(scene, &finding->pieces, key_caller);
	finding->summary =
		callers.count ? SAY(scene, "Allocating and freeing memory, for %s", list_keys(scene, callers))
			      : "Allocating and freeing memory";
	finding_locate(scene, finding, &finding->pieces);
	fact_mark(finding, FACT_LIST, "callers");
	for (size_t i = 0; i < MIN(callers.count, 5) && callers.items[i].time >= finding->time / 50; i++) {
		fact_mark(finding, FACT_ROW, NULL);
		fact_seconds(finding, "seconds", callers.items[i].time);
		fact_place(finding, "function", caller_of(callers.items[i].top));
		fact_text(finding, "calling",
			  allocator_entry(callers.items[i].top->is.stack)->frame->function->name);
		fact_mark(finding, FACT_ROW_END, NULL);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	finding->advice = "Reuse the objects, or allocate many at once from an arena or a pool.";
	finding->next = next_reading(scene, "report --callers malloc");
}

const struct cause cause_allocator = {
	.name = "allocator",
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
