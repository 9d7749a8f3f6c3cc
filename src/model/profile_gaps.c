#include "model/profile_gaps.h"

#include "model/runtimes.h"
#include "out/text.h"

enum {
	NAMES_LISTED = 4,
	HOT_PERCENT = 5
};

struct tally {
	const char *name;
	uint64_t weight;
};

struct census {
	const struct runtime *runtime;
	uint64_t cut_in_jit;
	uint64_t whole, cut, stackless_waits, unnamed_jit, unmapped;
	bool stray_callers, waits_have_stacks;
	bool named_late; /* When the file is read, as a perf.data is. */
	uint64_t unoptimised;
	struct map unnamed_modules, unoptimised_functions; /* From a name to struct tally. */
	VEC(bool) seen;                                    /* By the id of a stack. */
};

static void tally_add(struct map *tallies, const char *name, uint64_t weight)
{
	struct tally *tally = map_put(tallies, &name, NULL);
	*tally = (struct tally){ name, tally->weight + weight };
}

/* Where not even the starts of functions are known, all the code has one name in brackets. */
static void tally_unnamed(struct census *census, const struct function *function, uint64_t weight)
{
	bool unnamed = function->flags & FUNCTION_UNNAMED || function->name[0] == '[';
	if (!unnamed || function->module->kind == MODULE_SCRIPT || function->flags & FUNCTION_CUT_MARK)
		return;
	if (function->module->kind == MODULE_JIT)
		census->unnamed_jit += weight;
	else if (function->module->kind == MODULE_UNKNOWN)
		census->unmapped += weight;
	else
		tally_add(&census->unnamed_modules, text_basename(function->module->path), weight);
}

static void note_runtime(struct census *census, const struct module *module)
{
	if (census->runtime == &any_runtime)
		census->runtime = runtime_of(module->path);
}

static bool is_cut_in_jit(const struct stack *stack)
{
	if (!stack || !stack->cut)
		return false;
	while (stack->depth > 2)
		stack = stack->caller;
	return stack->frame->function->module->kind == MODULE_JIT;
}

static void tally_callers(struct census *census, const struct stack *stack)
{
	while (stack && census->seen.count <= stack->id)
		VEC_PUSH(&census->seen, false);
	for (; stack && !census->seen.items[stack->id]; stack = stack->caller) {
		census->seen.items[stack->id] = true;
		const struct function *caller = stack->caller ? stack->caller->frame->function : NULL;
		census->stray_callers |= caller && caller->module->kind == MODULE_UNKNOWN &&
					 !(caller->flags & FUNCTION_CUT_MARK);
		tally_unnamed(census, stack->frame->function, 0);
		note_runtime(census, stack->frame->function->module);
	}
}

static void count_stack(struct census *census, const struct profile_key *key, uint64_t weight)
{
	census->whole += weight;
	census->cut += key->stack && key->stack->cut ? weight : 0;
	census->cut_in_jit += is_cut_in_jit(key->stack) ? weight : 0;
	census->stackless_waits += !key->stack && key->activity != ACTIVITY_RUNNING ? weight : 0;
	census->waits_have_stacks |= key->stack && key->activity != ACTIVITY_RUNNING;

	tally_callers(census, key->stack);
	const struct stack *top = profile_key_level(key);
	if (!top)
		return;
	const struct function *function = top->frame->function;
	tally_unnamed(census, function, weight);
	if (function->flags & FUNCTION_UNOPTIMISED && key->activity == ACTIVITY_RUNNING && !key->fields) {
		census->unoptimised += weight;
		tally_add(&census->unoptimised_functions, function->name, weight);
	}
}

static int heaviest_first(const void *a, const void *b)
{
	const struct tally *left = a, *right = b;
	int order = COMPARE(right->weight, left->weight);
	return order ? order : strcmp(left->name, right->name);
}

/* A share that is not nothing never reads as 0.0%. */
static const char *share_text(struct arena *arena, uint64_t part, uint64_t whole)
{
	double percent = percent_of(part, whole);
	return percent < 0.05 ? "under 0.1%" : arena_printf(arena, "%.1f%%", percent);
}

