#include "dbt/core/cache.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/bisect.h"
#include "dbt/core/regions.h"

enum {
	AREA_SIZE = 64 << 20,
	CACHE_SIZE = AREA_COUNT * AREA_SIZE,
	TRACE_ROOM = 1 << 20, /* More than one trace takes of any area. */
	STUB_SIZE = 17,
	MARK_LIMIT = AREA_SIZE / sizeof(struct mark),
	SIEVE_SLOTS = 1 << 16,
	MISS_EXIT = 1,
};

typedef VEC(struct trace *) trace_list;

/* Marks and exits are read without the lock, so they never move. */
static struct {
	uint8_t *base;
	size_t used[AREA_COUNT];
	struct mark *marks[AREA_STUBS];
	_Atomic size_t mark_count[AREA_STUBS];
	struct exit *exits;
	uint32_t exit_count;
	const uint8_t **sieve;
	const uint8_t *leave, *lookup;
	struct map traces; /* By address and version. */
	struct map pages;  /* The traces that have code from each. */
	struct arena arena;
	unsigned generation;
} cache;

static uint8_t *area_start(enum area area)
{
	return cache.base + (size_t)area * AREA_SIZE;
}

struct emitter cache_emitter(enum area area)
{
	return (struct emitter){ .at = area_start(area) + cache.used[area], .area = area, .faultless = true };
}

void cache_commit(const struct emitter *e)
{
	cache.used[e->area] = e->at - area_start(e->area);
}

static void start_afresh(void)
{
	memset(cache.used, 0, sizeof cache.used);
	for (size_t area = 0; area < AREA_STUBS; area++)
		cache.mark_count[area] = 0;
	cache.traces = MAP_OF(uint64_t, struct trace *);
	cache.pages = MAP_OF(uint64_t, trace_list);

	struct emitter e = cache_emitter(AREA_ASIDE);
	cache.leave = e.at;
	EMIT(&e, 0xff, 0x25, 2, 0, 0, 0, 0, 0); /* jmp [rip + 2], which is aligned */
	emit_bytes(&e, &(const uint8_t *){ switch_leave }, sizeof(void *));
	cache.exit_count = MISS_EXIT;
	cache_new_exit((struct exit){ .kind = EXIT_MISS, .borrowed = 1 << RCX });
	cache.lookup = e.at;
	emit_lookup(&e);
	cache_commit(&e);
	for (size_t i = 0; i < SIEVE_SLOTS; i++)
		cache.sieve[i] = cache_stub(MISS_EXIT);
}

void *dbt_reserve(size_t size)
{
	void *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory == MAP_FAILED ? NULL : memory;
}

struct error *cache_open(void)
{
	/* Near the client's code if there is room, so that its RIP-relative operands stay in reach. */
	cache.base = range_reserve(CACHE_SIZE, NEAR_END, PROT_READ | PROT_WRITE | PROT_EXEC);
	if (!cache.base)
		cache.base = range_reserve(CACHE_SIZE, FAR_END, PROT_READ | PROT_WRITE | PROT_EXEC);
	cache.sieve = range_reserve(SIEVE_SLOTS * sizeof *cache.sieve, LOW_END, PROT_READ | PROT_WRITE);
	if (!cache.sieve)
		cache.sieve =
			range_reserve(SIEVE_SLOTS * sizeof *cache.sieve, NEAR_END, PROT_READ | PROT_WRITE);
	cache.exits = dbt_reserve(AREA_SIZE / STUB_SIZE * sizeof *cache.exits);
	struct mark *marks = dbt_reserve((size_t)AREA_STUBS * AREA_SIZE);
	if (!cache.base || !cache.sieve || !cache.exits || !marks)
		return error_hint(
			error_errno(errno, "cannot map memory for the translated code"),
			"it takes 1 GiB of address space, some of it writable and executable: see ulimit -v");
	for (size_t area = 0; area < AREA_STUBS; area++)
		cache.marks[area] = marks + area * MARK_LIMIT;
	start_afresh();
	return NULL;
}

bool cache_holds(uint64_t address)
{
	return address - (uintptr_t)cache.base < CACHE_SIZE;
}

