#include "view/stack.h"

#include <inttypes.h>
#include <signal.h>

#include "x86/disassemble.h"

enum {
	/* A fault this near the stack pointer is the stack's. */
	STACK_REACH = 4096
};

struct map thread_groups(const struct process_snapshot *process)
{
	struct map groups = MAP_OF(const struct stack *, struct thread_group);
	VEC_EACH(thread, &process->threads) {
		struct thread_group *group = map_put(&groups, &thread->stack, NULL);
		VEC_PUSH(&group->threads, thread);
	}
	return groups;
}

void thread_groups_free(struct map *groups)
{
	MAP_EACH(struct thread_group, group, groups)
		VEC_FREE(&group->threads);
	map_free(groups);
}

static const struct thread_snapshot *holder_of(const struct process_snapshot *process,
					       const struct thread_snapshot *waiter)
{
	bool timed = waiter->args[3];
	for (size_t i = 0; waiter->holder && !timed && i < process->threads.count; i++)
		if (process->threads.items[i].tid == waiter->holder)
			return &process->threads.items[i];
	return NULL;
}

bool thread_is_deadlocked(const struct process_snapshot *process, const struct thread_snapshot *thread)
{
	/* A cycle that the thread only waits for is left when the two pointers meet. */
	const struct thread_snapshot *at = thread, *behind = thread;
	for (size_t steps = 1; (at = holder_of(process, at)) && at != thread && at != behind; steps++)
		if (steps % 2 == 0)
			behind = holder_of(process, behind);
	return at == thread;
}

static const struct reason {
	int signal, code;
	const char *words; /* A faulting address follows. */
} reasons[] = {
	{ SIGSEGV, SEGV_MAPERR, "nothing is mapped at" },
	{ SIGSEGV, SEGV_ACCERR, "that kind of access is not allowed at" },
	{ SIGSEGV, SEGV_PKUERR, "a protection key forbids the access at" },
	{ SIGSEGV, SI_KERNEL,
	  "a protection fault, as from a wild or misaligned pointer; it names no address" },
	{ SIGBUS, BUS_ADRALN, "a misaligned access at" },
	{ SIGBUS, BUS_ADRERR, "the mapped file has no data for" },
	{ SIGBUS, BUS_MCEERR_AR, "the machine's memory has failed at" },
	{ SIGFPE, FPE_INTDIV, "an integer division by zero, or one that overflows" },
	{ SIGFPE, FPE_FLTDIV, "a floating-point division by zero" },
	{ SIGILL, ILL_ILLOPN,
	  "an instruction that this processor lacks, or a trap that the compiler placed" },
	{ SIGTRAP, SI_KERNEL, "a breakpoint" },
	{ SIGSYS, 1, "a seccomp filter forbids the system call" },
};

void word_crash(struct buffer *into, const struct process_snapshot *process)
{
	const struct crash *crash = &process->crash;
	if (crash->code <= SI_USER) {
		if ((uint32_t)crash->sender == process->pid)
			buffer_printf(into, "it sent the signal to itself");
		else
			buffer_printf(into, "sent by process %d", crash->sender);
		return;
	}
	const char *words = crash->has_address ? "a fault at" : "sent by the kernel";
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (reasons[i].signal == crash->signal && reasons[i].code == crash->code)
			words = reasons[i].words;
	buffer_printf(into, "%s", words);
	if (!crash->has_address)
		return;
	buffer_printf(into, " 0x%" PRIx64, crash->address);
	if (crash->address == crash->pc)
		buffer_printf(into, ", where it had jumped to");
	else if (crash->signal == SIGSEGV &&
		 crash->address - crash->sp + STACK_REACH < 2 * (uint64_t)STACK_REACH)
		buffer_printf(into, ", which is at the stack pointer: the stack has overflowed");
}

void word_faulting_instruction(struct buffer *into, const struct crash *crash)
{
	bool faulted = crash->signal == SIGSEGV || crash->signal == SIGBUS || crash->signal == SIGILL ||
		       crash->signal == SIGFPE;
	if (faulted && crash->code > SI_USER && crash->code_at_pc.size)
		buffer_printf(into, "%s", x86_disassemble(crash->code_at_pc, crash->pc, 0).text);
}
