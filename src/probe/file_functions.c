#include <glob.h>

#include "os/proc.h"
#include "os/program.h"
#include "out/text.h"
#include "probe/functions.h"
#include "sym/debugfile.h"
#include "sym/symtab.h"
#include "x86/disassemble.h"

/* "libc" and "libc.so" both mean libc.so.6. */
static bool names_file(const char *name, const char *path)
{
	const char *file = text_basename(path);
	if (!text_starts(file, name))
		return false;
	const char *rest = file + strlen(name);
	return !*rest || text_starts(rest, ".so") || (*rest == '.' && strstr(name, ".so"));
}

struct wanted {
	const char *name;
	struct arena *arena;
	const char *path;
};

static struct error *consider_mapping(void *context, const struct proc_mapping *mapping)
{
	struct wanted *wanted = context;
	if (wanted->path || !mapping->executable || *mapping->path != '/')
		return NULL;
	const char *path = arena_strndup(wanted->arena, mapping->path, proc_path_length(mapping->path));
	if (names_file(wanted->name, path))
		wanted->path = path;
	return NULL;
}

/* The dynamic loader's cache: a header of 48 bytes with the count at 20, then entries of 24 bytes that begin
 * with flags and the offsets of a name and a path. */
static const char *find_library(const char *name, struct arena *arena)
{
	enum {
		COUNT_AT = 20,
		HEADER_BYTES = 48,
		ENTRY_BYTES = 24,
		FOR_64_BITS = 0xff00, /* The flags that name the architecture; none for i386. */
	};
	static const char magic[] = "glibc-ld.so.cache1.1";
	SCOPED(buffer_free) struct buffer file = { 0 };
	const uint8_t *start = error_ignore(file_read(&file, "/etc/ld.so.cache")) || !file.size
				       ? NULL
				       : memmem(file.data, file.size, magic, strlen(magic));
	struct bytes cache = { start, start ? file.data + file.size - start : 0 };
	struct cursor c = cursor_over(cache);
	cursor_seek(&c, COUNT_AT);
	for (uint64_t i = 0, count = cursor_u32(&c); i < count && !c.failed; i++) {
		cursor_seek(&c, HEADER_BYTES + i * ENTRY_BYTES);
		uint32_t flags = cursor_u32(&c), key = cursor_u32(&c), path = cursor_u32(&c);
		if (flags & FOR_64_BITS && names_file(name, string_at(cache, key)))
			return arena_printf(arena, "%s", string_at(cache, path));
	}
	return NULL;
}

void code_files_find(const char *name, pid_t pid, struct arena *arena, text_list *into)
{
	glob_t found;
	if (strpbrk(name, "*?[") && access(name, F_OK) != 0) {
		for (size_t i = 0, count = glob(name, 0, NULL, &found) == 0 ? found.gl_pathc : 0; i < count;
		     i++)
			VEC_PUSH(into, arena_printf(arena, "%s", found.gl_pathv[i]));
		globfree(&found);
		return;
	}
	struct wanted wanted = { name, arena, strchr(name, '/') ? name : NULL };
	if (!wanted.path && pid)
		error_ignore(proc_each_mapping(pid, consider_mapping, &wanted));
	SCOPED(memory_drop) char *program = NULL;
	if (!wanted.path && !error_ignore(program_find(name, &program)))
		wanted.path = arena_printf(arena, "%s", program);
	if (!wanted.path)
		wanted.path =
			find_library(name, arena) ?: find_library(arena_printf(arena, "lib%s", name), arena);
	VEC_PUSH(into, wanted.path ? wanted.path : name);
}

static void add_functions(const struct image *image, struct symbol_table table, struct arena *arena,
			  file_function_list *into)
{
	for (size_t i = 0; i < table.count; i++) {
		struct symbol symbol = symbol_table_at(&table, i);
		struct file_function function = { .size = symbol.size,
						  .indirect = symbol.type == STT_GNU_IFUNC };
		if ((symbol.type != STT_FUNC && !function.indirect) || !symbol.defined ||
		    !image_file_off(image, (struct link_addr){ symbol.start }, &function.start))
			continue;
		function.name = arena_strndup(arena, symbol.name, strcspn(symbol.name, "@"));
		VEC_PUSH(into, function);
	}
}

static int compare_functions(const void *left, const void *right)
{
	const struct file_function *a = left, *b = right;
	return strcmp(a->name, b->name) ?: COMPARE(a->start.value, b->start.value);
}

void file_functions_read(const struct image *image, const char *path, pid_t pid, struct arena *arena,
			 file_function_list *into)
{
	struct symbol_table whole = symbol_table_of(image, SHT_SYMTAB);
	SCOPED(warnings_free) struct warnings unheeded = { 0 };
	struct binary binary = { { .path = path, .build_id = image_build_id(image) },
				 .image = (struct image *)image,
				 .pid = pid };
	struct debug_search search = { &binary, &(struct debuginfod){ .off = true }, &unheeded, NULL };
	SCOPED(image_drop) struct image *debug = whole.count ? NULL : debug_file_find(&search);
	free(search.found_at);
	add_functions(image, debug ? symbol_table_of(debug, SHT_SYMTAB) : whole, arena, into);
	add_functions(image, symbol_table_of(image, SHT_DYNSYM), arena, into);

	VEC_SORT(into, compare_functions);
	size_t kept = 0;
	VEC_EACH(function, into)
		if (!kept || compare_functions(function, &into->items[kept - 1]) != 0)
			into->items[kept++] = *function;
	into->count = kept;
}

bool file_instruction_begins(const struct image *image, struct file_off start, struct file_off at)
{
	while (start.value < at.value)
		start.value += x86_disassemble(bytes_from(image_bytes(image), start.value), 0,
					       image_is_64bit(image) ? 0 : DISASSEMBLE_32BIT)
				       .length;
	return start.value == at.value;
}

bool file_variable_find(const struct image *image, const char *name, struct link_addr *out)
{
	struct symbol_table tables[] = { symbol_table_of(image, SHT_SYMTAB),
					 symbol_table_of(image, SHT_DYNSYM) };
	for (const struct symbol_table *table = tables; table < tables + COUNT_OF(tables); table++) {
		for (size_t i = 0; i < table->count; i++) {
			struct symbol symbol = symbol_table_at(table, i);
			out->value = symbol.start;
			if (symbol.defined && strcmp(symbol.name, name) == 0)
				return true;
		}
	}
	return false;
}

bool file_moves_stacks(const struct image *image)
{
	return image_find_section(image, ".go.buildinfo") || image_find_section(image, ".gopclntab") ||
	       image_find_section(image, ".note.go.buildid");
}
