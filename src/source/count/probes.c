/* The user's probes cannot be inherited as perf events are, so an eBPF program counts them. */
#include "os/proc.h"
#include "out/text.h"
#include "source/count/internal.h"
#include "source/ebpf/prober.h"

static bool counts_by_thread(const struct counting_config *config)
{
	return config->split == SPLIT_THREAD || config->threads_alone;
}

struct error *probe_meters_open(struct counting *counting)
{
	const struct counting_config *config = &counting->config;
	SCOPED(vec_drop) text_list names = { 0 };
	SCOPED(vec_drop) pid_list pids = { 0 };
	VEC_EACH(counter, &config->counters->each) {
		if (counter->type != COUNTER_TYPE_PROBE)
			continue;
		if (counter->filter)
			return error_hint(error_usage("stat cannot filter the probe %s", counter->event),
					  "sonde record and sonde trace can");
		counter->config = names.count;
		VEC_PUSH(&names, counter->event);
	}
	if (!names.count)
		return NULL;
	VEC_EACH(id, &config->pids) {
		struct proc_status status;
		VEC_PUSH(&pids, proc_status(*id, &status) ? status.pid : *id);
	}
	struct prober_config wanted = {
		.names = names,
		.pids = pids,
		.from_exec = config->from_exec,
		.follow = !config->no_inherit && !config->threads_alone,
		.counting = true,
		.by_thread = counts_by_thread(config),
	};
	TRY(prober_open(&wanted, &counting->prober));
	return prober_attach(counting->prober);
}

void probe_meters_stop(struct counting *counting)
{
	prober_stop(counting->prober);
	prober_take_notes(counting->prober, counting->config.notes);
	if (prober_lost(counting->prober))
		note_once(counting->config.notes, "%s hits of probes are missing from the counts",
			  figure_count(prober_lost(counting->prober)).text);
}

/* A sum over all threads is taken by the first one's meters alone. */
struct raw_count probe_meter_read(const struct counting *counting, const struct meter *meter, uint64_t wall)
{
	const struct counter *counter = &counting->config.counters->each.items[meter->counter];
	bool by_thread = counts_by_thread(&counting->config);
	if (!by_thread && meter->spot.tid != counting->spots.items->tid)
		return (struct raw_count){ 0 };
	uint64_t hits = prober_count(counting->prober, counter->config, meter->spot.cpu,
				     by_thread ? meter->spot.tid : 0);
	return (struct raw_count){ hits, wall, wall };
}
