/* pprof's profile.proto. Each type of value becomes a counter. */
#include "rec/pprof.h"

#include "base/clock.h"
#include "out/text.h"
#include "source/import/sums.h"

enum {
	TYPES_MAX = 32,
	SMALL_FIELDS = 16,
};

struct field {
	uint64_t id, number;
	struct bytes bytes;
	bool has_bytes;
};

/* The plain numbers of a message, by field. */
struct numbers {
	uint64_t at[SMALL_FIELDS];
};

typedef VEC(uint64_t) number_list;
typedef VEC(const struct frame *) frame_list;

struct reading {
	struct sums *sums;
	text_list strings;
	VEC(struct numbers) types;
	VEC(struct bytes) samples, unplaced;
	struct map mappings, functions; /* Id to struct numbers */
	struct map locations;           /* Id to frame_list, the innermost first */
	struct numbers profile;
	uint64_t period_unit;
	size_t levels; /* A few bytes can name a location that has many lines. */
	bool damaged;
};

static void reading_free(struct reading *r)
{
	MAP_EACH(frame_list, frames, &r->locations)
		VEC_FREE(frames);
	map_free(&r->locations);
	map_free(&r->mappings);
	map_free(&r->functions);
	VEC_FREE(&r->strings);
	VEC_FREE(&r->types);
	VEC_FREE(&r->samples);
	VEC_FREE(&r->unplaced);
}

static bool next_field(struct reading *r, struct cursor *c, struct field *field)
{
	if (!cursor_left(c))
		return false;
	uint64_t tag = cursor_uleb(c), wire = tag & 7;
	*field = (struct field){ tag >> 3, .has_bytes = wire == WIRE_BYTES };
	if (wire == WIRE_NUMBER)
		field->number = cursor_uleb(c);
	else if (wire == WIRE_BYTES)
		field->bytes = cursor_bytes(c, cursor_uleb(c));
	else if (wire == WIRE_FIXED64 || wire == WIRE_FIXED32)
		cursor_bytes(c, wire == WIRE_FIXED64 ? 8 : 4);
	else
		c->failed = true;
	r->damaged |= c->failed |= !field->id;
	return !c->failed;
}

static struct numbers numbers_of(struct reading *r, struct bytes message)
{
	struct numbers numbers = { 0 };
	struct field field;
	for (struct cursor c = cursor_over(message); next_field(r, &c, &field);)
		if (field.id < SMALL_FIELDS)
			numbers.at[field.id] = field.number;
	return numbers;
}

/* A repeated number comes singly or packed. One too many is enough to have the sample refused. */
static void add_numbers(struct reading *r, struct field field, number_list *list)
{
	struct cursor c = cursor_over(field.bytes);
	if (!field.has_bytes && list->count <= STACK_DEPTH_MAX)
		VEC_PUSH(list, field.number);
	while (cursor_left(&c) && list->count <= STACK_DEPTH_MAX)
		VEC_PUSH(list, cursor_uleb(&c));
	r->damaged |= c.failed;
}

static const char *string_of(struct reading *r, uint64_t number)
{
	r->damaged |= number >= r->strings.count;
	return number < r->strings.count ? r->strings.items[number] : "";
}

/* NULL for the empty string. */
static const char *optional_string(struct reading *r, uint64_t number)
{
	const char *text = string_of(r, number);
	return *text ? text : NULL;
}

static void add_string(struct reading *r, struct bytes text)
{
	struct strpool *pool = &r->sums->names.strings;
	const char *start = text.size ? (const char *)text.data : "";
	uint32_t number = strpool_number(pool, start, strnlen(start, text.size));
	VEC_PUSH(&r->strings, pool->strings.items[number]);
}

