/* Puts the programs on their hooks. All belongs to descriptors, so nothing outlasts sonde. */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "lang/run/runtime.h"
#include "os/cpus.h"
#include "os/perf_event.h"
#include "probe/tracefs.h"

/* The event stays disabled. A tracepoint runs its programs all the same, on every CPU. */
static struct error *attach_event(struct script *script, const struct hook *hook, struct perf_event_attr attr,
				  int cpu, int program)
{
	attr.size = sizeof attr;
	attr.disabled = 1;
	int fd = perf_open(&attr, PERF_ANY, cpu);
	if (fd >= 0)
		VEC_PUSH(&script->attached, fd);
	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) == 0)
		return NULL;
	int code = errno;
	if (hook->kind == HOOK_HARDWARE && (code == ENOENT || code == ENODEV || code == EOPNOTSUPP))
		return error_hint(error_new("this machine has no counter for %s", hook->name),
				  "virtual machines often have none; profile:hz:99 samples by the clock");
	return error_errno(code, "cannot attach %s", hook->name);
}

static struct error *attach_timer(struct script *script, const struct hook *hook, const cpu_list *cpus,
				  int program)
{
	struct perf_event_attr attr = { .type = hook->event_type,
					.config = hook->event,
					.sample_period = hook->by_frequency ? MAX(SECOND / hook->period, 1)
									    : hook->period };
	for (size_t i = 0; i < (hook->kind == HOOK_INTERVAL ? 1 : cpus->count); i++) {
		TRY(attach_event(script, hook, attr, cpus->items[i], program));
		VEC_PUSH(&script->timers, *VEC_LAST(&script->attached));
	}
	return NULL;
}

static struct error *attach_link(struct script *script, const struct hook *hook, int program)
{
	int link =
		bpf_raw_tracepoint_open(hook->kind == HOOK_RAW_TRACEPOINT ? hook->function : NULL, program);
	if (link < 0)
		return error_hint(error_errno(-link, "cannot attach %s", hook->name),
				  "try a kprobe or a tracepoint");
	VEC_PUSH(&script->attached, link);
	return NULL;
}

static struct error *attach_sites(struct script *script, const struct hook *hooks, size_t count, int program)
{
	SCOPED(vec_drop) probe_site_list sites = { 0 };
	for (const struct hook *hook = hooks; hook < hooks + count; hook++)
		VEC_PUSH(&sites, { hook->kind >= HOOK_UPROBE ? hook->path : NULL, hook->function,
				   hook->offset, hook->usdt ? hook->usdt->semaphore.value : 0,
				   hook->kind == HOOK_KRETPROBE || hook->kind == HOOK_URETPROBE,
				   hook - script->checked.hooks.items, .address = 0 });
	pid_t pid = hooks->kind >= HOOK_UPROBE ? script->checked.settings.pid : 0;
	return probes_attach(&script->attached, program, sites.items, count, pid ? pid : PERF_ANY);
}

static struct error *attach_one(struct script *script, const struct hook *hook, const cpu_list *cpus,
				int program)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT };
	if (hook->kind <= HOOK_END)
		return NULL;
	if (hook->kind < HOOK_TRACEPOINT)
		return attach_timer(script, hook, cpus, program);
	if (hook->kind > HOOK_TRACEPOINT)
		return hook->kind <= HOOK_FEXIT ? attach_link(script, hook, program)
						: attach_sites(script, hook, 1, program);
	TRY(tracepoint_id(hook->function, (uint64_t *)&attr.config));
	TRY(attach_event(script, hook, attr, cpus->items[0], program));
	VEC_PUSH(&script->tracepoints, *VEC_LAST(&script->attached));
	return NULL;
}

/* Uprobes go on together, which makes them quick to remove; if one is refused, then each by itself. */
static bool attach_together(struct script *script, const struct program *program, int fd)
{
	size_t before = script->attached.count;
	if (program->hook_count == 1 || program->hooks->kind < HOOK_UPROBE)
		return false;
	if (!error_ignore(attach_sites(script, program->hooks, program->hook_count, fd)))
		return true;
	while (script->attached.count > before)
		close(script->attached.items[--script->attached.count]);
	return false;
}

struct error *attach_all(struct script *script)
{
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	TRY(cpus_online(&cpus));
	for (size_t i = 0; i < script->programs.count; i++) {
		const struct program *program = &script->checked.programs.items[i];
		int fd = script->programs.items[i];
		bool together = attach_together(script, program, fd);
		for (const struct hook *hook = program->hooks;
		     fd >= 0 && hook < program->hooks + program->hook_count; hook++) {
			struct error *err = together ? NULL : attach_one(script, hook, &cpus, fd);
			script->probes += !err;
			TRY(script_refused(script, hook, err));
			TRY(script_check_signals());
		}
	}
	script_warn(script);
	return script->probes ? NULL : error_new("none of the probes could be attached");
}

/* Whoever closes a tracepoint's event last waits a tenth of a second for the kernel, which is most of a short
 * run. A map's hold on it is dropped by the kernel's own worker instead. That worker serves others too, so it
 * is given only a few. */
void detach_all(struct script *script)
{
	enum {
		HANDED_OVER_MAX = 4
	};
	size_t count = MIN(script->tracepoints.count, HANDED_OVER_MAX);
	SCOPED(fd_drop)
	int holder = count ? bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "ending", sizeof(uint32_t),
					    sizeof(int), count, NULL)
			   : -1;
	for (uint32_t i = 0; holder >= 0 && i < count; i++)
		bpf_map_update_elem(holder, &i, &script->tracepoints.items[i], BPF_ANY);
	probes_detach(&script->attached);
	VEC_FREE(&script->tracepoints);
	VEC_FREE(&script->timers);
}

struct error *run_once(struct script *script, enum hook_kind kind)
{
	for (size_t i = 0; i < script->programs.count; i++) {
		const struct hook *hook = script->checked.programs.items[i].hooks;
		LIBBPF_OPTS(bpf_test_run_opts, options);
		if (hook->kind == kind && (kind == HOOK_END || !script->globals->exited) &&
		    bpf_prog_test_run_opts(script->programs.items[i], &options) != 0)
			return error_errno(errno, "cannot run %s", hook->name);
	}
	return NULL;
}
