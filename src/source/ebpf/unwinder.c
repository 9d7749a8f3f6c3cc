#include "source/ebpf/unwinder.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "os/proc.h"

/* A stack that arrives page by page, ahead of the record that it belongs to. */
struct copy {
	struct probe_copy head;
	struct buffer memory;
};

/* The kernel allocates entries from a small cache that an interrupt refills. */
enum {
	ATTEMPTS = 4
};

static bool store(struct bpf_map *map, const void *key, const void *value)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY) == 0)
			return true;
		if (errno != ENOMEM)
			break;
		usleep(100);
	}
	return false;
}

/* Stores `rows` as blocks, then the level above them, up to a single root. Gives no levels if they do not
 * fit. */
static struct probe_table store_level(struct unwinder *unwinder, struct unwind_table rows, uint32_t level)
{
	size_t count = (rows.count + BLOCK_ROWS - 1) / BLOCK_ROWS;
	SCOPED(memory_drop) uint32_t *starts = xcalloc(count, sizeof *starts);
	SCOPED(memory_drop) struct unwind_rule *links = xcalloc(count, sizeof *links);

	for (size_t i = 0; i < count; i++) {
		size_t first = i * BLOCK_ROWS, size = MIN(rows.count - first, BLOCK_ROWS);
		struct probe_block block;
		memset(&block, 0xff, sizeof block);
		memcpy(block.starts, rows.starts + first, size * sizeof *block.starts);
		memcpy(block.rules, rows.rules + first, size * sizeof *block.rules);
		uint32_t key = unwinder->block_count++;
		if (level > BLOCK_LEVELS_MAX || !store(unwinder->kernel_blocks, &key, &block))
			return (struct probe_table){ 0 };
		starts[i] = block.starts[0];
		links[i].offset = (int32_t)key;
	}
	if (count == 1)
		return (struct probe_table){ .root = links[0].offset, .levels = level };
	return store_level(unwinder, (struct unwind_table){ starts, links, count }, level + 1);
}

static void add_python(struct unwinder *unwinder, struct code_file *code, struct probe_table *table)
{
	const struct python_image *python = code && unwinder->python_codes ? code_file_python(code) : NULL;
	if (python && !python->refusal &&
	    store(unwinder->kernel_pythons, &unwinder->python_count, &python->build)) {
		table->python_anchor = python_image_anchor(python).value;
		table->python_build = unwinder->python_count++;
	}
}

/* A table that does not fit costs only speed: stacks through its file go on being copied. */
void unwinder_add_table(struct unwinder *unwinder, struct unwind_file file, struct code_file *code)
{
	const struct unwind_table frame_pointers = { &(uint32_t){ 0 },
						     &(struct unwind_rule){ .kind = RULE_FRAME_POINTER }, 1 };
	if (!file.inode || map_find(&unwinder->files, &file))
		return;
	const struct unwind_table *table = code ? code_file_table(code) : NULL;
	*(const struct unwind_table **)map_put(&unwinder->files, &file, NULL) = table;

	bool fresh;
	struct probe_table *stored = map_put(&unwinder->tables, &table, &fresh);
	if (fresh) {
		*stored = store_level(unwinder, table ? *table : frame_pointers, 1);
		add_python(unwinder, code, stored);
	}
	if (stored->levels)
		store(unwinder->kernel_tables, &file, stored);
}

void unwinder_withdraw_table(struct unwinder *unwinder, const struct unwind_table *table)
{
	SCOPED(vec_drop) VEC(struct unwind_file) files = { 0 };
	MAP_EACH(const struct unwind_table *, added, &unwinder->files)
		if (*added == table)
			VEC_PUSH(&files, *(const struct unwind_file *)map_key_of(&unwinder->files, added));
	VEC_EACH(file, &files) {
		bpf_map_delete_elem(bpf_map__fd(unwinder->kernel_tables), file);
		map_remove(&unwinder->files, file);
	}
}

static struct copy *copy_from(struct unwinder *unwinder, uint32_t cpu, uint32_t slot)
{
	return map_put(&unwinder->copies, (uint32_t[]){ cpu, slot }, NULL);
}

static void add_page(struct unwinder *unwinder, const struct probe_page *page)
{
	struct buffer *memory = &copy_from(unwinder, page->cpu, page->slot)->memory;
	size_t gap = page->offset - memory->size;
	memset(buffer_extend(memory, gap), 0, gap);
	buffer_put(memory, page->bytes, sizeof page->bytes);
}

