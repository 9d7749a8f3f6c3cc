/* The host's one signal handler. It notes the signal, and steers the thread to the host, which delivers it.
 * A thread inside the translation of an instruction is single-stepped to the next. */
#include <sys/syscall.h>

#include "dbt/core/cache.h"
#include "sym/file.h"

enum {
	HAS_RESTORER = 0x04000000
};

static struct thread *current_thread(void)
{
	struct thread *thread;
	__asm__("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
	return thread;
}

static bool lies_between(greg_t pc, const uint8_t *start, const uint8_t *end)
{
	return (const uint8_t *)pc >= start && (const uint8_t *)pc < end;
}

/* The kernel restores the vector registers, and switch.S saves them as on any other way out. */
static void take_out(struct thread *thread, greg_t *context, const struct mark *mark)
{
	for (enum reg reg = RAX; reg < REG_COUNT; reg++)
		thread->client.regs[reg] = mark->borrowed & 1 << reg ? thread->client.spill[reg]
								     : (uint64_t)context[context_index[reg]];
	thread->client.pc = dbt_trace_pc(&mark->trace->shown, mark->index);
	context[REG_EFL] &= ~TRAP_FLAG;
	thread->client.flags = context[REG_EFL];
	thread->cut_trace = mark->trace;
	thread->cut_at = mark->index;
	thread->exit = NO_EXIT;
	context[REG_RIP] = (greg_t)switch_leave_vectors;
}

static void steer(struct thread *thread, greg_t *context)
{
	greg_t pc = context[REG_RIP];
	if (cache_holds(pc)) {
		bool precise;
		const struct mark *mark = cache_mark_at(pc, &precise);
		if (precise)
			take_out(thread, context, mark);
		else
			context[REG_EFL] |= TRAP_FLAG;
	} else if (pc == (greg_t)switch_leave || pc == (greg_t)switch_quick) {
		context[REG_EFL] &= ~TRAP_FLAG;
	} else if (lies_between(pc, switch_quick_check, switch_quick_flags_set)) {
		context[REG_RIP] = (greg_t)switch_quick_check;
	} else if (lies_between(pc, switch_quick_flags_set, switch_quick_end)) {
		context[REG_EFL] |= TRAP_FLAG;
	} else if (lies_between(pc, switch_enter_check, switch_leave) && !(context[REG_EFL] & TRAP_FLAG)) {
		context[REG_RIP] = (greg_t)switch_enter_abort;
	} else if (lies_between(pc, switch_call_check, switch_call_made)) {
		/* The kernel too comes back to the instruction, when it restarts a call. */
		context[REG_RIP] = (greg_t)switch_call_abort;
	}
}

static void on_host_fault(const siginfo_t *info, greg_t *context)
{
	if (context[REG_RIP] == (greg_t)switch_copy_move) {
		context[REG_RIP] = (greg_t)switch_copy_abort;
		return;
	}
	if (info->si_signo == SIGBUS && file_fill_cut(info->si_addr))
		return;
	dprintf(files_kept(KEPT_LOG), "sonde: signal %d in the translator itself, at %#llx, about %p\n",
		info->si_signo, context[REG_RIP], info->si_addr);
	KERNEL(SYS_rt_sigaction, info->si_signo, (uintptr_t) & (struct action){ 0 }, 0, sizeof(uint64_t));
}

static void on_fault(struct thread *thread, const siginfo_t *info, greg_t *context)
{
	bool precise;
	const struct mark *mark =
		cache_holds(context[REG_RIP]) ? cache_mark_at(context[REG_RIP], &precise) : NULL;
	if (!mark)
		return on_host_fault(info, context);
	thread->fault = (struct fault){ *info, context[REG_ERR], context[REG_TRAPNO], context[REG_CR2] };
	take_out(thread, context, mark);
	if (info->si_signo == SIGILL || info->si_signo == SIGFPE)
		thread->fault.info.si_addr = (void *)thread->client.pc;
	thread->attention |= ATTEND_SIGNAL;
}

static void note_signal(struct thread *thread, const siginfo_t *info, ucontext_t *context)
{
	int number = info->si_signo;
	if (SIGNAL_BIT(number) & FAULT_SIGNALS) {
		thread->held_info[number] = *info;
		thread->held |= SIGNAL_BIT(number);
	} else {
		thread->pending = *info;
		memcpy(&context->uc_sigmask, &(uint64_t){ ~FAULT_SIGNALS }, sizeof(uint64_t));
	}
	thread->attention |= ATTEND_SIGNAL;
}

__attribute__((noinline)) static void take_signal(struct thread *thread, const siginfo_t *info,
						  ucontext_t *context)
{
	greg_t *registers = context->uc_mcontext.gregs;
	bool caused = (SIGNAL_BIT(info->si_signo) & FAULT_SIGNALS) && info->si_code > 0;
	bool step = caused && info->si_signo == SIGTRAP && info->si_code == TRAP_TRACE;
	if (caused && !step)
		return on_fault(thread, info, registers);
	if (step && !thread->attention) {
		thread->steps_itself = true;
		thread->attention |= ATTEND_SIGNAL;
	}
	if (!step && !thread_is_poke(info))
		note_signal(thread, info, context);
	if (thread->attention)
		steer(thread, registers);
}

__attribute__((no_stack_protector)) static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)number;
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~ALIGNMENT_FLAG);
	uint64_t fs = fs_get(NULL);
	fs_set(processor.host_fs);
	take_signal(current_thread(), info, context);
	fs_set(fs);
}

void signal_install(int number, const struct action *action)
{
	bool is_default = action->handler == (uintptr_t)SIG_DFL;
	bool passive = action->handler == (uintptr_t)SIG_IGN || (is_default && !signal_kills(number));
	struct action real = {
		.handler = passive && !(SIGNAL_BIT(number) & FAULT_SIGNALS) ? action->handler
									    : (uintptr_t)on_signal,
		.flags = SA_SIGINFO | SA_ONSTACK | HAS_RESTORER | (passive || is_default ? SA_RESTART : 0) |
			 (action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT)),
		.restorer = (uintptr_t)switch_sigreturn,
		.mask = UINT64_MAX,
	};
	KERNEL(SYS_rt_sigaction, number, (uintptr_t)&real, 0, sizeof real.mask);
}

void signals_take_over(struct thread *first)
{
	file_leave_bus_errors();
	first->actions = xcalloc(SIGNAL_COUNT + 1, sizeof *first->actions);
	KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (uintptr_t)&first->mask, sizeof first->mask);
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		struct action inherited = { 0 };
		KERNEL(SYS_rt_sigaction, number, 0, (uintptr_t)&inherited, sizeof inherited.mask);
		if (inherited.handler == (uintptr_t)SIG_IGN)
			first->actions[number].handler = inherited.handler;
		if (!(SIGNAL_BIT(number) & UNBLOCKABLE))
			signal_install(number, &first->actions[number]);
	}
}

void signals_block_all(void)
{
	KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t) & (uint64_t){ ~FAULT_SIGNALS }, 0,
	       sizeof(uint64_t));
}

/* While a signal waits for delivery nothing happens here, and the delivery applies the mask. */
void signals_apply_mask(struct thread *thread)
{
	thread->mask &= ~UNBLOCKABLE;
	uint64_t real = thread->mask & ~FAULT_SIGNALS;
	if (thread->held & ~thread->mask)
		thread->attention |= ATTEND_SIGNAL;
	thread_call(thread, SYS_rt_sigprocmask,
		    (uint64_t[6]){ SIG_SETMASK, (uintptr_t)&real, 0, sizeof real });
}
