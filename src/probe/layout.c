#include "probe/layout.h"

#include <traceevent/event-parse.h>

#include "probe/tracefs.h"

static enum field_place place_of(const struct tep_format_field *field)
{
	if (field->flags & TEP_FIELD_IS_RELATIVE)
		return PLACE_RELATIVE;
	return field->flags & TEP_FIELD_IS_DYNAMIC ? PLACE_DYNAMIC : PLACE_FIXED;
}

static void add_fields(struct layout *layout, const struct tep_format_field *field, bool common)
{
	for (; field; field = field->next) {
		bool array = field->flags & TEP_FIELD_IS_ARRAY;
		bool pointer = field->flags & TEP_FIELD_IS_POINTER;
		VEC_PUSH(&layout->fields,
			 (struct layout_field){
				 .name = field->name,
				 .type = field->type,
				 .offset = field->offset,
				 .size = field->size,
				 .element_size = array ? MAX(field->elementsize, 1) : 0,
				 .place = place_of(field),
				 .is_signed = field->flags & TEP_FIELD_IS_SIGNED,
				 .is_pointer = pointer,
				 /* The library calls an array of u8 a string too. */
				 .is_string = array && !pointer && strstr(field->type, "char") &&
					      !strstr(field->type, "unsigned"),
				 .is_common = common,
			 });
	}
}

struct error *layout_parse(const char *name, const char *format, struct layout **out)
{
	SCOPED(layout_drop) struct layout *layout = NEW(struct layout);
	SCOPED(memory_drop) char *system = xasprintf("%.*s", (int)strcspn(name, ":"), name);
	tep_set_loglevel(TEP_LOG_NONE);
	layout->parser = tep_alloc();
	if (layout->parser) {
		tep_set_long_size(layout->parser, sizeof(long));
		tep_parse_format(layout->parser, &layout->event, format, strlen(format), system);
	}
	/* A print format that is not understood leaves the fields usable. */
	if (!layout->event || !layout->event->format.common_fields)
		return error_new("the format of %s is damaged", name);
	add_fields(layout, layout->event->format.common_fields, true);
	add_fields(layout, layout->event->format.fields, false);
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

struct bytes layout_bytes(const struct layout_field *field, struct bytes record)
{
	struct cursor c = cursor_over(record);
	cursor_seek(&c, field->offset);
	if (field->place == PLACE_FIXED)
		return cursor_bytes(&c, field->size ? field->size : cursor_left(&c));
	size_t offset = cursor_u16(&c), size = cursor_u16(&c);
	cursor_seek(&c, field->place == PLACE_RELATIVE ? c.at + offset : offset);
	return cursor_bytes(&c, size);
}
