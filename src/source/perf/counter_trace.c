/* Tracepoints as events: sched:sched_switch, 'syscalls:sys_enter_*'. */
#include "probe/tracefs.h"
#include "source/perf/counter_family.h"

static struct error *find(const char *name, struct counters *into)
{
	const char *colon = strchr(name, ':');
	if (!colon || strchr(colon + 1, ':'))
		return NULL;
	SCOPED(vec_drop) text_list names = { 0 };
	SCOPED(error_drop) struct error *err = tracepoints_match(name, &into->arena, &names);
	if (err) { /* libpfm4's EVENT:MASK looks the same, and needs no privilege. */
		size_t before = into->each.count;
		TRY(pfm_family.find(name, into));
		return into->each.count > before ? NULL : TAKE(err);
	}
	VEC_EACH(match, &names) {
		uint64_t id;
		TRY(tracepoint_id(*match, &id));
		counters_add(into, *match, PERF_TYPE_TRACEPOINT, id);
	}
	return NULL;
}

static struct error *list(struct counter_visitor *visitor)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_drop) text_list names = { 0 };
	TRY(tracepoints_match("*:*", &arena, &names));
	VEC_EACH(name, &names)
		visitor->visit(visitor, &(struct counter_entry){ .name = *name });
	return NULL;
}

const struct counter_family tracepoint_family = { "tracepoint", "Tracepoint event", find, list };
