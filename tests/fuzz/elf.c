/* Programs and libraries. They are read from the heap, where AddressSanitizer knows their ends. */
#include "probe/usdt.h"
#include "sym/symbolizer.h"
#include "target.h"
#include "unwind/compile.h"
#include "unwind/depth.h"
#include "unwind/table.h"
#include "unwind/walk.h"

enum {
	PLACES = 24 /* Where each file is looked up. */
};

static struct image *image_of(struct bytes input)
{
	struct image *image = NULL;
	uint8_t *copy = memcpy(xcalloc(input.size, 1), input.data, input.size);
	error_ignore(image_from_memory((struct bytes){ copy, input.size }, copy, "input", &image));
	return image;
}

struct finder {
	struct code_finder finder;
	const struct image *image;
	struct unwind_table table;
};

/* Every address is in the file, so that a walk goes on whatever the stack holds. */
static struct file_off offset_of(const struct finder *finder, struct run_addr address)
{
	return (struct file_off){ address.value % image_bytes(finder->image).size };
}

static bool find_rule(struct code_finder *base, struct run_addr address, struct unwind_rule *rule)
{
	const struct finder *finder = CONTAINER_OF(base, struct finder, finder);
	*rule = unwind_table_find(&finder->table, offset_of(finder, address));
	return true;
}

static int32_t find_depth(struct code_finder *base, struct run_addr address)
{
	const struct finder *finder = CONTAINER_OF(base, struct finder, finder);
	return frame_depth(finder->image, offset_of(finder, address));
}

/* The file is its own stack too. */
static bool unwind(struct bytes input)
{
	SCOPED(image_drop) struct image *image = image_of(input);
	if (!image)
		return false;
	SCOPED(rows_free) struct rows rows = unwind_compile(image);
	struct finder finder = { { find_rule, find_depth },
				 image,
				 { rows.starts.items, rows.rules.items, rows.starts.count } };
	for (size_t i = 0; i < rows.starts.count; i++)
		if (i ? rows.starts.items[i] <= rows.starts.items[i - 1] : rows.starts.items[0])
			abort(); /* The kernel searches them by halves. */

	for (size_t i = 0; i < rows.starts.count; i += 1 + rows.starts.count / PLACES) {
		static uint64_t frames[UNWIND_FRAMES_MAX];
		struct capture capture = { .outcome = UNWIND_MORE, .memory = input };
		capture.regs = (struct unwind_regs){ rows.starts.items[i], .interrupted = true };
		for (size_t reg = 0; reg < UNWIND_REGS; reg++)
			capture.regs.r[reg] = reg == UNWIND_BP && i % 2 ? UNWIND_LOST : 8 * (i + reg);
		unwind_walk(&capture, &finder.finder, frames, &(size_t){ 0 });
	}
	return rows.starts.count > 1;
}

static bool name_places(struct symbolizer *symbolizer, const struct binary *binary, const GElf_Phdr *segment)
{
	struct namer *namer = symbolizer_namer(symbolizer);
	bool named = false;
	for (size_t i = 0; i < PLACES; i++) {
		struct site site = { &binary->module, segment->p_offset + segment->p_filesz / PLACES * i };
		struct site_names names;
		namer->name(namer, site, &names);
		named |= names.names[0].function != NULL;
		symbolizer_extent(symbolizer, site, &(struct code_extent){ 0 });
		free(image_variable_name(binary->image, (struct link_addr){ site.address }));
	}
	return named;
}

static bool name_code(struct bytes input)
{
	SCOPED(image_drop) struct image *image = image_of(input);
	if (!image)
		return false;
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_drop) usdt_list probes = { 0 };
	usdt_read(image, &arena, &probes);
	image_find_symbol(image, "main", &(struct image_symbol){ 0 });

	struct binary binary = { { .path = "/input", .build_id = image_build_id(image) }, .image = image };
	SCOPED(symbolizer_drop) struct symbolizer *symbolizer = symbolizer_new();
	VEC_EACH(segment, &image->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			return name_places(symbolizer, &binary, segment);
	return false;
}

const struct fuzz_target unwind_target = { "unwind", .run = unwind };
const struct fuzz_target symbols_target = { "symbols", .run = name_code };
