#include <errno.h>
#include <fnmatch.h>
#include <strings.h>

#include "lang/check/matchers.h"

static struct error *match_alone(struct match *match)
{
	match->hook.name = match->type;
	VEC_PUSH(&match->search->hooks, match->hook);
	return NULL;
}

static const struct probe_type {
	const char *name, *short_name;
	enum hook_kind kind;
	uint8_t least, most; /* Parts after the type. */
	const char *form;
	struct error *(*match)(struct match *match);
} probe_types[] = {
	{ "BEGIN", "", HOOK_BEGIN, 0, 0, "", match_alone },
	{ "END", "", HOOK_END, 0, 0, "", match_alone },
	{ "interval", "i", HOOK_INTERVAL, 1, 2, ":UNIT:COUNT, with s, ms, us or hz", match_timer },
	{ "profile", "p", HOOK_PROFILE, 1, 2, ":UNIT:COUNT, with hz, s, ms or us", match_timer },
	{ "software", "s", HOOK_SOFTWARE, 1, 2, ":EVENT[:COUNT]", match_counter },
	{ "hardware", "h", HOOK_HARDWARE, 1, 2, ":EVENT[:COUNT]", match_counter },
	{ "tracepoint", "t", HOOK_TRACEPOINT, 2, 2, ":SYSTEM:EVENT", match_tracepoint },
	{ "rawtracepoint", "rt", HOOK_RAW_TRACEPOINT, 1, 2, ":EVENT", match_raw_tracepoint },
	{ "fentry", "f", HOOK_FENTRY, 1, 2, ":[MODULE:]FUNCTION", match_fentry },
	{ "fexit", "fr", HOOK_FEXIT, 1, 2, ":[MODULE:]FUNCTION", match_fentry },
	{ "kprobe", "k", HOOK_KPROBE, 1, 2, ":[MODULE:]FUNCTION[+OFFSET]", match_kprobe },
	{ "kretprobe", "kr", HOOK_KRETPROBE, 1, 2, ":[MODULE:]FUNCTION", match_kprobe },
	{ "uprobe", "u", HOOK_UPROBE, 2, 3, ":FILE:FUNCTION[+OFFSET]", match_uprobe },
	{ "uretprobe", "ur", HOOK_URETPROBE, 2, 3, ":FILE:FUNCTION", match_uprobe },
	{ "usdt", "U", HOOK_USDT, 1, 3, ":FILE:[PROVIDER:]NAME", match_usdt },
	{ "kfunc", "", HOOK_FENTRY, 1, 2, ":[MODULE:]FUNCTION", match_fentry },
	{ "kretfunc", "", HOOK_FEXIT, 1, 2, ":[MODULE:]FUNCTION", match_fentry },
};

bool has_wildcard(const char *pattern)
{
	return strpbrk(pattern, "*?[") != NULL;
}

bool match_name(struct match *match, const char *pattern, const char *name)
{
	if (has_wildcard(pattern))
		return fnmatch(pattern, name, 0) == 0;
	if (match->nearest.typed)
		nearest_offer(&match->nearest, name);
	return strcmp(pattern, name) == 0;
}

struct hook *match_add(struct match *match, const char *format, ...)
{
	SCOPED(memory_drop) char *rest = FORMATTED(format);
	match->hook.name = arena_printf(match->arena, "%s:%s", match->type, rest);
	VEC_PUSH(&match->search->hooks, match->hook);
	return VEC_LAST(&match->search->hooks);
}

struct error *match_take_offset(struct match *match)
{
	const char *last = match_last(match), *plus = strrchr(last, '+');
	char *end = NULL;
	match->hook.offset = plus ? strtoull(plus + 1, &end, 0) : 0;
	if (!plus || end == plus + 1 || *end)
		return NULL;
	if (match->hook.kind == HOOK_KRETPROBE || match->hook.kind == HOOK_URETPROBE || has_wildcard(last))
		return error_new("an offset goes with neither a return probe nor a wildcard");
	match->parts[match->count - 1] = arena_strndup(match->arena, last, plus - last);
	return NULL;
}

