/* The first pass: from text to a tree of what was written. Nothing here knows types or the kernel. */
#pragma once

#include "lang/unit.h"

enum operator_kind {
	OP_NONE,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_ADD,
	OP_SUBTRACT,
	OP_LEFT,
	OP_RIGHT,
	OP_BIT_AND,
	OP_BIT_XOR,
	OP_BIT_OR,
	OP_LESS, /* Comparisons begin here. */
	OP_AT_MOST,
	OP_GREATER,
	OP_AT_LEAST,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_AND,
	OP_OR,
	OP_NOT, /* Operators with one operand begin here. */
	OP_COMPLEMENT,
	OP_NEGATE,
	OP_DEREFERENCE,
};

enum type_tag {
	TAG_NONE,
	TAG_STRUCT,
	TAG_UNION,
	TAG_ENUM,
};

/* A type as it was written. */
struct type_name {
	struct where where;
	enum type_tag tag;
	const char *name; /* C's integers are spelled as "uint64" and so on. NULL if it has none. */
	bool defined, packed;
	struct node *members; /* If it is defined here: NODE_MEMBER. */
};

/* A list is linked through `next`. */
enum node_kind {
	NODE_NUMBER,    /* number */
	NODE_STRING,    /* text */
	NODE_NAME,      /* text */
	NODE_PARAMETER, /* number; 0 for $# */
	NODE_VARIABLE,  /* text, with its $ */
	NODE_MAP,       /* text, with its @; a: the keys */
	NODE_CALL,      /* text; a: the arguments */
	NODE_TUPLE,     /* a: the elements */
	NODE_UNARY,     /* op a */
	NODE_BINARY,    /* a op b */
	NODE_CHOICE,    /* a ? b : c */
	NODE_FIELD,     /* a.text or a->text */
	NODE_ELEMENT,   /* a.number */
	NODE_INDEX,     /* a[b] */
	NODE_CAST,      /* (b) a */
	NODE_ASSIGN,    /* a = b, or a op= b. With `number` set it gives the former value, as a++ does. */

	NODE_BLOCK,  /* a: the statements */
	NODE_IF,     /* if (a) b else c */
	NODE_UNROLL, /* unroll (a) b */
	NODE_WHILE,  /* while (a) b */
	NODE_FOR,    /* for (a : c) b */
	NODE_BREAK,
	NODE_CONTINUE,
	NODE_RETURN,

	NODE_TYPE,    /* type, then `number` stars; a: the lengths, if it is an array */
	NODE_MEMBER,  /* text, which may be NULL; a: its type; b: a bit-field's width or an enumerator's value
		       */
	NODE_TYPEDEF, /* text; a: its type */
	NODE_SETTING, /* text = a, in the config block */
	NODE_PATTERN, /* a: the NODE_STRING between each two colons */
	NODE_PROBE,   /* a: the patterns; b: the predicate or NULL; c: the block */
};

struct node {
	enum node_kind kind;
	enum operator_kind op;
	struct where where;
	uint32_t height; /* Of the tree below it. */
	const char *text;
	uint64_t number;
	const struct type_name *type;
	struct node *a, *b, *c, *next;
};

#define NODE_EACH(each, first) for (const struct node *each = (first); (each); (each) = (each)->next)

/* The script's probes, settings, types and typedefs, in their order. */
struct node *parse_script(struct unit *unit);
/* A NODE_TYPE for a text such as "const char *", or NULL if it is not one. */
struct node *parse_type_text(struct arena *arena, const char *text);
size_t node_count(const struct node *first);
