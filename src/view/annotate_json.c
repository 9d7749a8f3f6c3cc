/* An annotation as JSON; docs/annotate.md describes it. */
#include <inttypes.h>

#include "view/annotate.h"
#include "view/wording.h"

static void put_cost(struct json *json, const char *key, struct cost cost, double percent)
{
	json_object(json, key);
	json_number(json, "share", percent / 100);
	json_uint(json, "weight", cost.weight);
	json_uint(json, "count", cost.count);
	json_object_end(json);
}

static void put_share(struct json *json, const struct annotation *annotation, struct listing_style style,
		      struct share share)
{
	put_cost(json, "self", share.self, listing_percent(annotation, style, share.self, true));
	put_cost(json, "total", share.total, listing_percent(annotation, style, share.total, false));
}

static void put_place(struct json *json, struct place place)
{
	json_string(json, "file", place.file);
	json_uint(json, "line", place.line);
}

/* A kernel address has more digits than most readers of JSON keep of a number. */
static void put_address(struct json *json, const char *key, const struct annotated_instruction *instruction)
{
	char text[24] = "";
	if (instruction)
		snprintf(text, sizeof text, "0x%" PRIx64, instruction->linked);
	json_string(json, key, instruction ? text : NULL);
}

static void put_instruction(struct json *json, const struct annotated_instruction *instruction)
{
	SCOPED(buffer_free) struct buffer bytes = { 0 };
	for (size_t i = 0; i < instruction->code.length; i++)
		buffer_printf(&bytes, "%02x", instruction->bytes[i]);
	put_address(json, "address", instruction);
	json_uint(json, "offset", instruction->offset);
	json_string(json, "bytes", bytes.size ? buffer_text(&bytes) : NULL);
	json_string(json, "text", bytes.size ? instruction->code.text : NULL);
	json_string(json, "target", instruction->target);
	put_address(json, "jump", instruction->jump);
	put_place(json, instruction->own);
	json_string(json, "inlined", instruction->inlined);
	json_string(json, "host", instruction->host);
}

void annotation_write_json(struct json *json, const struct annotation *annotation,
			   const struct annotating *how)
{
	const struct module *module = annotation->function->module;
	json_object(json, NULL);
	json_string(json, "function", annotation->function->name);
	json_string(json, "module", module->path);
	json_string(json, "build_id", module->build_id);
	json_string(json, "measure", measure_name(annotation->section.measure));
	json_string(json, "event", annotation->section.counter);
	json_string(json, "unit", section_unit(annotation->section, "nanoseconds", "events"));
	put_share(json, annotation, (struct listing_style){ .of_profile = true }, annotation->share);
	json_strings(json, "notes", annotation->notes.items, annotation->notes.count);

	json_array(json, "lines");
	for (size_t i = 0; i < annotation->lines.count && !how->no_source; i++) {
		const struct annotated_line *line = &annotation->lines.items[i];
		json_object(json, NULL);
		put_place(json, line->place);
		json_string(json, "text", line->text);
		put_share(json, annotation, how->style, line->share);
		json_object_end(json);
	}
	json_array_end(json);

	json_array(json, "instructions");
	for (size_t i = 0; i < annotation->instructions.count && !how->no_code; i++) {
		json_object(json, NULL);
		put_instruction(json, &annotation->instructions.items[i]);
		put_share(json, annotation, how->style, annotation->instructions.items[i].share);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
}
