/* The engine that works inside a started command, through the agent in agent/calls. */
#include "abi/hooks.h"
#include "agent/sys_x86.h"
#include "base/clock.h"
#include "source/agent/link.h"
#include "source/library/engine.h"
#include "source/library/orders.h"

enum {
	RING_BYTES = 512 << 10
};

extern const struct bytes calls_agent;

struct known_process {
	uint32_t image;
	bool told_of_exit;
};

struct total {
	uint64_t count, cycles;
};

struct inside {
	struct library_engine engine;
	struct agent_listener listener;
	struct agent_link *link;
	struct hook_settings *settings;
	struct planner planner;
	struct target *target;
	struct event_sink *sink;
	struct map processes;
	struct total *totals; /* By function; NULL unless calls are only counted. */
	uint64_t start_time, start_cycles;
	uint64_t nonsense;
};

#define INSIDE_OF(member) CONTAINER_OF(member, struct inside, member)

static struct event event_of(const struct lane *lane, enum event_kind kind, uint64_t time)
{
	return (struct event){
		.kind = kind, .time = time, .pid = lane->who.pid, .tid = lane->who.tid, .comm = lane->who.comm
	};
}

static struct error *emit(const struct inside *inside, struct event event)
{
	return inside->sink->accept(inside->sink, &event);
}

static bool is_command(const struct inside *inside, const struct agent_identity *who)
{
	return !who->foreign && (pid_t)who->pid == launch_pid(inside->target->launch);
}

static struct error *began(struct agent_listener *listener, const struct lane *lane, uint64_t time)
{
	struct inside *inside = INSIDE_OF(listener);
	const struct agent_identity *who = &lane->who;
	struct known_process *process = map_put(&inside->processes, &who->pid, NULL);
	bool is_new = process->image != who->image;
	bool by_exec = is_new && !who->parent_image && !(is_command(inside, who) && !process->image);
	bool was_there = by_exec && process->image;
	if (is_new)
		*process = (struct known_process){ who->image, false };
	struct event event = event_of(lane, EVENT_TASK, time);
	event.task.parent_pid = event.task.parent_tid = who->tid == who->pid ? who->parent : who->pid;
	if (!was_there && who->level == 0)
		TRY(emit(inside, event));
	event = event_of(lane, EVENT_EXEC, time);
	event.exec.old_tid = who->tid;
	return by_exec ? emit(inside, event) : NULL;
}

static struct error *tell_exit(const struct inside *inside, const struct lane *lane, uint64_t time,
			       uint32_t status)
{
	struct known_process *process = map_find(&inside->processes, &lane->who.pid);
	if (!process || process->told_of_exit)
		return NULL;
	process->told_of_exit = true;
	struct event event = event_of(lane, EVENT_EXIT, time);
	event.tid = event.pid;
	event.exit.wait_status = status;
	return emit(inside, event);
}

static struct error *take_record(struct agent_listener *listener, const struct lane *lane,
				 const struct agent_record *head)
{
	struct inside *inside = INSIDE_OF(listener);
	const struct call_record *record = (const struct call_record *)head;
	struct event event = event_of(lane, EVENT_LIBRARY_ENTER, head->time);
	if (head->kind == RECORD_EXIT && head->size > sizeof *record)
		return is_command(inside, &lane->who)
			       ? NULL
			       : tell_exit(inside, lane, head->time, (record->words[0] & 0xff) << 8);
	if (event_from_record(&event, &inside->engine.roster, record))
		return inside->sink->accept(inside->sink, &event);
	inside->nonsense++;
	return NULL;
}

/* A counter is written only if it was used, since the others' pages may never have been touched. */
static void close_books(struct inside *inside, struct call_books *books, bool clear)
{
	for (uint32_t number = NO_FUNCTION + 1; roster_function(&inside->engine.roster, number); number++) {
		struct call_counter *counter = &books->counters[number];
		if (inside->totals && counter->count) {
			inside->totals[number].count += counter->count;
			inside->totals[number].cycles += counter->cycles;
		}
		if (clear && (counter->count || counter->open || counter->cycles))
			*counter = (struct call_counter){ 0 };
	}
	if (clear)
		books->depth = 0;
}

static struct error *ended(struct agent_listener *listener, const struct lane *lane, enum lane_end end)
{
	struct inside *inside = INSIDE_OF(listener);
	const struct agent_identity *who = &lane->who;
	close_books(inside, lane->own, end != LANE_LEFT);
	if (end != LANE_EXITED || who->level)
		return NULL;
	if (who->tid != who->pid) {
		struct event event = event_of(lane, EVENT_EXIT, clock_now());
		event.exit.wait_status = STATUS_UNKNOWN;
		return emit(inside, event);
	}
	TRY(tell_exit(inside, lane, clock_now(), status_of(inside->target, (pid_t)who->pid)));
	map_remove(&inside->processes, &who->pid);
	return NULL;
}

