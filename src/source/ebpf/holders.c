/* For a wait that has not ended, finds who could end it: a lock's owner, a child, a pipe's other end. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "os/proc.h"
#include "source/awaited.h"
#include "source/ebpf/internal.h"
#include "source/ebpf/programs.h"
#include "syscall/table.h"

/* Past this, a wait is marked as one that somebody unknown could end. */
enum {
	HOLDERS_MAX = 16
};

struct waiter {
	struct census_entry thread;
	bool again; /* This wait has been examined before. */
	bool loop;  /* `on` is what it has lately polled, whatever it does now. */
	struct awaited_fds on;
};

struct inquiry {
	struct ebpf *ebpf;
	struct event_sink *sink;
	uint64_t time;
	struct census census;
	VEC(struct waiter) waiters;
	struct buffer awaited; /* The descriptors that are waited on, as struct probe_descriptor. */
	struct buffer linked;  /* Those that lead to their other ends. */
	struct buffer text;
};

#define EACH_DESCRIPTOR(item, buffer)                                            \
	for (const struct probe_descriptor *item = (const void *)(buffer)->data; \
	     (item) && (const uint8_t *)((item) + 1) <= (buffer)->data + (buffer)->size; (item)++)

static void inquiry_free(struct inquiry *q)
{
	census_free(&q->census);
	VEC_FREE(&q->waiters);
	buffer_free(&q->awaited);
	buffer_free(&q->linked);
	buffer_free(&q->text);
}

void loops_follow(struct ebpf *ebpf, const struct probe_record *record, const struct event *event)
{
	if (event->kind == EVENT_EXIT)
		map_remove(&ebpf->loops, &event->tid);
	else if (event->kind == EVENT_LEAVE && record->leave.wait.state &&
		 syscall_traits(record->call) & CALL_EPOLL)
		*(struct known_loop *)map_put(&ebpf->loops, &event->tid, NULL) =
			(struct known_loop){ event->time, (int32_t)record->leave.wait.args[0] };
}

static void choose_loop(struct inquiry *q, struct census_entry thread)
{
	const struct known_loop *loop = map_find(&q->ebpf->loops, &thread.record->tid);
	if (!loop || loop->time + LOOP_LATELY <= q->time)
		return;
	const __u64 args[] = { loop->epoll };
	VEC_PUSH(&q->waiters, { thread, .loop = true,
				.on = awaited_fds((pid_t)thread.record->tid, SYS_epoll_wait, args) });
}

static void choose_waiters(struct inquiry *q, bool all)
{
	SCOPED(map_free) struct map before = q->ebpf->waits;
	q->ebpf->waits = MAP_OF(uint32_t, struct known_wait);
	VEC_EACH(thread, &q->census.threads) {
		bool waits = thread->record->leave.wait.state && !thread->head->on_cpu;
		const struct known_wait *known = map_find(&before, &thread->record->tid);
		bool same = waits && known && known->switches == thread->head->switches;
		*(struct known_wait *)map_put(&q->ebpf->waits, &thread->record->tid, NULL) =
			(struct known_wait){ thread->head->switches, same };
		/* A mutex changes hands without waking all who wait for it. */
		bool again = same && known->examined && syscall_traits(thread->record->call) & CALL_FUTEX;
		if ((all && waits) || (same && !known->examined) || again) {
			const struct probe_record *record = thread->record;
			VEC_PUSH(&q->waiters, { *thread, again && !all,
						.on = awaited_fds((pid_t)record->tid, record->call,
								  record->leave.wait.args) });
		}
		if (all)
			choose_loop(q, *thread);
	}
}

