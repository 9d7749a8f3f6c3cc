/* The grammar of -e:
 *   list  = item {"," item}
 *   item  = event | "{" event {"," event} "}" [":" modifiers]
 *   event = name [":" modifiers] | name "/" terms "/" [modifiers] */
#include "base/nearest.h"
#include "out/text.h"
#include "source/perf/counter_family.h"

#define SPACES " \t\r\n"
#define MODIFIERS "ukhGHIDeWpP"

enum {
	PRECISION_MAX = 3
};

const struct counter_family *const counter_families[] = {
	&hardware_family,   &software_family,   &tool_family, &cache_family,
	&raw_family,        &breakpoint_family, &pmu_family,  &probe_family,
	&tracepoint_family, &pfm_family,        NULL,
};

struct counter *counters_add(struct counters *counters, const char *event, uint32_t type, uint64_t config)
{
	event = arena_printf(&counters->arena, "%s", event);
	VEC_PUSH(&counters->each, { .event = event, .type = type, .config = config, .scale = 1 });
	return VEC_LAST(&counters->each);
}

void counters_free(struct counters *counters)
{
	VEC_FREE(&counters->each);
	arena_free(&counters->arena);
}

static bool are_modifiers(const char *text)
{
	return !text[strspn(text, MODIFIERS)];
}

static struct error *bad_modifiers(const char *typed)
{
	return error_hint(
		error_usage("the event '%s' has an unknown modifier", typed),
		"the modifiers are u (user space), k (kernel), h, G, H, I, D, e, W and p (precise)");
}

static void modify(struct counter *counter, const char *letters)
{
	struct counter_modifiers *m = &counter->modifiers;
	bool *flags[] = { &m->user,     &m->kernel, &m->hypervisor, &m->guest, &m->host,
			  &m->not_idle, &m->pinned, &m->exclusive,  &m->weak };
	for (; *letters; letters++)
		if (*letters == 'p' || *letters == 'P')
			m->precision = *letters == 'P' ? PRECISION_MAX : MIN(m->precision + 1, PRECISION_MAX);
		else
			*flags[strcspn(MODIFIERS, (char[]){ *letters, 0 })] = true;
	counter_spell(counter);
}

static struct error *find(const char *name, struct counters *into)
{
	size_t before = into->each.count;
	for (const struct counter_family *const *at = counter_families; *at && into->each.count == before;
	     at++)
		TRY((*at)->find(name, into));
	return NULL;
}

struct search {
	struct counter_visitor visitor;
	struct nearest nearest;
};

static void offer(struct counter_visitor *visitor, const struct counter_entry *entry)
{
	struct nearest *nearest = &CONTAINER_OF(visitor, struct search, visitor)->nearest;
	nearest_offer(nearest, entry->name);
	if (entry->other_name)
		nearest_offer(nearest, entry->other_name);
}

static struct error *unknown_event(const char *name)
{
	SCOPED(buffer_free) struct buffer hint = { 0 };
	struct search search = { { offer }, { .typed = name } };
	for (const struct counter_family *const *at = counter_families; *at; at++)
		if ((*at)->list)
			error_ignore((*at)->list(&search.visitor));
	nearest_text(&search.nearest, &hint);
	return error_hint(error_usage("there is no event '%s'", name),
			  "%s%ssonde list shows this machine's events", buffer_text(&hint),
			  hint.size ? " " : "");
}

/* Only a breakpoint has a slash that opens no terms. */
static bool may_have_terms(const char *event)
{
	return !text_starts(event, "mem:");
}

static struct error *find_with_terms(const char *typed, struct counters *into, const char **modifiers)
{
	char *rest = arena_printf(&into->arena, "%s", typed);
	const char *name = strsep(&rest, "/"), *terms = strsep(&rest, "/");
	if (!rest)
		return error_usage("the event '%s' lacks its closing slash", typed);
	*modifiers = rest + (*rest == ':');
	if (!are_modifiers(*modifiers))
		return bad_modifiers(typed);
	size_t first = into->each.count;
	TRY(pmu_find(name, terms, into));
	if (into->each.count > first)
		return NULL;
	TRY(find(name, into));
	if (into->each.count == first)
		return error_hint(error_usage("this machine has no PMU or event '%s'", name),
				  "its PMUs are the folders in " PMU_FOLDER);
	for (size_t i = first; i < into->each.count; i++)
		TRY(pmu_apply_terms(NULL, terms, &into->each.items[i], &into->arena));
	return NULL;
}

