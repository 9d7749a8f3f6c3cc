#include <bpf/bpf.h>
#include <errno.h>

#include "source/ebpf/kernel_types.h"
#include "source/ebpf/loader.h"
#include "source/ebpf/prober_inside.h"

static struct error *make_plans(struct prober *prober, const text_list *names)
{
	SCOPED(store_close) struct probe_store store = { .folder = -1 };
	SCOPED(subject_drop) struct subject *subject = NULL;
	TRY(store_read(&store));
	VEC_EACH(name, names) {
		const struct probe_definition *definition = store_find(&store, *name);
		if (!definition)
			return error_new("the probe %s has just been deleted", *name);
		TRY(probes_available(definition->home.kind != HOME_FILE));
		VEC_PUSH(&prober->plans, { 0 });
		struct probe_definition here = *definition;
		if (prober->config.pids.count && !prober->config.from_exec)
			here.home.pid = prober->config.pids.items[0];
		struct error *err = plan_make(&here, &subject, VEC_LAST(&prober->plans));
		if (err)
			return error_context(err, "%s", *name);
		for (const char *text; (text = warnings_next(&subject->warnings));)
			buffer_printf(&prober->notes, "%s\n", text);
	}
	return NULL;
}

static int compare_sites(const void *left, const void *right)
{
	const struct probe_site *a = left, *b = right;
	int order = a->path && b->path ? strcmp(a->path, b->path) : 0;
	return order ? order : COMPARE(a->at_return, b->at_return);
}

static void add_to_group(struct prober *prober, size_t group, bool singly, struct probe_site site)
{
	VEC_PUSH(singly ? &prober->groups[group].singly : &prober->groups[group].everywhere, site);
}

/* Returns the number of steps. */
static uint32_t group_sites(struct prober *prober)
{
	const struct prober_config *config = &prober->config;
	const char *checked = "";
	uint32_t steps = 0;
	bool singly = false;
	VEC_EACH(plan, &prober->plans) {
		const char *path = plan->sites.items[0].site.path;
		if (path && config->pids.count && strcmp(path, checked) != 0)
			singly = !config->follow || reach_is_shared(checked = path, &config->pids);
		VEC_EACH(at, &plan->sites) {
			union fetch_cookie cookie = { .first_step = steps + at->first_step,
						      .step_count = at->step_count,
						      .probe = plan - prober->plans.items };
			at->site.cookie = cookie.whole;
			add_to_group(prober, path ? GROUP_USER : GROUP_KERNEL, path && singly, at->site);
			if (path && at->reads_strings && !config->counting)
				add_to_group(prober, GROUP_PAGING, singly, at->site);
		}
		steps += plan->steps.count;
	}
	return steps;
}

static void choose_programs(struct prober *prober)
{
	struct prober_bpf *programs = prober->programs;
	prober->groups[GROUP_KERNEL].program = programs->progs.on_kprobe;
	prober->groups[GROUP_USER].program = programs->progs.on_uprobe;
	prober->groups[GROUP_PAGING].program = programs->progs.before_uprobe;
	for (size_t i = 0; i < GROUP_COUNT; i++) {
		struct site_group *group = &prober->groups[i];
		VEC_SORT(&group->everywhere, compare_sites);
		VEC_SORT(&group->singly, compare_sites);
		bpf_program__set_autoload(group->program, group->everywhere.count || group->singly.count);
		bpf_program__set_autoattach(group->program, false);
		bpf_program__set_expected_attach_type(group->program,
						      i == GROUP_KERNEL ? 0 : uprobe_attach_type());
	}
	bpf_program__set_autoload(programs->progs.on_fork, prober->config.pids.count);
	bpf_program__set_autoload(programs->progs.on_exec, prober->config.from_exec);
}

static void set_options(struct prober *prober, uint32_t steps)
{
	const struct prober_config *config = &prober->config;
	struct prober_bpf *programs = prober->programs;
	int cpus = libbpf_num_possible_cpus();
	programs->rodata->whole_machine = !config->pids.count;
	programs->rodata->counting = config->counting;
	programs->rodata->by_thread = config->by_thread;
	programs->rodata->follow = config->follow;
	programs->rodata->multi_links = uprobe_attach_type();
	programs->rodata->own_pid = getpid();
	bpf_map__set_max_entries(programs->maps.steps, steps);
	bpf_map__set_max_entries(programs->maps.desks, cpus * FETCH_DESKS);
	bpf_map__set_max_entries(programs->maps.outputs, cpus);
}

