#include "source/ptrace/regs_x86.h"

#include "rec/event.h"

enum {
	CODE_SEGMENT_32 = 0x23
};

void capture_from_regs(const struct user_regs_struct *r, struct capture *out)
{
	*out = (struct capture){
		.outcome = UNWIND_MORE,
		.regs = { .pc = r->rip,
			  .r = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
				 r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 },
			  .interrupted = true },
		.memory_start = r->rsp,
	};
	if (r->cs == CODE_SEGMENT_32) {
		out->outcome = UNWIND_CUT;
		out->user = (const uint64_t *)&out->regs.pc;
		out->user_count = 1;
	}
}

int32_t regs_call(const struct user_regs_struct *r, uint64_t args[6])
{
	memcpy(args, (uint64_t[]){ r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 }, 6 * sizeof *args);
	return r->cs == CODE_SEGMENT_32 || r->orig_rax > UINT16_MAX ? NO_CALL : (int32_t)r->orig_rax;
}
