/* Small files of text, and the values of options. */
#include <fcntl.h>

#include "cmd/report_spec.h"
#include "cmd/tracing.h"
#include "dbt/memcheck/suppressions.h"
#include "library/selection.h"
#include "os/cpus.h"
#include "probe/filter.h"
#include "probe/spec.h"
#include "reader.h"
#include "source/perf/counter.h"
#include "sym/perfmap.h"
#include "target.h"

static const caller_list *three_callers(struct callers *unused)
{
	(void)unused;
	static struct caller callers[] = {
		{ .symbol = "malloc", .module = "/lib/libc.so.6", .replaced = true },
		{ .address = 1 },
		{ .symbol = "main", .file = "src/a.c", .line = 7, .module = "/bin/a" },
	};
	static const caller_list stack = { callers, COUNT_OF(callers), COUNT_OF(callers) };
	return &stack;
}

static bool read_suppressions(struct bytes input)
{
	SCOPED(suppressions_free) struct suppressions list = { 0 };
	if (error_ignore(suppressions_read(&list, file_with(input))))
		return false;
	struct finding call = { .category = "Param", .detail = "write(buf)" }, leak = { .category = "Leak" };
	suppressions_match(&list, &call, LEAK_KINDS, three_callers);
	return suppressions_match(&list, &leak, LEAK_DEFINITE, three_callers);
}

/* The map is this process's own, and grows between the look-ups. */
static bool read_perf_map(struct bytes input)
{
	SCOPED(memory_drop) char *path = xasprintf("/tmp/perf-%d.map", getpid());
	unlink(path);
	SCOPED(fd_drop) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct binary binary = { { .kind = MODULE_JIT, .path = path }, .pid = getpid() };
	SCOPED(warnings_free) struct warnings warnings = { 0 };
	SCOPED(perf_map_drop) struct perf_map *map = perf_map_new(&binary, &warnings);
	bool found = false;
	size_t half = input.size / 2;
	for (int part = 0; part < 2; part++) {
		if (write(fd, input.data + part * half, part ? input.size - half : half) < 0)
			abort();
		for (int bit = 0; bit < 64; bit += 3)
			found |= perf_map_find(map, 1ULL << bit, &(uint64_t){ 0 }) != NULL;
	}
	unlink(path);
	return found;
}

static bool parse_events(struct bytes input)
{
	SCOPED(memory_drop) const char *text = fuzz_text(input);
	SCOPED(counters_free) struct counters counters = { 0 };
	return !error_ignore(counters_parse(&(text_list){ &text, 1, 1 }, &counters));
}

static bool parse_filter(const char *text)
{
	static const char format[] = "name: a\nID: 1\nformat:\n"
				     "\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
				     "\tfield:int fd;\toffset:4;\tsize:4;\tsigned:1;\n"
				     "\tfield:char name[8];\toffset:8;\tsize:8;\tsigned:0;\n\n"
				     "print fmt: \"\"\n";
	static const uint8_t record[16] = "\7\0\0\0\1\0\0\0a.c";
	static struct layout *layout;
	if (!layout && error_ignore(layout_parse("probe:a", format, &layout)))
		abort();
	SCOPED(hit_filter_drop) struct hit_filter *filter = NULL;
	return !error_ignore(hit_filter_parse(text, layout, &filter)) &&
	       hit_filter_takes(filter, (struct bytes){ record, sizeof record });
}

static bool parse_probe(struct bytes input)
{
	SCOPED(memory_drop) char *text = fuzz_text(input);
	SCOPED(spec_free) struct probe_spec spec = { 0 };
	bool is_filter = parse_filter(text);
	return !error_ignore(spec_parse(text, &spec)) || is_filter;
}

/* strace's and ltrace's -e, and the options of report that have a syntax. */
static bool parse_options(struct bytes input)
{
	SCOPED(memory_drop) const char *text = fuzz_text(input);
	SCOPED(selection_drop) struct selection *selection = NULL;
	struct library_name file = { "libc.so.6", .path = "/lib/libc.so.6" };
	if (!error_ignore(selection_new(&(struct selection_spec){ .imports = { &text, 1, 1 } }, &selection)))
		selection_wants_call(selection, "malloc", &file, &file);

	struct profile_filter filter = { 0 };
	error_ignore(filter_set_times(&filter, text, (struct time_range){ 1000, 1ULL << 40 }));
	VEC_FREE(&filter.times);
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	error_ignore(cpus_parse(text, &cpus));
	error_ignore(report_parse_sort(&(struct report){ 0 }, text, false));
	error_ignore(report_parse_graph(&(struct graph_request){ 0 }, text));

	SCOPED(trace_plan_free) struct trace_plan plan = { 0 };
	return !error_ignore(trace_plan_qualify(&plan, text));
}

const struct fuzz_target suppressions_target = { "suppressions", .run = read_suppressions };
const struct fuzz_target perf_map_target = { "perf-map", .run = read_perf_map };
const struct fuzz_target events_target = { "events", .run = parse_events };
const struct fuzz_target probe_target = { "probe", .run = parse_probe };
const struct fuzz_target options_target = { "options", .run = parse_options };
