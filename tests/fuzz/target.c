#include "target.h"

#include "base/alloc.h"

extern const struct fuzz_target profile_target, trace_target, calls_target, perf_data_target, pprof_target,
	folded_target, core_target, unwind_target, symbols_target, perf_map_target, script_target,
	suppressions_target, events_target, probe_target, options_target;

const struct fuzz_target *const fuzz_targets[] = {
	&profile_target, &trace_target,    &calls_target,   &perf_data_target,
	&pprof_target,   &folded_target,   &core_target,    &unwind_target,
	&symbols_target, &perf_map_target, &script_target,  &suppressions_target,
	&events_target,  &probe_target,    &options_target, NULL,
};

bool fuzz_thorough;

glob_t fuzz_inputs(const struct fuzz_target *target)
{
	glob_t paths = { 0 };
	SCOPED(memory_drop) char *own = xasprintf("tests/fuzz/inputs/%s/*", target->name);
	glob(own, 0, NULL, &paths);
	if (target->samples)
		glob(target->samples, GLOB_APPEND | GLOB_BRACE, NULL, &paths);
	return paths;
}

char *fuzz_text(struct bytes input)
{
	return xasprintf("%.*s", (int)input.size, input.size ? (const char *)input.data : "");
}
