#include "sym/plt.h"

enum {
	STUB_BYTES = 16,
	SHORT_STUB_BYTES = 8,
	OPCODE_JUMP = 0xff,
	OPERAND_DIRECT =
		0x25,       /* Counted from the next instruction in 64-bit code, absolute in 32-bit code. */
	OPERAND_EBX = 0xa3, /* 32-bit code keeps the address of its global offset table there. */
	JUMP_BYTES = 6,
};

static const struct section *stub_section(const struct image *image, struct link_addr addr)
{
	VEC_EACH(section, &image->sections)
		if (addr.value - section->header.sh_addr < section->bytes.size &&
		    (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0))
			return section;
	return NULL;
}

/* sh_entsize is of no use: linkers leave it 0, or 4. A short stub is a jump and a two-byte no-op. */
static size_t stub_size(const struct section *section)
{
	const uint8_t *first = section->bytes.data;
	return section->bytes.size >= SHORT_STUB_BYTES && first[0] == OPCODE_JUMP &&
			       memcmp(first + JUMP_BYTES, "\x66\x90", 2) == 0
		       ? SHORT_STUB_BYTES
		       : STUB_BYTES;
}

static uint64_t offset_table_address(const struct image *image)
{
	uint64_t address = image_section(image, ".got.plt").address.value;
	return address ? address : image_section(image, ".got").address.value;
}

/* The address of the pointer that the stub jumps through, or 0. */
static uint64_t slot_of(const struct image *image, struct bytes stub, uint64_t address)
{
	for (size_t at = 0; at + JUMP_BYTES <= stub.size; at++) {
		struct cursor c = { .bytes = stub, .at = at };
		uint8_t opcode = cursor_u8(&c), operand = cursor_u8(&c);
		int32_t distance = (int32_t)cursor_u32(&c);
		if (opcode == OPCODE_JUMP && operand == OPERAND_DIRECT)
			return image_is_64bit(image) ? address + c.at + distance : (uint32_t)distance;
		if (opcode == OPCODE_JUMP && operand == OPERAND_EBX)
			return offset_table_address(image) + distance;
	}
	return 0;
}

const char *plt_slot(const struct image *image, struct link_addr slot, struct link_addr *addend)
{
	struct symbol_table imports = symbol_table_of(image, SHT_DYNSYM);
	size_t word = image_word_size(image);
	/* The stubs' own relocations come last, after the many for data. */
	for (size_t i = image->sections.count; i--;) {
		const struct section *section = &image->sections.items[i];
		uint32_t type = section->header.sh_type;
		if (type != SHT_RELA && type != SHT_REL)
			continue;
		for (struct cursor c = cursor_over(section->bytes); cursor_left(&c);) {
			uint64_t place = cursor_uint(&c, word), info = cursor_uint(&c, word);
			uint64_t added = type == SHT_RELA ? cursor_uint(&c, word) : 0;
			if (place != slot.value)
				continue;
			size_t number = image_is_64bit(image) ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
			addend->value = number ? 0 : added;
			return number ? symbol_table_name(&imports, number) : "";
		}
	}
	return "";
}

/* A relocation without a symbol has the address of an indirect function's resolver as its addend. */
static const char *target_of(const struct image *image, const struct symbol_index *functions, uint64_t slot)
{
	struct link_addr addend = { 0 };
	struct symbol resolver;
	const char *name = plt_slot(image, (struct link_addr){ slot }, &addend);
	return addend.value && symbol_index_find(functions, addend, &resolver) ? resolver.name : name;
}

bool plt_extent(const struct image *image, struct link_addr addr, struct symbol *out)
{
	const struct section *section = stub_section(image, addr);
	if (!section)
		return false;
	size_t size = stub_size(section), offset = (addr.value - section->header.sh_addr) / size * size;
	*out = (struct symbol){ .name = "",
				.start = section->header.sh_addr + offset,
				.size = MIN(size, section->bytes.size - offset),
				.section = section };
	return true;
}

bool plt_find(const struct image *image, const struct symbol_index *functions, struct link_addr addr,
	      struct symbol *out)
{
	if (!plt_extent(image, addr, out))
		return false;
	struct bytes stub = { out->section->bytes.data + (out->start - out->section->header.sh_addr),
			      out->size };
	uint64_t start = out->start, slot = slot_of(image, stub, start);
	*out = (struct symbol){ .name = slot ? target_of(image, functions, slot) : "", .start = start };
	return *out->name;
}
