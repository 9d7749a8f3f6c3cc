#include "view/export/pprof.h"

#include <libdeflate.h>

#include "base/clock.h"
#include "base/strpool.h"
#include "out/text.h"
#include "rec/pprof.h"

enum {
	COMPRESSION_LEVEL = 6
};

/* The fields of a message may come in any order, so each string, mapping, function and location is written
 * when it is first used. */
struct part {
	const struct export *export;
	const struct pprof_request *request;
	struct buffer bytes;
	struct strpool strings;
	struct map mappings, functions, locations; /* Each to its id. */
	size_t stacks;
	struct pprof_part counts;
};

/* Then there are no samples to count. */
static bool is_tallied(const struct export *export)
{
	return recording_run(export->profile->rec)->flags & RUN_TALLIED;
}

static void put_number(struct buffer *into, unsigned field, uint64_t value)
{
	buffer_uleb(into, field << 3 | WIRE_NUMBER);
	buffer_uleb(into, value);
}

/* Empties `message`. */
static void put_message(struct buffer *into, unsigned field, struct buffer *message)
{
	buffer_uleb(into, field << 3 | WIRE_BYTES);
	buffer_uleb(into, message->size);
	buffer_put(into, message->data, message->size);
	buffer_free(message);
}

/* Readers demand UTF-8. */
static uint32_t string_for(struct part *part, const char *name)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	text_escape(&text, name ? name : "");
	buffer_text(&text);
	size_t most = part->request->name_bytes_max;
	if (most && text.size > most)
		for (text.size = most; !text_printable((const char *)text.data + text.size);)
			text.size--;
	size_t known = part->strings.strings.count;
	uint32_t number = strpool_number(&part->strings, buffer_text(&text), text.size);
	if (number == known)
		put_message(&part->bytes, PPROF_STRING, &text);
	return number;
}

/* Gives the id, and begins `message` with it if it is new. */
static uint32_t id_for(struct map *ids, const void *key, struct buffer *message)
{
	uint32_t *id = map_put(ids, key, NULL);
	if (!*id)
		put_number(message, PPROF_ID, *id = ids->count);
	return *id;
}

static uint32_t mapping_for(struct part *part, const struct module *module)
{
	struct buffer message = { 0 };
	uint32_t id = id_for(&part->mappings, &module, &message);
	if (message.size) {
		put_number(&message, PPROF_MAPPING_LIMIT, UINT64_MAX);
		put_number(&message, PPROF_MAPPING_PATH, string_for(part, module->path));
		put_number(&message, PPROF_MAPPING_BUILD_ID, string_for(part, module->build_id));
		put_number(&message, PPROF_MAPPING_NAMED, true);
		put_message(&part->bytes, PPROF_MAPPING, &message);
	}
	return id;
}

static uint32_t function_for(struct part *part, const struct frame *frame)
{
	struct buffer message = { 0 };
	uint32_t id = id_for(&part->functions, (const void *[]){ frame->function, frame->file }, &message);
	if (message.size) {
		put_number(&message, PPROF_FUNCTION_NAME, string_for(part, frame->function->name));
		put_number(&message, PPROF_FUNCTION_FILE, string_for(part, frame->file));
		put_message(&part->bytes, PPROF_FUNCTION, &message);
	}
	return id;
}

/* For a function and the calls that are inlined into it. */
static uint32_t location_for(struct part *part, const struct frame *const *frames, size_t count)
{
	struct buffer message = { 0 }, line = { 0 };
	uint32_t id =
		id_for(&part->locations, &(uint64_t){ hash_bytes(frames, count * sizeof *frames) }, &message);
	if (!message.size)
		return id;
	if (*frames[0]->function->module->path)
		put_number(&message, PPROF_LOCATION_MAPPING, mapping_for(part, frames[0]->function->module));
	put_number(&message, PPROF_LOCATION_ADDRESS, frames[0]->address);
	while (count--) {
		put_number(&line, PPROF_LINE_FUNCTION, function_for(part, frames[count]));
		put_number(&line, PPROF_LINE_NUMBER, frames[count]->line);
		put_message(&message, PPROF_LOCATION_LINE, &line);
	}
	put_message(&part->bytes, PPROF_LOCATION, &message);
	return id;
}

static void put_label(struct part *part, struct buffer *sample, const char *key, unsigned field,
		      uint64_t value)
{
	struct buffer label = { 0 };
	put_number(&label, PPROF_LABEL_KEY, string_for(part, key));
	put_number(&label, field, value);
	put_message(sample, PPROF_SAMPLE_LABEL, &label);
}

/* Returns whether the stack was shortened. */
static bool put_sample(struct part *part, const struct profile_key *key, struct cost cost)
{
	static const struct module nowhere = { .path = "" };
	static const struct function cut_mark = { .name = "[cut stack]", .module = &nowhere };
	static const struct frame cut_frame = { .function = &cut_mark };
	SCOPED(vec_drop) export_frame_list frames = { 0 };
	export_frames(part->export, key, &frames);
	size_t most = part->request->frames_max,
	       first = most && frames.count > most ? frames.count - most : 0;
	if (first)
		frames.items[first] = &cut_frame;

	struct buffer sample = { 0 }, numbers = { 0 };
	for (size_t end = frames.count, start; end > first; end = start) {
		for (start = end - 1; start > first + (first > 0) && frames.items[start]->inlined;)
			start--;
		buffer_uleb(&numbers, location_for(part, frames.items + start, end - start));
	}
	put_message(&sample, PPROF_SAMPLE_LOCATIONS, &numbers);
	if (!is_tallied(part->export))
		buffer_uleb(&numbers, cost.count);
	buffer_uleb(&numbers, cost.weight);
	put_message(&sample, PPROF_SAMPLE_VALUES, &numbers);
	if (key->comm && *key->comm)
		put_label(part, &sample, "comm", PPROF_LABEL_TEXT, string_for(part, key->comm));
	if (part->request->label_ids) {
		put_label(part, &sample, "pid", PPROF_LABEL_NUMBER, key->pid);
		put_label(part, &sample, "tid", PPROF_LABEL_NUMBER, key->tid);
	}
	put_message(&part->bytes, PPROF_SAMPLE, &sample);
	return first > 0;
}

