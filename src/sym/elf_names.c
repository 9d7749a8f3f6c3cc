#include "sym/elf_names.h"

#include "rec/fold.h"
#include "sym/collector_x86.h"
#include "sym/debugfile.h"
#include "sym/dwarf_file.h"
#include "sym/dwarf_index.h"
#include "sym/extents.h"
#include "sym/go_names.h"
#include "sym/line_cache.h"
#include "sym/name.h"
#include "sym/plt.h"

enum {
	/* Look-ups touch pages all over the files, and the kernel maps many neighbours with each. */
	LOOKUPS_BETWEEN_RELEASES = 512,
	TOUCHED_BYTES = 512 << 10,
};

enum companion {
	DEBUG_FILE,
	SHARED_DEBUG_FILE,
	PACKED_SYMBOLS,
	COMPANION_COUNT
};

struct elf_names {
	const struct binary *binary;
	struct warnings *warnings;
	struct image *companions[COMPANION_COUNT]; /* Each may be NULL. */
	bool damage_told;
	bool found_intact; /* After the last look-up, which spares the next one a check before it. */
	unsigned lookups;
	char *function; /* The last answer. */

	bool has_dwarf;
	struct line_cache lines; /* Opened on first use. */

	bool indexed, dwarf_tried;
	struct symbol_index symbols;
	struct extents extents;
	struct dwarf_index *dwarf; /* Or NULL. */
	struct go_names go;        /* Read only where there is no DWARF. */
};

static const struct image *image_with_dwarf(const struct elf_names *names)
{
	const struct image *own = names->binary->image, *separate = names->companions[DEBUG_FILE];
	if (image_has_dwarf(own))
		return own;
	return separate && image_has_dwarf(separate) ? separate : NULL;
}

struct elf_names *elf_names_new(const struct binary *binary, struct debuginfod *servers,
				struct warnings *warnings)
{
	struct elf_names *names = NEW(struct elf_names);
	*names = (struct elf_names){ .binary = binary, .warnings = warnings };
	struct debug_search search = { .binary = binary, .servers = servers, .warnings = warnings };
	if (!image_has_dwarf(binary->image))
		names->companions[DEBUG_FILE] = debug_file_find(&search);
	const struct image *dwarf = image_with_dwarf(names);
	names->has_dwarf = dwarf;
	if (dwarf)
		names->companions[SHARED_DEBUG_FILE] = debug_file_find_shared(&search, dwarf);
	if (!names->companions[DEBUG_FILE])
		names->companions[PACKED_SYMBOLS] = debug_file_unpack(binary->image);
	free(search.found_at);
	return names;
}

static void tell_damage(struct elf_names *names, struct error *err)
{
	if (err && !names->damage_told)
		warnings_add(names->warnings,
			     "lines or inlined calls of %s are missing, as its debug data cannot be read: %s",
			     names->binary->module.path, err->message);
	names->damage_told |= error_ignore(err);
}

static void release_pages(const struct elf_names *names)
{
	image_release_pages(names->binary->image);
	for (size_t i = 0; i < COMPANION_COUNT; i++)
		if (names->companions[i])
			image_release_pages(names->companions[i]);
}

static void build_indexes(struct elf_names *names)
{
	const struct image *own = names->binary->image;
	const struct image *separate = names->companions[DEBUG_FILE],
			   *packed = names->companions[PACKED_SYMBOLS];
	if (!(separate && symbol_index_add(&names->symbols, separate, SHT_SYMTAB)))
		symbol_index_add(&names->symbols, own, SHT_SYMTAB);
	if (packed)
		symbol_index_add(&names->symbols, packed, SHT_SYMTAB);
	symbol_index_add(&names->symbols, own, SHT_DYNSYM);
	spans_index(&names->symbols.spans);
	names->extents = extents_of(own);
	names->indexed = true;
	release_pages(names);
}

static bool open_dwarf(struct elf_names *names)
{
	if (names->dwarf_tried)
		return names->dwarf;
	names->dwarf_tried = true;
	const struct image *dwarf = image_with_dwarf(names);
	if (dwarf && !names->binary->no_dwarf)
		tell_damage(names,
			    dwarf_index_open(dwarf, names->companions[SHARED_DEBUG_FILE], &names->dwarf));
	if (!names->dwarf)
		names->go = go_names_of(names->binary->image);
	release_pages(names);
	return names->dwarf;
}

/* A label has no size. It names the function that it starts or, where no function is known and no symbol
 * was stripped, the code up to the next symbol. */
static bool find_label(const struct elf_names *names, struct link_addr addr, struct symbol *label)
{
	struct span function;
	return symbol_index_label(&names->symbols, addr, label) &&
	       (extents_find(&names->extents, addr, &function) ? function.start <= label->start
							       : names->symbols.complete);
}

/* The name, which the caller frees, or NULL. Sets `start` if it is known. */
static char *find_function(const struct elf_names *names, struct link_addr addr, struct link_addr *start)
{
	struct symbol symbol;
	bool is_stub = plt_find(names->binary->image, &names->symbols, addr, &symbol);
	if (!is_stub && !symbol_index_find(&names->symbols, addr, &symbol) &&
	    !find_label(names, addr, &symbol)) {
		struct span function;
		if (!extents_find(&names->extents, addr, &function))
			return NULL;
		start->value = function.start;
		bool collects = path_is_python(names->binary->module.path) &&
				is_python_collector(names->binary->image, function);
		return collects ? xstrdup(PYTHON_COLLECTOR) : NULL;
	}
	start->value = symbol.start;
	/* In Go, main.cold and main.init.0 are functions of their own. */
	bool is_go =
		image_find_section(names->binary->image, ".go.buildinfo") && !name_is_mangled(symbol.name);
	SCOPED(memory_drop) char *name = is_go ? xstrdup(symbol.name) : name_readable(symbol.name);
	return is_stub ? xasprintf("%s@plt", name) : TAKE(name);
}

