/* The client's system calls. Most go to the kernel as they are. */
#include <asm/prctl.h>
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "dbt/core/core.h"
#include "syscall/table.h"

enum {
	SYSCALL_SIZE = 2
};

static long call_exit(struct thread *thread, long number, const uint64_t args[6])
{
	process_exit(thread, number, (int)args[0]);
}

/* The C library does without these. A restartable sequence would need to run at its own address. */
static long call_absent(struct thread *thread, long number, const uint64_t args[6])
{
	(void)thread, (void)number, (void)args;
	return -ENOSYS;
}

static _Noreturn void stop_for_call(struct thread *thread, long number, const char *request)
{
	dbt_lock(&thread->client);
	thread->client.pc -= SYSCALL_SIZE;
	process_stop(thread, "cannot handle the system call %s(%s), 0f 05,",
		     syscall_name((int32_t)number).text, request);
}

static long call_arch_prctl(struct thread *thread, long number, const uint64_t args[6])
{
	switch ((int)args[0]) {
	case ARCH_SET_FS:
		if (args[1] >> 47)
			return -EPERM;
		thread->client.fs = args[1];
		return 0;
	case ARCH_GET_FS:
	case ARCH_GET_GS:
		return dbt_write(args[1], (int)args[0] == ARCH_GET_FS ? &thread->client.fs : &(uint64_t){ 0 },
				 sizeof(uint64_t))
			       ? 0
			       : -EFAULT;
	case ARCH_SET_GS:
		stop_for_call(thread, number, "ARCH_SET_GS");
	case ARCH_GET_CPUID:
	case ARCH_GET_XCOMP_SUPP:
	case ARCH_GET_XCOMP_PERM:
		return thread_call(thread, number, args);
	default:
		/* As a kernel without shadow stacks, AMX or address masking would. */
		return -EINVAL;
	}
}

static long call_prctl(struct thread *thread, long number, const uint64_t args[6])
{
	if ((int)args[0] == PR_SET_SYSCALL_USER_DISPATCH && args[1] != PR_SYS_DISPATCH_OFF)
		stop_for_call(thread, number, "PR_SET_SYSCALL_USER_DISPATCH");
	return thread_call(thread, number, args);
}

static long call_sigaction(struct thread *thread, long number, const uint64_t args[6])
{
	(void)number;
	int signal = (int)args[0];
	struct action wanted;
	if (args[3] != sizeof wanted.mask)
		return -EINVAL;
	if (args[1] && !dbt_read(&wanted, args[1], sizeof wanted))
		return -EFAULT;
	if (signal < 1 || signal > SIGNAL_COUNT || (args[1] && (SIGNAL_BIT(signal) & UNBLOCKABLE)))
		return -EINVAL;
	struct action former = thread->actions[signal];
	if (args[1]) {
		wanted.mask &= ~UNBLOCKABLE;
		thread->actions[signal] = wanted;
		signal_install(signal, &wanted);
	}
	return args[2] && !dbt_write(args[2], &former, sizeof former) ? -EFAULT : 0;
}

static long call_sigprocmask(struct thread *thread, long number, const uint64_t args[6])
{
	(void)number;
	uint64_t former = thread->mask, given;
	int how = (int)args[0];
	if (args[3] != sizeof given)
		return -EINVAL;
	if (args[1]) {
		if (!dbt_read(&given, args[1], sizeof given))
			return -EFAULT;
		if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
			return -EINVAL;
		thread->mask = how == SIG_BLOCK     ? former | given
			       : how == SIG_UNBLOCK ? former & ~given
						    : given;
		signals_apply_mask(thread);
	}
	return args[2] && !dbt_write(args[2], &former, sizeof former) ? -EFAULT : 0;
}

static long call_sigpending(struct thread *thread, long number, const uint64_t args[6])
{
	uint64_t pending;
	long result = thread_call(thread, number, args);
	if (!result && thread->held && dbt_read(&pending, args[0], sizeof pending))
		dbt_write(args[0], &(uint64_t){ pending | thread->held }, sizeof pending);
	return result;
}

