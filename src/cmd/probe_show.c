/* Lists definitions, and the functions, lines and variables that new ones can use. */
#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

#include "cmd/probing.h"
#include "out/output.h"
#include "out/text.h"
#include "probe/flow.h"

void probing_warn(struct probing *probing)
{
	for (const char *text; probing->subject && (text = warnings_next(&probing->subject->warnings));)
		notice("%s", text);
}

static bool filter_takes(const char *filter, const char *name)
{
	SCOPED(memory_drop) char *copy = xstrdup(filter ? filter : "*");
	for (char *alternatives = copy, *terms; (terms = strsep(&alternatives, "|"));) {
		bool all = true;
		for (char *term; (term = strsep(&terms, "&"));) {
			term += strspn(term, " ");
			bool negated = *term == '!';
			term += strspn(term, "! ");
			term[strcspn(term, " ")] = 0;
			all &= (fnmatch(term, name, 0) == 0) != negated;
		}
		if (all)
			return true;
	}
	return false;
}

struct error *probing_list(struct probing *probing, const char *filter)
{
	SCOPED(store_close) struct probe_store store = { .folder = -1 };
	TRY(store_read(&store));
	probe_view_begin(&probing->view, "probes");
	VEC_EACH(definition, &store.each)
		if (filter_takes(filter, filter && strchr(filter, ':') ? definition->name
								       : strchr(definition->name, ':') + 1))
			probe_put_definition(&probing->view, definition, NULL);
	probe_view_end(&probing->view);
	return NULL;
}

struct error *probing_show_functions(struct probing *probing, const char *filter)
{
	SCOPED(vec_drop) text_list names = { 0 };
	TRY(subject_reopen(probing->home, &probing->subject));
	places_list_functions(probing->subject, "*", !probing->args->no_demangle, &names);
	if (!names.count)
		return subject_lacks_dwarf(probing->subject, "its functions, and no symbols");
	probe_view_begin(&probing->view, "functions");
	VEC_EACH(name, &names)
		if (filter_takes(filter ? filter : "!_*", *name))
			probe_put_function(&probing->view, *name);
	probe_view_end(&probing->view);
	return NULL;
}

static struct error *open_with_dwarf(struct probing *probing)
{
	struct probe_home home = probing->home;
	SCOPED(memory_drop)
	char *vmlinux = home.kind == HOME_KERNEL && !home.path ? subject_find_vmlinux() : NULL;
	return subject_reopen(vmlinux ? (struct probe_home){ HOME_KERNEL, .path = vmlinux } : home,
			      &probing->subject);
}

/* Cuts ":FIRST", ":FIRST-LAST" or ":FIRST+COUNT" off the end of `text`. */
static struct error *take_range(char *text, unsigned long *first, unsigned long *last)
{
	char *colon = strrchr(text, ':'), *end;
	*first = 0;
	*last = INT_MAX;
	if (!colon || !isdigit((unsigned char)colon[1]))
		return NULL;
	*first = strtoul(colon + 1, &end, 10);
	if (*end == '-')
		*last = strtoul(end + 1, &end, 10);
	else if (*end == '+')
		*last = *first + strtoul(end + 1, &end, 10) - 1;
	if (*end || *last < *first || *last > INT_MAX)
		return error_usage("'%s' is not a range of lines: write FIRST, FIRST-LAST or FIRST+COUNT",
				   colon + 1);
	*colon = 0;
	return NULL;
}

/* The last line with code is followed by the function's closing brace, unless it is that. */
static unsigned closing_line(const struct source_text *text, unsigned last)
{
	bool closed = last <= text->lines.count && last && text->lines.items[last - 1][0] == '}';
	for (unsigned line = last; !closed && line < text->lines.count; line++) {
		const char *next = text->lines.items[line];
		if (*next && !isspace((unsigned char)*next))
			return *next == '}' ? line + 1 : last;
	}
	return last;
}

static void listing_free(struct line_listing *listing)
{
	VEC_FREE(&listing->usable);
	VEC_FREE(&listing->text.lines);
}

struct error *probing_show_lines(struct probing *probing, const char *text)
{
	SCOPED(spec_free) struct probe_spec spec = { 0 };
	SCOPED(vec_drop) place_list entries = { 0 };
	SCOPED(listing_free) struct line_listing listing = { 0 };
	unsigned long first, last;
	char *point = arena_printf(&probing->arena, "%s", text);
	TRY(take_range(point, &first, &last));
	TRY(open_with_dwarf(probing));
	if (strchr(text_basename(point), '.') && !strchr(point, '@') &&
	    !subject_has_function(probing->subject, point)) {
		spec.file = point;
	} else {
		TRY(spec_parse(point, &spec));
		TRY(places_find(probing->subject, &spec, true, &entries));
	}
	TRY(lines_survey(probing->subject, &spec, &entries, &listing.range, &listing.usable));
	SCOPED(error_drop)
	struct error *err = source_text_read(listing.range.path, subject_owner(probing->subject),
					     &probing->args->sources, &probing->arena, &listing.text);
	if (err)
		notice("%s, so only numbers are shown; -s names the folder of the sources", err->message);
	listing.function = spec.function;
	listing.origin = spec.function ? listing.range.first : 0;
	listing.range.last = MIN(closing_line(&listing.text, listing.range.last), listing.origin + last);
	listing.range.first = MAX(listing.origin + first, 1);
	probe_view_begin(&probing->view, "lines");
	probe_put_lines(&probing->view, &listing);
	probe_view_end(&probing->view);
	return NULL;
}

static void show_variables_at(struct probing *probing, struct place *place)
{
	struct subject *subject = probing->subject;
	SCOPED(variables_free) struct variables shown = { 0 };
	flow_skip_prologue(subject, place);
	SCOPED(variables_free) struct variables all = variables_at(subject, place);
	if (place->kind >= PLACE_RETURN)
		all.each.count = 0;
	size_t locals = all.each.count;
	if (probing->args->externs)
		variables_add_globals(subject, place, NULL, &all);
	VEC_EACH(variable, &all.each)
		if (filter_takes(probing->args->filter, variable->name) &&
		    (variable >= all.each.items + locals ||
		     variable_is_available(subject, place, &all, variable)))
			VEC_PUSH(&shown.each, *variable);
	probe_put_variables(&probing->view, place, &shown);
}

struct error *probing_show_variables(struct probing *probing, const char *text)
{
	SCOPED(spec_free) struct probe_spec spec = { 0 };
	SCOPED(vec_drop) place_list places = { 0 };
	TRY(spec_parse(text, &spec));
	if (spec.arguments.count)
		return error_usage("-V takes a place, without arguments");
	TRY(open_with_dwarf(probing));
	TRY(places_find(probing->subject, &spec, !probing->args->no_inlines, &places));
	bool known = false;
	for (size_t i = 0; i < places.count && !known; i++) {
		SCOPED(variables_free)
		struct variables variables = variables_at(probing->subject, &places.items[i]);
		known = variables.known;
	}
	if (!known)
		return subject_lacks_dwarf(probing->subject,
					   arena_printf(&probing->arena, "the variables at %s", spec.point));
	probe_view_begin(&probing->view, "places");
	if (!probing->view.as_json)
		fprintf(probing->view.out, "Available variables at %s\n", spec.point);
	VEC_EACH(place, &places)
		show_variables_at(probing, place);
	probe_view_end(&probing->view);
	return NULL;
}
