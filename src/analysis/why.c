/* Hands each piece of the critical path to the first cause that claims it. */
#include "analysis/cause.h"
#include "base/clock.h"

/* Parts of the wall time, in percent. */
enum {
	LEAST_REPORTED = 10,
	LEAST_BESIDE_IDLE = 2,
	LEAST_UNORDINARY = 15,
	LEAST_BLIND = 2
};

/* A handful of samples is no ground for an accusation. */
static const uint64_t least_evidence = 10 * MILLISECOND;

static void survey(struct scene *scene)
{
	VEC_EACH(piece, &scene->path->pieces)
		piece->own = stack_own_part(piece->is.stack);
	for (size_t i = 0; causes[i]; i++)
		if (causes[i]->survey)
			causes[i]->survey(scene);
}

static enum account_state account_state_of(const struct moment *is)
{
	static const enum account_state states[] = {
		[PIECE_USER] = ACCOUNT_USER,         [PIECE_KERNEL] = ACCOUNT_KERNEL,
		[PIECE_UNSAMPLED] = ACCOUNT_UNKNOWN, [PIECE_RUNNABLE] = ACCOUNT_RUNNABLE,
		[PIECE_BLOCKED] = ACCOUNT_BLOCKED,   [PIECE_UNKNOWN] = ACCOUNT_UNKNOWN,
	};
	return is->borrowed ? ACCOUNT_RUNNABLE : states[is->state];
}

static void finding_add(struct finding *finding, const struct piece *piece)
{
	finding->time += piece->time;
	VEC_PUSH(&finding->pieces, piece);
}

static void finding_free(struct finding *finding)
{
	VEC_FREE(&finding->pieces);
	VEC_FREE(&finding->details);
	VEC_FREE(&finding->evidence);
}

/* `claimed` has a place for each cause. */
static void claim_pieces(struct diagnosis *d, const struct scene *scene, struct finding *claimed)
{
	VEC_EACH(piece, &d->path.pieces) {
		const struct moment *is = &piece->is;
		size_t i = 0;
		while (causes[i] && !causes[i]->claims(scene, is))
			i++;
		if (is->state == PIECE_RUNNABLE && is->other_name && d->ending && !scene->quota &&
		    is->other_pid == d->ending->pid)
			d->displaced += piece->time;
		else if (causes[i])
			finding_add(&claimed[i], piece);
		else
			d->unexplained += piece->time;
		d->account[account_state_of(&piece->is)] += piece->time;
		if (piece->is.state == PIECE_KERNEL && stack_in_probe(piece->is.stack))
			d->probe_time += piece->time;
	}
}

static void fold_ordinary(struct diagnosis *d, struct finding *finding, struct finding *computing)
{
	bool stands_out = finding->time >= (d->wall - d->idle) / 100 * LEAST_UNORDINARY ||
			  finding->time > computing->time;
	if (stands_out && finding->time >= least_evidence)
		return;
	VEC_EACH(piece, &finding->pieces) {
		if (is_running(&(*piece)->is))
			finding_add(computing, *piece);
		else
			d->minor += (*piece)->time;
	}
	finding->time = 0;
}

static int by_weight(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	if (a->fatal != b->fatal)
		return COMPARE(b->fatal, a->fatal);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->cause, b->cause);
}

static void find_causes(struct diagnosis *d, const struct scene *scene)
{
	size_t count = 0, computing = 0;
	for (; causes[count]; count++)
		computing = causes[count] == &cause_cpu ? count : computing;
	struct finding *claimed = arena_alloc(&d->arena, count * sizeof *claimed);
	claim_pieces(d, scene, claimed);
	d->minor = d->displaced;
	for (size_t i = 0; i < count; i++)
		d->idle += causes[i] == &cause_idle ? claimed[i].time : 0;
	for (size_t i = 0; i < count; i++) {
		claimed[i].fatal = causes[i]->is_fatal && causes[i]->is_fatal(scene);
		if (causes[i]->ordinary && !claimed[i].fatal)
			fold_ordinary(d, &claimed[i], &claimed[computing]);
	}
	uint64_t largest = 0;
	for (size_t i = 0; i < count; i++)
		largest = MAX(largest, claimed[i].time);
	const uint64_t least =
		MAX((d->wall - d->idle) / 100 * LEAST_REPORTED, d->wall / 100 * LEAST_BESIDE_IDLE);

	for (size_t i = 0; i < count; i++) {
		struct finding *finding = &claimed[i];
		if (!finding->fatal && finding->time < MAX(MIN(least, largest), 1)) {
			d->minor += finding->time;
			finding_free(finding);
			continue;
		}
		finding->cause = causes[i]->name;
		if (!finding->fatal)
			finding_add_steps(scene, finding);
		/* Idleness leads only where there is next to nothing else. */
		bool yields =
			causes[i] == &cause_idle && finding->time < d->wall / 100 * (100 - LEAST_REPORTED);
		finding->weight = yields ? 0 : finding->time;
		causes[i]->explain(scene, finding);
		finding_add_context(scene, finding);
		VEC_PUSH(&d->findings, *finding);
	}
	VEC_SORT(&d->findings, by_weight);
}

