/* A compiler may test the halves of `a && b` in either order, so a branch can depend on an undefined b
 * although a settles where the program goes. */
#include "dbt/core/cache.h"
#include "dbt/memcheck/internal.h"
#include "dbt/memcheck/plan.h"

static bool value_of(struct dbt_thread *thread, const struct dbt_insn *insn, unsigned index,
		     struct partial *value)
{
	struct operand operand = operand_of(insn, &insn->operands[index]);
	unsigned size = insn->operands[0].size / 8;
	*value = (struct partial){ operand.value, 0 };
	if (operand.kind == OPERAND_GENERAL) {
		*value = (struct partial){ thread->regs[operand.number] >> 8 * operand.high,
					   state_of(thread)->registers.general[operand.number] >>
						   8 * operand.high };
	} else if (operand.kind == OPERAND_MEMORY) {
		uint64_t address = address_in(thread, &operand);
		if (!is_shadowed(address, size) || !dbt_read(&value->bits, address, size))
			return false;
		memcpy(&value->unknown, shadow_of(address), size);
	}
	/* At the top, so that the flags are those of 64 bits. */
	*value = (struct partial){ value->bits << (64 - 8 * size), value->unknown << (64 - 8 * size) };
	return true;
}

/* False unless it is a comparison of defined bits. */
static bool flags_after(struct dbt_thread *thread, const struct dbt_insn *insn, uint64_t *flags)
{
	bool tests = insn->decoded.mnemonic == ZYDIS_MNEMONIC_TEST;
	struct partial a, b;
	if ((!tests && insn->decoded.mnemonic != ZYDIS_MNEMONIC_CMP) || !value_of(thread, insn, 0, &a) ||
	    !value_of(thread, insn, 1, &b))
		return false;
	int64_t result = (int64_t)(a.bits & b.bits);
	bool overflow = !tests && __builtin_sub_overflow((int64_t)a.bits, (int64_t)b.bits, &result);
	*flags = (result ? 0 : FLAG_ZERO) | (result < 0 ? FLAG_SIGN : 0) | (overflow ? FLAG_OVERFLOW : 0) |
		 (!tests && a.bits < b.bits ? FLAG_CARRY : 0);
	return !((a.unknown | b.unknown) &
		 (tests ? (a.bits | a.unknown) & (b.bits | b.unknown) : UINT64_MAX));
}

static bool read_branch(struct dbt_insn *insn, uint64_t pc)
{
	return insn_read(insn, pc) && insn_flow(insn) == FLOW_BRANCH && insn->decoded.cpu_flags->tested &&
	       !(insn->decoded.cpu_flags->tested & FLAG_PARITY);
}

static bool only_leads_to(struct dbt_thread *thread, uint64_t pc, uint64_t goal)
{
	struct dbt_insn test, branch;
	uint64_t flags;
	if (!insn_read(&test, pc) || !flags_after(thread, &test, &flags) ||
	    !read_branch(&branch, insn_end(&test)))
		return false;
	return goal == (condition_holds(branch.decoded.opcode & 0xf, flags) ? insn_target(&branch)
									    : insn_end(&branch));
}

bool branch_is_moot(struct dbt_thread *thread)
{
	struct dbt_insn branch;
	return read_branch(&branch, thread->pc) &&
	       (only_leads_to(thread, insn_end(&branch), insn_target(&branch)) ||
		only_leads_to(thread, insn_target(&branch), insn_end(&branch)));
}
