/* Writes machine code into the cache. Emitted code must leave the client's flags and stack as they are, and
 * may change only the registers that it has borrowed. */
#pragma once

#include <Zydis/Zydis.h>

#include "dbt/core/dbt.h"

enum {
	TRACE_LENGTH_MAX = 96
};

struct dbt_insn {
	uint64_t pc;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	bool taken; /* The trace goes on at this branch's target. */
	ZydisDecodedInstruction decoded;
	/* These two are filled in if the tool has an `instruction` hook. */
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint16_t registers; /* A bit for each that it reads, writes or addresses with. */
};

struct emitter {
	struct dbt_trace *trace;
	const struct dbt_insn *insns; /* All of the trace's. */
	const struct dbt_insn *insn;  /* The one being translated. */
	uint8_t *at;
	/* A bit for each register whose client value is in `spill`. The translator gives each back when the
	 * client needs it, so a borrowed register keeps nothing from one instruction to the next. */
	uint16_t borrowed;
	uint8_t area;
	bool faultless;
};

enum segment {
	SEGMENT_FS = 0x64,
	SEGMENT_GS = 0x65
};

/* A memory operand. */
struct place {
	enum reg base, index;
	uint8_t shift; /* Of the index. */
	uint8_t segment;
	bool narrow; /* The address has 32 bits. */
	int32_t offset;
};

#define BASED(reg, offset_) ((struct place){ .base = (reg), .index = NO_REG, .offset = (offset_) })
#define FROM_GS(reg, offset_) \
	((struct place){ .base = (reg), .index = NO_REG, .segment = SEGMENT_GS, .offset = (offset_) })
#define IN_THREAD(member) FROM_GS(NO_REG, offsetof(struct dbt_thread, member))
#define IN_TOOL(type, member) FROM_GS(NO_REG, DBT_TOOL_AREA + offsetof(type, member))

/* Opcodes for emit_memory. One with an extension takes that in place of a register. */
enum {
	WIDE = 1 << 16, /* Added for 64-bit operands. */
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_LEA = 0x8d,
	OP_STORE_IMMEDIATE = 0xc7,
	OP_LOAD_BYTE = 0x0fb6,
	OP_LOAD_WORD = 0x0fb7,
};

/* The low bits of a conditional branch's opcode. */
enum condition {
	IF_NOT_ZERO = 5,
	ALWAYS = 16
};

static inline unsigned emitter_index(const struct emitter *e)
{
	return e->insn - e->insns;
}

#define EMIT(e, ...) emit_bytes(e, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static inline void emit_bytes(struct emitter *e, const void *bytes, size_t size)
{
	e->at = mempcpy(e->at, bytes, size);
}

static inline void emit_u32(struct emitter *e, uint32_t value)
{
	emit_bytes(e, &value, sizeof value);
}

void emit_memory(struct emitter *e, unsigned opcode, int reg, struct place place);
void emit_constant(struct emitter *e, enum reg reg, uint64_t value);

/* Each does nothing where that is so already. RSP cannot be borrowed. */
void emit_borrow(struct emitter *e, enum reg reg);
void emit_give_back(struct emitter *e, uint16_t registers);
/* Borrows `into`, and loads the client's value of `from`. */
void emit_client_value(struct emitter *e, enum reg into, enum reg from);
/* Borrows `into`, and computes the address of a memory operand of `e->insn`, without its segment's base and
 * without a vector index. Gives back the other registers that the operand uses. */
void emit_address(struct emitter *e, enum reg into, const ZydisDecodedOperand *operand);

/* A jump with 32 bits of reach. For a NULL `target`, pass the result to emit_land. */
uint8_t *emit_jump(struct emitter *e, enum condition condition, const uint8_t *target);
/* A jump with 8 bits of reach, forwards; `opcode` may be JUMP_IF_RCX_ZERO, which needs no flags. */
uint8_t *emit_short_jump(struct emitter *e, uint8_t opcode);
void emit_land(struct emitter *e, uint8_t *jump);
void emit_land_short(struct emitter *e, uint8_t *jump);
enum {
	JUMP_IF_RCX_ZERO = 0xe3,
	JUMP_SHORT = 0xeb
};

/* Code between these two goes out of line, and does not nest. The second takes the first's result, and
 * restores the emitter as it was. */
struct emitter emit_aside(struct emitter *e);
void emit_aside_end(struct emitter *e, const struct emitter *main);

/* In `way_out`: whether the code there sets the arithmetic flags before it uses them, so that they may be
 * changed. Only hot traces look. */
bool emit_flags_are_dead(const struct emitter *e, const struct dbt_way *way);

/* Calls C code, which sees the client's registers, with `pc` at `e->insn`. Everything is preserved, borrowed
 * registers too. It costs about as much as a system call. To replace a function, emit one before its first
 * instruction and end it with dbt_jump. */
typedef void dbt_helper(struct dbt_thread *thread, uint64_t argument);
void emit_helper(struct emitter *e, dbt_helper *helper, uint64_t argument);
/* C code that costs about as much as a function call, since the vector registers and FS stay the client's. It
 * must be built to leave them alone, and so cannot use the C library or the lock. It may read the thread's
 * `regs`, where borrowed ones are not the client's, and `flags`. */
struct dbt_quick {
	bool (*run)(struct dbt_thread *thread, const struct dbt_quick *quick);
};
/* If `run` returns true, `then` follows as a helper, with `quick` for its argument. */
void emit_quick(struct emitter *e, const struct dbt_quick *quick, dbt_helper *then);
/* Goes on at `e->insn` in another version of the code, without calling `way_out`. What a version means is up
 * to the tool, but 0 must be right in any state: indirect transfers and the host lead there. */
void emit_switch(struct emitter *e, uint8_t version);
