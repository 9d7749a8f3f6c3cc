/* The values that depend on the type of probe: its arguments, its result and its name. */
#include <bpf/btf.h>

#include "lang/check/checker.h"
#include "probe/layout.h"

/* The type that a tracepoint declares for a field, or NULL if it is not understood. */
static const struct type *declared_type(struct catalog *catalog, const struct layout_field *field)
{
	const char *text = field->place == PLACE_FIXED ? field->type : strchrnul(field->type, ' ');
	const struct node *node =
		parse_type_text(catalog->arena, arena_strndup(catalog->arena, text, strcspn(text, "[")));
	if (!node || !node->type->name)
		return NULL;
	const struct type_name *base = node->type;
	unsigned misses = catalog->misses; /* One here is no fault of the script's. */
	const struct type *type = base->tag == TAG_ENUM ? type_integer(sizeof(int32_t), true)
				  : base->tag           ? catalog_record(catalog, base->tag, base->name)
							: catalog_typedef(catalog, base->name);
	catalog->misses = misses;
	for (uint64_t i = 0; i < node->number; i++)
		type = type_pointer(catalog->arena, type ? type : &type_void);
	return type;
}

/* The format gives the true size and sign of a small number, but a system call's arguments are all 8 bytes
 * and unsigned there. */
static const struct type *field_type(struct catalog *catalog, const struct layout_field *field)
{
	uint32_t size = field->element_size ? field->element_size : field->size;
	const struct type *type = field->is_string ? &type_char : type_integer(size, field->is_signed);
	const struct type *declared =
		size == sizeof(uint64_t) && !field->is_signed ? declared_type(catalog, field) : NULL;
	if (declared && type_is_number(declared))
		type = declared;
	if (field->place != PLACE_FIXED)
		return type_pointer(catalog->arena, type);
	if (!field->element_size && type_integer(size, false)->size == size)
		return type;
	if (type->size != size)
		type = type_integer(1, false);
	return type_array(catalog->arena, type, field->size / type->size);
}

static const struct type *tracepoint_arguments(struct catalog *catalog, const char *name)
{
	SCOPED(layout_drop) struct layout *layout = NULL;
	if (error_ignore(layout_of_tracepoint(name, &layout)))
		return NULL;
	struct field *fields = arena_alloc(catalog->arena, layout->fields.count * sizeof *fields);
	struct type *type = type_new(catalog->arena, TYPE_STRUCT, 0);
	VEC_EACH(field, &layout->fields) {
		type->size = MAX(type->size, field->offset + field->size);
		if (!field->is_common) /* The kernel overwrites those before the program runs. */
			fields[type->count++] =
				(struct field){ arena_printf(catalog->arena, "%s", field->name),
						field_type(catalog, field), field->offset,
						.form = (enum field_form)field->place };
	}
	type->name = "args";
	type->fields = fields;
	return type;
}

const struct type *hook_arguments(struct catalog *catalog, const struct hook *hook)
{
	const struct btf *btf;
	uint32_t id;
	if (hook->kind == HOOK_TRACEPOINT)
		return tracepoint_arguments(catalog, hook->function);
	if (hook->kind == HOOK_FENTRY || hook->kind == HOOK_FEXIT)
		return catalog_parameters(catalog, hook->btf, hook->btf_id, 0);
	if (hook->kind == HOOK_RAW_TRACEPOINT &&
	    catalog_search(catalog, arena_printf(catalog->arena, "__traceiter_%s", hook->function),
			   BTF_KIND_FUNC, &btf, &id))
		return catalog_parameters(catalog, btf, id, 1);
	return NULL;
}

static const struct type *arguments_of(struct checker *c)
{
	if (!c->program->arguments)
		c->program->arguments = hook_arguments(c->catalog, c->hook);
	return c->program->arguments;
}

static const struct expr *absent(struct checker *c, const struct node *node, const char *hint)
{
	const struct expr *failed = fail_at(c, node, "%s has no %s", c->hook->name, node->text);
	unit_hint(c->unit, "%s", hint);
	return failed;
}

static const struct expr *context_word(struct checker *c, uint32_t offset)
{
	return make_expr(c, (struct expr){ EXPR_CONTEXT, &type_uint64, .number = offset });
}

const struct expr *check_args(struct checker *c, const struct node *node)
{
	if (!arguments_of(c))
		return absent(c, node,
			      c->hook->kind >= HOOK_KPROBE
				      ? "its arguments are arg0, arg1 and so on"
				      : "args is for tracepoint, rawtracepoint, fentry and fexit");
	return make_fetch(c, make_expr(c, (struct expr){ EXPR_CONTEXT_ADDRESS, .type = &type_uint64 }),
			  arguments_of(c));
}

static const struct expr *usdt_argument(struct checker *c, const struct node *node, size_t number)
{
	const struct usdt *usdt = c->hook->usdt;
	if (number >= usdt->argument_count)
		return absent(c, node, arena_printf(c->arena, "it has %zu in all", usdt->argument_count));
	const struct usdt_argument *argument = &usdt->arguments[number];
	const struct machine_operand *operand = &argument->operand;
	if (!argument->size)
		return fail_at(c, node, "%s keeps %s where sonde cannot read it", c->hook->name, node->text);
	const struct expr *value = make_number(c, operand->displacement, &type_uint64);
	if (operand->base != NO_REGISTER)
		value = make_binary(c, OP_ADD, context_word(c, operand->base), value);
	if (operand->index != NO_REGISTER)
		value = make_binary(
			c, OP_ADD, value,
			make_with(c, OP_MULTIPLY, context_word(c, operand->index), (int64_t)operand->scale));
	const struct type *type = type_integer(argument->size, argument->is_signed);
	return operand->in_memory ? make_fetch(c, value, type) : make_convert(c, value, type);
}

