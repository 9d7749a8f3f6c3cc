/* The critical path and its causes, on made-up runs in which every figure is known. */
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "analysis/why.h"
#include "base/clock.h"
#include "rec/writer.h"
#include "unit.h"
#include "view/why.h"

enum {
	MAIN = 100,
	WORKER = 101,
	OTHER = 102,
	OUTSIDER = 900
};

/* A stack is one function, whose number is its place here. */
enum place {
	IN_MAIN,
	IN_WORK,
	IN_NAP,
	IN_LOCK,
	PLACES
};
static const char *const place_names[PLACES] = { "main", "work", "nap", "take_lock" };
static const struct module program = { .kind = MODULE_FILE, .path = "/home/user/prog" };

struct play {
	int fd;
	struct writer *writer;
	uint64_t now;
	struct recording *rec;
	struct diagnosis *diagnosis;
};

static void name_site(struct namer *namer, struct site site, struct site_names *out)
{
	(void)namer;
	*out = (struct site_names){ .count = 1, .names = { { place_names[site.address], "prog.c", 10 } } };
}

static const char *no_warning(struct namer *namer)
{
	(void)namer;
	return NULL;
}

static void emit(struct play *play, uint32_t tid, struct event event, enum place place)
{
	bool stacked = event.kind == EVENT_SAMPLE || event.kind == EVENT_LEAVE;
	event.time = play->now;
	event.tid = tid;
	event.pid = event.pid ? event.pid : MAIN;
	event.cpu = event.cpu ? event.cpu : tid;
	event.comm = "prog";
	struct trail trail = { &(struct site){ &program, place }, 1, false };
	assert_ok(writer_add(play->writer, &event, stacked ? &trail : NULL));
}

static void play_begin(struct play *play)
{
	static const char *const command[] = { "./prog" };
	static const uint32_t pids[] = { MAIN };
	static const struct run_info run = { .flags = RUN_SWITCHES | RUN_CALLS,
					     .hz = 1000,
					     .start = SECOND,
					     .command = command,
					     .command_count = 1,
					     .pids = pids,
					     .pid_count = 1 };
	static struct namer namer = { name_site, no_warning };
	*play = (struct play){ .fd = memfd_create("play", 0), .now = SECOND };
	assert_ok(writer_open(play->fd, "play", &run, &namer, &play->writer));
	emit(play, MAIN, (struct event){ .kind = EVENT_TASK, .task.found = true }, 0);
	emit(play, MAIN, (struct event){ .kind = EVENT_ENTER }, 0);
}

static void play_end(struct play *play, enum end_reason reason)
{
	emit(play, 0, (struct event){ .kind = EVENT_END, .pid = 1, .end.reason = reason }, 0);
	assert_ok(writer_sync(play->writer));
	assert_ok(recording_open_fd(play->fd, "play", &play->rec));
	assert_ok(diagnose(play->rec, NULL, &play->diagnosis));

	const struct diagnosis *d = play->diagnosis;
	uint64_t by_state = 0, by_cause = d->minor + d->unexplained;
	for (size_t i = 0; i < ACCOUNT_STATES; i++)
		by_state += d->account[i];
	VEC_EACH(finding, &d->findings)
		by_cause += finding->time;
	assert_int_equal(by_state, d->wall);
	assert_int_equal(by_cause, d->wall);
}

static void play_drop(struct play *play)
{
	diagnosis_drop(&play->diagnosis);
	recording_drop(&play->rec);
	writer_drop(&play->writer);
	close(play->fd);
}

static void spawn(struct play *play, uint32_t tid)
{
	emit(play, tid, (struct event){ .kind = EVENT_TASK, .task = { MAIN, MAIN, false } }, 0);
	emit(play, tid, (struct event){ .kind = EVENT_ENTER }, 0);
}

static void compute(struct play *play, uint32_t tid, enum place place, unsigned ms)
{
	struct event sample = { .kind = EVENT_SAMPLE,
				.call = NO_CALL,
				.sample = { "cpu-clock", MILLISECOND } };
	for (; ms; ms--, play->now += MILLISECOND)
		emit(play, tid, sample, place);
}

