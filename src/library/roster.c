#include "library/roster.h"

#include "library/described.h"
#include "library/peculiar.h"
#include "library/prototype.h"
#include "os/proc.h"
#include "out/text.h"
#include "probe/functions.h"
#include "sym/dwarf_index.h"
#include "sym/name.h"

enum {
	NAMES_SHOWN = 6
};

/* A sanitizer judges and reports calls by their return addresses. */
static unsigned flags_of(const char *symbol, const struct library_file *file)
{
	return peculiarity_of(symbol).flags | (file && strstr(file->name, "san.so") ? HOOK_UNWATCHED : 0);
}

struct file_key {
	const char *path;
	uint64_t inode, device;
};

void roster_init(struct roster *roster, struct selection *selection, struct library_plan *plans)
{
	*roster = (struct roster){
		.selection = selection,
		.plans = plans,
		.file_numbers = MAP_OF(struct file_key, uint32_t),
		.function_numbers = MAP_OF(struct traced_function, uint32_t),
		.functions = xcalloc(FUNCTIONS_MAX, sizeof *roster->functions),
		.function_count = NO_FUNCTION + 1,
		.servers.off = true, /* The program would wait for them. */
	};
}

void roster_free(struct roster *roster)
{
	VEC_EACH(each, &roster->files) {
		struct library_file *file = *each;
		elf_names_drop(&file->names);
		file_code_free(&file->code);
		linkage_free(&file->linkage);
		image_drop(&file->binary.image);
		free(file);
	}
	VEC_FREE(&roster->files);
	map_free(&roster->file_numbers);
	map_free(&roster->function_numbers);
	free(roster->functions);
	strpool_free(&roster->texts);
	warnings_free(&roster->warnings);
}

struct library_file *roster_file(const struct roster *roster, uint32_t number)
{
	return number && number <= roster->files.count ? roster->files.items[number - 1] : NULL;
}

const struct traced_function *roster_function(const struct roster *roster, uint32_t number)
{
	bool known =
		number != NO_FUNCTION && number < __atomic_load_n(&roster->function_count, __ATOMIC_ACQUIRE);
	return known ? &roster->functions[number] : NULL;
}

static struct error *read_file(struct roster *roster, const struct image_query *query,
			       struct library_file *file)
{
	SCOPED(image_drop) struct image *image = NULL;
	TRY(image_open(query, &image));
	if (!image_is_64bit(image) || !image->sections.count)
		return error_new("it is no 64-bit file with section headers");
	SCOPED(memory_drop) char *bare = xasprintf("%.*s", (int)proc_path_length(query->path), query->path);
	const char *path = strpool_intern(&roster->texts, bare);
	*file = (struct library_file){
		.number = roster->files.count + 1,
		.binary = { { .path = path, .build_id = image_build_id(image) }, image, query->pid },
		.linkage = linkage_of(image),
		.code = file_code_of(image),
	};
	file->name = strpool_intern(&roster->texts,
				    file->linkage.soname ? file->linkage.soname : text_basename(path));
	image = NULL;
	return NULL;
}

struct library_file *roster_open(struct roster *roster, const struct image_query *query)
{
	struct file_key key = { strpool_intern(&roster->texts, query->path), query->inode, 0 };
	/* A file that was opened before anything mapped it has no device: stat can give another than /proc.
	 */
	if (!map_find(&roster->file_numbers, &key))
		key.device = query->device;
	uint32_t *number = map_put(&roster->file_numbers, &key, NULL);
	if (*number && !image_changed(roster_file(roster, *number)->binary.image))
		return roster_file(roster, *number);
	SCOPED(memory_drop) struct library_file *file = NEW(struct library_file);
	SCOPED(error_drop) struct error *err = read_file(roster, query, file);
	if (err) {
		warnings_add(&roster->warnings, "nothing in %s is traced: %s", query->path, err->message);
		return NULL;
	}
	*number = file->number;
	VEC_PUSH(&roster->files, file);
	return TAKE(file);
}

struct library_name library_name_of(const struct library_file *file, enum object_origin origin)
{
	return (struct library_name){ file->name, file->binary.module.path, origin };
}

static struct dwarf_index *dwarf_of(struct roster *roster, struct library_file *file)
{
	if (file && !file->names)
		file->names = elf_names_new(&file->binary, &roster->servers, &roster->warnings);
	return file ? elf_names_dwarf(file->names) : NULL;
}

static bool is_runtime(const struct library_file *file)
{
	return text_starts(file->name, "libc.") || text_starts(file->name, "libm.") ||
	       text_starts(file->name, "libstdc++.");
}

/* What is not known is NULL or 0. */
struct function_origin {
	struct library_file *callee;
	uint64_t address;
	struct library_file *caller;
};

static bool find_description(struct roster *roster, const char *symbol, struct function_origin origin,
			     Dwarf_Die *out)
{
	/* A compiler's clone of a function may take other arguments than the source says. */
	if (strchr(symbol, '.'))
		return false;
	struct dwarf_index *index = origin.address ? dwarf_of(roster, origin.callee) : NULL;
	if (index && dwarf_index_function(index, (struct link_addr){ origin.address }, out))
		return true;
	index = dwarf_of(roster, origin.caller);
	return index && dwarf_index_declaration(index, symbol, out);
}

