/* What the parts of the lowering share. A word is lowered to an operand, and anything else into the frame. */
#pragma once

#include <linux/bpf.h>

#include "abi/script.h"
#include "lang/ir/ir.h"

enum {
	WORD = sizeof(uint64_t)
};

/* How a frame in a map begins. */
struct frame_head {
	uint64_t taken;
	uint64_t turns;   /* Of all loops so far. */
	uint64_t leaving; /* A loop's body has ended the probe's run. */
};

struct lowering {
	struct lowering_context *context;
	const struct program *source;
	struct ir_program *out;
	uint32_t function; /* The one being written. */
	struct where where;
	size_t steps;
	uint32_t *variables; /* Their offsets in the frame. */
	uint32_t frame_used;
	unsigned waiting; /* Temporaries that wait for another operand. */
	uint32_t end;     /* The label at the end of the probe's own function. */
	bool needs_map;
	struct map maps_used;
};

static inline struct operand number(int64_t value)
{
	return (struct operand){ OPERAND_NUMBER, .value = value };
}

static inline struct operand plus(struct operand base, int64_t offset)
{
	base.value += offset;
	return base;
}

#define IN_FRAME_HEAD(member) \
	((struct operand){ OPERAND_FRAME, .value = offsetof(struct frame_head, member) })
#define IN_GLOBALS(member) \
	((struct operand){ OPERAND_GLOBALS, .value = offsetof(struct script_globals, member) })

/* steps.c */
void add_step(struct lowering *l, struct step step);
/* Adds a step, with a new temporary as its result. */
struct operand result_of(struct lowering *l, struct step step);
struct operand new_temporary(struct lowering *l);
uint32_t ir_new_label(struct lowering *l);
void ir_label(struct lowering *l, uint32_t label);
void ir_jump(struct lowering *l, uint32_t label);
void ir_branch(struct lowering *l, struct operand a, uint32_t test, struct operand b, uint32_t label);
void ir_set(struct lowering *l, struct operand temporary, struct operand value);
struct operand ir_compute(struct lowering *l, struct operand a, uint32_t operation, struct operand b);
struct operand ir_limit(struct lowering *l, struct operand value, int64_t most);
struct operand ir_load(struct lowering *l, struct operand at, uint32_t size);
void ir_store(struct lowering *l, struct operand at, struct operand word);
void add_atomically(struct lowering *l, struct operand at, struct operand amount);
void ir_leave(struct lowering *l, int64_t result);
#define CALL(l, helper, ...) \
	result_of(l, (struct step){ STEP_HELPER, BPF_FUNC_##helper, .in = { __VA_ARGS__ } })

struct operand map_operand(struct lowering *l, uint32_t id);
/* Room in the frame until the statement ends. */
struct operand ir_reserve(struct lowering *l, uint32_t size);
/* Sizes are multiples of a word. */
void zero_memory(struct lowering *l, struct operand at, uint32_t size);
void copy_memory(struct lowering *l, struct operand to, struct operand from, uint32_t size);
void count_trouble(struct lowering *l, enum trouble_kind kind, const struct script_map *map);

/* Keeps a word while another is worked out, in the frame once several wait, so that the stack stays small. */
struct waiting {
	struct operand operand;
	bool in_frame;
};

struct waiting wait_with(struct lowering *l, struct operand word);
struct operand ir_resume(struct lowering *l, struct waiting waiting);

/* words.c */
struct operand lower_word(struct lowering *l, const struct expr *expr);
/* Jumps to the label if the truth of the value is `truth`. */
void lower_branch(struct lowering *l, const struct expr *expr, bool truth, uint32_t label);
struct operand ir_divide(struct lowering *l, struct operand a, uint32_t operation, struct operand b,
			 bool is_signed);

/* memory.c */
/* Fills all of the value's room. */
void lower_into(struct lowering *l, const struct expr *expr, struct operand to);
/* Where the value is, in the frame. */
struct operand lower_place(struct lowering *l, const struct expr *expr);
struct operand lower_differ(struct lowering *l, const struct expr *expr);

/* texts.c */
void lower_string(struct lowering *l, const struct expr *expr, struct operand to);
void lower_buffer(struct lowering *l, const struct expr *expr, struct operand to);
void lower_list(struct lowering *l, const struct expr *expr, struct operand to);
void lower_hook_name(struct lowering *l, const struct expr *expr, struct operand to);

/* maps.c */
/* The element's address, or 0. */
struct operand lower_find(struct lowering *l, const struct expr *expr);
struct operand lower_lookup(struct lowering *l, const struct expr *expr);
struct operand lower_add(struct lowering *l, const struct expr *expr);
void lower_store(struct lowering *l, const struct expr *expr);
void lower_gather(struct lowering *l, const struct expr *expr);
struct operand lower_delete(struct lowering *l, const struct expr *expr);

/* control.c */
/* Lowers all but the last item of a sequence, and returns that. */
const struct expr *lower_all_but_last(struct lowering *l, const struct expr *sequence);
struct operand variable_place(const struct lowering *l, const struct variable *variable);

struct loop {
	uint32_t outer, function;
	struct operand subject; /* In the body, the turn's number or the key's address. */
};

/* Begins the body of a loop. In it, `leave` with 1 ends the loop and with 0 the turn. */
struct loop loop_begin(struct lowering *l, bool over_map);
/* Ends the body, and runs it for a number of turns or for each key of a map. */
void loop_end(struct lowering *l, struct loop loop, struct operand range);