static bool store_steps(const struct prober *prober)
{
	uint32_t index = 0;
	VEC_EACH(plan, &prober->plans)
		VEC_EACH(step, &plan->steps) {
			if (bpf_map_update_elem(bpf_map__fd(prober->programs->maps.steps), &index, step, 0) !=
			    0)
				return false;
			index++;
		}
	return true;
}

static struct error *load(struct prober *prober)
{
	loader_prepare();
	SCOPED(kernel_types_close) struct kernel_types types;
	struct prober_bpf *programs = prober->programs = prober_bpf__open_opts(kernel_types_open(&types));
	if (!programs)
		return loader_refusal(errno);
	set_options(prober, group_sites(prober));
	choose_programs(prober);
	TRY(kernel_types_fill(&types, programs->obj));
	struct bpf_test_run_opts run = { .sz = sizeof run };
	if (prober_bpf__load(programs) != 0 || !store_steps(prober) ||
	    bpf_prog_test_run_opts(bpf_program__fd(programs->progs.identify), &run) != 0)
		return error_context(loader_refusal(errno), "probes need eBPF");
	return NULL;
}

struct error *prober_open(const struct prober_config *config, struct prober **out)
{
	SCOPED(prober_drop) struct prober *prober = NEW(struct prober);
	prober->config = *config;
	prober->config.names = (text_list){ 0 };
	prober->config.pids = (pid_list){ 0 };
	VEC_EACH(pid, &config->pids)
		VEC_PUSH(&prober->config.pids, *pid);
	if (config->names.count > UINT16_MAX)
		return error_usage("at most %d probes can be used at once", UINT16_MAX);
	TRY(make_plans(prober, &config->names));
	TRY(load(prober));
	*out = TAKE(prober);
	return NULL;
}

const struct probe_plan *prober_plan(const struct prober *prober, size_t number)
{
	return &prober->plans.items[number];
}

struct error *prober_connect(struct prober *prober, int cpu, int event)
{
	if (bpf_map_update_elem(bpf_map__fd(prober->programs->maps.outputs), &cpu, &event, 0) == 0)
		return NULL;
	return error_errno(errno, "cannot connect the probes to their buffers");
}

struct error *prober_attach(struct prober *prober)
{
	struct prober_bpf *programs = prober->programs;
	if (prober_bpf__attach(programs) != 0)
		return loader_refusal(errno);
	VEC_EACH(pid, &prober->config.pids) {
		if (prober->config.from_exec)
			programs->bss->awaited_pid = *pid;
		else
			__sync_fetch_and_or(&programs->bss->watched_pids[*pid / 64], 1ULL << *pid % 64);
	}
	return reach_attach(prober);
}

void prober_start(struct prober *prober)
{
	prober->programs->bss->enabled = true;
}

void prober_stop(struct prober *prober)
{
	prober->programs->bss->enabled = false;
	reach_stop(prober);
}

void prober_drop(struct prober **owner)
{
	struct prober *prober = TAKE(*owner);
	if (!prober)
		return;
	reach_stop(prober);
	probes_detach(&prober->attached);
	prober_bpf__destroy(prober->programs);
	for (size_t i = 0; i < GROUP_COUNT; i++) {
		VEC_FREE(&prober->groups[i].everywhere);
		VEC_FREE(&prober->groups[i].singly);
	}
	VEC_EACH(plan, &prober->plans)
		plan_free(plan);
	VEC_FREE(&prober->plans);
	VEC_FREE(&prober->config.pids);
	buffer_free(&prober->notes);
	free(prober);
}

uint64_t prober_count(const struct prober *prober, size_t number, int cpu, pid_t tid)
{
	int fd = bpf_map__fd(prober->programs->maps.counts);
	uint32_t end = cpu < 0 ? libbpf_num_possible_cpus() : cpu + 1;
	uint64_t sum = 0, count;
	for (struct fetch_count_key key = { number, MAX(cpu, 0), tid }; key.cpu < end; key.cpu++)
		if (bpf_map_lookup_elem(fd, &key, &count) == 0)
			sum += count;
	return sum;
}

uint64_t prober_lost(const struct prober *prober)
{
	return prober->programs->bss->lost_hits + loader_skipped_runs(prober->programs->obj) +
	       probes_missed(&prober->attached);
}

void prober_take_notes(struct prober *prober, struct buffer *into)
{
	buffer_put(into, buffer_text(&prober->notes), prober->notes.size);
	prober->notes.size = 0;
}
