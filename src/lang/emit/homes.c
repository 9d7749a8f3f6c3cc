#include "lang/emit/homes.h"

enum {
	WORDS_MAX = 64, /* All of eBPF's stack. */
	/* A call destroys these, and its arguments are loaded into them. */
	BRIEF_REGISTERS = 1 << BPF_REG_3 | 1 << BPF_REG_4 | 1 << BPF_REG_5,
	LASTING_REGISTERS = 1 << BPF_REG_7 | 1 << BPF_REG_8,
};

struct allocator {
	uint32_t register_busy[MAX_BPF_REG], word_busy[WORDS_MAX]; /* Up to which step, counted from 1. */
	uint32_t words;
};

static void find_lives(const struct ir_function *function, struct home *homes)
{
	uint32_t at = 0, last_call = 0;
	VEC_EACH(step, &function->steps) {
		at++;
		if (step->kind == STEP_HELPER || step->kind == STEP_ROUTINE)
			last_call = at;
		for (const struct operand *in = step->in; in < step->in + STEP_INPUTS; in++) {
			if (in->kind != OPERAND_TEMPORARY)
				continue;
			homes[in->id].last = at;
			homes[in->id].meets_call = last_call > homes[in->id].first;
		}
		if (step->result && !homes[step->result].first)
			homes[step->result].first = at;
	}
}

/* A result may take the place of an operand that ends in the same step. */
static void choose(struct allocator *allocator, struct home *home, unsigned registers)
{
	for (uint32_t number = 0; number < MAX_BPF_REG; number++) {
		if (registers >> number & 1 && allocator->register_busy[number] <= home->first) {
			allocator->register_busy[number] = home->last;
			home->kind = HOME_REGISTER;
			home->number = number;
			return;
		}
	}
	while (home->number + 1 < WORDS_MAX && allocator->word_busy[home->number] > home->first)
		home->number++;
	allocator->word_busy[home->number] = home->last;
	allocator->words = MAX(allocator->words, home->number + 1);
	home->kind = HOME_STACK;
}

uint32_t homes_assign(const struct ir_function *function, bool frame_in_map, struct home *homes)
{
	struct allocator allocator = { 0 };
	unsigned lasting = LASTING_REGISTERS | (frame_in_map ? 0 : 1 << FRAME_REGISTER);
	find_lives(function, homes);
	VEC_EACH(step, &function->steps) {
		struct home *home = &homes[step->result];
		if (step->result && home->last && home->kind == HOME_NONE)
			choose(&allocator, home, lasting | (home->meets_call ? 0 : BRIEF_REGISTERS));
	}
	return allocator.words;
}
