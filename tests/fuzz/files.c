/* The files that commands read: each goes through the whole command, with its model and its view. */
#include "base/map.h"
#include "reader.h"
#include "target.h"

static bool read_with(const char *const *lines, struct bytes input)
{
	const char *path = file_with(input);
	size_t count = 1;
	while (lines[count])
		count++;
	bool taken = false;
	for (size_t i = 0, chosen = hash_bytes(input.data, input.size) % count; i < count; i++) {
		if (!fuzz_thorough && i != chosen)
			continue;
		SCOPED(printed_free) struct printed printed = reader_run(lines[i], path);
		taken |= !printed.failed;
	}
	return taken;
}

static bool read_profile(struct bytes input)
{
	return read_with(profile_readers, input);
}

static bool read_trace(struct bytes input)
{
	return read_with(trace_readers, input);
}

static bool read_calls(struct bytes input)
{
	return read_with(calls_readers, input);
}

static bool read_core(struct bytes input)
{
	return read_with((const char *[]){ "stack --stdio @", "stack --json @", NULL }, input);
}

const struct fuzz_target profile_target = { "profile", read_profile, .mutate = mutate_recording };
const struct fuzz_target trace_target = { "trace", read_trace, "tests/recordings/*-trace.data",
					  mutate_recording };
const struct fuzz_target calls_target = { "calls", read_calls, .mutate = mutate_recording };
const struct fuzz_target perf_data_target = { "perf-data", read_profile,
					      .samples = "tests/recordings/perf-{flat,packed}.data" };
const struct fuzz_target pprof_target = { "pprof", .run = read_profile };
const struct fuzz_target folded_target = { "folded", .run = read_profile };
const struct fuzz_target core_target = { "core", .run = read_core };
