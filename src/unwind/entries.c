#include "unwind/entries.h"

#include <dwarf.h>

#include "base/radix.h"
#include "sym/go_table.h"

enum {
	/* Real ones have under 20 bytes. The bound keeps the work linear, as every FDE runs its CIE's
	 * program. */
	CIE_PROGRAM_MAX = 256,
	ENCODING_FORMAT = 0x0f,
};

struct section_reader {
	const struct image *image;
	struct image_section section;
	bool is_debug_frame;
	size_t first_cie; /* Those before it belong to another section. */
	struct frame_entries *entries;
};

struct entry {
	const uint8_t *start;
	struct cursor body;
	bool is_cie;
	uint64_t cie_offset; /* Of an FDE's CIE, in the section. */
};

static uint64_t read_encoded(struct cursor *c, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(c);
	case DW_EH_PE_udata4:
		return cursor_u32(c);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(c);
	case DW_EH_PE_udata2:
		return cursor_u16(c);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(c);
	case DW_EH_PE_uleb128:
		return cursor_uleb(c);
	case DW_EH_PE_sleb128:
		return cursor_sleb(c);
	default:
		c->failed = true;
		return 0;
	}
}

struct link_addr cie_read_address(const struct cie *cie, struct cursor *c)
{
	uint64_t here = cie->section.address.value + (c->bytes.data - cie->section.bytes.data) + c->at;
	uint64_t value = read_encoded(c, cie->pointer_encoding);
	uint8_t relative_to = cie->pointer_encoding & ~ENCODING_FORMAT;
	/* x86-64 defines no text or data base for these addresses. */
	if (relative_to != DW_EH_PE_absptr && relative_to != DW_EH_PE_pcrel)
		c->failed = true;
	return (struct link_addr){ relative_to == DW_EH_PE_pcrel ? here + value : value };
}

static bool read_augmentation(struct cie *cie, const char *letters, struct cursor *c)
{
	cie->augmented = *letters == 'z';
	if (!cie->augmented)
		return !*letters;
	struct cursor data = cursor_over(cursor_bytes(c, cursor_uleb(c)));
	for (letters++; *letters; letters++) {
		if (*letters == 'R')
			cie->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'S')
			cie->signal_frame = true;
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'P')
			read_encoded(&data, cursor_u8(&data));
		else
			break;
	}
	return !data.failed;
}

static void add_cie(struct section_reader *reader, struct entry *entry)
{
	struct cursor *c = &entry->body;
	struct cie cie = { .entry = entry->start, .section = reader->section };
	uint8_t version = cursor_u8(c);
	const char *augmentation = cursor_string(c);
	if (version != 1 && version != 3 && version != 4)
		return;
	if (version == 4 && cursor_u16(c) != sizeof(uint64_t)) /* The sizes of an address and a segment. */
		return;
	cie.code_factor = cursor_uleb(c);
	cie.data_factor = cursor_sleb(c);
	cie.return_column = version == 1 ? cursor_u8(c) : cursor_uleb(c);
	if (!read_augmentation(&cie, augmentation, c))
		return;
	cie.program = cursor_bytes(c, cursor_left(c));
	if (!c->failed && cie.program.size <= CIE_PROGRAM_MAX)
		VEC_PUSH(&reader->entries->cies, cie);
}

static int compare_with_cie(const void *entry, const void *cie)
{
	return COMPARE((const uint8_t *)entry, ((const struct cie *)cie)->entry);
}

static const struct cie *find_cie(const struct section_reader *reader, uint64_t offset)
{
	size_t count = reader->entries->cies.count - reader->first_cie;
	if (!count || offset >= reader->section.bytes.size)
		return NULL;
	return bsearch(reader->section.bytes.data + offset, reader->entries->cies.items + reader->first_cie,
		       count, sizeof(struct cie), compare_with_cie);
}

static void add_fde(struct section_reader *reader, struct entry *entry)
{
	struct cursor *c = &entry->body;
	const struct cie *cie = find_cie(reader, entry->cie_offset);
	if (!cie)
		return;
	struct link_addr address = cie_read_address(cie, c);
	uint64_t size = read_encoded(c, cie->pointer_encoding);
	if (cie->augmented)
		cursor_bytes(c, cursor_uleb(c));
	struct bytes program = cursor_bytes(c, cursor_left(c));

	/* Linkers leave the address 0 in the entries of functions that they discarded. */
	struct file_off start;
	uint64_t limit = MIN(image_bytes(reader->image).size, UINT32_MAX);
	if (c->failed || !address.value || !size || !image_file_off(reader->image, address, &start) ||
	    start.value > limit || size > limit - start.value)
		return;
	VEC_PUSH(&reader->entries->fdes,
		 (struct fde){ program.data, program.size, start.value, start.value + size,
			       cie - reader->entries->cies.items });
}

static bool next_entry(const struct section_reader *reader, struct cursor *c, struct entry *entry)
{
	size_t start = c->at;
	uint64_t length = cursor_u32(c);
	bool wide = length == UINT32_MAX;
	if (wide)
		length = cursor_u64(c);
	size_t id_at = c->at;
	entry->body = cursor_over(cursor_bytes(c, length));
	if (c->failed || !length)
		return false;

	entry->start = c->bytes.data + start;
	uint64_t id = wide && reader->is_debug_frame ? cursor_u64(&entry->body) : cursor_u32(&entry->body);
	entry->is_cie = reader->is_debug_frame ? id == (wide ? UINT64_MAX : UINT32_MAX) : id == 0;
	entry->cie_offset = reader->is_debug_frame ? id : id_at - id;
	return true;
}

static void read_section(const struct image *image, bool is_debug_frame, struct frame_entries *entries)
{
	struct section_reader reader = {
		.image = image,
		.section = image_section(image, is_debug_frame ? ".debug_frame" : ".eh_frame"),
		.is_debug_frame = is_debug_frame,
		.first_cie = entries->cies.count,
		.entries = entries,
	};
	struct cursor c = cursor_over(reader.section.bytes);
	for (struct entry entry; next_entry(&reader, &c, &entry);) {
		if (entry.is_cie)
			add_cie(&reader, &entry);
		else
			add_fde(&reader, &entry);
	}
}

/* Of two entries for one function the first stays. Otherwise an entry ends where the next begins. */
static void remove_overlaps(struct frame_entries *entries)
{
	size_t kept = 0;
	VEC_EACH(fde, &entries->fdes) {
		struct fde *previous = kept ? &entries->fdes.items[kept - 1] : NULL;
		if (previous && previous->start == fde->start)
			continue;
		if (previous)
			previous->end = MIN(previous->end, fde->start);
		entries->fdes.items[kept++] = *fde;
	}
	entries->fdes.count = kept;
}

struct frame_entries frame_entries_read(const struct image *image)
{
	struct frame_entries entries = { .is_go = go_table_read(image).count > 0 };
	read_section(image, false, &entries);
	/* Go's .debug_frame tells neither where bp is saved nor where a stack ends. */
	if (!entries.is_go)
		read_section(image, true, &entries);
	VEC_SORT_BY(&entries.fdes, start);
	remove_overlaps(&entries);
	return entries;
}

void frame_entries_free(struct frame_entries *entries)
{
	VEC_FREE(&entries->cies);
	VEC_FREE(&entries->fdes);
}
