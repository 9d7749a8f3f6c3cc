/* Without perf events: finds the tree's threads in /proc, and takes each to stay as it was seen until the
 * next round. */
#include "os/proc.h"
#include "source/perf/existing.h"
#include "source/watch/internal.h"
#include "syscall/table.h"

/* The order of a round's events, in nanoseconds from its time: a waker stops before the one that it woke goes
 * on, and one that only slept can have woken the others. */
enum {
	AT_BIRTH,
	AT_EXEC,
	AT_EXIT,
	AT_LEAVE,
	AT_ALARM,
	AT_ENTER,
	AT_LEAVE_AGAIN = AT_ENTER + 2,
};

struct newcomer {
	uint32_t pid, tid, parent_pid, parent_tid;
};

struct round {
	struct watch *watch;
	uint64_t time, length;
	size_t was_running;
	VEC(struct newcomer) newcomers;
	VEC(struct watched *) ended;
	struct map counts; /* Process id to its struct head_count */
};

struct head_count {
	uint32_t known, told;
};

void polling_map(struct watch *watch, const struct watched *thread, uint64_t time)
{
	uint64_t *size = map_put(&watch->mapped, &thread->pid, NULL);
	uint64_t now = task_code_size(thread->pid, thread->tid);
	if (*size == now)
		return;
	*size = now;
	pid_t pid = (pid_t)thread->pid;
	error_ignore(existing_emit(&(struct existing){ .sink = &watch->gather, .time = time },
				   &(pid_list){ &pid, 1, 1 }));
}

static void gather(const struct round *round, const struct watched *thread, struct event event,
		   uint64_t offset)
{
	event.time = round->time + offset;
	event.cpu = thread->polled.facts.cpu;
	event.pid = thread->pid;
	event.tid = thread->tid;
	event.call = NO_CALL;
	event.object.fd = -1;
	watch_gather(round->watch, &event);
}

static void gather_leave(const struct round *round, const struct watched *thread, uint32_t flags,
			 uint64_t offset)
{
	gather(round, thread,
	       (struct event){ .kind = EVENT_LEAVE, .leave = { .reason = LEAVE_SLEEP, .flags = flags } },
	       offset);
}

static void find_children(struct round *round, const struct watched *thread)
{
	SCOPED(buffer_free) struct buffer list = { 0 };
	error_ignore(file_read(&list, "/proc/%u/task/%u/children", thread->pid, thread->tid));
	char *at = (char *)buffer_text(&list);
	for (uint32_t pid; (pid = strtoul(at, &at, 10));)
		if (!watched_find(round->watch, pid) && pid != (uint32_t)getpid())
			VEC_PUSH(&round->newcomers, { pid, pid, thread->pid, thread->tid });
}

static void find_threads(struct round *round, uint32_t pid)
{
	SCOPED(vec_drop) pid_list tids = { 0 };
	folder_numbers(&tids, "/proc/%u/task", pid);
	VEC_EACH(tid, &tids)
		if (!watched_find(round->watch, *tid))
			VEC_PUSH(&round->newcomers, { pid, *tid, pid, pid });
}

static void admit(struct round *round, struct newcomer newcomer, bool found)
{
	struct task_facts facts;
	if (watched_find(round->watch, newcomer.tid) || !task_facts(newcomer.pid, newcomer.tid, &facts) ||
	    task_has_ended(&facts))
		return;
	struct watched *thread = watched_add(round->watch, newcomer.pid, newcomer.tid, round->time);
	thread->polled.facts = facts;
	thread->polled.changed = round->time;
	task_schedule(thread->pid, thread->tid, &thread->polled.schedule);
	uint32_t parent = found ? facts.parent : newcomer.parent_pid;
	gather(round, thread,
	       (struct event){ .kind = EVENT_TASK,
			       .comm = facts.comm,
			       .task = { parent, found ? parent : newcomer.parent_tid, found } },
	       AT_BIRTH);
	const struct watched *creator = watched_find(round->watch, newcomer.parent_tid);
	if (!found && creator && creator->polled.facts.stack_start != facts.stack_start &&
	    thread->tid == thread->pid)
		gather(round, thread,
		       (struct event){ .kind = EVENT_EXEC, .comm = facts.comm, .exec.old_tid = thread->tid },
		       AT_BIRTH);
	if (facts.state == 'R' || !found)
		gather(round, thread, (struct event){ .kind = EVENT_ENTER }, AT_BIRTH);
	if (facts.state != 'R')
		gather_leave(round, thread, found && !round->watch->config.from_exec ? WAIT_FOUND : 0,
			     AT_LEAVE);
	find_children(round, thread);
	if (thread->tid == thread->pid && facts.threads > 1)
		find_threads(round, thread->pid);
}

static void admit_all(struct round *round, bool found)
{
	for (size_t i = 0; i < round->newcomers.count; i++)
		admit(round, round->newcomers.items[i], found);
	VEC_FREE(&round->newcomers);
}

void polling_start(struct watch *watch, uint64_t start)
{
	struct round round = { .watch = watch, .time = start };
	VEC_EACH(pid, &watch->config.pids)
		VEC_PUSH(&round.newcomers, { .pid = *pid, .tid = *pid });
	VEC_EACH(pid, &watch->config.pids)
		find_threads(&round, *pid);
	admit_all(&round, true);
	watch->polled_at = start;
	watch->started = true;
}

