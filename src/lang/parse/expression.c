#include "lang/parse/parser.h"

#include "out/text.h"

/* C's, with a higher rank binding tighter. */
static const struct binary_sign {
	const char *sign;
	enum operator_kind op;
	int rank;
} binary_signs[] = {
	{ "*", OP_MULTIPLY, 10 }, { "/", OP_DIVIDE, 10 }, { "%", OP_REMAINDER, 10 }, { "+", OP_ADD, 9 },
	{ "-", OP_SUBTRACT, 9 },  { "<<", OP_LEFT, 8 },   { ">>", OP_RIGHT, 8 },     { "<", OP_LESS, 7 },
	{ "<=", OP_AT_MOST, 7 },  { ">", OP_GREATER, 7 }, { ">=", OP_AT_LEAST, 7 },  { "==", OP_EQUAL, 6 },
	{ "!=", OP_UNEQUAL, 6 },  { "&", OP_BIT_AND, 5 }, { "^", OP_BIT_XOR, 4 },    { "|", OP_BIT_OR, 3 },
	{ "&&", OP_AND, 2 },      { "||", OP_OR, 1 },
};

static struct node *parse_unary(struct parser *p);

static struct node *parse_list(struct parser *p, const char *closing)
{
	struct node_list list = { 0 };
	while (parser_before(p, closing)) {
		if (list.first && !parser_accept(p, ","))
			parser_fail_expecting(p, arena_printf(&p->unit->arena, "',' or '%s'", closing));
		node_append(&list, parse_expression(p));
	}
	return list.first;
}

/* Whether a type and then a closing parenthesis come next. The parser does not know the kernel's typedefs, so
 * a lone name is taken for one where nothing else would make sense. */
static bool type_follows(const struct parser *p)
{
	if (token_begins_type(&p->token))
		return true;
	if (p->token.kind != TOKEN_NAME)
		return false;
	struct lexer ahead = p->lexer;
	struct token next = lexer_next(&ahead);
	bool pointer = token_is(&next, "*");
	while (token_is(&next, "*"))
		next = lexer_next(&ahead);
	if (!token_is(&next, ")"))
		return false;
	next = lexer_next(&ahead);
	size_t length = strlen(p->token.text);
	return pointer || (length > 2 && strcmp(p->token.text + length - 2, "_t") == 0) ||
	       (next.kind != TOKEN_SIGN && next.kind != TOKEN_END) || token_is(&next, "(");
}

static struct node *parse_call(struct parser *p, struct token name)
{
	struct node call = { NODE_CALL, .text = name.text };
	bool of_type = token_is(&name, "sizeof") || token_is(&name, "offsetof");
	if (of_type && token_begins_type(&p->token)) {
		call.a = parse_type(p);
		parser_accept(p, ",");
		call.a->next = parse_list(p, ")");
	} else {
		call.a = parse_list(p, ")");
	}
	return parser_node(p, name.where, call);
}

static struct node *parse_parenthesis(struct parser *p, struct where start)
{
	if (type_follows(p)) {
		struct node *type = parse_type(p);
		parser_expect(p, ")");
		struct node *operand = parser_descend(p, parse_unary);
		return parser_node(p, start, (struct node){ NODE_CAST, .a = operand, .b = type });
	}
	struct node *first = parse_expression(p);
	if (!parser_accept(p, ",")) {
		parser_expect(p, ")");
		first->where = where_between(start, p->last);
		return first;
	}
	first->next = parse_list(p, ")");
	return parser_node(p, start, (struct node){ NODE_TUPLE, .a = first });
}

static struct node *parse_primary(struct parser *p)
{
	static const enum node_kind kinds[TOKEN_SIGN + 1] = {
		[TOKEN_STRING] = NODE_STRING,       [TOKEN_NAME] = NODE_NAME,
		[TOKEN_VARIABLE] = NODE_VARIABLE,   [TOKEN_MAP] = NODE_MAP,
		[TOKEN_PARAMETER] = NODE_PARAMETER,
	};
	if (parser_accept(p, "("))
		return parse_parenthesis(p, p->last);
	if (p->token.kind == TOKEN_SIGN || p->token.kind == TOKEN_END)
		parser_fail_expecting(p, "a value");
	struct token token = parser_take(p);
	struct node node = { kinds[token.kind], .text = token.text, .number = token.number };
	if (token.kind == TOKEN_NAME && parser_accept(p, "("))
		return parse_call(p, token);
	if (token.kind == TOKEN_MAP && parser_accept(p, "[")) {
		if (token_is(&p->token, "]"))
			parser_fail_expecting(p, "a key");
		node.a = parse_list(p, "]");
	}
	return parser_node(p, token.where, node);
}

