#include "os/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/family.h"
#include "os/proc.h"
#include "os/program.h"
#include "os/user.h"

enum {
	STATUS_NOT_RUN = 127
};

struct release {
	unsigned short filter_length;
	struct sock_filter filter[BPF_MAXINSNS];
};

/* The child sends an errno, or 0, once it is ready, and another if its exec fails. In between it is sent as
 * much of a `struct release` as is in use. */
struct launch {
	pid_t pid;
	int channel; /* -1 once the outcome of the exec is known. */
	char *program;
	bool released, reaped;
	int wait_status;
};

static struct {
	bool known;
	sigset_t blocked, ignored;
	struct rlimit limits[RLIM_NLIMITS];
	pid_list descriptors;
} caller;

/* Keeps sonde's own files off the standard numbers. Using a stand-in fails as using a closed one would. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

static void remember_descriptors(void)
{
	SCOPED(vec_drop) pid_list open_now = { 0 };
	folder_numbers(&open_now, "/proc/self/fd");
	caller.descriptors.count = 0;
	VEC_EACH(fd, &open_now)
		if (fcntl(*fd, F_GETFD) == 0)
			VEC_PUSH(&caller.descriptors, *fd);
}

void launch_remember_caller(void)
{
	caller.known = true;
	sigprocmask(SIG_BLOCK, NULL, &caller.blocked);
	sigemptyset(&caller.ignored);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&caller.ignored, number);
	}
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		getrlimit(resource, &caller.limits[resource]);
	remember_descriptors();
	fill_standard_descriptors();
	signal(SIGCHLD, SIG_DFL); /* While it is ignored, the kernel discards exit statuses. */
}

static void restore_limits_and_signals(void)
{
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		setrlimit(resource, &caller.limits[resource]);
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(&caller.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &caller.blocked, NULL);
}

static void restore_caller(void)
{
	if (caller.descriptors.count)
		close_range(0, ~0U, CLOSE_RANGE_CLOEXEC);
	VEC_EACH(fd, &caller.descriptors)
		fcntl(*fd, F_SETFD, 0);
	restore_limits_and_signals();
}

void launch_become_caller(const int *kept, size_t kept_count)
{
	SCOPED(vec_drop) pid_list open_now = { 0 };
	folder_numbers(&open_now, "/proc/self/fd");
	VEC_EACH(fd, &open_now) {
		bool stays = fcntl(*fd, F_GETFD) == 0;
		for (size_t i = 0; i < kept_count; i++)
			stays |= *fd && *fd == kept[i];
		if (!stays)
			close(*fd);
	}
	if (caller.known)
		restore_limits_and_signals();
}

static void send_code(int channel, int code)
{
	send(channel, &code, sizeof code, MSG_NOSIGNAL);
}

/* 0 if the other end has been closed, by an exec or an exit. */
static int receive_code(int channel)
{
	int code;
	return TEMP_FAILURE_RETRY(recv(channel, &code, sizeof code, MSG_WAITALL)) == sizeof code ? code : 0;
}

static void change_environment(const text_list *changes)
{
	VEC_EACH(change, changes)
		if (strchr(*change, '='))
			putenv((char *)*change);
		else
			unsetenv(*change);
}

static void install_filter(struct sock_fprog filter)
{
	/* Without the flag, some kernels slow a filtered process down with Spectre mitigations. */
	unsigned flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter) != 0 && errno == EACCES &&
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

static bool await_release(int channel)
{
	struct release release;
	if (TEMP_FAILURE_RETRY(read(channel, &release, sizeof release)) <= 0)
		return false;
	if (release.filter_length)
		install_filter((struct sock_fprog){ release.filter_length, release.filter });
	return true;
}

static _Noreturn void run_child(int channel, const char *program, const struct launch_spec *spec,
				const struct user *user)
{
	if (caller.known)
		restore_caller();
	int code = user ? user_become(user) : 0;
	change_environment(&spec->environment);
	if (spec->hook)
		spec->hook->before_exec(spec->hook, program);
	send_code(channel, code);
	if (!code && await_release(channel))
		send_code(channel, program_exec(program, spec->argv));
	_exit(STATUS_NOT_RUN);
}

static struct error *fork_child(struct launch *launch, const struct launch_spec *spec,
				const struct user *user)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno(errno, "cannot start %s", launch->program);
	SCOPED(fd_drop) int ours = ends[0];
	SCOPED(fd_drop) int theirs = ends[1];
	launch->pid = fork();
	if (launch->pid < 0)
		return error_errno(errno, "cannot start %s", launch->program);
	if (launch->pid == 0) {
		close(ours);
		run_child(theirs, launch->program, spec, user);
	}
	launch->channel = TAKE_FD(ours);
	return NULL;
}

struct error *launch_prepare(const struct launch_spec *spec, struct launch **out)
{
	const char *user = spec->user;
	SCOPED(user_free) struct user account = { 0 };
	if (user)
		TRY(user_find(user, &account));
	SCOPED(launch_drop) struct launch *launch = NEW(struct launch);
	launch->channel = -1;
	TRY(program_find(spec->argv[0], &launch->program));
	TRY(fork_child(launch, spec, user ? &account : NULL));
	int code = receive_code(launch->channel);
	if (code)
		return error_hint(
			error_errno(code, "cannot run the command as user %s", user), "%s",
			geteuid() ? "only root can change user: use sudo, or leave out -u"
				  : "sonde needs CAP_SETUID, CAP_SETGID and that user in its namespace");
	*out = TAKE(launch);
	return NULL;
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

const char *launch_program(const struct launch *launch)
{
	return launch->program;
}

void launch_let_go(struct launch *launch, struct sock_fprog filter)
{
	struct release release = { .filter_length = filter.len };
	size_t size = filter.len * sizeof *filter.filter;
	if (size)
		memcpy(release.filter, filter.filter, size);
	/* If a signal has killed the child meanwhile, its wait status says so. */
	send(launch->channel, &release, offsetof(struct release, filter) + size, MSG_NOSIGNAL);
	launch->released = true;
}

struct error *launch_outcome(struct launch *launch)
{
	SCOPED(fd_drop) int channel = TAKE_FD(launch->channel);
	int code = receive_code(channel);
	if (!code)
		return NULL;
	launch_wait(launch);
	return program_explain(launch->program, code);
}

struct error *launch_release(struct launch *launch)
{
	launch_let_go(launch, (struct sock_fprog){ 0 });
	return launch_outcome(launch);
}

void launch_end(struct launch *launch)
{
	if (!launch->reaped)
		family_end(launch->pid);
}

int launch_wait(struct launch *launch)
{
	if (!launch->reaped)
		TEMP_FAILURE_RETRY(waitpid(launch->pid, &launch->wait_status, 0));
	launch->reaped = true;
	return launch->wait_status;
}

void launch_drop(struct launch **launch)
{
	SCOPED(memory_drop) struct launch *dropped = TAKE(*launch);
	if (!dropped)
		return;
	fd_drop(&dropped->channel);
	if (dropped->pid > 0 && !dropped->released) {
		if (!dropped->reaped)
			kill(dropped->pid, SIGKILL);
		launch_wait(dropped);
	}
	free(dropped->program);
}
