/* The life of the counters, and callgrind's client requests. */
#include "dbt/callgraph/internal.h"

enum request {
	REQUEST_DUMP = 'C' << 24 | 'T' << 16,
	REQUEST_ZERO,
	REQUEST_TOGGLE,
	REQUEST_DUMP_AS,
	REQUEST_START,
	REQUEST_STOP,
};

enum {
	TRIGGER_SIZE = 512
};

struct profiler profiler;
static graph_tally_list tallies;

static struct graph_tally *tally_for(const struct dbt_thread *thread)
{
	bool separate = profiler.config->separate_threads;
	if (separate || !tallies.count)
		VEC_PUSH(&tallies, graph_tally_new(separate ? thread->number : 0));
	return *VEC_LAST(&tallies);
}

static void start_thread(struct dbt_thread *thread, struct dbt_thread *parent)
{
	(void)parent;
	struct counter *counter = counter_of(thread);
	counter->cursor = -LOG_SIZE;
	counter->thread = thread;
	counter->last.sp = thread->regs[RSP];
	counter->collects = profiler.config->collect_at_start;
	counter->tally = tally_for(thread);
	stack_open(counter);
	if (profiler.simulates)
		simulator_init(&counter->simulator, &profiler.config->simulation);
}

static void free_counter(struct counter *counter)
{
	counts_drop(counter);
	stack_free(counter);
	simulator_free(&counter->simulator);
}

static void harvest_thread(struct dbt_thread *thread)
{
	struct counter *counter = counter_of(thread);
	harvest(counter);
	counter->tally->tid = counter->tally->thread ? thread->tid : getpid();
}

static void end_thread(struct dbt_thread *thread)
{
	harvest_thread(thread);
	free_counter(counter_of(thread));
}

static void harvest_all(void)
{
	DBT_EACH_THREAD(thread)
	harvest_thread(thread);
}

static void zero(void)
{
	VEC_EACH(tally, &tallies)
		graph_tally_clear(*tally);
}

static void before_flush(void)
{
	harvest_all();
	tables_clear();
}

static void ignore_edges(struct counter *counter)
{
	memcpy(counter->harvested, counter->totals, sizeof counter->totals);
}

/* What came before is the parent's. */
static void after_fork(struct dbt_thread *thread)
{
	DBT_EACH_THREAD(other)
	if (other != thread)
		free_counter(counter_of(other));
	struct counter *counter = counter_of(thread);
	replay(counter);
	stack_settle(counter, ignore_edges);
	counts_drop(counter);
	zero();
	VEC_EACH(tally, &tallies)
		free(*tally);
	tallies.count = 0;
	counter->tally = tally_for(&(struct dbt_thread){ .number = 1 });
}

static void report(const char *trigger, struct dbt_end *end)
{
	harvest_all();
	profiler.config->report(&tallies, trigger, end);
	zero();
}

static void end_process(struct dbt_thread *thread, struct dbt_end *end)
{
	(void)thread;
	report(end->reason == DBT_EXEC ? "Exec" : "Program termination", end);
}

static void cut_short(struct dbt_thread *thread, const struct dbt_trace *trace, unsigned done)
{
	replay_with(counter_of(thread), way_cut_short(trace, done), TRANSFER_JUMP);
}

/* A handler counts as called by the instruction that it interrupts. */
static void enter_signal(struct dbt_thread *thread, uint64_t interrupted_pc, uint64_t frame_end)
{
	(void)frame_end;
	struct counter *counter = counter_of(thread);
	if (profiler.config->totals_only)
		return;
	replay_with(counter, way_at(interrupted_pc), TRANSFER_HOST);
	counter->switched = SWITCH_TO_HANDLER;
}

static void leave_signal(struct dbt_thread *thread)
{
	struct counter *counter = counter_of(thread);
	if (profiler.config->totals_only)
		return;
	replay(counter);
	counter->last.sp = thread->regs[RSP];
	counter->switched = SWITCH_FROM_HANDLER;
}

/* From now on not everything counts, which only the log can tell. */
static void stop_inlining(struct dbt_thread *thread)
{
	if (!profiler.inlines)
		return;
	dbt_stop_others(thread);
	DBT_EACH_THREAD(each)
	replay_to_now(counter_of(each));
	profiler.inlines = false;
	dbt_translate_anew();
}

static void set_instrumentation(bool on)
{
	DBT_EACH_THREAD(thread)
	{
		struct counter *counter = counter_of(thread);
		replay(counter);
		/* callgrind too starts with cold caches. */
		if (profiler.simulates && on && !profiler.instruments) {
			simulator_free(&counter->simulator);
			simulator_init(&counter->simulator, &profiler.config->simulation);
		}
	}
	profiler.instruments = on;
}

static void dump(struct dbt_thread *thread, uint64_t label_address)
{
	char label[TRIGGER_SIZE];
	bool labelled = label_address && dbt_read_text(label, label_address, sizeof label);
	SCOPED(memory_drop)
	char *trigger = xasprintf("Client Request%s%s", labelled ? ": " : "", labelled ? label : "");
	dbt_suspend(thread);
	report(trigger, NULL);
	dbt_resume(thread);
}

static void serve_request(struct dbt_thread *thread, const uint64_t words[6], uint64_t *result)
{
	if (words[0] < REQUEST_DUMP || words[0] > REQUEST_STOP || profiler.config->totals_only)
		return;
	*result = 0;
	if (words[0] == REQUEST_TOGGLE || words[0] == REQUEST_STOP)
		stop_inlining(thread);
	if (words[0] == REQUEST_TOGGLE) {
		replay(counter_of(thread));
		counter_of(thread)->collects ^= true;
		return;
	}
	dbt_stop_others(thread);
	if (words[0] == REQUEST_START || words[0] == REQUEST_STOP) {
		set_instrumentation(words[0] == REQUEST_START);
	} else if (words[0] == REQUEST_ZERO) {
		harvest_all();
		zero();
	} else {
		dump(thread, words[0] == REQUEST_DUMP_AS ? words[1] : 0);
	}
}

const struct dbt_tool *callgraph_tool(const struct callgraph_config *config)
{
	static struct dbt_tool tool = {
		.thread_size = sizeof(struct counter),
		.extent = ways_extent,
		.trace = ways_begin_trace,
		.way_out = ways_emit,
		.flushing = before_flush,
		.interrupted = cut_short,
		.signal_entered = enter_signal,
		.signal_left = leave_signal,
		.thread_started = start_thread,
		.thread_ended = end_thread,
		.forked = after_fork,
		.ending = end_process,
		.request = serve_request,
	};
	bool simulates = simulation_is_on(&config->simulation);
	profiler = (struct profiler){
		.config = config,
		.width = simulates ? COST_KINDS : 1,
		.simulates = simulates,
		.instruments = config->instrument_at_start,
		.inlines = !simulates && !config->toggles.count && config->collect_at_start &&
			   config->instrument_at_start,
	};
	tables_open();
	tool.instruction = simulates ? steps_emit : NULL;
	return &tool;
}
