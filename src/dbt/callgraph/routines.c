/* Which function an address belongs to, decided when its code is translated. */
#include <fnmatch.h>
#include <inttypes.h>

#include "dbt/callgraph/internal.h"
#include "out/text.h"

enum {
	MISSES_BETWEEN_LOOKS = 128,
	UNKNOWN_REACH = 1024 /* How far a trace may run in code that nothing describes. */
};

struct name_key {
	const struct module *module;
	const char *name;
};

static struct arena arena;
static struct strpool names;
static struct map by_name, by_symbol;

const struct routine *routine_by_id(uint32_t id)
{
	return profiler.tables.routines[id];
}

uint32_t routine_count(void)
{
	return profiler.tables.routine_count;
}

/* Names here have no parameters, but a pattern made for callgrind may. */
static bool is_toggle(const char *name)
{
	VEC_EACH(pattern, &profiler.config->toggles) {
		SCOPED(memory_drop) char *bare = xasprintf("%.*s", (int)strcspn(*pattern, "("), *pattern);
		if (strcmp(*pattern, name) == 0 || fnmatch(*pattern, name, FNM_NOESCAPE) == 0 ||
		    fnmatch(bare, name, FNM_NOESCAPE) == 0)
			return true;
	}
	return false;
}

static struct routine *routine_named(struct site entry, const char *name)
{
	if (!by_name.key_size)
		by_name = MAP_OF(struct name_key, struct routine *);
	struct name_key key = { entry.module, strpool_intern(&names, name) };
	struct routine **known = map_put(&by_name, &key, NULL);
	if (*known)
		return *known;
	struct routine *routine = *known = ARENA_NEW(&arena, struct routine);
	*routine = (struct routine){
		.name = key.name,
		.module = entry.module,
		.entry = entry.address,
		.id = profiler.tables.routine_count++,
		.named = true,
		.has_lines =
			!profiler.config->totals_only && symbolizer_has_lines(dbt_symbolizer(), entry.module),
		.forwards = text_starts(name, "_dl_runtime_resolve"),
		.toggles = is_toggle(name),
	};
	return (struct routine *)(profiler.tables.routines[routine->id] = routine);
}

static const struct routine *routine_of_symbol(struct site site, const struct code_extent *extent)
{
	if (!by_symbol.key_size)
		by_symbol = MAP_OF(struct site, const struct routine *);
	struct site start = { site.module, extent->start };
	const struct routine **known = map_put(&by_symbol, &start, NULL);
	if (*known)
		return *known;
	SCOPED(memory_drop) char *name = symbolizer_function_name(dbt_symbolizer(), site);
	if (!name && extent->is_stub)
		name = xstrdup("[lazy binding]@plt");
	bool named = name != NULL;
	if (!named)
		name = xasprintf("%s+0x%" PRIx64, text_basename(site.module->path), extent->start);
	struct routine *routine = routine_named(start, name);
	routine->named = named;
	routine->stub = extent->is_stub;
	routine->forwards |= extent->is_stub;
	routine->toggles &= !extent->is_stub;
	return *known = routine;
}

static struct whereabouts undescribed_at(uint64_t pc, struct site site)
{
	struct whereabouts where = { .start = pc, .end = pc + UNKNOWN_REACH };
	/* Most generators of code write no map, and looking for one takes several system calls. */
	static const struct routine *nameless;
	static unsigned misses;
	static bool has_map;
	bool generated = site.module->kind == MODULE_JIT;
	if (generated && nameless && ++misses % MISSES_BETWEEN_LOOKS)
		return (struct whereabouts){ nameless, where.start, where.end, false, false };
	struct namer *namer = symbolizer_namer(dbt_symbolizer());
	struct site_names found;
	namer->name(namer, site, &found);
	const char *name = found.names[found.count - 1].function;
	SCOPED(memory_drop) char *whole = name ? NULL : xasprintf("[%s]", text_basename(site.module->path));
	where.routine = routine_named(site, name ? name : whole);
	if (generated && found.symbol_offset != site.address)
		has_map = true;
	if (generated)
		nameless = has_map || ++misses < MISSES_BETWEEN_LOOKS ? NULL : where.routine;
	where.at_entry = name && found.symbol_offset == 0;
	return where;
}

struct whereabouts routine_at(uint64_t pc)
{
	struct site site = dbt_site(pc);
	if (profiler.config->totals_only) {
		const struct routine *only = routine_count() > 1 ? routine_by_id(1) : routine_named(site, "");
		return (struct whereabouts){ only, 0, UINT64_MAX, false, true };
	}
	struct code_extent extent;
	if (!symbolizer_extent(dbt_symbolizer(), site, &extent))
		return undescribed_at(pc, site);
	const struct routine *routine = routine_of_symbol(site, &extent);
	uint64_t start = pc - (site.address - extent.start);
	return (struct whereabouts){ routine, start, start + extent.size, pc == start && !extent.is_cold,
				     true };
}
