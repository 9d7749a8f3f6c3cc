/* Chooses the instructions of a trace: at first one basic block, and once that is hot, the path that its
 * successors have mostly taken. */
#include <sys/mman.h>

#include "dbt/core/cache.h"
#include "dbt/core/regions.h"

enum {
	LOOP_LENGTH_ENOUGH = 40, /* A shorter loop is unrolled. */
	SELF_CHANGE_REACH = 1024,
};

struct selection {
	struct dbt_insn *insns;
	unsigned count;
	uint64_t start, end; /* Every instruction begins in this range. */
	uint64_t fetch_end;
	bool generated;
};

static size_t fetch(const struct selection *s, uint64_t pc, uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH])
{
	size_t size = MIN(ZYDIS_MAX_INSTRUCTION_LENGTH, s->fetch_end - pc);
	if (dbt_read(bytes, pc, size))
		return size;
	size = MIN(size, PAGE_BYTES - pc % PAGE_BYTES);
	return dbt_read(bytes, pc, size) ? size : 0;
}

static enum decoding add_insn(struct selection *s, uint64_t pc)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct dbt_insn *insn = &s->insns[s->count];
	enum decoding result =
		insn_decode(insn, pc, (struct bytes){ bytes, fetch(s, pc, bytes) }, dbt.tool->instruction);
	if (result == DECODED && insn_flow(insn) == FLOW_UNSUPPORTED)
		return UNDECODABLE;
	s->count += result == DECODED;
	return result;
}

/* Checked code is compared only on entry, so a block ends where it may have changed its own rest. */
static bool may_change_block(const struct selection *s, const struct dbt_insn *insn)
{
	return s->generated && insn_is_rip_relative(insn) && insn_target(insn) - insn->pc < SELF_CHANGE_REACH;
}

/* Tells whether the block was added up to a direct jump or branch. */
static bool add_block(struct selection *s, uint64_t pc)
{
	while (s->count < TRACE_LENGTH_MAX && pc >= s->start && pc < s->end && add_insn(s, pc) == DECODED) {
		const struct dbt_insn *insn = &s->insns[s->count - 1];
		enum flow flow = insn_flow(insn);
		if (flow != FLOW_ON || may_change_block(s, insn))
			return flow == FLOW_BRANCH || (flow == FLOW_JUMP && insn_is_direct(insn));
		pc = insn_end(insn);
	}
	return false;
}

static void add_hot_path(struct selection *s, uint64_t head, uint8_t version)
{
	uint64_t pc = head;
	for (struct trace *known; (known = cache_find(pc, version)) && known->heat;) {
		struct heat *heat = known->heat;
		uint32_t runs = heat->granted - heat->left;
		/* Most of the block's runs will be inside this trace, so it has to earn a trace of its own
		 * anew. */
		heat->granted = runs + HOT_RUNS;
		heat->left = HOT_RUNS;
		if (!add_block(s, pc))
			return;
		struct dbt_insn *last = &s->insns[s->count - 1];
		last->taken = insn_flow(last) == FLOW_JUMP || heat->taken > runs / 2;
		pc = last->taken ? insn_target(last) : insn_end(last);
		if (pc == head && s->count >= LOOP_LENGTH_ENOUGH)
			return;
	}
}

static void explain_failure(struct thread *thread, struct selection *s)
{
	uint64_t pc = thread->client.pc;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = fetch(s, pc, bytes);
	if (add_insn(s, pc) == CUT_SHORT) {
		bool past_file = pc + size < s->fetch_end;
		signal_raise_fault(thread, past_file ? SIGBUS : SIGSEGV, past_file ? BUS_ADRERR : SEGV_ACCERR,
				   pc + size);
		return;
	}
	if (insn_decode(s->insns, pc, (struct bytes){ bytes, size }, false) == DECODED)
		size = s->insns->decoded.length;
	struct buffer hex = { 0 };
	for (size_t i = 0; i < size; i++)
		buffer_printf(&hex, " %02x", bytes[i]);
	process_stop(thread, "cannot translate the instruction%s", buffer_text(&hex));
}

unsigned select_trace(struct thread *thread, uint8_t version, bool hot,
		      struct dbt_insn insns[TRACE_LENGTH_MAX])
{
	uint64_t pc = thread->client.pc;
	const struct dbt_region *region = region_at(pc), *next = region_at(region->end);
	struct selection s = {
		.insns = insns,
		.start = region->start,
		.end = region->end,
		.fetch_end = next && (next->protection & PROT_EXEC) ? next->end : region->end,
		.generated = region->generated,
	};
	uint64_t start = s.start, end = s.end;
	TELL_TOOL(extent, pc, &start, &end);
	s.start = MAX(MAX(s.start, start), pc - MIN(pc, INT32_MAX));
	s.end = MIN(MIN(s.end, end), pc + INT32_MAX);
	if (hot)
		add_hot_path(&s, pc, version);
	else
		add_block(&s, pc);
	if (!s.count)
		explain_failure(thread, &s);
	return s.count;
}
