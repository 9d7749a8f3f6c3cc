/* Maps, whose keys and values take their types from their uses. */
#include "lang/check/checker.h"

struct script_map *map_named(struct checker *c, const struct node *node)
{
	struct script_map **map =
		map_put(&c->map_names, &(uint64_t){ hash_bytes(node->text, strlen(node->text)) }, NULL);
	if (!*map) {
		*map = ARENA_NEW(c->arena, struct script_map);
		**map = (struct script_map){ node->text, .number = c->out->maps.count };
		VEC_PUSH(&c->out->maps, *map);
	}
	if ((*map)->number >= MAPS_MAX)
		fail_at(c, node, "a script may have %d maps", MAPS_MAX);
	return *map;
}

static bool require_known(struct checker *c, const struct node *node, const struct script_map *map)
{
	if (map->value && map->key)
		return true;
	fail_at(c, node, "nothing is ever assigned to %s", map->name);
	struct nearest nearest = { .typed = map->name };
	for (size_t i = 0; failure_is_shown(c) && i < c->out->maps.count; i++)
		if (c->out->maps.items[i]->value)
			nearest_offer(&nearest, c->out->maps.items[i]->name);
	unit_suggest(c->unit, &nearest);
	return false;
}

struct script_map *check_whole_map(struct checker *c, const struct node *node)
{
	if (node->kind != NODE_MAP || node->a) {
		fail_at(c, node, "a whole map is needed here, such as @name, with no key");
		return NULL;
	}
	struct script_map *map = map_named(c, node);
	return require_known(c, node, map) ? map : NULL;
}

static const char *key_text(struct checker *c, const struct type *key)
{
	return !key || key->kind == TYPE_VOID
		       ? "no key"
		       : arena_printf(c->arena, "the key %s", type_text(c->arena, key));
}

const struct expr *check_key(struct checker *c, const struct node *node, struct script_map *map,
			     const struct node *keys)
{
	unsigned failures = c->unit->failures;
	SCOPED(vec_drop) VEC(const struct expr *) items = { 0 };
	NODE_EACH(item, keys)
		VEC_PUSH(&items, check_value(c, item));
	const struct expr *key = !keys        ? make_sequence(c, NULL, 0)
				 : keys->next ? make_tuple(c, items.items, items.count)
					      : items.items[0];
	if (c->unit->failures != failures)
		return key;
	const struct type *type = map->key ? type_unify(c->arena, map->key, key->type) : key->type;
	if (!type)
		return fail_at(c, node, "%s has %s here, and %s elsewhere", map->name, key_text(c, key->type),
			       key_text(c, map->key));
	c->learnt |= type != map->key;
	map->key = type;
	return make_convert(c, key, type);
}

static const char *contents_text(struct checker *c, enum aggregate aggregate, const struct type *type)
{
	return aggregate ? arena_printf(c->arena, "%s()", aggregate_name(aggregate))
			 : type_text(c->arena, type);
}

bool learn_value(struct checker *c, const struct node *node, struct script_map *map, enum aggregate aggregate,
		 const struct type *type)
{
	const struct type *both = map->value ? type_unify(c->arena, map->value, type) : type;
	if (!both || (map->value && map->aggregate != aggregate)) {
		fail_at(c, node, "%s is given %s here, and %s elsewhere", map->name,
			contents_text(c, aggregate, type), contents_text(c, map->aggregate, map->value));
		if (map->aggregate && !aggregate)
			unit_hint(c->unit, "zero(%s) and clear(%s) reset it", map->name, map->name);
		return false;
	}
	c->learnt |= both != map->value;
	map->value = both;
	map->aggregate = aggregate;
	return true;
}

static const struct expr *lookup(struct checker *c, const struct node *node, const struct script_map *map,
				 const struct expr *key)
{
	if (map->aggregate >= AGGREGATE_STATS)
		return fail_at(c, node, "%s holds %s(), which can be printed but not read", map->name,
			       aggregate_name(map->aggregate));
	const struct type *type = map->value;
	if (type->kind == TYPE_INTEGER)
		type = type_integer(sizeof(uint64_t), type->is_signed);
	return make_expr(c, (struct expr){ EXPR_LOOKUP, type, key, .map = map });
}

const struct expr *check_lookup(struct checker *c, const struct node *node)
{
	struct script_map *map = map_named(c, node);
	const struct expr *key = check_key(c, node, map, node->a);
	return require_known(c, node, map) ? lookup(c, node, map, key) : make_number(c, 0, &type_int64);
}

static const struct expr *store(struct checker *c, const struct node *node, struct script_map *map,
				const struct expr *key, const struct expr *value, unsigned failures)
{
	if (c->unit->failures != failures || !learn_value(c, node, map, AGGREGATE_NONE, value->type))
		return value;
	map->stored = true;
	return make_expr(c, (struct expr){ EXPR_STORE, &type_void, key, make_convert(c, value, map->value),
					   .map = map });
}

/* Adding and subtracting are atomic, so that @n++ counts right on many CPUs. */
static const struct expr *add_to(struct checker *c, const struct node *node, struct script_map *map,
				 const struct expr *key, const struct expr *amount)
{
	if (!learn_value(c, node, map, AGGREGATE_NONE, &type_int64))
		return amount;
	const struct type *type = map->value;
	const struct expr *change = make_convert(c, amount, type);
	if (node->op == OP_SUBTRACT)
		change = make_with(c, OP_MULTIPLY, change, -1);
	const struct expr *former = make_expr(c, (struct expr){ EXPR_ADD, type, key, change, .map = map });
	/* Only ++ and -- can be used for their value. */
	return node->number || change->kind != EXPR_NUMBER ? former : make_binary(c, OP_ADD, former, change);
}

