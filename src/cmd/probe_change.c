/* Adds and deletes definitions, in a store that the caller then saves. */
#include "cmd/probing.h"
#include "out/output.h"
#include "out/text.h"

static const char *default_group(struct probing *probing, struct arena *arena)
{
	if (probing->home.kind != HOME_FILE)
		return "probe";
	const char *file = text_basename(probing->home.path);
	return spec_make_name(arena, arena_printf(arena, "probe_%.*s", (int)strcspn(file, ".-+ "), file));
}

static const char *default_event(const struct probe_spec *spec, const struct probe_plan *plan,
				 struct arena *arena)
{
	const char *function = spec->function ? spec->function : plan->function;
	const char *name = spec_make_name(arena, function ? function : spec->point);
	if (spec->function && spec->line)
		return arena_printf(arena, "%s_L%u", name, spec->line);
	return *name ? name : "function";
}

static struct error *choose_name(struct probing *probing, struct probe_store *store,
				 const struct probe_spec *spec, const struct probe_plan *plan,
				 const char **name)
{
	struct arena *arena = &store->arena;
	const char *stem = *name =
		arena_printf(arena, "%s:%s%s", spec->group ? spec->group : default_group(probing, arena),
			     spec->event ? spec->event : default_event(spec, plan, arena),
			     spec->at_return ? "__return" : "");
	if (store_find(store, stem) && !probing->args->force)
		return error_hint(
			error_new("the probe %s exists already", stem),
			"delete it with -d, name this one as in NAME=%s, or add a numbered one with -f",
			spec->point);
	for (unsigned number = 1; store_find(store, *name); number++)
		*name = arena_printf(arena, "%s_%u", stem, number);
	return NULL;
}

/* The kernel bars some of its functions from probing, and tells only when asked. */
static struct error *try_in_kernel(const struct probe_plan *plan)
{
	SCOPED(probes_detach) attachments opened = { 0 };
	VEC_EACH(at, &plan->sites) {
		int fd = -1;
		if (at->site.path)
			return NULL;
		TRY(probe_open(&at->site, -1, &fd));
		VEC_PUSH(&opened, fd);
	}
	return NULL;
}

static struct error *add_one(struct probing *probing, struct probe_store *store,
			     const struct probe_spec *spec)
{
	struct probe_definition definition = {
		.home = probing->home,
		.text = arena_printf(&store->arena, "%s%s%s", spec->point, *spec->argument_text ? " " : "",
				     spec->argument_text),
		.no_inlines = probing->args->no_inlines,
	};
	SCOPED(plan_free) struct probe_plan plan = { 0 };
	TRY(plan_make(&definition, &probing->subject, &plan));
	probing_warn(probing);
	if (!probing->args->dry_run)
		TRY(try_in_kernel(&plan));
	TRY(choose_name(probing, store, spec, &plan, &definition.name));
	VEC_PUSH(&store->each, definition);
	probe_put_definition(&probing->view, &definition, &plan);
	return NULL;
}

/* A name as the parser reads it back. */
static void escape_name(struct buffer *into, const char *name)
{
	for (; *name; name++)
		buffer_printf(into, "%s%c", strchr("@+%;=\\", *name) ? "\\" : "", *name);
}

static struct error *add_match(struct probing *probing, struct probe_store *store,
			       const struct probe_spec *pattern, const char *function)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(spec_free) struct probe_spec spec = { 0 };
	escape_name(&text, function);
	buffer_printf(&text, "%s %s", pattern->point + strcspn(pattern->point, "@%+"),
		      pattern->argument_text);
	TRY(spec_parse(buffer_text(&text), &spec));
	spec.group = pattern->group;
	spec.event = pattern->event;
	return add_one(probing, store, &spec);
}

static struct error *add_matches(struct probing *probing, struct probe_store *store,
				 const struct probe_spec *spec)
{
	SCOPED(vec_drop) text_list names = { 0 };
	if (spec->line || spec->pattern)
		return error_usage("a line belongs to one function, so %s cannot have wildcards",
				   spec->function);
	TRY(subject_reopen(probing->home, &probing->subject));
	places_list_functions(probing->subject, spec->function, true, &names);
	if (names.count > probing->args->max_probes)
		return error_hint(error_new("%s matches %zu functions", spec->function, names.count),
				  "narrow it, or raise --max-probes");
	VEC_EACH(name, &names) /* The subject may give way to the kernel's vmlinux. */
		*name = arena_printf(&probing->arena, "%s", *name);
	size_t before = store->each.count;
	VEC_EACH(name, &names) {
		SCOPED(error_drop) struct error *err = add_match(probing, store, spec, *name);
		if (err && err->usage)
			return TAKE(err);
		if (err && !spec->file)
			notice("%s is left out: %s", *name, err->message);
	}
	return store->each.count > before
		       ? NULL
		       : error_new("no function that can be probed matches %s", spec->point);
}

struct error *probing_add(struct probing *probing, struct probe_store *store, const char *text)
{
	SCOPED(spec_free) struct probe_spec spec = { 0 };
	TRY(spec_parse(text, &spec));
	struct error *err = probing->args->dry_run ? NULL : probes_available(probing->home.kind != HOME_FILE);
	if (err)
		return probing->home.kind == HOME_FILE
			       ? err
			       : error_hint(err, "to probe a program, name it with -x FILE");
	return spec.function && strpbrk(spec.function, "*?[") ? add_matches(probing, store, &spec)
							      : add_one(probing, store, &spec);
}

struct error *probing_delete(struct probing *probing, struct probe_store *store, const char *pattern)
{
	size_t kept = 0, count = store->each.count;
	VEC_EACH(definition, &store->each) {
		if (!definition_matches(definition, pattern))
			store->each.items[kept++] = *definition;
		else if (probing->view.as_json)
			probe_put_definition(&probing->view, definition, NULL);
		else
			fprintf(probing->view.out, "Removed event: %s\n", definition->name);
	}
	store->each.count = kept;
	if (kept < count || strpbrk(pattern, "*?["))
		return NULL;
	return error_hint(error_new("there is no probe %s", pattern), "sonde probe -l lists them");
}
