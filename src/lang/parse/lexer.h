/* Cuts the text into tokens, after comments, conditionals and macros have had their effect. */
#pragma once

#include "base/map.h"
#include "lang/unit.h"

enum {
	MACRO_DEPTH_MAX = 16
};

enum token_kind {
	TOKEN_END, /* Of the text; also all that follows a failure. */
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_NAME,
	TOKEN_VARIABLE,
	TOKEN_MAP,
	TOKEN_PARAMETER,
	TOKEN_SIGN,
};

struct token {
	enum token_kind kind;
	struct where where; /* Of a token out of a macro, where that was used. */
	const char *text;   /* A string's has no quotes or escapes. */
	uint64_t number;
};

/* What the directives have defined. */
struct macros {
	struct map bodies; /* A name's hash to `struct where` */
	size_t expansions;
};

/* A copy can read ahead without moving the original. */
struct lexer {
	struct unit *unit;
	struct macros *macros;
	struct where rest; /* Of the text, or of the macro being read. */
	struct where use;  /* Of the outermost macro. */
	struct where suspended[MACRO_DEPTH_MAX];
	unsigned macro_depth;
	unsigned open_conditions;
};

struct token lexer_next(struct lexer *lexer);

/* Acts on the directive at whose # the lexer stands, and moves past it and all that it leaves out. */
void directive_apply(struct lexer *lexer);
/* NULL if there is no such macro. */
const struct where *macro_find(const struct macros *macros, const char *name, size_t length);
size_t name_length(const char *text);
