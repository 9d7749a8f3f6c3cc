#include "sym/elf.h"

#include <dwarf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
	BUILD_ID_BYTES_MAX = 64,
	SECTION_NAME_MAX = 64
};

const char *string_at(struct bytes table, uint64_t offset)
{
	struct cursor c = cursor_over(table);
	cursor_seek(&c, offset);
	return cursor_string(&c);
}

char *hex_of(struct bytes bytes)
{
	char *text = xcalloc(bytes.size * 2 + 1, 1);
	for (size_t i = 0; i < bytes.size; i++)
		snprintf(text + i * 2, 3, "%02x", bytes.data[i]);
	return text;
}

static struct bytes slice(const struct image *image, uint64_t offset, uint64_t size)
{
	struct cursor c = cursor_over(image->bytes);
	cursor_seek(&c, offset);
	return cursor_bytes(&c, size);
}

struct note note_next(struct cursor *c, uint64_t alignment)
{
	size_t mask = alignment == 8 ? 7 : 3;
	uint32_t owner_size = cursor_u32(c), size = cursor_u32(c);
	struct note note = { .type = cursor_u32(c) };
	note.owner = string_at(cursor_bytes(c, owner_size), 0);
	cursor_bytes(c, -c->at & mask);
	note.contents = cursor_bytes(c, size);
	cursor_bytes(c, -c->at & mask);
	return note;
}

static void read_build_id(struct image *image, struct bytes notes, uint64_t alignment)
{
	for (struct cursor c = cursor_over(notes); cursor_left(&c) && !image->build_id;) {
		struct note note = note_next(&c, alignment);
		struct bytes id = note.contents;
		if (note.type != NT_GNU_BUILD_ID || strcmp(note.owner, ELF_NOTE_GNU) != 0 || !id.size ||
		    id.size > BUILD_ID_BYTES_MAX)
			continue;
		SCOPED(memory_drop) char *hex = hex_of(id);
		image->build_id = arena_printf(&image->arena, "%s", hex);
	}
}

static void read_segments(struct image *image, Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		VEC_PUSH(&image->segments, segment);
		struct bytes bytes = slice(image, segment.p_offset, segment.p_filesz);
		if (segment.p_type == PT_NOTE)
			read_build_id(image, bytes, segment.p_align);
		if (segment.p_type == PT_INTERP && !image->interpreter && *string_at(bytes, 0))
			image->interpreter = arena_printf(&image->arena, "%s", string_at(bytes, 0));
	}
}

static void read_sections(struct image *image, Elf *elf)
{
	struct section entry = { 0 };
	for (size_t i = 0; gelf_getshdr(elf_getscn(elf, i), &entry.header); i++) {
		entry.bytes = slice(image, entry.header.sh_offset,
				    entry.header.sh_type == SHT_NOBITS ? 0 : entry.header.sh_size);
		VEC_PUSH(&image->sections, entry);
		if (entry.header.sh_type == SHT_NOTE)
			read_build_id(image, entry.bytes, entry.header.sh_addralign);
	}
	size_t number;
	const struct section *names =
		elf_getshdrstrndx(elf, &number) == 0 ? image_section_number(image, number) : NULL;
	VEC_EACH(section, &image->sections) {
		const char *name = names ? string_at(names->bytes, section->header.sh_name) : "";
		section->name = arena_strndup(&image->arena, name, strnlen(name, SECTION_NAME_MAX));
	}
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* Everything is copied out of libelf, whose handles threads cannot share. */
static struct error *read_headers(struct image *image, const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start_libelf);
	Elf *elf = elf_memory((char *)image->bytes.data, image->bytes.size);
	bool valid = gelf_getehdr(elf, &image->header) && image->header.e_ident[EI_DATA] == ELFDATA2LSB;
	if (valid) {
		read_segments(image, elf);
		read_sections(image, elf);
	}
	elf_end(elf);
	return valid ? NULL : error_new("%s is not a little-endian ELF file", name);
}

static struct error *image_new(struct image contents, const char *name, struct image **out)
{
	SCOPED(image_drop) struct image *image = NEW(struct image);
	*image = contents;
	TRY(read_headers(image, name));
	image_release_pages(image);
	*out = TAKE(image);
	return NULL;
}

struct error *image_from_memory(struct bytes bytes, void *allocation, const char *name, struct image **out)
{
	return image_new((struct image){ .bytes = bytes, .allocation = allocation }, name, out);
}

