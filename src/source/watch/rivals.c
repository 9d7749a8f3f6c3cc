/* Guesses who had a CPU that a watched thread wanted: a thread outside the tree that is runnable there. */
#include "os/proc.h"
#include "source/watch/internal.h"

/* The search rests this many times as long as it took. */
enum {
	REST_FACTOR = 40
};

static const uint64_t own_round_max = 500 * MICROSECOND;

static void add_if_runnable(struct watch *watch, pid_t pid, pid_t tid, const struct task_facts *facts)
{
	if (facts->state == 'R' && tid != gettid())
		VEC_PUSH(&watch->rivals, { person_of(pid, tid, facts->comm), facts->cpu });
}

static void add_threads(struct watch *watch, pid_t pid)
{
	SCOPED(vec_drop) pid_list tids = { 0 };
	struct task_facts facts;
	folder_numbers(&tids, "/proc/%d/task", pid);
	VEC_EACH(tid, &tids)
		if (task_facts(pid, *tid, &facts))
			add_if_runnable(watch, pid, *tid, &facts);
}

static void search(struct watch *watch)
{
	SCOPED(vec_drop) pid_list pids = { 0 };
	SCOPED(map_free) struct map before = watch->rival_times;
	uint64_t began = clock_own_thread();
	watch->rival_times = MAP_OF(uint32_t, uint64_t);
	watch->rivals.count = 0;
	folder_numbers(&pids, "/proc");
	VEC_EACH(pid, &pids) {
		struct task_facts facts;
		/* A child of the tree may be too new to be known. */
		if (watched_find(watch, *pid) || !task_facts(*pid, 0, &facts) ||
		    watched_find(watch, facts.parent))
			continue;
		const uint64_t *known = map_find(&before, pid), used = facts.user_time + facts.kernel_time;
		*(uint64_t *)map_put(&watch->rival_times, pid, NULL) = used;
		if (facts.threads == 1)
			add_if_runnable(watch, *pid, *pid, &facts);
		else if (*pid == getpid() || (known && *known != used))
			add_threads(watch, *pid);
	}
	watch->rivals_due = clock_now() + (clock_own_thread() - began) * REST_FACTOR;
}

const struct person *rivals_pick(struct watch *watch, uint32_t cpu)
{
	if (clock_now() >= watch->rivals_due)
		search(watch);
	size_t count = 0;
	VEC_EACH(rival, &watch->rivals)
		count += rival->cpu == cpu;
	size_t chosen = count ? watch->rival_turn++ % count : 0;
	VEC_EACH(rival, &watch->rivals)
		if (rival->cpu == cpu && chosen-- == 0)
			return &rival->who;
	return NULL;
}

static bool recorder_ran(const struct watch *watch, uint32_t cpu, uint64_t from, uint64_t to)
{
	for (size_t i = 0; i < ROUNDS_KEPT; i++)
		if (watch->rounds[i].cpu == cpu && watch->rounds[i].time >= from &&
		    watch->rounds[i].time <= to)
			return true;
	return false;
}

struct party rivals_blame(struct watch *watch, const struct event *enter, uint64_t since, bool certain)
{
	const struct party recorder = { getpid(), getpid(), "sonde", false };
	bool own = watch->config.perf && recorder_ran(watch, enter->cpu, since, enter->time);
	if (own && enter->time - since <= own_round_max)
		return recorder;
	const struct person *rival = rivals_pick(watch, enter->cpu);
	if (rival)
		return party_of(watch, rival);
	if (own)
		return recorder;
	return certain ? (struct party){ UINT32_MAX, UINT32_MAX, "something unseen", false }
		       : (struct party){ 0 };
}
