/* A wait inside the tree counts as whatever ended it. The user should still hear that there was one. */
#include "analysis/cause.h"

static const void *key_held_lock(const struct piece *piece)
{
	return piece->is.held_lock;
}

/* Only source lines make this worth saying. */
static const void *key_main_waiter(const struct piece *piece)
{
	const struct stack *own = stack_own_part(piece->is.main_waiter);
	return own && own->frame->line ? own->frame : NULL;
}

static const void *key_borrowed(const struct piece *piece)
{
	return piece->is.borrowed ? "" : NULL;
}

/* The largest group under a key, if it is a fair part of the finding. */
static const struct ranked *notable(const struct scene *scene, const struct finding *finding, piece_key key)
{
	ranking groups = rank(scene, &finding->pieces, key);
	return groups.count && groups.items[0].time >= MAX(finding->time / 4, 1) ? &groups.items[0] : NULL;
}

static void add_lock(const struct scene *scene, struct finding *finding, const struct ranked *lock)
{
	const char *place = place_label(scene, lock->top->is.lock_waiter);
	fact_text(finding, "holding_lock", lock->key);
	fact_text(finding, "lock_waiter", place);
	VEC_PUSH(&finding->details, SAY(scene, "For %s of it, %s was waiting for %s that this holds",
					figure_duration(lock->time).text, place ? place : "another thread",
					lock_label(scene, lock->key)));
}

static const void *key_nameless_runtime(const struct piece *piece)
{
	if (!piece->own || !frame_is_nameless_jit(piece->own->frame))
		return NULL;
	const struct runtime *runtime = runtime_of(piece->is.program);
	for (const struct stack *level = piece->is.stack; level && runtime == &any_runtime;
	     level = level->caller)
		runtime = runtime_of(level->frame->function->module->path);
	return runtime;
}

const struct runtime *nameless_runtime(const struct scene *scene, const piece_list *pieces, uint64_t least)
{
	ranking runtimes = rank(scene, pieces, key_nameless_runtime);
	return runtimes.count && runtimes.items[0].time >= least ? runtimes.items[0].key : NULL;
}

/* Without names, only the thread says which part of the program this is. */
static void add_generated_code(const struct scene *scene, struct finding *finding)
{
	const struct runtime *runtime = nameless_runtime(scene, &finding->pieces, finding->time / 2);
	if (!runtime)
		return;
	finding->thread = total_of(scene, &finding->pieces).top->thread;
	fact_text(finding, "thread", finding->thread->name);
	if (strcmp(finding->cause, cause_cpu.name) == 0)
		finding->advice = SAY(scene, "To see which functions are hot, %s.", runtime->for_names);
}

void finding_add_context(const struct scene *scene, struct finding *finding)
{
	const struct ranked *lock = notable(scene, finding, key_held_lock),
			    *waiter = notable(scene, finding, key_main_waiter);
	const struct ranked *queued = notable(scene, finding, key_borrowed);
	bool about_waiters = strcmp(finding->cause, "lock") == 0 || strcmp(finding->cause, "deadlock") == 0 ||
			     strcmp(finding->cause, "gil") == 0;

	if (lock && !about_waiters) {
		add_lock(scene, finding, lock);
	} else if (waiter && !about_waiters) {
		const char *place = frame_label(scene->arena, waiter->key);
		bool guessed = waiter->top->is.main_guessed;
		fact_text(finding, guessed ? "main_idles_in" : "awaited_in", place);
		VEC_PUSH(&finding->details,
			 guessed ? SAY(scene,
				       "Meanwhile the main thread waits in %s, perhaps for something else",
				       place)
				 : SAY(scene, "The main thread waits for this in %s", place));
	}
	add_generated_code(scene, finding);
	if (queued) {
		fact_seconds(finding, "queued_seconds", queued->time);
		VEC_PUSH(&finding->details,
			 SAY(scene, "For %s of it, the program's own threads were queueing for a CPU",
			     figure_duration(queued->time).text));
	}
}
