/* Gives signals to the client as the kernel would: the frame on its stack, and the way back. */
#include <errno.h>
#include <sys/syscall.h>

#include "dbt/core/core.h"

enum {
	RED_ZONE = 128,
	VECTOR_ALIGNMENT = 64,
	SOFTWARE_BYTES_AT = 464,
	X87_AND_SSE = 3,
	CONTEXT_FLAGS = 7, /* It has XSAVE state, and the stack segment. */
	DIRECTION_FLAG = 0x400,
	CLIENT_FLAGS = 0x40cd5, /* Those that a handler may change. */
	TRAP_BREAKPOINT = 3,
	TRAP_PAGE_FAULT = 14,
	USER_FETCH = 0x14,
};

#define USER_SEGMENTS 0x002b000000000033
#define DISARMS (1U << 31)

struct frame_bytes {
	uint64_t restorer;
	uint64_t flags, link;
	stack_t stack;
	mcontext_t machine;
	uint64_t mask;
	siginfo_t info;
};

const uint8_t context_index[REG_COUNT] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					   REG_R12, REG_R13, REG_R14, REG_R15 };

bool signal_kills(int number)
{
	return !(SIGNAL_BIT(number) &
		 (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) |
		  SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU)));
}

void signal_raise_fault(struct thread *thread, int number, int code, uint64_t address)
{
	thread->fault = (struct fault){ .info = { .si_signo = number, .si_code = code } };
	thread->fault.info.si_addr = (void *)address;
	if (number == SIGTRAP)
		thread->fault.trap = TRAP_BREAKPOINT;
	else if (code != SI_KERNEL)
		thread->fault = (struct fault){ thread->fault.info, USER_FETCH, TRAP_PAGE_FAULT, address };
	thread->attention |= ATTEND_SIGNAL;
}

static bool on_alternate_stack(const struct thread *thread)
{
	uint64_t sp = thread->client.regs[RSP], start = (uintptr_t)thread->alternate.ss_sp;
	return !(thread->alternate.ss_flags & DISARMS) && sp > start &&
	       sp - start <= thread->alternate.ss_size;
}

static long set_alternate_stack(struct thread *thread, stack_t wanted)
{
	enum {
		KERNEL_MINIMUM = 2048
	};
	unsigned mode = wanted.ss_flags & ~DISARMS;
	if (on_alternate_stack(thread))
		return -EPERM;
	if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
		return -EINVAL;
	if (mode == SS_DISABLE)
		wanted = (stack_t){ .ss_flags = wanted.ss_flags };
	else if (wanted.ss_size < KERNEL_MINIMUM)
		return -ENOMEM;
	thread->alternate = wanted;
	return 0;
}

long call_sigaltstack(struct thread *thread, long number, const uint64_t args[6])
{
	(void)number;
	stack_t wanted, former = thread->alternate;
	former.ss_flags = (int)(former.ss_flags & DISARMS) | (!former.ss_size              ? SS_DISABLE
							      : on_alternate_stack(thread) ? SS_ONSTACK
											   : 0);
	if (args[0] && !dbt_read(&wanted, args[0], sizeof wanted))
		return -EFAULT;
	long result = args[0] ? set_alternate_stack(thread, wanted) : 0;
	return !result && args[1] && !dbt_write(args[1], &former, sizeof former) ? -EFAULT : result;
}

static bool write_vectors(const struct thread *thread, uint64_t address)
{
	uint8_t *vectors = thread->client.vectors;
	struct _fpx_sw_bytes layout = {
		.magic1 = FP_XSTATE_MAGIC1,
		.extended_size = processor.vector_size + FP_XSTATE_MAGIC2_SIZE,
		.xstate_bv = processor.vector_mask,
		.xstate_size = processor.vector_size,
	};
	memcpy(vectors + SOFTWARE_BYTES_AT, &layout, sizeof layout);
	memcpy(vectors + processor.vector_size, &(uint32_t){ FP_XSTATE_MAGIC2 }, FP_XSTATE_MAGIC2_SIZE);
	((struct _xstate *)vectors)->xstate_hdr.xstate_bv |= X87_AND_SSE;
	return dbt_write(address, vectors, layout.extended_size);
}

static struct frame_bytes frame_of(const struct thread *thread, const struct fault *signal, uint64_t vectors)
{
	struct frame_bytes frame = {
		.restorer = thread->actions[signal->info.si_signo].restorer,
		.flags = CONTEXT_FLAGS,
		.stack = thread->alternate,
		.machine.fpregs = (fpregset_t)vectors,
		.mask = thread->mask,
		.info = signal->info,
	};
	greg_t *context = frame.machine.gregs;
	for (enum reg reg = RAX; reg < REG_COUNT; reg++)
		context[context_index[reg]] = (greg_t)thread->client.regs[reg];
	context[REG_RIP] = (greg_t)thread->client.pc;
	context[REG_EFL] = (greg_t)thread->client.flags;
	context[REG_CSGSFS] = USER_SEGMENTS;
	context[REG_ERR] = (greg_t)signal->error;
	context[REG_TRAPNO] = (greg_t)signal->trap;
	context[REG_OLDMASK] = (greg_t)thread->mask;
	context[REG_CR2] = (greg_t)signal->address;
	return frame;
}

