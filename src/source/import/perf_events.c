#include "source/import/perf_events.h"

#include <inttypes.h>

#include "out/text.h"
#include "source/import/perf_records.h"
#include "source/import/perf_rounds.h"
#include "source/import/perf_stack.h"
#include "source/perf/decode.h"

#define KERNEL_MAP_NAME "[kernel.kallsyms]"

enum {
	LOST_BY_FILTER = 1 << 15
};

struct pass {
	struct perf_file *file;
	struct perf_header *header;
	struct perf_records records;
	struct event_sink *sink;
	struct perf_rounds rounds;
	uint64_t offset; /* Of the record in hand. */

	/* Used again for each sample, as clearing them takes a tenth of the time. */
	struct event event;
	struct capture capture;
	address_list frames;

	struct map last_counts; /* By an event's id. */
	uint64_t samples, lost, lost_in_sum;
	uint64_t bad_records, first_bad_at;
	const char *first_bad_reason;
	bool hardware_trace;
};

/* Some of the records that perf makes up have all ones for no time. */
static struct error *emit(struct pass *pass, struct event *event)
{
	if (event->time == UINT64_MAX)
		event->time = 0;
	return pass->sink->accept(pass->sink, event);
}

static struct error *skip_bad(struct pass *pass, const char *reason)
{
	if (!pass->bad_records++) {
		pass->first_bad_at = pass->offset;
		pass->first_bad_reason = reason;
	}
	return NULL;
}

/* With `perf record -e '{a,b}:S'` one event samples for its group, and each member weighs what it gained. */
static struct error *emit_for_group(struct pass *pass, const struct sample *sample, struct event *event)
{
	for (struct cursor all = cursor_over(sample->counts); cursor_left(&all);) {
		struct cursor c = cursor_over(cursor_bytes(&all, sample->count_size));
		uint64_t value = cursor_u64(&c);
		cursor_seek(&c, sample->count_id_at);
		uint64_t id = cursor_u64(&c);
		const struct perf_counter *member = perf_header_counter(pass->header, id);
		if (!member)
			return skip_bad(pass, "a sample counts an event that the file does not describe");
		bool by_thread = member->attr.inherit;
		uint64_t *last =
			map_put(&pass->last_counts, (uint64_t[]){ id, by_thread ? event->tid : 0 }, NULL);
		event->sample.counter = member->name;
		event->sample.period = value > *last ? value - *last : 0;
		*last = value;
		if (event->sample.period)
			TRY(emit(pass, event));
	}
	return NULL;
}

static struct error *read_sample(struct pass *pass, struct cursor *c, uint16_t misc,
				 const struct perf_counter *counter)
{
	struct sample sample;
	struct event *event = &pass->event;
	event->time = event->pid = event->tid = event->cpu = 0;
	event->capture = NULL;
	event->sample.counter = counter->name;
	event->sample.period = counter->attr.freq ? 1 : counter->attr.sample_period;
	sample_read(c, &counter->layout, event, &sample);
	if (c->failed)
		return skip_bad(pass, "a sample is shorter than its contents");
	pass->samples++;
	event->sample.record = counter->attr.type == PERF_TYPE_TRACEPOINT ? sample.raw : (struct bytes){ 0 };

	/* The addresses of a guest or a hypervisor mean nothing here. */
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode <= PERF_RECORD_MISC_USER) {
		perf_stack_take(counter, &sample, mode == PERF_RECORD_MISC_KERNEL, &pass->frames,
				&pass->capture);
		event->capture = &pass->capture;
	}
	if (sample.counts.size && counter->layout.read_format & PERF_FORMAT_ID)
		return emit_for_group(pass, &sample, event);
	return emit(pass, event);
}

