/* C's types, in casts and in the definitions of structs, unions, enums and typedefs. */
#include "lang/parse/parser.h"

static const char *const tags[] = { "struct", "union", "enum", NULL }; /* In the order of the enum. */
static const char *const qualifiers[] = { "const", "volatile", "restrict", "__user", "__rcu", NULL };
static const char *const integer_words[] = { "unsigned", "signed", "char", "short", "int", "long", NULL };
static const char *const plain_types[] = { "int8",  "uint8",  "int16", "uint16", "int32", "uint32",
					   "int64", "uint64", "void",  "bool",   NULL };

/* Counts from 1; 0 if it is none of them. */
static int word_number(const struct token *token, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (token_is(token, words[i]))
			return i + 1;
	return 0;
}

bool token_begins_type(const struct token *token)
{
	return word_number(token, tags) || word_number(token, qualifiers) ||
	       word_number(token, integer_words) || word_number(token, plain_types);
}

static void skip_qualifiers(struct parser *p)
{
	while (word_number(&p->token, qualifiers))
		parser_take(p);
}

static const char *parse_integer_words(struct parser *p)
{
	bool is_unsigned = false, is_signed = false;
	int bits = 32;
	for (; word_number(&p->token, integer_words); parser_take(p), skip_qualifiers(p)) {
		is_unsigned |= token_is(&p->token, "unsigned");
		is_signed |= token_is(&p->token, "signed");
		bits = token_is(&p->token, "char")    ? 8
		       : token_is(&p->token, "short") ? 16
		       : token_is(&p->token, "long")  ? 64
						      : bits;
	}
	if (bits == 8 && !is_unsigned && !is_signed)
		return "char";
	return arena_printf(&p->unit->arena, "%sint%d", is_unsigned ? "u" : "", bits);
}

static bool parse_packed(struct parser *p)
{
	if (!parser_accept(p, "__attribute__"))
		return parser_accept(p, "__packed");
	parser_expect(p, "(");
	parser_expect(p, "(");
	if (!parser_accept(p, "__packed__"))
		parser_expect(p, "packed");
	parser_expect(p, ")");
	parser_expect(p, ")");
	return true;
}

static struct node *parse_base(struct parser *p);

static uint64_t parse_stars(struct parser *p)
{
	uint64_t count = 0;
	for (; parser_accept(p, "*"); skip_qualifiers(p))
		count++;
	return count;
}

static void skip_parameters(struct parser *p)
{
	parser_expect(p, "(");
	for (size_t depth = 1; depth && p->token.kind != TOKEN_END; parser_take(p))
		depth += token_is(&p->token, "(") - token_is(&p->token, ")");
}

/* The stars, the name if `name` is not NULL, and the lengths. */
static struct node *parse_declarator(struct parser *p, const struct node *base, const char **name)
{
	static const struct type_name nothing = { .name = "void" };
	struct node type = { NODE_TYPE, .type = base->type, .number = parse_stars(p) };
	bool function = name && parser_accept(p, "(");
	if (function)
		type = (struct node){ NODE_TYPE, .type = &nothing, .number = parse_stars(p) };
	if (name && p->token.kind == TOKEN_NAME)
		*name = parser_take(p).text;
	struct node_list lengths = { 0 };
	for (; parser_accept(p, "["); parser_expect(p, "]"))
		node_append(&lengths, token_is(&p->token, "]")
					      ? parser_node(p, p->last, (struct node){ .kind = NODE_NUMBER })
					      : parse_expression(p));
	if (function) {
		parser_expect(p, ")");
		skip_parameters(p);
	}
	type.a = lengths.first;
	return parser_node(p, base->where, type);
}

static struct node *parse_members(struct parser *p)
{
	struct node_list members = { 0 };
	while (parser_before(p, "}")) {
		struct node *base = parser_descend(p, parse_base);
		do {
			struct node member = { .kind = NODE_MEMBER };
			member.a = parse_declarator(p, base, &member.text);
			if (parser_accept(p, ":"))
				member.b = parse_expression(p);
			node_append(&members, parser_node(p, base->where, member));
		} while (parser_accept(p, ","));
		if (!token_is(&p->token, "}"))
			parser_expect(p, ";");
	}
	return members.first;
}

static struct node *parse_enumerators(struct parser *p)
{
	struct node_list members = { 0 };
	while (parser_before(p, "}")) {
		struct where start = p->token.where;
		struct node member = { NODE_MEMBER, .text = parser_expect_name(p, "an enumerator") };
		if (parser_accept(p, "="))
			member.b = parse_expression(p);
		node_append(&members, parser_node(p, start, member));
		if (!token_is(&p->token, "}"))
			parser_expect(p, ",");
	}
	return members.first;
}

static void parse_tagged(struct parser *p, struct type_name *type)
{
	type->packed = parse_packed(p);
	if (!token_is(&p->token, "{"))
		type->name = parser_expect_name(p, "a name");
	type->defined = parser_accept(p, "{");
	if (!type->defined)
		return;
	type->members = type->tag == TAG_ENUM ? parse_enumerators(p) : parse_members(p);
	type->packed |= parse_packed(p);
}

static struct node *parse_base(struct parser *p)
{
	struct where start = p->token.where;
	struct type_name *type = ARENA_NEW(&p->unit->arena, struct type_name);
	skip_qualifiers(p);
	type->tag = word_number(&p->token, tags);
	if (type->tag) {
		parser_take(p);
		parse_tagged(p, type);
	} else if (word_number(&p->token, integer_words)) {
		type->name = parse_integer_words(p);
	} else {
		type->name = parser_expect_name(p, "a type");
	}
	type->where = where_between(start, p->last);
	skip_qualifiers(p);
	return parser_node(p, start, (struct node){ NODE_TYPE, .type = type });
}

struct node *parse_type(struct parser *p)
{
	return parse_declarator(p, parse_base(p), NULL);
}

struct node *parse_definition(struct parser *p)
{
	if (!parser_accept(p, "typedef"))
		return parse_base(p);
	struct where start = p->last;
	struct node node = { .kind = NODE_TYPEDEF };
	node.a = parse_declarator(p, parse_base(p), &node.text);
	if (!node.text)
		parser_fail_expecting(p, "the type's new name");
	return parser_node(p, start, node);
}
