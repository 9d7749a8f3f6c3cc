/* The translated code, and what is known of it. All threads share it. Code is freed only by a flush, with
 * every thread outside; until then a trace is retired by undoing the jumps that lead to it. */
#pragma once

#include "dbt/core/core.h"

/* Code that runs together lies together. */
enum area {
	AREA_FIRST, /* Single blocks, as code is translated at first. */
	AREA_FIRST_SIDE,
	AREA_HOT,
	AREA_HOT_SIDE,
	AREA_ASIDE,
	AREA_STUBS,
	AREA_DATA, /* Stores near code are slow, so counters lie apart. */
	AREA_COUNT
};

/* Counted by a first translation. Threads race for it, which only makes it rough. */
struct heat {
	uint32_t left; /* Runs until it is translated again, as the head of a hot trace. */
	uint32_t granted, taken;
};

struct trace {
	struct dbt_trace shown;
	const uint8_t *code;
	uint8_t *sieve_entry; /* If the sieve falls through into the code. */
	struct heat *heat;    /* That of its first block, or NULL if it is checked. */
	uint32_t incoming;    /* The first of the exits that are linked to it. */
	bool checked;         /* It compares the client's code on entry. */
	bool retired, in_sieve;
	int32_t offsets[]; /* Of each instruction from the first. */
};

enum exit_kind {
	EXIT_LINK, /* To `pc`; the host replaces it with a direct jump. */
	EXIT_MISS, /* The sieve lacks the thread's target. */
	EXIT_HOT,
	EXIT_STALE,
	EXIT_HELPER,
	EXIT_SYSCALL,
	EXIT_CPUID,
	EXIT_BREAKPOINT,
	EXIT_REQUEST,
};

/* A way from the cache to the host. */
struct exit {
	uint64_t pc;
	uint8_t *site; /* The end of the jump to patch, or where to go on after a helper. */
	union {
		uint32_t next_incoming;
		struct trace *trace;
		dbt_helper *helper;
	};
	uint64_t argument;
	uint16_t borrowed;
	uint8_t kind, version;
};

/* A thread's `exit` if it has not left by one. */
enum {
	NO_EXIT = 0
};

/* From its offset on, the code belongs to this instruction. */
struct mark {
	struct trace *trace;
	uint32_t offset;
	uint16_t borrowed;
	uint8_t index;
	bool precise; /* At the offset itself, the client is between two instructions. */
};

struct error *cache_open(void);
/* These four need no lock. */
bool cache_holds(uint64_t address);
/* The last mark at or before the address; `exact` tells whether it is precise and at the address. */
const struct mark *cache_mark_at(uint64_t address, bool *exact);
const struct exit *cache_exit(uint32_t number);
/* Code that goes to the thread's `target`, with RCX borrowed. */
const uint8_t *cache_lookup_code(void);

struct emitter cache_emitter(enum area area);
void cache_commit(const struct emitter *e);
void cache_mark(const struct emitter *e, bool precise);
struct trace *cache_new_trace(unsigned count);
struct heat *cache_new_heat(void);
uint32_t cache_new_exit(struct exit exit);
/* Code that leaves by that exit. */
const uint8_t *cache_stub(uint32_t exit);
/* The sieve's chains of comparisons, by the low 16 bits of an address. It lies below 2 GiB. */
const uint8_t **cache_sieve(void);

struct trace *cache_find(uint64_t pc, uint8_t version);
/* Takes the place of any trace for the same address and version. */
void cache_add(struct trace *trace, const struct dbt_insn *insns);
void cache_link(uint32_t number, struct trace *to);
void cache_retire(struct trace *trace);
/* Drops the translations of a range. With `keep_checked`, checked ones are only unlinked. */
void cache_invalidate(uint64_t start, uint64_t end, bool keep_checked);
/* Starts afresh if the cache is nearly full, and tells whether it did. */
bool cache_make_room(struct thread *thread);
/* Grows with each flush. Needs no lock in a busy thread. */
unsigned cache_generation(void);
void cache_forget_returns(struct thread *thread);

/* decode.c */
enum flow {
	FLOW_ON,
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_HOST,
	FLOW_TRAP, /* It always faults. */
	FLOW_UNSUPPORTED,
};

enum decoding {
	DECODED,
	CUT_SHORT,
	UNDECODABLE
};

enum decoding insn_decode(struct dbt_insn *insn, uint64_t pc, struct bytes bytes, bool with_operands);
enum flow insn_flow(const struct dbt_insn *insn);
/* For FLOW_HOST. */
enum exit_kind insn_service(const struct dbt_insn *insn);
bool insn_is_direct(const struct dbt_insn *insn);
bool insn_is_rip_relative(const struct dbt_insn *insn);
/* Of a direct transfer, or of a RIP-relative operand. */
uint64_t insn_target(const struct dbt_insn *insn);
/* Rewrites a RIP-relative operand in `bytes` as [register], and returns one that it does not use otherwise.
 */
enum reg insn_rebase(const struct dbt_insn *insn, uint8_t *bytes);
/* The 64-bit register that a general one is part of, or NO_REG. */
enum reg reg_of(ZydisRegister reg);

static inline uint64_t insn_end(const struct dbt_insn *insn)
{
	return insn->pc + insn->decoded.length;
}

/* select.c: which instructions make a trace. Returns their number; 0 if the thread has been given a fault. */
unsigned select_trace(struct thread *thread, uint8_t version, bool hot,
		      struct dbt_insn insns[TRACE_LENGTH_MAX]);
enum {
	HOT_RUNS = 400
};

/* translate.c: the trace at the thread's pc, or NULL if the thread has been given a fault. */
struct trace *translate(struct thread *thread, uint8_t version, bool hot);

/* transfer.c */
void emit_copy(struct emitter *e);
/* Ends the trace with `e->insn`. */
void emit_ending(struct emitter *e, struct heat *heat);
/* For a conditional branch that the trace goes past. */
void emit_side_exit(struct emitter *e);
void emit_lookup(struct emitter *e);
/* Falls through if the thread's target is `pc`, and otherwise goes on along the chain, whose head it is. */
void emit_sieve_entry(struct emitter *e, uint64_t pc);
void sieve_publish(struct trace *trace, uint8_t *entry);
void sieve_bypass(struct trace *trace);
void sieve_add(struct trace *trace);
void emit_count(struct emitter *e, uint32_t *counter, int step);

/* emit.c */
void emit_link(struct emitter *e, enum condition condition, uint64_t pc, uint8_t version);
void emit_exit(struct emitter *e, struct exit exit);
struct emitter emit_divert(struct emitter *e, enum area area);
struct place place_of(const struct dbt_insn *insn, const ZydisDecodedOperand *operand);
