#include "os/proc.h"
#include "source/perf/existing.h"
#include "source/ptrace/internal.h"
#include "source/ptrace/regs_x86.h"

enum {
	STACK_COPY_MAX = 512 << 10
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
	capture_from_regs(&r, out);
	if (out->outcome == UNWIND_CUT)
		return true;
	if (!engine->stack)
		engine->stack = xcalloc(STACK_COPY_MAX, 1);
	out->memory = (struct bytes){ engine->stack,
				      proc_read_memory(tracee->tid, r.rsp, engine->stack, STACK_COPY_MAX) };
	return true;
}
