#include "source/watch/remainder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "os/proc.h"
#include "source/ptrace/regs_x86.h"
#include "source/watch/internal.h"

enum {
	MEMORY_DEVICES = 1, /* The major number of /dev/zero and /dev/urandom. */
	RESTART_ALWAYS = 513,
	TERMINAL_BYTES = 256, /* What a terminal that polls as ready has room for. */
	STEPS_MAX = 256,
};

struct remainder {
	pid_t tid;
	int fd; /* The thread's file, or -1. */
	mode_t mode;
	bool receives, restarted;
	uint64_t done;
	VEC(struct iovec) parts; /* In the thread's memory. */
};

static void set_result(pid_t tid, int64_t result)
{
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), result);
}

static void read_parts(struct remainder *remainder, uint64_t address, uint64_t count)
{
	count = MIN(count, IOV_MAX);
	VEC_RESERVE(&remainder->parts, count);
	remainder->parts.count = proc_read_memory(remainder->tid, address, remainder->parts.items,
						  count * sizeof(struct iovec)) /
				 sizeof(struct iovec);
}

/* Leaves no parts for a call that may well move less than it was asked to. */
static void list_parts(struct remainder *remainder, int32_t call, const uint64_t *args)
{
	struct msghdr message = { 0 };
	uint64_t flags = call == SYS_sendto || call == SYS_recvfrom   ? args[3]
			 : call == SYS_sendmsg || call == SYS_recvmsg ? args[2]
								      : 0;
	remainder->receives = call == SYS_recvfrom || call == SYS_recvmsg;
	if (flags & MSG_DONTWAIT ||
	    (remainder->receives && (flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL))
		return;
	if (call == SYS_write || call == SYS_sendto || call == SYS_recvfrom || call == SYS_read)
		VEC_PUSH(&remainder->parts, { (void *)args[1], args[2] });
	else if (call == SYS_writev)
		read_parts(remainder, args[1], args[2]);
	else if ((call == SYS_sendmsg || call == SYS_recvmsg) &&
		 proc_read_memory(remainder->tid, args[1], &message, sizeof message))
		read_parts(remainder, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

/* The part that is next to move; empty if there is none. */
static struct iovec next_part(const struct remainder *remainder)
{
	uint64_t skip = remainder->done;
	VEC_EACH(part, &remainder->parts) {
		if (skip < part->iov_len)
			return (struct iovec){ (char *)part->iov_base + skip, part->iov_len - skip };
		skip -= part->iov_len;
	}
	return (struct iovec){ 0 };
}

/* A pipe is opened anew where that is allowed, so that writing to it cannot block. */
static int borrow_file(pid_t pid, const char *path, int fd, mode_t mode)
{
	int own = S_ISFIFO(mode) ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (own >= 0)
		return own;
	SCOPED(fd_drop) int process = pidfd_open(pid, 0);
	return pidfd_getfd(process, fd, 0);
}

static bool is_stream(int fd)
{
	int type = SOCK_STREAM;
	getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type });
	return type == SOCK_STREAM;
}

/* Zeros and random bytes can simply be asked for again. */
static struct remainder *restart(struct remainder *remainder)
{
	set_result(remainder->tid, -RESTART_ALWAYS);
	remainder->restarted = true;
	return remainder;
}

struct remainder *remainder_of(pid_t pid, pid_t tid)
{
	struct user_regs_struct regs;
	uint64_t args[6];
	int32_t call = ptrace(PTRACE_GETREGS, tid, NULL, &regs) == 0 ? regs_call(&regs, args) : NO_CALL;
	if (call == NO_CALL || (int64_t)regs.rax <= 0)
		return NULL;
	SCOPED(remainder_drop) struct remainder *remainder = NEW(struct remainder);
	*remainder = (struct remainder){ .tid = tid, .fd = -1, .done = regs.rax };
	if (call == SYS_getrandom)
		return regs.rax < args[1] ? restart(TAKE(remainder)) : NULL;
	list_parts(remainder, call, args);
	if (!next_part(remainder).iov_len)
		return NULL;

	struct statx file;
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/fd/%d", tid, (int)args[0]);
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
		return NULL;
	remainder->mode = file.stx_mode;
	if (S_ISCHR(file.stx_mode) && file.stx_rdev_major == MEMORY_DEVICES)
		return restart(TAKE(remainder));
	bool blocks = S_ISFIFO(file.stx_mode) || S_ISSOCK(file.stx_mode) || S_ISCHR(file.stx_mode);
	if (call == SYS_read || !blocks || descriptor_open_flags(tid, (int)args[0]) & O_NONBLOCK)
		return NULL;
	remainder->fd = borrow_file(pid, path, (int)args[0], file.stx_mode);
	/* Messages have their own lengths, and of other devices only terminals are known. */
	bool whole = remainder->fd >= 0 &&
		     (!is_stream(remainder->fd) || (S_ISCHR(file.stx_mode) && !isatty(remainder->fd)));
	return whole ? NULL : TAKE(remainder);
}

static ssize_t move(const struct remainder *remainder, struct iovec part)
{
	char bytes[PIPE_BUF];
	part.iov_len = MIN(part.iov_len, S_ISCHR(remainder->mode) ? TERMINAL_BYTES : sizeof bytes);
	if (remainder->receives) {
		/* The bytes are taken from the socket only once the thread has them. */
		ssize_t size = recv(remainder->fd, bytes, part.iov_len, MSG_DONTWAIT | MSG_PEEK);
		if (size > 0)
			size = process_vm_writev(remainder->tid, &(struct iovec){ bytes, size }, 1, &part, 1,
						 0);
		return size > 0 ? recv(remainder->fd, bytes, size, MSG_DONTWAIT) : size;
	}
	size_t size = proc_read_memory(remainder->tid, (uintptr_t)part.iov_base, bytes, part.iov_len);
	return S_ISSOCK(remainder->mode) ? send(remainder->fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
					 : write(remainder->fd, bytes, size);
}

enum remainder_state remainder_advance(struct remainder *remainder)
{
	if (remainder->restarted || proc_heeds_signal(remainder->tid))
		return REMAINDER_DONE;
	if (remainder->fd < 0)
		return REMAINDER_REFUSED;
	struct pollfd ready = { remainder->fd, remainder->receives ? POLLIN : POLLOUT, 0 };
	for (int step = 0; step < STEPS_MAX && poll(&ready, 1, 0) > 0; step++) {
		ssize_t moved = move(remainder, next_part(remainder));
		if (moved < 0 && errno == EAGAIN)
			break;
		if (moved <= 0)
			return REMAINDER_DONE;
		remainder->done += moved;
		set_result(remainder->tid, (int64_t)remainder->done);
		if (!next_part(remainder).iov_len)
			return REMAINDER_DONE;
	}
	return REMAINDER_WAITING;
}

void remainder_drop(struct remainder **owner)
{
	struct remainder *remainder = TAKE(*owner);
	if (!remainder)
		return;
	fd_drop(&remainder->fd);
	VEC_FREE(&remainder->parts);
	free(remainder);
}
