#include "probe/subject.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dwarf.h>
#include <sys/utsname.h>

#include "os/proc.h"
#include "sym/debugfile.h"
#include "sym/symtab.h"
#include "unwind/table.h"

#define BTF_FOLDER "/sys/kernel/btf/"

static void add_symbols(struct subject *subject, const struct image *image, uint32_t type)
{
	struct symbol_table table = image ? symbol_table_of(image, type) : (struct symbol_table){ 0 };
	for (size_t i = 0; i < table.count; i++) {
		struct symbol symbol = symbol_table_at(&table, i);
		bool indirect = symbol.type == STT_GNU_IFUNC,
		     is_function = indirect || symbol.type == STT_FUNC;
		if (*symbol.name && symbol.start && symbol.section && symbol.section->header.sh_type &&
		    (is_function || symbol.type == STT_OBJECT))
			VEC_PUSH(&subject->symbols,
				 { symbol.name, NULL, symbol.start, symbol.size, is_function, indirect });
	}
}

static struct error *read_units(struct subject *subject, const struct image *image)
{
	subject->dwarf.with_variables = true;
	TRY(dwarf_file_open(&subject->dwarf, image));
	if (subject->shared_image) {
		TRY(dwarf_file_open(&subject->shared_dwarf, subject->shared_image));
		dwarf_setalt(subject->dwarf.dwarf, subject->shared_dwarf.dwarf);
	}
	SCOPED(error_drop) struct error *damage = NULL;
	Dwarf_Die root;
	uint8_t type;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(subject->dwarf.dwarf, at, &at, NULL, &type, &root, NULL);) {
		if (type == DW_UT_type || !root.cu)
			continue;
		VEC_PUSH(&subject->units, { .root = root });
		struct error *err = unit_read_scopes(VEC_LAST(&subject->units));
		if (damage)
			error_free(err);
		else
			damage = err;
	}
	return TAKE(damage);
}

static void read_debug_data(struct subject *subject)
{
	SCOPED(debuginfod_free) struct debuginfod servers = { 0 };
	struct binary binary = { .module = { .kind = MODULE_FILE, .path = subject->home.path },
				 .image = subject->image,
				 .pid = subject->home.pid };
	struct debug_search search = { &binary, &servers, &subject->warnings, NULL };
	if (!image_has_dwarf(subject->image))
		subject->debug_image = debug_file_find(&search);
	const struct image *image = subject->debug_image ? subject->debug_image : subject->image;
	if (image_has_dwarf(image)) {
		subject->shared_image = debug_file_find_shared(&search, image);
		SCOPED(error_drop) struct error *err = read_units(subject, image);
		if (err)
			warnings_add(&subject->warnings, "some debug data of %s cannot be read: %s",
				     subject->home.path, err->message);
	}
	free(search.found_at);
}

static struct error *open_file(struct subject *subject)
{
	TRY(image_from_path(subject->home.path, &subject->image));
	if (!image_is_64bit(subject->image))
		return error_new("%s holds 32-bit code, which sonde cannot probe", subject->home.path);
	if (subject->image->header.e_type == ET_REL)
		return error_new("%s is not linked yet; name the program or the library", subject->home.path);
	read_debug_data(subject);
	if (!subject->debug_image)
		subject->debug_image = debug_file_unpack(subject->image);
	add_symbols(subject, subject->image, SHT_DYNSYM);
	add_symbols(subject, subject->image, SHT_SYMTAB);
	add_symbols(subject, subject->debug_image, SHT_SYMTAB);
	return NULL;
}

/* "ffffffffc0001000 t name\t[module]" */
static void add_kernel_symbol(struct subject *subject, char *line)
{
	uint64_t address = strtoull(line, &line, 16);
	if (!address || strnlen(line, 4) < 4)
		return;
	bool is_function = strchr("tTwW", line[1]);
	line += 3;
	const char *name = strsep(&line, "\t"), *module = line && *line++ ? strsep(&line, "]") : NULL;
	bool wanted = subject->home.kind != HOME_MODULE || (module && !strcmp(module, subject->home.path));
	if (wanted && strncmp(name, "__pfx_", strlen("__pfx_")) != 0)
		VEC_PUSH(&subject->symbols, { name, module, address, 0, is_function, false });
}

static uint64_t start_of_text(const struct subject *subject)
{
	VEC_EACH(symbol, &subject->symbols)
		if (strcmp(symbol->name, "_stext") == 0)
			return symbol->start;
	return 0;
}

static struct error *open_vmlinux(struct subject *subject)
{
	SCOPED(buffer_free) struct buffer notes = { 0 };
	TRY(image_from_path(subject->home.path, &subject->image));
	TRY(file_read(&notes, "/sys/kernel/notes"));
	SCOPED(memory_drop) char *running = hex_of(buffer_bytes(&notes));
	if (!image_build_id(subject->image) || !strstr(running, image_build_id(subject->image)))
		return error_new("%s is not the running kernel: their build ids differ", subject->home.path);
	subject->slide = start_of_text(subject) - image_section(subject->image, ".text").address.value;
	VEC_EACH(symbol, &subject->symbols)
		symbol->start -= subject->slide;
	read_debug_data(subject);
	return NULL;
}

