#include "model/comparison.h"

#include <math.h>

#include "out/text.h"

/* The chance that noise is called a change anywhere in one table. */
#define FALSE_ALARMS 0.01

struct path_key {
	const char *name;
	uint64_t parent;
};

struct path_cost {
	uint32_t number;
	struct cost cost;
};

/* A bisection for the normal distribution's quantile, which libm lacks. */
double change_margin(struct change change, size_t tests)
{
	double low = 0, high = 10;
	while (high - low > 0.01) {
		double middle = (low + high) / 2;
		*(erfc(middle / M_SQRT2) * (double)MAX(tests, 1) > FALSE_ALARMS ? &low : &high) = middle;
	}
	return high * sqrt(change.variance);
}

bool change_is_real(struct change change, size_t tests)
{
	return fabs(change_size(change)) > MAX(change_margin(change, tests), 0.5);
}

/* The number of samples in some code has a variance of at most that number. Waits are timed, not sampled. */
static void change_add(const struct comparison *comparison, struct change *change, enum side side,
		       struct cost cost)
{
	double scale = comparison->scales[side];
	change->weight[side] += scale * (double)cost.weight;
	change->variance += scale * (double)(cost.weight - cost.off_cpu) * comparison->periods[side];
}

static double mean_period(const struct profile *profile, struct section section)
{
	struct cost sampled = { 0 };
	MAP_EACH(struct cost, cost, &profile->costs) {
		const struct profile_key *key = map_key_of(&profile->costs, cost);
		if (key->activity == ACTIVITY_RUNNING && section_holds(section, key))
			cost_add(&sampled, *cost);
	}
	bool exact = recording_run(profile->rec)->flags & RUN_EXACT;
	return exact || !sampled.count ? 0 : (double)sampled.weight / (double)sampled.count;
}

static unsigned *sides_with(struct comparison *comparison, const struct module *module)
{
	const char *id = module->build_id ? module->build_id : module->path;
	return map_put(&comparison->builds, &(uint64_t){ hash_bytes(id, strlen(id)) }, NULL);
}

/* A function without a symbol is named by its offset, which means nothing in another build. */
static const char *name_of(struct comparison *comparison, const struct function *function)
{
	if (!(function->flags & FUNCTION_UNNAMED) ||
	    *sides_with(comparison, function->module) == (1 << SIDES) - 1)
		return strpool_intern(&comparison->names, function->name);
	SCOPED(memory_drop) char *name = xasprintf("[%s]", text_basename(function->module->path));
	return strpool_intern(&comparison->names, name);
}

/* A stack counts once for a name's total, however many of its frames have that name. */
static void add_functions(struct comparison *comparison, enum side side, struct map *changes)
{
	const struct tree *tree = &comparison->trees[side];
	SCOPED(map_free) struct map counted_until = MAP_OF(const char *, uint32_t);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		const struct node *node = &tree->nodes.items[i];
		const struct row *owner = &tree->rows.items[node->owner];
		const char *name = name_of(comparison, node->function);
		uint32_t *until = map_put(&counted_until, &name, NULL);
		if (node->row && i >= *until) {
			struct function_change *change = map_put(changes, &name, NULL);
			change->name = name;
			change->function = node->function;
			change_add(comparison, &change->total, side, node->total);
			*until = node->end;
		}
		if (node->owner && node->own.weight) {
			name = name_of(comparison, owner->key.function);
			change_add(comparison,
				   &((struct function_change *)map_put(changes, &name, NULL))->self, side,
				   node->own);
		}
	}
}

static void index_paths(struct comparison *comparison)
{
	const struct tree *tree = &comparison->trees[BEFORE];
	SCOPED(memory_drop) uint32_t *numbers = xcalloc(tree->nodes.count, sizeof *numbers);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		const struct node *node = &tree->nodes.items[i];
		struct path_key key = { name_of(comparison, node->function), numbers[node->parent] };
		struct path_cost *path = map_put(&comparison->paths, &key, NULL);
		numbers[i] = path->number = path->number ? path->number : comparison->paths.count;
		cost_add(&path->cost, node->total);
	}
}

struct change comparison_follow(struct comparison *comparison, uint32_t *path, const struct function *callee,
				struct cost after)
{
	const struct path_cost *before =
		map_find(&comparison->paths, &(struct path_key){ name_of(comparison, callee), *path });
	struct change change = { 0 };
	if (before)
		change_add(comparison, &change, BEFORE, before->cost);
	change_add(comparison, &change, AFTER, after);
	*path = before ? before->number : UINT32_MAX;
	return change;
}

static int largest_first(const void *left, const void *right)
{
	const struct function_change *a = left, *b = right;
	int order = COMPARE(fabs(change_size(b->self)), fabs(change_size(a->self)));
	order = order ? order : COMPARE(fabs(change_size(b->total)), fabs(change_size(a->total)));
	return order ? order : strcmp(a->name, b->name);
}

void comparison_build(struct comparison *comparison, const struct profile *const profiles[SIDES],
		      const struct section sections[SIDES], bool hide_inlined, bool by_share)
{
	*comparison = (struct comparison){ .scales = { 1, 1 },
					   .builds = MAP_OF(uint64_t, unsigned),
					   .paths = MAP_OF(struct path_key, struct path_cost) };
	struct tree_shape shape = { .keys = SORT_SYMBOL,
				    .hide_inlined = hide_inlined,
				    .only_matching = true };
	struct tree *trees = comparison->trees;
	for (enum side side = BEFORE; side < SIDES; side++) {
		trees[side] = tree_build(profiles[side], sections[side], shape);
		for (size_t i = 1; i < trees[side].nodes.count; i++)
			if (trees[side].nodes.items[i].function->flags & FUNCTION_UNNAMED)
				*sides_with(comparison, trees[side].nodes.items[i].function->module) |=
					1 << side;
	}
	if (by_share && trees[BEFORE].total.weight)
		comparison->scales[BEFORE] =
			(double)trees[AFTER].total.weight / (double)trees[BEFORE].total.weight;

	SCOPED(map_free) struct map changes = MAP_OF(const char *, struct function_change);
	for (enum side side = BEFORE; side < SIDES; side++) {
		comparison->periods[side] =
			comparison->scales[side] * mean_period(profiles[side], sections[side]);
		change_add(comparison, &comparison->total, side, trees[side].total);
		add_functions(comparison, side, &changes);
	}
	MAP_EACH(struct function_change, change, &changes)
		if (change->name)
			VEC_PUSH(&comparison->functions, *change);
	VEC_SORT(&comparison->functions, largest_first);
	index_paths(comparison);
}

void comparison_free(struct comparison *comparison)
{
	for (enum side side = BEFORE; side < SIDES; side++)
		tree_free(&comparison->trees[side]);
	VEC_FREE(&comparison->functions);
	strpool_free(&comparison->names);
	map_free(&comparison->builds);
	map_free(&comparison->paths);
}