/* ++ or --, which was the last token or the first. */
static struct node step_of(struct parser *p, struct node *target, struct token sign, bool gives_former)
{
	return (struct node){ NODE_ASSIGN, token_is(&sign, "++") ? OP_ADD : OP_SUBTRACT, .a = target,
			      .b = parser_node(p, sign.where, (struct node){ NODE_NUMBER, .number = 1 }),
			      .number = gives_former };
}

static struct node *parse_postfix(struct parser *p)
{
	struct node *node = parse_primary(p);
	for (;;) {
		struct node outer = { .a = node };
		if (parser_accept(p, ".") || parser_accept(p, "->")) {
			outer.kind = p->token.kind == TOKEN_NUMBER ? NODE_ELEMENT : NODE_FIELD;
			if (outer.kind == NODE_ELEMENT)
				outer.number = parser_take(p).number;
			else
				outer.text = parser_expect_name(p, "a field's name");
		} else if (parser_accept(p, "[")) {
			outer.kind = NODE_INDEX;
			outer.b = parse_expression(p);
			parser_expect(p, "]");
		} else if (token_is(&p->token, "++") || token_is(&p->token, "--")) {
			outer = step_of(p, node, parser_take(p), true);
		} else {
			return node;
		}
		node = parser_node(p, node->where, outer);
	}
}

static struct node *parse_unary(struct parser *p)
{
	static const char *const signs[] = { "!", "~", "-", "*" }; /* In the order of the operators. */
	struct token sign = p->token;
	if (parser_accept(p, "++") || parser_accept(p, "--"))
		return parser_node(p, sign.where, step_of(p, parser_descend(p, parse_unary), sign, false));
	if (parser_accept(p, "+"))
		return parser_descend(p, parse_unary);
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (parser_accept(p, signs[i]))
			return parser_node(
				p, sign.where,
				(struct node){ NODE_UNARY, OP_NOT + i, .a = parser_descend(p, parse_unary) });
	return parse_postfix(p);
}

static const struct binary_sign *binary_sign_of(const struct parser *p)
{
	if (token_is(&p->token, "/")) {
		/* Before a block, it ends a predicate. */
		struct lexer ahead = p->lexer;
		struct token next = lexer_next(&ahead);
		if (token_is(&next, "{"))
			return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(binary_signs); i++)
		if (token_is(&p->token, binary_signs[i].sign))
			return &binary_signs[i];
	return NULL;
}

static struct node *parse_binary(struct parser *p, int above)
{
	struct node *left = parse_unary(p);
	for (const struct binary_sign *sign; (sign = binary_sign_of(p)) && sign->rank > above;) {
		parser_take(p);
		struct node *right = parse_binary(p, sign->rank);
		left = parser_node(p, left->where,
				   (struct node){ NODE_BINARY, sign->op, .a = left, .b = right });
	}
	return left;
}

static struct node *parse_choice(struct parser *p)
{
	struct node choice = { NODE_CHOICE, .a = parse_binary(p, 0) };
	if (!parser_accept(p, "?"))
		return choice.a;
	choice.b = parse_expression(p);
	parser_expect(p, ":");
	choice.c = parse_expression(p);
	return parser_node(p, choice.a->where, choice);
}

struct node *parse_expression(struct parser *p)
{
	return parser_descend(p, parse_choice);
}

struct node *parse_assignment(struct parser *p)
{
	struct node assignment = { NODE_ASSIGN, .a = parse_expression(p) };
	const char *text = p->token.kind == TOKEN_SIGN ? p->token.text : "";
	for (const struct binary_sign *sign = binary_signs; sign < binary_signs + COUNT_OF(binary_signs);
	     sign++)
		if (text_starts(text, sign->sign) && strcmp(text + strlen(sign->sign), "=") == 0)
			assignment.op = sign->op;
	if (!assignment.op && !token_is(&p->token, "="))
		return assignment.a;
	parser_take(p);
	assignment.b = parse_expression(p);
	return parser_node(p, assignment.a->where, assignment);
}
