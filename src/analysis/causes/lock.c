/* Contending for a lock, or waiting for one that is held outside the tree. */
#include <sys/syscall.h>

#include "analysis/cause.h"

/* A lock that nobody else wants costs a little too, but that is not contention. */
enum {
	CONTENDED_WAITS = 20,
	WAITERS_SHOWN = 3
};

static bool in_lock_code(const struct scene *scene, const struct stack *stack)
{
	static const char *const sleeping[] = { "pthread_mutex_*",   "pthread_rwlock_*",
						"pthread_cond_*",    "pthread_barrier_*",
						"__pthread_mutex_*", "__lll_lock*",
						"lll_mutex_*",       "sem_wait*",
						"sem_post*",         "mtx_*",
						"*std::sys::sync::", "*std::sys::unix::locks::",
						"std::mutex::*",     NULL };
	static const char *const spinning[] = { "pthread_spin_*", "pthread_mutex_trylock", "sem_trywait",
						NULL };
	/* The JVM makes a monitor only where threads meet. */
	static const char *const monitors[] = { "ObjectMonitor::enter*", "ObjectMonitor::exit*", NULL };
	return stack_runtime_find(stack, monitors) ||
	       (scene->futex_waits >= CONTENDED_WAITS && stack_runtime_find(stack, sleeping)) ||
	       (scene->timeline->threads.count > 1 && stack_runtime_find(stack, spinning));
}

static bool is_locking(const struct scene *scene, const struct moment *is)
{
	if (!is_running(is) && !is_waiting(is))
		return false;
	if (in_call_that(is, CALL_FUTEX) || is->wait_flags & WAIT_MUTEX ||
	    (is->in_call && (is->call == SYS_semop || is->call == SYS_semtimedop)))
		return !(is->wait_flags & WAIT_JOIN);
	return is_running(is) && in_lock_code(scene, is->stack);
}

struct function_time {
	uint64_t locking, all;
};

static void survey(struct scene *scene)
{
	bool mutex_contended = false;
	MAP_EACH(struct futex_total, futex, &scene->timeline->futexes) {
		scene->futex_waits += futex->waits;
		mutex_contended |= futex->mutex && futex->waits >= CONTENDED_WAITS;
	}
	scene->contended = MAP_OF(const void *, struct function_time);
	VEC_EACH(piece, &scene->path->pieces) {
		const void *function = key_own_function(piece);
		if (!mutex_contended || !function || !is_running(&piece->is))
			continue;
		struct function_time *time = map_put(&scene->contended, &function, NULL);
		time->all += piece->time;
		time->locking += is_locking(scene, &piece->is) ? piece->time : 0;
	}
}

/* Where locking takes a large part of a function, the rest of it is slow for the same reason: it runs in one
 * thread at a time, and its data moves from CPU to CPU with the lock. */
static bool is_serialised(const struct scene *scene, const struct moment *is)
{
	const struct stack *own =
		scene->contended.count && is->state == PIECE_USER ? stack_own_part(is->stack) : NULL;
	const struct function_time *time = own ? map_find(&scene->contended, &own->frame->function) : NULL;
	return time && time->locking >= time->all / 4;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	return is_locking(scene, is) || is_serialised(scene, is);
}

static const void *key_blocked(const struct piece *piece)
{
	return piece->is.state == PIECE_BLOCKED ? "" : NULL;
}

/* The one that was waited for most often: an idle pool waits long, but seldom. */
static const struct futex_total *most_contended(const struct scene *scene)
{
	const struct futex_total *best = NULL;
	MAP_EACH(struct futex_total, futex, &scene->timeline->futexes)
		if (!best || futex->waits * (futex->mutex ? 2 : 1) > best->waits * (best->mutex ? 2 : 1))
			best = futex;
	return best;
}

