/* Tells what went wrong in the probes. */
#include <bpf/bpf.h>

#include "lang/run/runtime.h"
#include "out/text.h"

#define WARN(script, ...) VEC_PUSH(&(script)->unit.warnings, arena_printf(&(script)->unit.arena, __VA_ARGS__))

static void tell(struct script *script, const struct trouble *trouble, uint64_t count)
{
	struct figure figure = figure_count(count);
	const char *times = figure.text, *s = plural(count);
	struct unit *unit = &script->unit;
	switch (trouble->kind) {
	case TROUBLE_DROPPED:
		WARN(script,
		     "lost %s event%s that came faster than sonde could write; watch less, or in a script "
		     "count in a map",
		     times, s);
		return;
	case TROUBLE_NO_MEMORY:
		WARN(script, "lost %s run%s of probes, as too many had interrupted each other", times, s);
		return;
	case TROUBLE_LOOP_CUT:
		return unit_warn(unit, trouble->where,
				 "this loop was cut short %s time%s: a probe's loops get %s turns in all",
				 times, s, figure_count(LOOP_TURNS_MAX).text);
	case TROUBLE_UNREADABLE:
		return unit_warn(
			unit, trouble->where,
			"%s read%s failed and gave nothing: the address was wrong, or its page not yet "
			"in memory",
			times, s);
	case TROUBLE_STRING_CUT:
		return unit_warn(unit, trouble->where,
				 "this was cut short %s time%s; --string-size raises the limit of %ju bytes",
				 times, s, (uintmax_t)script->checked.settings.string_bytes);
	case TROUBLE_MAP_FULL:
		WARN(script, "%s was full, and lost %s update%s; --map-keys raises the limit of %ju keys",
		     trouble->map->name, times, s, (uintmax_t)script->checked.settings.map_keys);
		return;
	case TROUBLE_MAP_BUSY:
		WARN(script, "%s lost %s update%s that interrupted another", trouble->map->name, times, s);
		return;
	}
}

/* A kretprobe has room for only so many calls in progress. From Linux 6.7 on, its link tells how many found
 * none. */
static uint64_t missed_returns(int link)
{
	enum {
		PERF_KRETPROBE = 4
	};
	struct {
		uint32_t type, id, program, unused, event_type, more_unused;
		uint64_t name, name_size_and_offset, address, missed;
	} info = { 0 };
	bool known = bpf_obj_get_info_by_fd(link, &info, &(uint32_t){ sizeof info }) == 0;
	return known && info.type == BPF_LINK_TYPE_PERF_EVENT && info.event_type == PERF_KRETPROBE
		       ? info.missed
		       : 0;
}

/* The kernel skips a program that would run inside another on the same CPU. */
static void tell_skipped(struct script *script)
{
	uint64_t count = 0;
	VEC_EACH(fd, &script->programs) {
		struct bpf_prog_info info = { 0 };
		if (*fd >= 0 && bpf_obj_get_info_by_fd(*fd, &info, &(uint32_t){ sizeof info }) == 0)
			count += info.recursion_misses;
	}
	if (count)
		WARN(script, "the kernel skipped %s run%s of probes that fell inside other eBPF work",
		     figure_count(count).text, plural(count));
}

static void tell_missed(struct script *script)
{
	uint64_t count = 0;
	VEC_EACH(link, &script->attached)
		count += missed_returns(*link);
	if (count)
		WARN(script, "kretprobes missed %s return%s; fexit has no such limit",
		     figure_count(count).text, plural(count));
}

static void tell_of_names(struct script *script)
{
	struct speller *speller = &script->speller;
	if (speller->stacks)
		stacks_warnings(speller->stacks, &script->unit.arena, &script->unit.warnings);
	struct namer *namer = speller->symbolizer ? symbolizer_namer(speller->symbolizer) : NULL;
	for (const char *text; namer && (text = namer->next_warning(namer));)
		WARN(script, "%s", text);
}

void troubles_tell(struct script *script, bool last)
{
	const volatile __u64 *counts = script->globals->counters + script->checked.maps.count;
	for (size_t i = 0; i < script->lowering.troubles.count; i++) {
		const struct trouble *trouble = &script->lowering.troubles.items[i];
		if (script->told.count == i)
			VEC_PUSH(&script->told, 0);
		uint64_t count = counts[i], before = script->told.items[i];
		script->told.items[i] = count;
		if (trouble->kind == TROUBLE_DROPPED && count > before && script->presenter->lost)
			script->presenter->lost(script->presenter, count - before);
		if (last && count)
			tell(script, trouble, count);
		else if (trouble->kind == TROUBLE_MAP_FULL && count && !before)
			WARN(script, "%s is full, so new keys are being lost", trouble->map->name);
	}
	if (last) {
		tell_skipped(script);
		tell_missed(script);
		tell_of_names(script);
	}
	script_warn(script);
}
