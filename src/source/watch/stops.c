/* Without perf events, a running thread's stack can be had only by pausing it. To a call in progress a pause
 * looks like a signal, so whatever it broke off is put right before the thread goes on. */
#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "source/ptrace/internal.h"
#include "source/ptrace/pause.h"
#include "source/ptrace/regs_x86.h"
#include "source/watch/internal.h"
#include "source/watch/remainder.h"
#include "syscall/names.h"

enum {
	/* A thread runs this many times as long as it last stood paused. */
	REST_FACTOR = 20,
	STOPS_MAX = 8,
};

/* A traced process gains no privilege at an exec, and most execs come just after a fork. */
static const uint64_t infancy = 50 * MILLISECOND;
static const uint64_t closing_patience = SECOND;

struct stop {
	struct pause_visitor visitor;
	struct watch *watch;
	pid_t pid, tid;
	uint64_t running_at;         /* When it was last known not to have stopped. */
	struct remainder *remainder; /* Of the call that the pause cut short, or NULL. */
	uint64_t sampled;
	bool examined;
};

void stops_open(struct watch *watch)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	watch->stop_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static struct stop *find(const struct watch *watch, uint32_t tid)
{
	VEC_EACH(stop, &watch->stops)
		if ((uint32_t)(*stop)->tid == tid)
			return *stop;
	return NULL;
}

char stops_true_state(const struct watch *watch, uint32_t tid)
{
	const struct stop *stop = find(watch, tid);
	if (!stop)
		return 't';
	return stop->remainder ? 'S' : 'R';
}

static void take_sample(struct pause_visitor *visitor, pid_t tid, const struct user_regs_struct *regs)
{
	struct stop *stop = CONTAINER_OF(visitor, struct stop, visitor);
	struct watch *watch = stop->watch;
	struct watched *thread = watched_find(watch, tid);
	uint8_t memory[STACK_BYTES];
	struct capture capture;
	if (!thread || thread->gathered.ended)
		return;
	capture_from_regs(regs, &capture);
	capture.memory = (struct bytes){ memory, proc_read_memory(tid, regs->rsp, memory, sizeof memory) };
	struct event sample = event_of(thread, EVENT_SAMPLE, clock_now()),
		     returned = event_of(thread, EVENT_CALL, sample.time);
	sample.sample.counter = "cpu-clock";
	sample.capture = returned.capture = &capture;
	capture.python = pythons_read_still(watch->config.pythons, &sample);

	uint64_t args[6];
	struct named what;
	returned.call = regs_call(regs, args);
	returned.returned.result = (int64_t)regs->rax;
	/* One that was about to wait, or had just been woken, was not working in that call. */
	if (returned.call != NO_CALL &&
	    (returned.returned.result == -EINTR || errno_restarts(result_errno(returned.returned.result))))
		return;
	if (returned.call != NO_CALL) {
		object_of_call(watch, tid, returned.call, (const __u64 *)args, &capture, &what);
		returned.object = named_object(&what);
		watch_gather(watch, &returned);
	}
	watch_gather(watch, &sample);
	stop->sampled = sample.time;
}

static void refuse(struct watch *watch, struct watched *thread, int code)
{
	struct proc_status status;
	if (code == ESRCH || !proc_status((pid_t)thread->tid, &status) || status.state == 'Z' ||
	    status.tracer == gettid())
		return;
	SCOPED(error_drop) struct error *why = attach_refusal(&status, (pid_t)thread->tid, code, false);
	watch_note(watch, "running code has no stacks, as it cannot be paused: %s", why->hint);
	thread->polled.next_stop = UINT64_MAX;
}

void stops_ask(struct watch *watch, struct watched *thread)
{
	uint64_t now = clock_now();
	if (watch->stop_fd < 0 || watch->stops.count == STOPS_MAX || now < thread->polled.next_stop ||
	    now - thread->polled.changed < infancy || find(watch, thread->tid))
		return;
	if (thread->polled.delicate)
		return watch_note(watch,
				  "the running code of %s has no stacks: a pause could cut its long reads or "
				  "writes short",
				  thread->polled.facts.comm);
	if (ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL) != 0)
		return refuse(watch, thread, errno);
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	struct stop *stop = NEW(struct stop);
	*stop = (struct stop){
		{ .stopped = take_sample }, watch, (pid_t)thread->pid, (pid_t)thread->tid, .running_at = now
	};
	VEC_PUSH(&watch->stops, stop);
}

