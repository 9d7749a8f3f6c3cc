#include "view/browser_memory.h"

/* The hashes of the lines that lead to the current one, by level. */
typedef VEC(uint64_t) hash_path;

static uint64_t mix_number(uint64_t hash, uint64_t number)
{
	return hash_bytes((uint64_t[]){ hash, number }, 2 * sizeof hash);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return mix_number(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

static uint64_t mix_function(uint64_t hash, const struct function *function)
{
	return function ? mix_text(mix_text(hash, function->name), function->module->path) : hash;
}

static uint64_t hash_row(const struct row_key *key)
{
	uint32_t numbers[] = { key->line, key->pid, key->tid, key->cpu };
	uint64_t hash = mix_function(hash_bytes(numbers, sizeof numbers), key->function);
	hash = mix_text(hash, key->fields);
	return mix_text(mix_text(mix_text(hash, key->module ? key->module->path : NULL), key->comm),
			key->file);
}

/* Items must come in their order. */
static uint64_t hash_item(hash_path *path, const struct item *item)
{
	path->count = MIN(path->count, item->level);
	VEC_PUSH(path, path->count ? mix_function(mix_number(*VEC_LAST(path), item->branch.direction),
						  item->branch.function)
				   : hash_row(&item->row->key));
	return *VEC_LAST(path);
}

struct list_memory list_remember(const struct browser_list *list)
{
	struct list_memory memory = { .opened = MAP_OF(uint64_t, unsigned), .chosen_index = list->chosen };
	SCOPED(vec_drop) hash_path path = { 0 };
	VEC_EACH(item, &list->items) {
		uint64_t hash = hash_item(&path, item);
		if (item == list_chosen(list) && (list->chosen || item->open))
			memory.chosen = hash;
		if (path.count > 1)
			*(unsigned *)map_put(&memory.opened, VEC_LAST(&path) - 1, NULL) |=
				1U << item->branch.direction;
	}
	return memory;
}

void list_recall(struct browser_list *list, const struct list_memory *memory)
{
	SCOPED(vec_drop) hash_path path = { 0 };
	size_t chosen = memory->chosen_index;
	for (size_t at = 0; at < list->items.count; at++) {
		uint64_t hash = hash_item(&path, &list->items.items[at]);
		const unsigned *directions = map_find(&memory->opened, &hash);
		if (directions && *directions & 1U << TO_CALLEES)
			list_open_item(list, at, TO_CALLEES);
		if (directions && *directions & 1U << TO_CALLERS)
			list_open_item(list, at, TO_CALLERS);
		chosen = hash == memory->chosen ? at : chosen;
	}
	list_move(list, (ptrdiff_t)chosen);
}

void list_memory_free(struct list_memory *memory)
{
	map_free(&memory->opened);
}
