#include "dbt/core/load.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "dbt/core/regions.h"

enum {
	HEAD_SIZE = 256,
	SCRIPT_DEPTH_MAX = 5,
	SEGMENTS_MAX = 128,
	NEAR_PROGRAM_MAX = 1 << 30,
};

struct elf_file {
	int fd;
	Elf64_Ehdr header;
	Elf64_Phdr segments[SEGMENTS_MAX];
};

#define SEGMENT_EACH(segment, elf)                        \
	for (const Elf64_Phdr *segment = (elf)->segments; \
	     (segment) < (elf)->segments + (elf)->header.e_phnum; (segment)++)

static bool is_native(const Elf64_Ehdr *header)
{
	return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
	       header->e_machine == EM_X86_64 && (header->e_type == ET_EXEC || header->e_type == ET_DYN);
}

static int check_runnable(const char *path, struct stat *status)
{
	if (stat(path, status) != 0 || faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) != 0)
		return errno;
	return S_ISREG(status->st_mode) ? 0 : EACCES;
}

/* Puts the interpreter, its argument and the script in the place of the first word. */
static int follow_script(char *line, struct arena *arena, struct executable *found)
{
	size_t length = strcspn(line, "\n");
	while (length && strchr(" \t", line[length - 1]))
		length--;
	char *name = arena_strndup(arena, line, length);
	name += strspn(name, " \t");
	char *argument = name + strcspn(name, " \t");
	if (*argument)
		*argument++ = '\0';
	argument += strspn(argument, " \t");
	if (!*name)
		return ENOEXEC;

	SCOPED(vec_drop) text_list former = found->argv;
	found->argv = (text_list){ 0 };
	VEC_PUSH(&found->argv, name);
	if (*argument)
		VEC_PUSH(&found->argv, argument);
	VEC_PUSH(&found->argv, found->path);
	for (size_t i = 1; i < former.count; i++)
		VEC_PUSH(&found->argv, former.items[i]);
	found->path = name;
	return 0;
}

static struct error *elf_open(const char *path, struct elf_file *elf)
{
	elf->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (elf->fd < 0)
		return error_errno(errno, "cannot read %s", path);
	const Elf64_Ehdr *header = &elf->header;
	bool sound = pread(elf->fd, &elf->header, sizeof *header, 0) == sizeof *header && is_native(header) &&
		     header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= SEGMENTS_MAX;
	ssize_t size = (ssize_t)(header->e_phnum * sizeof(Elf64_Phdr));
	if (!sound || pread(elf->fd, elf->segments, size, (off_t)header->e_phoff) != size)
		return error_errno(ENOEXEC, "cannot load %s", path);
	return NULL;
}

static void elf_close(struct elf_file *elf)
{
	fd_drop(&elf->fd);
}

static char *interpreter_of(const struct elf_file *elf)
{
	char path[PATH_MAX] = "";
	SEGMENT_EACH(segment, elf)
	if (segment->p_type == PT_INTERP &&
	    pread(elf->fd, path, MIN(segment->p_filesz, sizeof path - 1), (off_t)segment->p_offset) > 0)
		return xstrdup(path);
	return NULL;
}

static int check_elf(const char *path)
{
	SCOPED(elf_close) struct elf_file elf = { .fd = -1 };
	SCOPED(error_drop) struct error *err = elf_open(path, &elf);
	if (err)
		return err->code;
	SCOPED(memory_drop) char *interpreter = interpreter_of(&elf);
	struct stat status;
	return interpreter ? check_runnable(interpreter, &status) : 0;
}

static int follow_scripts(struct arena *arena, struct executable *found)
{
	for (int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++) {
		struct stat status;
		int code = check_runnable(found->path, &status);
		if (code)
			return code;
		union {
			char text[HEAD_SIZE];
			Elf64_Ehdr elf;
		} head = { 0 };
		SCOPED(fd_drop) int fd = open(found->path, O_RDONLY | O_CLOEXEC);
		bool readable = fd >= 0 && read(fd, head.text, sizeof head.text - 1) >= 0;
		if (strncmp(head.text, "#!", 2) != 0) {
			found->foreign = !readable || !is_native(&head.elf);
			found->privileged = ((status.st_mode & S_ISUID) && status.st_uid != geteuid()) ||
					    ((status.st_mode & S_ISGID) && status.st_gid != getegid());
			if (readable && found->foreign && memcmp(head.text, ELFMAG, SELFMAG) != 0)
				return ENOEXEC;
			return found->foreign ? 0 : check_elf(found->path);
		}
		if ((code = follow_script(head.text + 2, arena, found)))
			return code;
	}
	return ELOOP;
}

