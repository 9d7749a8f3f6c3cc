/* The table of functions, and those that only compute. */
#include <sys/stat.h>

#include "lang/check/checker.h"
#include "probe/functions.h"

static const struct expr *word_as(struct checker *c, const struct node *node, enum type_kind kind)
{
	return make_convert(c, check_number(c, node->a), type_new(c->arena, kind, sizeof(uint64_t)));
}

static const struct expr *check_ksym(struct checker *c, const struct node *node)
{
	return word_as(c, node, TYPE_KERNEL_SYMBOL);
}

static const struct expr *check_strerror(struct checker *c, const struct node *node)
{
	return word_as(c, node, TYPE_ERRNO);
}

static const struct expr *check_usym(struct checker *c, const struct node *node)
{
	const struct expr *address = word_as(c, node, TYPE_USER_SYMBOL);
	return make_expr(
		c, (struct expr){ EXPR_ROUTINE, address->type, address, .number = ROUTINE_USER_SYMBOL });
}

static const struct expr *check_kaddr(struct checker *c, const struct node *node)
{
	const char *name = check_literal(c, node->a);
	bool fresh;
	uint64_t *address = map_put(&c->addresses, &(uint64_t){ hash_bytes(name, strlen(name)) }, &fresh);
	if (fresh && !c->symbol_missing)
		*address = kernel_symbol_address(name);
	if (*address)
		return make_number(c, *address, &type_uint64);
	c->symbol_missing = true;
	const struct expr *failed = fail_at(c, node->a, "the kernel lists no symbol '%s'", name);
	unit_hint(c->unit, "see /proc/kallsyms, which has variables only with CONFIG_KALLSYMS_ALL");
	return failed;
}

static const struct expr *check_cgroupid(struct checker *c, const struct node *node)
{
	struct stat status;
	const char *path = check_literal(c, node->a);
	return stat(path, &status) == 0 ? make_number(c, status.st_ino, &type_uint64)
					: fail_at(c, node->a, "cannot find the cgroup %s: %m", path);
}

static const struct expr *check_bswap(struct checker *c, const struct node *node)
{
	const struct expr *value = check_number(c, node->a);
	const struct type *type = type_integer(value->type->size, false);
	return type->size == 1 ? value : make_expr(c, (struct expr){ EXPR_SWAP, type, .a = value });
}

/* The processor tells the kernel's addresses from a process's, so uptr() and kptr() have nothing to add. */
static const struct expr *check_pointer(struct checker *c, const struct node *node)
{
	return check_number(c, node->a);
}

static const struct type *type_or_value(struct checker *c, const struct node *node)
{
	size_t length = node->kind == NODE_NAME ? strlen(node->text) : 0;
	const struct type *type = node->kind == NODE_TYPE ? check_type(c, node) : NULL;
	if (length &&
	    (strpbrk(node->text, "2468") || strcmp(node->text + length - MIN(length, 2), "_t") == 0) &&
	    !strstr(node->text, "arg"))
		type = catalog_typedef(c->catalog, node->text);
	type = type ? type : check_any(c, node)->type;
	require_complete(c, node, type);
	return type;
}

static const struct expr *check_sizeof(struct checker *c, const struct node *node)
{
	return make_number(c, type_or_value(c, node->a)->size, &type_uint64);
}

static const struct expr *check_offsetof(struct checker *c, const struct node *node)
{
	const struct type *type = type_or_value(c, node->a);
	const struct node *name = node->a->next;
	struct field field;
	if (name->kind != NODE_NAME || !type_find_field(type, name->text, &field))
		return fail_at(c, name, "%s has no such field", type_text(c->arena, type));
	return make_number(c, field.offset, &type_uint64);
}

enum {
	ANY = 255
};

static const struct function_row {
	const char *name;
	uint8_t least, most;
	builder *build;
} functions[] = {
	{ "printf", 1, ANY, check_formatted },
	{ "cat", 1, ANY, check_formatted },
	{ "system", 1, ANY, check_formatted },
	{ "print", 1, 3, check_print },
	{ "clear", 1, 1, check_clear },
	{ "zero", 1, 1, check_clear },
	{ "delete", 1, ANY, check_delete },
	{ "has_key", 1, ANY, check_has_key },
	{ "len", 1, 1, check_length },
	{ "time", 0, 1, check_time },
	{ "strftime", 2, 2, check_strftime },
	{ "join", 1, 2, check_join },
	{ "exit", 0, 1, check_exit },
	{ "signal", 1, 1, check_signal },
	{ "str", 1, 2, check_str },
	{ "buf", 1, 2, check_buf },
	{ "strncmp", 3, 3, check_strncmp },
	{ "strcontains", 2, 2, check_strcontains },
	{ "strerror", 1, 1, check_strerror },
	{ "ntop", 1, 2, check_ntop },
	{ "macaddr", 1, 1, check_macaddr },
	{ "ksym", 1, 1, check_ksym },
	{ "usym", 1, 1, check_usym },
	{ "kaddr", 1, 1, check_kaddr },
	{ "cgroupid", 1, 1, check_cgroupid },
	{ "bswap", 1, 1, check_bswap },
	{ "uptr", 1, 1, check_pointer },
	{ "kptr", 1, 1, check_pointer },
	{ "sizeof", 1, 1, check_sizeof },
	{ "offsetof", 2, 2, check_offsetof },
	{ "reg", 1, 1, check_register },
	{ "kstack", 0, 2, check_kernel_stack },
	{ "ustack", 0, 2, check_user_stack },
	{ "task_pid", 1, 1, check_task_id },
	{ "task_tid", 1, 1, check_task_id },
	{ "nsecs", 0, 0, check_name },
};

bool check_count(struct checker *c, const struct node *call, size_t least, size_t most)
{
	size_t count = node_count(call->a), bound = count < least ? least : most;
	if (count >= least && count <= most)
		return true;
	fail_at(c, call, "%s() takes %s%zu argument%s, not %zu", call->text,
		least == most   ? ""
		: count < least ? "at least "
				: "at most ",
		bound, bound == 1 ? "" : "s", count);
	return false;
}

const struct expr *check_call(struct checker *c, const struct node *node)
{
	for (const struct function_row *row = functions; row < functions + COUNT_OF(functions); row++) {
		if (strcmp(node->text, row->name) != 0)
			continue;
		if (!c->program && row->build != check_sizeof)
			return fail_at(c, node, "this has no value outside a probe");
		return check_count(c, node, row->least, row->most) ? row->build(c, node)
								   : make_number(c, 0, &type_int64);
	}
	if (aggregate_called(node))
		return fail_at(c, node, "%s() can only be assigned to a map, as in @name = %s(...)",
			       node->text, node->text);
	struct nearest nearest = { .typed = node->text };
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		nearest_offer(&nearest, functions[i].name);
	for (enum aggregate each = AGGREGATE_COUNT; each <= AGGREGATE_LHIST; each++)
		nearest_offer(&nearest, aggregate_name(each));
	const struct expr *failed = fail_at(c, node, "sonde has no function %s()", node->text);
	unit_suggest(c->unit, &nearest);
	return failed;
}
