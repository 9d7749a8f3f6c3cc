#include <sys/user.h>

#include "os/proc.h"
#include "rec/site.h"
#include "source/perf/existing.h"
#include "source/ptrace/internal.h"

enum {
	STACK_COPY_MAX = 512 << 10,
	CODE_SEGMENT_32 = 0x23,
};

static void emit_mappings(struct engine *engine, struct tracee *tracee)
{
	tracee->code_seen = engine->code_changes;
	struct existing wanted = { .sink = &engine->sink->events, .time = engine->now };
	engine_fail(engine, existing_emit(&wanted, &(pid_list){ &tracee->pid, 1, 1 }));
}

bool tracee_capture(struct engine *engine, struct tracee *tracee, struct capture *out)
{
	struct user_regs_struct r;
	if (ptrace(PTRACE_GETREGS, tracee->tid, NULL, &r) != 0)
		return false;
	if (tracee->code_seen != engine->code_changes)
		emit_mappings(engine, tracee);
	*out = (struct capture){
		.outcome = UNWIND_MORE,
		.regs = { .pc = r.rip,
			  .r = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
				 r.r11, r.r12, r.r13, r.r14, r.r15 },
			  .interrupted = true },
		.memory_start = r.rsp,
	};
	if (r.cs == CODE_SEGMENT_32) {
		out->outcome = UNWIND_CUT;
		out->user = (const uint64_t *)&out->regs.pc;
		out->user_count = 1;
		return true;
	}
	if (!engine->stack)
		engine->stack = xcalloc(STACK_COPY_MAX, 1);
	out->memory = (struct bytes){ engine->stack,
				      proc_read_memory(tracee->tid, r.rsp, engine->stack, STACK_COPY_MAX) };
	return true;
}
