#include "unwind/go.h"

enum {
	/* Bounds the work on a damaged table. */
	SP_CHANGES_MAX = 4096,
};

/* The first functions of a goroutine, a thread and the process, and those that enter the scheduler. */
static bool is_root(const char *name)
{
	static const char *const roots[] = { "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
					     "runtime.mcall", "runtime.morestack" };
	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (strcmp(name, roots[i]) == 0)
			return true;
	return false;
}

/* Before Go 1.21 these call on the thread's stack with no frame of their own. Only bp then leads back to the
 * goroutine, past their direct caller. */
static bool calls_on_other_stack(const char *name)
{
	return strcmp(name, "runtime.systemstack") == 0 || strcmp(name, "runtime.asmcgocall") == 0;
}

/* A function with a frame keeps bp just below the return address. */
static struct unwind_rule rule_of(uint32_t frame_size, bool switches_stacks, bool only_bp)
{
	if (frame_size > INT32_MAX - 8)
		return RULE_OF_KIND(RULE_FRAME_POINTER);
	bool from_bp = only_bp || (frame_size && switches_stacks);
	return (struct unwind_rule){
		.kind = RULE_REGISTER,
		.base = from_bp ? UNWIND_BP : UNWIND_SP,
		.offset = from_bp ? 16 : (int32_t)frame_size + 8,
		.bp_at = frame_size || from_bp ? -16 : 0,
		.bx_at = SAVED_ELSEWHERE,
	};
}

/* Its code begins at the file offset `entry`. */
static void fill_function(const struct go_table *table, const struct go_function *function, uint64_t entry,
			  uint64_t start, uint64_t end, struct rows *rows)
{
	bool root = is_root(function->name);
	rows_set(rows, MAX(entry, start), RULE_OF_KIND(root ? RULE_OUTERMOST : RULE_FRAME_POINTER));
	struct go_program sizes = go_program_start(table, root ? 0 : function->frame_sizes);
	bool only_bp = calls_on_other_stack(function->name);
	for (int i = 0; i < SP_CHANGES_MAX && go_program_next(&sizes) && entry + sizes.start < end; i++)
		rows_set(rows, MAX(entry + sizes.start, start),
			 rule_of(sizes.value, function->may_switch_stacks, only_bp));
}

void go_table_fill(const struct go_table *table, uint64_t start, uint64_t end, struct rows *rows)
{
	struct link_addr linked;
	if (!table->count || !image_link_addr(table->image, (struct file_off){ start }, &linked))
		return;
	uint64_t bias = linked.value - start;
	for (uint32_t i = go_table_search(table, linked); i < table->count && start < end; i++) {
		struct go_function function = go_table_function(table, i);
		uint64_t entry = function.start.value - bias, next = MIN(end, function.end.value - bias);
		if (entry >= end)
			return;
		if (entry >= next || next <= start)
			continue;
		fill_function(table, &function, entry, start, next, rows);
		rows_set(rows, next, RULE_OF_KIND(RULE_FRAME_POINTER));
		start = next;
	}
}