static bool enter_handler(struct thread *thread, const struct fault *signal, uint64_t mask)
{
	struct dbt_thread *client = &thread->client;
	int number = signal->info.si_signo;
	struct action *action = &thread->actions[number];
	bool nested = on_alternate_stack(thread);
	bool switches = (action->flags & SA_ONSTACK) && thread->alternate.ss_size && !nested;
	uint64_t bottom = (uintptr_t)thread->alternate.ss_sp, interrupted = client->pc;
	uint64_t top = switches ? bottom + thread->alternate.ss_size : client->regs[RSP] - RED_ZONE;
	uint64_t vectors = (top - processor.vector_size - FP_XSTATE_MAGIC2_SIZE) & -VECTOR_ALIGNMENT;
	uint64_t sp = ((vectors - sizeof(struct frame_bytes)) & -16) - sizeof(uint64_t);
	struct frame_bytes frame = frame_of(thread, signal, vectors);
	if (((switches || nested) && sp <= bottom) || !write_vectors(thread, vectors) ||
	    !dbt_write(sp, &frame, sizeof frame))
		return false;

	client->regs[RSP] = sp;
	client->regs[RAX] = 0;
	client->regs[RDI] = number;
	client->regs[RSI] = sp + offsetof(struct frame_bytes, info);
	client->regs[RDX] = sp + offsetof(struct frame_bytes, flags);
	client->pc = action->handler;
	client->flags &= ~DIRECTION_FLAG;
	vectors_reset(client->vectors);
	thread->mask = mask | action->mask | (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
	if (thread->alternate.ss_flags & DISARMS)
		thread->alternate = (stack_t){ .ss_flags = SS_DISABLE };
	if (action->flags & SA_RESETHAND) {
		action->handler = (uintptr_t)SIG_DFL;
		signal_install(number, action);
	}
	TELL_TOOL(signal_entered, client, interrupted, top);
	return true;
}

/* `mask` is the one in force, to which the handler's is added. A fault cannot be blocked or ignored. */
static void deliver(struct thread *thread, struct fault signal, uint64_t mask, bool is_fault)
{
	int number = signal.info.si_signo;
	uint64_t handler = thread->actions[number].handler;
	bool ignored = handler == (uintptr_t)SIG_IGN, is_default = handler == (uintptr_t)SIG_DFL;
	if ((is_default && signal_kills(number)) || (is_fault && (ignored || (mask & SIGNAL_BIT(number)))))
		process_die(thread, &signal.info);
	if (ignored || is_default || enter_handler(thread, &signal, mask))
		return;
	if (number == SIGSEGV)
		process_die(thread, &signal.info);
	deliver(thread, (struct fault){ .info = { .si_signo = SIGSEGV, .si_code = SI_KERNEL } }, mask, true);
}

void signals_deliver(struct thread *thread)
{
	signals_block_all();
	thread->attention &= ~ATTEND_SIGNAL;
	if (thread->steps_itself)
		process_stop(thread, "cannot let the program single-step itself");
	struct fault fault = thread->fault, sent = { .info = thread->pending };
	thread->fault.info.si_signo = thread->pending.si_signo = 0;
	if (fault.info.si_signo)
		deliver(thread, fault, thread->mask, true);

	uint64_t mask = thread->waited ? thread->waiting_mask : thread->mask;
	thread->waited = false;
	int number = sent.info.si_signo;
	/* The mask may have changed since the signal came. */
	if (number && (mask & SIGNAL_BIT(number)))
		KERNEL(SYS_rt_tgsigqueueinfo, thread->client.pid, thread->client.tid, number,
		       (uintptr_t)&sent.info);
	else if (number)
		deliver(thread, sent, mask, false);

	for (uint64_t due; (due = thread->held & ~thread->mask);) {
		number = __builtin_ctzll(due) + 1;
		thread->held &= ~SIGNAL_BIT(number);
		deliver(thread, (struct fault){ .info = thread->held_info[number] }, thread->mask, false);
	}
	signals_apply_mask(thread);
}

long call_sigreturn(struct thread *thread, long number, const uint64_t args[6])
{
	(void)number, (void)args;
	struct dbt_thread *client = &thread->client;
	struct frame_bytes frame;
	bool sound = dbt_read(&frame, client->regs[RSP] - sizeof frame.restorer,
			      offsetof(struct frame_bytes, info));
	if (sound && frame.machine.fpregs)
		sound = dbt_read(client->vectors, (uintptr_t)frame.machine.fpregs, processor.vector_size);
	if (!sound || !frame.machine.fpregs)
		vectors_reset(client->vectors);
	if (!sound) {
		signal_raise_fault(thread, SIGSEGV, SI_KERNEL, 0);
		return 0;
	}
	vectors_sanitise(client->vectors);
	const greg_t *context = frame.machine.gregs;
	for (enum reg reg = RAX; reg < REG_COUNT; reg++)
		client->regs[reg] = context[context_index[reg]];
	client->pc = context[REG_RIP];
	client->flags = (client->flags & ~CLIENT_FLAGS) | (context[REG_EFL] & CLIENT_FLAGS);
	set_alternate_stack(thread, frame.stack);
	thread->mask = frame.mask;
	TELL_TOOL(signal_left, client);
	signals_apply_mask(thread);
	return (long)client->regs[RAX];
}
