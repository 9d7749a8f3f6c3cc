/* The events whose names are the same on every machine. */
#include <ctype.h>
#include <linux/hw_breakpoint.h>

#include "out/text.h"
#include "source/perf/counter_family.h"

struct generic {
	uint32_t type;
	uint64_t config;
	struct counter_entry entry;
};

#define SOFTWARE(what) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##what
#define HARDWARE(what) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##what
#define TOOL(what) COUNTER_TYPE_TOOL, TOOL_##what

static const struct generic generics[] = {
	{ SOFTWARE(CPU_CLOCK), { "cpu-clock", NULL, "Time, by each CPU's timer" } },
	{ SOFTWARE(TASK_CLOCK), { "task-clock", NULL, "Time on a CPU, by each thread's clock" } },
	{ SOFTWARE(PAGE_FAULTS), { "page-faults", "faults", "Page faults of any kind" } },
	{ SOFTWARE(PAGE_FAULTS_MIN), { "minor-faults", NULL, "Page faults served from memory" } },
	{ SOFTWARE(PAGE_FAULTS_MAJ), { "major-faults", NULL, "Page faults that waited for storage" } },
	{ SOFTWARE(CONTEXT_SWITCHES), { "context-switches", "cs", "Times a thread left its CPU" } },
	{ SOFTWARE(CPU_MIGRATIONS), { "cpu-migrations", "migrations", "Times a thread changed its CPU" } },
	{ SOFTWARE(CGROUP_SWITCHES), { "cgroup-switches", NULL, "Switches to a thread of another cgroup" } },
	{ SOFTWARE(ALIGNMENT_FAULTS),
	  { "alignment-faults", NULL, "Unaligned accesses that the kernel fixed" } },
	{ SOFTWARE(EMULATION_FAULTS), { "emulation-faults", NULL, "Instructions that the kernel emulated" } },
	{ SOFTWARE(DUMMY), { "dummy", NULL, "Counts nothing" } },
	{ HARDWARE(CPU_CYCLES), { "cycles", "cpu-cycles", "Processor cycles, at the current frequency" } },
	{ HARDWARE(INSTRUCTIONS), { "instructions", NULL, "Instructions retired" } },
	{ HARDWARE(CACHE_REFERENCES), { "cache-references", NULL, "Accesses to an outer cache" } },
	{ HARDWARE(CACHE_MISSES), { "cache-misses", NULL, "Misses of that cache" } },
	{ HARDWARE(BRANCH_INSTRUCTIONS), { "branches", "branch-instructions", "Branches retired" } },
	{ HARDWARE(BRANCH_MISSES), { "branch-misses", NULL, "Mispredicted branches" } },
	{ HARDWARE(BUS_CYCLES), { "bus-cycles", NULL, "Cycles of the bus clock" } },
	{ HARDWARE(REF_CPU_CYCLES), { "ref-cycles", NULL, "Cycles at the nominal frequency" } },
	{ HARDWARE(STALLED_CYCLES_FRONTEND),
	  { "stalled-cycles-frontend", "idle-cycles-frontend", "Cycles in which nothing was issued" } },
	{ HARDWARE(STALLED_CYCLES_BACKEND),
	  { "stalled-cycles-backend", "idle-cycles-backend", "Cycles in which nothing was retired" } },
	{ TOOL(DURATION), { "duration_time", NULL, "Wall time, in nanoseconds" } },
	{ TOOL(USER_TIME), { "user_time", NULL, "A command's time in user space, in nanoseconds" } },
	{ TOOL(SYSTEM_TIME), { "system_time", NULL, "A command's time in the kernel, in nanoseconds" } },
	{ TOOL(RUN_DELAY), { "run-queue-delay", NULL, "Time for which threads could run, but had no CPU" } },
	{ TOOL(FREQUENCY), { "cpu-frequency", NULL, "The mean frequency of the CPUs in use, from cpufreq" } },
	{ TOOL(THERMAL), { "thermal-throttles", NULL, "Times a core or package was slowed for its heat" } },
	{ TOOL(QUOTA), { "quota-throttled", NULL, "Time for which the cgroup was held to its CPU quota" } },
};

void counter_set_usual_unit(struct counter *counter)
{
	if (counter_is_clock(counter) || counter_is_tool(counter, TOOL_RUN_DELAY) ||
	    counter_is_tool(counter, TOOL_QUOTA)) {
		counter->unit = "msec";
		counter->scale = 1e-6;
	} else if (counter_is_tool(counter, TOOL_FREQUENCY)) {
		counter->unit = "GHz";
		counter->scale = 1e-6; /* From kHz. */
	} else if (counter->type == COUNTER_TYPE_TOOL && counter->config <= TOOL_SYSTEM_TIME) {
		counter->unit = "ns";
	}
}

const char *counter_generic_name(uint32_t type, uint64_t config)
{
	for (const struct generic *at = generics; at < generics + COUNT_OF(generics); at++)
		if (at->type == type && at->config == config)
			return at->entry.name;
	return NULL;
}

static struct error *find_generic(uint32_t type, const char *name, struct counters *into)
{
	for (const struct generic *at = generics; at < generics + COUNT_OF(generics); at++) {
		const char *other = at->entry.other_name;
		if (at->type != type ||
		    (strcmp(name, at->entry.name) != 0 && (!other || strcmp(name, other) != 0)))
			continue;
		counters_add(into, at->entry.name, type, at->config);
	}
	return NULL;
}