/* The first such mapping is the kernel's own. Its name ends in a symbol, and its offset is where that lay. */
static void note_kernel_map(struct perf_header *header, const struct event *event)
{
	struct kernel_origin *kernel = &header->kernel;
	if (kernel->anchor || !text_starts(event->map.path, KERNEL_MAP_NAME))
		return;
	kernel->anchor = strpool_intern(&header->strings, event->map.path + strlen(KERNEL_MAP_NAME));
	kernel->anchor_address = event->map.offset;
	kernel->start = event->map.start;
	kernel->size = event->map.size;
	if (event->map.build_id_size)
		kernel->build_id = (struct bytes){
			arena_copy(&header->strings.arena, event->map.build_id, event->map.build_id_size),
			event->map.build_id_size,
		};
}

static struct error *emit_map(struct pass *pass, uint16_t misc, struct event *event)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_KERNEL)
		note_kernel_map(pass->header, event);
	if (mode != PERF_RECORD_MISC_USER || misc & PERF_RECORD_MISC_MMAP_DATA)
		return NULL;
	struct bytes id = perf_header_build_id(pass->header, event->map.path);
	if (!event->map.build_id_size && id.size)
		memcpy(event->map.build_id, id.data, event->map.build_id_size = id.size);
	return emit(pass, event);
}

static void set_loss(struct event *event, const char *what, uint64_t count)
{
	event->kind = EVENT_LOSS;
	event->loss.what = what;
	event->loss.count = count;
}

static void read_loss(struct pass *pass, struct cursor *c, struct perf_event_header header,
		      struct event *event)
{
	if (header.type == PERF_RECORD_THROTTLE) {
		set_loss(event, "runs of samples that the kernel throttled", 1);
	} else if (header.type == PERF_RECORD_LOST) {
		cursor_u64(c); /* The event's id. */
		set_loss(event, "samples", cursor_u64(c));
		pass->lost += event->loss.count;
	} else if (header.type == PERF_RECORD_LOST_SAMPLES && !(header.misc & LOST_BY_FILTER)) {
		/* One without a time is perf's sum at the end, which counts the overflows again. */
		if (event->time)
			set_loss(event, "samples", cursor_u64(c));
		else
			pass->lost_in_sum += cursor_u64(c);
	}
}

static uint64_t members_of(const struct perf_counter *counter, uint32_t type)
{
	return type == PERF_RECORD_SAMPLE || counter->attr.sample_id_all ? counter->layout.type : 0;
}

static struct error *read_side_band(struct pass *pass, struct cursor *c, struct perf_event_header header,
				    const struct perf_counter *counter)
{
	struct event event = { .call = NO_CALL, .object.fd = -1 };
	decode_side_band(c, header, members_of(counter, header.type), &event);
	read_loss(pass, c, header, &event);
	if (!event.kind)
		return NULL;
	if (c->failed)
		return skip_bad(pass, "a record is shorter than its contents");
	if (event.kind == EVENT_TASK)
		event.task.found = header.misc & PERF_RECORD_MISC_FORK_EXEC;
	return event.kind == EVENT_MAP ? emit_map(pass, header.misc, &event) : emit(pass, &event);
}

static struct error *end_round(struct pass *pass)
{
	size_t due = perf_rounds_end(&pass->rounds);
	for (size_t i = 0; i < due; i++) {
		const struct queued_record *record = &pass->rounds.queue.items[i];
		const struct perf_counter *counter = &pass->header->counters.items[record->counter];
		struct cursor c = cursor_over(perf_rounds_bytes(&pass->rounds, record));
		struct perf_event_header header = decode_header(&c);
		pass->offset = record->offset;
		TRY(header.type == PERF_RECORD_SAMPLE ? read_sample(pass, &c, header.misc, counter)
						      : read_side_band(pass, &c, header, counter));
	}
	return NULL;
}

static struct error *read_own(struct pass *pass, uint32_t type, struct bytes record)
{
	struct perf_file *file = pass->file;
	if (type == PERF_OWN_FINISHED_ROUND)
		return end_round(pass);
	pass->hardware_trace |= type == PERF_OWN_AUXTRACE;
	if (pass->records.offset < file->described_to)
		return NULL;
	file->described_to = pass->records.next;
	return perf_header_add(pass->header, file->input, pass->records.offset, record);
}

