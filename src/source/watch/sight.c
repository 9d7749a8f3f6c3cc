/* Looks at a blocked thread from outside, which it cannot notice. */
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/proc.h"
#include "source/futex.h"
#include "source/snapshot/blocked.h"
#include "source/watch/internal.h"
#include "syscall/table.h"

enum {
	SIGHTS_KEPT = 6,
	ATOMIC_WRITE_BYTES = 4096
};

/* Where the call is hidden, the kernel's function still tells the kind of wait. */
static const struct channel {
	const char *function;
	int32_t call;
	enum object_kind kind;
	const char *name;
} channels[] = {
	{ "nanosleep", SYS_clock_nanosleep, OBJECT_NONE, "" },
	{ "futex", SYS_futex, OBJECT_FUTEX, "" },
	{ "pipe_read", SYS_read, OBJECT_PIPE, "pipe:[?]" },
	{ "pipe_write", SYS_write, OBJECT_PIPE, "pipe:[?]" },
	{ "do_wait", SYS_wait4, OBJECT_NONE, "" },
	{ "kernel_clone", SYS_clone, OBJECT_NONE, "" },
	{ "ep_poll", SYS_epoll_wait, OBJECT_NONE, "" },
	{ "do_epoll_wait", SYS_epoll_wait, OBJECT_NONE, "" },
	{ "sigsuspend", SYS_rt_sigsuspend, OBJECT_NONE, "" },
	{ "sigtimedwait", SYS_rt_sigtimedwait, OBJECT_NONE, "" },
	{ "lock_inode_wait", SYS_flock, OBJECT_FILE, "a file" },
	{ "fcntl_setlk", SYS_fcntl, OBJECT_FILE, "a file" },
	{ "inet_csk_accept", SYS_accept, OBJECT_SOCKET, "a listening socket" },
	{ "sk_wait_data", SYS_recvfrom, OBJECT_SOCKET, "a socket" },
	{ "unix_stream", SYS_recvfrom, OBJECT_SOCKET, "a socket" },
	{ "skb_wait_for_more_packets", SYS_recvfrom, OBJECT_SOCKET, "a socket" },
};

static void read_channel(const struct watched *thread, struct buffer *function)
{
	error_ignore(file_read(function, "/proc/%u/task/%u/wchan", thread->pid, thread->tid));
}

static void guess_call(const struct watched *thread, struct sight *sight)
{
	SCOPED(buffer_free) struct buffer function = { 0 };
	read_channel(thread, &function);
	sight->guessed = true;
	for (const struct channel *channel = channels; channel < channels + COUNT_OF(channels); channel++) {
		if (!strstr(buffer_text(&function), channel->function))
			continue;
		sight->call = channel->call;
		sight->what.object = (struct object){ .kind = channel->kind, .fd = -1 };
		sight->what.object.flags = channel->call == SYS_accept ? OBJECT_LISTENS : 0;
		snprintf(sight->what.name, sizeof sight->what.name, "%s", channel->name);
		return;
	}
}

/* Outside any call, a wait is in a page fault: for the page, unless it is for the lock on the mappings. */
static bool waits_for_page(const struct watched *thread)
{
	SCOPED(buffer_free) struct buffer function = { 0 };
	read_channel(thread, &function);
	const char *name = buffer_text(&function);
	return !strstr(name, "rwsem") && !strstr(name, "mmap") && !strstr(name, "vma") &&
	       !strstr(name, "mutex");
}

/* A lock holds its owner's id as the owner's own pid namespace has it. */
static uint32_t outer_tid(const struct watch *watch, const struct watched *waiter, uint32_t inner_tid)
{
	struct proc_status status;
	const struct watched *same = watched_find(watch, inner_tid);
	if ((same && same->pid == waiter->pid) || !proc_status((pid_t)waiter->tid, &status) ||
	    status.inner_tid == (pid_t)waiter->tid)
		return inner_tid;
	MAP_EACH(struct watched *, thread, &watch->threads)
		if ((*thread)->pid == waiter->pid && proc_status((pid_t)(*thread)->tid, &status) &&
		    status.inner_tid == (pid_t)inner_tid)
			return (*thread)->tid;
	return 0;
}

static void read_futex(const struct watch *watch, const struct watched *thread, struct sight *sight)
{
	uint32_t words[FUTEX_WORDS] = { 0 };
	proc_read_memory((pid_t)thread->tid, sight->args[0], words, sizeof words);
	struct futex_wait meaning = futex_wait_of(sight->args[1], sight->args[2], words);
	sight->holder = meaning.holder ? outer_tid(watch, thread, meaning.holder) : 0;
	const struct watched *holder = watched_find(watch, sight->holder);
	if (meaning.flag != WAIT_JOIN || (holder && holder->pid == thread->pid))
		sight->flags |= meaning.flag;
	sight->what.object = (struct object){
		.kind = OBJECT_FUTEX, .id = sight->args[0], .flags = sight->args[1], .fd = -1
	};
}

