/* Puts the steps of one record through the simulator. */
#include "dbt/callgraph/internal.h"

struct charge {
	struct counter *counter;
	const struct step *step;
	bool weight;
};

static void count(struct charge c, enum step_count what, enum cost_kind total, uint64_t amount)
{
	if (!c.weight)
		return;
	c.counter->step_counts[(c.step - profiler.tables.steps) * STEP_COUNTS + what] += amount;
	c.counter->totals[total] += amount;
}

static void access_tlb(struct charge c, enum access access, uint64_t address, unsigned size)
{
	if (cache_model_misses(&c.counter->simulator.tlb[access != ACCESS_FETCH], address, size))
		count(c, STEP_TLB_MISSES, COST_FETCH_TLB_MISSES + access, 1);
}

static void miss_first_level(struct charge c, enum access access, uint64_t address, unsigned size)
{
	count(c, STEP_MISSES, COST_FETCH_MISSES + access, 1);
	if (cache_model_misses(&c.counter->simulator.last, address, size))
		count(c, STEP_LAST_MISSES, COST_LAST_FETCH_MISSES + access, 1);
}

static void access_all(struct charge c, enum access access, uint64_t address, unsigned size)
{
	if (profiler.config->simulation.tlbs)
		access_tlb(c, access, address, size);
	if (profiler.config->simulation.caches &&
	    cache_model_misses(&c.counter->simulator.first[access != ACCESS_FETCH], address, size))
		miss_first_level(c, access, address, size);
}

/* It is taken to run upwards. */
static void repeat(struct charge c, enum access access, uint64_t start, uint64_t times)
{
	uint64_t line = MIN(profiler.config->simulation.first_data.line, TLB_PAGE);
	count(c, STEP_REPETITIONS, COST_INSTRUCTIONS + access, times);
	for (uint64_t at = start, end = at + times * c.step->size; at < end; at = (at | (line - 1)) + 1)
		access_all(c, access, at, 1);
}

__attribute__((noinline)) static void take_rare_step(struct charge c, const uint64_t *words)
{
	const struct step *step = c.step;
	if (step->kind == STEP_REPEATED)
		repeat(c, step->access, words[0], words[1]);
	else if (step->kind == STEP_THREAD_LOCAL)
		access_all(c, step->access, c.counter->thread->fs + *words, step->size);
	else if (target_is_missed(&c.counter->simulator, step->address, *words))
		count(c, STEP_MISSES, COST_INDIRECT_MISSES, 1);
}

/* The last three are constants in the usual cases, which makes the loop much shorter. */
static inline __attribute__((always_inline)) const uint64_t *take_steps(struct counter *counter, uint32_t way,
									const uint64_t *words, bool weight,
									bool caches, bool tlbs, bool usual)
{
	const struct script *script = &profiler.tables.scripts[way];
	struct simulator *simulator = &counter->simulator;
	if (weight) {
		counter->totals[COST_READS] += script->reads;
		counter->totals[COST_WRITES] += script->writes;
		counter->totals[COST_BRANCHES] += script->branches;
		counter->totals[COST_INDIRECTS] += script->indirect;
	}
	const struct step *step = profiler.tables.steps + script->first_step,
			  *end = step + script->step_count;
	for (; step < end; words += step->words, step++) {
		struct charge c = { counter, step, weight };
		if (step->kind == STEP_ACCESS) {
			uint64_t address = step->address + (*words & -(uint64_t)step->words);
			size_t data = step->words;
			struct cache_model tlb = { simulator->tlb[data].lines, TLB_ENTRIES / TLB_WAYS - 1,
						   TLB_WAYS, __builtin_ctz(TLB_PAGE) };
			struct cache_model first = usual ? USUAL_FIRST_LEVEL(simulator->first[data].lines)
							 : simulator->first[data];
			if (tlbs && !cache_model_has_at_hand(&tlb, address, step->size))
				access_tlb(c, step->access, address, step->size);
			if (!caches || cache_model_has_at_hand(&first, address, step->size))
				continue;
			if (cache_model_misses(&first, address, step->size))
				miss_first_level(c, step->access, address, step->size);
		} else if (step->kind == STEP_BRANCH) {
			bool taken = step->taken != (step + 1 == end && script->turns);
			if (branch_is_missed(simulator, step->address, taken))
				count(c, STEP_MISSES, COST_BRANCH_MISSES, 1);
		} else {
			take_rare_step(c, words);
		}
	}
	return words;
}

const uint64_t *simulate(struct counter *counter, uint32_t way, const uint64_t *words, bool weight)
{
	const struct simulation *simulation = &profiler.config->simulation;
	if (!simulation->caches || !simulation->usual_first_level)
		return take_steps(counter, way, words, weight, simulation->caches, simulation->tlbs, false);
	return simulation->tlbs ? take_steps(counter, way, words, weight, true, true, true)
				: take_steps(counter, way, words, weight, true, false, true);
}
