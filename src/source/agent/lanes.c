/* Reads the lanes in one order of time, and frees those whose threads have gone. */
#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/shm.h>

#include "base/clock.h"
#include "os/proc.h"
#include "source/agent/internal.h"

static const struct agent_record *next_in(const struct agent_link *link, const struct lane_reader *reader)
{
	return (const struct agent_record *)(reader->ring + (reader->tail & (link->layout.ring_bytes - 1)));
}

static struct error *end_lane(struct agent_link *link, struct lane_reader *reader, enum lane_end end)
{
	reader->open = reader->escaped = false;
	reader->gone = 0;
	TRY(link->listener->ended(link->listener, &reader->lane, end));
	if (end == LANE_LEFT)
		return NULL;
	reader->head = reader->tail = reader->shared->head = reader->shared->tail = 0;
	reader->shared->starved = 0;
	__atomic_store_n(&reader->shared->state, LANE_FREE, __ATOMIC_RELEASE);
	return NULL;
}

/* An exec ends all threads of the program before. */
static struct error *begin_lane(struct agent_link *link, struct lane_reader *reader, uint64_t time)
{
	struct agent_identity *who = &reader->lane.who;
	*who = reader->shared->who;
	who->comm[sizeof who->comm - 1] = '\0';
	for (uint32_t number = 0; number < lanes_used(link) && who->pid == who->tid && !who->foreign;
	     number++) {
		struct lane_reader *old = &link->readers[number];
		if (old->open && old->lane.who.pid == who->pid && old->lane.who.image < who->image &&
		    !old->lane.who.foreign)
			TRY(end_lane(link, old, LANE_REPLACED));
	}
	reader->open = true;
	return link->listener->began(link->listener, &reader->lane, time);
}

static struct error *read_record(struct agent_link *link, struct lane_reader *reader)
{
	const struct agent_record *shared = next_in(link, reader);
	uint32_t size = __atomic_load_n(&shared->size, __ATOMIC_RELAXED);
	uint64_t fill = reader->head - reader->tail;
	if (size < sizeof *shared || size % 8 || size > MIN(AGENT_RECORD_MAX, fill) ||
	    fill > link->layout.ring_bytes) {
		reader->tail = reader->head & -8;
		return link->listener->note(
			link->listener, "the program overwrote sonde's buffer, and some records are lost");
	}
	link->record.size = 0;
	struct agent_record *record = memcpy(buffer_extend(&link->record, size), shared, size);
	record->size = size;
	reader->tail += size;
	if (!reader->open)
		return begin_lane(link, reader, record->time);
	return link->listener->record(link->listener, &reader->lane, record);
}

static void find_pending(struct agent_link *link)
{
	link->pending.count = 0;
	for (uint32_t number = 0; number < lanes_used(link); number++) {
		struct lane_reader *reader = &link->readers[number];
		reader->shared = area_lane(link->area, &link->layout, number);
		reader->ring = area_ring(link->area, &link->layout, number);
		reader->lane.own = area_own(link->area, &link->layout, number);
		reader->head = __atomic_load_n(&reader->shared->head, __ATOMIC_ACQUIRE) & -8;
		if (reader->head != reader->tail || reader->shared->starved)
			VEC_PUSH(&link->pending, reader);
	}
}

/* The lane with the oldest record up to `*until`, which becomes the time up to which it is the oldest. */
static struct lane_reader *oldest(const struct agent_link *link, uint64_t *until)
{
	struct lane_reader *best = NULL;
	uint64_t best_time = *until;
	VEC_EACH(reader, &link->pending) {
		if ((*reader)->tail == (*reader)->head)
			continue;
		uint64_t time = next_in(link, *reader)->time;
		*until = MIN(*until, MAX(time, best_time));
		if (time <= best_time) {
			best = *reader;
			best_time = time;
		}
	}
	return best;
}

static void give_room(struct lane_reader *reader)
{
	__atomic_store_n(&reader->shared->tail, reader->tail, __ATOMIC_SEQ_CST);
	if (__atomic_exchange_n(&reader->shared->starved, 0, __ATOMIC_SEQ_CST))
		futex_wake(&reader->shared->starved);
}

