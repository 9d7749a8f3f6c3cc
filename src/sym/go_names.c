#include "sym/go_names.h"

#include "sym/elf.h"

enum {
	/* Where among the module's pointers the base of the trees may be. It moves between versions. */
	TREES_WORD_FIRST = 16,
	TREES_WORD_LAST = 28,
	TREES_TRIED = 32,
};

struct inlined_call {
	const char *name;
	uint32_t at; /* An instruction that has the line of the call, from the function's start. */
};

/* -1 if it has none. */
static int32_t value_at(const struct go_table *table, uint32_t program, uint64_t offset)
{
	for (struct go_program p = go_program_start(table, program); go_program_next(&p);)
		if (offset < p.end)
			return p.value;
	return -1;
}

/* False for anything that does not look like a call in that function. */
static bool read_call(const struct go_names *names, const struct go_function *function, int32_t index,
		      struct inlined_call *call)
{
	const struct go_table *table = &names->table;
	size_t before_name = go_table_version(table) >= 20 ? 4 : 12,
	       size = go_table_version(table) >= 20 ? 16 : 20;
	struct link_addr place = { names->trees + function->inline_tree + (uint64_t)index * size };
	struct file_off off;
	if (index < 0 || !image_file_off(table->image, place, &off))
		return false;
	struct cursor c = cursor_over(bytes_from(image_bytes(table->image), off.value + before_name));
	uint32_t name = cursor_u32(&c);
	*call = (struct inlined_call){ string_at(table->names, name), cursor_u32(&c) };
	return *call->name && call->at < function->end.value - function->start.value;
}

/* Under the right base, a function's first inlined call has a whole name, and is made by the function itself.
 */
static bool trees_make_sense(const struct go_names *names)
{
	const struct go_table *table = &names->table;
	for (uint32_t i = 0, tried = 0; i < table->count && tried < TREES_TRIED; i++) {
		struct go_function function = go_table_function(table, i);
		struct inlined_call call;
		if (!function.inline_indexes)
			continue;
		tried++;
		if (!read_call(names, &function, 0, &call) || call.name == (const char *)table->names.data ||
		    call.name[-1] || value_at(table, function.inline_indexes, call.at) >= 0)
			return false;
	}
	return true;
}

struct go_names go_names_of(const struct image *image)
{
	struct go_names names = { .table = go_table_read(image) };
	size_t word = names.table.word_size;
	struct cursor c = cursor_over(bytes_from(names.table.pointers, TREES_WORD_FIRST * word));
	for (int i = TREES_WORD_FIRST; i <= TREES_WORD_LAST && cursor_left(&c); i++) {
		names.trees = cursor_uint(&c, word);
		if (trees_make_sense(&names))
			return names;
	}
	names.trees = 0;
	return names;
}

bool go_names_find(const struct go_names *names, struct link_addr addr, struct site_names *out)
{
	const struct go_table *table = &names->table;
	uint32_t number = go_table_search(table, addr);
	if (number == table->count)
		return false;
	struct go_function function = go_table_function(table, number);
	uint64_t at = addr.value - function.start.value;
	if (addr.value < function.start.value || !*function.name)
		return false;
	out->symbol_offset = at;
	out->count = 0;
	for (bool inlined = true; inlined; out->count++) {
		struct inlined_call call = { 0 };
		inlined = out->count + 1 < INLINE_DEPTH_MAX &&
			  read_call(names, &function, value_at(table, function.inline_indexes, at), &call);
		int32_t line = value_at(table, function.lines, at);
		out->names[out->count] = (struct site_name){
			inlined ? call.name : function.name,
			line > 0 ? go_table_file(table, &function, value_at(table, function.files, at))
				 : NULL,
			MAX(line, 0),
		};
		at = call.at;
	}
	return true;
}
