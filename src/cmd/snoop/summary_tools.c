/* The tools that add up in the kernel, and print histograms, totals or stacks. */
#include <inttypes.h>

#include "base/clock.h"
#include "cmd/snoop/scripts.h"
#include "cmd/snoop/tool.h"

#define ROUNDS_OPERANDS "[INTERVAL [COUNT]] "
#define ROUNDS_TEXT " It prints at the end, or every INTERVAL seconds and at most COUNT times. Needs root."
// clang-format off
#define CLOCK_OPTION \
	{ 'T', "timestamp", SNOOP_FLAG(style.shows[EXTRA_CLOCK]), .help = "Show the time of each report" }
#define MILLISECONDS_OPTION \
	{ 'm', "milliseconds", SNOOP_FLAG(milliseconds), .help = "Count in milliseconds, not microseconds" }
#define HANDLER_OPTIONS(count_name)                                                                    \
	CLOCK_OPTION,                                                                                  \
	{ 'N', "nanoseconds", SNOOP_FLAG(nanoseconds), .help = "Count in nanoseconds, not microseconds" }, \
	{ 'C', count_name, SNOOP_FLAG(count), .help = "Show how often each ran, not for how long" },   \
	{ 'd', "dist", SNOOP_FLAG(distribution), .help = "Show a histogram for each" },                \
	{ 'c', "cpu", SNOOP_TEXT(cpu), .meta = "CPU", .help = "Only this CPU" },                       \
	SNOOP_OPTIONS(0, 0)
// clang-format on

static void plan_unit(struct snoop_plan *plan)
{
	const struct snoop_args *args = plan->args;
	plan->view.unit = args->milliseconds  ? (struct snoop_unit){ "msecs", MILLISECOND }
			  : args->nanoseconds ? (struct snoop_unit){ "nsecs", 1 }
					      : (struct snoop_unit){ "usecs", MICROSECOND };
	snoop_define(plan, "UNIT", "%" PRIu64, plan->view.unit.nanoseconds);
}

static struct error *define_disk(struct snoop_plan *plan, const char *typed)
{
	const char *name = typed + (strncmp(typed, "/dev/", strlen("/dev/")) ? 0 : strlen("/dev/"));
	if (*name <= '.' || strchr(name, '/') ||
	    access(arena_printf(&plan->arena, "/sys/block/%s", name), F_OK) != 0)
		return error_hint(error_new("there is no disk '%s'", typed),
				  "name a whole disk, as ls /sys/block does");
	if (access(arena_printf(&plan->arena, "/sys/block/%s/mq", name), F_OK) != 0)
		return error_hint(error_new("%s has no requests of its own", name),
				  "name a disk beneath it; lsblk shows them");
	snoop_define(plan, "DISK", "\"%s\"", name);
	return NULL;
}

static struct error *plan_biolatency(struct snoop_plan *plan)
{
	const struct snoop_args *args = plan->args;
	TRY(snoop_one_of("-D and -F", args->by_disk + args->by_flags));
	if (args->disk)
		TRY(define_disk(plan, args->disk));
	snoop_switch(plan, "DISKS", args->by_disk);
	snoop_switch(plan, "BY_FLAGS", args->by_flags);
	snoop_switch(plan, "QUEUED", args->queued);
	snoop_switch(plan, "EXTENSION", args->extension);
	plan_unit(plan);
	snoop_view_histograms(&plan->view, args->by_disk ? "disk" : "flags");
	plan->view.banner = args->queued
				    ? "Tracing block device I/O, with queue time... Hit Ctrl-C to end."
				    : "Tracing block device I/O, without queue time... Hit Ctrl-C to end.";
	return NULL;
}

static const struct option_desc biolatency_options[] = {
	CLOCK_OPTION,
	MILLISECONDS_OPTION,
	{ 'Q', "queued", SNOOP_FLAG(queued), .help = "Include the time in the kernel's queues" },
	{ 'D', "disks", SNOOP_FLAG(by_disk), .help = "A histogram for each disk" },
	{ 'F', "flags", SNOOP_FLAG(by_flags), .help = "A histogram for each kind of request" },
	{ 'e', "extension", SNOOP_FLAG(extension), .help = "Add the average, the total and the count" },
	{ 'd', "disk", SNOOP_TEXT(disk), .meta = "DISK", .help = "Only this disk" },
	SNOOP_OPTIONS(0, 'j'),
};

static const struct example biolatency_examples[] = {
	{ "sudo sonde biolatency -D -m 5", "How fast is each disk, every five seconds?" },
	{ "sudo sonde biolatency -Q ./import", "How long do a command's requests take, queues included?" },
	{ 0 },
};