static void wait_on_futex(struct play *play, uint32_t tid, const char *name, uint32_t flags, uint32_t holder)
{
	struct event leave = {
		.kind = EVENT_LEAVE,
		.call = SYS_futex,
		.object = { OBJECT_FUTEX, name, (uint64_t)name[0], FUTEX_PRIVATE_FLAG, -1 },
		.leave = { LEAVE_SLEEP, flags, holder },
	};
	emit(play, tid, leave, IN_LOCK);
}

static void fall_asleep(struct play *play, uint32_t tid)
{
	emit(play, tid,
	     (struct event){
		     .kind = EVENT_LEAVE, .call = SYS_nanosleep, .leave = { LEAVE_SLEEP, WAIT_TIMED } },
	     IN_NAP);
}

/* By `waker`, or by a timer if that is 0. */
static void wake(struct play *play, uint32_t tid, uint32_t waker, int32_t call)
{
	struct party party = { MAIN, waker, waker ? "prog" : NULL, waker && waker != OUTSIDER };
	emit(play, tid, (struct event){ .kind = EVENT_ENTER, .enter.waker = party }, 0);
	emit(play, tid, (struct event){ .kind = EVENT_CALL, .call = call }, 0);
	play->now++;
}

static void nap(struct play *play, uint32_t tid, unsigned ms)
{
	fall_asleep(play, tid);
	play->now += ms * MILLISECOND;
	wake(play, tid, 0, SYS_nanosleep);
}

static void finish(struct play *play, uint32_t tid)
{
	emit(play, tid, (struct event){ .kind = EVENT_EXIT }, 0);
}

static void assert_finding(const struct play *play, size_t index, const char *cause, enum place place,
			   unsigned ms)
{
	assert_true(index < play->diagnosis->findings.count);
	const struct finding *finding = &play->diagnosis->findings.items[index];
	assert_string_equal(finding->cause, cause);
	assert_string_equal(finding->stack->frame->function->name, place_names[place]);
	assert_int_equal((finding->time + MILLISECOND / 2) / MILLISECOND, ms);
}

TEST(the_longest_wait_is_not_the_answer)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	spawn(&play, OTHER);
	wait_on_futex(&play, OTHER, "pool", 0, 0);
	compute(&play, MAIN, IN_MAIN, 200);
	spawn(&play, WORKER);
	wait_on_futex(&play, MAIN, "done", 0, 0);
	nap(&play, WORKER, 300);
	compute(&play, WORKER, IN_WORK, 500);
	wake(&play, MAIN, WORKER, SYS_futex);
	finish(&play, WORKER);
	finish(&play, MAIN);
	wake(&play, OTHER, MAIN, SYS_futex);
	finish(&play, OTHER);
	play_end(&play, END_EXITED);
	assert_finding(&play, 0, "cpu", IN_WORK, 700);
	assert_finding(&play, 1, "sleep", IN_NAP, 300);
	assert_int_equal(play.diagnosis->findings.count, 2);
}

TEST(a_lock_wait_is_the_holders_doing_only_while_it_lasts)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	spawn(&play, WORKER);
	fall_asleep(&play, WORKER);
	compute(&play, MAIN, IN_MAIN, 600);
	wait_on_futex(&play, MAIN, "state_lock", WAIT_MUTEX, WORKER);
	play.now += 400 * MILLISECOND;
	wake(&play, WORKER, 0, SYS_nanosleep);
	wake(&play, MAIN, WORKER, SYS_futex);
	finish(&play, WORKER);
	finish(&play, MAIN);
	play_end(&play, END_EXITED);
	assert_finding(&play, 0, "cpu", IN_MAIN, 600);
	assert_finding(&play, 1, "sleep", IN_NAP, 400);
	assert_non_null(strstr(play.diagnosis->findings.items[1].details.items[0], "state_lock"));
}

TEST(a_lock_that_is_between_holders_at_the_end_was_held_until_then)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	spawn(&play, WORKER);
	spawn(&play, OTHER);
	wait_on_futex(&play, OTHER, "state_lock", WAIT_MUTEX, WORKER);
	wait_on_futex(&play, MAIN, "state_lock", WAIT_MUTEX, WORKER);
	nap(&play, WORKER, 300);
	wake(&play, OTHER, WORKER, SYS_futex);
	finish(&play, WORKER);
	compute(&play, OTHER, IN_WORK, 700);
	finish(&play, OTHER);
	play.now += MICROSECOND;
	play_end(&play, END_DURATION);
	assert_finding(&play, 0, "cpu", IN_WORK, 700);
	assert_finding(&play, 1, "sleep", IN_NAP, 300);
}

