/* Probes on timers, counters and the kernel's code. */
#include <bpf/btf.h>
#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "lang/check/matchers.h"
#include "out/text.h"
#include "probe/attach.h"
#include "probe/functions.h"
#include "probe/tracefs.h"

/* Digits, perhaps with an exponent. Returns what follows them. */
static const char *read_count(const char *text, uint64_t *count)
{
	char *end = (char *)text;
	*count = isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
	for (uint64_t power = *end == 'e' ? strtoull(end + 1, &end, 10) : 0; power && *count; power--)
		*count = *count > INT64_MAX / 10 ? 0 : *count * 10;
	return end;
}

struct error *match_timer(struct match *match)
{
	static const struct {
		const char *name;
		uint64_t length;
	} units[] = { { "hz", 1 }, { "s", SECOND }, { "ms", MILLISECOND }, { "us", MICROSECOND } };
	struct hook *hook = &match->hook;
	uint64_t count;
	const char *rest = read_count(match_last(match), &count);
	const char *unit = match->count == 1 ? rest : *rest ? "" : match->parts[0];
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (strcmp(unit, units[i].name) == 0 && count <= INT64_MAX / units[i].length)
			hook->period = count * units[i].length;
	if (!hook->period)
		return error_hint(error_new("this is no rate or length of time"),
				  "write %s:UNIT:COUNT with hz, s, ms or us, and a count from 1 up",
				  match->type);
	hook->by_frequency = *unit == 'h';
	hook->event_type = PERF_TYPE_SOFTWARE;
	hook->event = PERF_COUNT_SW_CPU_CLOCK;
	match_add(match, "%s:%" PRIu64, unit, count);
	return NULL;
}

#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event

