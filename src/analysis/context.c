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
	VEC_PUSH(&finding->details, SAY(scene, "For %s of it, %s was waiting for the lock %s that this holds",
					figure_duration(lock->time).text, place ? place : "another thread",
					(const char *)lock->key));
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
	if (queued) {
		fact_seconds(finding, "queued_seconds", queued->time);
		VEC_PUSH(&finding->details,
			 SAY(scene, "For %s of it, the program's own threads were queueing for a CPU",
			     figure_duration(queued->time).text));
	}
}
