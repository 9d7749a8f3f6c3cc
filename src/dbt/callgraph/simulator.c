#include "dbt/callgraph/simulator.h"

#include "base/alloc.h"

enum {
	LINE_MIN = 16,
	SIZE_MAX_BYTES = 1 << 30
};

static bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}

static struct error *geometry_parse(const char *text, struct geometry *out)
{
	unsigned long numbers[3];
	const char *at = text;
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		char *end;
		numbers[i] = strtoul(at, &end, 10);
		if (!numbers[i] || numbers[i] > SIZE_MAX_BYTES ||
		    *end != (i + 1 < COUNT_OF(numbers) ? ',' : '\0'))
			return error_usage(
				"'%s' is not SIZE,WAYS,LINE in bytes, up to 1 GiB, like " FIRST_LEVEL_PRESET,
				text);
		at = end + 1;
	}
	*out = (struct geometry){ numbers[0], numbers[1], numbers[2] };
	uint64_t set_size = (uint64_t)out->ways * out->line;
	if (!is_power_of_two(out->line) || out->line < LINE_MIN)
		return error_usage("the line size in '%s' must be a power of two, from %d", text, LINE_MIN);
	if (out->size % set_size || !is_power_of_two(out->size / set_size))
		return error_usage("the number of sets in '%s', SIZE / WAYS / LINE, must be a power of two",
				   text);
	return NULL;
}

struct error *simulation_set_caches(struct simulation *simulation, const char *first_code,
				    const char *first_data, const char *last)
{
	simulation->usual_first_level = !first_code && !first_data;
	TRY(geometry_parse(first_code ?: FIRST_LEVEL_PRESET, &simulation->first_code));
	TRY(geometry_parse(first_data ?: FIRST_LEVEL_PRESET, &simulation->first_data));
	return geometry_parse(last ?: LAST_LEVEL_PRESET, &simulation->last);
}

static struct cache_model cache_model_new(struct geometry geometry)
{
	return (struct cache_model){
		.lines = xcalloc(geometry.size / geometry.line, sizeof(uint64_t)),
		.set_mask = geometry.size / geometry.line / geometry.ways - 1,
		.ways = geometry.ways,
		.line_bits = __builtin_ctz(geometry.line),
	};
}

void simulator_init(struct simulator *simulator, const struct simulation *simulation)
{
	const struct geometry tlb = { TLB_ENTRIES * TLB_PAGE, TLB_WAYS, TLB_PAGE };
	*simulator = (struct simulator){
		.first = { cache_model_new(simulation->first_code), cache_model_new(simulation->first_data) },
		.tlb = { cache_model_new(tlb), cache_model_new(tlb) },
		.last = cache_model_new(simulation->last),
		.confidence = xcalloc(PREDICTOR_SLOTS, sizeof *simulator->confidence),
		.targets = xcalloc(TARGET_SLOTS, sizeof *simulator->targets),
	};
}

void simulator_free(struct simulator *simulator)
{
	for (size_t i = 0; i < COUNT_OF(simulator->first); i++) {
		free(simulator->first[i].lines);
		free(simulator->tlb[i].lines);
	}
	free(simulator->last.lines);
	free(simulator->confidence);
	free(simulator->targets);
	*simulator = (struct simulator){ 0 };
}

bool simulation_has(const struct simulation *simulation, enum cost_kind count)
{
	if (count >= COST_FETCH_TLB_MISSES)
		return simulation->tlbs;
	if (count >= COST_BRANCHES)
		return simulation->branches;
	if (count >= COST_FETCH_MISSES)
		return simulation->caches;
	return count == COST_INSTRUCTIONS || simulation->caches || simulation->tlbs;
}

const char *count_name(enum cost_kind count)
{
	static const char *const names[COST_KINDS] = { "Ir",   "Dr",   "Dw",   "I1mr", "D1mr", "D1mw",
						       "ILmr", "DLmr", "DLmw", "Bc",   "Bcm",  "Bi",
						       "Bim",  "ITmr", "DTmr", "DTmw" };
	return names[count];
}

#define ONE(count) COST_BIT(COST_##count)
#define BRANCHES (ONE(BRANCHES) | ONE(INDIRECTS))
#define LAST_LEVEL (ONE(FETCH_MISSES) | ONE(READ_MISSES) | ONE(WRITE_MISSES))

const struct measure_desc measures[] = {
	{ "instructions", ONE(INSTRUCTIONS), 0, true },
	{ "branches", BRANCHES, 0, false },
	{ "branch-misses", ONE(BRANCH_MISSES) | ONE(INDIRECT_MISSES), BRANCHES, true },
	{ "L1-icache-load-misses", ONE(FETCH_MISSES), ONE(INSTRUCTIONS), true },
	{ "L1-dcache-loads", ONE(READS), 0, false },
	{ "L1-dcache-load-misses", ONE(READ_MISSES), ONE(READS), true },
	{ "L1-dcache-stores", ONE(WRITES), 0, false },
	{ "L1-dcache-store-misses", ONE(WRITE_MISSES), ONE(WRITES), true },
	{ "cache-references", LAST_LEVEL, 0, false },
	{ "cache-misses", ONE(LAST_FETCH_MISSES) | ONE(LAST_READ_MISSES) | ONE(LAST_WRITE_MISSES), LAST_LEVEL,
	  true },
	{ "LLC-loads", ONE(READ_MISSES), 0, false },
	{ "LLC-load-misses", ONE(LAST_READ_MISSES), ONE(READ_MISSES), false },
	{ "LLC-stores", ONE(WRITE_MISSES), 0, false },
	{ "LLC-store-misses", ONE(LAST_WRITE_MISSES), ONE(WRITE_MISSES), false },
	{ "iTLB-load-misses", ONE(FETCH_TLB_MISSES), ONE(INSTRUCTIONS), false },
	{ "dTLB-loads", ONE(READS), 0, false },
	{ "dTLB-load-misses", ONE(READ_TLB_MISSES), ONE(READS), true },
	{ "dTLB-stores", ONE(WRITES), 0, false },
	{ "dTLB-store-misses", ONE(WRITE_TLB_MISSES), ONE(WRITES), true },
	{ 0 },
};

bool measure_is_known(const struct measure_desc *measure, const struct simulation *simulation)
{
	return simulation_has(simulation, __builtin_ctz(measure->counts));
}

uint64_t counts_sum(const uint64_t *costs, uint32_t counts)
{
	uint64_t sum = 0;
	for (; counts; counts &= counts - 1)
		sum += costs[__builtin_ctz(counts)];
	return sum;
}
