/* The third pass: from checked trees to lists of simple steps over any number of temporaries. Jumps only go
 * forward: a loop's body is a function, which the kernel calls once for each turn. So the verifier need not
 * follow a loop's turns, and a temporary lives from its first mention to its last. */
#pragma once

#include "lang/check/checked.h"

enum {
	FRAME_BYTES_MAX = 32 << 10, /* The most that a map holds for each CPU. */
	FRAMES_PER_CPU = 6,         /* Probes interrupt and preempt each other. */
	PROGRAM_STEPS_MAX = 24000,  /* In eBPF's instructions; a jump cannot go much further. */
	STEP_INPUTS = 5,
};

/* The script's own maps follow these. */
enum fixed_map {
	MAP_RING,
	MAP_GLOBALS,
	MAP_FRAMES,
	MAP_HOOK_NAMES,
	FIXED_MAPS
};

/* The number of a record that only wakes the reader. */
#define NO_ACTION UINT32_MAX

enum operand_kind {
	OPERAND_NONE,
	OPERAND_NUMBER,
	OPERAND_TEMPORARY,
	OPERAND_FRAME, /* The memory of this run of the probe, which its loops share. */
	OPERAND_CONTEXT,
	OPERAND_GLOBALS,
	OPERAND_MAP,
	OPERAND_FUNCTION,
	OPERAND_CLOSURE, /* Stack through which a loop finds the frame and the context; otherwise free. */
};

struct operand {
	enum operand_kind kind;
	uint32_t id;   /* Of a temporary, from 1; of a map; of a function. */
	int64_t value; /* The number, or an offset to add. */
};

enum step_kind {
	STEP_LABEL,
	STEP_JUMP,
	STEP_BRANCH,    /* To the label if in[0] code in[1], where `code` is one of eBPF's jumps. */
	STEP_RETURN,    /* in[0] */
	STEP_PARAMETER, /* result = the function's parameter number `code`. It comes first. */
	STEP_SET_FRAME, /* To in[0]. Without this step, the frame is on the stack. */
	STEP_COPY,      /* result = in[0] */
	STEP_COMPUTE,   /* result = in[0] code in[1], where `code` is one of eBPF's operations. */
	STEP_LIMIT,  /* result = the smaller of in[0] and in[1], unsigned, in a way that the verifier follows.
		      */
	STEP_SWAP,   /* result = the low `code` bytes of in[0], reversed. */
	STEP_FORGET, /* result = in[0], which the verifier no longer takes for a pointer. */
	STEP_LOAD,   /* result = `code` bytes at in[0] */
	STEP_STORE,  /* `code` bytes at in[0] = in[1] */
	STEP_ATOMIC, /* The operation `code` with in[1] on the word at in[0]; result = its former value. */
	STEP_HELPER, /* result = helper `code` (in...) */
	STEP_ROUTINE, /* Routine `code` (in[0]) */
};

struct step {
	enum step_kind kind;
	uint32_t code, label;
	uint32_t result; /* A temporary, or 0. */
	struct operand in[STEP_INPUTS];
	struct where where;
};

struct ir_function {
	VEC(struct step) steps;
	uint32_t closure_parameter; /* Counted from 1; 0 in the probe's own function. */
};

struct ir_program {
	VEC(struct ir_function) functions; /* The probe's own comes first. */
	uint32_t temporaries, labels;
	uint32_t frame_bytes;
	bool frame_in_map;
	bool routines[ROUTINES]; /* Which are called. */
};

/* What all the programs of a script have in common. */
struct lowering_context {
	struct unit *unit;
	const struct checked *checked;
	uint32_t ring_bytes, cpus;
	VEC(struct trouble) troubles; /* Their counters follow those of the maps. */
	struct map trouble_numbers;   /* From a kind, a place and a map, as three words. */
};

/* Adds it if it is new. */
size_t trouble_number(struct lowering_context *context, struct trouble trouble);
/* The frame goes into a map if it has to, or if `roomy`. Failures go to the unit. */
void lower_program(struct lowering_context *context, const struct program *program, bool roomy,
		   struct ir_program *out);
/* Drops the steps that cannot be reached, which the verifier would refuse, and the functions they alone call.
 */
void ir_prune(struct ir_program *program);
void ir_program_free(struct ir_program *program);
