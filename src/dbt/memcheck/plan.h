/* From an instruction to its step. */
#pragma once

#include "dbt/memcheck/track/step.h"

/* What translated code must know of an instruction to do without its step. */
struct footprint {
	uint32_t slots; /* The registers that it uses. */
	unsigned count;
	struct operand accesses[2];
	bool uses_vectors;
	bool always; /* The step must run whatever the shadows are. */
};

bool insn_read(struct dbt_insn *insn, uint64_t pc);
struct operand operand_of(const struct dbt_insn *insn, const ZydisDecodedOperand *given);
/* In a hook or a helper. */
uint64_t address_in(struct dbt_thread *thread, const struct operand *operand);
uint16_t flags_changed(const ZydisDecodedInstruction *decoded);
struct footprint footprint_of(const struct dbt_insn *insn);
/* For use at the emitter's place. It lasts until steps_free. */
struct step *step_new(const struct emitter *e, step_runner *run, unsigned operand_count);
struct step *step_of(const struct emitter *e, const struct footprint *footprint, bool unchecked);
void steps_free(void);

/* rules.c */
struct rule_row {
	const char *names; /* Patterns for the mnemonic, without the v of AVX, with spaces between them. */
	step_rule *rule;
	uint8_t variant;
	uint8_t lane, source_lane; /* 0 if the mnemonic's end tells. */
	bool idiom;                /* With one register for both sources, the result does not depend on it. */
	step_runner *run;          /* In place of a rule. */
};

const struct rule_row *rule_row_of(const ZydisDecodedInstruction *decoded);

/* elements.c */
bool insn_is_masked(const ZydisDecodedInstruction *decoded);
struct spread spread_of(const struct dbt_insn *insn);

/* shuffle.c. Fills in `order`, or fails if the instruction is no fixed shuffle of bytes. */
bool shuffle_learn(const struct dbt_insn *insn, struct step *step);
