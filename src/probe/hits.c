#include "probe/hits.h"

#include <inttypes.h>
#include <traceevent/event-parse.h>

#include "os/guard.h"
#include "out/text.h"

enum {
	/* libtraceevent trusts a record's 16-bit offsets and sizes, so it gets a copy with room for any. */
	RECORD_ROOM = 3 << 16,
	ELEMENTS_MAX = 64,
};

struct hit_printer {
	struct tep_handle *parser;
	int size;
	struct trace_seq text;
	uint8_t record[RECORD_ROOM];
};

struct kernel_name {
	const char *function;
	uint64_t offset;
};

static char *find_function(void *context, unsigned long long *address, char **module)
{
	const struct hit_reader *reader = context;
	const struct kernel_name *name = map_find(&reader->functions, address);
	*module = NULL;
	*address -= name ? name->offset : 0;
	return name ? (char *)name->function : NULL;
}

static struct hit_kind *kind_named(struct hit_reader *reader, const char *name)
{
	size_t number = strpool_number(&reader->names, name, SIZE_MAX);
	if (number == reader->kinds.count)
		VEC_PUSH(&reader->kinds, { 0 });
	return &reader->kinds.items[number];
}

static const char *text_of(struct hit_reader *reader, struct bytes bytes)
{
	return arena_strndup(&reader->arena, bytes.size ? (const char *)bytes.data : "", bytes.size);
}

static void add_format(struct hit_reader *reader, const struct event *event)
{
	struct hit_kind *kind = kind_named(reader, event->format.counter);
	reader->name_width = MAX(reader->name_width, text_width(event->format.counter));
	kind->stacks = event->format.stacks;
	if (kind->layout || error_ignore(layout_parse(event->format.counter,
						      text_of(reader, event->format.text), &kind->layout)))
		return;
	tep_set_function_resolver(kind->layout->parser, find_function, reader);
	if (event->format.strings.size)
		tep_parse_printk_formats(kind->layout->parser, text_of(reader, event->format.strings));
}

void hit_reader_observe(struct hit_reader *reader, const struct event *event)
{
	if (!reader->functions.key_size)
		reader->functions = MAP_OF(uint64_t, struct kernel_name);
	if (event->kind == EVENT_FORMAT)
		add_format(reader, event);
	if (event->kind == EVENT_KERNEL_NAME)
		*(struct kernel_name *)map_put(&reader->functions, &event->kernel_name.address, NULL) =
			(struct kernel_name){ arena_printf(&reader->arena, "%s", event->kernel_name.function),
					      event->kernel_name.offset };
}

void hit_reader_free(struct hit_reader *reader)
{
	VEC_EACH(kind, &reader->kinds)
		layout_drop(&kind->layout);
	VEC_FREE(&reader->kinds);
	if (reader->printer)
		trace_seq_destroy(&reader->printer->text);
	free(reader->printer);
	strpool_free(&reader->names);
	map_free(&reader->functions);
	arena_free(&reader->arena);
}

const struct hit_kind *hit_kind_of(struct hit_reader *reader, const struct event *hit)
{
	return kind_named(reader, hit->sample.counter);
}

/* NULL unless every field lies within the record. */
static const struct layout *layout_for(struct hit_reader *reader, const struct event *hit)
{
	const struct layout *layout = hit_kind_of(reader, hit)->layout;
	if (!layout || hit->sample.record.size > UINT16_MAX)
		return NULL;
	VEC_EACH(field, &layout->fields)
		if ((uint64_t)field->offset + field->size > hit->sample.record.size)
			return NULL;
	return layout;
}

static void word_number(struct buffer *into, const struct layout_field *field, uint64_t number)
{
	if (field->is_float)
		buffer_printf(into, "%.*g", field->size == sizeof(float) ? 7 : 15,
			      layout_real(field, number));
	else if (field->is_pointer || field->is_hex)
		buffer_printf(into, "0x%" PRIx64, number);
	else
		buffer_printf(into, field->is_signed ? "%" PRId64 : "%" PRIu64, number);
}

static void word_value(struct buffer *into, const struct layout_field *field, struct field_value value)
{
	if (!value_is_there(value)) {
		buffer_printf(into, value.state == VALUE_FAULT ? "(fault)" : "(optimized out)");
	} else if (field->is_string) {
		SCOPED(memory_drop) char *text = layout_string(value);
		buffer_put(into, "\"", 1);
		text_escape(into, text);
		buffer_printf(into, "\"%s", value.state == VALUE_CUT ? "..." : "");
	} else if (field->element_size) {
		struct cursor c = cursor_over(value.bytes);
		buffer_put(into, "{", 1);
		for (int i = 0; i < ELEMENTS_MAX && cursor_left(&c) >= field->element_size; i++) {
			buffer_put(into, ",", i > 0);
			word_number(into, field, layout_next_number(field, &c));
		}
		buffer_printf(into, "%s}", cursor_left(&c) >= field->element_size ? ",..." : "");
	} else {
		word_number(into, field, value.number);
	}
}

