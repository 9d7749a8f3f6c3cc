#include "view/page/code.h"

#include "view/page/table.h"

struct page_code page_code_new(bool hide_inlined)
{
	const struct map numbers = MAP_OF(void *, uint32_t);
	return (struct page_code){ numbers, numbers, numbers, numbers, hide_inlined };
}

void page_code_free(struct page_code *code)
{
	map_free(&code->stacks);
	map_free(&code->frames);
	map_free(&code->functions);
	map_free(&code->texts);
}

static uint32_t number_of(struct map *numbers, const void *item)
{
	if (!item)
		return 0;
	uint32_t *number = map_put(numbers, &item, NULL);
	if (!*number)
		*number = numbers->count;
	return *number;
}

static const void *item_of(const struct map *numbers, const uint32_t *number)
{
	return *(const void *const *)map_key_of(numbers, number);
}

static const struct stack *shown_level(const struct page_code *code, const struct stack *level)
{
	return level && code->hide_inlined ? stack_host(level) : level;
}

uint32_t page_code_stack(struct page_code *code, const struct stack *stack)
{
	SCOPED(vec_drop) VEC(const struct stack *) fresh = { 0 };
	stack = shown_level(code, stack);
	for (const struct stack *level = stack; level && !map_find(&code->stacks, &level);
	     level = shown_level(code, level->caller))
		VEC_PUSH(&fresh, level);
	while (fresh.count)
		number_of(&code->stacks, fresh.items[--fresh.count]);
	return number_of(&code->stacks, stack);
}

static uint32_t page_code_function(struct page_code *code, const struct function *function)
{
	return number_of(&code->functions, function);
}

static const char *kind_of(const struct function *function)
{
	if (function->flags & FUNCTION_CUT_MARK)
		return "cut";
	return function->module->kind == MODULE_KERNEL ? "kernel" : "user";
}

static void put_tables(struct page_code *code, struct buffer *tables)
{
	struct page_table table = { 0 };
	MAP_EACH(uint32_t, number, &code->stacks) {
		const struct stack *stack = item_of(&code->stacks, number);
		PAGE_TABLE_ADD(&table, *number - number_of(&code->stacks, shown_level(code, stack->caller)),
			       number_of(&code->frames, stack->frame));
	}
	page_table_move(&table, tables);
	MAP_EACH(uint32_t, number, &code->frames) {
		const struct frame *frame = item_of(&code->frames, number);
		PAGE_TABLE_ADD(&table, page_code_function(code, frame->function),
			       number_of(&code->texts, frame->file), frame->line, frame->inlined);
	}
	page_table_move(&table, tables);
}

void page_code_put(struct page_code *code, struct json *json, struct buffer *tables)
{
	put_tables(code, tables);
	json_array(json, "functions");
	MAP_EACH(uint32_t, number, &code->functions) {
		const struct function *function = item_of(&code->functions, number);
		json_array(json, NULL);
		json_string(json, NULL, function->name);
		json_uint(json, NULL, number_of(&code->texts, function->module->path));
		json_string(json, NULL, kind_of(function));
		json_array_end(json);
	}
	json_array_end(json);
	json_array(json, "texts");
	MAP_EACH(uint32_t, number, &code->texts)
		json_string(json, NULL, item_of(&code->texts, number));
	json_array_end(json);
}
