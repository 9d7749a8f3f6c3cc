/* Decides which threads or CPUs are counted, and which of them are shown together. */
#include "os/proc.h"
#include "os/topology.h"
#include "source/count/internal.h"

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

void spots_list_threads(const struct counting_config *config, pid_list *tids)
{
	SCOPED(vec_drop) pid_list everyone = { 0 };
	if (!config->pids.count && config->split == SPLIT_THREAD)
		folder_numbers(&everyone, "/proc");
	VEC_EACH(pid, config->pids.count ? &config->pids : &everyone) {
		if (config->started || config->threads_alone)
			VEC_PUSH(tids, *pid);
		else
			folder_numbers(tids, "/proc/%d/task", *pid);
	}
	VEC_SORT(tids, compare_ids);
}

static struct tally_place place_of_cpu(enum split split, int cpu)
{
	struct tally_place place = { .id = cpu };
	struct cpu_position at = split > SPLIT_CPU ? cpu_position(cpu) : (struct cpu_position){ 0 };
	if (split == SPLIT_CPU)
		snprintf(place.name, sizeof place.name, "CPU%d", cpu);
	else if (split == SPLIT_CORE)
		snprintf(place.name, sizeof place.name, "S%d-D%d-C%d", at.socket, at.die, at.core);
	else if (split == SPLIT_DIE)
		snprintf(place.name, sizeof place.name, "S%d-D%d", at.socket, at.die);
	else if (split == SPLIT_SOCKET)
		snprintf(place.name, sizeof place.name, "S%d", at.socket);
	else if (split == SPLIT_NODE)
		snprintf(place.name, sizeof place.name, "N%d", at.node);
	return place;
}

static uint32_t add_cpu(struct counting *counting, int cpu)
{
	struct tally_place wanted = place_of_cpu(counting->config.split, cpu);
	uint32_t index = 0;
	while (index < counting->places.count && strcmp(counting->places.items[index].name, wanted.name) != 0)
		index++;
	if (index == counting->places.count)
		VEC_PUSH(&counting->places, wanted);
	counting->places.items[index].cpus++;
	return index;
}

void place_rename(struct tally_place *place, const char *name)
{
	snprintf(place->name, sizeof place->name, "%.31s", name);
}

uint32_t spots_add_thread(struct counting *counting, pid_t tid, const char *name)
{
	struct tally_place place = { .id = tid };
	place_rename(&place, name);
	VEC_PUSH(&counting->places, place);
	return counting->places.count - 1;
}

static void choose_threads(struct counting *counting, const pid_list *tids)
{
	bool each = counting->config.split == SPLIT_THREAD;
	if (!each)
		spots_add_thread(counting, PERF_ANY, "");
	VEC_EACH(tid, tids) {
		struct proc_status status;
		if (each && !proc_status(*tid, &status))
			continue;
		uint32_t place = each ? spots_add_thread(counting, *tid, status.comm) : 0;
		VEC_PUSH(&counting->spots, { *tid, PERF_ANY, place, tid - tids->items });
	}
}

static struct error *choose_cpus(struct counting *counting, const pid_list *tids)
{
	const cpu_list *wanted = &counting->config.cpus;
	SCOPED(vec_drop) cpu_list online = { 0 };
	TRY(cpus_online(&online));
	VEC_EACH(cpu, wanted)
		if (!cpus_have(&online, *cpu))
			return error_hint(error_new("CPU %d is not online", *cpu),
					  "/sys/devices/system/cpu/online lists those that are");
	VEC_EACH(cpu, &online) {
		if (wanted->count && !cpus_have(wanted, *cpu))
			continue;
		uint32_t place = add_cpu(counting, *cpu);
		if (!counting->config.pids.count)
			VEC_PUSH(&counting->spots, { PERF_ANY, *cpu, place, counting->spots.count });
		VEC_EACH(tid, tids)
			VEC_PUSH(&counting->spots, { *tid, *cpu, place, tid - tids->items });
	}
	return NULL;
}

struct error *spots_choose(struct counting *counting, const pid_list *tids)
{
	enum split split = counting->config.split;
	counting->places.count = counting->spots.count = 0;
	if (split != SPLIT_THREAD && (split != SPLIT_NONE || !counting->config.pids.count))
		return choose_cpus(counting, tids);
	choose_threads(counting, tids);
	return NULL;
}
