/* Turns the chosen instructions into a trace. */
#include "dbt/core/cache.h"
#include "dbt/core/regions.h"

enum {
	HOT_ALIGNMENT = 16,
	OP_COMPARE_BYTE = 0x80,
	OP_COMPARE = 0x81,
	EXTENSION_COMPARE = 7,
};

static void emit_heat(struct emitter *e, struct trace *trace)
{
	emit_count(e, &trace->heat->left, -1);
	uint8_t *over = emit_short_jump(e, JUMP_SHORT), *hot = e->at;
	emit_exit(e, (struct exit){ .kind = EXIT_HOT, .pc = trace->shown.pc, .trace = trace });
	emit_land_short(e, over);
	/* Backwards, to the exit. */
	EMIT(e, JUMP_IF_RCX_ZERO, hot - (e->at + 2));
}

static void emit_restore_flags(struct emitter *e)
{
	EMIT(e, 0x04, 0x7f, 0x9e); /* add al, 127; sahf */
}

/* A checked trace is one block, so its bytes are contiguous. */
static void emit_check(struct emitter *e, struct trace *trace)
{
	uint8_t bytes[TRACE_LENGTH_MAX * ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = 0;
	for (const struct dbt_insn *insn = e->insns; insn < e->insns + trace->shown.count; insn++) {
		memcpy(bytes + size, insn->bytes, insn->decoded.length);
		size += insn->decoded.length;
	}
	emit_borrow(e, RAX);
	emit_borrow(e, RCX);
	struct emitter main = emit_aside(e);
	const uint8_t *stale = e->at;
	emit_restore_flags(e);
	emit_exit(e, (struct exit){ .kind = EXIT_STALE, .pc = trace->shown.pc, .trace = trace });
	emit_aside_end(e, &main);

	EMIT(e, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
	emit_constant(e, RCX, trace->shown.pc);
	for (size_t at = 0, step; at < size; at += step) {
		/* The client may have switched alignment checks on. */
		step = (trace->shown.pc + at) % sizeof(uint32_t) || size - at < sizeof(uint32_t)
			       ? 1
			       : sizeof(uint32_t);
		emit_memory(e, step == 1 ? OP_COMPARE_BYTE : OP_COMPARE, EXTENSION_COMPARE,
			    BASED(RCX, (int32_t)at));
		emit_bytes(e, bytes + at, step);
		emit_jump(e, IF_NOT_ZERO, stale);
	}
	emit_restore_flags(e);
}

static void emit_body(struct emitter *e, struct heat *heat)
{
	const struct dbt_insn *last = e->insns + e->trace->count - 1;
	for (;; e->insn++) {
		e->faultless = false;
		cache_mark(e, true);
		TELL_TOOL(instruction, e);
		if (e->insn == last)
			return emit_ending(e, heat);
		enum flow flow = insn_flow(e->insn);
		if (flow == FLOW_BRANCH)
			emit_side_exit(e);
		else if (flow == FLOW_ON)
			emit_copy(e);
	}
}

struct trace *translate(struct thread *thread, uint8_t version, bool hot)
{
	static struct dbt_insn insns[TRACE_LENGTH_MAX];
	uint64_t pc = thread->client.pc;
	unsigned count = select_trace(thread, version, hot, insns);
	if (!count)
		return NULL;
	struct trace *trace = cache_new_trace(count), *first = hot ? cache_find(pc, version) : NULL;
	trace->shown = (struct dbt_trace){ .pc = pc, .version = version, .count = count };
	trace->checked = region_at(pc)->generated;
	for (unsigned i = 0; i < count; i++)
		trace->offsets[i] = (int32_t)(insns[i].pc - pc);

	struct emitter e = cache_emitter(hot ? AREA_HOT : AREA_FIRST);
	e.trace = &trace->shown;
	e.insn = e.insns = insns;
	TELL_TOOL(trace, &e);
	if (hot)
		e.at += -(uintptr_t)e.at % HOT_ALIGNMENT;
	uint8_t *sieve_entry = first && first->in_sieve ? e.at : NULL;
	if (sieve_entry)
		emit_sieve_entry(&e, pc);
	trace->code = e.at;
	if (first) {
		trace->heat = first->heat;
		trace->in_sieve = first->in_sieve;
	} else if (trace->checked) {
		e.faultless = false;
		emit_check(&e, trace);
	} else {
		trace->heat = cache_new_heat();
		emit_heat(&e, trace);
	}
	emit_body(&e, hot ? NULL : trace->heat);
	cache_commit(&e);
	cache_add(trace, insns);
	if (sieve_entry)
		sieve_publish(trace, sieve_entry);
	return trace;
}