static struct error *find_descriptors(struct inquiry *q, bool all)
{
	struct bpf_program *program = q->ebpf->programs->progs.descriptors;
	size_t count = 0;
	VEC_EACH(waiter, &q->waiters)
		for (size_t i = 0; i < MIN(waiter->on.count, AWAITED_FDS_MAX); i++, count++)
			wanted_add(q->ebpf, WANTED_FD(waiter->thread.record->pid, waiter->on.fds[i]));
	VEC_EACH(thread, &q->census.threads)
		if (all && thread->record->tid == thread->record->pid)
			wanted_add(q->ebpf, WANTED_CLIENTS(thread->record->pid));
	if (!count && !all)
		return NULL;
	TRY(iterator_run(program, &q->awaited));
	wanted_clear(q->ebpf);
	EACH_DESCRIPTOR(awaited, &q->awaited)
	if (awaited->object.mode & S_IFMT && !S_ISCHR(awaited->object.mode))
		wanted_add(q->ebpf, awaited->object.peer_link);
	TRY(iterator_run(program, &q->linked));
	wanted_clear(q->ebpf);
	return NULL;
}

static struct error *emit(struct inquiry *q, const struct waiter *waiter, enum holder_tie tie,
			  struct party party, struct object object)
{
	struct event event = {
		.kind = EVENT_HOLDER,
		.time = q->time,
		.pid = waiter->thread.record->pid,
		.tid = waiter->thread.record->tid,
		.object = object,
		.holder = { tie, party },
	};
	return q->sink->accept(q->sink, &event);
}

/* Whether the owner of `other` could end a wait on `awaited`. */
static bool serves(struct inquiry *q, const struct probe_descriptor *awaited,
		   const struct probe_descriptor *other)
{
	const struct probe_object *mine = &awaited->object, *its = &other->object;
	if (its->link != mine->peer_link || its->form == FORM_NONE)
		return false;
	if (S_ISSOCK(mine->mode))
		return its->peer_link == mine->link;
	/* A server holds its own FIFO open so as to see no end of file, and anybody may come and write to it.
	 */
	if (S_ISFIFO(mine->mode) && mine->form == FORM_DENTRIES && other->owner.pid == awaited->owner.pid)
		return false;
	if (S_ISFIFO(mine->mode))
		return (its->flags & O_ACCMODE) != (mine->flags & O_ACCMODE) ||
		       (its->flags & O_ACCMODE) == O_RDWR;
	if (other->owner.pid == awaited->owner.pid && its->fd == mine->fd)
		return false;
	return !error_ignore(file_read(&q->text, "/proc/%u/fdinfo/%d", other->owner.tid, its->fd)) &&
	       strstr(buffer_text(&q->text), "\nlock:");
}

static struct error *emit_other_ends(struct inquiry *q, const struct waiter *waiter,
				     const struct probe_descriptor *awaited)
{
	struct decoded storage;
	struct object object = object_decode(&awaited->object, awaited->name, &storage);
	bool locking = syscall_traits(waiter->thread.record->call) & CALL_LOCKS_FILE;
	bool linked = locking || object.kind == OBJECT_PIPE ||
		      (object.kind == OBJECT_SOCKET && !(object.flags & (OBJECT_LISTENS | OBJECT_REMOTE)));
	size_t count = 0;
	EACH_DESCRIPTOR(other, &q->linked)
	{
		if (linked && count < HOLDERS_MAX && serves(q, awaited, other)) {
			count++;
			TRY(emit(q, waiter, locking ? TIE_FILE_LOCK : TIE_OTHER_END,
				 party_decode(&other->owner, storage.comms[0]), object));
		}
	}
	return count && count < HOLDERS_MAX ? NULL
					    : emit(q, waiter, TIE_UNKNOWN, (struct party){ 0 }, object);
}

static struct error *emit_door(struct inquiry *q, const struct waiter *waiter,
			       const struct probe_descriptor *awaited)
{
	struct decoded storage;
	struct object object = object_decode(&awaited->object, awaited->name, &storage);
	return object_faces_clients(&object) ? emit(q, waiter, TIE_DOOR, (struct party){ 0 }, object) : NULL;
}

static struct error *emit_for_each_awaited(struct inquiry *q, const struct waiter *waiter,
					   typeof(emit_door) *emit_one)
{
	for (size_t i = 0; i < MIN(waiter->on.count, AWAITED_FDS_MAX); i++)
		EACH_DESCRIPTOR(awaited, &q->awaited)
	if (awaited->owner.pid == waiter->thread.record->pid && awaited->object.fd == waiter->on.fds[i])
		TRY(emit_one(q, waiter, awaited));
	return NULL;
}

