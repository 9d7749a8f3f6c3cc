#include "source/import/perf_data.h"

#include "rec/naming.h"
#include "source/import/perf_events.h"
#include "source/import/perf_formats.h"
#include "source/perf/regs.h"
#include "source/tracker.h"

#define MAGIC "PERFILE2"
#define MAGIC_BIG_ENDIAN "2ELIFREP"
#define MAGIC_FIRST_VERSION "PERFFILE"

enum {
	REMEMBERED = 1 << 16
};

/* What became of a thread's chain of addresses. Most samples repeat one, and skip the tracker. */
struct outcome {
	uint64_t digest; /* Of the chain, the thread, the counter and the epoch. */
	const struct stack *stack;
	const char *comm;

	/* Where sums suffice, the samples that have not been delivered yet. */
	const char *counter;
	uint64_t period;
	uint32_t pid, tid, held;
};

struct perf_data {
	struct importer importer;
	struct perf_file file;
	struct tracker *tracker;
	struct symbolizer *symbolizer;
	struct naming naming;
	bool sums;
	text_list name_warnings; /* The symboliser gives each once, and every replay needs them. */

	/* During a replay. */
	struct event_sink captured;
	struct tracker_output placed;
	struct event_sink *sink;
	uint64_t time;
	struct map named_addresses; /* A set. */
	uint64_t epoch;             /* Ends when any process changes its code or a thread its name. */
	struct outcome *pending, outcomes[REMEMBERED];
};

static bool starts_with(struct bytes head, const char *magic)
{
	return head.size >= strlen(magic) && memcmp(head.data, magic, strlen(magic)) == 0;
}

bool perf_data_begins(struct bytes head)
{
	return starts_with(head, MAGIC) || starts_with(head, MAGIC_BIG_ENDIAN) ||
	       starts_with(head, MAGIC_FIRST_VERSION);
}

static const char *lasting_comm(struct perf_data *data, const struct event *event)
{
	char unknown[16];
	bool known = event->comm && *event->comm;
	if (!known)
		snprintf(unknown, sizeof unknown, ":%d", (int32_t)event->tid);
	return strpool_intern(&data->tracker->processes.binaries.strings, known ? event->comm : unknown);
}

/* A tracepoint's format may print any word of its record as a function of the kernel. */
static struct error *name_words(struct perf_data *data, struct bytes record)
{
	const struct module *kernel = &data->tracker->processes.binaries.kernel->binary.module;
	for (struct cursor c = cursor_over(record); cursor_left(&c);) {
		struct site site = { kernel, cursor_u64(&c) };
		bool fresh = false;
		if (address_in_kernel_code(site.address))
			map_put(&data->named_addresses, &site.address, &fresh);
		if (!fresh)
			continue;
		const struct frame *frame =
			naming_stack(&data->naming, &(struct trail){ &site, 1, false })->frame;
		struct event event = { .kind = EVENT_KERNEL_NAME, .time = data->time, .comm = "" };
		event.kernel_name.address = site.address;
		event.kernel_name.offset = frame->symbol_offset;
		event.kernel_name.function = frame->function->name;
		if (*frame->function->name != '[')
			TRY(data->sink->accept(data->sink, &event));
	}
	return NULL;
}

static struct error *deliver(struct perf_data *data, const struct event *original,
			     const struct outcome *outcome)
{
	struct event event = *original;
	event.time = data->time = MAX(event.time, data->time);
	event.comm = outcome->comm;
	event.stack = outcome->stack;
	event.capture = NULL;
	if (event.kind == EVENT_SAMPLE && event.sample.record.size)
		TRY(name_words(data, event.sample.record));
	return data->sink->accept(data->sink, &event);
}

static struct error *take_placed(struct tracker_output *output, const struct event *event,
				 const struct trail *trail)
{
	struct perf_data *data = CONTAINER_OF(output, struct perf_data, placed);
	data->pending->stack = trail ? naming_stack(&data->naming, trail) : NULL;
	data->pending->comm = lasting_comm(data, event);
	return deliver(data, event, data->pending);
}

