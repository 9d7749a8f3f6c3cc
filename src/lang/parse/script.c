/* The top level of a script. */
#include <ctype.h>

#include "lang/parse/parser.h"

/* Appends a parameter's value or one quoted or plain character, and returns how much was read. */
static size_t read_pattern_piece(struct parser *p, const char *text, struct buffer *into)
{
	if (*text == '"') {
		size_t length = strcspn(text + 1, "\"\n");
		buffer_put(into, text + 1, length);
		return length + 1 + (text[length + 1] == '"');
	}
	if (*text != '$' || !isdigit((unsigned char)text[1])) {
		buffer_put(into, text, 1);
		return 1;
	}
	char *end;
	size_t index = strtoull(text + 1, &end, 10) - 1;
	if (index < p->unit->parameters.count)
		buffer_printf(into, "%s", p->unit->parameters.items[index]);
	return end - text;
}

/* A pattern is not made of tokens: it holds paths and wildcards. A slash begins the predicate, except in the
 * path of a user-space probe. */
static struct node *parse_pattern(struct parser *p)
{
	if (p->token.kind != TOKEN_NAME && !token_is(&p->token, "*"))
		parser_fail_expecting(p, "a probe, such as BEGIN or tracepoint:sched:sched_switch");
	const char *text = p->unit->text;
	uint32_t start = p->token.where.start, at = start;
	struct node_list parts = { 0 };
	do {
		bool is_path = parts.first && parts.first == parts.last && tolower(text[start]) == 'u';
		SCOPED(buffer_free) struct buffer part = { 0 };
		at += parts.first != NULL;
		struct where from = { at, at };
		while (!strchr(is_path ? ":,{ \t\r\n" : ":,{/ \t\r\n", text[at]))
			at += read_pattern_piece(p, text + at, &part);
		p->last = (struct where){ at, at };
		const char *value = arena_printf(&p->unit->arena, "%s", buffer_text(&part));
		node_append(&parts, parser_node(p, from, (struct node){ NODE_STRING, .text = value }));
	} while (text[at] == ':' && !p->unit->failures);

	struct node pattern = { NODE_PATTERN, .a = parts.first };
	struct node *node = parser_node(p, (struct where){ start, at }, pattern);
	p->lexer.macro_depth = 0;
	p->lexer.rest = (struct where){ at, p->length };
	parser_take(p);
	return node;
}

static struct node *parse_probe(struct parser *p)
{
	struct node_list patterns = { 0 };
	do
		node_append(&patterns, parse_pattern(p));
	while (parser_accept(p, ",") && !token_is(&p->token, "{"));
	struct node probe = { NODE_PROBE, .a = patterns.first };
	if (parser_accept(p, "/")) {
		probe.b = parse_expression(p);
		parser_expect(p, "/");
	}
	probe.c = parse_block(p);
	return parser_node(p, patterns.first->where, probe);
}

static void parse_settings(struct parser *p, struct node_list *into)
{
	parser_expect(p, "=");
	parser_expect(p, "{");
	while (parser_before(p, "}")) {
		struct where start = p->token.where;
		struct node setting = { NODE_SETTING, .text = parser_expect_name(p, "a setting") };
		parser_expect(p, "=");
		setting.a = parse_expression(p);
		node_append(into, parser_node(p, start, setting));
		parser_accept(p, ";");
	}
}

static void parse_item(struct parser *p, struct node_list *into)
{
	const struct token *token = &p->token;
	if (token_is(token, "fn") || token_is(token, "macro") || token_is(token, "import") ||
	    token_is(token, "let"))
		unit_fail(p->unit, token->where, "'%s' is not supported outside a probe", token->text);
	if (parser_accept(p, "config"))
		parse_settings(p, into);
	else if (token_begins_type(token) || token_is(token, "typedef"))
		node_append(into, parse_definition(p));
	else if (!parser_accept(p, ";"))
		node_append(into, parse_probe(p));
}

static struct parser parser_over(struct unit *unit, struct macros *macros)
{
	uint32_t length = strlen(unit->text);
	struct parser p = { .unit = unit, .lexer = { unit, macros, { 0, length } }, .length = length };
	*macros = (struct macros){ .bodies = MAP_OF(uint64_t, struct where) };
	parser_take(&p);
	return p;
}

struct node *parse_script(struct unit *unit)
{
	struct macros macros;
	struct parser p = parser_over(unit, &macros);
	struct node_list items = { 0 };
	while (p.token.kind != TOKEN_END)
		parse_item(&p, &items);
	if (p.lexer.open_conditions)
		unit_fail(unit, p.token.where, "an #if has no #endif");
	map_free(&macros.bodies);
	return items.first;
}

struct node *parse_type_text(struct arena *arena, const char *text)
{
	struct unit unit = { .name = "", .text = text, .arena = *arena };
	struct macros macros;
	struct parser p = parser_over(&unit, &macros);
	struct node *type = parse_type(&p);
	map_free(&macros.bodies);
	*arena = unit.arena;
	return error_ignore(unit.error) || p.token.kind != TOKEN_END ? NULL : type;
}
