/* sonde list, and sonde perf list. */
#include <errno.h>
#include <fnmatch.h>

#include "cmd/command.h"
#include "out/json.h"
#include "out/output.h"
#include "out/text.h"
#include "probe/layout.h"
#include "source/perf/counter_family.h"

enum {
	NAME_COLUMNS = 50,
	DESCRIPTION_INDENT = 8,
};

struct list_args {
	bool all, verbose, no_descriptions, names_only, json;
};

struct listing {
	struct counter_visitor visitor;
	const struct list_args *args;
	bool as_perf;
	char **words;
	struct output out;
	struct json json;
	const struct counter_family *family;
	size_t shown, shown_of_family, absent;
};

/* perf's other names for the kinds. */
static bool names_family(const char *word, const struct counter_family *family)
{
	static const char *const others[][2] = { { "hardware", "hw" },
						 { "software", "sw" },
						 { "hwcache", "cache" } };
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (strcmp(word, others[i][0]) == 0)
			word = others[i][1];
	return strcmp(word, family->name) == 0;
}

static bool names_a_family(const char *word)
{
	for (const struct counter_family *const *family = counter_families; *family; family++)
		if (names_family(word, *family))
			return true;
	return false;
}

static bool matches(const char *word, const char *name)
{
	return name && (strpbrk(word, "*?[") ? fnmatch(word, name, FNM_CASEFOLD) == 0
					     : strcasestr(name, word) != NULL);
}

/* With no entry: whether any of the family's could be. */
static bool is_wanted(const struct listing *listing, const struct counter_entry *entry)
{
	for (char **word = listing->words; *word; word++)
		if (names_a_family(*word)
			    ? names_family(*word, listing->family)
			    : !entry || matches(*word, entry->name) || matches(*word, entry->other_name))
			return true;
	return !*listing->words;
}

static bool opens(const char *name)
{
	SCOPED(counters_free) struct counters parsed = { 0 };
	if (error_ignore(counters_parse(&(text_list){ &name, 1, 1 }, &parsed)))
		return false;
	struct perf_event_attr attr = { .size = sizeof attr, .disabled = 1 };
	parsed.each.items->modifiers.user = true;
	counter_select(parsed.each.items, &attr);
	SCOPED(fd_drop) int fd = perf_open(&attr, PERF_SELF, PERF_ANY);
	return fd >= 0 || !counter_is_absent(errno);
}

/* libpfm4 goes by the processor's model, even where a virtual machine hides its counters. */
static bool exists(const struct counter_family *family, const char *name)
{
	if (family == &pfm_family)
		return opens("cycles");
	return (family != &hardware_family && family != &cache_family) || opens(name);
}

static void describe(const struct listing *listing, const struct counter_entry *entry, struct buffer *into)
{
	SCOPED(layout_drop) struct layout *layout = NULL;
	if (listing->args->no_descriptions)
		return;
	buffer_printf(into, "%s", entry->description ?: "");
	if (!listing->args->verbose || listing->family != &tracepoint_family ||
	    error_ignore(layout_of_tracepoint(entry->name, &layout)))
		return;
	VEC_EACH(field, &layout->fields)
		if (!field->is_common)
			buffer_printf(into, "%s%s %s", into->size ? ", " : "", field->type, field->name);
}

static void put_json(struct listing *listing, const struct counter_entry *entry, const char *description,
		     bool present)
{
	struct json *json = &listing->json;
	json_object(json, NULL);
	json_string(json, "name", entry->name);
	json_string(json, "alias", entry->other_name);
	json_string(json, "kind", listing->family->name);
	json_bool(json, "supported", present);
	json_string(json, "description", *description ? description : NULL);
	json_object_end(json);
}

static void put_text(const struct listing *listing, const struct counter_entry *entry,
		     const char *description, bool present)
{
	FILE *out = listing->out.file;
	SCOPED(buffer_free) struct buffer names = { 0 };
	buffer_printf(&names, "%s%s%s%s", entry->name, entry->other_name ? " OR " : "",
		      entry->other_name ?: "", present ? "" : " (not supported)");
	if (!listing->shown_of_family && listing->shown)
		fputc('\n', out);
	fprintf(out, "  %-*s [%s]\n", NAME_COLUMNS, buffer_text(&names), listing->family->title);
	if (*description && (!listing->as_perf || listing->args->verbose || listing->family == &pfm_family)) {
		output_style(&listing->out, STYLE_DIM);
		fprintf(out, "%*s", DESCRIPTION_INDENT, "");
		text_wrap(out, description, DESCRIPTION_INDENT, listing->out.columns);
		output_style(&listing->out, STYLE_PLAIN);
	}
}