int executable_find(const struct exec_request *request, struct arena *arena, struct executable *out)
{
	*out = (struct executable){ .path = request->path };
	for (char *const *word = request->argv; *word; word++)
		VEC_PUSH(&out->argv, *word);
	if (!out->argv.count)
		VEC_PUSH(&out->argv, "");
	int code = follow_scripts(arena, out);
	VEC_PUSH(&out->argv, NULL);
	return code;
}

static long map_segment(const struct elf_file *elf, const Elf64_Phdr *segment, uint64_t bias)
{
	int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
			 (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			 (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t address = bias + segment->p_vaddr, start = PAGE_DOWN(address);
	uint64_t file_end = address + segment->p_filesz, end = PAGE_UP(address + segment->p_memsz);
	if (segment->p_filesz) {
		long result = memory_map(start, file_end - start, protection, MAP_PRIVATE | MAP_FIXED,
					 elf->fd, segment->p_offset - (address - start));
		if (call_failed(result))
			return result;
		static const uint8_t zeros[PAGE_BYTES];
		start = PAGE_UP(file_end);
		if (segment->p_memsz > segment->p_filesz && (protection & PROT_WRITE) &&
		    !dbt_write(file_end, zeros, start - file_end))
			return -ENOEXEC;
	}
	return start < end ? memory_map(start, end - start, protection,
					MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0)
			   : 0;
}

/* The program goes low, so that its heap can grow after it. */
static uint64_t choose_start(uint64_t size, uint64_t alignment, bool is_program)
{
	uint64_t start = size > NEAR_PROGRAM_MAX ? FAR_START : NEAR_START;
	if (!is_program && !(start = range_find(size + alignment, NEAR_END)))
		start = range_find(size + alignment, FAR_END);
	return start + -start % alignment;
}

static struct error *map_segments(const char *path, const struct elf_file *elf, bool is_program,
				  struct loaded *out)
{
	uint64_t low = UINT64_MAX, high = 0, alignment = PAGE_BYTES;
	SEGMENT_EACH(segment, elf)
	{
		if (segment->p_type == PT_GNU_STACK)
			out->executable_stack = segment->p_flags & PF_X;
		if (segment->p_type != PT_LOAD)
			continue;
		low = MIN(low, PAGE_DOWN(segment->p_vaddr));
		high = MAX(high, PAGE_UP(segment->p_vaddr + segment->p_memsz));
		alignment = MAX(alignment, PAGE_DOWN(segment->p_align));
	}
	if (low >= high)
		return error_errno(ENOEXEC, "cannot load %s", path);
	out->bias = elf->header.e_type == ET_DYN ? choose_start(high - low, alignment, is_program) - low : 0;
	out->start = out->bias + low;
	out->end = out->bias + high;
	out->entry = out->first_pc = out->bias + elf->header.e_entry;
	out->header_count = elf->header.e_phnum;
	SEGMENT_EACH(segment, elf)
	{
		if (segment->p_type != PT_LOAD)
			continue;
		long result = map_segment(elf, segment, out->bias);
		if (call_failed(result))
			return error_errno((int)-result, "cannot load %s", path);
		if (elf->header.e_phoff - segment->p_offset < segment->p_filesz)
			out->headers = out->bias + segment->p_vaddr + elf->header.e_phoff - segment->p_offset;
	}
	return NULL;
}

struct error *load_program(const char *path, struct loaded *loaded, char **interpreter)
{
	SCOPED(elf_close) struct elf_file elf = { .fd = -1 };
	TRY(elf_open(path, &elf));
	TRY(map_segments(path, &elf, true, loaded));
	memory_set_break(loaded->end);
	*interpreter = interpreter_of(&elf);
	return NULL;
}

struct error *load_interpreter(const char *path, struct loaded *loaded)
{
	SCOPED(elf_close) struct elf_file elf = { .fd = -1 };
	struct loaded interpreter = { 0 };
	TRY(elf_open(path, &elf));
	TRY(map_segments(path, &elf, false, &interpreter));
	loaded->interpreter_bias = interpreter.bias;
	loaded->first_pc = interpreter.entry;
	return NULL;
}