/* False while the thread must stay paused. */
static bool put_right(struct stop *stop, bool last_chance)
{
	struct watched *thread = watched_find(stop->watch, stop->tid);
	if (!stop->examined)
		stop->remainder = remainder_of(stop->pid, stop->tid);
	stop->examined = true;
	if (!stop->remainder)
		return true;
	if (thread)
		thread->polled.delicate = true;
	enum remainder_state state = remainder_advance(stop->remainder);
	if (state == REMAINDER_WAITING && !last_chance)
		return false;
	if (state != REMAINDER_DONE)
		watch_note(stop->watch,
			   "a pause made one call of thread %d move less than was asked, as a signal would",
			   stop->tid);
	return true;
}

static void charge(const struct stop *stop)
{
	struct watch *watch = stop->watch;
	struct watched *thread = watched_find(watch, stop->tid);
	uint64_t now = clock_now(), stood = stop->remainder ? 0 : now - stop->running_at;
	watch->paused_time += stood;
	if (!thread)
		return;
	thread->polled.next_stop = now + MAX(watch->period / 2, stood * REST_FACTOR);
	if (stop->sampled)
		polling_map(watch, thread, stop->sampled - 1);
}

/* True once the thread is no longer sonde's to release. */
static bool serve(struct stop *stop, bool last_chance)
{
	const int options = WEXITED | WNOWAIT | WNOHANG | (int)__WCLONE;
	siginfo_t news = { 0 };
	/* A thread that calls exec takes over the id of its process. */
	if (waitid(P_PID, stop->tid, &news, options) != 0) {
		bool renamed = stop->tid != stop->pid && !find(stop->watch, stop->pid);
		stop->tid = stop->pid;
		return !renamed || serve(stop, last_chance);
	}
	if (!news.si_pid)
		return false;
	const struct watch_config *config = &stop->watch->config;
	/* The end of a started command is for the launcher to collect. */
	if (news.si_code != CLD_TRAPPED && config->from_exec && stop->tid == config->pids.items[0])
		return true;
	if (news.si_code == CLD_TRAPPED && !put_right(stop, last_chance))
		return false;
	pause_visit(news, &stop->visitor);
	charge(stop);
	return true;
}

/* Returns how many have yet to stop. */
static size_t serve_all(struct watch *watch, bool last_chance)
{
	struct signalfd_siginfo info;
	size_t awaited = 0;
	while (read(watch->stop_fd, &info, sizeof info) > 0)
		continue;
	for (size_t i = 0; i < watch->stops.count;) {
		struct stop *stop = watch->stops.items[i];
		if (!serve(stop, last_chance)) {
			awaited += !stop->remainder;
			i++;
			continue;
		}
		remainder_drop(&stop->remainder);
		free(stop);
		watch->stops.items[i] = watch->stops.items[--watch->stops.count];
	}
	return awaited;
}

bool stops_serve(struct watch *watch, uint64_t patience)
{
	uint64_t deadline = clock_now() + patience;
	while (watch->stop_fd >= 0 && serve_all(watch, false)) {
		uint64_t now = clock_now();
		if (now >= deadline)
			return true;
		struct timespec wait = { .tv_nsec = (long)MIN(deadline - now, MILLISECOND) };
		ppoll(&(struct pollfd){ watch->stop_fd, POLLIN, 0 }, 1, &wait, NULL);
		VEC_EACH(stop, &watch->stops)
			(*stop)->running_at = MAX((*stop)->running_at, now);
	}
	return false;
}

/* The kernel releases a thread that never stopped when sonde ends. */
void stops_close(struct watch *watch)
{
	if (watch->stop_fd < 0)
		return;
	for (uint64_t deadline = clock_now() + closing_patience;
	     watch->stops.count && clock_now() < deadline;)
		if (!stops_serve(watch, MILLISECOND) && watch->stops.count)
			usleep(MILLISECOND / MICROSECOND);
	serve_all(watch, true);
	VEC_EACH(stop, &watch->stops)
		free(*stop);
	VEC_FREE(&watch->stops);
	close(TAKE_FD(watch->stop_fd));
}