struct error *image_from_file(int fd, const struct stat *status, const char *name, struct image **out)
{
	if (status->st_size < (off_t)sizeof(Elf64_Ehdr))
		return error_new("%s is too short to be an ELF file", name);
	struct bytes bytes = { mmap(NULL, status->st_size, PROT_READ, MAP_PRIVATE, fd, 0), status->st_size };
	if (bytes.data == MAP_FAILED)
		return error_errno(errno, "cannot map %s", name);
	return image_new((struct image){ .bytes = bytes, .guard = guard_new(bytes), .owner = status->st_uid },
			 name, out);
}

struct error *image_from_path(const char *path, struct image **out)
{
	SCOPED(fd_drop) int fd = -1;
	struct stat status;
	TRY(file_open_regular(path, 0, &fd, &status));
	return image_from_file(fd, &status, path, out);
}

void image_drop(struct image **owner)
{
	struct image *image = TAKE(*owner);
	if (!image)
		return;
	if (image->guard) {
		guard_drop(&image->guard);
		munmap((void *)image->bytes.data, image->bytes.size);
	}
	free(image->allocation);
	VEC_FREE(&image->segments);
	VEC_FREE(&image->sections);
	arena_free(&image->arena);
	free(image);
}

bool image_changed(const struct image *image)
{
	return image->guard && guard_changed(image->guard);
}

void image_release_pages(const struct image *image)
{
	if (image->guard)
		madvise((void *)image->bytes.data, image->bytes.size, MADV_DONTNEED);
}

struct bytes image_bytes(const struct image *image)
{
	return image->bytes;
}

const char *image_build_id(const struct image *image)
{
	return image->build_id;
}

bool image_is_64bit(const struct image *image)
{
	return image->header.e_ident[EI_CLASS] == ELFCLASS64;
}

struct link_addr image_entry(const struct image *image)
{
	return (struct link_addr){ image->header.e_entry };
}

const char *image_interpreter(const struct image *image)
{
	return image->interpreter;
}

const struct section *image_find_section(const struct image *image, const char *name)
{
	VEC_EACH(section, &image->sections)
		if (section->bytes.size && strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const struct section *image_section_number(const struct image *image, size_t number)
{
	return number < image->sections.count ? &image->sections.items[number] : NULL;
}

static const GElf_Phdr *segment_at(const struct image *image, struct link_addr addr)
{
	VEC_EACH(segment, &image->segments)
		if (segment->p_type == PT_LOAD && addr.value - segment->p_vaddr < segment->p_memsz)
			return segment;
	return NULL;
}

static struct image_section frame_header_segment(const struct image *image)
{
	VEC_EACH(segment, &image->segments)
		if (segment->p_type == PT_GNU_EH_FRAME)
			return (struct image_section){ slice(image, segment->p_offset, segment->p_filesz),
						       { segment->p_vaddr } };
	return (struct image_section){ 0 };
}

/* The header gives the start alone, so this runs to the end of the segment. */
static struct image_section frames_from_header(const struct image *image)
{
	struct image_section header = frame_header_segment(image);
	struct cursor c = cursor_over(header.bytes);
	uint8_t version = cursor_u8(&c), encoding = cursor_u8(&c);
	cursor_u16(&c);
	struct link_addr start = { header.address.value + c.at };
	start.value += (int32_t)cursor_u32(&c);
	struct file_off off;
	if (c.failed || version != 1 || encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    !image_file_off(image, start, &off))
		return (struct image_section){ 0 };
	const GElf_Phdr *segment = segment_at(image, start);
	uint64_t size = segment->p_offset + segment->p_filesz - off.value;
	return (struct image_section){ slice(image, off.value, size), start };
}

struct image_section image_section(const struct image *image, const char *name)
{
	const struct section *section = image_find_section(image, name);
	if (section)
		return (struct image_section){ section->bytes, { section->header.sh_addr } };
	if (strcmp(name, ".eh_frame_hdr") == 0)
		return frame_header_segment(image);
	return strcmp(name, ".eh_frame") == 0 ? frames_from_header(image) : (struct image_section){ 0 };
}

bool image_link_addr(const struct image *image, struct file_off off, struct link_addr *out)
{
	VEC_EACH(segment, &image->segments) {
		if (segment->p_type == PT_LOAD && off.value - segment->p_offset < segment->p_filesz) {
			out->value = off.value - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool image_file_off(const struct image *image, struct link_addr addr, struct file_off *out)
{
	const GElf_Phdr *segment = segment_at(image, addr);
	if (!segment || addr.value - segment->p_vaddr >= segment->p_filesz)
		return false;
	out->value = addr.value - segment->p_vaddr + segment->p_offset;
	return true;
}

bool image_covers(const struct image *image, struct link_addr addr)
{
	return segment_at(image, addr) != NULL;
}