SNOOP_TOOL(biolatency, NUMBERS_INTERVAL_AND_COUNT, ROUNDS_OPERANDS, "Show how long disk requests take",
	   "Makes a histogram of the time from sending a block request to its completion. With -p or a "
	   "command, only the requests that those processes make themselves count." ROUNDS_TEXT,
	   BIOLATENCY_BT, ROUNDS_BT);

static struct error *plan_runqlat(struct snoop_plan *plan)
{
	const struct snoop_args *args = plan->args;
	TRY(snoop_one_of("-P, -L and --pidnss", args->by_process + args->by_thread + args->by_namespace));
	snoop_switch(plan, "BY_PROCESS", args->by_process);
	snoop_switch(plan, "BY_THREAD", args->by_thread);
	snoop_switch(plan, "BY_NAMESPACE", args->by_namespace);
	plan_unit(plan);
	snoop_view_histograms(&plan->view, args->by_process ? "pid" : args->by_thread ? "tid" : "pidns");
	plan->view.banner = "Tracing run queue latency... Hit Ctrl-C to end.";
	return NULL;
}

static const struct option_desc runqlat_options[] = {
	CLOCK_OPTION,
	MILLISECONDS_OPTION,
	{ 'P', "pids", SNOOP_FLAG(by_process), .help = "A histogram for each process" },
	{ 'L', "tids", SNOOP_FLAG(by_thread), .help = "A histogram for each thread" },
	{ 0, "pidnss", SNOOP_FLAG(by_namespace), .help = "A histogram for each pid namespace" },
	SNOOP_OPTIONS(0, 0),
};

static const struct example runqlat_examples[] = {
	{ "sudo sonde runqlat 1 10", "Is this machine short of CPUs? Ten reports, one a second" },
	{ "sudo sonde runqlat -L -p 812", "Which threads of this process wait?" },
	{ 0 },
};

SNOOP_TOOL(runqlat, NUMBERS_INTERVAL_AND_COUNT, ROUNDS_OPERANDS, "Show how long threads wait for a CPU",
	   "Makes a histogram of the time from a thread's wake-up or preemption until it runs, on the "
	   "machine or under -p or a command." ROUNDS_TEXT,
	   RUNQLAT_BT, ROUNDS_BT);

/* `kind` is "hard" or "soft", and `name` the first column. */
static struct error *plan_handlers(struct snoop_plan *plan, const char *kind, struct column name)
{
	const struct snoop_args *args = plan->args;
	TRY(snoop_one_of("-C and -d or -N", args->count + (args->distribution || args->nanoseconds)));
	snoop_switch(plan, "COUNT", args->count);
	snoop_switch(plan, "DISTRIBUTION", args->distribution);
	plan_unit(plan);
	const char *heading =
		arena_printf(&plan->arena, "TOTAL_%s", args->count ? "count" : plan->view.unit.name);
	struct column columns[] = {
		name,
		{ args->count ? "count" : "total_ns", heading, (int)strlen(heading), 1,
		  args->count ? COLUMN_PLAIN : COLUMN_IN_UNITS, EXTRA_NONE },
		{ 0 },
	};
	if (args->distribution)
		snoop_view_histograms(&plan->view, name.key);
	else
		snoop_view_table(&plan->view, arena_copy(&plan->arena, columns, sizeof columns));
	plan->view.banner = arena_printf(&plan->arena, "Tracing %s irq %s... Hit Ctrl-C to end.", kind,
					 args->count ? "events" : "event time");
	return NULL;
}

static struct error *plan_hardirqs(struct snoop_plan *plan)
{
	return plan_handlers(plan, "hard", (struct column){ "hardirq", "HARDIRQ", .width = -26 });
}

static const struct option_desc hardirqs_options[] = { HANDLER_OPTIONS("count") };

static const struct example hardirqs_examples[] = {
	{ "sudo sonde hardirqs -C 1", "Is there an interrupt storm? Counts, every second" },
	{ "sudo sonde hardirqs -d -c 3", "How long do the handlers take on CPU 3?" },
	{ 0 },
};

SNOOP_TOOL(hardirqs, NUMBERS_INTERVAL_AND_COUNT, ROUNDS_OPERANDS, "Show the time in devices' interrupts",
	   "Adds up the time in each device's interrupt handler. With -p or a command, only the interrupts "
	   "that take the CPU from those processes count." ROUNDS_TEXT,
	   HANDLERS_BT, HARDIRQS_BT, ROUNDS_BT);

static struct error *plan_softirqs(struct snoop_plan *plan)
{
	return plan_handlers(plan, "soft", (struct column){ "softirq", "SOFTIRQ", .width = -16 });
}

