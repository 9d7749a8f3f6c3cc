/* Which bytes of a struct the kernel uses. The rest is padding, or members that it ignores. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <utime.h>

#include "dbt/memcheck/internal.h"

#define BYTES(count) (UINT64_MAX >> (64 - (count)))
#define MEMBER(type, name) (BYTES(sizeof((type *)0)->name) << offsetof(type, name))
#define WHOLE(type) sizeof(type), BYTES(sizeof(type))
#define ACTION(name) MEMBER(struct kernel_action, name)
#define LOCK(name) MEMBER(struct flock, name)
#define MESSAGE(name) MEMBER(struct msghdr, name)
#define NANOSECONDS MEMBER(struct timespec, tv_nsec)

typedef uint64_t kernel_sigset;

struct kernel_action {
	uint64_t handler, flags, restorer;
	kernel_sigset mask;
};

static const struct {
	int32_t number;
	uint32_t size;
	uint64_t used;
} structs[] = {
	{ SYS_epoll_ctl, sizeof(struct epoll_event), MEMBER(struct epoll_event, events) },
	{ SYS_fcntl, sizeof(struct flock), LOCK(l_type) | LOCK(l_whence) | LOCK(l_start) | LOCK(l_len) },
	{ SYS_futimesat, WHOLE(struct timeval[2]) },
	{ SYS_openat2, WHOLE(struct open_how) },
	{ SYS_prlimit64, WHOLE(struct rlimit) },
	{ SYS_rt_sigaction, sizeof(struct kernel_action), ACTION(handler) | ACTION(flags) | ACTION(mask) },
	{ SYS_rt_sigprocmask, WHOLE(kernel_sigset) },
	{ SYS_rt_sigsuspend, WHOLE(kernel_sigset) },
	{ SYS_rt_sigtimedwait, WHOLE(kernel_sigset) },
	{ SYS_sched_setaffinity, WHOLE(char) },
	{ SYS_semop, WHOLE(struct sembuf) },
	{ SYS_semtimedop, WHOLE(struct sembuf) },
	{ SYS_setgroups, WHOLE(gid_t) },
	{ SYS_setitimer, WHOLE(struct itimerval) },
	{ SYS_setrlimit, WHOLE(struct rlimit) },
	{ SYS_sigaltstack, sizeof(stack_t), MEMBER(stack_t, ss_flags) },
	{ SYS_signalfd4, WHOLE(char) },
	{ SYS_timer_settime, WHOLE(struct itimerspec) },
	{ SYS_timerfd_settime, WHOLE(struct itimerspec) },
	{ SYS_utime, WHOLE(struct utimbuf) },
	{ SYS_utimensat, sizeof(struct timespec[2]), NANOSECONDS | NANOSECONDS << sizeof(struct timespec) },
	{ SYS_utimes, WHOLE(struct timeval[2]) },
};

const uint64_t message_members =
	MESSAGE(msg_name) | MESSAGE(msg_iov) | MESSAGE(msg_iovlen) | MESSAGE(msg_controllen);

uint64_t members_used(int32_t number, uint32_t size)
{
	for (size_t i = 0; i < COUNT_OF(structs); i++)
		if (structs[i].number == number && structs[i].size == size)
			return structs[i].used;
	return 0;
}
