/* Finds by their symbols the functions that sonde runs in the client's place. */
#include "dbt/memcheck/internal.h"
#include "out/text.h"
#include "sym/symtab.h"

/* strings.S */
extern const struct bytes string_image;
extern const struct string_function {
	const char *name;
	uint64_t offset;
} string_functions[];

struct hook {
	struct replacement replacement;
	const struct string_function *resolved; /* For the resolver of an indirect function. */
	const char *module;
};

enum cleaner {
	CLEANER_CXX,
	CLEANER_C,
	CLEANER_COUNT
};

static struct {
	struct map hooks; /* By address. */
	struct map by_name;
	uint64_t strings, lower_case;
	const char *strings_module;
	uint64_t cleaners[CLEANER_COUNT];
	bool own_operators, exiting;
} found;

static bool note_exit(struct dbt_thread *thread, const struct replacement *self)
{
	(void)thread, (void)self;
	found.exiting = true;
	return false;
}

static bool is_alone(const struct dbt_thread *thread)
{
	return dbt_next_thread(NULL) == thread && !dbt_next_thread(thread);
}

/* The libraries free what they keep, so that it is not taken for the program's. Each returns to _exit's
 * start. That flushes the streams too, so it is done only where exit has done so. */
static bool clean_up(struct dbt_thread *thread, const struct replacement *self)
{
	(void)self;
	/* The call of _exit, while a cleaner runs. */
	static struct {
		struct partial status;
		uint64_t back;
	} call;
	struct registers *registers = &state_of(thread)->registers;
	if (call.back) {
		thread->regs[RDI] = call.status.bits;
		registers_set(registers, RDI, call.status.unknown);
		dbt_write(thread->regs[RSP] -= sizeof call.back, &call.back, sizeof call.back);
	}
	call.back = 0;
	for (size_t i = 0; found.exiting && is_alone(thread) && !call.back && i < CLEANER_COUNT; i++) {
		if (!found.cleaners[i] || !dbt_read(&call.back, thread->regs[RSP], sizeof call.back))
			continue;
		call.status = (struct partial){ thread->regs[RDI], registers->general[RDI] };
		dbt_write(thread->regs[RSP], &thread->pc, sizeof thread->pc);
		dbt_jump(thread, found.cleaners[i]);
		found.cleaners[i] = 0;
	}
	return false;
}

static bool resolve(struct dbt_thread *thread, const struct replacement *self)
{
	const struct hook *hook = CONTAINER_OF(self, const struct hook, replacement);
	if (!found.strings && (found.strings = dbt_map_code(string_image))) {
		*(uint64_t *)found.strings = found.lower_case;
		found.strings_module = hook->module;
	}
	if (!found.strings || (!found.lower_case && strstr(self->symbol, "case")))
		return false;
	thread->regs[RAX] = found.strings + hook->resolved->offset;
	return true;
}

#define OPERATORS(new, delete, family)                                                          \
	{ new "m", replace_malloc, family }, { new "mRKSt9nothrow_t", replace_malloc, family }, \
		{ new "mSt11align_val_t", replace_aligned_new, family },                        \
		{ new "mSt11align_val_tRKSt9nothrow_t", replace_aligned_new, family },          \
		{ delete "Pv", replace_free, family }, { delete "Pvm", replace_free, family },  \
		{ delete "PvRKSt9nothrow_t", replace_free, family },                            \
		{ delete "PvSt11align_val_t", replace_free, family },                           \
		{ delete "PvmSt11align_val_t", replace_free, family },                          \
	{                                                                                       \
		delete "PvSt11align_val_tRKSt9nothrow_t", replace_free, family                  \
	}