static void explain_contention(const struct scene *scene, struct finding *finding)
{
	const struct futex_total *futex = most_contended(scene);
	finding_locate(scene, finding, &finding->pieces);
	finding->advice =
		"Take the lock less often: do more for each turn, or give each thread its own data.";
	if (!futex || futex->waits < CONTENDED_WAITS) {
		finding->summary = "Threads contend for a lock that they spin on";
		return;
	}
	finding->summary = SAY(scene, "Threads contend for %s: they slept on it %s times",
			       futex->mutex ? lock_label(scene, futex->name)
					    : SAY(scene, "the lock or condition %s", futex->name),
			       finding_count(scene, finding, "waits", futex->waits));
	fact_text(finding, "lock", futex->name);
	uint64_t around = 0;
	VEC_EACH(piece, &finding->pieces)
		around += is_locking(scene, &(*piece)->is) ? 0 : (*piece)->time;
	fact_seconds(finding, "around_lock_seconds", around);
	if (around >= finding->time / 10)
		VEC_PUSH(&finding->details,
			 SAY(scene, "%s of it is locking, and %s the function that takes the lock",
			     figure_duration(finding->time - around).text, figure_duration(around).text));
	const char *waiter = thread_label(scene, futex->waiter),
		   *place = place_label(scene, futex->waiter_stack);
	const char *holder = futex->holder ? thread_label(scene, futex->holder) : NULL;
	fact_text(finding, "waiter", waiter);
	fact_text(finding, "waiter_function", place);
	fact_text(finding, "holder", holder);
	if (holder)
		VEC_PUSH(&finding->details, SAY(scene, "At worst, %s waited %s for %s", waiter,
						figure_duration(futex->longest).text, holder));
}

static const void *key_thread(const struct piece *piece)
{
	return piece->thread;
}

/* Only the runtime knows who holds such a lock. */
static void explain_nameless(const struct scene *scene, struct finding *finding, const piece_list *blocked,
			     const char *count)
{
	const struct piece *top = total_of(scene, blocked).top;
	const uint32_t pid = top->thread->process->pid;
	finding->summary = SAY(scene, "Waiting for %s that was not released: %s", top->is.object_name, count);
	ranking waiters = rank(scene, blocked, key_thread);
	for (size_t i = 0; i < MIN(waiters.count, WAITERS_SHOWN); i++)
		VEC_PUSH(&finding->details,
			 SAY(scene, "%s waits", thread_label(scene, waiters.items[i].key)));
	if (top->is.object_name == java_monitor)
		finding->advice = SAY(
			scene, "This may be a deadlock: jstack %u names the holders, and any cycle.", pid);
	else if (top->is.idiom == IDIOM_ROW_LOCK)
		finding->advice = SAY(scene,
				      "Another transaction holds it, perhaps an idle one: "
				      "SELECT pg_blocking_pids(%u) names it.",
				      pid);
	else
		finding->advice = "The holder is not watched: attach to the whole server.";
}

static void explain_wait(const struct scene *scene, struct finding *finding, const piece_list *blocked)
{
	struct ranked waits = total_of(scene, blocked);
	const struct moment *is = &waits.top->is;
	const char *name = is->object_name ? is->object_name : "a semaphore";
	fact_text(finding, "lock", name);
	fact_text(finding, "waiter", thread_label(scene, waits.top->thread));
	const char *holder = finding_other(scene, finding, blocked, "holder"),
		   *count = finding_waits(scene, finding, &waits);
	finding_locate(scene, finding, blocked);
	if (holder) {
		finding->summary = SAY(scene, "Waiting for %s, which %s holds: %s", lock_label(scene, name),
				       holder, count);
		finding->advice = "Find out why the holder keeps the lock for so long.";
		finding->next = next_other(scene, blocked);
	} else if (lock_is_nameless(is->object_name)) {
		explain_nameless(scene, finding, blocked, count);
	} else {
		finding->summary = SAY(scene, "Waiting on the %s %s, which no watched thread released: %s",
				       is->wait_flags & WAIT_MUTEX ? "lock" : "condition", name, count);
		finding->advice = "Find out who should release or signal it, and why that did not happen.";
	}
}

static void explain(const struct scene *scene, struct finding *finding)
{
	piece_list blocked = pieces_with(scene, &finding->pieces, key_blocked, "");
	finding->next = next_reading(scene, "report --off-cpu");
	if (total_of(scene, &blocked).time > finding->time / 2)
		explain_wait(scene, finding, &blocked);
	else
		explain_contention(scene, finding);
}

const struct cause cause_lock = {
	.name = "lock",
	.survey = survey,
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