static const char *prototype_for(struct roster *roster, const char *symbol, struct function_origin origin)
{
	if (!roster->plans)
		return UNKNOWN_PROTOTYPE;
	const char *known = prototype_known(symbol);
	/* Elsewhere, a function of that name may be quite another. */
	if (known && (!origin.callee || is_runtime(origin.callee)))
		return known;
	SCOPED(buffer_free) struct buffer text = { 0 };
	Dwarf_Die function;
	if (find_description(roster, symbol, origin, &function) && prototype_describe(&function, &text))
		return strpool_intern(&roster->texts, buffer_text(&text));
	return known ? known : UNKNOWN_PROTOTYPE;
}

static uint16_t number_function(struct roster *roster, struct traced_function function)
{
	if (!roster->plans)
		function.caller = NULL;
	function.symbol = strpool_intern(&roster->texts, function.symbol);
	const uint32_t *known = map_find(&roster->function_numbers, &function);
	if (known)
		return *known;
	uint32_t number = roster->function_count;
	if (number == FUNCTIONS_MAX) {
		warnings_add(&roster->warnings, "only the first %s functions are traced: choose fewer",
			     figure_count(FUNCTIONS_MAX - 1).text);
		return NO_FUNCTION;
	}
	if (roster->plans) {
		SCOPED(arena_free) struct arena arena = { 0 };
		roster->plans[number] = prototype_plan(prototype_parse(function.prototype, &arena));
	}
	roster->functions[number] = function;
	*(uint32_t *)map_put(&roster->function_numbers, &function, NULL) = number;
	__atomic_store_n(&roster->function_count, number + 1, __ATOMIC_RELEASE);
	return number;
}

static bool exports(struct library_file *file, const char *symbol)
{
	return linkage_export(&file->linkage, symbol, &(struct symbol){ 0 });
}

/* The address of an indirect function is that of the code that chooses it. */
static uint64_t own_address(const struct symbol *symbol)
{
	return symbol->type == STT_FUNC ? symbol->start : 0;
}

static void choose_import(struct roster *roster, struct choice *choice, struct library_file *file,
			  const struct library_name *caller, struct import import,
			  const library_file_list *loaded)
{
	const char *symbol = symbol_table_name(&file->linkage.dynamic, import.symbol);
	struct library_file *callee = NULL;
	struct symbol found = { 0 };
	for (size_t i = 0; i < loaded->count && !callee; i++)
		if (linkage_export(&loaded->items[i]->linkage, symbol, &found))
			callee = loaded->items[i];
	struct library_name name =
		callee ? library_name_of(callee, callee == loaded->items[0] ? ORIGIN_MAIN : ORIGIN_OTHER)
		       : *caller;
	unsigned flags = flags_of(symbol, callee);
	if (flags & NEVER)
		return;
	if (!selection_wants_call(roster->selection, symbol, caller, callee ? &name : NULL)) {
		if (!roster->changes_returns && callee &&
		    selection_wants_entry(roster->selection, symbol, &name))
			VEC_PUSH(&choice->imports, { import, { NO_FUNCTION } });
		return;
	}
	struct traced_function function = {
		symbol, callee ? callee->name : NULL, caller->name,
		prototype_for(roster, symbol, (struct function_origin){ callee, own_address(&found), file }),
		caller->origin == ORIGIN_MAIN ? LIBRARY_OF_PROGRAM : 0
	};
	struct hook_purpose purpose = { number_function(roster, function), ROLE_NONE,
					(uint8_t)flags | (import.shared ? HOOK_SHARED : 0) };
	if (purpose.function)
		VEC_PUSH(&choice->imports, { import, purpose });
}

static void choose_imports(struct roster *roster, struct choice *choice, struct library_file *file,
			   const struct library_name *name, const library_file_list *loaded)
{
	SCOPED(vec_drop) import_list imports = linkage_imports(&file->linkage);
	SCOPED(map_free) struct map slots = MAP_OF(uint64_t, uint32_t);
	VEC_EACH(import, &imports)
		choose_import(roster, choice, file, name, *import, loaded);
	VEC_EACH(chosen, &choice->imports)
		if (!chosen->import.in_data)
			*(uint32_t *)map_put(&slots, &chosen->import.slot, NULL) =
				chosen - choice->imports.items;
	choice->sites = sites_using(&file->code, &slots);
}

static struct chosen_entry *entry_at(struct choice *choice, struct map *numbers, uint64_t address,
				     uint64_t size)
{
	bool fresh;
	size_t *number = map_put(numbers, &address, &fresh);
	if (fresh) {
		*number = choice->entries.count;
		VEC_PUSH(&choice->entries, { .address = address, .size = size });
	}
	return &choice->entries.items[*number];
}

