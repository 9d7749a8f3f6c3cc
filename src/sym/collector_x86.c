#include "sym/collector_x86.h"

#include "sym/elf.h"

enum {
	NOP_BYTES = 1,
	JUMP_OPCODE = 0xe9,
	JUMP_BYTES = 5
};

/* A probe that lies among the cold code jumps straight back to its function. */
static uint64_t home_of(const struct image *image, uint64_t site)
{
	struct file_off off;
	if (!image_file_off(image, (struct link_addr){ site + NOP_BYTES }, &off))
		return site;
	struct cursor c = cursor_over(image_bytes(image));
	cursor_seek(&c, off.value);
	return cursor_u8(&c) == JUMP_OPCODE ? site + NOP_BYTES + JUMP_BYTES + (int32_t)cursor_u32(&c) : site;
}

bool is_python_collector(const struct image *image, struct span function)
{
	static const char probe[] = "python\0gc__";
	struct cursor notes = cursor_over(image_section(image, ".note.stapsdt").bytes);
	while (cursor_left(&notes) && image_is_64bit(image)) {
		struct cursor c = cursor_over(note_next(&notes, sizeof(uint32_t)).contents);
		uint64_t site = cursor_u64(&c);
		cursor_array(&c, 2, sizeof site);
		struct bytes name = cursor_array(&c, sizeof probe - 1, 1);
		if (name.size && memcmp(name.data, probe, name.size) == 0 &&
		    home_of(image, site) - function.start < function.size)
			return true;
	}
	return false;
}
