/* Guesses who ended a wait: of the threads that could have, one that had just stopped running, or else the
 * one that ran last. */
#include <linux/futex.h>

#include "out/text.h"
#include "source/watch/internal.h"
#include "syscall/table.h"

/* A thread that hands work over most often stops running this soon. */
static const uint64_t hand_over_time = 200 * MICROSECOND;

/* The longest that Linux can be built with. */
static const uint64_t kernel_tick = 10 * MILLISECOND;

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

/* Whether data came on a connection while the thread waited. One that has closed since was probably answered.
 */
static bool brought_data(struct watch *watch, const struct watched *thread, const struct end *end,
			 uint64_t now)
{
	struct socket_traffic traffic;
	if (!end->connection.family || !thread->wait.seen)
		return false;
	if (!sockets_traffic(&watch->sockets, &end->connection, &traffic))
		return true;
	return traffic.received + kernel_tick >= now;
}

/* How likely a descriptor that leads outside is to have been the one that became ready. */
static enum likelihood {
	TIMER = 1,
	UNASKED_PEER,
	LISTENER,
	CLIENT,
	PIPE,
	ASKED_PEER,
	CLIENT_WITH_DATA,
	PEER_WITH_DATA,
} likelihood_of(const struct end *end, bool has_data)
{
	const struct object *object = &end->what.object;
	if (object->kind != OBJECT_SOCKET)
		return object->kind == OBJECT_ANON ? TIMER : PIPE;
	if (object->flags & OBJECT_LISTENS)
		return LISTENER;
	if (object->flags & OBJECT_ACCEPTED)
		return has_data ? CLIENT_WITH_DATA : CLIENT;
	return has_data ? PEER_WITH_DATA : object->flags & OBJECT_ASKED ? ASKED_PEER : UNASKED_PEER;
}

static const struct end *outer_end(struct watch *watch, const struct watched *thread, uint64_t now,
				   enum likelihood *best_likelihood)
{
	const struct end *best = NULL;
	VEC_EACH(end, &thread->wait.sight->ends) {
		enum likelihood likelihood =
			leads_outside(end) ? likelihood_of(end, brought_data(watch, thread, end, now)) : 0;
		if (likelihood > *best_likelihood) {
			best = end;
			*best_likelihood = likelihood;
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

	enum likelihood likelihood = 0;
	const struct end *end = sight ? outer_end(watch, thread, enter->time, &likelihood) : NULL;
	const struct guess *best = &search.best;
	bool contested = likelihood >= CLIENT && syscall_traits(sight->call) & CALL_MULTIPLEXES;
	bool by_plumbing = best->runner && best->runner->who.pid == thread->pid;
	if (best->runner && (best->fresh || !contested || !by_plumbing)) {
		const struct person *who = &best->runner->who;
		enter->enter.waker = (struct party){ who->pid, who->tid, who->comm, true };
		/* Polling cannot tell in which order two threads ran within one round. */
		enter->enter.queued = watch->config.perf ? enter->time - best->time : 0;
		end = best->end;
	} else if (end) {
		enter->enter.waker = end->peer_count ? party_of(watch, &end->peers[0]) : (struct party){ 0 };
		/* A look that is lent to this wait tells when an earlier request was sent. */
		uint64_t sent = thread->wait.seen ? end->traffic.sent : thread->wait.leave.time;
		if ((likelihood == PEER_WITH_DATA || likelihood == ASKED_PEER) && sent && sent < enter->time)
			enter->enter.asked = enter->time - sent;
	}
	if (end && syscall_traits(sight->call) & CALL_MULTIPLEXES)
		enter->object = named_object(&end->what);
}
