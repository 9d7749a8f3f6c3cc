#include "sym/symbolizer.h"

#include <malloc.h>
#include <pthread.h>

#include "base/clock.h"
#include "sym/elf_names.h"
#include "sym/name.h"
#include "sym/perfmap.h"
#include "sym/site_cache.h"

/* Over the budget, the indexes of idle modules are freed. Those in use stay, whatever their size. */
#define IDLE_TIME (2 * SECOND)
enum {
	IDLE_LOADS = 64, /* A module is idle too once this many others were indexed since its last use. */
	MEMORY_BUDGET = 32 << 20,
	TRIM_BYTES = 2 << 20,
	MAP_FILE_CHARGE = 256 << 10, /* Bounds the number of open descriptors. */
};

/* At most one of the two sources is set. */
struct module_state {
	struct elf_names *elf;
	struct perf_map *jit;
	size_t memory;
	uint64_t used_at, loads_at_use;
};

struct symbolizer {
	struct namer namer;
	struct warnings warnings;
	struct debuginfod servers;
	struct site_cache cache;
	VEC(struct module_state) modules; /* By id. */
	size_t memory;
	uint64_t loads;

	struct kernel_symbols kernel;
	const struct kernel_origin *kernel_origin; /* NULL for the running one. */
	struct error *kernel_failure;
	pthread_t kernel_reader;
	bool kernel_reader_runs, kernel_read;
};

static void *read_kernel(void *argument)
{
	struct symbolizer *symbolizer = argument;
	symbolizer->kernel_failure =
		kernel_symbols_read_running(&symbolizer->kernel, symbolizer->kernel_origin);
	symbolizer->kernel_read = true;
	return NULL;
}

void symbolizer_use_kernel(struct symbolizer *symbolizer, const struct kernel_origin *origin)
{
	symbolizer->kernel_origin = origin;
}

void symbolizer_prepare_kernel(struct symbolizer *symbolizer)
{
	if (!symbolizer->kernel_reader_runs && !symbolizer->kernel_read)
		symbolizer->kernel_reader_runs =
			pthread_create(&symbolizer->kernel_reader, NULL, read_kernel, symbolizer) == 0;
}

static void join_kernel_reader(struct symbolizer *symbolizer)
{
	if (symbolizer->kernel_reader_runs)
		pthread_join(symbolizer->kernel_reader, NULL);
	symbolizer->kernel_reader_runs = false;
}

/* Gathers all of a module's code that has no name under one function. */
static void name_as_whole(struct site site, const char *name, struct site_names *out)
{
	out->names[0].function = name;
	out->symbol_offset = site.address;
}

static const char *find_kernel_symbol(struct symbolizer *symbolizer, uint64_t address, uint64_t *offset)
{
	join_kernel_reader(symbolizer);
	if (symbolizer->kernel_origin && !symbolizer->kernel_read && !symbolizer->kernel.spans.count)
		kernel_symbols_read_cached(&symbolizer->kernel, symbolizer->kernel_origin);
	const char *symbol = kernel_symbols_find(&symbolizer->kernel, address, offset);
	if (symbol || symbolizer->kernel_read)
		return symbol;
	read_kernel(symbolizer);
	return kernel_symbols_find(&symbolizer->kernel, address, offset);
}

static void name_kernel_site(struct symbolizer *symbolizer, struct site site, struct site_names *out)
{
	if (site.address <= KERNEL_MARK_ANY)
		return name_as_whole(site, "[kernel]", out);
	if (site.address == KERNEL_MARK_FAULT) {
		out->names[0].function = "[page fault]";
		return;
	}
	const char *symbol = find_kernel_symbol(symbolizer, site.address, &out->symbol_offset);
	SCOPED(error_drop) struct error *err = TAKE(symbolizer->kernel_failure);
	if (err && !symbolizer->kernel.spans.count)
		warnings_add(&symbolizer->warnings, "kernel functions have no names: %s", err->message);
	SCOPED(memory_drop) char *name = symbol ? name_readable(symbol) : NULL;
	out->names[0].function = name;
	if (!name)
		name_as_whole(site, "[kernel]", out);
	site_cache_put(&symbolizer->cache, site, out);
}

static struct module_state *state_of(struct symbolizer *symbolizer, const struct module *module)
{
	while (symbolizer->modules.count <= module->id)
		VEC_PUSH(&symbolizer->modules, { 0 });
	return &symbolizer->modules.items[module->id];
}

static void shrink_idle_modules(struct symbolizer *symbolizer, uint64_t now)
{
	size_t before = symbolizer->memory;
	VEC_EACH(state, &symbolizer->modules) {
		bool idle = now - state->used_at > IDLE_TIME ||
			    symbolizer->loads - state->loads_at_use > IDLE_LOADS;
		if (!state->memory || !idle)
			continue;
		if (state->elf)
			elf_names_shrink(state->elf);
		perf_map_drop(&state->jit);
		symbolizer->memory -= state->memory;
		state->memory = 0;
	}
	if (before - symbolizer->memory > TRIM_BYTES)
		malloc_trim(0);
}

static void account(struct symbolizer *symbolizer, struct module_state *state, size_t memory)
{
	bool grew = memory > state->memory;
	symbolizer->loads += grew && !state->memory;
	state->loads_at_use = symbolizer->loads;
	symbolizer->memory += memory - state->memory;
	state->memory = memory;
	state->used_at = clock_now();
	if (grew && symbolizer->memory > MEMORY_BUDGET)
		shrink_idle_modules(symbolizer, state->used_at);
}

