/* Tells who could end the waits that have not ended. */
#include <sys/syscall.h>

#include "os/proc.h"
#include "source/watch/internal.h"
#include "syscall/table.h"

static const uint64_t clients_patience = 200 * MILLISECOND;

struct inquiry {
	struct watch *watch;
	const struct watched *waiter;
	uint64_t time;
};

static void emit(const struct inquiry *q, enum holder_tie tie, struct party party, const struct named *what)
{
	struct event event = event_of(q->waiter, EVENT_HOLDER, q->time);
	event.holder.tie = tie;
	event.holder.party = party;
	if (what)
		event.object = named_object(what);
	watch_emit(q->watch, &event);
}

static void emit_futex_holder(const struct inquiry *q, const struct sight *sight)
{
	bool mutex = sight->flags & WAIT_MUTEX;
	struct proc_status status;
	struct party party = { .tid = sight->holder, .watched = watched_find(q->watch, sight->holder) };
	if (!party.tid) {
		if (!mutex && awaited_handler((pid_t)q->waiter->tid))
			emit(q, TIE_UNKNOWN, party, &sight->what);
		return;
	}
	if (!party.watched && proc_status((pid_t)party.tid, &status)) {
		party.pid = status.pid;
		party.comm = status.comm;
	}
	emit(q, mutex ? TIE_MUTEX : TIE_JOIN, party, &sight->what);
}

/* Without these, the model takes any child to be the one. */
static void emit_child(const struct inquiry *q, const struct sight *sight)
{
	const struct watched *child = watched_find(q->watch, sight_named_child(sight));
	if (child && child->parent == q->waiter->pid)
		emit(q, TIE_CHILD, (struct party){ child->pid, child->tid, NULL, true }, NULL);
}

static void emit_other_ends(const struct inquiry *q, const struct sight *sight)
{
	enum holder_tie tie = syscall_traits(sight->call) & CALL_LOCKS_FILE ? TIE_FILE_LOCK : TIE_OTHER_END;
	VEC_EACH(end, &sight->ends) {
		for (size_t i = 0; i < end->peer_count; i++)
			emit(q, tie, party_of(q->watch, &end->peers[i]), &end->what);
		if (!end->peer_count)
			emit(q, TIE_UNKNOWN, (struct party){ 0 }, &end->what);
	}
	if (sight->more_ends)
		emit(q, TIE_UNKNOWN, (struct party){ 0 }, NULL);
}

/* On a crowded machine, every look may come too late for waits that are then taken to be like this one. */
static uint64_t last_met(const struct watched *thread, const struct sight *sight)
{
	return sight == thread->wait.sight ? MAX(sight->time, thread->wait.leave.time) : sight->time;
}

static void emit_doors(const struct inquiry *q)
{
	const struct sight *loop = NULL;
	VEC_EACH(sight, &q->waiter->wait.sights)
		if (syscall_traits((*sight)->call) & CALL_MULTIPLEXES &&
		    last_met(q->waiter, *sight) + LOOP_LATELY > q->time)
			loop = *sight;
	if (!loop)
		return;
	VEC_EACH(end, &loop->ends)
		if (object_faces_clients(&end->what.object))
			emit(q, TIE_DOOR, (struct party){ 0 }, &end->what);
}

/* False if the time for it ran out. */
static bool emit_clients(const struct inquiry *q)
{
	SCOPED(vec_drop) pid_list fds = { 0 };
	pid_t pid = (pid_t)q->waiter->pid;
	folder_numbers(&fds, "/proc/%d/fd", pid);
	VEC_EACH(fd, &fds) {
		struct event event = event_of(q->waiter, EVENT_HOLDER, q->time);
		struct named what;
		struct socket_traffic traffic;
		char link[NAME_BYTES];
		if (clock_now() - q->time > clients_patience)
			return false;
		if (!object_of_fd(q->watch, pid, *fd, &what, link) || !(what.object.flags & OBJECT_ACCEPTED))
			continue;
		event.object = named_object(&what);
		struct socket_facts connection = object_connection(q->watch, pid, &event.object);
		if (!connection.family || !sockets_traffic(&q->watch->sockets, &connection, &traffic) ||
		    traffic.received <= traffic.sent)
			continue;
		event.holder.tie = TIE_CLIENT;
		event.holder.delay = q->time - MIN(traffic.received, q->time);
		watch_emit(q->watch, &event);
	}
	return true;
}

void holders_emit(struct watch *watch, bool all)
{
	uint64_t now = clock_now();
	MAP_EACH(struct watched *, each, &watch->threads) {
		struct watched *thread = *each;
		struct sight *sight = thread->wait.sight;
		const struct inquiry q = { watch, thread, now };
		if (all)
			emit_doors(&q);
		if (!thread->wait.leave.kind || !thread->wait.seen || sight->guessed ||
		    thread->gathered.since != thread->wait.leave.time)
			continue;
		/* A mutex changes hands without waking all who wait for it. */
		bool due = all ||
			   (thread->wait.noticed && (!thread->wait.examined || sight->flags & WAIT_MUTEX));
		thread->wait.noticed = true;
		if (!due)
			continue;
		thread->wait.examined = true;
		sight_refresh(watch, thread, sight);
		if (sight->what.object.kind == OBJECT_FUTEX)
			emit_futex_holder(&q, sight);
		else if (syscall_traits(sight->call) & CALL_AWAITS_CHILD)
			emit_child(&q, sight);
		else
			emit_other_ends(&q, sight);
	}
	MAP_EACH(struct watched *, each, &watch->threads)
		if (all && (*each)->pid == (*each)->tid &&
		    !emit_clients(&(struct inquiry){ watch, *each, now }))
			watch_note(watch, "there were too many descriptors to check all for clients that "
					  "await a reply");
}