static struct error *find_type(const char *name, const struct probe_type **out)
{
	struct nearest nearest = { .typed = name };
	for (*out = probe_types; *out < probe_types + COUNT_OF(probe_types); ++*out) {
		if (strcasecmp(name, (*out)->name) == 0 || (*name && strcmp(name, (*out)->short_name) == 0))
			return NULL;
		nearest_offer(&nearest, (*out)->name);
	}
	SCOPED(buffer_free) struct buffer hint = { 0 };
	nearest_text(&nearest, &hint);
	return error_hint(error_new("probes of type '%s' are not supported", name), "%s",
			  hint.size ? buffer_text(&hint) : "sonde bpf --help lists the types");
}

/* Matches again, this time keeping the near misses. */
static struct error *explain_no_match(const struct probe_type *type, struct match *match, const char *text)
{
	SCOPED(buffer_free) struct buffer hint = { 0 };
	match->nearest.typed = match_last(match);
	TRY(type->match(match));
	nearest_text(&match->nearest, &hint);
	if (!hint.size)
		buffer_printf(&hint, "sonde bpf -l '%s:*' lists what there is",
			      match->hook.path
				      ? arena_printf(match->arena, "%s:%s", type->name, match->hook.path)
				      : type->name);
	struct error *err = error_hint(error_new("nothing matches %s", text), "%s", buffer_text(&hint));
	err->code = ENOENT;
	return err;
}

/* The first of the parts is the type. */
static struct error *find(struct hook_search *search, const struct probe_type *type, struct where where,
			  const text_list *parts)
{
	struct match match = { search,
			       &search->unit->arena,
			       { type->kind, .where = where },
			       type->name,
			       .count = parts->count - 1 };
	if (match.count < type->least || match.count > type->most)
		return error_new("this probe is written %s%s", type->name, type->form);
	const char *text = type->name;
	for (size_t i = 0; i < match.count; i++) {
		match.parts[i] = parts->items[i + 1];
		match.hook.optional |= has_wildcard(match.parts[i]);
		text = arena_printf(match.arena, "%s:%s", text, match.parts[i]);
	}
	size_t before = search->hooks.count;
	struct match again = match;
	search->absent = (struct hook){ type->kind,    where, text, "", "", .optional = match.hook.optional,
					.absent = true };
	TRY(type->match(&match));
	return search->hooks.count > before || search->listing ? NULL : explain_no_match(type, &again, text);
}

struct error *hooks_find(struct hook_search *search, const struct node *pattern)
{
	SCOPED(vec_drop) text_list parts = { 0 };
	NODE_EACH(part, pattern->a)
		VEC_PUSH(&parts, part->text);
	const struct probe_type *type;
	TRY(find_type(pattern->a->text, &type));
	return find(search, type, pattern->where, &parts);
}

static struct error *list_type(struct hook_search *search, const char *pattern)
{
	SCOPED(vec_drop) text_list parts = { 0 };
	for (char *rest = arena_printf(&search->unit->arena, "%s", pattern); rest;)
		VEC_PUSH(&parts, strsep(&rest, ":"));
	const struct probe_type *type;
	TRY(find_type(arena_strndup(&search->unit->arena, pattern, strcspn(pattern, ":")), &type));
	while (parts.count <= type->least)
		VEC_PUSH(&parts, "*");
	return find(search, type, (struct where){ 0 }, &parts);
}

struct error *hooks_list(struct hook_search *search, const char *pattern)
{
	static const char *const everywhere[] = { "hardware", "software", "tracepoint", "rawtracepoint",
						  "fentry",   "kprobe",   "usdt" };
	search->listing = true;
	if (strchr(pattern, ':') && strcspn(pattern, "*?[") > strcspn(pattern, ":"))
		return list_type(search, pattern);
	/* A type that this kernel lacks has nothing to list. */
	for (size_t i = 0; i < COUNT_OF(everywhere); i++)
		error_ignore(list_type(search, everywhere[i]));
	size_t kept = 0;
	VEC_EACH(hook, &search->hooks)
		if (fnmatch(pattern, hook->name, 0) == 0 ||
		    strcmp(strrchr(hook->name, ':') + 1, pattern) == 0)
			search->hooks.items[kept++] = *hook;
	search->hooks.count = kept;
	return NULL;
}

void hook_search_free(struct hook_search *search)
{
	VEC_FREE(&search->hooks);
	VEC_FREE(&search->kernel_functions);
}
