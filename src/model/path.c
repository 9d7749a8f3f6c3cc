/* The walk itself. */
#include <sys/wait.h>

#include "model/gil.h"
#include "model/service.h"

enum {
	LEGS_MAX = 20000
};

/* A wait that is being followed, and where the walk goes on once it has been explained. */
struct detour {
	struct thread *waiter;
	uint64_t since;
	const char *held_lock;
	const struct stack *lock_waiter;
};

struct walk {
	struct timeline *timeline;
	struct path *path;
	struct ledger ledger;
	struct thread *thread;
	uint64_t time;
	VEC(struct detour) detours;
	thread_list passed; /* Since `time` last changed. */
};

static uint64_t floor_of(const struct walk *walk)
{
	return walk->detours.count ? VEC_LAST(&walk->detours)->since : walk->timeline->start;
}

void path_add_leg(struct path *path, const struct thread *thread, uint64_t from, uint64_t to)
{
	struct leg *last = path->legs.count ? VEC_LAST(&path->legs) : NULL;
	if (!last || (last->thread != thread && last->to - last->from > path->wall / LEGS_MAX)) {
		VEC_PUSH(&path->legs, { thread, from, to });
		return;
	}
	if (to - from > last->to - last->from)
		last->thread = thread;
	last->from = from;
}

/* Moves back to `time`, or to the floor if that comes first. False if that is no move at all. */
static bool step_back(struct walk *walk, uint64_t time, uint64_t *from, uint64_t *to)
{
	*from = MAX(time, floor_of(walk));
	*to = walk->time;
	if (*from >= *to)
		return false;
	path_add_leg(walk->path, walk->thread, *from, *to);
	walk->time = *from;
	walk->passed.count = 0;
	return true;
}

static void begin_detour(struct walk *walk, uint64_t since, const struct wait *wait)
{
	struct ledger *ledger = &walk->ledger;
	VEC_PUSH(&walk->detours,
		 { walk->thread, MAX(since, floor_of(walk)), ledger->held_lock, ledger->lock_waiter });
	/* While the GIL goes round other threads, the waiter that matters is still the first. */
	if (wait && (is_gil(wait->object.name) ? !is_gil(ledger->held_lock) : wait->flags & WAIT_MUTEX)) {
		ledger->held_lock = wait->object.name;
		ledger->lock_waiter = wait->stack;
	}
}

static void end_detour(struct walk *walk)
{
	const struct detour *detour = &walk->detours.items[--walk->detours.count];
	walk->thread = detour->waiter;
	walk->ledger.held_lock = detour->held_lock;
	walk->ledger.lock_waiter = detour->lock_waiter;
}

static bool pass_deadlock(struct walk *walk, const struct turn *turn)
{
	SCOPED(vec_drop) stuck_list members = { 0 };
	uint64_t since = deadlock_find(walk->timeline, turn, walk->time, &members), from, to;
	if (since == NEVER || !step_back(walk, since, &from, &to))
		return false;
	ledger_add_blocked(&walk->ledger, turn, from, to, true);
	if (!walk->path->deadlock.count)
		VEC_EACH(member, &members)
			VEC_PUSH(&walk->path->deadlock, *member);
	return true;
}

/* The thread that gave up the GIL may have had it only since a wait of its own, and another before. */
static bool pass_to_gil_holder(struct walk *walk, const struct turn *turn)
{
	if (!is_gil(walk->ledger.held_lock) || is_gil(turn->wait.object.name))
		return false;
	struct thread *holder = gil_likely_holder(walk->timeline, turn, walk->time, &walk->passed);
	if (holder)
		walk->thread = holder;
	return holder;
}

static void pass_wait(struct walk *walk, const struct turn *turn)
{
	if (wait_unanswered(turn) && pass_deadlock(walk, turn))
		return;
	bool revisited = thread_list_has(&walk->passed, walk->thread);
	VEC_PUSH(&walk->passed, walk->thread);
	if (!revisited && pass_to_gil_holder(walk, turn))
		return;
	/* Whatever a lock's holder waits for, those who want the lock wait for too. */
	bool holds_lock = walk->ledger.held_lock && !is_gil(walk->ledger.held_lock);
	bool may_idle = !walk->path->root_ended && !holds_lock;
	struct lead lead = is_gil(turn->wait.object.name)
				   ? gil_follow_wait(walk->timeline, turn, walk->time, &walk->passed)
				   : follow_wait(walk->timeline, turn, walk->time, &walk->passed, may_idle);
	uint64_t from, to;

	if (!lead.thread || revisited) {
		if (step_back(walk, lead.since, &from, &to))
			ledger_add_blocked(&walk->ledger, turn, from, to, false);
	} else if (lead.until < walk->time) {
		if (step_back(walk, MAX(lead.until, lead.since), &from, &to))
			ledger_add_blocked(&walk->ledger, turn, from, to, false);
	} else {
		if (lead.bounded)
			begin_detour(walk, lead.since, &turn->wait);
		if (walk->thread == walk->path->root->first_thread) {
			walk->ledger.main_waiter = turn->wait.stack;
			walk->ledger.main_guessed = lead.guessed;
		}
		walk->thread = lead.thread;
	}
}

/* Before its birth, a thread's path is its creator's. */
static void pass_birth(struct walk *walk)
{
	uint64_t from, to;
	struct thread *creator = walk->thread->creator;
	if (step_back(walk, creator ? walk->thread->born : 0, &from, &to))
		ledger_add_unknown(&walk->ledger, to - from);
	else if (creator)
		walk->thread = creator;
}

