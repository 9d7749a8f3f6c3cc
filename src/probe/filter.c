#include "probe/filter.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/arena.h"
#include "out/text.h"

enum {
	TERMS_MAX = 256
};

/* The comparisons are in the order of `signs`. */
enum node_kind {
	NODE_EQUAL,
	NODE_UNEQUAL,
	NODE_AT_MOST,
	NODE_AT_LEAST,
	NODE_LESS,
	NODE_MORE,
	NODE_HAS_BITS,
	NODE_MATCHES,
	NODE_NOT,
	NODE_AND,
	NODE_OR,
};

static const char *const signs[] = { "==", "!=", "<=", ">=", "<", ">", "&", "~" };

struct node {
	enum node_kind kind;
	const struct node *left, *right;
	const struct layout_field *field;
	const char *text;
	uint64_t number;
	double real;
};

struct hit_filter {
	const struct layout *layout;
	const struct node *root;
	const char *whole, *rest; /* While it is parsed. */
	unsigned terms;
	struct arena arena;
};

static bool skip(struct hit_filter *f, const char *text)
{
	f->rest += strspn(f->rest, " \t\r\n");
	bool there = text_starts(f->rest, text);
	f->rest += there ? strlen(text) : 0;
	return there;
}

static struct error *expected(const struct hit_filter *f, const char *what)
{
	return error_usage("the filter '%s' needs %s at '%s'", f->whole, what, f->rest);
}

static const char *take_word(struct hit_filter *f, const char *stops)
{
	size_t length = strcspn(f->rest, stops);
	f->rest += length;
	return arena_strndup(&f->arena, f->rest - length, length);
}

static struct error *parse_operand(struct hit_filter *f, struct node *node)
{
	const struct layout_field *field = node->field;
	const char *quote = skip(f, "\"") ? "\"" : skip(f, "'") ? "'" : NULL;
	node->text = take_word(f, quote ? quote : " \t\r\n&|)");
	if (quote && !skip(f, quote))
		return expected(f, "a closing quote");
	bool for_strings = node->kind <= NODE_UNEQUAL || node->kind == NODE_MATCHES;
	if (field->is_string ? !for_strings : node->kind == NODE_MATCHES || field->element_size)
		return error_usage("the field %s cannot be compared with %s", field->name, signs[node->kind]);
	char *end;
	if (field->is_float)
		node->real = strtod(node->text, &end);
	else
		node->number = strtoull(node->text, &end, 0);
	if (!field->is_string && (*end || !*node->text))
		return error_usage("the field %s is a number, and '%s' is not", field->name, node->text);
	return NULL;
}

static struct error *parse_comparison(struct hit_filter *f, struct node *node)
{
	const char *name = take_word(f, " \t\r\n=!<>&~|()");
	node->field = layout_find(f->layout, name);
	if (!*name)
		return expected(f, "a field");
	if (!node->field) {
		SCOPED(buffer_free) struct buffer names = { 0 };
		VEC_EACH(field, &f->layout->fields)
			if (!field->is_common)
				buffer_printf(&names, " %s", field->name);
		return error_hint(error_usage("the probe has no field '%s'", name), "its fields are:%s",
				  buffer_text(&names));
	}
	for (node->kind = 0; node->kind < COUNT_OF(signs); node->kind++)
		if (skip(f, signs[node->kind]))
			return parse_operand(f, node);
	return expected(f, "a comparison");
}

static struct error *parse_chain(struct hit_filter *f, enum node_kind kind, const struct node **out);

static struct error *parse_term(struct hit_filter *f, const struct node **out)
{
	struct node *node = ARENA_NEW(&f->arena, struct node);
	*out = node;
	if (++f->terms > TERMS_MAX)
		return error_usage("a filter may have at most %d terms", TERMS_MAX);
	if (skip(f, "!")) {
		node->kind = NODE_NOT;
		return parse_term(f, &node->left);
	}
	if (!skip(f, "("))
		return parse_comparison(f, node);
	TRY(parse_chain(f, NODE_OR, out));
	return skip(f, ")") ? NULL : expected(f, "a ')'");
}

static struct error *parse_chain(struct hit_filter *f, enum node_kind kind, const struct node **out)
{
	TRY(kind == NODE_OR ? parse_chain(f, NODE_AND, out) : parse_term(f, out));
	if (!skip(f, kind == NODE_OR ? "||" : "&&"))
		return NULL;
	struct node *node = arena_copy(&f->arena, &(struct node){ .kind = kind, .left = *out }, sizeof *node);
	*out = node;
	return parse_chain(f, kind, &node->right);
}

struct error *hit_filter_parse(const char *text, const struct layout *layout, struct hit_filter **out)
{
	SCOPED(hit_filter_drop) struct hit_filter *filter = NEW(struct hit_filter);
	filter->layout = layout;
	filter->whole = filter->rest = text;
	TRY(parse_chain(filter, NODE_OR, &filter->root));
	if (*filter->rest)
		return expected(filter, "&& or ||");
	*out = TAKE(filter);
	return NULL;
}

/* 0 if they are equal or match, and otherwise the sign of their difference. */
static int order_of(const struct node *node, struct field_value value)
{
	const struct layout_field *field = node->field;
	if (field->is_string) {
		SCOPED(memory_drop) char *text = layout_string(value);
		return node->kind == NODE_MATCHES ? fnmatch(node->text, text, 0) : strcmp(node->text, text);
	}
	if (field->is_float)
		return COMPARE(layout_real(field, value.number), node->real);
	if (field->is_signed)
		return COMPARE((int64_t)value.number, (int64_t)node->number);
	return COMPARE(value.number, node->number & UINT64_MAX >> (sizeof(uint64_t) - field->size) * 8);
}

static bool holds(const struct hit_filter *filter, const struct node *node, struct bytes record)
{
	if (node->kind == NODE_NOT)
		return !holds(filter, node->left, record);
	if (node->kind == NODE_AND)
		return holds(filter, node->left, record) && holds(filter, node->right, record);
	if (node->kind == NODE_OR)
		return holds(filter, node->left, record) || holds(filter, node->right, record);
	struct field_value value = layout_value(filter->layout, node->field, record);
	int order = order_of(node, value);
	const bool outcomes[] = { order == 0, order != 0,        order <= 0,
				  order >= 0, order<0, order> 0, value.number & node->number,
				  order == 0 };
	return value_is_there(value) && outcomes[node->kind];
}

bool hit_filter_takes(const struct hit_filter *filter, struct bytes record)
{
	return holds(filter, filter->root, record);
}

void hit_filter_drop(struct hit_filter **owner)
{
	if (*owner)
		arena_free(&(*owner)->arena);
	free(TAKE(*owner));
}
