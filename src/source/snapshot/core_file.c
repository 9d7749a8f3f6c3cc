#include "source/snapshot/core_file.h"

#include "out/text.h"
#include "sym/elf.h"

/* As much of a segment as the file has. */
static struct bytes contents_of(const struct core_file *core, const GElf_Phdr *segment)
{
	struct cursor c = cursor_over(core->image->bytes);
	cursor_seek(&c, segment->p_offset);
	return cursor_bytes(&c, MIN(segment->p_filesz, cursor_left(&c)));
}

/* A count, the page size, a range and a page number for each file, and then their paths. */
static void read_files(struct core_file *core, struct bytes note)
{
	struct cursor paths = cursor_over(note);
	uint64_t count = cursor_u64(&paths), page_size = cursor_u64(&paths);
	for (struct cursor c = cursor_over(cursor_array(&paths, count, 3 * sizeof count)); cursor_left(&c);) {
		struct core_mapping file = { .path = cursor_string(&paths) };
		file.start = cursor_u64(&c);
		file.end = cursor_u64(&c);
		file.offset = cursor_u64(&c) * page_size;
		if (file.start < file.end && *file.path)
			VEC_PUSH(&core->files, file);
	}
}

static void read_auxv(struct core_file *core, struct bytes note)
{
	for (struct cursor c = cursor_over(note); cursor_left(&c);) {
		uint64_t key = cursor_u64(&c), value = cursor_u64(&c);
		if (key == AT_ENTRY)
			core->entry = value;
		if (key == AT_SYSINFO_EHDR)
			core->vdso = value;
	}
}

static void read_note(struct core_file *core, uint32_t type, struct bytes note)
{
	if (type == NT_PRSTATUS && note.size == sizeof(struct elf_prstatus)) {
		VEC_PUSH(&core->threads, { 0 });
		memcpy(VEC_LAST(&core->threads), note.data, note.size);
	} else if (type == NT_PRPSINFO && note.size == sizeof core->process) {
		memcpy(&core->process, note.data, note.size);
	} else if (type == NT_SIGINFO && note.size == sizeof core->signal && core->threads.count == 1) {
		memcpy(&core->signal, note.data, note.size);
	} else if (type == NT_FILE) {
		read_files(core, note);
	} else if (type == NT_AUXV) {
		read_auxv(core, note);
	}
}

static void read_notes(struct core_file *core, struct bytes notes)
{
	for (struct cursor c = cursor_over(notes); cursor_left(&c);) {
		struct note note = note_next(&c, sizeof(uint32_t));
		if (strcmp(note.owner, "CORE") == 0)
			read_note(core, note.type, note.contents);
	}
}

static struct error *check_kind(const struct image *image, const char *path)
{
	if (image->header.e_type != ET_CORE)
		return error_hint(error_new("%s is a program or a library, not a core file", path),
				  "name the core after it, or a running process with -p");
	if (image->header.e_machine != EM_X86_64 || !image_is_64bit(image))
		return error_new("%s is not the core of a 64-bit x86 process", path);
	return NULL;
}

struct error *core_file_open(const char *path, struct core_file *core)
{
	struct error *err = image_from_path(path, &core->image);
	if (err)
		return err->code ? err : error_hint(err, "if it is a compressed core, expand it first");
	TRY(check_kind(core->image, path));
	VEC_EACH(segment, &core->image->segments) {
		core->whole_size = MAX(core->whole_size, segment->p_offset + segment->p_filesz);
		if (segment->p_type == PT_NOTE)
			read_notes(core, contents_of(core, segment));
	}
	size_t size = core->image->bytes.size;
	if (core->threads.count)
		return NULL;
	if (core->whole_size > size || !core->image->segments.count)
		return error_new("%s is cut after %s, before any thread's registers", path,
				 figure_bytes(size).text);
	return error_new("%s is damaged: it has no thread's registers", path);
}

void core_file_close(struct core_file *core)
{
	image_drop(&core->image);
	VEC_FREE(&core->threads);
	VEC_FREE(&core->files);
}

bool is_core_file(const char *path)
{
	SCOPED(image_drop) struct image *image = NULL;
	return !error_ignore(image_from_path(path, &image)) && image->header.e_type == ET_CORE;
}

static const GElf_Phdr *segment_at(const struct core_file *core, uint64_t address)
{
	VEC_EACH(segment, &core->image->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
			return segment;
	return NULL;
}

struct bytes core_file_memory(const struct core_file *core, uint64_t address)
{
	const GElf_Phdr *segment = segment_at(core, address);
	if (!segment)
		return (struct bytes){ 0 };
	struct cursor c = cursor_over(contents_of(core, segment));
	cursor_seek(&c, address - segment->p_vaddr);
	return cursor_bytes(&c, cursor_left(&c));
}

uint64_t core_file_next_memory(const struct core_file *core, uint64_t address)
{
	VEC_EACH(segment, &core->image->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
		    address < segment->p_vaddr + segment->p_filesz)
			return MAX(address, segment->p_vaddr);
	return 0;
}

void core_file_code(const struct core_file *core, core_mapping_list *code)
{
	VEC_EACH(segment, &core->image->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_memsz)
			VEC_PUSH(code, { segment->p_vaddr, segment->p_vaddr + segment->p_memsz, 0,
					 segment->p_vaddr == core->vdso ? "[vdso]" : NULL });
	/* gcore writes no segment for a part of a file that the process has not changed. */
	VEC_EACH(file, &core->files) {
		const GElf_Phdr *segment = segment_at(core, file->start);
		if (!segment || segment->p_flags & PF_X)
			VEC_PUSH(code, *file);
	}
}