static uint64_t number_named(const struct layout *layout, const char *name, struct bytes record)
{
	const struct layout_field *field = layout_find(layout, name);
	return field ? layout_value(layout, field, record).number : 0;
}

static void word_probe(const struct layout *layout, struct bytes record, struct buffer *into)
{
	if (layout_find(layout, PROBE_FIELD_CALLER))
		buffer_printf(into, "(%" PRIx64 " <- %" PRIx64 ")",
			      number_named(layout, PROBE_FIELD_FUNCTION, record),
			      number_named(layout, PROBE_FIELD_CALLER, record));
	else
		buffer_printf(into, "(%" PRIx64 ")", number_named(layout, PROBE_FIELD_IP, record));
	VEC_EACH(field, &layout->fields) {
		if (field->is_common || text_starts(field->name, PROBE_FIELD_PREFIX))
			continue;
		buffer_printf(into, " %s=", field->name);
		word_value(into, field, layout_value(layout, field, record));
	}
}

static void print(void *context)
{
	struct hit_printer *printer = context;
	tep_print_event(printer->parser, &printer->text,
			&(struct tep_record){ .data = printer->record, .size = printer->size }, "%s",
			TEP_PRINT_INFO);
}

/* Fails if the format is not understood, or if it divides by zero or reads astray with this record. */
static bool word_by_format(struct hit_reader *reader, const struct layout *layout, struct bytes record,
			   struct buffer *into)
{
	if (layout->event->flags & TEP_EVENT_FL_FAILED)
		return false;
	if (!reader->printer) {
		reader->printer = NEW(struct hit_printer);
		trace_seq_init(&reader->printer->text);
	}
	struct hit_printer *printer = reader->printer;
	memcpy(printer->record, record.data, record.size);
	/* The library finds the format by the id that begins the record. */
	memcpy(printer->record, &layout->event->id, sizeof(uint16_t));
	trace_seq_reset(&printer->text);
	printer->parser = layout->parser;
	printer->size = (int)record.size;
	bool printed = guard_run(print, printer);
	memset(printer->record, 0, record.size);
	if (!printed)
		return false;
	if (printer->text.len && printer->text.buffer[printer->text.len - 1] == '\n')
		printer->text.len--;
	trace_seq_terminate(&printer->text);
	text_escape(into, printer->text.buffer);
	return true;
}

static void list_fields(const struct layout *layout, struct bytes record, const char *sign,
			const char *separator, struct buffer *into)
{
	const char *before = "";
	VEC_EACH(field, &layout->fields) {
		if (field->is_common)
			continue;
		buffer_printf(into, "%s%s%s", before, field->name, sign);
		word_value(into, field, layout_value(layout, field, record));
		before = separator;
	}
}

static const char no_format[] = "[the format is missing or damaged]";

void hit_word(struct hit_reader *reader, const struct event *hit, struct buffer *into)
{
	const struct layout *layout = layout_for(reader, hit);
	if (!layout)
		buffer_printf(into, no_format);
	else if (layout->states)
		word_probe(layout, hit->sample.record, into);
	else if (!word_by_format(reader, layout, hit->sample.record, into))
		list_fields(layout, hit->sample.record, "=", " ", into);
}

void hit_list_fields(struct hit_reader *reader, const struct event *hit, struct buffer *into)
{
	const struct layout *layout = layout_for(reader, hit);
	if (layout)
		list_fields(layout, hit->sample.record, ": ", ", ", into);
	else
		buffer_printf(into, no_format);
}

/* An address is text, since one in the kernel does not fit the number type of most parsers. */
static void put_number(struct json *json, const char *key, const struct layout_field *field, uint64_t number)
{
	char address[24];
	snprintf(address, sizeof address, "0x%" PRIx64, number);
	if (field->is_pointer)
		json_string(json, key, address);
	else if (field->is_float)
		json_number(json, key, layout_real(field, number));
	else if (field->is_signed)
		json_int(json, key, (int64_t)number);
	else
		json_uint(json, key, number);
}

static void put_field(struct json *json, const struct layout_field *field, struct field_value value)
{
	if (!value_is_there(value)) {
		json_string(json, field->name, NULL);
	} else if (field->is_string) {
		SCOPED(memory_drop) char *text = layout_string(value);
		json_string(json, field->name, text);
	} else if (field->element_size) {
		json_array(json, field->name);
		for (struct cursor c = cursor_over(value.bytes); cursor_left(&c) >= field->element_size;)
			put_number(json, NULL, field, layout_next_number(field, &c));
		json_array_end(json);
	} else {
		put_number(json, field->name, field, value.number);
	}
}

void hit_put_json(struct hit_reader *reader, const struct event *hit, struct json *json)
{
	const struct layout *layout = layout_for(reader, hit);
	json_object(json, "fields");
	for (size_t i = 0; layout && i < layout->fields.count; i++) {
		const struct layout_field *field = &layout->fields.items[i];
		if (!field->is_common)
			put_field(json, field, layout_value(layout, field, hit->sample.record));
	}
	json_object_end(json);
	SCOPED(buffer_free) struct buffer text = { 0 };
	hit_word(reader, hit, &text);
	json_string(json, "text", buffer_text(&text));
}