static struct error *read_parts(struct reading *r, struct bytes message)
{
	struct cursor c = cursor_over(message);
	size_t parts = 0;
	for (struct field field; next_field(r, &c, &field);) {
		if (++parts > SUMS_ENTRIES_MAX)
			return error_new(
				"as pprof, it may have %s samples, locations, functions and strings at most",
				figure_count(SUMS_ENTRIES_MAX).text);
		struct map *by_id = field.id == PPROF_MAPPING    ? &r->mappings
				    : field.id == PPROF_FUNCTION ? &r->functions
								 : NULL;
		struct numbers numbers = by_id || field.id == PPROF_SAMPLE_TYPE ? numbers_of(r, field.bytes)
										: (struct numbers){ 0 };
		if (by_id)
			*(struct numbers *)map_put(by_id, &numbers.at[PPROF_ID], NULL) = numbers;
		else if (field.id == PPROF_SAMPLE_TYPE && r->types.count <= TYPES_MAX)
			VEC_PUSH(&r->types, numbers);
		else if (field.id == PPROF_SAMPLE)
			VEC_PUSH(&r->samples, field.bytes);
		else if (field.id == PPROF_LOCATION)
			VEC_PUSH(&r->unplaced, field.bytes);
		else if (field.id == PPROF_PERIOD_TYPE)
			r->period_unit = numbers_of(r, field.bytes).at[PPROF_TYPE_UNIT];
		else if (field.id == PPROF_STRING)
			add_string(r, field.bytes);
		else if (field.id < SMALL_FIELDS)
			r->profile.at[field.id] = field.number;
	}
	if (r->damaged)
		return error_new("as pprof, it is cut or damaged at offset %zu", c.at);
	if (!r->types.count || r->types.count > TYPES_MAX || !r->strings.count)
		return error_new("as pprof, it has no strings, no types of value, or more than %d",
				 TYPES_MAX);
	return NULL;
}

static const struct module *module_of(struct reading *r, uint64_t id)
{
	const struct numbers *mapping = map_find(&r->mappings, &id) ?: &(struct numbers){ 0 };
	struct module module = { .path = string_of(r, mapping->at[PPROF_MAPPING_PATH]) };
	module.kind = strncmp(module.path, "[kernel.kallsyms]", strlen("[kernel.kallsyms]")) == 0
			      ? MODULE_KERNEL
			      : MODULE_UNKNOWN;
	return names_module(&r->sums->names, module);
}

static void add_frame(struct reading *r, frame_list *frames, struct frame frame, struct function function)
{
	frame.function = names_function(&r->sums->names, function, frame.address);
	VEC_PUSH(frames, names_frame(&r->sums->names, frame));
}

static struct error *count_levels(struct reading *r, size_t more)
{
	r->levels += more;
	if (r->levels <= SUMS_LEVELS_MAX)
		return NULL;
	return error_new("as pprof, its locations and samples may have %s frames together at most",
			 figure_count(SUMS_LEVELS_MAX).text);
}

static struct error *read_location(struct reading *r, struct bytes message)
{
	struct numbers location = numbers_of(r, message);
	const struct module *module = module_of(r, location.at[PPROF_LOCATION_MAPPING]);
	SCOPED(vec_drop) VEC(struct numbers) lines = { 0 };
	struct field field;
	for (struct cursor c = cursor_over(message); next_field(r, &c, &field);)
		if (field.id == PPROF_LOCATION_LINE && lines.count <= STACK_DEPTH_MAX)
			VEC_PUSH(&lines, numbers_of(r, field.bytes));
	TRY(count_levels(r, lines.count));

	frame_list *frames = map_put(&r->locations, &location.at[PPROF_ID], NULL);
	struct frame frame = { .address = location.at[PPROF_LOCATION_ADDRESS] };
	if (!lines.count)
		add_frame(r, frames, frame, (struct function){ .module = module });
	VEC_EACH(line, &lines) {
		const struct numbers *function = map_find(&r->functions, &line->at[PPROF_LINE_FUNCTION]);
		r->damaged |= !function;
		if (!function)
			break;
		frame.file = optional_string(r, function->at[PPROF_FUNCTION_FILE]);
		frame.line = line->at[PPROF_LINE_NUMBER];
		frame.inlined = line != VEC_LAST(&lines);
		add_frame(r, frames, frame,
			  (struct function){ .name = optional_string(r, function->at[PPROF_FUNCTION_NAME]),
					     .module = module });
	}
	return NULL;
}

static struct error *read_stack(struct reading *r, const number_list *ids, const struct stack **stack)
{
	for (size_t i = ids->count; i--;) {
		const frame_list *frames = map_find(&r->locations, &ids->items[i]);
		r->damaged |= !frames;
		size_t count = frames ? frames->count : 0;
		TRY(count_levels(r, count));
		while (count--)
			TRY(sums_call(r->sums, stack, frames->items[count]));
	}
	return NULL;
}

