#include "unwind/walk.h"

struct unwind_memory {
	uint64_t start;
	struct bytes bytes;
};

static bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *value)
{
	struct cursor c = cursor_over(memory->bytes);
	cursor_seek(&c, address - memory->start);
	*value = cursor_u64(&c);
	return !c.failed;
}

#include "abi/unwind_step.h"

/* /proc tells only the stack pointer of a blocked thread, but most frames have a fixed size. */
static void recover_frame_pointer(struct unwind_regs *regs, struct unwind_rule rule,
				  struct code_finder *finder)
{
	if (regs->r[UNWIND_BP] != UNWIND_LOST || rule.kind != RULE_REGISTER || rule.base != UNWIND_BP ||
	    !finder->depth)
		return;
	int32_t depth = finder->depth(finder, (struct run_addr){ unwind_lookup_address(regs) });
	if (depth)
		regs->r[UNWIND_BP] = regs->r[UNWIND_SP] + depth - rule.offset;
}

enum unwind_outcome unwind_walk(const struct capture *capture, struct code_finder *finder, uint64_t *frames,
				size_t *count)
{
	struct unwind_memory memory = { capture->memory_start, capture->memory };
	struct unwind_regs regs = capture->regs;
	enum unwind_outcome outcome = UNWIND_MORE;

	while (outcome == UNWIND_MORE) {
		struct unwind_rule rule;
		struct run_addr address = { unwind_lookup_address(&regs) };
		if (*count >= UNWIND_FRAMES_MAX || !finder->find(finder, address, &rule))
			return UNWIND_CUT;
		frames[(*count)++] = unwind_frame_address(&regs, rule);
		recover_frame_pointer(&regs, rule, finder);
		outcome = unwind_step(&regs, rule, &memory);
	}
	return outcome;
}
