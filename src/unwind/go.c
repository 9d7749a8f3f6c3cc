#include "unwind/go.h"

#include "sym/elf.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

enum {
	INDEX_ENTRY_BYTES = 8,
	NAME_AT = 4,
	SP_PROGRAM_AT = 16,
	FLAGS_AT_GO_1_18 = 37,
	FLAGS_AT_GO_1_20 = 41,
	FLAG_SWITCHES_STACKS = 2,
	/* Bounds the work on a damaged table. */
	SP_CHANGES_MAX = 4096,
};

static struct bytes from_offset(struct bytes bytes, uint64_t offset)
{
	struct cursor c = cursor_over(bytes);
	cursor_seek(&c, offset);
	return cursor_bytes(&c, cursor_left(&c));
}

static uint64_t number_at(struct bytes bytes, uint64_t offset, size_t size)
{
	struct cursor c = cursor_over(from_offset(bytes, offset));
	return cursor_uint(&c, size);
}

struct go_table go_table_read(const struct image *image)
{
	struct bytes section = image_section(image, ".gopclntab").bytes;
	struct cursor c = cursor_over(section);
	uint32_t magic = cursor_u32(&c);
	cursor_u32(&c);
	uint64_t count = cursor_u64(&c);
	cursor_u64(&c);
	struct link_addr text = { cursor_u64(&c) };
	struct go_table table = { .names = from_offset(section, cursor_u64(&c)) };
	cursor_array(&c, 2, sizeof(uint64_t));
	table.programs = from_offset(section, cursor_u64(&c));
	table.functions = from_offset(section, cursor_u64(&c));
	table.flags_at = magic == MAGIC_GO_1_18 ? FLAGS_AT_GO_1_18 : FLAGS_AT_GO_1_20;

	struct file_off off;
	if (c.failed || (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || !text.value ||
	    !image_file_off(image, text, &off))
		return (struct go_table){ 0 };
	/* Pairs of a function's start and its record's place, then the end of the last function. */
	c = cursor_over(table.functions);
	table.index = cursor_array(&c, count, INDEX_ENTRY_BYTES);
	table.text = off.value;
	return table;
}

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

/* A function with a frame keeps bp just below the return address. */
static struct unwind_rule rule_of(uint32_t frame_size, bool switches_stacks)
{
	if (frame_size > INT32_MAX - 8)
		return RULE_OF_KIND(RULE_FRAME_POINTER);
	bool from_bp = frame_size && switches_stacks;
	return (struct unwind_rule){
		.kind = RULE_REGISTER,
		.base = from_bp ? UNWIND_BP : UNWIND_SP,
		.offset = from_bp ? 16 : (int32_t)frame_size + 8,
		.bp_at = frame_size ? -16 : 0,
		.bx_at = SAVED_ELSEWHERE,
	};
}

/* The program is pairs of a zigzag change of the frame's size, and the length of code that has that size. */
static void fill_function(const struct go_table *table, struct bytes record, uint64_t at, uint64_t start,
			  uint64_t end, struct rows *rows)
{
	if (is_root(string_at(table->names, number_at(record, NAME_AT, 4)))) {
		rows_set(rows, MAX(at, start), RULE_OF_KIND(RULE_OUTERMOST));
		return;
	}
	bool switches_stacks = number_at(record, table->flags_at, 1) & FLAG_SWITCHES_STACKS;
	uint64_t program = number_at(record, SP_PROGRAM_AT, 4);
	struct cursor c = cursor_over(from_offset(table->programs, program));
	uint32_t frame_size = UINT32_MAX;
	rows_set(rows, MAX(at, start), RULE_OF_KIND(RULE_FRAME_POINTER));
	for (size_t changes = 0; program && at < end && changes < SP_CHANGES_MAX; changes++) {
		uint32_t change = cursor_uleb(&c);
		if (!change)
			return;
		frame_size += change >> 1 ^ -(change & 1);
		rows_set(rows, MAX(at, start), rule_of(frame_size, switches_stacks));
		at += (uint32_t)cursor_uleb(&c);
	}
}

void go_table_fill(const struct go_table *table, uint64_t start, uint64_t end, struct rows *rows)
{
	uint64_t text_end = table->text + number_at(table->functions, table->index.size, 4);
	for (size_t i = 0; start < MIN(end, text_end) && i < table->index.size; i += INDEX_ENTRY_BYTES) {
		uint64_t entry = table->text + number_at(table->functions, i, 4);
		uint64_t next = MIN(end, table->text + number_at(table->functions, i + INDEX_ENTRY_BYTES, 4));
		if (entry >= next || next <= start)
			continue;
		fill_function(table, from_offset(table->functions, number_at(table->functions, i + 4, 4)),
			      entry, start, next, rows);
		rows_set(rows, next, RULE_OF_KIND(RULE_FRAME_POINTER));
		start = next;
	}
}
