/* libc's exec functions are replaced where they stand, since system, popen and posix_spawn call them
 * directly. This runs in children that share their parent's memory, so it changes none. */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "agent/agent.h"
#include "agent/inject.h"

enum {
	ERRNO_MAX = 4095,
	STACK_ROOM_MAX = 8 << 10 /* posix_spawn gives its child little stack. */
};

struct exec {
	int folder; /* With `flags`, only for execveat. */
	const char *path;
	char *const *argv, *const *environment;
	int flags;
};

static long exec_with(const struct exec *exec, char *const *environment)
{
	if (exec->folder == AT_FDCWD && !exec->flags)
		return sys_raw(SYS_execve, (long)exec->path, (long)exec->argv, (long)environment, 0, 0);
	return sys_raw(SYS_execveat, exec->folder, (long)exec->path, (long)exec->argv, (long)environment,
		       exec->flags);
}

/* The process may have become another user, or entered other namespaces. */
static bool area_in_reach(void)
{
	struct shmid_ds facts = { 0 };
	return SYS(shmctl, agent.area_id, IPC_STAT, &facts) == 0 && facts.shm_segsz == agent.layout.size &&
	       (SYS(geteuid) == 0 || SYS(geteuid) == facts.shm_perm.uid);
}

static void mark_process(uint32_t table[AGENT_PASSAGES], bool marked)
{
	uint32_t pid = SYS(getpid), *place = &table[pid % AGENT_PASSAGES];
	if (marked || *place == pid)
		__atomic_store_n(place, marked ? pid : 0, __ATOMIC_SEQ_CST);
}

void exec_mark_passage(bool passing)
{
	mark_process(agent.area->passing, passing);
}

/* For an exec after which the agent is gone, with a reason that sonde need not seek. */
static long exec_leaving(const struct exec *exec)
{
	mark_process(agent.area->leaving, true);
	long result = exec_with(exec, exec->environment);
	mark_process(agent.area->leaving, false);
	return result;
}

static long exec_injected(const struct exec *exec, const char *program, char **room)
{
	struct injection injection = { (char *)agent.area + agent.layout.image_at, agent.layout.image_size,
				       agent.area_id, agent.foreign || SYS(getppid) == 0 };
	enum agent_obstacle obstacle = inject_obstacle(exec->folder, program);
	int fd = obstacle || !area_in_reach() ? -1 : inject_environment(&injection, exec->environment, room);
	if (fd < 0) {
		agent_note(obstacle ? obstacle : OBSTACLE_OUT_OF_REACH, program);
		return exec_leaving(exec);
	}
	exec_mark_passage(!injection.foreign);
	long result = exec_with(exec, room);
	exec_mark_passage(false);
	SYS(close, fd);
	return result;
}

static long exec_watched(const struct exec *exec)
{
	char by_descriptor[32] = AGENT_PATH;
	const char *program = exec->path;
	if (exec->flags & AT_EMPTY_PATH && program && !*program) {
		decimal_put(by_descriptor + strlen(AGENT_PATH), exec->folder);
		program = by_descriptor;
	}
	/* A search along PATH tries many files that are not there. */
	if (!agent_heard() || (!agent.layout.follow && SYS(getpid) != agent.pid) ||
	    SYS(faccessat, exec->folder, program, F_OK) < 0 || inject_is_idle(exec->environment))
		return exec_leaving(exec);
	size_t size = inject_room(exec->environment);
	if (size <= STACK_ROOM_MAX)
		return exec_injected(exec, program, alloca(size));
	long room = SYS(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
	if (room < 0)
		return room;
	long result = exec_injected(exec, program, (char **)room);
	SYS(munmap, room, size);
	return result;
}

static int own_execveat(int folder, const char *path, char *const *argv, char *const *environment, int flags)
{
	*agent_errno() = (int)-exec_watched(&(struct exec){ folder, path, argv, environment, flags });
	return -1;
}

static int own_execve(const char *path, char *const *argv, char *const *environment)
{
	return own_execveat(AT_FDCWD, path, argv, environment, 0);
}

static int own_fexecve(int fd, char *const *argv, char *const *environment)
{
	if (fd >= 0 && argv && environment)
		return own_execveat(fd, "", argv, environment, AT_EMPTY_PATH);
	*agent_errno() = EINVAL;
	return -1;
}

static long own_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_execve)
		return own_execve((char *)a, (char **)b, (char **)c);
	if (number == SYS_execveat)
		return own_execveat((int)a, (char *)b, (char **)c, (char **)d, (int)e);
	long result = sys_whole(number, a, b, c, d, e, f);
	if (result >= 0 || result < -ERRNO_MAX)
		return result;
	*agent_errno() = (int)-result;
	return -1;
}

static bool replace(const struct link_map *libc, const char *name, const void *replacement)
{
	const Elf64_Sym *symbol = symbol_find(libc->l_addr, libc->l_ld, name);
	if (!symbol || symbol->st_size < FAR_JUMP_BYTES)
		return !symbol;
	uintptr_t code = libc->l_addr + symbol->st_value, page = code & -PAGE_BYTES;
	size_t size = code + FAR_JUMP_BYTES - page;
	if (SYS(mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
		return false;
	far_jump_write((uint8_t *)code, replacement);
	SYS(mprotect, page, size, PROT_READ | PROT_EXEC);
	return true;
}

bool exec_follow(const struct link_map *libc)
{
	return replace(libc, "execve", own_execve) && replace(libc, "execveat", own_execveat) &&
	       replace(libc, "fexecve", own_fexecve) && replace(libc, "syscall", own_syscall);
}