/* Time on the CPU gets sonde's own name for it, so that it reads as time and compares with a recording. */
static const char *counter_of(struct reading *r, const struct numbers *type)
{
	const char *name = string_of(r, type->at[PPROF_TYPE_NAME]),
		   *unit = string_of(r, type->at[PPROF_TYPE_UNIT]);
	SCOPED(memory_drop)
	char *whole = strcmp(unit, "count") == 0 ? xstrdup(name) : xasprintf("%s-%s", name, unit);
	return strpool_intern(&r->sums->names.strings,
			      strcmp(whole, "cpu-nanoseconds") == 0 ? "cpu-clock" : whole);
}

/* How many samples a value stands for. Unless the profile says, that is its size in periods. Go's pairs of
 * types, such as objects and bytes, come from the same samples, and the period is in the unit of only one. */
static uint64_t samples_behind(struct reading *r, const number_list *values, size_t i)
{
	size_t other = MIN(i ^ 1, values->count - 1);
	if (r->types.items[i].at[PPROF_TYPE_UNIT] != r->period_unit &&
	    r->types.items[other].at[PPROF_TYPE_UNIT] == r->period_unit)
		i = other;
	return values->items[i] / MAX(r->profile.at[PPROF_PERIOD], 1);
}

static struct error *add_values(struct reading *r, struct stack_sum sum, const number_list *values,
				const text_list *counters, size_t first)
{
	bool counted = values->count > 1 && strcmp(counters->items[0], "samples") == 0;
	for (size_t i = 0; i < values->count; i++) {
		if ((int64_t)values->items[i] < 0)
			return error_hint(
				error_new("it has negative values, as a difference of two profiles does"),
				"give the two profiles to sonde diff");
		sum.counter = counters->items[i];
		sum.weight = values->items[i];
		sum.count = counted ? values->items[0] : samples_behind(r, values, i);
		if (!sum.weight || (counted && i == 0))
			continue;
		TRY(sums_add(r->sums, sum));
		/* Counters are listed as they are first seen. */
		if (i == first) {
			*VEC_LAST(&r->sums->sums) = r->sums->sums.items[0];
			r->sums->sums.items[0] = sum;
		}
	}
	return NULL;
}

static struct error *read_sample(struct reading *r, struct bytes message, const text_list *counters,
				 size_t first)
{
	SCOPED(vec_drop) number_list ids = { 0 };
	SCOPED(vec_drop) number_list values = { 0 };
	struct stack_sum sum = { 0 };
	struct field field;
	for (struct cursor c = cursor_over(message); next_field(r, &c, &field);) {
		struct numbers label =
			field.id == PPROF_SAMPLE_LABEL ? numbers_of(r, field.bytes) : (struct numbers){ 0 };
		if (field.id == PPROF_SAMPLE_LOCATIONS || field.id == PPROF_SAMPLE_VALUES)
			add_numbers(r, field, field.id == PPROF_SAMPLE_VALUES ? &values : &ids);
		else if (strcmp(string_of(r, label.at[PPROF_LABEL_KEY]), "comm") == 0)
			sum.comm = string_of(r, label.at[PPROF_LABEL_TEXT]);
	}
	TRY(read_stack(r, &ids, &sum.stack));
	if (r->damaged || values.count != counters->count)
		return error_new("as pprof, a sample is damaged, or names a location, function or string "
				 "that is missing");
	return add_values(r, sum, &values, counters, first);
}

struct error *pprof_read(struct bytes message, struct sums *sums)
{
	SCOPED(reading_free)
	struct reading r = { sums, .mappings = MAP_OF(uint64_t, struct numbers),
			     .functions = MAP_OF(uint64_t, struct numbers),
			     .locations = MAP_OF(uint64_t, frame_list) };
	TRY(read_parts(&r, message));
	VEC_EACH(location, &r.unplaced)
		TRY(read_location(&r, *location));
	SCOPED(vec_drop) text_list counters = { 0 };
	size_t first = r.types.count - 1; /* The default type, unless one is named. */
	VEC_EACH(type, &r.types) {
		if (r.profile.at[PPROF_DEFAULT_TYPE] &&
		    type->at[PPROF_TYPE_NAME] == r.profile.at[PPROF_DEFAULT_TYPE])
			first = counters.count;
		VEC_PUSH(&counters, counter_of(&r, type));
	}
	VEC_EACH(sample, &r.samples)
		TRY(read_sample(&r, *sample, &counters, first));
	sums->importer.run.start_date = r.profile.at[PPROF_TIME] / SECOND;
	sums->length = r.profile.at[PPROF_DURATION];
	return NULL;
}