const uint8_t *cache_lookup_code(void)
{
	return cache.lookup;
}

const uint8_t **cache_sieve(void)
{
	return cache.sieve;
}

unsigned cache_generation(void)
{
	return cache.generation;
}

void cache_forget_returns(struct thread *thread)
{
	for (size_t i = 0; i < RETURN_SLOTS; i++)
		thread->returns[i] = cache.lookup;
}

/* Of several marks at one offset the last counts. The earlier ones cover no code, but are precise. */
void cache_mark(const struct emitter *e, bool precise)
{
	size_t count = cache.mark_count[e->area];
	struct mark *marks = cache.marks[e->area];
	struct mark mark = { CONTAINER_OF(e->trace, struct trace, shown), e->at - cache.base, e->borrowed,
			     emitter_index(e), precise };
	if (count && marks[count - 1].offset == mark.offset && marks[count - 1].trace == mark.trace &&
	    marks[count - 1].index == mark.index)
		mark.precise |= marks[--count].precise;
	marks[count] = mark;
	atomic_store_explicit(&cache.mark_count[e->area], count + 1, memory_order_release);
}

const struct mark *cache_mark_at(uint64_t address, bool *exact)
{
	size_t offset = address - (uintptr_t)cache.base, area = offset / AREA_SIZE;
	size_t count = area < AREA_STUBS ? cache.mark_count[area] : 0;
	size_t passed = BISECT(i, count, cache.marks[area][i].offset <= offset);
	const struct mark *mark = passed ? &cache.marks[area][passed - 1] : NULL;
	*exact = mark && mark->precise && mark->offset == offset;
	return mark;
}

struct trace *cache_new_trace(unsigned count)
{
	return arena_alloc(&cache.arena, sizeof(struct trace) + count * sizeof(int32_t));
}

uint64_t dbt_trace_pc(const struct dbt_trace *trace, unsigned index)
{
	return trace->pc + CONTAINER_OF(trace, const struct trace, shown)->offsets[index];
}

struct heat *cache_new_heat(void)
{
	struct heat *heat = (struct heat *)(area_start(AREA_DATA) + cache.used[AREA_DATA]);
	cache.used[AREA_DATA] += sizeof *heat;
	*heat = (struct heat){ .left = HOT_RUNS, .granted = HOT_RUNS };
	return heat;
}

const struct exit *cache_exit(uint32_t number)
{
	return &cache.exits[number];
}

const uint8_t *cache_stub(uint32_t exit)
{
	return area_start(AREA_STUBS) + (size_t)exit * STUB_SIZE;
}

uint32_t cache_new_exit(struct exit exit)
{
	uint32_t number = cache.exit_count++;
	cache.exits[number] = exit;
	struct emitter e = { .at = (uint8_t *)cache_stub(number), .area = AREA_STUBS };
	emit_memory(&e, OP_STORE_IMMEDIATE, 0, FROM_GS(NO_REG, THREAD_EXIT));
	emit_u32(&e, number);
	emit_jump(&e, ALWAYS, cache.leave);
	cache_commit(&e);
	return number;
}

/* emit_link keeps the four bytes within a line of the processor's cache, so other threads see old or new. */
static void aim(const struct exit *exit, const uint8_t *code)
{
	int32_t distance = (int32_t)(code - exit->site);
	__asm__ volatile("movl %1, (%0)" : : "r"(exit->site - sizeof distance), "r"(distance) : "memory");
}

void cache_link(uint32_t number, struct trace *to)
{
	struct exit *exit = &cache.exits[number];
	int32_t distance;
	memcpy(&distance, exit->site - sizeof distance, sizeof distance);
	if (exit->site + distance != cache_stub(number))
		return;
	aim(exit, to->code);
	exit->next_incoming = to->incoming;
	to->incoming = number;
}

/* `successor` may be NULL. */
static void unlink_incoming(struct trace *trace, struct trace *successor)
{
	while (trace->incoming) {
		uint32_t number = trace->incoming;
		trace->incoming = cache.exits[number].next_incoming;
		aim(&cache.exits[number], cache_stub(number));
		if (successor)
			cache_link(number, successor);
	}
}