static const struct expr *register_argument(struct checker *c, size_t number, bool on_stack)
{
	size_t in_registers = 0;
	while (!on_stack && argument_register(in_registers) != NO_REGISTER)
		in_registers++;
	if (number < in_registers)
		return context_word(c, argument_register(number));
	return make_fetch(c,
			  make_with(c, OP_ADD, context_word(c, stack_register),
				    (int64_t)stack_argument_offset(number - in_registers)),
			  &type_uint64);
}

/* A raw tracepoint's type is a pointer to a function, whose first parameter is not the tracepoint's. */
static size_t raw_argument_count(const struct hook *hook)
{
	const struct btf_type *pointer =
		btf__type_by_id(hook->btf, btf__type_by_id(hook->btf, hook->btf_id)->type);
	return btf_vlen(btf__type_by_id(hook->btf, pointer->type)) - 1;
}

const struct expr *check_argument(struct checker *c, const struct node *node, size_t number, bool on_stack)
{
	enum hook_kind kind = c->hook->kind;
	if (kind == HOOK_KPROBE || kind == HOOK_UPROBE)
		return register_argument(c, number, on_stack);
	if (kind == HOOK_KRETPROBE || kind == HOOK_URETPROBE)
		return absent(c, node, "keep it at the function's entry, in a map: @saved[tid] = arg0");
	if (kind == HOOK_USDT && !on_stack)
		return usdt_argument(c, node, number);
	if (kind == HOOK_TRACEPOINT)
		return absent(c, node,
			      arena_printf(c->arena, "its fields are args.NAME; sonde bpf -lv %s lists them",
					   c->hook->name));
	size_t count = kind == HOOK_RAW_TRACEPOINT ? raw_argument_count(c->hook)
		       : arguments_of(c)           ? arguments_of(c)->size / sizeof(uint64_t)
						   : 0;
	if (number >= count || on_stack)
		return absent(c, node,
			      arena_printf(c->arena, "it has %zu argument%s", count, count == 1 ? "" : "s"));
	if (kind == HOOK_RAW_TRACEPOINT)
		return context_word(c, number * sizeof(uint64_t));
	return make_fetch(c,
			  make_with(c, OP_ADD, make_address(c, check_args(c, node)),
				    (int64_t)(number * sizeof(uint64_t))),
			  &type_uint64);
}

const struct expr *check_retval(struct checker *c, const struct node *node)
{
	const struct hook *hook = c->hook;
	if (hook->kind != HOOK_FEXIT && hook->kind != HOOK_KRETPROBE && hook->kind != HOOK_URETPROBE)
		return absent(c, node,
			      hook->kind == HOOK_TRACEPOINT
				      ? "a system call's result is args.ret, at its sys_exit_ tracepoint"
				      : "retval is for kretprobe, uretprobe and fexit");
	const struct btf *btf = hook->btf;
	uint32_t id = hook->btf_id;
	if (!btf && hook->kind == HOOK_KRETPROBE)
		catalog_search(c->catalog, hook->function, BTF_KIND_FUNC, &btf, &id);
	const struct type *type = btf ? catalog_result(c->catalog, btf, id) : &type_uint64;
	if (hook->kind != HOOK_FEXIT)
		return make_convert(c, context_word(c, result_register),
				    type->kind == TYPE_INTEGER ? type : &type_uint64);
	if (!type_is_number(type))
		return absent(c, node, arena_printf(c->arena, "it returns %s", type_text(c->arena, type)));
	return part_of(c, check_args(c, node), arguments_of(c)->size, type);
}

static const struct expr *hook_name(struct checker *c, bool of_function)
{
	if (c->program->hook_count == 1)
		return make_text(c, of_function ? c->hook->function : c->hook->name);
	size_t size = 0;
	for (const struct hook *hook = c->hook; hook < c->hook + c->program->hook_count; hook++)
		size = MAX(size, strlen(of_function ? hook->function : hook->name) + 1);
	return make_expr(c, (struct expr){ EXPR_HOOK_NAME, type_new(c->arena, TYPE_STRING, size),
					   .number = of_function });
}

const struct expr *check_func(struct checker *c, const struct node *node)
{
	if (c->hook->kind < HOOK_FENTRY || c->hook->kind == HOOK_USDT)
		return absent(c, node, "func is for probes on functions; probe gives any probe's name");
	return hook_name(c, true);
}

const struct expr *check_probe(struct checker *c, const struct node *node)
{
	(void)node;
	return hook_name(c, false);
}

const struct expr *check_register(struct checker *c, const struct node *node)
{
	enum hook_kind kind = c->hook->kind;
	int offset = register_named(check_literal(c, node->a));
	if (kind < HOOK_INTERVAL || (kind > HOOK_HARDWARE && kind < HOOK_KPROBE))
		return fail_at(c, node, "%s has no registers", c->hook->name);
	if (offset == NO_REGISTER)
		return fail_at(c, node->a, "there is no such register");
	return context_word(c, offset);
}
