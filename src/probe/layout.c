#include "probe/layout.h"

#include <ctype.h>
#include <limits.h>
#include <traceevent/event-parse.h>

#include "os/guard.h"
#include "out/text.h"
#include "probe/tracefs.h"

static enum field_place place_of(const struct tep_format_field *field)
{
	if (field->flags & TEP_FIELD_IS_RELATIVE)
		return PLACE_RELATIVE;
	return field->flags & TEP_FIELD_IS_DYNAMIC ? PLACE_DYNAMIC : PLACE_FIXED;
}

static bool is_probe_type(const char *type, char letter)
{
	return type[0] == letter && isdigit(type[1]);
}

/* An array of anything wider than a number is taken as bytes. */
static uint32_t element_size_of(const struct tep_format_field *field)
{
	if (!(field->flags & TEP_FIELD_IS_ARRAY) && field->size && (size_t)field->size <= sizeof(uint64_t))
		return 0;
	bool usable = field->elementsize && field->elementsize <= sizeof(uint64_t);
	return usable ? field->elementsize : 1;
}

static void add_fields(struct layout *layout, const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		struct layout_field made = {
			.name = field->name,
			.type = field->type,
			.offset = field->offset,
			.size = field->size,
			.element_size = element_size_of(field),
			.place = place_of(field),
			.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
			.is_pointer = field->flags & TEP_FIELD_IS_POINTER,
			.is_hex = is_probe_type(field->type, 'x'),
			.is_float = is_probe_type(field->type, 'f'),
			.is_common = text_starts(field->name, "common_"),
		};
		/* The library calls an array of u8 a string too. */
		made.is_string = made.element_size == 1 && strstr(field->type, "char") &&
				 !strstr(field->type, "unsigned");
		VEC_PUSH(&layout->fields, made);
	}
}

static void number_arguments(struct layout *layout)
{
	uint32_t count = 0;
	layout->states = layout_find(layout, PROBE_FIELD_STATES);
	VEC_EACH(field, &layout->fields)
		if (layout->states && !field->is_common && !text_starts(field->name, PROBE_FIELD_PREFIX))
			field->argument = ++count;
}

struct parsing {
	struct layout *layout;
	const char *format, *system;
};

static void parse(void *context)
{
	const struct parsing *p = context;
	tep_set_long_size(p->layout->parser, sizeof(long));
	tep_parse_format(p->layout->parser, &p->layout->event, p->format, strlen(p->format), p->system);
}

struct error *layout_parse(const char *name, const char *format, struct layout **out)
{
	SCOPED(layout_drop) struct layout *layout = NEW(struct layout);
	SCOPED(memory_drop) char *system = xasprintf("%.*s", (int)strcspn(name, ":"), name);
	tep_set_loglevel(TEP_LOG_NONE);
	layout->parser = tep_alloc();
	if (layout->parser && !guard_run(parse, &(struct parsing){ layout, format, system }))
		*layout = (struct layout){ 0 }; /* What it had begun cannot be freed. */
	/* A print format that is not understood leaves the fields usable. */
	if (!layout->event || !layout->event->format.common_fields)
		return error_new("the format of %s is damaged", name);
	add_fields(layout, layout->event->format.common_fields);
	add_fields(layout, layout->event->format.fields);
	number_arguments(layout);
	*out = TAKE(layout);
	return NULL;
}

struct error *layout_of_tracepoint(const char *name, struct layout **out)
{
	SCOPED(buffer_free) struct buffer format = { 0 };
	TRY(tracepoint_format(name, &format));
	return layout_parse(name, buffer_text(&format), out);
}

void layout_drop(struct layout **owner)
{
	struct layout *layout = TAKE(*owner);
	if (!layout)
		return;
	tep_free(layout->parser);
	VEC_FREE(&layout->fields);
	free(layout);
}

const struct layout_field *layout_find(const struct layout *layout, const char *name)
{
	VEC_EACH(field, &layout->fields)
		if (strcmp(field->name, name) == 0)
			return field;
	return NULL;
}

/* A field's bytes, which for a dynamic array are its elements. Empty if they are not within `record`. */
static struct bytes layout_bytes(const struct layout_field *field, struct bytes record)
{
	struct cursor c = cursor_over(record);
	cursor_seek(&c, field->offset);
	if (field->place == PLACE_FIXED)
		return cursor_bytes(&c, field->size ? field->size : cursor_left(&c));
	size_t offset = cursor_u16(&c), size = cursor_u16(&c);
	cursor_seek(&c, field->place == PLACE_RELATIVE ? c.at + offset : offset);
	return cursor_bytes(&c, size);
}

uint64_t layout_next_number(const struct layout_field *field, struct cursor *elements)
{
	size_t size = MAX(field->element_size ? field->element_size : field->size, 1);
	uint64_t number = cursor_uint(elements, size), sign = 1ULL << (size * CHAR_BIT - 1);
	return field->is_signed ? (number ^ sign) - sign : number;
}

struct field_value layout_value(const struct layout *layout, const struct layout_field *field,
				struct bytes record)
{
	struct field_value value = { .bytes = layout_bytes(field, record) };
	struct cursor c = cursor_over(value.bytes);
	if (!field->element_size)
		value.number = layout_next_number(field, &c);
	if (field->argument && field->argument <= FETCH_ARGUMENTS_MAX) {
		struct cursor states = cursor_over(layout_bytes(layout->states, record));
		value.state =
			cursor_u64(&states) >> (field->argument - 1) * VALUE_STATE_BITS & VALUE_STATE_MASK;
	}
	return value;
}

double layout_real(const struct layout_field *field, uint64_t number)
{
	union {
		uint64_t bits;
		float narrow;
		double wide;
	} real = { number };
	return field->size == sizeof(float) ? real.narrow : real.wide;
}

char *layout_string(struct field_value value)
{
	return xasprintf("%.*s", (int)value.bytes.size,
			 value.bytes.size ? (const char *)value.bytes.data : "");
}