/* The names and the periods are bpftrace's, not perf's. */
static const struct {
	const char *name, *short_name;
	uint32_t type;
	uint64_t event, period;
} counted_events[] = {
	{ "alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS), 1 },
	{ "bpf-output", "", SOFTWARE(BPF_OUTPUT), 1 },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), 1000 },
	{ "cpu-clock", "cpu", SOFTWARE(CPU_CLOCK), 1000000 },
	{ "cpu-migrations", "", SOFTWARE(CPU_MIGRATIONS), 1 },
	{ "dummy", "", SOFTWARE(DUMMY), 1 },
	{ "emulation-faults", "", SOFTWARE(EMULATION_FAULTS), 1 },
	{ "major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), 1 },
	{ "minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), 100 },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), 100 },
	{ "task-clock", "", SOFTWARE(TASK_CLOCK), 1000000 },
	{ "backend-stalls", "", HARDWARE(STALLED_CYCLES_BACKEND), 1000000 },
	{ "branch-instructions", "branches", HARDWARE(BRANCH_INSTRUCTIONS), 100000 },
	{ "branch-misses", "", HARDWARE(BRANCH_MISSES), 100000 },
	{ "bus-cycles", "", HARDWARE(BUS_CYCLES), 100000 },
	{ "cache-misses", "", HARDWARE(CACHE_MISSES), 1000000 },
	{ "cache-references", "", HARDWARE(CACHE_REFERENCES), 1000000 },
	{ "cpu-cycles", "cycles", HARDWARE(CPU_CYCLES), 1000000 },
	{ "frontend-stalls", "", HARDWARE(STALLED_CYCLES_FRONTEND), 1000000 },
	{ "instructions", "", HARDWARE(INSTRUCTIONS), 1000000 },
	{ "ref-cycles", "", HARDWARE(REF_CPU_CYCLES), 1000000 },
};

struct error *match_counter(struct match *match)
{
	const char *name = match->parts[0], *typed = match->count > 1 ? match->parts[1] : "";
	uint32_t type = match->hook.kind == HOOK_SOFTWARE ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE;
	uint64_t period;
	if (*read_count(typed, &period) || (*typed && (!period || period > INT64_MAX)))
		return error_new("'%s' is no count of events from 1 up", typed);
	match->nearest.typed = name;
	for (size_t i = 0; i < COUNT_OF(counted_events); i++) {
		bool is_short = *name && strcmp(name, counted_events[i].short_name) == 0;
		if (counted_events[i].type != type ||
		    !(is_short || match_name(match, name, counted_events[i].name)))
			continue;
		struct hook *hook =
			match_add(match, "%s:%s", is_short ? name : counted_events[i].name, typed);
		hook->event_type = type;
		hook->event = counted_events[i].event;
		hook->period = period ? period : counted_events[i].period;
	}
	return NULL;
}

struct error *match_tracepoint(struct match *match)
{
	SCOPED(vec_drop) text_list names = { 0 };
	const char *pattern = arena_printf(match->arena, "%s:%s", match->parts[0], match->parts[1]);
	bool explaining = match->nearest.typed;
	TRY(tracepoints_match(explaining ? "*:*" : pattern, match->arena, &names));
	match->nearest.typed = explaining ? pattern : NULL;
	VEC_EACH(name, &names)
		if (match_name(match, pattern, *name))
			match_add(match, "%s", *name)->function = *name;
	return NULL;
}

/* Adds a hook for each name of one BTF_KIND that matches after `prefix`. */
static struct error *match_btf(struct match *match, uint32_t kind, const char *prefix)
{
	const char *module = match->count > 1 ? match->parts[0] : "*", *pattern = match_last(match);
	const struct kernel_btf *part = catalog_btf(match->search->catalog, 0);
	size_t before = match->search->hooks.count;
	if (!part)
		return error_hint(error_new("this kernel has no BTF"), "it needs CONFIG_DEBUG_INFO_BTF");
	for (size_t i = 1; part; part = catalog_btf(match->search->catalog, i++)) {
		uint32_t end = match_name(match, module, part->module) ? btf__type_cnt(part->btf) : 0;
		for (uint32_t id = part->first_id; id < end; id++) {
			const struct btf_type *type = btf__type_by_id(part->btf, id);
			const char *name =
				btf_kind(type) == kind ? btf__name_by_offset(part->btf, type->name_off) : "";
			if (!*name || !text_starts(name, prefix) ||
			    !match_name(match, pattern, name + strlen(prefix)))
				continue;
			match->hook.function = name + strlen(prefix);
			struct hook *hook = *prefix ? match_add(match, "%s", match->hook.function)
						    : match_add(match, "%s:%s", part->module, name);
			hook->path = part->module;
			hook->btf = part->btf;
			hook->btf_id = id;
			if (!has_wildcard(pattern))
				break;
		}
		if (!has_wildcard(pattern) && match->search->hooks.count > before)
			break;
	}
	return NULL;
}

struct error *match_raw_tracepoint(struct match *match)
{
	return match_btf(match, BTF_KIND_TYPEDEF, "btf_trace_");
}

struct error *match_fentry(struct match *match)
{
	return match_btf(match, BTF_KIND_FUNC, "");
}

struct error *match_kprobe(struct match *match)
{
	text_list *functions = &match->search->kernel_functions;
	const char *offset = strchrnul(match_last(match), '+');
	TRY(match_take_offset(match));
	SCOPED(error_drop) struct error *err = probes_available(true);
	if (err)
		return error_hint(TAKE(err), "use a tracepoint, or fentry:%s", match_last(match));
	const char *module = match->count > 1 ? match->parts[0] : NULL, *pattern = match_last(match);
	if (match->nearest.typed)
		match->nearest.typed = pattern;
	/* BTF knows most functions, and is read much faster than the list. */
	if (!module && !has_wildcard(pattern) &&
	    catalog_search(match->search->catalog, pattern, BTF_KIND_FUNC, &match->hook.btf,
			   &match->hook.btf_id)) {
		match_add(match, "%s%s", pattern, offset)->function = pattern;
		return NULL;
	}
	if (!functions->count)
		TRY(kernel_functions_read(match->arena, functions));
	VEC_EACH(name, functions) {
		if (!match_name(match, pattern, *name))
			continue;
		if (!module)
			match_add(match, "%s%s", *name, offset)->function = *name;
		else if (match_name(match, module, kernel_function_module(*name)))
			match_add(match, "%s:%s%s", kernel_function_module(*name), *name, offset)->function =
				*name;
	}
	return NULL;
}