static struct error *list_generic(uint32_t type, struct counter_visitor *visitor)
{
	for (const struct generic *at = generics; at < generics + COUNT_OF(generics); at++)
		if (at->type == type)
			visitor->visit(visitor, &at->entry);
	return NULL;
}

#define GENERIC_FAMILY(family, type, word, title)                                   \
	static struct error *find_##family(const char *name, struct counters *into) \
	{                                                                           \
		return find_generic(type, name, into);                              \
	}                                                                           \
	static struct error *list_##family(struct counter_visitor *visitor)         \
	{                                                                           \
		return list_generic(type, visitor);                                 \
	}                                                                           \
	const struct counter_family family = { word, title, find_##family, list_##family }

GENERIC_FAMILY(hardware_family, PERF_TYPE_HARDWARE, "hw", "Hardware event");
GENERIC_FAMILY(software_family, PERF_TYPE_SOFTWARE, "sw", "Software event");
GENERIC_FAMILY(tool_family, COUNTER_TYPE_TOOL, "tool", "Tool event");

/* In these three tables the index is the kernel's number, and the first spelling the usual one. */
typedef const char *const spellings[6];

static spellings caches[] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static spellings operations[] = {
	{ "loads", "load", "read" },
	{ "stores", "store", "write" },
	{ "prefetches", "prefetch", "speculative-read", "speculative-load" },
};
static spellings results[] = { { "refs", "Reference", "ops", "access" }, { "misses", "miss" } };

/* Takes a word and the dash after it. Returns its row, or `otherwise`. */
static int take_word(const char **text, spellings *table, size_t rows, int otherwise)
{
	for (size_t row = 0; row < rows; row++)
		for (const char *const *word = table[row]; *word; word++) {
			size_t length = strlen(*word);
			if (strncasecmp(*text, *word, length) != 0 || !strchr("-", (*text)[length]))
				continue;
			*text += length + ((*text)[length] == '-');
			return (int)row;
		}
	return otherwise;
}

static bool cache_does(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

static struct figure cache_event_name(int cache, int operation, int misses)
{
	struct figure name;
	snprintf(name.text, sizeof name.text, "%s-%s%s", caches[cache][0], operations[operation][misses],
		 misses ? "-misses" : "");
	return name;
}

static struct error *find_cache(const char *name, struct counters *into)
{
	int cache = take_word(&name, caches, COUNT_OF(caches), -1);
	if (cache < 0 || !*name)
		return NULL;
	int operation = take_word(&name, operations, COUNT_OF(operations), PERF_COUNT_HW_CACHE_OP_READ);
	int result = take_word(&name, results, COUNT_OF(results), PERF_COUNT_HW_CACHE_RESULT_ACCESS);
	if (!*name && cache_does(cache, operation))
		counters_add(into, cache_event_name(cache, operation, result).text, PERF_TYPE_HW_CACHE,
			     cache | operation << 8 | result << 16);
	return NULL;
}

static struct error *list_caches(struct counter_visitor *visitor)
{
	for (int cache = 0; cache < (int)COUNT_OF(caches); cache++)
		for (int operation = 0; operation < (int)COUNT_OF(operations); operation++)
			for (int misses = 0; misses <= 1 && cache_does(cache, operation); misses++) {
				struct figure name = cache_event_name(cache, operation, misses);
				visitor->visit(visitor, &(struct counter_entry){ .name = name.text });
			}
	return NULL;
}

const struct counter_family cache_family = { "cache", "Hardware cache event", find_cache, list_caches };

/* r1a8 */
static struct error *find_raw(const char *name, struct counters *into)
{
	if (*name != 'r')
		return NULL;
	const char *digits = name + (text_starts(name, "r0x") ? 3 : 1);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");
	if (count && count <= 2 * sizeof(uint64_t) && !digits[count])
		counters_add(into, name, PERF_TYPE_RAW, strtoull(digits, NULL, 16));
	return NULL;
}

const struct counter_family raw_family = { "raw", "Raw hardware event descriptor", find_raw, NULL };

/* mem:ADDRESS[/LENGTH][:rwx] */
static struct error *find_breakpoint(const char *name, struct counters *into)
{
	if (!text_starts(name, "mem:") || !isdigit((unsigned char)name[strlen("mem:")]))
		return NULL;
	char *rest;
	struct counter *counter = counters_add(into, name, PERF_TYPE_BREAKPOINT, 0);
	counter->config1 = strtoull(name + strlen("mem:"), &rest, 0);
	if (*rest == '/')
		counter->config2 = strtoull(rest + 1, &rest, 0);
	if (*rest && (*rest++ != ':' || rest[strspn(rest, "rwx")]))
		return error_hint(error_usage("'%s' is not a breakpoint", name),
				  "write mem:ADDRESS[/LENGTH][:ACCESS], where ACCESS is w, rw or x");
	counter->bp_type = (strchr(rest, 'r') ? HW_BREAKPOINT_R : 0) |
			   (strchr(rest, 'w') ? HW_BREAKPOINT_W : 0) |
			   (strchr(rest, 'x') ? HW_BREAKPOINT_X : 0);
	if (!counter->bp_type)
		counter->bp_type = HW_BREAKPOINT_RW;
	if (!counter->config2)
		counter->config2 = counter->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	return NULL;
}

const struct counter_family breakpoint_family = { "breakpoint", "Hardware breakpoint", find_breakpoint,
						  NULL };
