#include "model/ledger.h"

#include "base/clock.h"
#include "model/follow.h"

static const uint64_t brief_process_cpu = 35 * MILLISECOND;
static const uint64_t brief_thread_cpu = MILLISECOND;
static const uint64_t brisk_interval = 100 * MICROSECOND;
static const uint64_t flood_interval = 20 * MICROSECOND;

/* Switches say exactly how long a program ran on the path, and its samples how that time divides.
 * One sample stands for at most this many periods; the rest is left unexplained. */
enum {
	PERIODS_A_SAMPLE_MAX = 4
};

struct run_total {
	uint64_t time, samples;
	uint64_t counted, given; /* While the time is shared out. */
	const struct thread *thread;
};

bool process_is_brief(const struct process *process)
{
	return !process->found && !process->living && process->cpu_time <= brief_process_cpu;
}

bool thread_is_brief(const struct thread *thread)
{
	return thread->creator && thread != thread->process->first_thread && thread->ended != NEVER &&
	       thread->cpu_time <= brief_thread_cpu;
}

void ledger_init(struct ledger *ledger, struct timeline *timeline)
{
	*ledger = (struct ledger){
		.timeline = timeline,
		.pieces = MAP_OF(struct moment, struct piece),
		.runs = MAP_OF(struct moment, struct run_total),
	};
}

/* `length` is that of the whole wait that `time` is part of. */
static struct piece *add(struct ledger *ledger, const struct moment *moment, const struct thread *thread,
			 uint64_t time, uint64_t length, bool counts)
{
	struct piece *piece = map_put(&ledger->pieces, moment, NULL);
	piece->is = *moment;
	piece->time += time;
	piece->count += counts;
	piece->span += counts ? length : 0;
	if (length >= piece->longest) {
		piece->longest = length;
		piece->thread = thread;
	}
	return piece;
}

static struct moment moment_of(const struct thread *thread, enum piece_state state)
{
	return (struct moment){
		.program = thread->process->name,
		.step = state == PIECE_BLOCKED || !process_is_brief(thread->process) ? thread->process->step
										     : NULL,
		.call = NO_CALL,
		.state = state,
		.brief = process_is_brief(thread->process) || thread_is_brief(thread),
	};
}

static struct moment run_key(const struct moment *moment)
{
	return (struct moment){ .program = moment->program,
				.call = NO_CALL,
				.state = PIECE_UNSAMPLED,
				.brief = moment->brief,
				.borrowed = moment->borrowed };
}

static void set_context(struct moment *moment, const struct ledger *ledger)
{
	moment->held_lock = ledger->held_lock;
	moment->lock_waiter = ledger->lock_waiter;
	moment->main_waiter = ledger->main_waiter;
	moment->main_guessed = ledger->main_waiter && ledger->main_guessed;
}

static void set_object(struct moment *moment, const struct object *object)
{
	moment->object_kind = object->kind;
	moment->object_name = object->name;
	moment->object_flags = object->flags;
}

static bool is_collector(const struct thread *thread)
{
	static const char *const names[] = { "GC Thread#*", "G1 Conc#*",   "G1 Refine#*", "G1 Main Marker",
					     "ZWorker*",    "Shenandoah*", NULL };
	return name_matches(thread->name, names);
}

static void add_tick(struct ledger *ledger, struct moment moment, const struct thread *thread,
		     const struct tick *tick)
{
	uint64_t period = ledger->timeline->sample_period;
	moment.stack = tick->stack;
	moment.state = tick->stack && frame_in_kernel(tick->stack->frame) ? PIECE_KERNEL : PIECE_USER;
	moment.pace = tick->calls * flood_interval >= period   ? PACE_FLOOD
		      : tick->calls * brisk_interval >= period ? PACE_BRISK
							       : PACE_SLOW;
	moment.in_call = tick->in_call;
	moment.in_gc_thread = is_collector(thread);
	set_context(&moment, ledger);
	if (tick->in_call || moment.pace != PACE_SLOW) {
		moment.call = tick->call;
		moment.outcome = tick->returned ? call_outcome_of(tick->call, tick->result) : OUTCOME_UNKNOWN;
		moment.error = moment.outcome == OUTCOME_FAILED ? -tick->result : 0;
		set_object(&moment, &tick->object);
	}
	struct piece *piece = add(ledger, &moment, thread, 0, 0, true);
	piece->faults += tick->faults;
	piece->fd = tick->object.kind == OBJECT_NONE ? -1 : tick->object.fd;
}

static void add_run(struct ledger *ledger, struct thread *thread, uint64_t from, uint64_t to, bool borrowed)
{
	struct moment moment = moment_of(thread, PIECE_UNSAMPLED);
	moment.borrowed = borrowed;
	struct moment key = run_key(&moment);
	struct run_total *run = map_put(&ledger->runs, &key, NULL);
	run->time += to - from;
	run->thread = thread;
	while (thread->tick) {
		struct tick tick = *(const struct tick *)spill_at(&ledger->timeline->ticks, thread->tick);
		if (tick.time < from)
			break;
		thread->tick = tick.previous;
		if (tick.time < to) {
			run->samples++;
			add_tick(ledger, moment, thread, &tick);
		}
	}
}

