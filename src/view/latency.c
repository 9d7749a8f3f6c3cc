#include "view/latency.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "out/text.h"

enum {
	NAME_COLUMNS = 22,
	PERF_WIDE_RULE = 139,
	PERF_RULE = 113,
	PERF_SHORT_RULE = 51,
};

/* "xz:812", or "xz:(4)" for several threads. */
static void put_name(FILE *out, const struct task_latency *task)
{
	SCOPED(memory_drop)
	char *name = task->threads > 1 ? xasprintf("%s:(%u) ", task->comm, task->threads)
				       : xasprintf("%s:%u ", task->comm, task->tid);
	text_put(out, name);
	fprintf(out, "%*s", NAME_COLUMNS - (int)MIN(text_width(name), NAME_COLUMNS), "");
}

static struct task_latency total_of(const struct latencies *latencies)
{
	struct task_latency total = { 0 };
	VEC_EACH(task, &latencies->tasks) {
		total.runtime += task->runtime;
		total.switches += task->switches;
		total.delay += task->delay;
	}
	return total;
}

static uint64_t longest_start(const struct task_latency *task)
{
	return task->longest_end - task->longest;
}

static double seconds_into(const struct run_info *run, uint64_t time)
{
	return seconds_of(time - MIN(time, run->start));
}

void latency_write_text(const struct output *out, const struct latencies *latencies,
			const struct run_info *run)
{
	struct task_latency total = total_of(latencies);
	fprintf(out->file, "Threads ran for %s, and waited for a CPU for %s%s.\n\n",
		figure_duration(total.runtime).text,
		latencies->unknown > total.switches / 100 ? "at least " : "",
		figure_duration(total.delay).text);
	output_style(out, STYLE_BOLD);
	fprintf(out->file, "%-*s %9s %10s %9s %9s %9s  %s", NAME_COLUMNS, "Thread", "Ran", "Switches",
		"Waited", "Mean", "Longest", "from");
	output_style(out, STYLE_PLAIN);
	fputc('\n', out->file);
	VEC_EACH(task, &latencies->tasks) {
		put_name(out->file, task);
		fprintf(out->file, " %9s %10s", figure_duration(task->runtime).text,
			figure_count(task->switches).text);
		if (task->delays)
			fprintf(out->file, " %9s %9s %9s  %.6f s\n", figure_duration(task->delay).text,
				figure_duration(latency_average(task)).text,
				figure_duration(task->longest).text, seconds_into(run, longest_start(task)));
		else
			fprintf(out->file, " %9s %9s %9s\n", "-", "-", "-");
	}
}

static void put_json_task(struct json *json, const struct task_latency *task, const struct run_info *run)
{
	json_object(json, NULL);
	json_string(json, "comm", task->comm);
	json_uint(json, "threads", task->threads);
	if (task->threads == 1) {
		json_uint(json, "pid", task->pid);
		json_uint(json, "tid", task->tid);
	}
	json_number(json, "runtime_seconds", seconds_of(task->runtime));
	json_uint(json, "switches", task->switches);
	json_uint(json, "delays", task->delays);
	json_number(json, "delay_seconds", seconds_of(task->delay));
	json_number(json, "mean_delay_seconds", task->delays ? seconds_of(latency_average(task)) : NAN);
	json_number(json, "max_delay_seconds", task->delays ? seconds_of(task->longest) : NAN);
	json_number(json, "max_delay_start_seconds",
		    task->delays ? seconds_into(run, longest_start(task)) : NAN);
	json_object_end(json);
}

void latency_write_json(FILE *out, const struct latencies *latencies, const struct run_info *run,
			const text_list *warnings)
{
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_array(&json, "tasks");
	VEC_EACH(task, &latencies->tasks)
		put_json_task(&json, task, run);
	json_array_end(&json);
	json_uint(&json, "unknown_delays", latencies->unknown);
	json_strings(&json, "warnings", warnings->items, warnings->count);
	json_object_end(&json);
}

static void put_rule(FILE *out, int length)
{
	fputc(' ', out);
	while (length--)
		fputc('-', out);
	fputc('\n', out);
}

static double milliseconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / MILLISECOND;
}

void latency_write_perf(FILE *out, const struct latencies *latencies)
{
	fputc('\n', out);
	put_rule(out, PERF_WIDE_RULE);
	fputs("  Task                  |   Runtime ms  | Switches | Avg delay ms    | Max delay ms    "
	      "| Max delay start           | Max delay end          |\n",
	      out);
	put_rule(out, PERF_WIDE_RULE);
	VEC_EACH(task, &latencies->tasks) {
		fputs("  ", out);
		put_name(out, task);
		fprintf(out,
			"|%11.3f ms |%9" PRIu64
			" | avg:%8.3f ms | max:%8.3f ms | max start: %12.6f s | max end: %12.6f s\n",
			milliseconds(task->runtime), task->switches, milliseconds(latency_average(task)),
			milliseconds(task->longest), seconds_of(longest_start(task)),
			seconds_of(task->longest_end));
	}
	struct task_latency total = total_of(latencies);
	put_rule(out, PERF_RULE);
	fprintf(out, "  TOTAL:                |%11.3f ms |%9" PRIu64 " |\n", milliseconds(total.runtime),
		total.switches);
	put_rule(out, PERF_SHORT_RULE);
	fputc('\n', out);
}
