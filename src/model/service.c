#include "model/service.h"

#include "model/stance.h"

/* In each slice of the wall time, lots are drawn afresh among the threads. */
enum {
	SLICES = 2000
};

/* What a thread's stance was when it was last asked for. It holds for all times after `since`. */
struct seat {
	struct thread *thread;
	uint64_t since;
	enum duty duty;
	bool at_door;
	const char *queue;
};

struct rota {
	struct timeline *timeline;
	VEC(struct thread *) coming; /* Those that had ended by the time reached; the last to end is last. */
	VEC(struct seat) seats;
};

bool service_is_watched(const struct timeline *timeline, const struct path *path)
{
	const struct clients *clients = &timeline->clients;
	if (path->root_ended || !clients->door.name)
		return false;
	/* A command that was just started may be a job with a port on the side, or a test with its server. */
	return timeline->run->flags & RUN_ATTACHED ||
	       (!clients->came_from_inside && (clients->came_from_outside || clients->main_listens));
}

static int by_end(const void *left, const void *right)
{
	const struct thread *const *a = left, *const *b = right;
	return (*a)->ended != (*b)->ended ? COMPARE((*a)->ended, (*b)->ended) : COMPARE((*a)->id, (*b)->id);
}

static void update_seats(struct rota *rota, uint64_t time)
{
	while (rota->coming.count && (*VEC_LAST(&rota->coming))->ended >= time)
		VEC_PUSH(&rota->seats, { rota->coming.items[--rota->coming.count], .since = NEVER });
	size_t kept = 0;
	VEC_EACH(seat, &rota->seats) {
		if (seat->thread->born >= time)
			continue;
		if (seat->since >= time) {
			struct stance stance = stance_of(rota->timeline, seat->thread, time);
			*seat = (struct seat){ seat->thread, stance.since, stance.duty, stance.at_door,
					       stance.queue };
		}
		rota->seats.items[kept++] = *seat;
	}
	rota->seats.count = kept;
}

/* Where all are idle, one that waits for clients stands for them. The queue for a lock draws as one, or it
 * would crowd out the holder; the low bits then choose among its members. */
static uint64_t lot_of(const struct seat *seat, uint64_t slice)
{
	if (!seat->duty)
		return (uint64_t)seat->at_door << 32 | ~seat->thread->id;
	uint64_t own = hash_bytes((uint64_t[]){ seat->thread->id, slice }, 2 * sizeof slice);
	if (seat->queue) {
		uint64_t key[] = { hash_bytes(seat->queue, strlen(seat->queue)), slice };
		own = hash_bytes(key, sizeof key) << 32 | (uint32_t)own;
	}
	return (uint64_t)seat->duty << 60 | own >> 4;
}

/* Raises `since` to where the choice could have been better. NULL if no thread was alive. */
static struct thread *choose(struct rota *rota, uint64_t time, uint64_t slice, uint64_t *since)
{
	update_seats(rota, time);
	const struct seat *best = NULL;
	uint64_t best_lot = 0, changed = rota->coming.count ? (*VEC_LAST(&rota->coming))->ended : 0;
	VEC_EACH(seat, &rota->seats) {
		uint64_t lot = lot_of(seat, slice);
		if (!best || lot > best_lot) {
			best = seat;
			best_lot = lot;
		}
		changed = MAX(changed, seat->since);
	}
	if (!best || best->duty != DUTY_REQUEST)
		*since = MAX(*since, changed);
	return best ? best->thread : NULL;
}

static void charge(struct ledger *ledger, const struct stance *stance, uint64_t from, uint64_t to)
{
	const struct turn *turn = &stance->turn;
	ledger->held_lock = stance->held_lock;
	ledger->lock_waiter = stance->lock_waiter;
	if (!turn->thread || turn->lost)
		ledger_add_unknown(ledger, to - from);
	else if (!stance->duty)
		ledger_add_idle(ledger, turn, to - from);
	else if (turn->entered < to)
		ledger_add_running(ledger, turn, from, to);
	else if (turn->woken < to)
		ledger_add_runnable(ledger, turn, from, to);
	else
		ledger_add_blocked(ledger, turn, from, to, false);
}

void service_walk(struct ledger *ledger, struct path *path, uint64_t end)
{
	struct timeline *timeline = ledger->timeline;
	struct rota rota = { .timeline = timeline };
	VEC_EACH(thread, &timeline->threads)
		VEC_PUSH(&rota.coming, *thread);
	VEC_SORT(&rota.coming, by_end);
	ledger->takes_turns = true;

	const uint64_t slice_length = path->wall / SLICES + 1;
	struct thread *thread = NULL;
	for (uint64_t to = end, from; to > timeline->start; to = from) {
		const uint64_t slice = (to - 1 - timeline->start) / slice_length;
		const uint64_t slice_start = from = timeline->start + slice * slice_length;
		struct stance stance = thread ? stance_of(timeline, thread, to) : (struct stance){ 0 };
		if (stance.duty != DUTY_REQUEST) {
			thread = choose(&rota, to, slice, &from);
			stance = thread ? stance_of(timeline, thread, to) : (struct stance){ 0 };
		}
		from = MAX(from, stance.since);
		charge(ledger, &stance, from, to);
		path_add_leg(path, stance.turn.thread ?: path->root->first_thread, from, to);
		thread = from > slice_start ? thread : NULL;
	}
	VEC_FREE(&rota.coming);
	VEC_FREE(&rota.seats);
}