void ledger_add_running(struct ledger *ledger, const struct turn *turn, uint64_t from, uint64_t to)
{
	add_run(ledger, turn->thread, from, to, false);
}

static struct piece *add_wait(struct ledger *ledger, const struct turn *turn, struct moment moment,
			      struct party other, uint64_t time)
{
	const struct wait *wait = &turn->wait;
	const struct object object = wait_telling_object(wait);
	moment.stack = wait->stack;
	moment.call = wait->call;
	moment.in_call = wait->call != NO_CALL;
	moment.reason = wait->reason;
	moment.ending = wait->ending;
	moment.inside = wait->waking_thread;
	moment.wait_flags = wait->flags & ~WAIT_FOUND;
	moment.other_name = other.comm;
	moment.other_pid = other.pid;
	set_context(&moment, ledger);
	set_object(&moment, &object);
	moment.idiom = wait->idiom;
	bool in_parts = ledger->takes_turns && moment.state == PIECE_BLOCKED;
	uint64_t length = in_parts ? MIN(turn->woken, ledger->timeline->end) - turn->start : time;
	struct piece *piece = add(ledger, &moment, turn->thread, time, length,
				  !in_parts || turn->thread->counted_wait != turn->start);
	if (in_parts)
		turn->thread->counted_wait = turn->start;
	piece->fd = object.kind == OBJECT_NONE ? -1 : object.fd;
	return piece;
}

/* The CPU was with `rival`, which is outside the tree, or idle. */
static void add_gap(struct ledger *ledger, const struct turn *turn, struct party rival, uint64_t time)
{
	if (time)
		add_wait(ledger, turn, moment_of(turn->thread, PIECE_RUNNABLE),
			 rival.watched ? (struct party){ 0 } : rival, time);
}

/* Queueing behind a thread of the tree is a wait for something inside it, so it counts as that thread's work.
 */
void ledger_add_runnable(struct ledger *ledger, const struct turn *turn, uint64_t from, uint64_t to)
{
	uint64_t *number = map_put(&ledger->timeline->cpus, &turn->cpu, NULL);
	struct party rival = turn->displaced;
	while (*number && to > from) {
		struct turn other = timeline_turn(ledger->timeline, *number);
		if (other.end <= from || !other.thread)
			break;
		if (other.entered < to) {
			uint64_t end = MIN(other.end, to), start = MAX(other.entered, from);
			add_gap(ledger, turn, rival, to - end);
			add_run(ledger, other.thread, start, end, true);
			to = start;
			if (other.entered < from)
				break;
		}
		rival = other.displaced;
		*number = other.previous_on_cpu;
	}
	add_gap(ledger, turn, rival, to - from);
}

void ledger_add_blocked(struct ledger *ledger, const struct turn *turn, uint64_t from, uint64_t to,
			bool deadlocked)
{
	const struct wait *wait = &turn->wait;
	const struct holder *holder = wait_telling_holder(wait);
	struct moment moment = moment_of(turn->thread, PIECE_BLOCKED);
	moment.deadlocked = deadlocked;
	moment.own_plumbing = wait_is_on_own_plumbing(wait);
	add_wait(ledger, turn, moment,
		 holder                          ? holder->party
		 : wait->ending == WAIT_ANSWERED ? wait->waker
						 : (struct party){ 0 },
		 to - from);
}

void ledger_add_idle(struct ledger *ledger, const struct turn *turn, uint64_t time)
{
	struct turn idle = *turn;
	idle.wait = (struct wait){ .reason = LEAVE_SLEEP,
				   .ending = WAIT_ANSWERED,
				   .call = turn->wait.call,
				   .stack = turn->wait.stack,
				   .object = ledger->timeline->clients.door };
	struct moment moment = moment_of(turn->thread, PIECE_BLOCKED);
	moment.idle = true;
	add_wait(ledger, &idle, moment, (struct party){ 0 }, time);
}

void ledger_add_unknown(struct ledger *ledger, uint64_t time)
{
	if (time)
		add(ledger, &(struct moment){ .program = "", .call = NO_CALL, .state = PIECE_UNKNOWN }, NULL,
		    time, time, true);
}

void ledger_close(struct ledger *ledger, struct path *path)
{
	uint64_t limit = ledger->timeline->sample_period * PERIODS_A_SAMPLE_MAX;
	MAP_EACH(struct piece, piece, &ledger->pieces) {
		if (piece->is.state == PIECE_USER || piece->is.state == PIECE_KERNEL) {
			struct moment key = run_key(&piece->is);
			struct run_total *run = map_find(&ledger->runs, &key);
			uint64_t time = MIN(run->time, run->samples * limit);
			run->counted += piece->count;
			piece->time = (uint64_t)((unsigned __int128)time * run->counted / run->samples) -
				      run->given;
			run->given += piece->time;
		}
		VEC_PUSH(&path->pieces, *piece);
	}
	MAP_EACH(struct run_total, run, &ledger->runs) {
		const struct moment *key = map_key_of(&ledger->runs, run);
		if (run->time > run->given)
			VEC_PUSH(&path->pieces, { .is = *key,
						  .time = run->time - run->given,
						  .thread = run->thread,
						  .fd = -1 });
	}
	map_free(&ledger->pieces);
	map_free(&ledger->runs);
}