TEST(a_holder_that_sleeps_is_no_idler_beside_a_busy_thread)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	spawn(&play, WORKER);
	spawn(&play, OTHER);
	wait_on_futex(&play, MAIN, "state_lock", WAIT_MUTEX, WORKER);
	fall_asleep(&play, WORKER);
	compute(&play, OTHER, IN_WORK, 1000);
	play_end(&play, END_DURATION);
	assert_finding(&play, 0, "sleep", IN_NAP, 1000);
}

TEST(a_slow_producer_sets_the_pace_of_a_busy_consumer)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	spawn(&play, WORKER);
	wait_on_futex(&play, MAIN, "queue", 0, 0);
	nap(&play, WORKER, 100);
	for (int item = 0; item < 9; item++) {
		wake(&play, MAIN, WORKER, SYS_futex);
		fall_asleep(&play, WORKER);
		compute(&play, MAIN, IN_MAIN, 70);
		wait_on_futex(&play, MAIN, "queue", 0, 0);
		play.now += 30 * MILLISECOND;
		wake(&play, WORKER, 0, SYS_nanosleep);
	}
	wake(&play, MAIN, WORKER, SYS_futex);
	finish(&play, WORKER);
	finish(&play, MAIN);
	play_end(&play, END_EXITED);
	assert_finding(&play, 0, "sleep", IN_NAP, 1000);
}

TEST(a_ticker_that_is_joined_costs_only_its_last_tick)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	spawn(&play, WORKER);
	for (int tick = 0; tick < 3; tick++) {
		fall_asleep(&play, WORKER);
		compute(&play, MAIN, IN_MAIN, 250);
		wake(&play, WORKER, 0, SYS_nanosleep);
	}
	wait_on_futex(&play, MAIN, "join", WAIT_JOIN, WORKER);
	nap(&play, WORKER, 250);
	wake(&play, MAIN, WORKER, SYS_futex);
	finish(&play, WORKER);
	finish(&play, MAIN);
	play_end(&play, END_EXITED);
	assert_finding(&play, 0, "cpu", IN_MAIN, 750);
	assert_finding(&play, 1, "sleep", IN_NAP, 250);
}

TEST(a_time_out_that_makes_the_holder_give_way_was_a_wait_for_it)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	spawn(&play, WORKER);
	uint32_t holder = WORKER, asker = MAIN;
	for (int slice = 0; slice < 101; slice++) {
		wait_on_futex(&play, asker, "global", WAIT_TIMED, 0);
		compute(&play, holder, IN_WORK, 5);
		emit(&play, asker, (struct event){ .kind = EVENT_ENTER }, 0);
		emit(&play, asker,
		     (struct event){ .kind = EVENT_CALL, .call = SYS_futex, .returned.result = -ETIMEDOUT },
		     0);
		holder = asker;
		asker = MAIN + WORKER - holder;
	}
	wait_on_futex(&play, asker, "global", WAIT_TIMED, 0);
	finish(&play, MAIN);
	finish(&play, WORKER);
	play_end(&play, END_EXITED);
	assert_finding(&play, 0, "cpu", IN_WORK, 505);
}

static void cross_locks(struct play *play, uint32_t second_flags)
{
	play_begin(play);
	spawn(play, WORKER);
	compute(play, MAIN, IN_MAIN, 200);
	wait_on_futex(play, MAIN, "a", WAIT_MUTEX, WORKER);
	wait_on_futex(play, WORKER, "b", WAIT_MUTEX | second_flags, MAIN);
	play->now += 800 * MILLISECOND;
	play_end(play, END_DURATION);
}

TEST(crossed_locks_are_a_deadlock_unless_one_can_time_out)
{
	SCOPED(play_drop) struct play endless;
	cross_locks(&endless, 0);
	assert_finding(&endless, 0, "deadlock", IN_LOCK, 800);
	assert_finding(&endless, 1, "cpu", IN_MAIN, 200);
	assert_int_equal(endless.diagnosis->path.deadlock.count, 2);

	SCOPED(play_drop) struct play timed;
	cross_locks(&timed, WAIT_TIMED);
	assert_finding(&timed, 0, "lock", IN_LOCK, 800);
}

