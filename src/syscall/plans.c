#include "syscall/plans.h"

#include <assert.h>
#include <stdlib.h>

#include "syscall/shape.h"

static void add_step(struct copy_plan *plan, size_t *count, struct copy_step step, uint8_t arg)
{
	if (step.kind == COPY_NONE)
		return;
	assert(*count < PLAN_STEPS);
	step.arg = arg;
	plan->steps[(*count)++] = step;
}

static struct copy_plan plan_from(const struct shape *shape, size_t first, enum result_kind result)
{
	struct copy_plan plan = { 0 };
	size_t count = 0;
	for (size_t i = first; i < shape->count; i++) {
		add_step(&plan, &count, shape->args[i]->copy, shape->registers[i]);
		add_step(&plan, &count, shape->args[i]->also, shape->registers[i]);
	}
	if (result == RET_FD)
		add_step(&plan, &count, (struct copy_step)COPY(COPY_NEW_FD, AT_SUCCESS), 0);
	return plan;
}

struct copy_plan syscall_plan(int32_t call)
{
	const struct call_row *row = row_of(call);
	if (!row)
		return (struct copy_plan){ 0 };
	struct shape shape;
	shape_init(&shape, row, NULL);
	struct copy_plan plan = plan_from(&shape, 0, row->result);
	if (row->variants) {
		plan.selector_mask = row->variants->mask;
		plan.selector_arg = row->variants->selector_arg;
	}
	return plan;
}

static int by_call_and_selector(const void *left, const void *right)
{
	const struct plan_variant *a = left, *b = right;
	return a->call != b->call ? a->call - b->call
				  : (a->selector > b->selector) - (a->selector < b->selector);
}

const struct plan_variant *syscall_variants(size_t *count)
{
	static struct buffer all;
	if (!all.size) {
		for (int32_t call = 0; call < CALL_NUMBERS; call++) {
			const struct call_row *row = row_of(call);
			for (size_t i = 0; row && row->variants && i < row->variants->count; i++) {
				const struct variant *variant = &row->variants->list[i];
				struct shape shape;
				shape_init(&shape, row, variant);
				struct plan_variant entry = {
					call, variant->selector,
					plan_from(&shape, row->variants->selector_arg + 1, variant->result)
				};
				buffer_put(&all, &entry, sizeof entry);
			}
		}
		qsort(all.data, all.size / sizeof(struct plan_variant), sizeof(struct plan_variant),
		      by_call_and_selector);
	}
	*count = all.size / sizeof(struct plan_variant);
	return (const struct plan_variant *)all.data;
}
