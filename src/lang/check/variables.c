/* Scratch variables. Each belongs to its whole probe, and is zero until it is assigned. */
#include "lang/check/checker.h"

static uint64_t key_of(const char *name)
{
	return hash_bytes(name, strlen(name));
}

static struct variable *add_variable(struct checker *c, const char *name, const struct type *type)
{
	struct variable variable = { name, type, c->program->variables.count };
	VEC_PUSH(&c->program->variables, arena_copy(c->arena, &variable, sizeof variable));
	return *VEC_LAST(&c->program->variables);
}

struct variable *hidden_variable(struct checker *c, const struct type *type)
{
	return add_variable(c, NULL, type);
}

static struct variable *variable_named(const struct checker *c, const char *name)
{
	VEC_EACH(variable, &c->program->variables)
		if ((*variable)->name && strcmp((*variable)->name, name) == 0)
			return *variable;
	return NULL;
}

const struct expr *check_variable(struct checker *c, const struct node *node)
{
	const struct binding *binding = map_find(&c->scope, &(uint64_t){ key_of(node->text) });
	if (binding)
		return make_expr(c, (struct expr){ EXPR_VARIABLE,
						   type_is_number(binding->type) ? binding->type
										 : binding->variable->type,
						   .variable = binding->variable });
	const struct expr *failed = fail_at(c, node, "%s is read before it is assigned", node->text);
	struct nearest nearest = { .typed = node->text };
	MAP_EACH(const struct binding, other, &c->scope)
		if (failure_is_shown(c))
			nearest_offer(&nearest, other->name);
	unit_hint(c->unit, "a variable lives in one probe; a map, such as @%s, is shared by all",
		  node->text + 1);
	unit_suggest(c->unit, &nearest);
	return failed;
}

const struct expr *assign_variable(struct checker *c, const struct node *target, const struct expr *value)
{
	uint64_t key = key_of(target->text);
	const struct binding *bound = map_find(&c->scope, &key);
	struct variable *variable = bound ? bound->variable : variable_named(c, target->text);
	if (c->program->variables.count >= VARIABLES_MAX)
		return fail_at(c, target, "a probe may have %d variables", VARIABLES_MAX);
	if (!variable)
		variable = add_variable(c, target->text, value->type);
	const struct type *type = type_unify(c->arena, variable->type, value->type);
	if (!type)
		return fail_at(c, target, "%s holds %s, and cannot take %s", target->text,
			       type_text(c->arena, variable->type), type_text(c->arena, value->type));
	c->learnt |= type != variable->type && !type_is_number(type);
	variable->type = type;
	if (type_is_number(type))
		type = bound && value->type->kind != TYPE_POINTER
			       ? type_unify(c->arena, bound->type, value->type)
			       : value->type;
	*(struct binding *)map_put(&c->scope, &key, NULL) = (struct binding){ target->text, variable, type };
	return make_assign(c, variable, make_convert(c, value, type));
}

bool bind_variable(struct checker *c, const struct node *name, struct variable *variable)
{
	bool fresh;
	struct binding *binding = map_put(&c->scope, &(uint64_t){ key_of(name->text) }, &fresh);
	if (fresh)
		*binding = (struct binding){ name->text, variable, variable->type };
	else
		fail_at(c, name, "%s is already in use", name->text);
	return fresh;
}

void unbind_variable(struct checker *c, const struct node *name)
{
	map_remove(&c->scope, &(uint64_t){ key_of(name->text) });
}

void variables_begin_round(struct checker *c)
{
	size_t kept = 0;
	VEC_EACH(variable, &c->program->variables) {
		(*variable)->number = kept;
		if ((*variable)->name)
			c->program->variables.items[kept++] = *variable;
	}
	c->program->variables.count = kept;
	map_free(&c->scope);
}