/* A call that waits under another mask, which the handler that ends it starts from. */
static long call_with_mask(struct thread *thread, long number, const uint64_t args[6])
{
	long result = thread_call(thread, number, args);
	if (result != -EINTR || !thread->pending.si_signo)
		return result;
	uint64_t mask = number == SYS_rt_sigsuspend ? args[0] : number == SYS_ppoll ? args[3] : args[4];
	if (number == SYS_pselect6 || number == SYS_io_pgetevents)
		if (!args[5] || !dbt_read(&mask, args[5], sizeof mask))
			return result;
	thread->waited = mask && dbt_read(&thread->waiting_mask, mask, sizeof mask);
	return result;
}

static const struct {
	call_handler *handler;
	bool locked;
} special_calls[] = {
	[SYS_brk] = { call_brk, true },
	[SYS_mmap] = { call_mmap, true },
	[SYS_munmap] = { call_munmap, true },
	[SYS_mprotect] = { call_mprotect, true },
	[SYS_pkey_mprotect] = { call_mprotect, true },
	[SYS_mremap] = { call_mremap, true },
	[SYS_shmat] = { call_shmat, true },
	[SYS_shmdt] = { call_shmdt, true },

	[SYS_clone] = { call_clone, true },
	[SYS_fork] = { call_clone, true },
	[SYS_vfork] = { call_clone, true },
	[SYS_execve] = { call_exec, true },
	[SYS_execveat] = { call_exec, true },
	[SYS_exit] = { call_exit, true },
	[SYS_exit_group] = { call_exit, true },
	[SYS_clone3] = { call_absent, false },
	[SYS_rseq] = { call_absent, false },
	[SYS_arch_prctl] = { call_arch_prctl, false },
	[SYS_prctl] = { call_prctl, false },

	[SYS_rt_sigaction] = { call_sigaction, true },
	[SYS_rt_sigreturn] = { call_sigreturn, true },
	[SYS_rt_sigprocmask] = { call_sigprocmask, false },
	[SYS_rt_sigpending] = { call_sigpending, false },
	[SYS_sigaltstack] = { call_sigaltstack, false },
	[SYS_rt_sigsuspend] = { call_with_mask, false },
	[SYS_ppoll] = { call_with_mask, false },
	[SYS_pselect6] = { call_with_mask, false },
	[SYS_epoll_pwait] = { call_with_mask, false },
	[SYS_epoll_pwait2] = { call_with_mask, false },
	[SYS_io_pgetevents] = { call_with_mask, false },

	[SYS_close] = { call_close, false },
	[SYS_close_range] = { call_close_range, false },
	[SYS_dup2] = { call_dup, true },
	[SYS_dup3] = { call_dup, true },
	[SYS_open] = { call_open, false },
	[SYS_openat] = { call_open, false },
	[SYS_stat] = { call_open, false },
	[SYS_newfstatat] = { call_open, false },
	[SYS_statx] = { call_open, false },
	[SYS_readlink] = { call_readlink, false },
	[SYS_readlinkat] = { call_readlink, false },
};

static long make_call(struct thread *thread, long number)
{
	const uint64_t *regs = thread->client.regs;
	uint64_t args[6] = { regs[RDI], regs[RSI], regs[RDX], regs[R10], regs[R8], regs[R9] };
	if ((size_t)number >= COUNT_OF(special_calls) || !special_calls[number].handler)
		return thread_call(thread, number, args);
	if (!special_calls[number].locked)
		return special_calls[number].handler(thread, number, args);
	dbt_lock(&thread->client);
	long result = special_calls[number].handler(thread, number, args);
	dbt_unlock(&thread->client);
	return result;
}

void call_serve(struct thread *thread)
{
	struct dbt_thread *client = &thread->client;
	if (dbt.tool->before_call) {
		dbt_lock(client);
		dbt.tool->before_call(client);
		dbt_unlock(client);
	}
	long number = (int)client->regs[RAX];
	client->regs[RCX] = client->pc;
	client->regs[R11] = client->flags;
	long result = make_call(thread, number);
	if (result == CALL_RESTART && number != SYS_rt_sigreturn) {
		client->pc -= SYSCALL_SIZE;
		return;
	}
	client->regs[RAX] = result;
	if (dbt.tool->after_call) {
		dbt_lock(client);
		dbt.tool->after_call(client, number);
		dbt_unlock(client);
	}
}