static void gather_entries(struct roster *roster, struct choice *choice, struct map *numbers,
			   const struct binary *binary, const struct library_name *name)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_drop) file_function_list functions = { 0 };
	file_functions_read(binary->image, name->path, binary->pid, &arena, &functions);
	VEC_EACH(function, &functions) {
		struct link_addr start;
		if (!selection_wants_entry(roster->selection, function->name, name) ||
		    !image_link_addr(binary->image, function->start, &start))
			continue;
		if (function->indirect) {
			warnings_add(&roster->warnings, "-x leaves out functions that are chosen at load "
							"time, as strlen and memcpy are: use -e");
			continue;
		}
		struct chosen_entry *entry = entry_at(choice, numbers, start.value, function->size);
		if (!entry->symbol || name_compare_aliases(function->name, entry->symbol) < 0)
			entry->symbol = strpool_intern(&roster->texts, function->name);
	}
}

static void choose_entries(struct roster *roster, struct choice *choice, struct map *numbers,
			   struct library_file *file, const struct library_name *name)
{
	gather_entries(roster, choice, numbers, &file->binary, name);
	if (choice->entries.count && file_moves_stacks(file->binary.image) && roster->changes_returns) {
		warnings_add(&roster->warnings,
			     "-x leaves out %s, since Go code cannot be hooked: use --engine uprobes",
			     name->path);
		choice->entries.count = 0;
		map_free(numbers);
	}
	VEC_EACH(entry, &choice->entries) {
		unsigned flags = flags_of(entry->symbol, file);
		if (flags & (NEVER | NEVER_ENTRY) || entry->address == image_entry(file->binary.image).value)
			continue;
		struct traced_function function = {
			entry->symbol, file->name, NULL,
			prototype_for(roster, entry->symbol,
				      (struct function_origin){ file, entry->address, NULL }),
			LIBRARY_AT_ENTRY | (name->origin == ORIGIN_MAIN ? LIBRARY_OF_PROGRAM : 0)
		};
		entry->purpose = (struct hook_purpose){ number_function(roster, function), ROLE_NONE, flags };
	}
}

/* Before glibc 2.34, dlopen was in a library of its own. */
static void choose_roles(struct choice *choice, struct map *numbers, struct library_file *file)
{
	if (!exports(file, "__libc_start_main") && !exports(file, "_dl_debug_state") &&
	    !text_starts(file->name, "libdl.so"))
		return;
	for (const struct peculiarity *row = peculiarities; row->role; row++) {
		struct symbol symbol;
		if (!linkage_export(&file->linkage, row->name, &symbol))
			continue;
		struct chosen_entry *entry = entry_at(choice, numbers, symbol.start, symbol.size);
		entry->symbol = row->name;
		entry->purpose.role = row->role;
		entry->purpose.flags = row->flags;
	}
}

struct choice roster_choose(struct roster *roster, struct library_file *file, enum object_origin origin,
			    const library_file_list *loaded)
{
	SCOPED(map_free) struct map numbers = MAP_OF(uint64_t, size_t);
	struct library_name name = library_name_of(file, origin);
	bool is_loader = text_starts(file->name, "ld-linux");
	struct choice choice = { .is_caller = !is_loader && selection_has_caller(roster->selection, &name) };
	if (choice.is_caller || (!is_loader && !roster->changes_returns))
		choose_imports(roster, &choice, file, &name, loaded);
	if (!is_loader && selection_has_entries(roster->selection, &name))
		choose_entries(roster, &choice, &numbers, file, &name);
	choose_roles(&choice, &numbers, file);
	return choice;
}

void choice_free(struct choice *choice)
{
	VEC_FREE(&choice->imports);
	VEC_FREE(&choice->sites);
	VEC_FREE(&choice->entries);
}

struct chosen_entry roster_choose_pointer(struct roster *roster, const struct library_name *holder,
					  struct library_file *callee, uint64_t address, const char *symbol)
{
	struct chosen_entry entry = { .address = address, .symbol = symbol };
	struct library_name name = library_name_of(callee, ORIGIN_OTHER);
	struct symbol found;
	if (flags_of(symbol, callee) || peculiarity_of(symbol).role ||
	    !linkage_export(&callee->linkage, symbol, &found) || file_moves_stacks(callee->binary.image) ||
	    !selection_wants_call(roster->selection, symbol, holder, &name))
		return entry;
	entry.size = own_address(&found) == address ? found.size : 0;
	struct traced_function function = {
		symbol, callee->name, NULL,
		prototype_for(roster, symbol, (struct function_origin){ callee, address, NULL }), 0
	};
	entry.purpose =
		(struct hook_purpose){ number_function(roster, function), ROLE_NONE, HOOK_BY_POINTER };
	return entry;
}

void roster_warn_of(struct roster *roster, const struct strpool *symbols, const char *before,
		    const char *after)
{
	SCOPED(buffer_free) struct buffer list = { 0 };
	size_t count = symbols->strings.count;
	for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++) {
		SCOPED(memory_drop) char *name = name_readable(symbols->strings.items[i]);
		buffer_printf(&list, "%s%s", i ? ", " : "", name);
	}
	if (count > NAMES_SHOWN)
		buffer_printf(&list, " and %s more", figure_count(count - NAMES_SHOWN).text);
	if (count)
		warnings_add(&roster->warnings, "%s %s%s", before, buffer_text(&list), after);
}