TEST(queueing_is_starvation_only_behind_an_outsider)
{
	SCOPED(play_drop) struct play play;
	const struct event preempted = { .kind = EVENT_LEAVE,
					 .call = NO_CALL,
					 .leave.reason = LEAVE_PREEMPTED };
	play_begin(&play);
	emit(&play, WORKER, (struct event){ .kind = EVENT_TASK, .task = { MAIN, MAIN, false } }, 0);
	emit(&play, MAIN, preempted, IN_MAIN);
	emit(&play, WORKER, (struct event){ .kind = EVENT_ENTER, .cpu = MAIN }, 0);
	compute(&play, WORKER, IN_WORK, 600);
	finish(&play, WORKER);
	play.now += 400 * MILLISECOND;
	emit(&play, MAIN,
	     (struct event){ .kind = EVENT_ENTER, .enter.previous = { OUTSIDER, OUTSIDER, "hog" } }, 0);
	finish(&play, MAIN);
	play_end(&play, END_EXITED);
	assert_finding(&play, 0, "cpu", IN_WORK, 600);
	assert_finding(&play, 1, "cpu-starved", IN_MAIN, 400);
	assert_non_null(strstr(play.diagnosis->findings.items[1].summary, "hog"));
	assert_int_equal(play.diagnosis->account[ACCOUNT_RUNNABLE], SECOND);
}

TEST(running_without_samples_is_not_explained)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	compute(&play, MAIN, IN_MAIN, 50);
	play.now += 950 * MILLISECOND;
	finish(&play, MAIN);
	play_end(&play, END_EXITED);
	assert_int_equal(play.diagnosis->unexplained, 800 * MILLISECOND);
}

TEST(a_sample_stands_in_for_a_missing_switch)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	fall_asleep(&play, MAIN);
	play.now += 300 * MILLISECOND;
	compute(&play, MAIN, IN_WORK, 700);
	finish(&play, MAIN);
	play_end(&play, END_EXITED);
	assert_finding(&play, 0, "cpu", IN_WORK, 700);
	assert_finding(&play, 1, "sleep", IN_NAP, 300);
}

/* More turns than stay in memory. */
TEST(a_long_run_is_walked_whole)
{
	SCOPED(play_drop) struct play play;
	play_begin(&play);
	for (int turn = 0; turn < 40000; turn++) {
		compute(&play, MAIN, IN_WORK, 1);
		nap(&play, MAIN, 3);
	}
	finish(&play, MAIN);
	play_end(&play, END_EXITED);
	assert_true(play.diagnosis->timeline->turns.fd >= 0);
	assert_finding(&play, 0, "sleep", IN_NAP, 120000);
	assert_finding(&play, 1, "cpu", IN_WORK, 40000);
}

static uint32_t pick(unsigned *seed, uint32_t count)
{
	return rand_r(seed) / 64 % count;
}

static struct party random_party(unsigned *seed)
{
	uint32_t tid = pick(seed, 4) ? MAIN + pick(seed, 5) : 0;
	return (struct party){ MAIN, tid, pick(seed, 5) ? "some" : NULL, pick(seed, 4) };
}

