/* Explains the signal that ends the program. */
#include "dbt/memcheck/internal.h"
#include "dbt/memcheck/plan.h"

static bool can_read(uint64_t address, unsigned size)
{
	uint8_t bytes[VECTOR_SIZE];
	return address < DBT_WINDOW_END && dbt_read(bytes, address, size);
}

/* Memory that is not mapped has a clean shadow, so the fault is the first that is known of the access. The
 * fault may be the shadow's, so the address comes from the instruction. */
static void report_access(struct dbt_thread *thread, uint64_t *address)
{
	struct dbt_insn insn;
	if (!insn_read(&insn, thread->pc))
		return;
	struct footprint print = footprint_of(&insn);
	for (const struct operand *access = print.accesses; access < print.accesses + print.count; access++) {
		uint64_t start = address_in(thread, access);
		if (access->base == RSP || can_read(start, access->size))
			continue;
		*address = start;
		return report_trouble(thread, &(struct trouble){ access->read ? TROUBLE_READ : TROUBLE_WRITE,
								 access->size, 0, start });
	}
}

static void report_jump(struct dbt_thread *thread)
{
	struct finding *finding = finding_begin(thread, "InvalidJump", "Jump", NULL);
	if (!finding)
		return;
	finding->what = xstrdup("Jump to the invalid address stated on the next line");
	finding_note_address(finding, thread->pc);
	finding_show(finding);
}

static const char *explanation_of(const siginfo_t *cause)
{
	if (cause->si_code <= 0)
		return NULL;
	switch (cause->si_signo) {
	case SIGSEGV:
		return cause->si_code == SEGV_MAPERR   ? "Access not within mapped region"
		       : cause->si_code == SEGV_ACCERR ? "Bad permissions for mapped region"
						       : "General Protection Fault";
	case SIGBUS:
		return "Non-existent physical address";
	case SIGILL:
		return "Illegal opcode";
	case SIGFPE:
		return cause->si_code == FPE_INTDIV ? "Integer divide by zero" : "Arithmetic exception";
	default:
		return NULL;
	}
}

void report_crash(struct dbt_thread *thread, const siginfo_t *cause)
{
	const char *explanation = explanation_of(cause), *name = sigabbrev_np(cause->si_signo);
	uint64_t address = explanation ? (uintptr_t)cause->si_addr : 0;
	bool is_fault = explanation && cause->si_signo == SIGSEGV;
	if (is_fault && address == thread->pc)
		report_jump(thread);
	else if (is_fault && !can_read(thread->regs[RSP] - RED_ZONE, 1))
		explanation = "Stack overflow";
	else if (is_fault)
		report_access(thread, &address);
	struct finding *finding = NEW(struct finding);
	*finding = (struct finding){
		.kind = "FatalSignal", .thread = thread->number, .count = 1, .address = address
	};
	finding->what = xasprintf("Process terminating with default action of signal %d (SIG%s)",
				  cause->si_signo, name ? name : "RT");
	if (explanation)
		finding_note(finding, callers_of(thread), "%s at address 0x%lX", explanation, address);
	else
		finding->stack = callers_of(thread);
	finding_show(finding);
}
