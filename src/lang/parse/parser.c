#include "lang/parse/parser.h"

void node_append(struct node_list *list, struct node *node)
{
	*(list->last ? &list->last->next : &list->first) = node;
	list->last = node;
}

size_t node_count(const struct node *first)
{
	size_t count = 0;
	NODE_EACH(node, first)
		count++;
	return count;
}

static void fail_too_deep(struct parser *p, struct where where)
{
	unit_fail(p->unit, where, "the script nests more than %d levels deep", SCRIPT_DEPTH_MAX);
}

struct node *parser_node(struct parser *p, struct where start, struct node node)
{
	const struct node *lists[] = { node.a, node.b, node.c };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		NODE_EACH(child, lists[i])
			node.height = MAX(node.height, child->height + 1);
	node.where = where_between(start, p->last);
	if (node.height > SCRIPT_DEPTH_MAX)
		fail_too_deep(p, p->last);
	if (++p->nodes > SCRIPT_NODES_MAX)
		unit_fail(p->unit, start, "the script has more than %d terms", SCRIPT_NODES_MAX);
	return arena_copy(&p->unit->arena, &node, sizeof node);
}

struct node *parser_descend(struct parser *p, struct node *(*rule)(struct parser *))
{
	if (p->depth == SCRIPT_DEPTH_MAX) {
		fail_too_deep(p, p->token.where);
		return parser_node(p, parser_take(p).where, (struct node){ .kind = NODE_NUMBER });
	}
	p->depth++;
	struct node *node = rule(p);
	p->depth--;
	return node;
}

struct token parser_take(struct parser *p)
{
	struct token taken = p->token;
	p->last = taken.where;
	p->token = lexer_next(&p->lexer);
	return taken;
}

bool token_is(const struct token *token, const char *text)
{
	return (token->kind == TOKEN_SIGN || token->kind == TOKEN_NAME) && strcmp(token->text, text) == 0;
}

bool parser_accept(struct parser *p, const char *text)
{
	bool found = token_is(&p->token, text);
	if (found)
		parser_take(p);
	return found;
}

void parser_fail_expecting(struct parser *p, const char *what)
{
	if (p->token.kind == TOKEN_END)
		unit_fail(p->unit, p->token.where, "expected %s, but the script ends", what);
	else if (p->token.kind == TOKEN_STRING)
		unit_fail(p->unit, p->token.where, "expected %s, not a string", what);
	else
		unit_fail(p->unit, p->token.where, "expected %s, not '%.40s'", what, p->token.text);
	if (token_is(&p->token, "="))
		unit_hint(p->unit, "== compares; = assigns, and is a statement of its own");
	parser_take(p);
}

void parser_expect(struct parser *p, const char *text)
{
	if (!parser_accept(p, text))
		parser_fail_expecting(p, arena_printf(&p->unit->arena, "'%s'", text));
}

const char *parser_expect_name(struct parser *p, const char *what)
{
	if (p->token.kind != TOKEN_NAME)
		parser_fail_expecting(p, what);
	return parser_take(p).text;
}

bool parser_before(struct parser *p, const char *closing)
{
	if (p->token.kind != TOKEN_END && !token_is(&p->token, closing))
		return true;
	parser_expect(p, closing);
	return false;
}