static struct error *emit_descriptor_holders(struct inquiry *q, const struct waiter *waiter)
{
	TRY(emit_for_each_awaited(q, waiter, emit_other_ends));
	if (waiter->on.count > AWAITED_FDS_MAX)
		return emit(q, waiter, TIE_UNKNOWN, (struct party){ 0 }, (struct object){ .fd = -1 });
	return NULL;
}

static struct error *emit_clients(struct inquiry *q)
{
	EACH_DESCRIPTOR(client, &q->awaited)
	{
		struct decoded storage;
		struct event event = {
			.kind = EVENT_HOLDER,
			.time = q->time,
			.pid = client->owner.pid,
			.tid = client->owner.tid,
			.object = object_decode(&client->object, client->name, &storage),
			.holder = { TIE_CLIENT,
				    .delay = object_since_received(&client->object, client->name) },
		};
		if (object_owes_reply(&client->object, client->name))
			TRY(q->sink->accept(q->sink, &event));
	}
	return NULL;
}

static struct error *emit_children(struct inquiry *q, const struct waiter *waiter)
{
	const struct probe_record *record = waiter->thread.record;
	const __u64 *args = record->leave.wait.args;
	int32_t named = record->call == SYS_wait4                             ? (int32_t)args[0]
			: record->call == SYS_waitid && (int)args[0] == P_PID ? (int32_t)args[1]
									      : 0;
	/* The id is one of the waiter's namespace, which may not be sonde's. */
	bool comparable = named > 0 && waiter->thread.head->inner_tid == record->tid;
	uint32_t last = 0;
	VEC_EACH(child, &q->census.threads) {
		uint32_t pid = child->record->pid;
		if (child->head->parent_pid != record->pid || pid == last ||
		    (comparable && pid != (uint32_t)named))
			continue;
		last = pid;
		TRY(emit(q, waiter, TIE_CHILD, (struct party){ pid, child->record->tid, NULL, true },
			 (struct object){ .fd = -1 }));
	}
	return NULL;
}

static struct error *emit_futex_holder(struct inquiry *q, const struct waiter *waiter)
{
	struct decoded wait;
	struct proc_status status;
	census_read_futex(waiter->thread);
	record_decode(q->ebpf, waiter->thread.record, &wait);
	bool mutex = wait.event.leave.flags & WAIT_MUTEX;
	struct party party = { .tid = wait.event.leave.holder };
	if (waiter->again && !mutex)
		return NULL;
	if (!party.tid)
		return !mutex && awaited_handler((pid_t)wait.event.tid)
			       ? emit(q, waiter, TIE_UNKNOWN, party, wait.event.object)
			       : NULL;
	party.watched = map_find(&q->ebpf->waits, &party.tid);
	if (!party.watched && proc_status((pid_t)party.tid, &status)) {
		party.pid = status.pid;
		party.comm = status.comm;
	}
	return emit(q, waiter, mutex ? TIE_MUTEX : TIE_JOIN, party, wait.event.object);
}

struct error *ebpf_source_find_holders(struct source *source, bool all, struct event_sink *sink)
{
	SCOPED(inquiry_free)
	struct inquiry q = { .ebpf = ebpf_of(source), .sink = sink, .time = clock_now() };
	TRY(census_take(q.ebpf, &q.census));
	choose_waiters(&q, all);
	TRY(find_descriptors(&q, all));
	VEC_EACH(waiter, &q.waiters) {
		uint32_t traits = syscall_traits(waiter->thread.record->call);
		if (waiter->loop)
			TRY(emit_for_each_awaited(&q, waiter, emit_door));
		else if (traits & CALL_FUTEX)
			TRY(emit_futex_holder(&q, waiter));
		else if (traits & (CALL_AWAITS_CHILD | CALL_FORKS))
			TRY(emit_children(&q, waiter));
		else
			TRY(emit_descriptor_holders(&q, waiter));
	}
	return all ? emit_clients(&q) : NULL;
}