static uint64_t key_of(uint64_t pc, uint8_t version)
{
	return pc ^ (uint64_t)version << 56;
}

struct trace *cache_find(uint64_t pc, uint8_t version)
{
	struct trace **found = map_find(&cache.traces, &(uint64_t){ key_of(pc, version) });
	return found && !(*found)->retired && (*found)->shown.pc == pc ? *found : NULL;
}

static void note_page(struct trace *trace, uint64_t page)
{
	trace_list *list = map_put(&cache.pages, &page, NULL);
	if (!list->count || *VEC_LAST(list) != trace)
		VEC_PUSH(list, trace);
}

void cache_add(struct trace *trace, const struct dbt_insn *insns)
{
	struct trace **slot =
		map_put(&cache.traces, &(uint64_t){ key_of(trace->shown.pc, trace->shown.version) }, NULL);
	if (*slot) {
		(*slot)->retired = true;
		unlink_incoming(*slot, trace);
	}
	*slot = trace;
	uint64_t noted = 0;
	for (const struct dbt_insn *insn = insns; insn < insns + trace->shown.count; insn++) {
		if (PAGE_DOWN(insn->pc) != noted || insn == insns)
			note_page(trace, noted = PAGE_DOWN(insn->pc));
		if (PAGE_DOWN(insn_end(insn) - 1) != noted)
			note_page(trace, noted += PAGE_BYTES);
	}
}

/* Only hot traces have a sieve entry of their own, and only unchecked code becomes hot. */
void cache_retire(struct trace *trace)
{
	trace->retired = true;
	if (trace->sieve_entry)
		sieve_bypass(trace);
	unlink_incoming(trace, NULL);
}

static void invalidate_page(trace_list *list, bool keep_checked)
{
	size_t kept = 0;
	VEC_EACH(trace, list) {
		if (keep_checked && (*trace)->checked)
			unlink_incoming(*trace, NULL);
		else
			cache_retire(*trace);
		if (!(*trace)->retired)
			list->items[kept++] = *trace;
	}
	list->count = kept;
}

void cache_invalidate(uint64_t start, uint64_t end, bool keep_checked)
{
	if ((end - start) / PAGE_BYTES > cache.pages.count) {
		MAP_EACH(trace_list, list, &cache.pages)
			if (*(const uint64_t *)map_key_of(&cache.pages, list) - start < end - start)
				invalidate_page(list, keep_checked);
		return;
	}
	for (uint64_t page = start; page < end; page += PAGE_BYTES) {
		trace_list *list = map_find(&cache.pages, &page);
		if (list)
			invalidate_page(list, keep_checked);
	}
}

void dbt_translate_anew(void)
{
	cache_invalidate(0, UINT64_MAX, false);
}

static size_t least_room(void)
{
	size_t most = 0;
	for (size_t area = 0; area < AREA_COUNT; area++)
		most = MAX(most, cache.used[area]);
	for (size_t area = 0; area < AREA_STUBS; area++)
		most = MAX(most, cache.mark_count[area] * sizeof(struct mark));
	return AREA_SIZE - most;
}

static bool any_in_helper(void)
{
	DBT_EACH_THREAD(each)
	if (thread_of(each)->in_helper)
		return true;
	return false;
}

/* A thread in a helper will return into its trace, so the flush waits for a moment with none. */
bool cache_make_room(struct thread *thread)
{
	if (least_room() > AREA_SIZE / 4)
		return false;
	dbt_stop_others(&thread->client);
	if (any_in_helper()) {
		if (least_room() < TRACE_ROOM)
			process_stop(thread, "there is no room for more translated code");
		return false;
	}
	TELL_TOOL(flushing);
	MAP_EACH(trace_list, list, &cache.pages)
		VEC_FREE(list);
	map_free(&cache.pages);
	map_free(&cache.traces);
	arena_free(&cache.arena);
	start_afresh();
	DBT_EACH_THREAD(each)
	cache_forget_returns(thread_of(each));
	cache.generation++;
	return true;
}