const struct expr *assign_map(struct checker *c, const struct node *assignment)
{
	const struct node *target = assignment->a;
	struct script_map *map = map_named(c, target);
	map->assigned = true;
	if (aggregate_called(assignment->b))
		return assign_aggregate(c, assignment);
	unsigned failures = c->unit->failures;
	const struct expr *key = check_key(c, target, map, target->a), *value = check_value(c, assignment->b);
	if (!assignment->op || c->unit->failures != failures)
		return store(c, assignment, map, key, value, failures);
	if ((assignment->op == OP_ADD || assignment->op == OP_SUBTRACT) &&
	    value->type->kind == TYPE_INTEGER && (!map->value || map->value->kind == TYPE_INTEGER))
		return add_to(c, assignment, map, key, value);
	if (!require_known(c, target, map))
		return value;

	const struct variable *held = hidden_variable(c, map->key);
	const struct expr *hold = make_assign(c, held, key);
	key = make_variable(c, held);
	value = apply_operator(c, assignment, lookup(c, target, map, key), value);
	return make_sequence(c, ITEMS(hold, store(c, assignment, map, key, value, failures)));
}

/* delete(@m[k]) and delete(@m, k) are the same. */
static const struct expr *check_entry(struct checker *c, const struct node *call, struct script_map **map)
{
	const struct node *name = call->a;
	if (name->kind != NODE_MAP || (name->a && name->next))
		return fail_at(c, name, "%s() takes a map and a key: @name[key], or @name, key", call->text);
	struct script_map *named = map_named(c, name);
	const struct expr *key = check_key(c, call, named, name->a ? name->a : name->next);
	*map = require_known(c, name, named) ? named : NULL;
	return key;
}

static const struct expr *delete_buckets(struct checker *c, const struct node *call,
					 const struct script_map *map, const struct expr *key)
{
	const struct variable *held = hidden_variable(c, map->key), *index = hidden_variable(c, &type_int64);
	const struct expr *bucket = make_variable(c, index);
	const struct expr *remove = make_expr(
		c, (struct expr){ EXPR_DELETE, &type_int64, make_variable(c, held), bucket, .map = map });
	const struct expr *turn =
		make_sequence(c, ITEMS(remove, make_assign(c, index, make_with(c, OP_ADD, bucket, 1))));
	return make_sequence(
		c, ITEMS(make_assign(c, held, key), make_assign(c, index, make_number(c, 0, &type_int64)),
			 make_while(c, call, make_with(c, OP_LESS, bucket, map->buckets.count), turn)));
}

const struct expr *check_delete(struct checker *c, const struct node *node)
{
	struct script_map *map = NULL;
	const struct expr *key = check_entry(c, node, &map);
	if (!map)
		return key;
	if (map_is_counter(map))
		return make_action(c, (struct action){ ACTION_CLEAR, .map = map }, NULL, 0);
	if (map->buckets.count)
		return delete_buckets(c, node, map, key);
	const struct expr *result = make_expr(c, (struct expr){ EXPR_DELETE, &type_int64, key, .map = map });
	return make_with(c, OP_EQUAL, make_convert(c, result, type_integer(sizeof(int32_t), true)), 0);
}

static bool require_keys(struct checker *c, const struct node *node, const struct script_map *map)
{
	if (map && (!map->key || map->key->kind == TYPE_VOID))
		fail_at(c, node, "%s has no keys", map->name);
	else if (map && map->buckets.count)
		fail_at(c, node, "%s holds histograms, which can be printed but not read", map->name);
	else
		return map;
	return false;
}

const struct expr *check_has_key(struct checker *c, const struct node *node)
{
	struct script_map *map = NULL;
	const struct expr *key = check_entry(c, node, &map);
	return require_keys(c, node, map)
		       ? make_expr(c, (struct expr){ EXPR_HAS_KEY, &type_int64, key, .map = map })
		       : make_number(c, 0, &type_int64);
}

const struct expr *check_length(struct checker *c, const struct node *node)
{
	const struct script_map *map = check_whole_map(c, node->a);
	const struct expr *zero = make_number(c, 0, &type_int64);
	if (!require_keys(c, node->a, map) || !room_for_loop(c, node))
		return zero;
	const struct variable *length = hidden_variable(c, &type_int64);
	const struct expr *so_far = make_variable(c, length);
	struct expr each = { EXPR_EACH, &type_void,
			     .b = make_assign(c, length, make_with(c, OP_ADD, so_far, 1)), .map = map,
			     .variable = hidden_variable(c, map->key) };
	return make_sequence(c, ITEMS(make_assign(c, length, zero), make_expr(c, each), so_far));
}

const struct expr *check_each(struct checker *c, const struct node *node)
{
	const struct script_map *map = check_whole_map(c, node->c);
	if (node->a->kind != NODE_VARIABLE)
		return fail_at(c, node->a, "a variable is needed here, as in for ($kv : @map)");
	if (!require_keys(c, node->c, map))
		return make_number(c, 0, &type_int64);
	const struct variable *held = hidden_variable(c, map->key);
	const struct expr *key = make_variable(c, held);
	const struct expr *pair = make_tuple(c, ITEMS(key, lookup(c, node->c, map, key)));
	struct variable *variable = hidden_variable(c, pair->type);
	if (!bind_variable(c, node->a, variable))
		return pair;
	const struct expr *loop = check_loop(c, node,
					     (struct expr){ EXPR_EACH, .b = make_assign(c, variable, pair),
							    .map = map, .variable = held });
	unbind_variable(c, node->a);
	return loop;
}
