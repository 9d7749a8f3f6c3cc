/* The user's own probes as events: probe_libc:malloc, 'probe_job:*'. */
#include "probe/store.h"
#include "source/perf/counter_family.h"

static struct error *find(const char *name, struct counters *into)
{
	SCOPED(store_close) struct probe_store store = { .folder = -1 };
	if (strchr(name, ':'))
		TRY(store_read(&store));
	VEC_EACH(definition, &store.each)
		if (definition_matches(definition, name))
			counters_add(into, definition->name, COUNTER_TYPE_PROBE, 0);
	return NULL;
}

static struct error *list(struct counter_visitor *visitor)
{
	SCOPED(store_close) struct probe_store store = { .folder = -1 };
	TRY(store_read(&store));
	VEC_EACH(definition, &store.each)
		visitor->visit(visitor, &(struct counter_entry){ .name = definition->name,
								 .description = definition->text });
	return NULL;
}

const struct counter_family probe_family = { "probe", "Probe event", find, list };