static struct event random_event(unsigned *seed)
{
	static const enum event_kind kinds[] = { EVENT_LEAVE, EVENT_LEAVE, EVENT_LEAVE,  EVENT_ENTER,
						 EVENT_ENTER, EVENT_CALL,  EVENT_SAMPLE, EVENT_SAMPLE,
						 EVENT_TASK,  EVENT_EXIT,  EVENT_HOLDER, EVENT_CALL_SUM,
						 EVENT_EXEC };
	static const int32_t calls[] = { NO_CALL,    SYS_futex, SYS_futex,  SYS_read,
					 SYS_write,  SYS_poll,  SYS_wait4,  SYS_nanosleep,
					 SYS_fsync,  SYS_flock, SYS_openat, SYS_vfork,
					 SYS_msgrcv, SYS_semop, SYS_pause,  9999 };
	static const int64_t results[] = { 0, 1, 5000, -EINTR, -ETIMEDOUT, -EAGAIN, -ENOENT };
	struct event event = {
		.kind = kinds[pick(seed, COUNT_OF(kinds))],
		.pid = MAIN + pick(seed, 2),
		.cpu = 1 + pick(seed, 2),
		.call = calls[pick(seed, COUNT_OF(calls))],
		.object = { .kind = pick(seed, OBJECT_FUTEX + 1), .flags = rand_r(seed) },
	};
	event.object.name =
		event.object.kind ? (const char *[]){ "udp ", "timerfd", "/dev/tty" }[pick(seed, 3)] : NULL;
	if (event.kind == EVENT_LEAVE)
		event.leave = (typeof(event.leave)){ pick(seed, 2) ? LEAVE_SLEEP : pick(seed, 4),
						     pick(seed, 16),
						     MAIN + pick(seed, 6),
						     { 0 } };
	else if (event.kind == EVENT_ENTER)
		event.enter = (typeof(event.enter)){ pick(seed, 50) * MILLISECOND, random_party(seed),
						     random_party(seed), pick(seed, 1000) * MILLISECOND };
	else if (event.kind == EVENT_CALL)
		event.returned.result = results[pick(seed, COUNT_OF(results))];
	else if (event.kind == EVENT_SAMPLE)
		event.sample = (typeof(event.sample)){ "cpu-clock", 20 * MILLISECOND, pick(seed, 5000),
						       pick(seed, 9), .repeats = 0 };
	else if (event.kind == EVENT_TASK)
		event.task =
			(typeof(event.task)){ MAIN + pick(seed, 2), MAIN + pick(seed, 5), !pick(seed, 4) };
	else if (event.kind == EVENT_HOLDER)
		event.holder = (typeof(event.holder)){ pick(seed, TIE_CLIENT + 1), random_party(seed),
						       pick(seed, 1000) * MILLISECOND };
	return event;
}

/* Lost records and damaged files give runs that could never have happened. */
TEST(any_run_at_all_is_accounted_for_and_fits_a_screen)
{
	for (unsigned round = 0; round < 1500; round++) {
		unsigned seed = round;
		SCOPED(play_drop) struct play play;
		play_begin(&play);
		for (uint32_t left = pick(&seed, 60); left; left--) {
			play.now += pick(&seed, 3) ? pick(&seed, 100) * MILLISECOND : 0;
			uint32_t tid = MAIN + pick(&seed, 4);
			struct event event = random_event(&seed);
			emit(&play, tid, event, pick(&seed, PLACES));
		}
		play_end(&play, pick(&seed, 3));

		SCOPED(memory_drop) char *text = NULL;
		size_t size, lines = 0;
		struct output out = { .file = open_memstream(&text, &size), .columns = 80 };
		why_write_text(&out, play.diagnosis);
		why_write_json(out.file, play.diagnosis);
		fclose(out.file);
		for (size_t i = 0; i < size; i++)
			lines += text[i] == '\n';
		assert_in_range(lines, 4, 24);
		assert_null(strstr(text, "(null)"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_longest_wait_is_not_the_answer),
		cmocka_unit_test(a_lock_wait_is_the_holders_doing_only_while_it_lasts),
		cmocka_unit_test(a_lock_that_is_between_holders_at_the_end_was_held_until_then),
		cmocka_unit_test(a_holder_that_sleeps_is_no_idler_beside_a_busy_thread),
		cmocka_unit_test(a_slow_producer_sets_the_pace_of_a_busy_consumer),
		cmocka_unit_test(a_ticker_that_is_joined_costs_only_its_last_tick),
		cmocka_unit_test(a_time_out_that_makes_the_holder_give_way_was_a_wait_for_it),
		cmocka_unit_test(crossed_locks_are_a_deadlock_unless_one_can_time_out),
		cmocka_unit_test(queueing_is_starvation_only_behind_an_outsider),
		cmocka_unit_test(running_without_samples_is_not_explained),
		cmocka_unit_test(a_sample_stands_in_for_a_missing_switch),
		cmocka_unit_test(a_long_run_is_walked_whole),
		cmocka_unit_test(any_run_at_all_is_accounted_for_and_fits_a_screen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