static const struct option_desc softirqs_options[] = { HANDLER_OPTIONS("events") };

static const struct example softirqs_examples[] = {
	{ "sudo sonde softirqs 1 10", "What is the 'si' in top? Ten reports, one a second" },
	{ "sudo sonde softirqs -p 812", "How much time do they take from this process?" },
	{ 0 },
};

SNOOP_TOOL(softirqs, NUMBERS_INTERVAL_AND_COUNT, ROUNDS_OPERANDS, "Show the time in soft interrupts",
	   "Adds up the time in each kind of soft interrupt: network, timers, block and so on. With -p or a "
	   "command, only those that take the CPU from those processes count." ROUNDS_TEXT,
	   HANDLERS_BT, SOFTIRQS_BT, ROUNDS_BT);

static struct error *plan_offcputime(struct snoop_plan *plan)
{
	const struct snoop_args *args = plan->args;
	uint64_t state = 0, longest = args->longest ? args->longest : INT64_MAX;
	TRY(snoop_one_of("-u and -k", args->user_threads + args->kernel_threads));
	TRY(snoop_one_of("-U and -K or -k",
			 args->user_stacks + (args->kernel_stacks || args->kernel_threads)));
	TRY(snoop_one_of("-f and --json", args->style.folded + args->style.json));
	if (args->shortest > longest)
		return error_usage("-m is more than -M, so no wait would count");
	if (args->state)
		TRY(snoop_number("--state", args->state, UINT32_MAX, &state));
	if (state)
		snoop_define(plan, "STATE_WANTED", "($state & %" PRIu64 ")", state);
	else
		snoop_define(plan, "STATE_WANTED", "%s", args->state ? "($state == TASK_RUNNING)" : "1");
	snoop_define(plan, "SHORTEST_US", "%" PRIu64, args->shortest);
	snoop_define(plan, "LONGEST_US", "%" PRIu64, longest);
	snoop_define(plan, "KERNEL_STACK", "%s", args->user_stacks ? "0" : "kstack");
	snoop_define(plan, "USER_STACK", "%s", args->kernel_stacks ? "0" : "ustack");
	snoop_view_stacks(&plan->view);
	if (!args->style.folded)
		plan->view.banner = arena_printf(
			&plan->arena, "Tracing off-CPU time (us) by %s stack... Hit Ctrl-C to end.",
			args->user_stacks     ? "user"
			: args->kernel_stacks ? "kernel"
					      : "user + kernel");
	return NULL;
}

static const struct option_desc offcputime_options[] = {
	{ 'f', "folded", SNOOP_FLAG(style.folded), .help = "One line for each stack, for a flame graph" },
	{ 'd', "delimited", SNOOP_FLAG(style.delimited), .help = "Mark where the kernel's frames end" },
	{ 't', "tid", SNOOP_UINT(thread), .meta = "TID", .help = "Only this thread" },
	{ 'u', "user-threads-only", SNOOP_FLAG(user_threads), .help = "Leave out the kernel's threads" },
	{ 'k', "kernel-threads-only", SNOOP_FLAG(kernel_threads), .help = "Only the kernel's threads" },
	{ 'U', "user-stacks-only", SNOOP_FLAG(user_stacks), .help = "Leave out the kernel's frames" },
	{ 'K', "kernel-stacks-only", SNOOP_FLAG(kernel_stacks), .help = "Only the kernel's frames" },
	{ 'm', "min-block-time", SNOOP_UINT(shortest), .meta = "MICROSECONDS", .preset = "1",
	  .help = "Only waits of at least this long" },
	{ 'M', "max-block-time", SNOOP_UINT(longest), .meta = "MICROSECONDS",
	  .help = "Only waits of at most this long" },
	{ 0, "state", SNOOP_TEXT(state), .meta = "MASK",
	  .help = "Only waits in these states: 1 is interruptible, 2 is not, 0 is preempted" },
	{ 0, "stack-storage-size", SNOOP_UINT(stack_keys), .meta = "N", .help = "Raise --map-keys to N" },
	SNOOP_OPTIONS(0, 0),
};

static const struct example offcputime_examples[] = {
	{ "sudo sonde offcputime -p 812 10", "Where does this process wait, over ten seconds?" },
	{ "sudo sonde offcputime -f -o waits.folded ./job", "Folded stacks, for a flame graph" },
	{ 0 },
};

SNOOP_TOOL(offcputime, NUMBERS_DURATION, "[SECONDS] ", "Show where threads wait, by stack",
	   "Adds up the time that threads spend off the CPU, on the machine or under -p or a command, by the "
	   "stack at which they left it. User stacks are whole without frame pointers. Needs root.",
	   OFFCPUTIME_BT);
