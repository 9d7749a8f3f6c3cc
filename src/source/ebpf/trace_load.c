/* Sets the tracer's programs up for one run, and loads only those that it uses. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "os/cpus.h"
#include "source/ebpf/kernel_types.h"
#include "source/ebpf/trace.h"
#include "source/ebpf/trace_programs.h"
#include "syscall/table.h"

static bool names_descriptors(enum copy_kind kind)
{
	return kind == COPY_FD || kind == COPY_FDS || kind == COPY_FD_SET || kind == COPY_NEW_FD;
}

/* Leaves out the steps that would do nothing, since each costs a turn. */
static struct trace_rule rule_for(const struct trace_config *config, int32_t call)
{
	const struct copy_plan whole = syscall_plan(call);
	struct trace_rule rule = {
		.plan = { .selector_mask = whole.selector_mask, .selector_arg = whole.selector_arg },
		.traced = call_set_has(&config->calls, call),
		.moments = whole.selector_mask ? AT_ENTRY | AT_SUCCESS | AT_FAILURE : 0,
	};
	for (size_t i = 0, kept = 0; i < PLAN_STEPS && whole.steps[i].kind != COPY_NONE; i++) {
		if (!config->fd_detail && names_descriptors(whole.steps[i].kind))
			continue;
		rule.plan.steps[kept++] = whole.steps[i];
		rule.moments |= whole.steps[i].moments;
	}
	return rule;
}

static void set_options(struct tracer_bpf *programs, const struct trace_config *config,
			const struct target *target)
{
	programs->rodata->whole_machine = !target->named.count;
	programs->rodata->may_hold_back = target->from_exec;
	programs->rodata->own_pid = getpid();
	programs->rodata->follow = config->follow;
	programs->rodata->one_thread = config->one_thread && !config->follow;
	programs->rodata->with_stacks = config->stacks;
	programs->rodata->copy_options = (struct copy_options){ config->string_limit, config->verbose,
								config->whole_data, config->fd_detail };
	for (int32_t call = 0; call < CALL_NUMBERS; call++) {
		programs->rodata->call_traits[call] = syscall_traits(call);
		programs->bss->rules[call] = rule_for(config, call);
		programs->bss->rules[CALL_NUMBERS + call] = rule_for(config, call | CALL_COMPAT);
	}
}

static void choose_detail(const struct tracer_bpf *programs, const struct trace_config *config)
{
	struct bpf_program *const sets[][3] = {
		{ programs->progs.counts_entry, programs->progs.counts_exit, programs->progs.counts_exec },
		{ programs->progs.calls_entry, programs->progs.calls_exit, programs->progs.calls_exec },
		{ programs->progs.code_entry, programs->progs.code_exit, programs->progs.code_exec },
	};
	size_t chosen = config->counts_only ? 0 : needs_mappings(config) ? 2 : 1;
	for (size_t i = 0; i < COUNT_OF(*sets); i++)
		bpf_program__set_autoload(sets[chosen][i], true);
}

static void choose_parts(struct tracer_bpf *programs, const struct trace_config *config,
			 const struct target *target)
{
	size_t variant_count;
	syscall_variants(&variant_count);
	bpf_map__set_max_entries(programs->maps.variants, variant_count + 1);
	bpf_map__set_max_entries(programs->maps.drafts, libbpf_num_possible_cpus() * PROBE_SLOTS);
	bpf_map__set_max_entries(programs->maps.desks, libbpf_num_possible_cpus() * TRACE_DESKS);
	if (!config->stacks) {
		bpf_map__set_max_entries(programs->maps.tables, 1);
		bpf_map__set_max_entries(programs->maps.blocks, 1);
	}
	if (!config->counts_only)
		bpf_map__set_max_entries(programs->maps.totals, 1);
	bpf_program__set_autoload(programs->progs.on_fault, config->minor_faults || config->major_faults);
	bpf_program__set_autoload(programs->progs.census, target->named.count && !target->from_exec);
	bpf_program__set_autoattach(programs->progs.census, false);
}

static bool store_variants(const struct tracer_bpf *programs)
{
	size_t count;
	const struct plan_variant *variants = syscall_variants(&count);
	SCOPED(memory_drop) struct trace_variant_key *keys = xcalloc(count + 1, sizeof *keys);
	SCOPED(memory_drop) struct copy_plan *plans = xcalloc(count + 1, sizeof *plans);
	for (size_t i = 0; i < count; i++) {
		keys[i] = (struct trace_variant_key){ variants[i].call, variants[i].selector };
		plans[i] = variants[i].plan;
	}
	return bpf_map_update_batch(bpf_map__fd(programs->maps.variants), keys, plans, &(uint32_t){ count },
				    NULL) == 0;
}

struct error *programs_load(struct engine *engine)
{
	loader_prepare();
	SCOPED(kernel_types_close) struct kernel_types types;
	struct tracer_bpf *programs = engine->programs = tracer_bpf__open_opts(kernel_types_open(&types));
	if (!programs)
		return loader_refusal(errno);
	set_options(programs, engine->config, engine->target);
	choose_detail(programs, engine->config);
	choose_parts(programs, engine->config, engine->target);
	TRY(kernel_types_fill(&types, programs->obj));
	struct bpf_test_run_opts run = { .sz = sizeof run };
	if (tracer_bpf__load(programs) != 0 || !store_variants(programs) ||
	    bpf_prog_test_run_opts(bpf_program__fd(programs->progs.identify), &run) != 0)
		return loader_refusal(errno);
	return NULL;
}

/* On every CPU: an event for each thread would not reach all that are made while sonde attaches. */
static struct error *attach_faults(struct engine *engine, uint64_t counter, enum trace_flag flag)
{
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	TRY(cpus_online(&cpus));
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attr,
		.config = counter,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
		.disabled = true,
		.exclude_kernel = true,
	};
	struct bpf_perf_event_opts options = { .sz = sizeof options, .bpf_cookie = flag };
	VEC_EACH(cpu, &cpus) {
		SCOPED(fd_drop)
		int fd = (int)syscall(SYS_perf_event_open, &attr, -1, *cpu, -1, PERF_FLAG_FD_CLOEXEC);
		struct bpf_link *link = fd < 0 ? NULL
					       : bpf_program__attach_perf_event_opts(
							 engine->programs->progs.on_fault, fd, &options);
		if (!link)
			return error_errno(errno, "cannot watch page faults");
		VEC_PUSH(&engine->fault_links, link);
		fd = -1; /* NOLINT(clang-analyzer-deadcode.DeadStores): the link has it now. */
	}
	return NULL;
}

struct error *programs_attach(struct engine *engine)
{
	if (engine->config->minor_faults)
		TRY(attach_faults(engine, PERF_COUNT_SW_PAGE_FAULTS_MIN, 0));
	if (engine->config->major_faults)
		TRY(attach_faults(engine, PERF_COUNT_SW_PAGE_FAULTS_MAJ, TRACE_MAJOR));
	return tracer_bpf__attach(engine->programs) == 0 ? NULL : loader_refusal(errno);
}

void programs_detach(struct engine *engine)
{
	tracer_bpf__detach(engine->programs);
	VEC_EACH(link, &engine->fault_links)
		bpf_link__destroy(*link);
	VEC_FREE(&engine->fault_links);
}
