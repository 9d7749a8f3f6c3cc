#include "sym/extents.h"

#include <dwarf.h>

#include "base/bisect.h"

/* Both are counted from the start of the header. */
struct table_row {
	int32_t code, entry;
};

/* Reads one entry, and gives an empty span for a CIE. Addresses are taken to be in the form that
 * compilers use for all but the large code model: 32 bits, counted from where they are stored. */
static struct span read_entry(const struct extents *extents, struct cursor *frames)
{
	uint32_t length = cursor_u32(frames);
	uint64_t here = extents->frames.address.value + frames->at;
	struct cursor entry = cursor_over(cursor_bytes(frames, length));
	bool is_fde = cursor_u32(&entry) != 0;
	here += entry.at;
	uint64_t start = here + (int32_t)cursor_u32(&entry);
	uint32_t size = cursor_u32(&entry);
	return (struct span){ .start = start, .size = is_fde ? size : 0 };
}

static struct bytes search_table(struct bytes header)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct cursor c = cursor_over(header);
	struct bytes form = cursor_bytes(&c, sizeof usual);
	if (!form.size || memcmp(form.data, usual, sizeof usual) != 0)
		return (struct bytes){ 0 };
	cursor_u32(&c);
	return cursor_array(&c, cursor_u32(&c), sizeof(struct table_row));
}

struct extents extents_of(const struct image *image)
{
	struct extents extents = { .frames = image_section(image, ".eh_frame"),
				   .header = image_section(image, ".eh_frame_hdr") };
	extents.table = search_table(extents.header.bytes);
	for (struct cursor c = cursor_over(extents.frames.bytes); !extents.table.size && cursor_left(&c);) {
		struct span span = read_entry(&extents, &c);
		if (span.size)
			VEC_PUSH(&extents.listed, span);
	}
	spans_index(&extents.listed);
	return extents;
}

static struct table_row row_at(const struct extents *extents, size_t number)
{
	struct table_row row;
	memcpy(&row, extents->table.data + number * sizeof row, sizeof row);
	return row;
}

static struct span search(const struct extents *extents, struct link_addr addr)
{
	uint64_t base = extents->header.address.value;
	size_t begun = BISECT(i, extents->table.size / sizeof(struct table_row),
			      base + row_at(extents, i).code <= addr.value);
	if (!begun || !extents->frames.bytes.data)
		return (struct span){ 0 };
	struct table_row row = row_at(extents, begun - 1);
	struct cursor c = cursor_over(extents->frames.bytes);
	cursor_seek(&c, base + row.entry - extents->frames.address.value);
	struct span span = read_entry(extents, &c);
	return span.start == base + row.code ? span : (struct span){ 0 };
}

bool extents_find(const struct extents *extents, struct link_addr addr, struct span *function)
{
	const struct span *listed = spans_find(&extents->listed, addr.value);
	struct span span = listed ? *listed : search(extents, addr);
	if (addr.value - span.start >= span.size)
		return false;
	*function = span;
	return true;
}

void extents_free(struct extents *extents)
{
	VEC_FREE(&extents->listed);
}
