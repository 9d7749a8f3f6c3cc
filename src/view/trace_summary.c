/* The tables at the end of a trace: strace's by call, perf's by thread, and sonde's by file. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "out/text.h"
#include "syscall/table.h"
#include "view/trace.h"

static const char strace_rule[] = "------ ----------- ----------- --------- --------- ----------------\n";

static void put_strace_row(FILE *out, const struct call_total *row, double share, const char *name)
{
	fprintf(out, "%6.2f %11.6f %11" PRIu64 " %9" PRIu64 " %9.0" PRIu64 " %s\n", share,
		seconds_of(row->time), call_total_mean(row) / MICROSECOND, row->count, row->errors, name);
}

/* `mode` is 0 or CALL_COMPAT. */
static void put_strace_table(FILE *out, const call_total_list *rows, int32_t mode)
{
	struct call_total sum = { 0 };
	VEC_EACH(row, rows)
		if ((row->call & CALL_COMPAT) == mode)
			call_total_add(&sum, row);
	if (!sum.count)
		return;
	if (mode)
		fputs("System call usage summary for 32 bit mode:\n", out);
	fprintf(out, "%% time     seconds  usecs/call     calls    errors syscall\n%s", strace_rule);
	VEC_EACH(row, rows)
		if ((row->call & CALL_COMPAT) == mode)
			put_strace_row(out, row, 100 * (double)row->time / (double)MAX(sum.time, 1),
				       syscall_name(row->call).text);
	fputs(strace_rule, out);
	put_strace_row(out, &sum, 100, "total");
}

static double milliseconds_of(uint64_t time)
{
	return (double)time / (double)MILLISECOND;
}

/* As in perf: the standard deviation of the mean, as a percentage of the mean. */
static double relative_deviation(const struct call_total *row)
{
	if (row->count < 2 || !row->time)
		return 0;
	double count = (double)row->count, mean = (double)row->time / count;
	double variance = (row->squares - count * mean * mean) / (count - 1);
	return 100 * sqrt(MAX(variance, 0) / count) / mean;
}

static void put_thread_head(FILE *out, const struct thread_total *thread, uint64_t events)
{
	fputc(' ', out);
	text_put(out, thread->comm);
	fprintf(out, " (%u), %" PRIu64 " events, %.1f%%", thread->tid, thread->events,
		100 * (double)thread->events / (double)events);
	if (thread->major_faults)
		fprintf(out, ", %" PRIu64 " majfaults", thread->major_faults);
	if (thread->minor_faults)
		fprintf(out, ", %" PRIu64 " minfaults", thread->minor_faults);
	fputs("\n\n   syscall            calls  errors  total       min       avg       max       stddev\n"
	      "                                     (msec)    (msec)    (msec)    (msec)        (%)\n"
	      "   --------------- --------  ------ -------- --------- --------- ---------     ------\n",
	      out);
}

static int by_tid(const void *left, const void *right)
{
	return COMPARE(((const struct thread_total *)left)->tid, ((const struct thread_total *)right)->tid);
}

static void put_threads(FILE *out, const struct trace_totals *totals, const call_total_list *rows)
{
	SCOPED(vec_drop) VEC(struct thread_total) threads = { 0 };
	uint64_t events = 0;
	MAP_EACH(struct thread_total, thread, &totals->threads) {
		VEC_PUSH(&threads, *thread);
		events += thread->events;
	}
	VEC_SORT(&threads, by_tid);
	fputs("\n Summary of events:\n\n", out);
	size_t next = 0;
	VEC_EACH(thread, &threads) {
		put_thread_head(out, thread, events);
		for (; next < rows->count && rows->items[next].tid == thread->tid; next++) {
			const struct call_total *row = &rows->items[next];
			fprintf(out, "   %-15s %8" PRIu64 " %6" PRIu64 " %9.3f %9.3f %9.3f %9.3f %9.2f%%\n",
				syscall_name(row->call).text, row->count, row->errors,
				milliseconds_of(row->time), milliseconds_of(row->shortest),
				milliseconds_of(call_total_mean(row)), milliseconds_of(row->longest),
				relative_deviation(row));
		}
		fputs("\n\n", out);
	}
}

static void put_transfers(FILE *out, struct transfers transfers)
{
	if (transfers.count)
		fprintf(out, " %10s %10s", figure_bytes(transfers.bytes).text,
			figure_bytes(transfers.bytes / transfers.count).text);
	else
		fprintf(out, " %10s %10s", "-", "-");
}

static void put_files(FILE *out, const struct trace_totals *totals, enum totals_order order)
{
	SCOPED(vec_drop) file_total_list files = trace_totals_files(totals, order);
	fprintf(out, "%9s %9s %9s %10s %7s %10s %10s %10s %10s  %s\n", "time", "mean", "longest", "calls",
		"errors", "read", "per read", "written", "per write", "file or socket");
	VEC_EACH(file, &files) {
		const struct call_total *calls = &file->calls;
		fprintf(out, "%9s %9s %9s %10s %7s", figure_duration(calls->time).text,
			figure_duration(call_total_mean(calls)).text, figure_duration(calls->longest).text,
			figure_count(calls->count).text,
			calls->errors ? figure_count(calls->errors).text : "-");
		put_transfers(out, file->reads);
		put_transfers(out, file->writes);
		fputs("  ", out);
		text_put(out, file->name);
		fputc('\n', out);
	}
}

void trace_summary_text(FILE *out, const struct trace_totals *totals, enum totals_order order)
{
	SCOPED(vec_drop) call_total_list rows = trace_totals_sorted(totals, order);
	if (totals->key == BY_FILE) {
		put_files(out, totals, order);
	} else if (totals->key == BY_THREAD) {
		put_threads(out, totals, &rows);
	} else {
		put_strace_table(out, &rows, 0);
		put_strace_table(out, &rows, CALL_COMPAT);
	}
}
