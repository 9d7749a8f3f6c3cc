/* Guesses who ended a wait: of the threads that could have, one that had just stopped running, or else the
 * one that ran last. */
#include <linux/futex.h>

#include "out/text.h"
#include "source/watch/internal.h"
#include "syscall/table.h"

/* A thread that hands work over most often stops running this soon. */
static const uint64_t hand_over_time = 200 * MICROSECOND;

struct runner *runners_note(struct watch *watch, const struct watched *thread, uint64_t left)
{
	struct runner *runners = watch->runners;
	size_t place = 0;
	while (place < RUNNERS_KEPT - 1 && runners[place].who.tid != thread->tid)
		place++;
	uint64_t told_parent = runners[place].who.tid == thread->tid ? runners[place].told_parent : 0;
	memmove(runners + 1, runners, place * sizeof *runners);
	runners[0] = (struct runner){ person_of(thread->pid, thread->tid, thread->comm), thread->parent, left,
				      told_parent };
	return runners;
}

/* One way in which a wait may have ended. */
struct guess {
	const struct runner *runner;
	const struct end *end;
	uint64_t time; /* The latest at which it can have woken the waiter. */
	bool fresh;    /* It stopped running, or signalled, just before. */
};

struct search {
	const struct watched *waiter;
	uint64_t now;
	struct guess best;
};

static void consider(struct search *search, const struct runner *runner, const struct end *end, uint64_t time)
{
	if (runner->who.tid == search->waiter->tid || time < search->waiter->wait.leave.time)
		return;
	struct guess guess = { runner, end, MIN(time, search->now),
			       time <= search->now && search->now - time <= hand_over_time };
	const struct guess *best = &search->best;
	if (!best->runner || guess.fresh > best->fresh ||
	    (guess.fresh == best->fresh && guess.time > best->time))
		search->best = guess;
}

static bool is_child(const struct search *search, const struct runner *runner)
{
	return runner->parent == search->waiter->pid && runner->who.pid != search->waiter->pid;
}

static bool could_end(const struct search *search, const struct runner *runner, const struct end *end)
{
	const struct object *object = &end->what.object;
	for (size_t i = 0; i < end->peer_count; i++)
		if (end->peers[i].pid == runner->who.pid)
			return true;
	if (object->kind == OBJECT_ANON)
		return runner->who.pid == search->waiter->pid && strstr(end->what.name, "eventfd");
	return false;
}

/* Whether anything but the tree could make the descriptor ready. */
static bool leads_outside(const struct end *end)
{
	if (end->what.object.kind == OBJECT_ANON)
		return !strstr(end->what.name, "eventfd");
	return !end->peer_count || !end->inside;
}

/* What is known of a pipe's ends is soon outdated where processes come and go, and a wait that nobody saw has
 * none. */
static bool any_may_have(const struct watched *waiter)
{
	const struct sight *sight = waiter->wait.sight;
	if (!sight || sight->guessed)
		return !sight || sight->what.object.kind == OBJECT_PIPE;
	bool pipes = false;
	VEC_EACH(end, &sight->ends) {
		bool unnamed = text_starts(end->what.name, "pipe:") || text_starts(end->what.name, "unix:");
		pipes |= unnamed && (!end->peer_count || (!waiter->wait.seen && !leads_outside(end)));
	}
	return pipes;
}

static void consider_runner(struct search *search, const struct runner *runner, bool any)
{
	const struct sight *sight = search->waiter->wait.sight;
	uint32_t traits = sight ? syscall_traits(sight->call) : 0;
	bool sibling = runner->who.pid == search->waiter->pid;
	bool just_left = runner->left <= search->now && search->now - runner->left <= hand_over_time;
	if (any && (just_left || (is_child(search, runner) && runner->left > search->now)))
		consider(search, runner, NULL, runner->left);
	if (!sight)
		return;
	uint32_t named = search->waiter->wait.seen ? sight_named_child(sight) : 0;
	if (traits & (CALL_AWAITS_CHILD | CALL_FORKS | CALL_AWAITS_SIGNAL | CALL_MULTIPLEXES) &&
	    is_child(search, runner) && (!named || named == runner->who.pid))
		consider(search, runner, NULL, runner->told_parent);
	if (traits & CALL_FUTEX) {
		bool joined = sight->flags & WAIT_JOIN && search->waiter->wait.seen;
		bool shared = !(sight->what.object.flags & FUTEX_PRIVATE_FLAG);
		if (joined ? runner->who.tid == sight->holder
			   : sibling || (shared && (just_left || is_child(search, runner) ||
						    runner->who.pid == sight->holder)))
			consider(search, runner, NULL, runner->left);
	}
	VEC_EACH(end, &sight->ends)
		if (could_end(search, runner, end))
			consider(search, runner, end, runner->left);
}

/* Of the descriptors that lead outside, the likeliest to have been the one. */
static const struct end *outer_end(const struct sight *sight)
{
	const struct end *best = NULL;
	int best_rank = 0;
	VEC_EACH(end, &sight->ends) {
		const struct object *object = &end->what.object;
		int rank = object->kind == OBJECT_ANON      ? 1
			   : object->kind != OBJECT_SOCKET  ? 3
			   : object->flags & OBJECT_LISTENS ? 2
							    : 4;
		if (leads_outside(end) && rank > best_rank) {
			best = end;
			best_rank = rank;
		}
	}
	return best;
}

void wakers_find(struct watch *watch, const struct watched *thread, struct event *enter)
{
	const struct sight *sight = thread->wait.sight;
	struct search search = { thread, enter->time, { 0 } };
	bool any = any_may_have(thread);
	for (size_t i = 0; i < RUNNERS_KEPT && watch->runners[i].who.tid; i++)
		consider_runner(&search, &watch->runners[i], any);

	const struct end *end = sight ? outer_end(sight) : NULL;
	const struct guess *best = &search.best;
	bool contested = end && syscall_traits(sight->call) & CALL_MULTIPLEXES &&
			 end->what.object.kind != OBJECT_ANON && !(end->what.object.flags & OBJECT_LISTENS);
	bool by_plumbing = best->runner && best->runner->who.pid == thread->pid;
	if (best->runner && (best->fresh || !contested || !by_plumbing)) {
		const struct person *who = &best->runner->who;
		enter->enter.waker = (struct party){ who->pid, who->tid, who->comm, true };
		enter->enter.queued = enter->time - best->time;
		end = best->end;
	} else if (end && end->peer_count) {
		enter->enter.waker = party_of(watch, &end->peers[0]);
	}
	if (end && syscall_traits(sight->call) & CALL_MULTIPLEXES)
		enter->object = named_object(&end->what);
}
