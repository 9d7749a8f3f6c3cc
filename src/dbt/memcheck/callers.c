/* The stacks of allocations and of errors. */
#include <sys/mman.h>

#include "abi/page.h"
#include "dbt/memcheck/internal.h"
#include "out/text.h"
#include "sym/name.h"

struct unwind_memory {
	uint64_t start, end;
};

static bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *value)
{
	if (address < memory->start || address > memory->end - sizeof *value)
		return false;
	*value = *(const loose_word *)address;
	return true;
}

#include "abi/unwind_step.h"

enum {
	RULE_CACHE_SIZE = 4096,
	COMPARED_FRAMES = 4,
};

struct callers {
	uint32_t number, count;
	caller_list *named;
	struct spot {
		uint64_t pc;
		struct site site;
	} spots[];
};

static struct {
	struct {
		uint64_t pc;
		struct unwind_rule rule;
	} rules[RULE_CACHE_SIZE];
	struct map by_hash;
	VEC(struct callers *) all;
	struct arena arena;
} known;

/* The first thread's stack is mapped from here up. */
static uint64_t deepest = UINT64_MAX;

static bool look_up_rule(uint64_t pc, struct unwind_rule *rule)
{
	const struct dbt_region *region = dbt_region_from(pc);
	if (!region || region->start > pc || !(region->protection & PROT_EXEC))
		return false;
	const struct unwind_table *table = region->file ? code_file_table(region->file) : NULL;
	if (is_replacement_code(pc))
		*rule = (struct unwind_rule){ .kind = RULE_REGISTER,
					      .base = UNWIND_SP,
					      .offset = sizeof(uint64_t) };
	else if (table)
		*rule = unwind_table_find(table, (struct file_off){ pc - region->start + region->offset });
	else
		*rule = (struct unwind_rule){ .kind = RULE_FRAME_POINTER };
	return true;
}

/* It runs for every malloc and free, and so reads the stack in place. Returns the new count. */
static size_t unwind(struct unwind_regs regs, struct unwind_memory memory, uint64_t *pcs, size_t count)
{
	while (count < memcheck.config->callers) {
		uint64_t pc = unwind_lookup_address(&regs);
		__auto_type cached = &known.rules[pc % RULE_CACHE_SIZE];
		if (!pc || (cached->pc != pc && !look_up_rule(pc, &cached->rule)))
			break;
		cached->pc = pc;
		pcs[count++] = unwind_frame_address(&regs, cached->rule);
		if (unwind_step(&regs, cached->rule, &memory) != UNWIND_MORE)
			break;
	}
	return count;
}

static bool is_at(const struct callers *callers, const uint64_t *pcs, size_t count)
{
	size_t same = 0;
	while (same < count && callers->count == count && callers->spots[same].pc == pcs[same])
		same++;
	return same == count;
}

static struct callers *intern(const uint64_t *pcs, size_t count)
{
	if (!known.by_hash.key_size)
		known.by_hash = MAP_OF(uint64_t, struct callers *);
	struct callers **slot =
		map_put(&known.by_hash, &(uint64_t){ hash_bytes(pcs, count * sizeof *pcs) }, NULL);
	if (*slot && is_at(*slot, pcs, count))
		return *slot;
	struct callers *callers = *slot =
		arena_alloc(&known.arena, sizeof *callers + count * sizeof *callers->spots);
	VEC_PUSH(&known.all, callers);
	callers->number = known.all.count;
	callers->count = count;
	for (size_t i = 0; i < count; i++)
		callers->spots[i] = (struct spot){ pcs[i], dbt_site(pcs[i]) };
	return callers;
}

/* After an overflow the top of the stack is not mapped. */
static struct unwind_memory stack_memory(uint64_t top)
{
	const struct dbt_region *region = dbt_region_from(top);
	if (region && !(region->protection & PROT_READ))
		region = dbt_region_from(region->end);
	if (!region || region->reserved || !(region->protection & PROT_READ))
		return (struct unwind_memory){ UINT64_MAX, UINT64_MAX };
	top = MAX(top, region->start);
	while (region->stack && top < MIN(region->end, deepest) && !dbt_read(&(uint8_t){ 0 }, top, 1))
		top += PAGE_BYTES - top % PAGE_BYTES;
	if (region->stack)
		deepest = MIN(deepest, top);
	return (struct unwind_memory){ top, region->end };
}

