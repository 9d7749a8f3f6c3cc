/* What the parts of the parser share. It descends recursively, with one token in hand. */
#pragma once

#include "lang/parse/lexer.h"
#include "lang/parse/syntax.h"

struct parser {
	struct unit *unit;
	struct lexer lexer;
	struct token token;
	struct where last; /* Of the token before. */
	uint32_t length;   /* Of the text. */
	unsigned depth;
	size_t nodes;
};

/* A list under construction. All zeros is the empty one. */
struct node_list {
	struct node *first, *last;
};

void node_append(struct node_list *list, struct node *node);
/* A node that reaches from `start` to the last token taken. */
struct node *parser_node(struct parser *p, struct where start, struct node node);

struct token parser_take(struct parser *p);
/* Whether the token is that sign or word. */
bool token_is(const struct token *token, const char *text);
bool parser_accept(struct parser *p, const char *text);
void parser_expect(struct parser *p, const char *text);
const char *parser_expect_name(struct parser *p, const char *what);
void parser_fail_expecting(struct parser *p, const char *what);
/* Whether a list goes on. Takes the closing sign if it does not. */
bool parser_before(struct parser *p, const char *closing);
/* Calls `rule`, unless that would nest too deep. */
struct node *parser_descend(struct parser *p, struct node *(*rule)(struct parser *));

struct node *parse_expression(struct parser *p);
/* An expression that may be an assignment. */
struct node *parse_assignment(struct parser *p);
struct node *parse_block(struct parser *p);

/* Whether the token can only begin a type. */
bool token_begins_type(const struct token *token);
struct node *parse_type(struct parser *p);
/* A struct, a union, an enum or a typedef. */
struct node *parse_definition(struct parser *p);