/* Queueing behind the tree's own threads counts as their work, which is like its own. */
static void tell_queueing(struct round *round, struct watched *thread)
{
	uint64_t queued = MIN(thread->polled.queued, round->length - MIN(round->length, MICROSECOND));
	thread->polled.queued -= queued;
	if (!queued || (round->was_running > 1 && !rivals_pick(round->watch, thread->polled.facts.cpu)))
		return;
	gather(round, thread, (struct event){ .kind = EVENT_LEAVE, .leave.reason = LEAVE_PREEMPTED },
	       -queued);
	gather(round, thread, (struct event){ .kind = EVENT_ENTER }, AT_BIRTH);
}

static void tell_changes(struct round *round, struct watched *thread, const struct task_facts *before)
{
	const struct task_facts *facts = &thread->polled.facts;
	ticks_add_faults(round->watch, thread, facts->faults - before->faults);
	thread->run.kernel_time =
		MIN(thread->run.kernel_time + facts->kernel_time - before->kernel_time, CREDIT_MAX);
	bool exec =
		facts->stack_start != before->stack_start && facts->stack_start && thread->tid == thread->pid;
	if (exec) {
		map_remove(&round->watch->mapped, &thread->pid);
		thread->polled.changed = round->time;
	}
	if (exec || strcmp(facts->comm, before->comm) != 0)
		gather(round, thread,
		       (struct event){ .kind = exec ? EVENT_EXEC : EVENT_RENAME,
				       .comm = facts->comm,
				       .exec.old_tid = thread->tid },
		       AT_EXEC);
}

static bool was_asleep(const struct watched *thread)
{
	return thread->wait.sights.count &&
	       syscall_traits((*VEC_LAST(&thread->wait.sights))->call) & CALL_SLEEPS;
}

static void poll_thread(struct round *round, struct watched *thread)
{
	struct task_schedule schedule = { 0 };
	const struct task_schedule last = thread->polled.schedule;
	const struct task_facts before = thread->polled.facts;
	bool was_blocked = thread->gathered.blocked,
	     counted = task_schedule(thread->pid, thread->tid, &schedule) && schedule.turns;
	if (was_blocked && counted && schedule.turns == last.turns)
		return;
	struct task_facts *facts = &thread->polled.facts;
	if (!task_facts(thread->pid, thread->tid, facts) || task_has_ended(facts) ||
	    facts->start_time != before.start_time) {
		VEC_PUSH(&round->ended, thread);
		return;
	}
	thread->polled.schedule = schedule;
	thread->polled.queued =
		was_blocked ? 0
			    : MIN(thread->polled.queued + schedule.queued - MIN(last.queued, schedule.queued),
				  CREDIT_MAX);
	tell_changes(round, thread, &before);
	if (!was_blocked)
		tell_queueing(round, thread);

	bool runs = (facts->state == 't' ? stops_true_state(round->watch, thread->tid) : facts->state) == 'R';
	bool moved = runs || !was_blocked || schedule.turns != last.turns;
	if (!moved)
		return;
	if (was_blocked)
		gather(round, thread, (struct event){ .kind = EVENT_ENTER },
		       was_asleep(thread) ? AT_ALARM : AT_ENTER);
	if (!runs)
		gather_leave(round, thread, 0, was_blocked ? AT_LEAVE_AGAIN : AT_LEAVE);
	thread->gathered.has_run = true;
	round->watch->last_news = round->time;
	((struct head_count *)map_put(&round->counts, &thread->pid, NULL))->told = facts->threads;
	find_children(round, thread);
	if (runs)
		stops_ask(round->watch, thread);
}

static int oldest_first(const void *left, const void *right)
{
	const struct watched *a = *(struct watched *const *)left, *b = *(struct watched *const *)right;
	return COMPARE(a->gathered.born, b->gathered.born) ?: COMPARE(a->tid, b->tid);
}

/* One that was waiting can have been waiting for the end of one that ran, or of one that it started. */
static int by_likely_end(const void *left, const void *right)
{
	const struct watched *a = *(struct watched *const *)left, *b = *(struct watched *const *)right;
	return COMPARE(a->gathered.blocked, b->gathered.blocked) ?: -oldest_first(left, right);
}

/* A round takes time. With parents first, one that is seen to go on is never ahead of the end that it
 * awaited. */
static void poll_threads(struct round *round)
{
	SCOPED(vec_drop) VEC(struct watched *) living = { 0 };
	MAP_EACH(struct watched *, thread, &round->watch->threads)
		if (!(*thread)->gathered.ended) {
			VEC_PUSH(&living, *thread);
			round->was_running += !(*thread)->gathered.blocked;
		}
	VEC_SORT(&living, oldest_first);
	VEC_EACH(thread, &living)
		poll_thread(round, *thread);
}

void polling_round(struct watch *watch)
{
	if (!watch->started)
		return polling_start(watch, clock_now());
	struct round round = { .watch = watch,
			       .time = clock_now(),
			       .counts = MAP_OF(uint32_t, struct head_count) };
	round.length = round.time - watch->polled_at;
	watch->polled_at = round.time;
	poll_threads(&round);
	VEC_SORT(&round.ended, by_likely_end);
	VEC_EACH(thread, &round.ended)
		gather(&round, *thread, (struct event){ .kind = EVENT_EXIT }, AT_EXIT);
	VEC_FREE(&round.ended);
	MAP_EACH(struct watched *, thread, &watch->threads)
		if (!(*thread)->gathered.ended)
			((struct head_count *)map_put(&round.counts, &(*thread)->pid, NULL))->known++;
	MAP_EACH(struct head_count, count, &round.counts)
		if (count->told > count->known)
			find_threads(&round, *(const uint32_t *)map_key_of(&round.counts, count));
	map_free(&round.counts);
	admit_all(&round, false);
}
