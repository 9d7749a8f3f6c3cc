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
		outcome = unwind_step(&regs, rule, &memory);
	}
	return outcome;
}
