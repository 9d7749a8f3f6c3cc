#include "view/checkup.h"

#include "out/json.h"
#include "out/text.h"

enum {
	SCHEMA = 1,
	MARK_COLUMNS = 8,
	TITLE_COLUMNS = 21,
	INDENT = MARK_COLUMNS + TITLE_COLUMNS,
};

static const struct mark {
	const char *word;
	enum style style;
} marks[] = {
	[SUPPORT_FULL] = { "yes", STYLE_GOOD },
	[SUPPORT_PARTIAL] = { "partly", STYLE_WARNING },
	[SUPPORT_NONE] = { "no", STYLE_BAD },
};

static void write_row(const struct output *out, enum support support, const char *title, const char *detail)
{
	output_style(out, marks[support].style);
	fprintf(out->file, "%-*s", MARK_COLUMNS, marks[support].word);
	output_style(out, STYLE_PLAIN);
	fprintf(out->file, "%-*s", *detail ? TITLE_COLUMNS : 0, title);
	text_wrap(out->file, detail, INDENT, out->columns);
}

static void write_heading(const struct output *out, const char *heading)
{
	output_style(out, STYLE_BOLD);
	fputs(heading, out->file);
	output_style(out, STYLE_PLAIN);
	fputc('\n', out->file);
}

void checkup_write_text(const struct checkup *checkup, const struct output *out)
{
	write_heading(out, "What works here");
	VEC_EACH(check, &checkup->checks) {
		write_row(out, check->works ? SUPPORT_FULL : SUPPORT_NONE, check->title, check->detail);
		if (!check->remedy)
			continue;
		SCOPED(memory_drop) char *remedy = xasprintf("Remedy: %s", check->remedy);
		fprintf(out->file, "%*s", INDENT, "");
		text_wrap(out->file, remedy, INDENT, out->columns);
	}
	write_heading(out, "\nWhich commands work");
	VEC_EACH(command, &checkup->commands) {
		SCOPED(buffer_free) struct buffer limits = { 0 };
		VEC_EACH(limit, &command->limits)
			buffer_printf(&limits, "%s%s", limits.size ? "; " : "", *limit);
		write_row(out, command->support, command->command, buffer_text(&limits));
	}
}

void checkup_write_json(const struct checkup *checkup, const struct output *out)
{
	struct json json = { .out = out->file };
	json_object(&json, NULL);
	json_uint(&json, "schema", SCHEMA);
	json_array(&json, "checks");
	VEC_EACH(check, &checkup->checks) {
		json_object(&json, NULL);
		json_string(&json, "id", check->id);
		json_bool(&json, "works", check->works);
		json_string(&json, "detail", check->detail);
		json_string(&json, "remedy", check->remedy);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_array(&json, "commands");
	VEC_EACH(command, &checkup->commands) {
		json_object(&json, NULL);
		json_string(&json, "command", command->command);
		json_string(&json, "works", marks[command->support].word);
		json_strings(&json, "limits", command->limits.items, command->limits.count);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_object_end(&json);
}
