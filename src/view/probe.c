#include "view/probe.h"

#include <inttypes.h>

#include "out/text.h"
#include "sym/name.h"

enum {
	NAME_COLUMNS = 20
};

void probe_view_begin(struct probe_view *view, const char *key)
{
	view->json = (struct json){ .out = view->out };
	if (!view->as_json)
		return;
	json_object(&view->json, NULL);
	json_uint(&view->json, "schema", 1);
	json_array(&view->json, key);
}

void probe_view_end(struct probe_view *view)
{
	if (!view->as_json)
		return;
	json_array_end(&view->json);
	json_object_end(&view->json);
}

static void put_plan_json(struct json *json, const struct probe_plan *plan)
{
	json_uint(json, "places", plan->sites.count);
	json_array(json, "fields");
	VEC_EACH(field, &plan->fields)
		json_string(json, NULL, field->name);
	json_array_end(json);
}

static void put_sites(FILE *out, const struct probe_plan *plan)
{
	VEC_EACH(at, &plan->sites) {
		fputs("    at ", out);
		text_put(out, at->site.path ? text_basename(at->site.path) : at->site.function);
		fprintf(out, "+%#" PRIx64 "\n", at->site.offset);
	}
}

void probe_put_definition(struct probe_view *view, const struct probe_definition *definition,
			  const struct probe_plan *plan)
{
	int length = (int)strcspn(definition->text, " ");
	SCOPED(memory_drop) char *point = xasprintf("%.*s", length, definition->text);
	const char *arguments = definition->text + length + (definition->text[length] != 0);
	const char *path = definition->home.kind == HOME_KERNEL ? NULL : definition->home.path;
	if (view->as_json) {
		json_object(&view->json, NULL);
		json_string(&view->json, "name", definition->name);
		json_bool(&view->json, "kernel", definition->home.kind != HOME_FILE);
		json_string(&view->json, "module", path);
		json_string(&view->json, "place", point);
		json_string(&view->json, "arguments", arguments);
		if (plan)
			put_plan_json(&view->json, plan);
		return json_object_end(&view->json);
	}
	SCOPED(buffer_free) struct buffer line = { 0 };
	buffer_printf(&line, "  %-*s (on %s%s%s%s%s)", NAME_COLUMNS, definition->name, point,
		      path ? " in " : "", path ? path : "", *arguments ? " with " : "", arguments);
	if (plan && plan->sites.count > 1)
		buffer_printf(&line, " at %zu places", plan->sites.count);
	text_put(view->out, buffer_text(&line));
	fputc('\n', view->out);
	if (plan && view->verbose)
		put_sites(view->out, plan);
}

void probe_put_function(struct probe_view *view, const char *name)
{
	if (view->as_json)
		return json_string(&view->json, NULL, name);
	text_put(view->out, name);
	fputc('\n', view->out);
}

static void put_variable(struct probe_view *view, const struct variable *variable)
{
	SCOPED(buffer_free) struct buffer type = { 0 };
	type_reader(variable->type)->spell(variable->type, &type, 0);
	if (view->as_json) {
		json_object(&view->json, NULL);
		json_string(&view->json, "name", variable->name);
		json_string(&view->json, "type", buffer_text(&type));
		json_bool(&view->json, "parameter", variable->is_parameter);
		return json_object_end(&view->json);
	}
	fputs("\t\t", view->out);
	text_put(view->out, buffer_text(&type));
	fputc('\t', view->out);
	text_put(view->out, variable->name);
	fputc('\n', view->out);
}

void probe_put_variables(struct probe_view *view, const struct place *place,
			 const struct variables *variables)
{
	SCOPED(memory_drop) char *function = name_readable(place->symbol ? place->symbol->name : "");
	uint64_t offset = place->address - (place->symbol ? place->symbol->start : 0);
	if (view->as_json) {
		json_object(&view->json, NULL);
		json_string(&view->json, "function", function);
		json_uint(&view->json, "offset", offset);
		json_array(&view->json, "variables");
	} else {
		fputs("\t@<", view->out);
		text_put(view->out, function);
		fprintf(view->out, "+%" PRIu64 ">\n%s", offset,
			variables->each.count ? "" : "\t\t(No matched variables)\n");
	}
	VEC_EACH(variable, &variables->each)
		put_variable(view, variable);
	if (view->as_json) {
		json_array_end(&view->json);
		json_object_end(&view->json);
	}
}

static void put_line(struct probe_view *view, const struct line_listing *listing, unsigned line, bool usable)
{
	const char *text = line <= listing->text.lines.count ? listing->text.lines.items[line - 1] : NULL;
	if (view->as_json) {
		json_object(&view->json, NULL);
		json_string(&view->json, "file", listing->range.path);
		json_uint(&view->json, "line", line);
		json_uint(&view->json, "number", line - listing->origin);
		json_bool(&view->json, "usable", usable);
		json_string(&view->json, "text", text);
		return json_object_end(&view->json);
	}
	if (usable)
		fprintf(view->out, "%7u  ", line - listing->origin);
	else
		fprintf(view->out, "%9s", "");
	text_put(view->out, text ? text : "");
	fputc('\n', view->out);
}

void probe_put_lines(struct probe_view *view, const struct line_listing *listing)
{
	struct source_range range = listing->range;
	if (!view->as_json) {
		SCOPED(memory_drop)
		char *title =
			xasprintf("<%s%s%s:%u>", listing->function ? listing->function : "",
				  listing->function ? "@" : "", range.path, range.first - listing->origin);
		text_put(view->out, title);
		fputc('\n', view->out);
	}
	const unsigned *next = listing->usable.items, *end = next + listing->usable.count;
	for (unsigned line = MAX(range.first, 1); line <= range.last; line++) {
		while (next < end && *next < line)
			next++;
		bool usable = next < end && *next == line;
		if (usable || line <= listing->text.lines.count)
			put_line(view, listing, line, usable);
		else if (next == end)
			break;
	}
}
