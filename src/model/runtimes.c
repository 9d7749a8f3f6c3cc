#include "model/runtimes.h"

#include "out/text.h"

static const struct runtime runtimes[] = {
	{ "libjvm.so", "java",
	  "run java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or jcmd PID Compiler.perfmap "
	  "before the recording ends",
	  "run java -XX:+PreserveFramePointer" },
	{ "libnode.so", "node", "run node --perf-basic-prof", NULL },
	{ "libcoreclr.so", "dotnet", "set DOTNET_PerfMapEnabled=1", NULL },
	{ "beam.smp", "beam.smp", "run erl +JPperf true", NULL },
};

const struct runtime any_runtime = { .for_names = "have its runtime write /tmp/perf-PID.map",
				     .for_stacks = "have its runtime keep frame pointers" };

/* A version may follow. */
static bool is_named(const char *name, const char *stem)
{
	return text_starts(name, stem) && strchr(".", name[strlen(stem)]);
}

const struct runtime *runtime_of(const char *name)
{
	name = text_basename(name);
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (is_named(name, runtimes[i].module) || is_named(name, runtimes[i].program))
			return &runtimes[i];
	return &any_runtime;
}