static struct error *open_kernel(struct subject *subject)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	TRY(file_read(&text, "/proc/kallsyms"));
	char *rest = arena_copy(&subject->arena, buffer_text(&text), text.size + 1);
	for (char *line; (line = strsep(&rest, "\n"));)
		add_kernel_symbol(subject, line);
	if (!subject->symbols.count && !strtoull(buffer_text(&text), NULL, 16) && geteuid())
		return error_hint(error_new("the kernel shows this user no addresses"),
				  "run sonde with sudo");
	if (!subject->symbols.count && subject->home.kind == HOME_MODULE)
		return error_new("the module %s is not loaded", subject->home.path);
	if (!subject->symbols.count)
		return error_new("the kernel shows no addresses; see the sysctl kernel.kptr_restrict");
	return subject->home.kind == HOME_KERNEL && subject->home.path ? open_vmlinux(subject) : NULL;
}

struct error *subject_open(struct probe_home home, struct subject **out)
{
	SCOPED(subject_drop) struct subject *subject = NEW(struct subject);
	if (home.path)
		home.path = arena_printf(&subject->arena, "%s", home.path);
	subject->home = home;
	subject->title = home.kind == HOME_KERNEL ? "the kernel" : home.path;
	TRY(home.kind == HOME_FILE ? open_file(subject) : open_kernel(subject));
	*out = TAKE(subject);
	return NULL;
}

void subject_drop(struct subject **owner)
{
	struct subject *subject = TAKE(*owner);
	if (!subject)
		return;
	VEC_EACH(unit, &subject->units)
		unit_free(unit);
	VEC_FREE(&subject->units);
	VEC_FREE(&subject->symbols);
	while (subject->btfs.count)
		btf__free(subject->btfs.items[--subject->btfs.count]);
	VEC_FREE(&subject->btfs);
	dwarf_file_close(&subject->dwarf);
	dwarf_file_close(&subject->shared_dwarf);
	unwind_table_drop(&subject->frames);
	image_drop(&subject->image);
	image_drop(&subject->debug_image);
	image_drop(&subject->shared_image);
	warnings_free(&subject->warnings);
	arena_free(&subject->arena);
	free(subject);
}

char *subject_find_vmlinux(void)
{
	static const char *const places[][2] = { { "/usr/lib/debug/boot/vmlinux-", "" },
						 { "/usr/lib/debug/lib/modules/", "/vmlinux" },
						 { "/lib/modules/", "/build/vmlinux" },
						 { "/boot/vmlinux-", "" } };
	struct utsname system = { 0 };
	uname(&system);
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		SCOPED(memory_drop)
		char *path = xasprintf("%s%s%s", places[i][0], system.release, places[i][1]);
		if (access(path, R_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}

const struct subject_symbol *subject_function_at(const struct subject *subject, uint64_t address)
{
	const struct subject_symbol *best = NULL;
	VEC_EACH(symbol, &subject->symbols) {
		bool covers = address >= symbol->start &&
			      (subject_is_kernel(subject) || address - symbol->start < MAX(symbol->size, 1));
		if (symbol->is_function && covers && (!best || symbol->start > best->start))
			best = symbol;
	}
	return best;
}

bool subject_has_function(const struct subject *subject, const char *symbol)
{
	VEC_EACH(known, &subject->symbols)
		if (known->is_function && strcmp(known->name, symbol) == 0)
			return true;
	return false;
}

struct bytes subject_code_at(const struct subject *subject, uint64_t address)
{
	struct file_off off;
	if (!subject->image || !image_file_off(subject->image, (struct link_addr){ address }, &off))
		return (struct bytes){ 0 };
	struct cursor c = cursor_over(image_bytes(subject->image));
	cursor_seek(&c, off.value);
	return cursor_bytes(&c, cursor_left(&c));
}

struct error *subject_lacks_dwarf(const struct subject *subject, const char *wanted)
{
	return error_hint(error_new("%s has no debug data for %s", subject->title, wanted),
			  subject_is_kernel(subject)
				  ? "install the kernel's debug package, or name its vmlinux with -k"
				  : "build it with -g, install its debug package, or set DEBUGINFOD_URLS");
}

const struct btf *subject_btf(struct subject *subject, const char *module)
{
	libbpf_print_fn_t printer = libbpf_set_print(NULL);
	if (!subject->btfs.count)
		VEC_PUSH(&subject->btfs, btf__parse_raw(BTF_FOLDER "vmlinux"));
	struct btf *btf = subject->btfs.items[0];
	if (btf && module) {
		btf = btf__parse_raw_split(arena_printf(&subject->arena, BTF_FOLDER "%s", module), btf);
		VEC_PUSH(&subject->btfs, btf);
	}
	libbpf_set_print(printer);
	return btf;
}

uid_t subject_owner(const struct subject *subject)
{
	return subject->image ? subject->image->owner : 0;
}
