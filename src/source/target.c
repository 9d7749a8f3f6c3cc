#include "source/target.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <time.h>

#include "os/proc.h"

static struct error *wait_on(struct target *target, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };
	if (fd < 0 || epoll_ctl(target->ready_fd, EPOLL_CTL_ADD, fd, &event) != 0)
		return error_errno(errno, "cannot wait for the target");
	return NULL;
}

static struct error *take_signals(struct target *target)
{
	sigset_t set;
	struct sigaction hangup;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* Both then come back as the error of the write that caused them. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	target->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return wait_on(target, target->signal_fd);
}

static struct error *await_end_of(struct target *target, pid_t pid)
{
	int fd = pidfd_open(pid, 0);
	if (fd < 0)
		return error_errno(errno, "cannot wait for process %d", pid);
	VEC_PUSH(&target->pid_fds, fd);
	target->living++;
	return wait_on(target, fd);
}

static void add_named(struct target *target, pid_t pid)
{
	VEC_EACH(known, &target->named)
		if (*known == pid)
			return;
	VEC_PUSH(&target->named, pid);
	VEC_PUSH(&target->followed, pid);
}

static struct error *add_running(struct target *target, const struct target_spec *spec, pid_t id)
{
	struct proc_status status;
	pid_t pid = spec->threads != THREADS_REFUSED && proc_status(id, &status) ? status.pid : id;
	TRY(proc_check_target(pid));
	if (!spec->command)
		TRY(await_end_of(target, pid));
	add_named(target, spec->threads == THREADS_ALONE ? id : pid);
	return NULL;
}

/* A list from pgrep or /proc is out of date as soon as it is made. */
static struct error *add_those_left(struct target *target, const struct target_spec *spec)
{
	VEC_EACH(id, &spec->pids) {
		SCOPED(error_drop) struct error *err = add_running(target, spec, *id);
		if (err && (err->code != ESRCH || target->gone.count + 1 == spec->pids.count))
			return TAKE(err);
		if (err)
			VEC_PUSH(&target->gone, *id);
	}
	return NULL;
}

struct error *target_open(const struct target_spec *spec, struct target **out)
{
	SCOPED(target_drop) struct target *target = NEW(struct target);
	target->signal_fd = -1;
	target->ready_fd = epoll_create1(EPOLL_CLOEXEC);
	TRY(take_signals(target));

	/* Each thread can take several descriptors on each CPU. The command gets the caller's limit back. */
	proc_raise_descriptor_limit();
	if (spec->command) {
		struct launch_spec launch = { spec->command, spec->user, spec->environment, spec->hook };
		TRY(launch_prepare(&launch, &target->launch));
		TRY(await_end_of(target, launch_pid(target->launch)));
	}
	proc_mend(); /* After the fork, so that the command's mounts are the caller's. */
	TRY(add_those_left(target, spec));
	if (spec->pids.count)
		proc_command(target->named.items[0], &target->arena, &target->command);
	target->from_exec = spec->command && !spec->pids.count && !spec->machine;
	if (target->from_exec) {
		add_named(target, launch_pid(target->launch));
		for (char *const *word = spec->command; *word; word++)
			VEC_PUSH(&target->command, *word);
	}
	*out = TAKE(target);
	return NULL;
}

void target_describe(struct target *target, struct run_info *run)
{
	struct utsname system;
	uname(&system);
	*run = (struct run_info){
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.start_date = time(NULL),
		.kernel_release = arena_printf(&target->arena, "%s", system.release),
		.command = target->command.items,
		.command_count = target->command.count,
		.pids = (const uint32_t *)target->named.items,
		.pid_count = target->named.count,
	};
	if (!target->from_exec)
		run->flags = target->named.count ? RUN_ATTACHED : RUN_MACHINE;
}

struct error *target_release(struct target *target)
{
	if (target->launch && !target->released)
		TRY(launch_release(target->launch));
	target->released = true;
	return NULL;
}

void target_rewatch(struct target *target)
{
	target->from_exec = false;
	target->followed.count = target->named.count;
}

/* True if a signal came. */
static bool take_news(struct target *target, int timeout_ms)
{
	struct epoll_event events[16];
	bool signalled = false;
	int count = epoll_wait(target->ready_fd, events, COUNT_OF(events), timeout_ms);
	for (int i = 0; i < count; i++) {
		struct signalfd_siginfo info;
		if (events[i].data.fd != target->signal_fd) {
			epoll_ctl(target->ready_fd, EPOLL_CTL_DEL, events[i].data.fd, NULL);
			target->living--;
		} else if (read(target->signal_fd, &info, sizeof info) == sizeof info) {
			signalled = target->interrupted = true;
			target->by_terminal = info.ssi_code == SI_KERNEL;
		}
	}
	return signalled;
}

bool target_ended(const struct target *target)
{
	return target->pid_fds.count && !target->living;
}

bool target_over(struct target *target)
{
	take_news(target, 0);
	return target->interrupted || target_ended(target);
}

bool target_await(struct target *target, int timeout_ms)
{
	while (target->living && !take_news(target, timeout_ms) && timeout_ms < 0)
		continue;
	return !target->living;
}

void target_drop(struct target **owner)
{
	struct target *target = TAKE(*owner);
	if (!target)
		return;
	launch_drop(&target->launch);
	VEC_EACH(fd, &target->pid_fds)
		fd_drop(fd);
	fd_drop(&target->signal_fd);
	fd_drop(&target->ready_fd);
	VEC_FREE(&target->pid_fds);
	VEC_FREE(&target->named);
	VEC_FREE(&target->followed);
	VEC_FREE(&target->gone);
	VEC_FREE(&target->command);
	arena_free(&target->arena);
	free(target);
}
