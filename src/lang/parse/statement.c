#include "lang/parse/parser.h"

static struct node *parse_condition(struct parser *p)
{
	parser_expect(p, "(");
	struct node *condition = parse_expression(p);
	parser_expect(p, ")");
	return condition;
}

/* After the word "if". */
static struct node *parse_if(struct parser *p)
{
	struct where start = p->last;
	struct node node = { NODE_IF, .a = parse_condition(p) };
	node.b = parse_block(p);
	if (parser_accept(p, "else"))
		node.c = parser_accept(p, "if") ? parser_descend(p, parse_if) : parse_block(p);
	return parser_node(p, start, node);
}

static struct node *parse_loop(struct parser *p, enum node_kind kind)
{
	struct where start = p->last;
	struct node node = { .kind = kind };
	if (kind == NODE_FOR) {
		parser_expect(p, "(");
		if (p->token.kind != TOKEN_VARIABLE)
			parser_fail_expecting(p, "a variable, as in for ($kv : @map)");
		node.a = parse_expression(p);
		parser_expect(p, ":");
		node.c = parse_expression(p);
		parser_expect(p, ")");
	} else {
		node.a = parse_condition(p);
	}
	struct where head = where_between(start, p->last);
	node.b = parse_block(p);
	struct node *loop = parser_node(p, start, node);
	loop->where = head;
	return loop;
}

static struct node *parse_simple(struct parser *p)
{
	static const char *const jumps[] = { "break", "continue", "return" }; /* In the order of the nodes. */
	for (size_t i = 0; i < COUNT_OF(jumps); i++)
		if (parser_accept(p, jumps[i]))
			return parser_node(p, p->last, (struct node){ .kind = NODE_BREAK + i });
	parser_accept(p, "let");
	return parse_assignment(p);
}

static struct node *parse_statement(struct parser *p)
{
	if (parser_accept(p, "if"))
		return parse_if(p);
	if (parser_accept(p, "while"))
		return parse_loop(p, NODE_WHILE);
	if (parser_accept(p, "unroll"))
		return parse_loop(p, NODE_UNROLL);
	if (parser_accept(p, "for"))
		return parse_loop(p, NODE_FOR);
	if (token_is(&p->token, "{"))
		return parse_block(p);
	struct node *statement = parse_simple(p);
	if (!token_is(&p->token, "}") && !parser_accept(p, ";"))
		parser_fail_expecting(p, "';' or '}'");
	return statement;
}

static struct node *parse_braces(struct parser *p)
{
	struct where start = p->token.where;
	struct node_list statements = { 0 };
	parser_expect(p, "{");
	while (parser_before(p, "}"))
		if (!parser_accept(p, ";"))
			node_append(&statements, parse_statement(p));
	return parser_node(p, start, (struct node){ NODE_BLOCK, .a = statements.first });
}

struct node *parse_block(struct parser *p)
{
	return parser_descend(p, parse_braces);
}