static struct error *release(struct perf_data *data, struct outcome *outcome)
{
	if (!outcome->held)
		return NULL;
	struct event sum = { .kind = EVENT_SAMPLE, .pid = outcome->pid, .tid = outcome->tid };
	sum.sample.counter = outcome->counter;
	sum.sample.period = outcome->period;
	sum.sample.repeats = outcome->held - 1;
	outcome->period = outcome->held = 0;
	return deliver(data, &sum, outcome);
}

static struct error *take_repeat(struct perf_data *data, const struct event *event, struct outcome *outcome)
{
	if (!data->sums || event->sample.record.size)
		return deliver(data, event, outcome);
	data->time = MAX(event->time, data->time);
	outcome->counter = event->sample.counter;
	outcome->period += event->sample.period;
	outcome->pid = event->pid;
	outcome->tid = event->tid;
	return ++outcome->held == UINT32_MAX ? release(data, outcome) : NULL;
}

static uint64_t digest_of(const struct perf_data *data, const struct event *event)
{
	const struct capture *capture = event->capture;
	uint64_t words[] = {
		capture->kernel_count ? hash_bytes(capture->kernel, capture->kernel_count * sizeof(uint64_t))
				      : 0,
		hash_bytes(capture->user, capture->user_count * sizeof(uint64_t)),
		(uint64_t)event->pid << 32 | event->tid,
		(uintptr_t)event->sample.counter,
		data->epoch << 1 | (capture->outcome == UNWIND_CUT),
	};
	return hash_bytes(words, sizeof words) | 1ULL << 63; /* No empty place has that bit. */
}

static struct error *take_captured(struct event_sink *sink, const struct event *event)
{
	struct perf_data *data = CONTAINER_OF(sink, struct perf_data, captured);
	struct outcome once;
	data->pending = &once;
	data->epoch += event->kind == EVENT_MAP || event->kind == EVENT_TASK || event->comm;
	if (event->capture && event->capture->outcome != UNWIND_MORE) {
		uint64_t digest = digest_of(data, event);
		data->pending = &data->outcomes[digest % REMEMBERED];
		if (data->pending->digest == digest)
			return take_repeat(data, event, data->pending);
		TRY(release(data, data->pending));
		data->pending->digest = digest;
	}
	struct error *err = data->tracker->sink.accept(&data->tracker->sink, event);
	data->pending = NULL;
	return err;
}

static struct error *give_formats(const struct perf_header *header, struct event_sink *sink)
{
	VEC_EACH(counter, &header->counters) {
		struct event event = perf_format_event(header, counter);
		if (counter->format.size)
			TRY(sink->accept(sink, &event));
	}
	return NULL;
}

static struct error *replay(struct importer *importer, struct event_sink *sink)
{
	struct perf_data *data = CONTAINER_OF(importer, struct perf_data, importer);
	struct event_sink *first = &data->captured;
	data->sink = sink;
	data->time = importer->run.start;
	processes_forget(&data->tracker->processes);
	map_free(&data->named_addresses);
	TRY(give_formats(&data->file.header, first));
	struct error *err = perf_events_read(&data->file, first);
	progress_clear(&data->file.input->progress);
	TRY(err);
	for (size_t i = 0; data->sums && i < REMEMBERED; i++)
		TRY(release(data, &data->outcomes[i]));

	for (const char *warning; (warning = naming_warning(&data->naming));)
		VEC_PUSH(&data->name_warnings, warning);
	VEC_EACH(warning, &data->name_warnings)
		TRY(first->accept(first, &(struct event){ .kind = EVENT_NOTE, .note.text = *warning }));
	return first->accept(first, &(struct event){ .kind = EVENT_END });
}

static void close_data(struct importer *importer)
{
	struct perf_data *data = CONTAINER_OF(importer, struct perf_data, importer);
	naming_free(&data->naming);
	symbolizer_drop(&data->symbolizer);
	tracker_drop(&data->tracker);
	VEC_FREE(&data->name_warnings);
	map_free(&data->named_addresses);
	perf_header_free(&data->file.header);
	input_drop(&data->file.input);
	free(data);
}

struct first_sample {
	struct event_sink sink;
	uint64_t time;
	bool found;
};

