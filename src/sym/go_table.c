#include "sym/go_table.h"

#include "base/bisect.h"
#include "sym/elf.h"

enum {
	GO_OFFSETS = 18,       /* From here on, 32-bit offsets replace addresses. */
	GO_SPLIT_TABLES = 16,  /* From here on, the header lists the parts. */
	MODULE_TEXT_WORD = 22, /* In runtime.moduledata. */
	FLAG_SWITCHES_STACKS = 2,
	INLINE_INDEXES = 2, /* Its number among a function's programs. */
};

struct go_form {
	uint32_t magic;
	unsigned version;
	uint32_t inline_tree; /* Its number among a function's data. */
};

static const struct go_form forms[] = {
	{ 0xfffffff1, 20, 3 },
	{ 0xfffffff0, 18, 3 },
	{ 0xfffffffa, 16, 3 },
	{ 0xfffffffb, 2, 4 },
};

static uint64_t number_at(struct bytes bytes, uint64_t offset, size_t size)
{
	struct cursor c = cursor_over(bytes_from(bytes, offset));
	return cursor_uint(&c, size);
}

static size_t entry_size(const struct go_table *table)
{
	return table->form->version >= GO_OFFSETS ? sizeof(uint32_t) : table->word_size;
}

/* The runtime's description of a module begins with the addresses of the table and of its names. */
static struct bytes find_module(const struct go_table *table, struct bytes whole)
{
	const struct image *image = table->image;
	struct link_addr start;
	if (!image_link_addr(image, (struct file_off){ whole.data - image->bytes.data }, &start))
		return (struct bytes){ 0 };
	uint64_t names = start.value + whole.size - table->names.size;
	uint8_t wanted[2 * sizeof(uint64_t)];
	memcpy(wanted, &start.value, table->word_size);
	memcpy(wanted + table->word_size, &names, table->word_size);
	static const char *const places[] = { ".go.module", ".noptrdata" };
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		struct bytes data = image_section(image, places[i]).bytes;
		const uint8_t *found =
			data.size ? memmem(data.data, data.size, wanted, 2 * table->word_size) : NULL;
		if (found)
			return bytes_from(data, found - data.data);
	}
	return (struct bytes){ 0 };
}

static void read_parts(struct go_table *table, struct bytes whole, struct cursor *c)
{
	size_t word = table->word_size;
	bool offsets = table->form->version >= GO_OFFSETS;
	cursor_uint(c, word); /* The number of files. */
	table->text = offsets ? cursor_uint(c, word) : 0;
	struct bytes *parts[] = { &table->names, &table->units, &table->files, &table->programs,
				  &table->functions };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		*parts[i] = bytes_from(whole, cursor_uint(c, word));
	table->index = table->functions;
	if (!offsets)
		return;
	table->pointers = bytes_from(find_module(table, whole), MODULE_TEXT_WORD * word);
	if (!table->text) /* Go 1.26 leaves it out of the header. */
		table->text = number_at(table->pointers, 0, word);
	c->failed |= !table->text;
}

static struct go_table read_table(const struct image *image, struct bytes whole)
{
	struct go_table table = { .image = image, .word_size = image_word_size(image) };
	struct cursor c = cursor_over(whole);
	uint32_t magic = cursor_u32(&c);
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (forms[i].magic == magic)
			table.form = &forms[i];
	/* Two zeros, the unit of instruction lengths, and the size of a word. */
	if (!table.form || cursor_u32(&c) != (1 << 16 | table.word_size << 24))
		return (struct go_table){ 0 };
	table.count = cursor_uint(&c, table.word_size);
	if (table.form->version >= GO_SPLIT_TABLES) {
		read_parts(&table, whole, &c);
	} else {
		table.names = table.programs = table.functions = table.files = whole;
		table.index = bytes_from(whole, c.at);
		uint64_t index_size = (2 * (uint64_t)table.count + 1) * table.word_size;
		table.units = bytes_from(whole, number_at(table.index, index_size, sizeof(uint32_t)));
	}
	/* The index has pairs of a function's start and its record's place, then the end of the last. */
	bool fits = table.count && table.index.size / (2 * entry_size(&table)) > table.count;
	return fits && !c.failed ? table : (struct go_table){ 0 };
}

