/* Checks a whole script: its settings and types, then its probes' patterns, then their bodies. */
#include <errno.h>
#include <strings.h>

#include "lang/check/checker.h"
#include "out/text.h"

enum {
	ROUNDS_MAX = 16,
	LEFT_OUT_MAX = 100, /* Patterns that find nothing; each is a long search. */
};

static bool is_setting(const struct node *node, const char *name)
{
	const char *prefix = "bpftrace_";
	return strcasecmp(node->text + (strncasecmp(node->text, prefix, strlen(prefix)) ? 0 : strlen(prefix)),
			  name) == 0;
}

static void check_setting(struct checker *c, const struct node *node)
{
	struct script_settings *settings = &c->out->settings;
	if (is_setting(node, "max_strlen"))
		settings->string_bytes = check_constant(c, node->a, 2, STRING_BYTES_MAX);
	else if (is_setting(node, "max_map_keys"))
		settings->map_keys = check_constant(c, node->a, 1, MAP_KEYS_MAX);
	else if (is_setting(node, "max_probes"))
		settings->hooks_max = check_constant(c, node->a, 1, HOOKS_MAX);
	else if (is_setting(node, "max_cat_bytes"))
		settings->cat_bytes = check_constant(c, node->a, 1, INT32_MAX);
	else if (is_setting(node, "print_maps_on_exit"))
		settings->quiet_exit = !check_constant(c, node->a, 0, 1);
	else if (!is_setting(node, "stack_mode") || !stack_style_named(node->a, &settings->stack_style)) {
		fail_at(c, node, "sonde has no such setting");
		unit_hint(
			c->unit,
			"it has max_strlen, max_map_keys, max_probes, max_cat_bytes, print_maps_on_exit, and "
			"stack_mode, which is bpftrace, perf or raw");
	}
}

/* Kernels differ, so a list or a wildcard may name functions that are not there. If that leaves a probe with
 * no hook, its body is still checked, for what it says of the maps. */
static void find_probe_hooks(struct checker *c, struct hook_search *search, const struct node *probe)
{
	size_t first = search->hooks.count;
	NODE_EACH(pattern, probe->a) {
		SCOPED(error_drop) struct error *err = hooks_find(search, pattern);
		bool is_last_chance = !pattern->next && search->hooks.count == first;
		bool can_spare = (probe->a->next || search->absent.optional) &&
				 search->absent.kind >= HOOK_KPROBE && search->absent.kind != HOOK_USDT &&
				 (first || probe->next);
		if (err && err->code == ENOENT && (!is_last_chance || can_spare) &&
		    c->unit->warnings.count < LEFT_OUT_MAX)
			unit_warn(c->unit, pattern->where, "%s, so it is left out", err->message);
		else if (unit_adopt(c->unit, pattern->where, TAKE(err)))
			return;
		if (err && is_last_chance)
			VEC_PUSH(&search->hooks, search->absent);
		if (search->hooks.count > c->out->settings.hooks_max) {
			fail_at(c, pattern, "this makes %zu probes, and the limit is %ju",
				search->hooks.count, (uintmax_t)c->out->settings.hooks_max);
			unit_hint(c->unit,
				  "so many can slow the machine down; --max-probes raises the limit");
			return;
		}
	}
	for (size_t i = first; i < search->hooks.count; i++)
		search->hooks.items[i].optional |= probe->a->next != NULL;
}

/* Each kretprobe has a result of its own type, and the other kinds have arguments of their own. */
static bool can_share(const struct hook *a, const struct hook *b)
{
	return a->kind == b->kind &&
	       (a->kind == HOOK_KPROBE || a->kind == HOOK_UPROBE || a->kind == HOOK_URETPROBE) &&
	       strlen(a->name) < HOOK_NAME_BYTES && strlen(b->name) < HOOK_NAME_BYTES &&
	       strlen(a->function) < HOOK_NAME_BYTES && strlen(b->function) < HOOK_NAME_BYTES;
}