static struct error *stop_at_sample(struct event_sink *sink, const struct event *event)
{
	struct first_sample *first = CONTAINER_OF(sink, struct first_sample, sink);
	first->found = event->kind == EVENT_SAMPLE;
	if (!first->time)
		first->time = event->time;
	return first->found ? error_new("stopped") : NULL;
}

/* By the first sample, a pipe has described its events and any file its kernel. */
static struct error *read_beginning(struct perf_data *data)
{
	struct perf_file *file = &data->file;
	if (!starts_with(input_read(file->input, 0, strlen(MAGIC)), MAGIC))
		return error_hint(error_new("%s is a foreign perf.data: by its mark at offset 0 it is from a "
					    "big-endian machine, or from a perf older than 3.4",
					    file->input->name),
				  "read it with perf report");
	TRY(perf_header_read(&file->header, file->input));
	struct first_sample first = { .sink = { stop_at_sample } };
	SCOPED(error_drop) struct error *err = perf_events_read(file, &first.sink);
	data->importer.run.start = first.time;
	if (first.found)
		return NULL;
	if (file->header.counts_only)
		return error_hint(error_new("%s holds the counts of perf stat record, and no samples",
					    file->input->name),
				  "read it with perf stat report");
	if (!err && !file->header.counters.count)
		return perf_damage(file->input, file->input->size, "it ends before it describes any event");
	return TAKE(err);
}

static uint32_t flags_of(const struct perf_header *header)
{
	uint32_t flags = RUN_IMPORTED | RUN_FLAT;
	VEC_EACH(counter, &header->counters) {
		const struct perf_event_attr *attr = &counter->attr;
		flags |= attr->context_switch ? RUN_SWITCHES : 0;
		if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
			continue;
		flags |= (attr->exclude_kernel ? 0 : RUN_KERNEL) |
			 (attr->sample_type & PERF_SAMPLE_CPU ? 0 : RUN_NO_CPU);
		if (perf_counter_has_callers(counter))
			flags &= ~RUN_FLAT;
	}
	return flags;
}

static void describe_run(struct perf_data *data)
{
	struct perf_header *header = &data->file.header;
	const struct perf_event_attr *first = &header->counters.items[0].attr;
	struct run_info *run = &data->importer.run;
	run->flags = flags_of(header);
	run->hz = first->freq ? first->sample_freq : 0;
	run->cpus = header->cpus;
	run->start_date = data->file.input->status.st_mtime;
	run->kernel_release = header->kernel.release;
	if (!header->command.count)
		VEC_PUSH(&header->command, data->file.input->name);
	/* Later records could move the list. */
	run->command = arena_copy(&header->strings.arena, header->command.items,
				  header->command.count * sizeof *run->command);
	run->command_count = header->command.count;
}

struct error *perf_data_open(struct input **input, struct recording **out)
{
	struct perf_data *data = NEW(struct perf_data);
	data->importer = (struct importer){ .replay = replay, .close = close_data };
	data->file.input = TAKE(*input);
	data->tracker = tracker_new();
	data->symbolizer = symbolizer_new();
	data->captured.accept = take_captured;
	data->placed.accept = take_placed;
	data->named_addresses = MAP_OF(uint64_t, char);
	naming_init(&data->naming, symbolizer_namer(data->symbolizer));
	struct error *err = read_beginning(data);
	progress_clear(&data->file.input->progress);
	if (err) {
		close_data(&data->importer);
		return err;
	}
	describe_run(data);
	/* A sample also ends its thread's wait. */
	data->sums = data->file.input->use.sums_suffice && !(data->importer.run.flags & RUN_SWITCHES);
	data->tracker->output = &data->placed;
	data->tracker->processes.binaries.recording = &data->file.input->status;
	data->tracker->processes.binaries.no_dwarf =
		data->importer.run.flags & RUN_FLAT && data->file.input->use.hosts_suffice;
	symbolizer_use_kernel(data->symbolizer, &data->file.header.kernel);
	*out = recording_import(data->file.input->name, data->file.input->status.st_uid, &data->importer);
	return NULL;
}