static void visit(struct counter_visitor *visitor, const struct counter_entry *entry)
{
	struct listing *listing = CONTAINER_OF(visitor, struct listing, visitor);
	SCOPED(buffer_free) struct buffer description = { 0 };
	if (!is_wanted(listing, entry))
		return;
	bool present = exists(listing->family, entry->name);
	if (!present && !listing->args->all) {
		listing->absent++;
		return;
	}
	describe(listing, entry, &description);
	if (listing->args->json)
		put_json(listing, entry, buffer_text(&description), present);
	else if (listing->args->names_only)
		fprintf(listing->out.file, "%s\n", entry->name);
	else
		put_text(listing, entry, buffer_text(&description), present);
	listing->shown++;
	listing->shown_of_family++;
}

static void list_family(struct listing *listing, const struct counter_family *family)
{
	listing->family = family;
	listing->shown_of_family = 0;
	if (!is_wanted(listing, NULL))
		return;
	SCOPED(error_drop) struct error *err = family->list ? family->list(&listing->visitor) : NULL;
	if (err)
		error_show(err);
	if (!family->list && !listing->args->json && !listing->args->names_only)
		visit(&listing->visitor,
		      &(struct counter_entry){ .name = family == &raw_family ? "rNNN"
									     : "mem:<addr>[/len][:access]" });
}

static struct error *run(struct invocation *call)
{
	struct listing listing = {
		{ visit }, call->args, call->alias != NULL, call->operands, .json.out = stdout
	};
	for (char **word = call->operands; *word; word++)
		if (**word == '-')
			return error_usage("options such as %s go before the patterns", *word);
	TRY(output_open(&listing.out, NULL, stdout));
	if (listing.args->json) {
		json_object(&listing.json, NULL);
		json_uint(&listing.json, "schema", 1);
		json_array(&listing.json, "events");
	}
	for (const struct counter_family *const *family = counter_families; *family; family++)
		list_family(&listing, *family);
	if (listing.args->json) {
		json_array_end(&listing.json);
		json_object_end(&listing.json);
	}
	fflush(stdout);
	if (listing.absent)
		notice("%zu hardware event%s that this machine cannot count %s left out; --all shows them",
		       listing.absent, plural(listing.absent), listing.absent == 1 ? "is" : "are");
	else if (!listing.shown)
		notice("no event matches");
	return NULL;
}

static const struct option_desc options[] = {
	{ 'a', "all", OPT_FLAG(struct list_args, all),
	  .help = "Also list the events that this machine cannot count" },
	{ 'v', "long-desc", OPT_FLAG(struct list_args, verbose),
	  .help = "Show the fields of tracepoints, for --filter" },
	{ 0, "no-desc", OPT_FLAG(struct list_args, no_descriptions), .help = "Leave out the descriptions" },
	{ 0, "raw-dump", OPT_FLAG(struct list_args, names_only), .help = "Print only the names" },
	{ 'j', "json", OPT_FLAG(struct list_args, json), .help = "Write JSON" },
	{ 0 },
};

const struct command list_command = {
	.name = "list",
	.operands = "[KIND | PATTERN]...",
	.summary = "List the events that this machine can count",
	.description = "Lists the names that -e takes. A KIND is hw, sw, cache, tool, pmu, pfm or "
		       "tracepoint. A PATTERN "
		       "is a part of a name, or a whole one with wildcards.",
	.options = options,
	.args_size = sizeof(struct list_args),
	.examples =
		(const struct example[]){
			{ "sonde list hw cache", "The generic hardware events that work here" },
			{ "sudo sonde list -v 'sched:*'", "The scheduler's tracepoints, with their fields" },
			{ "sonde list tlb", "Every event with tlb in its name" },
			{ 0 },
		},
	.run = run,
};

const struct alias perf_list_alias = {
	.tool = "perf",
	.verb = "list",
	.command = &list_command,
	.flags =
		(const struct alias_flag[]){
			{ 'v', "long-desc", "long-desc", NULL },
			{ 'j', "json", "json", NULL },
			{ 'd', "desc", NULL, NULL },
			{ 0 },
		},
};