static void find_programs(struct checker *c, const struct node *items)
{
	struct checked *out = c->out;
	SCOPED(hook_search_free)
	struct hook_search search = { c->unit, c->catalog, out->settings.pid, out->settings.program,
				      .unsafe = out->settings.unsafe };
	for (const struct node *item = items; item && !c->unit->failures; item = item->next) {
		size_t first = search.hooks.count;
		if (item->kind == NODE_PROBE)
			find_probe_hooks(c, &search, item);
		for (size_t i = first; i < search.hooks.count; i++) {
			if (i == first || !can_share(&search.hooks.items[i - 1], &search.hooks.items[i]))
				VEC_PUSH(&out->programs, { .probe = item });
			VEC_LAST(&out->programs)->hook_count++;
		}
	}
	out->hooks = search.hooks;
	search.hooks = (hook_list){ 0 };
	const struct hook *next = out->hooks.items;
	VEC_EACH(program, &out->programs) {
		program->hooks = next;
		next += program->hook_count;
	}
}

static void check_program(struct checker *c, struct program *program)
{
	const struct node *probe = program->probe;
	c->program = program;
	c->hook = program->hooks;
	c->where = c->hook->where;
	variables_begin_round(c);
	const struct expr *test = probe->b ? check_condition(c, probe->b) : NULL;
	if (c->out->settings.pid && c->hook->kind > HOOK_INTERVAL) {
		const struct expr *is_target = make_with(c, OP_EQUAL, current_pid(c), c->out->settings.pid);
		test = test ? make_binary(c, OP_AND, is_target, test) : is_target;
	}
	program->body = check_any(c, probe->c);
	if (test)
		program->body =
			make_expr(c, (struct expr){ EXPR_CHOICE, &type_void, test, .b = program->body });
}

/* As in @n = @n + 1, a map's type may depend only on itself. */
static bool assume_numbers(const struct checked *out)
{
	bool assumed = false;
	VEC_EACH(each, &out->maps) {
		if ((*each)->assigned && !(*each)->value) {
			(*each)->value = &type_int64;
			assumed = true;
		}
	}
	return assumed;
}

static void check_round(struct checker *c)
{
	error_free(TAKE(c->unit->error));
	c->unit->failures = 0;
	c->learnt = false;
	c->nodes = 0;
	c->out->actions.count = 0;
	arena_free(&c->out->expressions);
	VEC_EACH(program, &c->out->programs)
		check_program(c, program);
}

static void check_programs(struct checker *c)
{
	for (int round = 0; round < ROUNDS_MAX; round++) {
		check_round(c);
		if (c->nodes > SCRIPT_NODES_MAX || (!c->learnt && !assume_numbers(c->out)))
			return;
	}
	unit_fail(c->unit, c->where, "the types of the maps depend on each other through more than %d steps",
		  ROUNDS_MAX);
}

void check_script(struct unit *unit, const struct node *items, struct checked *out)
{
	struct checker c = {
		unit,
		&unit->arena,
		out,
		&out->catalog,
		.map_names = MAP_OF(uint64_t, struct script_map *),
		.addresses = MAP_OF(uint64_t, uint64_t),
		.defined = MAP_OF(void *, struct type *),
		.scope = MAP_OF(uint64_t, struct binding),
		.done_clears = MAP_OF(void *, bool),
	};
	catalog_init(&out->catalog, &unit->arena);
	NODE_EACH(item, items) {
		if (item->kind == NODE_SETTING)
			check_setting(&c, item);
		else if (item->kind != NODE_PROBE && !unit->failures)
			check_definition(&c, item);
	}
	find_programs(&c, items);
	if (!unit->failures && !out->programs.count)
		unit_fail(unit, (struct where){ 0 }, "the script has no probe");
	if (!unit->failures)
		check_programs(&c);
	map_free(&c.map_names);
	map_free(&c.addresses);
	map_free(&c.defined);
	map_free(&c.scope);
	map_free(&c.done_clears);
}

void checked_free(struct checked *checked)
{
	VEC_EACH(program, &checked->programs)
		VEC_FREE(&program->variables);
	VEC_FREE(&checked->programs);
	VEC_FREE(&checked->hooks);
	VEC_FREE(&checked->maps);
	VEC_FREE(&checked->actions);
	catalog_free(&checked->catalog);
	arena_free(&checked->expressions);
}
