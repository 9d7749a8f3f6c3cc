/* A step does to the shadows what one instruction does to the values. Translated code runs one only where a
 * shadow is not zero. The files of this folder are quick code in the sense of emit.h. */
#pragma once

#include "dbt/core/emit.h"
#include "dbt/memcheck/shadow.h"

enum {
	VECTOR_COUNT = 16,
	VECTOR_SIZE = 32,
	OPERANDS_MAX = 6,
	TROUBLES_MAX = 4,

	/* A slot is a register's number in `dirty`. RSP is always defined, so the flags have its place. */
	SLOT_FLAGS = RSP,
	SLOT_VECTORS = REG_COUNT,
	SLOT_X87 = SLOT_VECTORS + VECTOR_COUNT - 1, /* Shared with the last vector register. */
	SLOT_COUNT,

	FLAG_CARRY = 1 << 0,
	FLAG_PARITY = 1 << 2,
	FLAG_ZERO = 1 << 6,
	FLAG_SIGN = 1 << 7,
	FLAG_DIRECTION = 1 << 10,
	FLAG_OVERFLOW = 1 << 11,
	STATUS_FLAGS = 0x8d5,
	/* Only in the shadow: the sign and the overflow are undefined, but whether they differ is not. */
	ORDER_IS_KNOWN = 1 << 1,
};

union lanes {
	uint8_t bytes[VECTOR_SIZE];
	uint64_t words[VECTOR_SIZE / sizeof(uint64_t)];
};

/* A value of which some bits are not known. */
struct partial {
	uint64_t bits, unknown;
};

enum trouble_kind {
	TROUBLE_READ,
	TROUBLE_WRITE,
	TROUBLE_CONDITION,
	TROUBLE_VALUE,
};

/* What a step has found, for its helper to report. */
struct trouble {
	enum trouble_kind kind;
	uint32_t size, origin;
	uint64_t address;
};

/* The undefined bits of a thread's registers. It begins the tool's area. */
struct registers {
	uint32_t dirty; /* A bit for each slot that has any. */
	uint16_t flags;
	uint8_t x87; /* A bit for each register, from the top of the stack. */
	bool x87_status;
	uint64_t general[REG_COUNT];
	union lanes vectors[VECTOR_COUNT];
	uint32_t origins[SLOT_COUNT];
	struct trouble troubles[TROUBLES_MAX];
	unsigned trouble_count;
	uint64_t kept_vector[2]; /* For translated code. */
};

enum operand_kind {
	OPERAND_CONSTANT, /* Or a register that is not tracked. */
	OPERAND_GENERAL,
	OPERAND_VECTOR,
	OPERAND_MEMORY,
};

struct operand {
	uint8_t kind;
	uint8_t number; /* Of a register. */
	uint16_t size;
	bool read, written;
	bool high; /* AH and its like. */
	bool fs, narrow;
	int8_t base, index;
	uint8_t shift;
	int64_t value; /* A constant, or the displacement. */
};

enum spread_kind {
	SPREAD_NONE,     /* The access is one that work_load and work_store can follow. */
	SPREAD_WHOLE,    /* One element. */
	SPREAD_REPEATED, /* One element, if the mask has any bit. */
	SPREAD_MASKED,
	SPREAD_PACKED, /* The first elements, as many as the mask has bits. */
	SPREAD_INDEXED,
};

struct spread {
	uint8_t kind;
	uint8_t size, count; /* Of the elements. */
	uint8_t mask;        /* The number of a mask register, or 0. */
	uint8_t index, index_size, scale;
};

struct work;
typedef void step_rule(struct work *work);

struct step {
	struct dbt_quick quick;
	step_rule *rule; /* Called only if something is undefined. */
	uint32_t slots;
	uint32_t origin; /* Of the stack that it allocates. */
	uint16_t borrowed;
	uint16_t tested, computed, cleared; /* Flags. */
	uint8_t count;
	uint8_t target,
		sources[3];        /* The first operand that is written, and the first three that are read. */
	uint8_t lane, source_lane; /* In bytes. */
	uint8_t variant;           /* The rule's own. */
	bool vex, repeated;
	bool unchecked; /* What it loads counts as defined. */
	bool with_origins;
	uint8_t x87_read, x87_written; /* A bit for each register. */
	int8_t x87_pushed;
	struct spread spread;
	uint8_t order[VECTOR_SIZE]; /* For rule_shuffle: 1 + VECTOR_SIZE * operand + byte, or 0 for a zero. */
	struct operand operands[];
};