static const void *key_cut(const struct piece *piece)
{
	return piece->is.stack && piece->is.stack->cut ? "" : NULL;
}

static const void *key_unnamed_module(const struct piece *piece)
{
	const struct function *function = key_own_function(piece);
	return function && function->flags & FUNCTION_UNNAMED && function->module->kind != MODULE_JIT
		       ? text_basename(function->module->path)
		       : NULL;
}

static void note_blind_spots(struct diagnosis *d, const struct scene *scene, struct recording *rec)
{
	SCOPED(vec_drop) piece_list all = { 0 };
	VEC_EACH(piece, &d->path.pieces)
		VEC_PUSH(&all, piece);
	const uint64_t least = MAX(d->wall / 100 * LEAST_BLIND, 1);

	if (d->path.deadlock_aside)
		VEC_PUSH(&d->blind_spots,
			 SAY(scene, "beside this work, %s is deadlocked in %s",
			     thread_label(scene, d->path.deadlock.items[0].thread),
			     place_label(scene, d->path.deadlock.items[0].wait.stack) ?: "unnamed code"));
	recording_warnings(rec, &d->blind_spots);
	ranking cut = rank(scene, &all, key_cut), unnamed = rank(scene, &all, key_unnamed_module);
	const struct runtime *nameless = nameless_runtime(scene, &all, least * 5);
	if (nameless)
		VEC_PUSH(&d->blind_spots, SAY(scene, "generated code has no names: %s", nameless->for_names));
	if (cut.count && cut.items[0].time >= least) {
		const char *remedy = runtime_of(cut.items[0].top->is.program)->for_stacks;
		remedy = remedy == any_runtime.for_stacks ? NULL : remedy;
		VEC_PUSH(&d->blind_spots,
			 SAY(scene, "stacks are cut for %s of the path%s%s",
			     figure_duration(cut.items[0].time).text, remedy ? ": " : "", remedy ?: ""));
	}
	if (unnamed.count && unnamed.items[0].time >= least * 5)
		VEC_PUSH(&d->blind_spots,
			 SAY(scene, "symbols are missing in %s: install debug symbols for names and lines",
			     list_keys(scene, unnamed)));
}

struct error *diagnose(struct recording *rec, const char *saved_as, struct diagnosis **out)
{
	if (!(recording_run(rec)->flags & RUN_CALLS))
		return error_hint(error_new("%s has no wake-ups or system calls, which why needs", saved_as),
				  "record with sonde why --save FILE; this one opens in sonde report");
	SCOPED(diagnosis_drop) struct diagnosis *d = NEW(struct diagnosis);
	TRY(timeline_build(rec, &d->timeline));
	TRY(path_find(d->timeline, &d->path));
	d->run = recording_run(rec);
	d->ending = d->timeline->ending.kind == EVENT_END ? &d->timeline->ending : NULL;
	d->program = d->path.root ? d->path.root->name : "";
	d->wall = d->path.wall;
	d->probe_time = d->timeline->ending.end.probe_time;

	struct scene scene = {
		.timeline = d->timeline, .path = &d->path, .saved_as = saved_as, .arena = &d->arena
	};
	survey(&scene);
	find_causes(d, &scene);
	note_blind_spots(d, &scene, rec);
	map_free(&scene.contended);
	map_free(&scene.gil_holders);
	*out = TAKE(d);
	return NULL;
}

void diagnosis_drop(struct diagnosis **owner)
{
	struct diagnosis *d = TAKE(*owner);
	if (!d)
		return;
	VEC_EACH(finding, &d->findings)
		finding_free(finding);
	VEC_FREE(&d->findings);
	VEC_FREE(&d->blind_spots);
	path_free(&d->path);
	timeline_drop(&d->timeline);
	arena_free(&d->arena);
	free(d);
}