static struct error *find_plain(const char *typed, struct counters *into, const char **modifiers)
{
	char *name = arena_printf(&into->arena, "%s", typed), *colon = strrchr(name, ':');
	*modifiers = "";
	if (colon && colon > name && are_modifiers(colon + 1)) {
		*modifiers = colon + 1;
		*colon = 0;
	}
	size_t first = into->each.count;
	if (colon && *colon) { /* "cycles:x" is no tracepoint. */
		const char *stem = arena_strndup(&into->arena, name, colon - name);
		TRY(hardware_family.find(stem, into));
		TRY(software_family.find(stem, into));
		if (into->each.count > first)
			return bad_modifiers(typed);
	}
	TRY(find(name, into));
	return into->each.count > first ? NULL : unknown_event(name);
}

static struct error *parse_event(const char *typed, struct counters *into)
{
	if (strlen(typed) > COUNTER_TEXT_MAX)
		return error_usage("an event's name may have at most %d characters", COUNTER_TEXT_MAX);
	size_t first = into->each.count;
	const char *modifiers = "";
	TRY(strchr(typed, '/') && may_have_terms(typed) ? find_with_terms(typed, into, &modifiers)
							: find_plain(typed, into, &modifiers));
	bool expanded = into->each.count > first + 1 || strpbrk(typed, "*?[");
	for (struct counter *at = into->each.items + first; at <= VEC_LAST(&into->each); at++) {
		counter_set_usual_unit(at);
		modify(at, modifiers);
		if (!at->label)
			at->label = arena_printf(&into->arena, "%s", expanded ? at->name : typed);
	}
	return NULL;
}

/* Takes the text up to the next comma or brace outside terms, without the spaces round it. */
static const char *take_word(const char **text, struct arena *arena)
{
	const char *start = *text + strspn(*text, SPACES), *end = start;
	for (bool in_terms = false; *end && (in_terms || !strchr(",{}", *end)); end++)
		in_terms ^= *end == '/' && may_have_terms(start);
	*text = end;
	while (end > start && strchr(SPACES, end[-1]))
		end--;
	return arena_strndup(arena, start, end - start);
}

/* `*text` is at the opening brace. */
static struct error *parse_group(const char **text, struct counters *into)
{
	const char *typed = *text;
	size_t first = into->each.count;
	do {
		++*text;
		const char *event = take_word(text, &into->arena);
		if (*event)
			TRY(parse_event(event, into));
	} while (**text == ',');
	if (**text != '}' || into->each.count == first)
		return error_hint(error_usage("'%s' is not a group of events", typed),
				  "write one as '{cycles,instructions}'; groups do not nest");
	++*text;
	const char *modifiers = take_word(text, &into->arena);
	if (*modifiers && (*modifiers++ != ':' || !are_modifiers(modifiers)))
		return bad_modifiers(typed);
	into->groups++;
	for (struct counter *at = into->each.items + first; at <= VEC_LAST(&into->each); at++) {
		at->group = into->groups;
		modify(at, modifiers);
	}
	return NULL;
}

static struct error *parse_list(const char *list, struct counters *into)
{
	size_t before = into->each.count;
	for (const char *text = list;; text++) {
		const char *word = take_word(&text, &into->arena);
		if (*text == '{') /* A word before it is the group's name, which nothing shows. */
			TRY(parse_group(&text, into));
		else if (*word)
			TRY(parse_event(word, into));
		if (*text != ',')
			return *text || into->each.count == before
				       ? error_usage("'%s' is not a list of events", list)
				       : NULL;
	}
}

static struct error *add_filter(const char *filter, struct counters *into, size_t first)
{
	bool any = false;
	for (size_t i = first; i < into->each.count; i++) {
		struct counter *counter = &into->each.items[i];
		if (!counter_is_point(counter))
			continue;
		counter->filter =
			counter->filter ? arena_printf(&into->arena, "(%s) && (%s)", counter->filter, filter)
					: arena_printf(&into->arena, "%s", filter);
		any = true;
	}
	return any ? NULL : error_usage("--filter must follow an -e that names a tracepoint or a probe");
}

struct error *counters_parse(const text_list *typed, struct counters *into)
{
	size_t first = into->each.count;
	VEC_EACH(item, typed) {
		if (text_starts(*item, COUNTER_FILTER_PREFIX)) {
			TRY(add_filter(*item + strlen(COUNTER_FILTER_PREFIX), into, first));
			continue;
		}
		first = into->each.count;
		TRY(parse_list(*item, into));
	}
	return NULL;
}