/* An external linker merges the table of a position-independent program into other data. */
static struct go_table search_table(const struct image *image, struct bytes data)
{
	for (size_t at = 0; at + sizeof(uint64_t) <= data.size; at += image_word_size(image)) {
		struct go_table table = { 0 };
		if (data.data[at + 3] == UINT8_MAX && data.data[at + 6] == 1)
			table = read_table(image, bytes_from(data, at));
		if (table.count && *go_table_function(&table, 0).name)
			return table;
	}
	return (struct go_table){ 0 };
}

struct go_table go_table_read(const struct image *image)
{
	static const char *const places[] = { ".gopclntab", ".data.rel.ro.gopclntab" };
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (image_find_section(image, places[i]))
			return read_table(image, image_section(image, places[i]).bytes);
	if (image_find_section(image, ".go.buildinfo"))
		return search_table(image, image_section(image, ".data.rel.ro").bytes);
	return (struct go_table){ 0 };
}

unsigned go_table_version(const struct go_table *table)
{
	return table->form->version;
}

static struct link_addr start_of(const struct go_table *table, uint64_t number)
{
	size_t size = entry_size(table);
	return (struct link_addr){ table->text + number_at(table->index, 2 * number * size, size) };
}

uint32_t go_table_search(const struct go_table *table, struct link_addr addr)
{
	return BISECT(i, table->count, start_of(table, i + 1).value <= addr.value);
}

/* A record ends with a list of programs, and one of data. `c` stands before them. */
static void read_inlining(const struct go_table *table, struct cursor *c, uint32_t programs, uint32_t data,
			  struct go_function *function)
{
	size_t size = entry_size(table);
	struct bytes list = cursor_array(c, programs, sizeof(uint32_t));
	cursor_bytes(c, -(uint64_t)(c->bytes.data + c->at - table->image->bytes.data) & (size - 1));
	function->inline_tree = number_at(cursor_array(c, data, size), table->form->inline_tree * size, size);
	if (table->form->inline_tree < data && function->inline_tree != UINT32_MAX)
		function->inline_indexes =
			number_at(list, INLINE_INDEXES * sizeof(uint32_t), sizeof(uint32_t));
}

struct go_function go_table_function(const struct go_table *table, uint32_t number)
{
	unsigned version = table->form->version;
	size_t size = entry_size(table);
	uint64_t place = number_at(table->index, (2 * (uint64_t)number + 1) * size, size);
	struct cursor c = cursor_over(bytes_from(table->functions, place));
	struct go_function function = { start_of(table, number), start_of(table, number + 1), .name = "" };
	cursor_bytes(&c, size); /* Its start again. */
	uint32_t name = cursor_u32(&c);
	cursor_u64(&c); /* The size of its arguments, and where deferred calls resume. */
	function.frame_sizes = cursor_u32(&c);
	function.files = cursor_u32(&c);
	function.lines = cursor_u32(&c);
	uint32_t programs = cursor_u32(&c);
	function.unit = version >= GO_SPLIT_TABLES ? cursor_u32(&c) : 0;
	cursor_bytes(&c, version >= 20 ? sizeof(uint32_t) : 0); /* Its first line. */
	cursor_u8(&c);                                          /* Its kind. */
	function.may_switch_stacks = cursor_u16(&c) & FLAG_SWITCHES_STACKS || version < GO_OFFSETS;
	uint8_t data = cursor_u8(&c);
	if (c.failed)
		return function;
	function.name = string_at(table->names, name);
	read_inlining(table, &c, programs, data, &function);
	return function;
}

const char *go_table_file(const struct go_table *table, const struct go_function *function, int32_t number)
{
	struct cursor c = cursor_over(table->units);
	cursor_array(&c, (uint64_t)function->unit + (uint32_t)number, sizeof(uint32_t));
	const char *path = string_at(table->files, cursor_u32(&c));
	return *path && !c.failed ? path : NULL;
}

struct go_program go_program_start(const struct go_table *table, uint32_t program)
{
	struct bytes code = program ? bytes_from(table->programs, program) : (struct bytes){ 0 };
	return (struct go_program){ .c = cursor_over(code), .value = -1 };
}

/* A step is a zigzag change of the value, and the length of the code that has it. Only the first change
 * may be 0. */
bool go_program_next(struct go_program *program)
{
	bool first = !program->c.at;
	uint32_t change = cursor_uleb(&program->c);
	if (!change && !first)
		return false;
	program->value = (int32_t)((uint32_t)program->value + (change >> 1 ^ -(change & 1)));
	program->start = program->end;
	program->end += (uint32_t)cursor_uleb(&program->c);
	return !program->c.failed && program->end > program->start;
}
