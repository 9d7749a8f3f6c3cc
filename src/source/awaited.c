#include "source/awaited.h"

#include <arpa/inet.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "os/proc.h"
#include "rec/event.h"
#include "syscall/table.h"

static void add_fd(struct awaited_fds *on, int32_t fd)
{
	if (fd >= 0 && on->count++ < AWAITED_FDS_MAX)
		on->fds[on->count - 1] = fd;
}

static void add_selected_fds(struct awaited_fds *on, pid_t tid, uint64_t set_address, uint32_t limit)
{
	uint8_t bits[1024];
	size_t size = proc_read_memory(tid, set_address, bits, MIN(limit / 8 + 1, sizeof bits));
	for (uint32_t fd = 0; fd < MIN(size * 8, limit); fd++)
		if (bits[fd / 8] >> fd % 8 & 1)
			add_fd(on, (int32_t)fd);
}

struct awaited_fds awaited_fds(pid_t tid, int32_t call, const __u64 *args)
{
	struct awaited_fds on = { 0 };
	uint32_t traits = syscall_traits(call);
	if (traits & CALL_POLL) {
		struct pollfd polled[AWAITED_FDS_MAX + 1];
		size_t size = MIN((uint32_t)args[1], COUNT_OF(polled)) * sizeof *polled;
		size = proc_read_memory(tid, args[0], polled, size);
		for (size_t i = 0; i < size / sizeof *polled; i++)
			add_fd(&on, polled[i].fd);
	} else if (traits & CALL_SELECT) {
		add_selected_fds(&on, tid, args[1], args[0]);
		add_selected_fds(&on, tid, args[2], args[0]);
	} else if (traits & CALL_EPOLL) {
		SCOPED(vec_drop) pid_list fds = { 0 };
		proc_epoll_descriptors(tid, (int)args[0], &fds);
		VEC_EACH(fd, &fds)
			add_fd(&on, *fd);
	} else if (traits & CALL_FD) {
		add_fd(&on, (int32_t)args[0]);
	}
	return on;
}

/* Which argument holds a call's time-out, or -1. */
static int timeout_place(int32_t call)
{
	switch (call) {
	case SYS_nanosleep:
		return 0;
	case SYS_poll:
	case SYS_ppoll:
	case SYS_rt_sigtimedwait:
	case SYS_clock_nanosleep:
		return 2;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_futex:
	case SYS_semtimedop:
	case SYS_futex_waitv:
		return 3;
	case SYS_select:
	case SYS_pselect6:
	case SYS_mq_timedsend:
	case SYS_mq_timedreceive:
	case SYS_io_getevents:
		return 4;
	default:
		return -1;
	}
}

static bool counts_milliseconds(int32_t call)
{
	return call == SYS_poll || call == SYS_epoll_wait || call == SYS_epoll_pwait;
}

bool awaited_has_timeout(int32_t call, const __u64 *args)
{
	int place = timeout_place(call);
	if (place < 0)
		return syscall_traits(call) & CALL_SLEEPS;
	return counts_milliseconds(call) ? (int32_t)args[place] >= 0 : args[place] != 0;
}

/* False if the time-out is a length, and no moment on any clock. */
static bool timeout_clock(int32_t call, const __u64 *args, clockid_t *clock)
{
	switch (call) {
	case SYS_clock_nanosleep:
		*clock = (clockid_t)args[0];
		return args[1] & TIMER_ABSTIME;
	case SYS_futex:
		*clock = args[1] & FUTEX_CLOCK_REALTIME || (args[1] & FUTEX_CMD_MASK) == FUTEX_LOCK_PI
				 ? CLOCK_REALTIME
				 : CLOCK_MONOTONIC;
		return (args[1] & FUTEX_CMD_MASK) != FUTEX_WAIT;
	case SYS_futex_waitv:
		*clock = (clockid_t)args[4];
		return true;
	default:
		*clock = CLOCK_REALTIME;
		return call == SYS_mq_timedsend || call == SYS_mq_timedreceive;
	}
}

struct awaited_time awaited_time(pid_t tid, int32_t call, const __u64 *args)
{
	int place = timeout_place(call);
	struct timespec given, now;
	clockid_t clock;
	if (place < 0 || !awaited_has_timeout(call, args))
		return (struct awaited_time){ 0 };
	if (counts_milliseconds(call))
		return (struct awaited_time){ .length = (uint32_t)args[place] * MILLISECOND };
	if (proc_read_memory(tid, args[place], &given, sizeof given) != sizeof given ||
	    (uint64_t)given.tv_sec > UINT32_MAX)
		return (struct awaited_time){ 0 };
	uint64_t time = given.tv_sec * SECOND + given.tv_nsec * (call == SYS_select ? MICROSECOND : 1);
	if (!timeout_clock(call, args, &clock))
		return (struct awaited_time){ .length = time };
	if (clock_gettime(clock, &now) != 0)
		return (struct awaited_time){ 0 };
	return (struct awaited_time){ .deadline = time - (now.tv_sec * SECOND + now.tv_nsec) + clock_now() };
}

/* SIGINT does not count, since interpreters always catch that. */
bool awaited_handler(pid_t tid)
{
	const uint64_t releasing = (1 << SIGHUP | 1 << SIGUSR1 | 1 << SIGUSR2 | 1 << SIGALRM | 1 << SIGTERM |
				    1 << SIGCHLD | 1 << SIGIO) >>
				   1;
	struct proc_status status;
	return proc_status(tid, &status) && status.threads == 1 && status.caught & releasing;
}

uint32_t awaited_spell_inet(int family, const struct probe_inet *inet, char *out, size_t room)
{
	bool connected = inet->remote_port != 0;
	struct in6_addr shown, local;
	memcpy(&shown, connected ? inet->remote : inet->local, sizeof shown);
	memcpy(&local, inet->local, sizeof local);
	size_t skip = family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&shown) ? 12 : 0;
	bool is_v4 = family == AF_INET || skip;
	const uint8_t *address = shown.s6_addr + skip;

	char text[INET6_ADDRSTRLEN];
	inet_ntop(is_v4 ? AF_INET : AF_INET6, address, text, sizeof text);
	snprintf(out, room, "%s %s%s%s%s:%u",
		 inet->type == SOCK_STREAM  ? "tcp"
		 : inet->type == SOCK_DGRAM ? "udp"
					    : "raw",
		 connected ? "" : "listener ", is_v4 ? "" : "[", text, is_v4 ? "" : "]",
		 connected ? inet->remote_port : inet->local_port);
	if (!connected)
		return OBJECT_LISTENS;
	bool on_this_machine = (is_v4 && address[0] == IN_LOOPBACKNET) ||
			       memcmp(address, local.s6_addr + skip, is_v4 ? 4 : 16) == 0;
	return on_this_machine ? 0 : OBJECT_REMOTE;
}