/* NULL unless the module is a file that could be opened. */
static struct elf_names *names_of(struct symbolizer *symbolizer, const struct module *module)
{
	const struct binary *binary = CONTAINER_OF(module, const struct binary, module);
	if (module->kind != MODULE_FILE)
		return NULL;
	if (binary->caveat)
		warnings_add(&symbolizer->warnings, "%s", binary->caveat);
	if (!binary->image)
		return NULL;
	struct module_state *state = state_of(symbolizer, module);
	if (!state->elf)
		state->elf = elf_names_new(binary, &symbolizer->servers, &symbolizer->warnings);
	return state->elf;
}

static void name_file_site(struct symbolizer *symbolizer, struct site site, struct site_names *out)
{
	struct elf_names *names = names_of(symbolizer, site.module);
	if (!names)
		return;
	elf_names_find(names, (struct file_off){ site.address }, out);
	site_cache_put(&symbolizer->cache, site, out);
	account(symbolizer, state_of(symbolizer, site.module), elf_names_memory(names));
}

bool symbolizer_extent(struct symbolizer *symbolizer, struct site site, struct code_extent *out)
{
	struct elf_names *names = names_of(symbolizer, site.module);
	return names && elf_names_extent(names, (struct file_off){ site.address }, out);
}

char *symbolizer_function_name(struct symbolizer *symbolizer, struct site site)
{
	struct elf_names *names = names_of(symbolizer, site.module);
	return names ? elf_names_function(names, (struct file_off){ site.address }) : NULL;
}

const char *symbolizer_symbol(struct symbolizer *symbolizer, struct site site)
{
	struct elf_names *names = names_of(symbolizer, site.module);
	return names ? elf_names_symbol(names, (struct file_off){ site.address }) : NULL;
}

struct site_name symbolizer_line(struct symbolizer *symbolizer, struct site site)
{
	struct elf_names *names = names_of(symbolizer, site.module);
	return names ? elf_names_line(names, (struct file_off){ site.address }) : (struct site_name){ 0 };
}

bool symbolizer_has_lines(struct symbolizer *symbolizer, const struct module *module)
{
	struct elf_names *names = names_of(symbolizer, module);
	return names && elf_names_has_lines(names);
}

void symbolizer_keep_lines(struct symbolizer *symbolizer)
{
	VEC_EACH(state, &symbolizer->modules)
		if (state->elf)
			elf_names_keep_lines(state->elf);
}

/* Never cached: the address may hold other code by the next chunk. */
static void name_jit_site(struct symbolizer *symbolizer, const struct binary *binary, struct site site,
			  struct site_names *out)
{
	struct module_state *state = state_of(symbolizer, site.module);
	if (!state->jit)
		state->jit = perf_map_new(binary, &symbolizer->warnings);
	out->names[0].function = perf_map_find(state->jit, site.address, &out->symbol_offset);
	if (!out->names[0].function)
		name_as_whole(site, "[jit]", out);
	account(symbolizer, state, MAP_FILE_CHARGE + perf_map_memory(state->jit));
}

static void name_script_site(struct site site, struct site_names *out)
{
	const struct script_function *function =
		CONTAINER_OF(site.module, const struct script_function, module);
	out->names[0] =
		(struct site_name){ function->name, site.address ? site.module->path : NULL, site.address };
	out->symbol_offset = site.address ? site.address - function->first_line : 0;
}

static void name_site(struct namer *namer, struct site site, struct site_names *out)
{
	struct symbolizer *symbolizer = CONTAINER_OF(namer, struct symbolizer, namer);
	const struct binary *binary = CONTAINER_OF(site.module, const struct binary, module);
	if (site_cache_get(&symbolizer->cache, site, out))
		return;
	*out = (struct site_names){ .count = 1 };
	switch (site.module->kind) {
	case MODULE_FILE:
		return name_file_site(symbolizer, site, out);
	case MODULE_KERNEL:
		return name_kernel_site(symbolizer, site, out);
	case MODULE_JIT:
		return name_jit_site(symbolizer, binary, site, out);
	case MODULE_SCRIPT:
		return name_script_site(site, out);
	case MODULE_UNKNOWN:
		return name_as_whole(site, "[unknown]", out);
	}
}

static const char *next_warning(struct namer *namer)
{
	return warnings_next(&CONTAINER_OF(namer, struct symbolizer, namer)->warnings);
}

struct symbolizer *symbolizer_new(void)
{
	struct symbolizer *symbolizer = NEW(struct symbolizer);
	symbolizer->namer = (struct namer){ name_site, next_warning };
	return symbolizer;
}

struct namer *symbolizer_namer(struct symbolizer *symbolizer)
{
	return &symbolizer->namer;
}

void symbolizer_drop(struct symbolizer **owner)
{
	struct symbolizer *symbolizer = TAKE(*owner);
	if (!symbolizer)
		return;
	join_kernel_reader(symbolizer);
	kernel_symbols_free(&symbolizer->kernel);
	error_free(symbolizer->kernel_failure);
	VEC_EACH(state, &symbolizer->modules) {
		elf_names_drop(&state->elf);
		perf_map_drop(&state->jit);
	}
	VEC_FREE(&symbolizer->modules);
	site_cache_free(&symbolizer->cache);
	debuginfod_free(&symbolizer->servers);
	warnings_free(&symbolizer->warnings);
	free(symbolizer);
}