static struct error *note(struct agent_listener *listener, const char *text)
{
	return emit(INSIDE_OF(listener),
		    (struct event){ .kind = EVENT_NOTE, .time = clock_now(), .note.text = text });
}

static size_t answer(struct agent_listener *listener, const struct agent_identity *who, struct bytes question,
		     void *into)
{
	return planner_answer(&INSIDE_OF(listener)->planner, who, question, into);
}

static struct error *start(struct library_engine *engine, struct target *target, struct event_sink *sink)
{
	struct inside *inside = INSIDE_OF(engine);
	inside->target = target;
	inside->sink = sink;
	inside->start_time = clock_now();
	inside->start_cycles = cycles_now();
	return agent_link_start(inside->link, target->launch, &inside->listener);
}

static struct error *drain(struct library_engine *engine, uint64_t until)
{
	return agent_link_drain(INSIDE_OF(engine)->link, until);
}

static struct error *look_around(struct library_engine *engine, bool *busy)
{
	struct inside *inside = INSIDE_OF(engine);
	TRY(agent_link_reap(inside->link));
	*busy = agent_link_in_use(inside->link);
	return NULL;
}

static struct error *tell_totals(const struct inside *inside)
{
	uint64_t now = clock_now();
	double scale = (double)(now - inside->start_time) / (double)(cycles_now() - inside->start_cycles);
	const struct traced_function *function;
	for (uint32_t number = NO_FUNCTION + 1; (function = roster_function(&inside->engine.roster, number));
	     number++) {
		struct event event = { .kind = EVENT_LIBRARY_TOTAL, .time = now };
		event_name_function(&event, function);
		event.library.count = inside->totals[number].count;
		event.library.time = (uint64_t)((double)inside->totals[number].cycles * scale);
		if (event.library.count)
			TRY(emit(inside, event));
	}
	return NULL;
}

static struct error *stop(struct library_engine *engine)
{
	struct inside *inside = INSIDE_OF(engine);
	TRY(agent_link_stop(inside->link));
	if (inside->totals)
		TRY(tell_totals(inside));
	planner_conclude(&inside->planner);
	if (inside->settings->unpatched)
		warnings_add(&engine->roster.warnings,
			     "%llu places in the code were not as in their files or could not be changed, so "
			     "their calls are missing",
			     inside->settings->unpatched);
	uint64_t lost = agent_link_lost(inside->link) + inside->settings->untimed + inside->nonsense;
	struct event loss = { .kind = EVENT_LOSS, .time = clock_now(), .loss = { "calls or returns", lost } };
	return lost ? emit(inside, loss) : NULL;
}

static void close_engine(struct library_engine *engine)
{
	struct inside *inside = INSIDE_OF(engine);
	agent_link_drop(&inside->link);
	planner_free(&inside->planner);
	roster_free(&engine->roster);
	map_free(&inside->processes);
	free(inside->totals);
	free(inside);
}

struct error *agent_engine_open(const struct library_config *config, struct library_engine **out)
{
	static const struct library_engine_ops ops = { start, drain, look_around, stop, close_engine };
	struct agent_link *link = NULL;
	struct agent_spec spec = {
		.image = calls_agent,
		.settings_bytes = sizeof(struct hook_settings),
		.ring_bytes = config->counts_only ? 2 * AGENT_RECORD_MAX : RING_BYTES,
		.own_bytes = sizeof(struct call_books),
		.follow = config->follow,
		.user = config->user,
		.instead = "as root, sonde calls --engine uprobes works from outside (for a static program, "
			   "name its "
			   "functions with -x); sonde trace shows its system calls",
	};
	TRY(agent_link_open(&spec, &link));
	struct inside *inside = NEW(struct inside);
	*inside = (struct inside){
		.engine = { &ops, agent_link_hook(link), agent_link_ready_fd(link) },
		.listener = { began, take_record, ended, note, answer },
		.link = link,
		.settings = agent_link_settings(link),
		.processes = MAP_OF(uint32_t, struct known_process),
		.totals = config->counts_only ? xcalloc(FUNCTIONS_MAX, sizeof *inside->totals) : NULL,
	};
	inside->settings->counts_only = config->counts_only;
	inside->settings->string_limit = config->string_limit;
	roster_init(&inside->engine.roster, config->selection,
		    config->counts_only ? NULL : inside->settings->plans);
	planner_init(&inside->planner, &inside->engine.roster, link);
	*out = &inside->engine;
	return NULL;
}
