#include "out/text.h"
#include "probe/functions.h"
#include "probe/tracefs.h"

/* Reads /proc/kallsyms, whose lines are "ffffffff81000000 T name", then perhaps a tab and "[module]". */
struct kallsyms {
	FILE *file;
	char *line;
	size_t room;
	uint64_t address;
	char type, *rest;
};

static void kallsyms_close(struct kallsyms *symbols)
{
	stream_drop(&symbols->file);
	free(symbols->line);
}

static bool kallsyms_next(struct kallsyms *symbols)
{
	if (!symbols->file)
		symbols->file = fopen("/proc/kallsyms", "re");
	if (!symbols->file || getline(&symbols->line, &symbols->room, symbols->file) <= 0)
		return false;
	symbols->address = strtoull(symbols->line, &symbols->rest, 16);
	if (strnlen(symbols->rest, 3) < 3)
		return false;
	symbols->type = symbols->rest[1];
	symbols->rest += 3;
	return true;
}

static size_t name_size(const char *line)
{
	return strcspn(line, " \t\n");
}

/* The module is kept behind the name's NUL. */
static void add_function(const char *line, struct arena *arena, text_list *into)
{
	const char *bracket = strchr(line, '['), *module = bracket ? bracket + 1 : "vmlinux";
	if (!*line || text_starts(line, "__pfx_") || text_starts(line, "__ftrace_invalid_address__"))
		return;
	char *both = arena_printf(arena, "%.*s %.*s", (int)name_size(line), line, (int)strcspn(module, "]"),
				  module);
	both[name_size(line)] = 0;
	VEC_PUSH(into, both);
}

const char *kernel_function_module(const char *name)
{
	return strchr(name, 0) + 1;
}

/* The function tracer's list leaves out what is dangerous to probe, but not every kernel has it. */
struct error *kernel_functions_read(struct arena *arena, text_list *into)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(kallsyms_close) struct kallsyms symbols = { 0 };
	SCOPED(error_drop) struct error *err = tracefs_read(&text, "available_filter_functions");
	for (char *rest = err ? NULL : (char *)buffer_text(&text); rest;)
		add_function(strsep(&rest, "\n"), arena, into);
	while (err && kallsyms_next(&symbols))
		if (symbols.type == 't' || symbols.type == 'T')
			add_function(symbols.rest, arena, into);

	text_list_sort_unique(into);
	return into->count ? NULL : TAKE(err);
}

uint64_t kernel_symbol_address(const char *name)
{
	SCOPED(kallsyms_close) struct kallsyms symbols = { 0 };
	while (kallsyms_next(&symbols))
		if (text_starts(symbols.rest, name) && name_size(symbols.rest) == strlen(name))
			return symbols.address;
	return 0;
}

char *kernel_symbol_before(uint64_t address)
{
	enum {
		DISTANCE_MAX = 64 << 10
	};
	SCOPED(kallsyms_close) struct kallsyms symbols = { 0 };
	char *name = NULL;
	for (uint64_t distance = DISTANCE_MAX; distance && kallsyms_next(&symbols);) {
		if (address - symbols.address >= distance)
			continue;
		distance = address - symbols.address;
		free(name);
		name = xasprintf("%.*s", (int)name_size(symbols.rest), symbols.rest);
	}
	return name;
}