static void put_type(struct part *part, unsigned field, const char *name, const char *unit)
{
	struct buffer type = { 0 };
	put_number(&type, PPROF_TYPE_NAME, string_for(part, name));
	put_number(&type, PPROF_TYPE_UNIT, string_for(part, unit));
	put_message(&part->bytes, field, &type);
}

static struct part part_begin(const struct export *export, const struct pprof_request *request,
			      uint64_t period)
{
	static const char *const times[] = {
		[MEASURE_CPU] = "cpu", [MEASURE_OFF_CPU] = "off_cpu", [MEASURE_WALL] = "wall"
	};
	struct part part = { export, request, .mappings = MAP_OF(void *, uint32_t),
			     .functions = MAP_OF(void *[2], uint32_t),
			     .locations = MAP_OF(uint64_t, uint32_t) };
	struct section section = export->section;
	const char *unit = section_unit(section, "nanoseconds", "count");
	SCOPED(memory_drop)
	char *name = xstrdup(section_is_time(section) ? times[section.measure] : section.counter);
	if (section_is_bytes(section))
		*strrchr(name, '-') = 0;
	string_for(&part, "");
	if (!is_tallied(export))
		put_type(&part, PPROF_SAMPLE_TYPE, "samples", "count");
	put_type(&part, PPROF_SAMPLE_TYPE, name, unit);
	put_type(&part, PPROF_PERIOD_TYPE, name, unit);
	put_number(&part.bytes, PPROF_PERIOD, period);
	put_number(&part.bytes, PPROF_TIME, request->date);
	put_number(&part.bytes, PPROF_DURATION, request->duration);
	return part;
}

static void part_free(struct part *part)
{
	buffer_free(&part->bytes);
	strpool_free(&part->strings);
	map_free(&part->mappings);
	map_free(&part->functions);
	map_free(&part->locations);
}

/* After a refusal the part can only be handed over. */
static bool part_accepts(struct part *part, const struct profile_key *key, struct cost cost)
{
	const struct pprof_request *request = part->request;
	size_t before = part->bytes.size;
	bool shortened = put_sample(part, key, cost);
	if (part->stacks && request->bytes_max &&
	    (part->stacks == request->stacks_max || part->bytes.size > request->bytes_max)) {
		part->bytes.size = before;
		return false;
	}
	part->stacks++;
	part->counts.samples += cost.count;
	part->counts.shortened += shortened ? cost.count : 0;
	return true;
}

static struct error *hand_over(struct part *part, struct pprof_request *request)
{
	struct libdeflate_compressor *zlib = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	size_t room = libdeflate_gzip_compress_bound(zlib, part->bytes.size);
	SCOPED(memory_drop) uint8_t *packed = xcalloc(room, 1);
	part->counts.packed =
		(struct bytes){ packed, libdeflate_gzip_compress(zlib, part->bytes.data, part->bytes.size,
								 packed, room) };
	libdeflate_free_compressor(zlib);
	return request->take(request, part->counts);
}

/* Sums what the labels do not tell apart. */
static struct map gather(const struct export *export, const struct pprof_request *request,
			 struct cost *sampled)
{
	struct map sums = MAP_OF(struct profile_key, struct cost);
	MAP_EACH(struct cost, cost, &export->profile->costs) {
		struct profile_key key =
			*(const struct profile_key *)map_key_of(&export->profile->costs, cost);
		if (!export_takes(export, &key))
			continue;
		if (!request->label_ids)
			key.pid = key.tid = 0;
		key.comm = request->label_comms ? export_comm(export, &key) : NULL;
		cost_add(map_put(&sums, &key, NULL), *cost);
		if (key.activity == ACTIVITY_RUNNING)
			cost_add(sampled, *cost);
	}
	return sums;
}

struct error *pprof_write(const struct export *export, struct pprof_request *request)
{
	struct cost sampled = { 0 };
	SCOPED(map_free) struct map sums = gather(export, request, &sampled);
	uint64_t period = sampled.count && !is_tallied(export) ? MAX(sampled.weight / sampled.count, 1) : 1;
	SCOPED(part_free) struct part part = part_begin(export, request, period);
	MAP_EACH(struct cost, cost, &sums)
		while (!part_accepts(&part, map_key_of(&sums, cost), *cost)) {
			TRY(hand_over(&part, request));
			part_free(&part);
			request->date += MILLISECOND;
			part = part_begin(export, request, period);
		}
	return hand_over(&part, request);
}

struct to_file {
	struct pprof_request request;
	FILE *out;
};

static struct error *write_part(struct pprof_request *request, struct pprof_part part)
{
	fwrite(part.packed.data, 1, part.packed.size, CONTAINER_OF(request, struct to_file, request)->out);
	return NULL;
}

struct error *export_pprof(FILE *out, const struct export *export)
{
	const struct profile *profile = export->profile;
	struct to_file file = { { recording_run(profile->rec)->start_date * SECOND, profile_length(profile),
				  .label_comms = true,
				  .label_ids = !(recording_run(profile->rec)->flags & RUN_SUMS),
				  .take = write_part },
				out };
	return pprof_write(export, &file.request);
}