struct callers *callers_of(const struct dbt_thread *thread)
{
	static const uint8_t by_dwarf_number[UNWIND_REGS] = { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP,
							      R8,  R9,  R10, R11, R12, R13, R14, R15 };
	uint64_t pcs[CALLERS_MAX];
	struct unwind_memory memory = stack_memory(thread->regs[RSP]);
	struct unwind_regs regs = { .pc = thread->pc, .interrupted = 1 };
	for (size_t i = 0; i < UNWIND_REGS; i++)
		regs.r[i] = thread->regs[by_dwarf_number[i]];
	size_t count = unwind(regs, memory, pcs, 0);
	if (count)
		return intern(pcs, count);
	/* It has jumped to no code, perhaps by a call. */
	pcs[0] = thread->pc;
	regs.interrupted = 0;
	regs.r[UNWIND_SP] += sizeof(uint64_t);
	return intern(pcs,
		      unwind_read(&memory, thread->regs[RSP], &regs.pc) ? unwind(regs, memory, pcs, 1) : 1);
}

struct callers *callers_at(uint64_t pc)
{
	return intern(&pc, 1);
}

uint32_t callers_number(const struct callers *callers)
{
	return callers->number;
}

struct callers *callers_by_number(uint32_t number)
{
	return number && number <= known.all.count ? known.all.items[number - 1] : NULL;
}

uint64_t callers_top_hash(const struct callers *callers)
{
	return hash_bytes(callers->spots, MIN(callers->count, COMPARED_FRAMES) * sizeof *callers->spots);
}

void callers_forget_code(void)
{
	memset(known.rules, 0, sizeof known.rules);
	map_free(&known.by_hash);
}

static const char *kept(const char *text)
{
	return text ? arena_strndup(&known.arena, text, strlen(text)) : NULL;
}

static void name_by_symbol(struct caller *caller, const char *symbol)
{
	caller->symbol = arena_strndup(&known.arena, symbol, strcspn(symbol, "@"));
	SCOPED(memory_drop) char *plain = name_with_parameters(symbol);
	caller->function = kept(plain);
}

static void add_spot(caller_list *list, const struct spot *spot)
{
	struct caller caller = { .address = spot->pc };
	caller.module = spot->site.module->kind == MODULE_FILE ? spot->site.module->path : NULL;
	const char *symbol = replaced_symbol(spot->pc, &caller.module);
	if (symbol) {
		caller.replaced = true;
		name_by_symbol(&caller, symbol);
		VEC_PUSH(list, caller);
		return;
	}
	struct namer *namer = symbolizer_namer(dbt_symbolizer());
	struct site_names names;
	namer->name(namer, spot->site, &names);
	for (const struct site_name *name = names.names; name < names.names + names.count; name++) {
		caller.function = caller.symbol =
			name->function && *name->function == '[' ? NULL : kept(name->function);
		caller.file = kept(name->file);
		caller.line = name->line;
		VEC_PUSH(list, caller);
	}
	symbol = caller.module ? symbolizer_symbol(dbt_symbolizer(), spot->site) : NULL;
	if (symbol && name_is_mangled(symbol))
		name_by_symbol(VEC_LAST(list), symbol);
}

const caller_list *callers_named(struct callers *callers)
{
	if (callers->named)
		return callers->named;
	caller_list *list = callers->named = ARENA_NEW(&known.arena, caller_list);
	for (const struct spot *spot = callers->spots; spot < callers->spots + callers->count; spot++) {
		add_spot(list, spot);
		struct caller *last = VEC_LAST(list);
		const char *name = last->function ? last->function : "";
		bool below_main = text_starts(name, "__libc_start_");
		if (below_main)
			*last = (struct caller){ last->address, "(below main)", "(below main)",
						 .module = last->module };
		if (below_main || strcmp(name, "main") == 0)
			break;
	}
	list->count = MIN(list->count, memcheck.config->callers);
	return list;
}