static const struct replacement replacements[] = {
	{ "malloc", replace_malloc, FAMILY_MALLOC },
	{ "calloc", replace_calloc, FAMILY_MALLOC },
	{ "realloc", replace_realloc, FAMILY_MALLOC },
	{ "free", replace_free, FAMILY_MALLOC },
	{ "memalign", replace_memalign, FAMILY_MALLOC },
	{ "aligned_alloc", replace_memalign, FAMILY_MALLOC },
	{ "posix_memalign", replace_posix_memalign, FAMILY_MALLOC },
	{ "valloc", replace_valloc, FAMILY_MALLOC },
	{ "pvalloc", replace_valloc, FAMILY_MALLOC },
	{ "malloc_usable_size", replace_usable_size, FAMILY_MALLOC },
	OPERATORS("_Znw", "_Zdl", FAMILY_NEW),
	OPERATORS("_Zna", "_Zda", FAMILY_NEW_ARRAY),
	{ "exit", note_exit, FAMILY_MALLOC },
	{ "_exit", clean_up, FAMILY_MALLOC },
};

static const char *const cleaner_symbols[CLEANER_COUNT] = { "_ZN9__gnu_cxx9__freeresEv", "__libc_freeres" };
static const char lower_case_symbol[] = "__ctype_tolower_loc";

/* No name that is looked for is longer, and C++ has very long ones. */
static uint64_t key_of(const char *name)
{
	return hash_bytes(name, strnlen(name, 48));
}

static void index_name(const char *name, struct hook hook)
{
	hook.replacement.symbol = name;
	*(struct hook *)map_put(&found.by_name, &(uint64_t){ key_of(name) }, NULL) = hook;
}

static void index_names(void)
{
	found.hooks = MAP_OF(uint64_t, struct hook);
	found.by_name = MAP_OF(uint64_t, struct hook);
	for (size_t i = 0; i < COUNT_OF(replacements); i++)
		index_name(replacements[i].symbol, (struct hook){ .replacement = replacements[i] });
	for (const struct string_function *function = string_functions; function->name; function++)
		index_name(function->name, (struct hook){ .replacement.run = resolve, .resolved = function });
	for (size_t i = 0; i < CLEANER_COUNT; i++)
		index_name(cleaner_symbols[i], (struct hook){ 0 });
	index_name(lower_case_symbol, (struct hook){ 0 });
}

static bool is_library(const char *path, const char *prefix)
{
	return text_starts(text_basename(path), prefix);
}

static bool is_loader(const char *path)
{
	return is_library(path, "ld-linux") || is_library(path, "ld-2.");
}

static bool is_c_library(const char *path)
{
	return is_library(path, "libc.so") || is_library(path, "libc-2.");
}

/* Operators of the program's own may do more than allocate, and the library's must go on calling them. */
static bool may_replace_operator(const char *path)
{
	found.own_operators |= !is_library(path, "libstdc++") && !is_library(path, "libc++");
	return !found.own_operators;
}

static void adopt(struct hook hook, const struct symbol *symbol, uint64_t address)
{
	const char *name = hook.replacement.symbol;
	if (name == lower_case_symbol && !found.lower_case)
		found.lower_case = address;
	for (size_t i = 0; i < CLEANER_COUNT; i++)
		if (name == cleaner_symbols[i])
			found.cleaners[i] = address;
	if (!hook.replacement.run || (symbol->type == STT_GNU_IFUNC) != (hook.resolved != NULL) ||
	    (hook.replacement.family != FAMILY_MALLOC && !may_replace_operator(hook.module)))
		return;
	memcheck.outcome.heap.replaced |= hook.replacement.run == replace_malloc;
	bool fresh;
	struct hook *kept = map_put(&found.hooks, &address, &fresh);
	if (fresh)
		*kept = hook;
}

