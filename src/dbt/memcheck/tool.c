/* The translator's hooks. */
#include <cpuid.h>

#include "dbt/memcheck/internal.h"
#include "dbt/memcheck/plan.h"

enum {
	AVX512_INTERSECT = 1 << 8
};

struct memcheck memcheck;

/* The addresses at which code has been mapped lie between these. */
static uint64_t code_start = UINT64_MAX, code_end;

static void define_registers(struct dbt_thread *thread)
{
	state_of(thread)->registers = (struct registers){ 0 };
}

static void signal_entered(struct dbt_thread *thread, uint64_t interrupted_pc, uint64_t frame_end)
{
	(void)interrupted_pc;
	shadow_define(thread->regs[RSP], frame_end - thread->regs[RSP]);
	define_registers(thread);
}

static void thread_started(struct dbt_thread *thread, struct dbt_thread *parent)
{
	stacks_note_start(thread);
	if (!parent)
		memcheck.config->audience->started();
}

static void thread_ended(struct dbt_thread *thread)
{
	stacks_note_end(thread);
}

static void forked(struct dbt_thread *thread)
{
	DBT_EACH_THREAD(other)
	if (other != thread)
		stacks_note_end(other);
	findings_forget();
}

static void ending(struct dbt_thread *thread, struct dbt_end *end)
{
	if (end->reason == DBT_KILLED)
		report_crash(thread, end->cause);
	if (end->reason != DBT_EXEC)
		leaks_search(thread, memcheck.config->leak_check, true);
	memcheck.config->audience->ended(&memcheck.outcome, end);
}

static void mapped(const struct dbt_region *region)
{
	replacements_find(region);
	if (region->file) {
		code_start = MIN(code_start, region->start);
		code_end = MAX(code_end, region->end);
	}
}

static void unmapped(uint64_t start, uint64_t end)
{
	shadow_set(start, end - start, DEFINED);
	stacks_forget(start, end);
	if (start < code_end && end > code_start) {
		replacements_forget(start, end);
		callers_forget_code();
	}
}

static void moved(uint64_t from, uint64_t to, uint64_t size)
{
	for (uint64_t at = 0; (at += shadow_find_nonzero(from + at, size - at)) < size; at++)
		*shadow_of(to + at) = *shadow_of(from + at);
}

/* The mask registers of AVX-512 have no rules. */
static void hide_features(uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	if (leaf != 7 || subleaf > 1)
		return;
	if (subleaf == 1) {
		out[0] &= ~bit_AVX512BF16;
		return;
	}
	out[1] &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512PF | bit_AVX512ER | bit_AVX512CD |
		    bit_AVX512BW | bit_AVX512VL);
	out[2] &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG |
		    bit_AVX512VPOPCNTDQ | bit_GFNI);
	out[3] &= ~(bit_AVX5124VNNIW | bit_AVX5124FMAPS | AVX512_INTERSECT | bit_AVX512FP16);
}

static const struct dbt_tool hooks = {
	.thread_size = sizeof(struct thread_state),
	.confined = true,
	.trace = instrument_trace,
	.instruction = instrument_instruction,
	.flushing = steps_free,
	.signal_entered = signal_entered,
	.signal_left = define_registers,
	.thread_started = thread_started,
	.thread_ended = thread_ended,
	.forked = forked,
	.ending = ending,
	.before_call = call_check,
	.after_call = call_define,
	.mapped = mapped,
	.unmapped = unmapped,
	.moved = moved,
	.request = request_serve,
	.cpuid = hide_features,
};

struct error *memcheck_open(const struct memcheck_config *config, const struct dbt_tool **tool, int *channel)
{
	memcheck.config = config;
	*tool = &hooks;
	return shadow_open(config->track_origins, channel);
}
