/* Lists what each instruction gives the simulator to do, and emits the code that logs the addresses. */
#include "dbt/callgraph/internal.h"

enum {
	ACCESS_SIZE_MAX = 64
};

static unsigned record_size;
static uint64_t fetched_line;

void steps_begin_trace(void)
{
	record_size = sizeof(struct record);
	fetched_line = 0;
}

static void add_step(const struct emitter *e, struct step step)
{
	struct tables *tables = &profiler.tables;
	step.index = emitter_index(e);
	tables->scripts[e->trace->tool_number].step_count++;
	tables->steps[tables->step_count++] = step;
}

static void emit_log_rax(struct emitter *e)
{
	emit_borrow(e, RCX);
	emit_memory(e, WIDE | OP_LOAD, RCX, IN_TOOL(struct counter, cursor));
	emit_memory(e, WIDE | OP_STORE, RAX, IN_LOG(record_size));
	record_size += sizeof(uint64_t);
}

/* The line that was fetched last is the latest of its set, so fetching from it again changes nothing. */
static void add_fetch(const struct emitter *e)
{
	uint64_t pc = e->insn->pc, size = e->insn->decoded.length;
	uint64_t line = MIN(profiler.config->simulation.first_code.line, TLB_PAGE);
	uint64_t from = pc / line == fetched_line ? (fetched_line + 1) * line : pc;
	if (from < pc + size)
		add_step(e, (struct step){ from, STEP_ACCESS, ACCESS_FETCH, .size = pc + size - from });
	fetched_line = (pc + size - 1) / line;
}

static bool touches_memory(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
	ZydisInstructionCategory category = decoded->meta.category;
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
	       category != ZYDIS_CATEGORY_NOP && category != ZYDIS_CATEGORY_WIDENOP &&
	       category != ZYDIS_CATEGORY_PREFETCH;
}

/* As in callgrind, what is read and written counts as written. */
static void add_access(struct emitter *e, const ZydisDecodedOperand *operand)
{
	bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	struct step step = {
		.kind = operand->mem.segment == ZYDIS_REGISTER_FS ? STEP_THREAD_LOCAL : STEP_ACCESS,
		.access = writes ? ACCESS_WRITE : ACCESS_READ,
		.size = MAX(MIN(operand->size / 8, ACCESS_SIZE_MAX), 1),
		.words = 1,
	};
	emit_address(e, RAX, operand);
	emit_log_rax(e);
	if (writes && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	    operand->mem.base == ZYDIS_REGISTER_RSP)
		step.address = -(uint64_t)step.size;
	/* A repeated comparison may end early, and so counts as one access. */
	if (e->insn->decoded.attributes & ZYDIS_ATTRIB_HAS_REP) {
		emit_client_value(e, RAX, RCX);
		emit_log_rax(e);
		step.kind = STEP_REPEATED;
		step.words++;
	}
	add_step(e, step);
}

void steps_emit(struct emitter *e)
{
	const struct dbt_insn *insn = e->insn;
	const struct simulation *simulation = &profiler.config->simulation;
	if (simulation->caches || simulation->tlbs)
		add_fetch(e);
	/* Sources come after destinations. */
	for (size_t i = insn->decoded.operand_count; (simulation->caches || simulation->tlbs) && i--;)
		if (touches_memory(&insn->decoded, &insn->operands[i]))
			add_access(e, &insn->operands[i]);
	if (simulation->branches && insn->decoded.meta.category == ZYDIS_CATEGORY_COND_BR)
		add_step(e, (struct step){ insn->pc, STEP_BRANCH, .taken = insn->taken });
}

/* Returns are taken to be predicted. */
void steps_emit_way(struct emitter *e, const struct dbt_way *way)
{
	if (!profiler.config->simulation.branches || !way->indirect || way->transfer == TRANSFER_RETURN)
		return;
	emit_borrow(e, RAX);
	emit_memory(e, WIDE | OP_LOAD, RAX, IN_THREAD(target));
	emit_log_rax(e);
	add_step(e, (struct step){ e->insn->pc, STEP_INDIRECT, .words = 1 });
}

struct script script_of(const struct dbt_trace *trace, unsigned done)
{
	const struct tables *tables = &profiler.tables;
	struct script script = { .first_step = tables->scripts[trace->tool_number].first_step };
	const struct step *first = tables->steps + script.first_step;
	for (const struct step *step = first;
	     step < first + tables->scripts[trace->tool_number].step_count && step->index < done; step++) {
		bool accesses = step->kind == STEP_ACCESS || step->kind == STEP_THREAD_LOCAL;
		script.step_count++;
		script.words += step->words;
		script.reads += accesses && step->access == ACCESS_READ;
		script.writes += accesses && step->access == ACCESS_WRITE;
		script.branches += step->kind == STEP_BRANCH;
		script.indirect += step->kind == STEP_INDIRECT;
	}
	return script;
}