static void search_table(const struct dbt_region *region, uint32_t type)
{
	const struct binary *binary = &region->file->binary;
	struct symbol_table table = symbol_table_of(binary->image, type);
	bool is_static = symbol_table_of(binary->image, SHT_DYNSYM).count <= 1;
	for (size_t i = 1; i < table.count; i++) {
		const char *name = symbol_table_name(&table, i);
		const struct hook *hook = map_find(&found.by_name, &(uint64_t){ key_of(name) });
		if (!hook || strcmp(name, hook->replacement.symbol) != 0)
			continue;
		struct symbol symbol = symbol_table_at(&table, i);
		struct file_off off;
		if (symbol.defined && (symbol.binding != STB_LOCAL || is_static) &&
		    (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) &&
		    image_file_off(binary->image, (struct link_addr){ symbol.start }, &off) &&
		    off.value - region->offset < region->end - region->start)
			adopt((struct hook){ hook->replacement, hook->resolved, binary->module.path },
			      &symbol, region->start + off.value - region->offset);
	}
}

void replacements_find(const struct dbt_region *region)
{
	if (!found.hooks.key_size)
		index_names();
	if (!region->file || is_loader(region->file->binary.module.path))
		return;
	search_table(region, SHT_DYNSYM);
	search_table(region, SHT_SYMTAB);
}

void replacements_forget(uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < CLEANER_COUNT; i++)
		if (found.cleaners[i] - start < end - start)
			found.cleaners[i] = 0;
	for (const struct hook *hook = map_next(&found.hooks, NULL); hook;) {
		uint64_t address = *(const uint64_t *)map_key_of(&found.hooks, hook);
		bool gone = address - start < end - start;
		if (gone)
			map_remove(&found.hooks, &address);
		hook = map_next(&found.hooks, gone ? NULL : hook);
	}
}

bool is_replacement_code(uint64_t pc)
{
	return found.strings && pc - found.strings < string_image.size;
}

bool is_system_code(uint64_t pc)
{
	const char *path = dbt_site(pc).module->path;
	return is_loader(path) || is_c_library(path);
}

const char *replaced_symbol(uint64_t pc, const char **module)
{
	const struct hook *hook = map_find(&found.hooks, &pc);
	if (!is_replacement_code(pc)) {
		*module = hook ? hook->module : *module;
		return hook ? hook->replacement.symbol : NULL;
	}
	const struct string_function *best = string_functions;
	for (const struct string_function *each = best; each->name && each->offset <= pc - found.strings;
	     each++)
		best = each->offset > best->offset ? each : best;
	*module = found.strings_module;
	return best->name;
}

static void run_hook(struct dbt_thread *thread, uint64_t pc)
{
	dbt_lock(thread);
	const struct hook *hook = map_find(&found.hooks, &pc);
	uint64_t back;
	if (hook && hook->replacement.run(thread, &hook->replacement) &&
	    dbt_read(&back, thread->regs[RSP], sizeof back)) {
		registers_set(&state_of(thread)->registers, RAX, 0);
		thread->regs[RSP] += sizeof back;
		dbt_jump(thread, back);
	}
	dbt_unlock(thread);
}

static void report_overlap(struct dbt_thread *thread, uint64_t argument)
{
	(void)argument;
	dbt_lock(thread);
	const char *module = NULL, *name = replaced_symbol(thread->pc, &module);
	struct finding *finding = finding_begin(thread, "Overlap", "Overlap", NULL);
	if (finding) {
		SCOPED(memory_drop)
		char *size = strchr(name, 'n') || *name == 'm' ? xasprintf(", %lu", thread->regs[RDX]) : NULL;
		finding->what = xasprintf("Source and destination overlap in %s(0x%lx, 0x%lx%s)", name,
					  thread->regs[RDI], thread->regs[RSI], size ? size : "");
		finding_show(finding);
	}
	dbt_unlock(thread);
}

void emit_replacement(struct emitter *e)
{
	uint64_t pc = e->insn->pc;
	if (map_find(&found.hooks, &pc))
		emit_helper(e, run_hook, pc);
	else if (e->insn->decoded.mnemonic == ZYDIS_MNEMONIC_NOP && is_replacement_code(pc))
		emit_helper(e, report_overlap, 0);
}