/* One run of a step. */
struct work {
	struct dbt_thread *thread;
	struct registers *registers;
	const struct step *step;
	uint64_t addresses[OPERANDS_MAX];
	union lanes in[OPERANDS_MAX];  /* The shadows before; of a vector register, all of it. */
	union lanes out[OPERANDS_MAX]; /* And after. What the instruction writes starts as defined. */
	uint16_t flags;                /* Those that come out undefined. */
	uint32_t origin;
};

static inline uint64_t mask_of(unsigned size)
{
	return size >= sizeof(uint64_t) ? UINT64_MAX : (1ULL << 8 * size) - 1;
}

static inline uint64_t sign_extend(uint64_t value, unsigned size)
{
	unsigned rest = 64 - 8 * size;
	return (uint64_t)((int64_t)(value << rest) >> rest);
}

static inline uint64_t lane_get(const union lanes *lanes, unsigned at, unsigned size)
{
	return lanes->words[at / 8] >> at % 8 * 8 & mask_of(size);
}

static inline void lane_put(union lanes *lanes, unsigned at, unsigned size, uint64_t value)
{
	uint64_t *word = &lanes->words[at / 8], mask = mask_of(size) << at % 8 * 8;
	*word = (*word & ~mask) | (value << at % 8 * 8 & mask);
}

static inline uint64_t all_if(bool undefined)
{
	return undefined ? UINT64_MAX : 0;
}

/* step.c */
typedef bool step_runner(struct dbt_thread *thread, const struct dbt_quick *quick);
step_runner run_step;
/* The same, but faster, for a copy of whole words from `sources[0]` to `target` that needs no origin. */
step_runner run_move;
void work_begin(struct work *work, struct dbt_thread *thread, const struct dbt_quick *quick);
uint64_t work_register(const struct work *work, enum reg reg);
void vector_fetch(unsigned number, bool wide, union lanes *value);
union lanes work_value(const struct work *work, unsigned index);
uint64_t work_address(const struct work *work, const struct operand *operand);
bool work_reads_undefined(const struct work *work);
void work_trouble(struct work *work, enum trouble_kind kind, unsigned size, uint64_t address);
/* Reports a register that should be defined, and makes it so. */
void work_require(struct work *work, enum reg reg, enum trouble_kind kind);
void work_load(struct work *work, uint64_t address, unsigned size, union lanes *shadow);
void work_store(struct work *work, uint64_t address, unsigned size, const union lanes *shadow);
void registers_set(struct registers *registers, enum reg reg, uint64_t shadow);
void registers_set_vector(struct registers *registers, unsigned number, const union lanes *shadow);
void registers_set_flags(struct registers *registers, uint16_t shadow);
void registers_note_x87(struct registers *registers);
step_rule rule_whole, rule_defined;

/* spread.c. Checks the elements of the step's memory operand. Those that it writes become defined. */
void work_spread(struct work *work, const struct operand *operand, uint64_t start);

/* special.c. These run whatever the shadows are. */
step_runner run_string, run_stack_growth, run_masked_move, run_state_change;
step_rule rule_x87;

enum rule_variant {
	PLAIN,
	WITH_CARRY,
	INVERTED, /* andn; or from the top, for a scan. */
	SHIFT_LEFT,
	SHIFT_RIGHT,
	SHIFT_SIGNED,
	ROTATE_LEFT,
	ROTATE_RIGHT,
	STRING_MOVE,
	STRING_STORE,
	STRING_LOAD,
	STRING_WHILE_EQUAL,
	STRING_WHILE_UNEQUAL,
	X87_EXCHANGE,
	X87_STATUS,
	STATE_UPPER_HALVES,
	STATE_ALL,
	BIT_STRING, /* The bit's number moves the address. */
};

/* integer.c */
bool condition_holds(unsigned code, uint64_t flags);
step_rule rule_copy, rule_extend, rule_sign, rule_exchange, rule_exchange_add, rule_compare_exchange,
	rule_swap_bytes, rule_add, rule_subtract, rule_negate, rule_address, rule_multiply, rule_and, rule_or,
	rule_xor, rule_shift, rule_double_shift, rule_scan, rule_lowest_bit, rule_low_bits, rule_bit,
	rule_set, rule_choose, rule_branch, rule_jump;

/* vector.c */
step_rule rule_shuffle, rule_lanes, rule_scalar, rule_resize, rule_pack, rule_vector_and, rule_vector_or,
	rule_vector_xor, rule_vector_equal, rule_vector_least, rule_vector_shift, rule_signs,
	rule_vector_test, rule_pick_bytes, rule_permute, rule_blend, rule_text_compare;