static const char *list_text(struct arena *arena, const struct map *tallies, uint64_t whole)
{
	SCOPED(vec_drop) VEC(struct tally) sorted = { 0 };
	SCOPED(buffer_free) struct buffer list = { 0 };
	MAP_EACH(struct tally, tally, tallies)
		VEC_PUSH(&sorted, *tally);
	VEC_SORT(&sorted, heaviest_first);
	for (size_t i = 0; i < MIN(sorted.count, NAMES_LISTED); i++) {
		const struct tally *tally = &sorted.items[i];
		buffer_printf(&list, "%s%s (%s)", i ? ", " : "", tally->name,
			      tally->weight ? share_text(arena, tally->weight, whole) : "callers only");
	}
	if (sorted.count > NAMES_LISTED)
		buffer_printf(&list, " and %zu more", sorted.count - NAMES_LISTED);
	return arena_printf(arena, "%s", buffer_text(&list));
}

static void describe_generated_code(struct gaps *gaps, const struct census *census)
{
	if (census->unnamed_jit)
		gaps_add(gaps, "%s of the profile is generated code with no names: %s",
			 share_text(&gaps->arena, census->unnamed_jit, census->whole),
			 census->runtime->for_names);
	if (percent_of(census->cut_in_jit, census->whole) >= HOT_PERCENT && census->runtime->for_stacks)
		gaps_add(gaps, "%s of the profile has stacks that end in generated code: %s",
			 share_text(&gaps->arena, census->cut_in_jit, census->whole),
			 census->runtime->for_stacks);
}

static void describe(struct gaps *gaps, const struct census *census)
{
	struct arena *arena = &gaps->arena;
	if (census->cut)
		gaps_add(gaps,
			 "%s of the profile has cut stacks, which count under [cut stack] and not for their "
			 "outer callers",
			 share_text(arena, census->cut, census->whole));
	if (census->stackless_waits)
		gaps_add(gaps, "%s of the profile is time off the CPU with no stack%s",
			 share_text(arena, census->stackless_waits, census->whole),
			 census->waits_have_stacks ? "" : ": record as root to get those stacks");
	if (census->unnamed_modules.count)
		gaps_add(gaps, "symbols are missing in %s: install debug symbols%s",
			 list_text(arena, &census->unnamed_modules, census->whole),
			 census->named_late ? "" : " and record again");
	if (census->unmapped)
		gaps_add(gaps,
			 "%s of the profile is [unknown]: the recording does not tell what was mapped there",
			 share_text(arena, census->unmapped, census->whole));
	describe_generated_code(gaps, census);
	if (census->stray_callers)
		gaps_add(gaps, "some stacks lead to [unknown] callers, as those of perf record -g do in code "
			       "without frame pointers: sonde record needs none");
	if (percent_of(census->unoptimised, census->whole) >= HOT_PERCENT)
		gaps_add(gaps, "hot code was built with -O0: %s; build with -O2 before tuning it",
			 list_text(arena, &census->unoptimised_functions, census->whole));
}

struct gaps gaps_find(const struct profile *profile, const section_list *sections)
{
	struct census census = {
		.runtime = &any_runtime,
		.named_late = recording_run(profile->rec)->flags & RUN_IMPORTED,
		.unnamed_modules = MAP_OF(const char *, struct tally),
		.unoptimised_functions = MAP_OF(const char *, struct tally),
	};
	MAP_EACH(struct cost, cost, &profile->costs) {
		const struct profile_key *key = map_key_of(&profile->costs, cost);
		VEC_EACH(section, sections)
			if (key->comm && section_holds(*section, key))
				count_stack(&census, key, sections->count > 1 ? cost->count : cost->weight);
	}
	struct gaps gaps = { 0 };
	recording_warnings(profile->rec, &gaps.sentences);
	describe(&gaps, &census);
	map_free(&census.unnamed_modules);
	map_free(&census.unoptimised_functions);
	VEC_FREE(&census.seen);
	return gaps;
}

void gaps_add(struct gaps *gaps, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *sentence = xvasprintf(format, args);
	va_end(args);
	VEC_PUSH(&gaps->sentences, arena_strndup(&gaps->arena, sentence, strlen(sentence)));
}

void gaps_free(struct gaps *gaps)
{
	VEC_FREE(&gaps->sentences);
	arena_free(&gaps->arena);
}
