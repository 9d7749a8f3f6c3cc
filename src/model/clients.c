/* While the timeline is built: which threads work for clients, and who is waiting for a reply. */
#include "base/clock.h"
#include "model/builder.h"
#include "model/gil.h"
#include "out/text.h"
#include "syscall/table.h"

/* How many of a loop's earlier waits one reply may explain. */
enum {
	POLLS_EXPLAINED_MAX = 4096
};

/* A request that is younger than this is only on its way through. */
static const uint64_t overdue = 100 * MILLISECOND;

static void note_door(struct clients *clients, const struct thread *thread, const struct object *object)
{
	if (!object_faces_clients(object))
		return;
	if (!clients->door.name ||
	    (object->flags & OBJECT_LISTENS && !(clients->door.flags & OBJECT_LISTENS)))
		clients->door = *object;
	clients->main_listens |= !thread->creator && !text_starts(object->name, "udp");
}

void clients_leave(struct builder *builder, struct thread *thread, struct wait *wait)
{
	note_door(&builder->timeline->clients, thread, &wait->object);
	uint32_t traits = syscall_traits(wait->call);
	if (!(traits & CALL_MULTIPLEXES))
		return;
	/* The threads of a process can take turns at one epoll set. */
	wait->epoll = traits & CALL_EPOLL && wait->object.kind == OBJECT_ANON ? wait->object.fd : -1;
	uint32_t key[] = { wait->epoll < 0 ? thread->tid : thread->process->pid, wait->epoll };
	uint64_t *newest = map_put(&builder->polls, key, NULL);
	wait->previous_poll = *newest;
	*newest = thread->last_wait;
}

/* Whatever else woke the loop since the request went out, it was waiting for the reply too. */
static void explain_polls(struct timeline *timeline, uint64_t number, const char *peer, uint64_t asked)
{
	for (size_t left = POLLS_EXPLAINED_MAX; left && number; left--) {
		struct turn *turn = spill_edit(&timeline->turns, number);
		if (turn->woken <= asked || (turn->wait.peer && turn->wait.peer_asked <= asked))
			return;
		turn->wait.peer = peer;
		turn->wait.peer_asked = asked;
		number = turn->wait.previous_poll;
	}
}

void clients_enter(struct builder *builder, struct thread *thread, const struct event *event)
{
	if (event->enter.asked && event->object.kind == OBJECT_SOCKET &&
	    !object_faces_clients(&event->object))
		explain_polls(builder->timeline, thread->turn, event->object.name,
			      event->time - MIN(event->enter.asked, event->time));
}

void clients_return(struct builder *builder, struct thread *thread, const struct wait *wait)
{
	struct clients *clients = &builder->timeline->clients;
	if (wait->ending != WAIT_ANSWERED)
		return;
	if (object_faces_clients(&wait->object)) {
		note_door(clients, thread, &wait->object);
		thread->remove = 0;
		thread->client_epoll =
			syscall_traits(wait->call) & CALL_EPOLL ? wait->epoll : thread->client_epoll;
		*(wait->waking_thread ? &clients->came_from_inside : &clients->came_from_outside) = true;
	} else if (wait->waking_thread && !(wait->flags & WAIT_MUTEX) && !is_gil(wait->object.name)) {
		thread->remove = MIN(thread->remove, wait->waking_thread->remove + 1);
	}
}

void clients_add_sum(struct builder *builder, struct thread *thread, const struct event *event)
{
	struct clients *clients = &builder->timeline->clients;
	if (event->object.kind != OBJECT_SOCKET || !(event->object.flags & OBJECT_ACCEPTED) ||
	    event->sum.error)
		return;
	note_door(clients, thread, &event->object);
	thread->remove = 0;
	if (syscall_traits(event->call) & CALL_WRITES && text_starts(event->object.name, "tcp")) {
		clients->replies++;
		clients->reply_time += event->sum.delay;
	}
}

void clients_add_holder(struct builder *builder, struct thread *thread, const struct event *event)
{
	struct clients *clients = &builder->timeline->clients;
	note_door(clients, thread, &event->object);
	clients->came_from_inside |= object_faces_clients(&event->object) && event->holder.party.watched;
	/* A later look replaces an earlier one. */
	if (event->time != builder->last_look)
		builder->unanswered.count = 0;
	builder->last_look = event->time;
	if (event->holder.tie == TIE_CLIENT && event->holder.delay >= overdue)
		VEC_PUSH(&builder->unanswered,
			 { thread->process, event->time - MIN(event->holder.delay, event->time) });
}

void clients_close(struct builder *builder)
{
	struct clients *clients = &builder->timeline->clients;
	VEC_EACH(request, &builder->unanswered) {
		struct process *process = request->process;
		process->owes_since = MIN(process->owes_since, request->since);
		if (process->thread_count == 1)
			process->first_thread->remove = 0;
		clients->unanswered_time = MAX(clients->unanswered_time, builder->last_look - request->since);
	}
	clients->unanswered = builder->unanswered.count;
	VEC_FREE(&builder->unanswered);
	map_free(&builder->polls);
}