void sight_refresh(struct watch *watch, const struct watched *thread, struct sight *sight)
{
	uint32_t traits = syscall_traits(sight->call);
	if (sight->guessed || sight->reason != LEAVE_SLEEP)
		return;
	if (traits & CALL_FUTEX)
		return read_futex(watch, thread, sight);
	struct awaited_fds on = awaited_fds((pid_t)thread->tid, sight->call, sight->args);
	struct end end;
	sight->ends.count = 0;
	sight->more_ends = on.count > AWAITED_FDS_MAX;
	for (size_t i = 0; i < MIN(on.count, AWAITED_FDS_MAX); i++)
		if (peers_find(watch, thread, on.fds[i], traits & CALL_LOCKS_FILE, &end))
			VEC_PUSH(&sight->ends, end);
	if (sight->ends.count && !(traits & CALL_EPOLL))
		sight->what = sight->ends.items[0].what;
}

static void copy_stack(struct watch *watch, const struct watched *thread, struct sight *sight,
		       const struct unwind_regs *regs)
{
	uint8_t memory[STACK_BYTES];
	struct capture capture = { .outcome = UNWIND_MORE,
				   .regs = *regs,
				   .memory_start = regs->r[UNWIND_SP] };
	capture.memory = (struct bytes){ memory, proc_read_memory((pid_t)thread->tid, capture.memory_start,
								  memory, sizeof memory) };
	struct event event = event_of(thread, EVENT_LEAVE, sight->time);
	event.capture = &capture;
	capture.python = pythons_read_still(watch->config.pythons, &event);
	stack_keep(&sight->stack, &capture);
	if (!watch->config.perf)
		polling_map(watch, thread, thread->gathered.since - 1);
}

/* A pause would cut such a call short. */
static bool moves_in_parts(const struct sight *sight)
{
	bool small = (sight->call == SYS_write || sight->call == SYS_sendto) &&
		     sight->args[2] <= ATOMIC_WRITE_BYTES;
	return sight->reason == LEAVE_SLEEP && syscall_traits(sight->call) & CALL_WRITES && !small;
}

static void describe_call(struct watch *watch, struct watched *thread, struct sight *sight)
{
	pid_t tid = (pid_t)thread->tid;
	/* The call that is being resumed cannot be told from its number. */
	if (sight->call == SYS_restart_syscall)
		return guess_call(thread, sight);
	if (sight->reason == LEAVE_SLEEP && awaited_has_timeout(sight->call, sight->args)) {
		sight->flags |= WAIT_TIMED;
		sight->timeout = awaited_time(tid, sight->call, sight->args);
	}
	sight_refresh(watch, thread, sight);
	if (!sight->what.object.kind && !(syscall_traits(sight->call) & CALL_MULTIPLEXES))
		object_of_call(watch, tid, sight->call, sight->args, NULL, &sight->what);
	thread->polled.delicate |= moves_in_parts(sight);
}

/* False if the thread is not blocked any more. */
static bool describe(struct watch *watch, struct watched *thread, struct sight *sight)
{
	struct task_facts facts;
	if (!task_facts(thread->pid, thread->tid, &facts))
		return false;
	char state = facts.state;
	if (state == 't')
		state = stops_true_state(watch, thread->tid);
	if (state == 'R')
		thread->gathered.seen_runnable = clock_now();
	if (state == 'R' || task_has_ended(&facts))
		return false;
	sight->reason = state == 'S'                   ? LEAVE_SLEEP
			: state == 'T' || state == 't' ? LEAVE_STOPPED
						       : LEAVE_UNINTERRUPTIBLE;

	struct thread_snapshot call = { .tid = thread->tid };
	struct unwind_regs regs;
	SCOPED(error_drop) struct error *err = blocked_read(&call, &regs);
	sight->time = clock_now();
	if (err && err->code != EPERM && err->code != EACCES)
		return false;
	if (err) {
		watch_note(watch,
			   "the calls, objects and stacks of waits are hidden, as ptrace is not allowed on "
			   "this target (see sonde doctor); only the kind of each wait is known");
		guess_call(thread, sight);
		return true;
	}
	sight->call = call.call;
	memcpy(sight->args, call.args, sizeof sight->args);
	copy_stack(watch, thread, sight, &regs);
	if (sight->call != NO_CALL)
		describe_call(watch, thread, sight);
	else if (sight->reason == LEAVE_UNINTERRUPTIBLE && waits_for_page(thread))
		sight->flags |= WAIT_IO;
	return true;
}

static void forget_oldest(struct watched *thread)
{
	struct sight **sights = thread->wait.sights.items;
	size_t place = sights[0] == thread->wait.sight;
	sight_free(sights[place]);
	memmove(sights + place, sights + place + 1,
		(--thread->wait.sights.count - place) * sizeof(struct sight *));
}

void sight_take(struct watch *watch, struct watched *thread)
{
	struct sight *sight = NEW(struct sight);
	sight->call = NO_CALL;
	thread->gathered.looked = true;
	if (!describe(watch, thread, sight))
		return sight_free(sight);
	/* Polling finds a wait and looks at it in one moment. */
	if (!watch->config.perf)
		sight->time = thread->gathered.since;
	if (thread->wait.sights.count == SIGHTS_KEPT)
		forget_oldest(thread);
	VEC_PUSH(&thread->wait.sights, sight);
}

uint32_t sight_named_child(const struct sight *sight)
{
	int32_t named = sight->call == SYS_wait4                                    ? (int32_t)sight->args[0]
			: sight->call == SYS_waitid && (int)sight->args[0] == P_PID ? (int32_t)sight->args[1]
										    : 0;
	return MAX(named, 0);
}

void sight_free(struct sight *sight)
{
	VEC_FREE(&sight->ends);
	stack_discard(&sight->stack);
	free(sight);
}