void unwinder_capture(struct unwinder *unwinder, const struct probe_record *record, struct capture *capture)
{
	const uint64_t *frames = (const uint64_t *)(record + 1) + (record->object.name_size + 7) / 8;
	*capture = (struct capture){
		.kernel = frames,
		.user = frames + record->kernel_count,
		.kernel_count = record->kernel_count,
		.user_count = record->user_count,
		.outcome = record->outcome,
		.python = { (const struct python_frame *)(frames + record->kernel_count + record->user_count),
			    record->python_count, record->python_outcome },
	};
	if (record->outcome != UNWIND_MORE)
		return;
	const struct copy *copy = copy_from(unwinder, record->cpu, record->slot);
	capture->regs = copy->head.regs;
	capture->missing = copy->head.missing;
	capture->memory_start = copy->head.start;
	capture->memory = buffer_bytes(&copy->memory);
}

void capture_from_outside(pid_t tid, const struct unwind_regs *regs, uint64_t thread_block,
			  struct buffer *memory, struct capture *capture)
{
	capture->outcome = UNWIND_MORE;
	capture->regs = *regs;
	capture->memory_start = regs->r[UNWIND_SP];
	/* A thread's stack may adjoin other memory, but ends below its control block. */
	uint64_t size = MIN(thread_block - capture->memory_start, PROBE_COPY_BYTES_MAX);
	memory->size = 0;
	memory->size = proc_read_memory(tid, capture->memory_start, buffer_extend(memory, size), size);
	capture->memory = buffer_bytes(memory);
}

static void add_code(struct unwinder *unwinder, const struct probe_code *record)
{
	const struct python_code *code = &record->code;
	python_codes_add(unwinder->python_codes, code,
			 (struct bytes){ record->name, MIN(code->name.size, sizeof record->name) },
			 (struct bytes){ record->file, MIN(code->file.size, sizeof record->file) },
			 (struct bytes){ record->lines, MIN(code->lines.size, PYTHON_LINES_BYTES_MAX) });
}

bool unwinder_take(struct unwinder *unwinder, const void *record)
{
	const struct probe_copy *head = record;
	if (head->kind == PROBE_PAGE) {
		add_page(unwinder, record);
	} else if (head->kind == PROBE_COPY) {
		struct copy *copy = copy_from(unwinder, head->cpu, head->slot);
		copy->head = *head;
		copy->memory.size = 0;
	} else if (head->kind == PROBE_CODE) {
		add_code(unwinder, record);
	} else {
		return false;
	}
	return true;
}

void unwinder_offer(struct unwinder *unwinder, struct unwind_file wanted, const struct mapping *mapping)
{
	if (!wanted.inode || !mapping)
		return;
	const struct image *image = mapping->file ? mapping->file->binary.image : NULL;
	if (!image || wanted.inode == UNWIND_VDSO || image_bytes(image).size == wanted.size)
		unwinder_add_table(unwinder, wanted, mapping->file);
}

struct unwind_file identifier_run(struct identifier identifier, const void *address)
{
	struct bpf_test_run_opts options = { .sz = sizeof options };
	*identifier.asked = (uintptr_t)address;
	return bpf_prog_test_run_opts(identifier.program, &options) == 0 ? *identifier.answered
									 : (struct unwind_file){ 0 };
}

void unwinder_init(struct unwinder *unwinder, const struct bpf_object *object)
{
	*unwinder = (struct unwinder){
		.kernel_tables = bpf_object__find_map_by_name(object, "tables"),
		.kernel_blocks = bpf_object__find_map_by_name(object, "blocks"),
		.kernel_pythons = bpf_object__find_map_by_name(object, "python_builds"),
		.copies = MAP_OF(uint32_t[2], struct copy),
		.tables = MAP_OF(const struct unwind_table *, struct probe_table),
		.files = MAP_OF(struct unwind_file, const struct unwind_table *),
	};
}

void unwinder_free(struct unwinder *unwinder)
{
	MAP_EACH(struct copy, copy, &unwinder->copies)
		buffer_free(&copy->memory);
	map_free(&unwinder->copies);
	map_free(&unwinder->tables);
	map_free(&unwinder->files);
}