static void step(struct walk *walk)
{
	struct turn turn;
	uint64_t from, to;
	if (walk->thread == walk->path->root->first_thread)
		walk->ledger.main_waiter = NULL;
	if (!timeline_seek(walk->timeline, walk->thread, walk->time, &turn))
		pass_birth(walk);
	else if (step_back(walk, turn.lost ? turn.start : turn.end, &from, &to))
		ledger_add_unknown(&walk->ledger, to - from);
	else if (step_back(walk, turn.entered, &from, &to))
		ledger_add_running(&walk->ledger, &turn, from, to);
	else if (step_back(walk, turn.woken, &from, &to))
		ledger_add_runnable(&walk->ledger, &turn, from, to);
	else
		pass_wait(walk, &turn);
}

static uint64_t family_cpu_time(const struct process *process)
{
	uint64_t time = process->cpu_time;
	for (const struct process *child = process->first_child; child; child = child->next_sibling)
		time += child->cpu_time;
	return time;
}

/* Of the processes that were named, the one that did the most. */
static const struct process *choose_root(const struct timeline *timeline)
{
	const struct process *root = NULL;
	VEC_EACH(process, &timeline->processes)
		for (uint32_t i = 0; (*process)->found && i < timeline->run->pid_count; i++)
			if ((*process)->pid == timeline->run->pids[i] &&
			    (!root || family_cpu_time(*process) > family_cpu_time(root)))
				root = *process;
	return root ? root : timeline->processes.items[0];
}

/* In a run that never finished, threads can be deadlocked while the main one merely polls or idles. */
static struct thread *deadlocked_thread(struct walk *walk)
{
	SCOPED(map_free) struct map tried = MAP_OF(struct thread *, bool);
	VEC_EACH(thread, &walk->timeline->threads) {
		struct turn turn;
		if (!thread_alive_at(*thread, walk->time - MIN(walk->time, DEADLOCK_MARGIN)) ||
		    !timeline_seek(walk->timeline, *thread, walk->time, &turn))
			continue;
		while (turn.start + DEADLOCK_MARGIN > walk->time && turn.previous)
			turn = timeline_turn(walk->timeline, turn.previous);
		bool for_lock = turn.wait.flags & WAIT_MUTEX ||
				(turn.wait.holders && turn.wait.holders->tie == TIE_FILE_LOCK);
		/* All who wait for one owner share its fate. */
		bool untried = true;
		if (for_lock && turn.wait.owner)
			map_put(&tried, &turn.wait.owner, &untried);
		if (for_lock && untried &&
		    deadlock_find(walk->timeline, &turn, MIN(walk->time, turn.woken),
				  &walk->path->deadlock) != NEVER)
			return *thread;
	}
	walk->path->deadlock.count = 0;
	return NULL;
}

/* The walk begins with the root's main thread, after a detour for any thread that outlived it. */
static void begin(struct walk *walk)
{
	const struct process *root = walk->path->root = choose_root(walk->timeline);
	struct thread *first = root->first_thread, *last = first;
	for (struct thread *thread = first->next; thread; thread = thread->next)
		if (thread->ended > last->ended ||
		    (thread->ended == last->ended && last != first && thread->busy_time > last->busy_time))
			last = thread;
	const struct event *ending = &walk->timeline->ending;
	bool killed = WIFSIGNALED(ending->end.wait_status);
	bool by_itself = ending->kind == EVENT_END && ending->end.reason == END_EXITED;
	walk->path->root_ended = by_itself && !killed;
	walk->time = MIN(last->ended, walk->timeline->end);
	walk->thread = first;
	struct thread *stuck = walk->path->root_ended ? NULL : deadlocked_thread(walk);
	walk->path->deadlock_aside =
		stuck && walk->timeline->workers.count && first->busy_time > (walk->time - first->born) / 2;
	if (stuck && !walk->path->deadlock_aside) {
		uint64_t since = 0;
		VEC_EACH(member, &walk->path->deadlock)
			since = MAX(since, member->since);
		begin_detour(walk, since, NULL);
		walk->thread = stuck;

		if (stuck->ended < walk->time) {
			begin_detour(walk, stuck->ended, NULL);
			walk->thread = last;
		}
	} else if (last != first) {
		begin_detour(walk, first->ended, NULL);
		walk->thread = last;
	}
}

struct error *path_find(struct timeline *timeline, struct path *path)
{
	*path = (struct path){ 0 };
	if (!timeline->threads.count)
		return NULL;
	struct walk walk = { .timeline = timeline, .path = path };
	ledger_init(&walk.ledger, timeline);
	begin(&walk);
	path->wall = walk.time - timeline->start;
	path->of_service = service_is_watched(timeline, path) && !path->deadlock.count;
	if (path->of_service) {
		service_walk(&walk.ledger, path, walk.time);
		walk.time = timeline->start;
	}
	while (walk.time > timeline->start) {
		if (walk.time <= floor_of(&walk))
			end_detour(&walk);
		else
			step(&walk);
	}
	ledger_close(&walk.ledger, path);
	VEC_FREE(&walk.detours);
	VEC_FREE(&walk.passed);
	TRY(spill_check(&timeline->turns));
	return spill_check(&timeline->ticks);
}

void path_free(struct path *path)
{
	VEC_FREE(&path->pieces);
	VEC_FREE(&path->legs);
	VEC_FREE(&path->deadlock);
}