static struct error *read_record(struct pass *pass, struct bytes record)
{
	struct cursor c = cursor_over(record);
	struct perf_event_header header = decode_header(&c);
	if (header.type >= PERF_OWN_FIRST)
		return read_own(pass, header.type, record);
	const struct perf_counter *first = perf_header_counter(pass->header, 0);
	if (!first)
		return skip_bad(pass, "a record comes before any event is described");
	const struct perf_counter *counter = first;
	if (pass->header->counters.count > 1)
		counter = perf_header_counter(
			pass->header, sample_event_id(c, header.type, members_of(first, header.type)));
	if (!counter && header.type == PERF_RECORD_SAMPLE)
		return skip_bad(pass, "a sample is of an event that the file does not describe");
	counter = counter ? counter : first;

	uint64_t time = sample_time(c, header.type, members_of(counter, header.type));
	struct queued_record about = { time == UINT64_MAX ? 0 : time, pass->offset,
				       .counter = counter - first };
	perf_rounds_add(&pass->rounds, about, record);
	return perf_rounds_full(&pass->rounds) ? end_round(pass) : NULL;
}

static PRINTF_LIKE(2, 3) struct error *tell(struct pass *pass, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, args);
	va_end(args);
	return pass->sink->accept(pass->sink, &(struct event){ .kind = EVENT_NOTE, .note.text = text });
}

static struct error *tell_damage(struct pass *pass)
{
	const struct input *input = pass->file->input;
	SCOPED(error_drop)
	struct error *bad = pass->bad_records
				    ? perf_damage(input, pass->first_bad_at, "%s", pass->first_bad_reason)
				    : NULL;
	if (!pass->samples && (bad || pass->records.damage))
		return bad ? TAKE(bad) : TAKE(pass->records.damage);
	if (bad)
		TRY(tell(pass, "%s; %s record%s skipped", bad->message, figure_count(pass->bad_records).text,
			 pass->bad_records == 1 ? " was" : "s were"));
	if (pass->records.damage)
		TRY(tell(pass, "%s; only what comes before that was read", pass->records.damage->message));
	VEC_EACH(note, &pass->header->notes)
		TRY(tell(pass, "%s", *note));
	if (pass->header->unfinished)
		TRY(tell(pass, "%s is unfinished, and has no build ids: perf was killed or is still running",
			 input->name));
	return NULL;
}

static struct error *read_all(struct pass *pass)
{
	TRY(emit(pass, &(struct event){ .kind = EVENT_RENAME, .comm = "swapper" }));
	for (struct bytes record; (record = perf_records_next(&pass->records)).size;) {
		pass->offset = pass->records.offset;
		TRY(read_record(pass, record));
	}
	TRY(TAKE(pass->file->input->failure));
	TRY(end_round(pass));
	TRY(end_round(pass));
	if (pass->lost_in_sum > pass->lost) {
		struct event rest = { 0 };
		set_loss(&rest, "samples", pass->lost_in_sum - pass->lost);
		TRY(emit(pass, &rest));
	}
	if (pass->hardware_trace)
		TRY(tell(pass, "the processor's trace in %s is not decoded", pass->file->input->name));
	return tell_damage(pass);
}

struct error *perf_events_read(struct perf_file *file, struct event_sink *sink)
{
	struct pass pass = {
		.file = file,
		.header = &file->header,
		.records = perf_records_of(file->input, &file->header),
		.sink = sink,
		.event = { .kind = EVENT_SAMPLE, .call = NO_CALL, .object.fd = -1 },
		.last_counts = MAP_OF(uint64_t[2], uint64_t),
	};
	struct error *err = read_all(&pass);
	perf_records_free(&pass.records);
	perf_rounds_free(&pass.rounds);
	VEC_FREE(&pass.frames);
	map_free(&pass.last_counts);
	return err;
}