struct error *agent_link_drain(struct agent_link *link, uint64_t until)
{
	find_pending(link);
	for (;;) {
		uint64_t limit = until;
		struct lane_reader *reader = oldest(link, &limit);
		if (!reader)
			break;
		do
			TRY(read_record(link, reader));
		while (reader->tail != reader->head && next_in(link, reader)->time <= limit);
	}
	eventfd_t rings;
	if (link->pending.count || lanes_used(link) == link->layout.lane_count)
		eventfd_read(link->ready_fd, &rings);
	VEC_EACH(reader, &link->pending)
		give_room(*reader);
	for (struct lane_reader *reader = link->readers; reader < link->readers + lanes_used(link); reader++)
		if (reader->gone && reader->gone <= until)
			TRY(end_lane(link, reader, LANE_EXITED));
	return tell_obstacles(link, false);
}

/* Nothing can be told of a thread in another pid namespace. */
static bool is_gone(const struct agent_identity *who)
{
	struct proc_status status;
	if (who->foreign)
		return false;
	if (tgkill((pid_t)who->pid, (pid_t)who->tid, 0) != 0 && errno == ESRCH)
		return true;
	return who->pid == who->tid && proc_status((pid_t)who->tid, &status) && status.state == 'Z' &&
	       status.threads <= 1;
}

/* Besides sonde's own. */
static uint64_t attachments(const struct agent_link *link)
{
	struct shmid_ds facts;
	return shmctl(link->area_id, IPC_STAT, &facts) == 0 ? facts.shm_nattch - 1 : 0;
}

static bool is_marked(const uint32_t table[AGENT_PASSAGES], uint32_t pid)
{
	return __atomic_load_n(&table[pid % AGENT_PASSAGES], __ATOMIC_SEQ_CST) == pid;
}

/* A process that is ending has no mappings. */
static bool lacks_area(const struct agent_link *link, uint32_t pid)
{
	SCOPED(buffer_free) struct buffer maps = { 0 };
	if (error_ignore(file_read(&maps, "/proc/%u/maps", pid)))
		return false;
	return strstr(buffer_text(&maps), "[stack]") && !strstr(buffer_text(&maps), "/SYSV00000000") &&
	       !is_marked(link->area->passing, pid) && !is_marked(link->area->leaving, pid);
}

static bool stands_for_process(const struct lane_reader *reader)
{
	const struct agent_identity *who = &reader->lane.who;
	return reader->open && !reader->gone && !reader->escaped && who->pid == who->tid && !who->level &&
	       !who->foreign;
}

/* It looks twice, since a passage may have ended between the first look and that at the marks. */
static struct error *tell_if_escaped(struct agent_link *link, struct lane_reader *reader)
{
	uint32_t pid = reader->lane.who.pid;
	struct proc_status status;
	for (int look = 0; look < 2; look++)
		if (!stands_for_process(reader) || !lacks_area(link, pid) ||
		    !proc_status((pid_t)pid, &status))
			return NULL;
	reader->escaped = true;
	SCOPED(memory_drop)
	char *text =
		xasprintf("%s was not watched: process %u began it by a system call of its own, past libc",
			  status.comm, pid);
	return link->listener->note(link->listener, text);
}

struct error *agent_link_reap(struct agent_link *link)
{
	struct lane_reader *end = link->readers + lanes_used(link);
	uint64_t processes = 0;
	for (struct lane_reader *reader = link->readers; reader < end; reader++) {
		if (reader->open && !reader->gone && is_gone(&reader->lane.who))
			reader->gone = clock_now();
		processes += stands_for_process(reader);
	}
	if (processes > attachments(link))
		for (struct lane_reader *reader = link->readers; reader < end; reader++)
			TRY(tell_if_escaped(link, reader));
	return NULL;
}

static bool is_any_passing(const struct agent_link *link)
{
	for (size_t i = 0; i < AGENT_PASSAGES; i++) {
		uint32_t pid = __atomic_load_n(&link->area->passing[i], __ATOMIC_SEQ_CST);
		if (pid && pid % AGENT_PASSAGES == i &&
		    !is_gone(&(struct agent_identity){ .pid = pid, .tid = pid }))
			return true;
	}
	return false;
}

/* A process is marked as passing before it loses the area, and until it has it again. */
bool agent_link_in_use(const struct agent_link *link)
{
	return attachments(link) || is_any_passing(link) || attachments(link);
}

struct error *agent_link_stop(struct agent_link *link)
{
	server_stop(link);
	TRY(agent_link_drain(link, UINT64_MAX));
	TRY(agent_link_reap(link));
	TRY(agent_link_drain(link, UINT64_MAX));
	for (uint32_t number = 0; number < lanes_used(link); number++)
		if (link->readers[number].open)
			TRY(end_lane(link, &link->readers[number], LANE_LEFT));
	return tell_obstacles(link, true);
}
