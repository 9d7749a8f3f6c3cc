/* Starting many short processes, or threads. */
#include "analysis/cause.h"

enum {
	MANY_PROCESSES = 20,
	MANY_THREADS = 500
};

static bool of_processes(const struct scene *scene)
{
	return scene->brief_processes >= MANY_PROCESSES &&
	       scene->brief_processes * 10 >= scene->brief_threads;
}

static void survey(struct scene *scene)
{
	VEC_EACH(process, &scene->timeline->processes)
		scene->brief_processes += process_is_brief(*process);
	VEC_EACH(thread, &scene->timeline->threads)
		scene->brief_threads += thread_is_brief(*thread);
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	if (!of_processes(scene) && scene->brief_threads < MANY_THREADS)
		return false;
	/* What a short process waits for is a cause of its own. */
	if (is->state == PIECE_BLOCKED || (is_waiting(is) && !is->inside && is->in_call))
		return false;
	if (is->brief || in_call_that(is, CALL_FORKS | CALL_EXECS | CALL_AWAITS_CHILD) ||
	    is->wait_flags & WAIT_JOIN)
		return true;
	/* After a fork, the parent too must copy each page that it writes to. */
	static const char *const copying[] = { "do_wp_page", NULL }, *const creating[] = { "pthread_create*",
											   "posix_spawn*",
											   "fork", NULL };
	return (is->state == PIECE_RUNNABLE && is->inside) || stack_kernel_find(is->stack, copying) ||
	       stack_runtime_find(is->stack, creating);
}

struct started {
	const char *name;
	uint64_t count;
};

static int by_count(const void *left, const void *right)
{
	const struct started *a = left, *b = right;
	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static const char *list_programs(const struct scene *scene, struct finding *finding)
{
	SCOPED(map_free) struct map counts = MAP_OF(const char *, uint64_t);
	VEC_EACH(process, &scene->timeline->processes)
		if (process_is_brief(*process))
			++*(uint64_t *)map_put(&counts, &(*process)->name, NULL);
	SCOPED(vec_drop) VEC(struct started) programs = { 0 };
	MAP_EACH(uint64_t, count, &counts)
		VEC_PUSH(&programs, { *(const char *const *)map_key_of(&counts, count), *count });
	VEC_SORT(&programs, by_count);

	const char *text = "";
	fact_mark(finding, FACT_LIST, "programs");
	for (size_t i = 0; i < MIN(programs.count, 4); i++) {
		fact_mark(finding, FACT_ROW, NULL);
		fact_text(finding, "name", programs.items[i].name);
		text = SAY(scene, "%s%s%s of %s", text, i ? ", " : "",
			   finding_count_seen(scene, finding, "count", programs.items[i].count),
			   programs.items[i].name);
		fact_mark(finding, FACT_ROW_END, NULL);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	return text;
}

/* Gives one of the commands, and what started most of them. */
static void name_starter(const struct scene *scene, struct finding *finding)
{
	struct tally {
		uint64_t count;
		const struct step *example;
	};
	SCOPED(map_free) struct map starters = MAP_OF(const struct step *, struct tally);
	VEC_EACH(process, &scene->timeline->processes) {
		const struct process *starter = (*process)->parent;
		if (!starter || !process_is_brief(*process) || (*process)->step == starter->step)
			continue;
		struct tally *tally = map_put(&starters, &starter->step, NULL);
		*tally = (struct tally){ tally->count + 1, (*process)->step };
	}
	const struct tally *most = NULL;
	MAP_EACH(struct tally, tally, &starters)
		most = !most || tally->count > most->count ? tally : most;
	if (!most || most->count < MANY_PROCESSES || !most->example || !most->example->parent)
		return;
	fact_text(finding, "example", most->example->label);
	VEC_PUSH(&finding->details, SAY(scene, "%s commands such as `%s` were run by %s",
					finding_count_seen(scene, finding, "examples", most->count),
					most->example->label, step_starters(scene, most->example)));
}

static void explain(const struct scene *scene, struct finding *finding)
{
	/* The place to look is the one that starts them, which need not be on the path for long. */
	piece_list starting = { .items = arena_alloc(scene->arena,
						     scene->path->pieces.count * sizeof(void *)) };
	VEC_EACH(piece, &scene->path->pieces)
		if (!piece->is.brief && in_call_that(&piece->is, CALL_FORKS))
			starting.items[starting.count++] = piece;
	finding_locate(scene, finding, starting.count ? &starting : &finding->pieces);

	if (of_processes(scene)) {
		const char *count = finding_count_seen(scene, finding, "processes", scene->brief_processes);
		finding->summary =
			SAY(scene, "Starting %s short processes: %s", count, list_programs(scene, finding));
		finding->advice = "Do the work within one process, or give each process many items.";
		name_starter(scene, finding);
		if (scene->path->of_service)
			finding->advice = "Keep the workers for many requests, and have clients keep their "
					  "connections.";
		else if (finding_add_breadth(scene, finding) == BREADTH_NARROW)
			finding->advice = "Do the work within one process, give each process many items, or "
					  "run several at once.";
	} else {
		finding->summary = SAY(scene, "Starting %s short threads",
				       finding_count_seen(scene, finding, "threads", scene->brief_threads));
		finding->advice = "Keep a pool of threads, and hand the work to those.";
	}
	finding->next = next_reading(scene, "report --wall --sort comm");
}

const struct cause cause_spawn_storm = {
	.name = "spawn-storm",
	.survey = survey,
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