static bool files_changed(const struct elf_names *names)
{
	bool changed = image_changed(names->binary->image);
	for (size_t i = 0; i < COMPANION_COUNT; i++)
		changed |= names->companions[i] && image_changed(names->companions[i]);
	if (changed)
		warnings_add(names->warnings,
			     "%s or its debug file was overwritten during the recording, so some of its code "
			     "has no names",
			     names->binary->module.path);
	return changed;
}

static void find_native(struct elf_names *names, struct link_addr addr, struct site_names *out)
{
	struct link_addr start = addr;
	free(names->function);
	out->names[0].function = names->function = find_function(names, addr, &start);
	out->symbol_offset = addr.value - start.value;
	if (names->dwarf)
		tell_damage(names, dwarf_index_find(names->dwarf, addr, out));
}

static bool prepare(struct elf_names *names, struct file_off off, struct link_addr *addr)
{
	if (!image_link_addr(names->binary->image, off, addr) || (!names->indexed && files_changed(names)))
		return false;
	if (!names->indexed)
		build_indexes(names);
	return true;
}

bool elf_names_extent(struct elf_names *names, struct file_off off, struct code_extent *out)
{
	struct link_addr addr;
	struct symbol symbol;
	struct span function;
	if (!prepare(names, off, &addr))
		return false;
	*out = (struct code_extent){ .is_stub = plt_extent(names->binary->image, addr, &symbol) };
	if (out->is_stub || symbol_index_find(&names->symbols, addr, &symbol)) {
		out->is_cold = strstr(symbol.name, ".cold") != NULL;
	} else if (find_label(names, addr, &symbol)) {
		const struct span *next = spans_before(&names->symbols.spans, addr.value) + 1;
		uint64_t end = symbol.section->header.sh_addr + symbol.section->header.sh_size;
		symbol.size = (next <= VEC_LAST(&names->symbols.spans) ? MIN(next->start, end) : end) -
			      symbol.start;
	} else if (extents_find(&names->extents, addr, &function)) {
		symbol = (struct symbol){ .start = function.start, .size = function.size };
	} else {
		return false;
	}
	out->start = off.value - (addr.value - symbol.start);
	out->size = symbol.size;
	return true;
}

char *elf_names_function(struct elf_names *names, struct file_off off)
{
	struct link_addr addr, start;
	return prepare(names, off, &addr) && !files_changed(names) ? find_function(names, addr, &start)
								   : NULL;
}

const char *elf_names_symbol(struct elf_names *names, struct file_off off)
{
	struct link_addr addr;
	struct symbol symbol;
	bool found = prepare(names, off, &addr) && !files_changed(names) &&
		     symbol_index_find(&names->symbols, addr, &symbol);
	return found ? symbol.name : NULL;
}

struct site_name elf_names_line(struct elf_names *names, struct file_off off)
{
	struct link_addr addr;
	struct site_name name = { 0 };
	const char *build_id = image_build_id(names->binary->image);
	if (!names->has_dwarf || !image_link_addr(names->binary->image, off, &addr))
		return name;
	if (!names->lines.name && names->companions[DEBUG_FILE] && build_id)
		line_cache_open(&names->lines, build_id);
	if (line_cache_get(&names->lines, addr.value, &name) ||
	    (!names->dwarf_tried && files_changed(names)) || !open_dwarf(names))
		return name;
	name = dwarf_index_line(names->dwarf, addr);
	line_cache_put(&names->lines, addr.value, name);
	return name;
}

bool elf_names_has_lines(const struct elf_names *names)
{
	return names->has_dwarf;
}

void elf_names_keep_lines(struct elf_names *names)
{
	if (names->lines.added.count && !files_changed(names))
		line_cache_store(&names->lines);
}

void elf_names_find(struct elf_names *names, struct file_off off, struct site_names *out)
{
	struct link_addr addr;
	if ((!names->found_intact && files_changed(names)) || !prepare(names, off, &addr))
		return;
	if (++names->lookups % LOOKUPS_BETWEEN_RELEASES == 0)
		release_pages(names);

	open_dwarf(names);
	if (!go_names_find(&names->go, addr, out))
		find_native(names, addr, out);
	names->found_intact = !files_changed(names);
	if (!names->found_intact)
		*out = (struct site_names){ .count = 1 };
}

struct dwarf_index *elf_names_dwarf(struct elf_names *names)
{
	return open_dwarf(names) ? names->dwarf : NULL;
}

size_t elf_names_memory(const struct elf_names *names)
{
	if (!names->indexed)
		return 0;
	return TOUCHED_BYTES + spans_memory(&names->symbols.spans) + spans_memory(&names->extents.listed) +
	       (names->dwarf ? dwarf_index_memory(names->dwarf) : 0);
}

static void free_indexes(struct elf_names *names)
{
	symbol_index_free(&names->symbols);
	extents_free(&names->extents);
	dwarf_index_drop(&names->dwarf);
	names->indexed = names->dwarf_tried = false;
}

void elf_names_shrink(struct elf_names *names)
{
	free_indexes(names);
	release_pages(names);
}

void elf_names_drop(struct elf_names **names)
{
	if (!*names)
		return;
	free_indexes(*names);
	for (size_t i = 0; i < COMPANION_COUNT; i++)
		image_drop(&(*names)->companions[i]);
	line_cache_free(&(*names)->lines);
	free((*names)->function);
	free(TAKE(*names));
}
