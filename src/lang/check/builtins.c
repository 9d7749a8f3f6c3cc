/* The names that have a value in every probe. */
#include <ctype.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <sys/stat.h>

#include "abi/script.h"
#include "lang/check/checker.h"
#include "out/text.h"

enum {
	OUTERMOST_PID_NAMESPACE = 0xeffffffc, /* Its inode number, which never changes. */
};

static bool in_outermost_namespace(void)
{
	static int is_outermost = -1;
	struct stat status;
	if (is_outermost < 0)
		is_outermost =
			stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == OUTERMOST_PID_NAMESPACE;
	return is_outermost;
}

static const struct expr *thread_ids(struct checker *c)
{
	if (in_outermost_namespace())
		return make_helper(c, BPF_FUNC_get_current_pid_tgid);
	return make_expr(c,
			 (struct expr){ EXPR_ROUTINE, &type_uint64, make_helper(c, BPF_FUNC_get_current_task),
					.number = ROUTINE_TASK_IDS });
}

static const struct expr *low_half(struct checker *c, const struct expr *both)
{
	return make_convert(c, make_convert(c, both, type_integer(sizeof(uint32_t), false)), &type_uint64);
}

const struct expr *current_pid(struct checker *c)
{
	return make_with(c, OP_RIGHT, thread_ids(c), 32);
}

static const struct expr *pid(struct checker *c, const struct node *node)
{
	return *node->text == 'p' ? current_pid(c) : low_half(c, thread_ids(c));
}

/* task_pid() and task_tid(): what pid and tid would be in that task. */
const struct expr *check_task_id(struct checker *c, const struct node *node)
{
	bool of_process = strcmp(node->text, "task_pid") == 0;
	const struct expr *task = make_convert(c, check_number(c, node->a), &type_uint64);
	const struct type *type = catalog_record(c->catalog, TAG_STRUCT, "task_struct");
	struct field field;
	if (in_outermost_namespace() && catalog_complete(c->catalog, type) &&
	    type_find_field(type, of_process ? "tgid" : "pid", &field))
		return low_half(c, make_fetch(c, make_with(c, OP_ADD, task, field.offset), field.type));
	const struct expr *both =
		make_expr(c, (struct expr){ EXPR_ROUTINE, &type_uint64, task, .number = ROUTINE_TASK_IDS });
	return of_process ? make_with(c, OP_RIGHT, both, 32) : low_half(c, both);
}

static const struct expr *uid(struct checker *c, const struct node *node)
{
	const struct expr *both = make_helper(c, BPF_FUNC_get_current_uid_gid);
	return *node->text == 'g' ? make_with(c, OP_RIGHT, both, 32) : low_half(c, both);
}

static const struct expr *username(struct checker *c, const struct node *node)
{
	return make_convert(c, uid(c, node), type_new(c->arena, TYPE_USER, sizeof(uint64_t)));
}

static const struct expr *comm(struct checker *c, const struct node *node)
{
	(void)node;
	return make_expr(
		c, (struct expr){ EXPR_COMM, .type = type_new(c->arena, TYPE_STRING, PROBE_COMM_BYTES) });
}

static const struct expr *elapsed(struct checker *c, const struct node *node)
{
	(void)node;
	return make_binary(c, OP_SUBTRACT, make_helper(c, BPF_FUNC_ktime_get_boot_ns),
			   make_expr(c, (struct expr){ EXPR_GLOBAL, &type_uint64,
						       .number = offsetof(struct script_globals, started) }));
}

static const struct expr *curtask(struct checker *c, const struct node *node)
{
	(void)node;
	return make_convert(c, make_helper(c, BPF_FUNC_get_current_task),
			    type_pointer(c->arena, catalog_record(c->catalog, TAG_STRUCT, "task_struct")));
}

static const struct expr *cpid(struct checker *c, const struct node *node)
{
	if (!c->out->settings.child)
		return fail_at(c, node, "cpid is the process that -c starts, and there is no -c");
	return make_number(c, c->out->settings.child, type_integer(sizeof(uint32_t), false));
}

static const struct expr *ncpus(struct checker *c, const struct node *node)
{
	(void)node;
	return make_number(c, sysconf(_SC_NPROCESSORS_CONF), &type_uint64);
}

bool stack_style_named(const struct node *node, enum stack_style *style)
{
	static const char *const names[] = {
		[STACK_PLAIN] = "bpftrace", [STACK_PERF] = "perf", [STACK_RAW] = "raw"
	};
	for (size_t i = 0; (node->kind == NODE_NAME || node->kind == NODE_STRING) && i < COUNT_OF(names);
	     i++) {
		if (strcmp(node->text, names[i]) == 0) {
			*style = i;
			return true;
		}
	}
	return false;
}

static const struct type *stack_type(struct checker *c, const struct node *node, enum type_kind kind)
{
	struct type *type = type_new(c->arena, kind, sizeof(uint64_t));
	const struct node *argument = node->a;
	type->style = c->out->settings.stack_style;
	if (argument && stack_style_named(argument, &type->style))
		argument = argument->next;
	if (argument && argument->next)
		fail_at(c, argument, "the style of a stack is bpftrace, perf or raw");
	else if (argument)
		type->count = check_constant(c, argument, 1, UNWIND_FRAMES_MAX);
	return type;
}

const struct expr *check_kernel_stack(struct checker *c, const struct node *node)
{
	const struct type *type = stack_type(c, node, TYPE_KERNEL_STACK);
	uint64_t frames = type->count ? MIN(type->count, PROBE_KERNEL_FRAMES) : PROBE_KERNEL_FRAMES;
	return make_expr(c, (struct expr){ EXPR_ROUTINE, type,
					   make_number(c, frames * sizeof(uint64_t), &type_uint64),
					   .number = ROUTINE_KERNEL_STACK });
}

/* The unwinder needs all the levels of calls that the kernel allows, and each loop takes one. */
const struct expr *check_user_stack(struct checker *c, const struct node *node)
{
	const struct type *type = stack_type(c, node, TYPE_USER_STACK);
	if (!c->loop_depth)
		return make_expr(c,
				 (struct expr){ EXPR_ROUTINE, type, make_number(c, type->count, &type_uint64),
						.number = ROUTINE_USER_STACK });
	if (!c->stack_before_loop)
		c->stack_before_loop = hidden_variable(c, type);
	return make_expr(c, (struct expr){ EXPR_VARIABLE, type, .variable = c->stack_before_loop });
}

static const struct builtin {
	const char *name;
	builder *build;
	uint32_t helper; /* If there is nothing to build. */
} builtins[] = {
	{ "pid", pid, 0 },
	{ "tid", pid, 0 },
	{ "uid", uid, 0 },
	{ "gid", uid, 0 },
	{ "username", username, 0 },
	{ "comm", comm, 0 },
	{ "nsecs", NULL, BPF_FUNC_ktime_get_boot_ns },
	{ "elapsed", elapsed, 0 },
	{ "jiffies", NULL, BPF_FUNC_jiffies64 },
	{ "cpu", NULL, BPF_FUNC_get_smp_processor_id },
	{ "ncpus", ncpus, 0 },
	{ "numaid", NULL, BPF_FUNC_get_numa_node_id },
	{ "cgroup", NULL, BPF_FUNC_get_current_cgroup_id },
	{ "rand", NULL, BPF_FUNC_get_prandom_u32 },
	{ "curtask", curtask, 0 },
	{ "cpid", cpid, 0 },
	{ "kstack", check_kernel_stack, 0 },
	{ "ustack", check_user_stack, 0 },
	{ "args", check_args, 0 },
	{ "retval", check_retval, 0 },
	{ "func", check_func, 0 },
	{ "probe", check_probe, 0 },
};

static const struct expr *unknown_name(struct checker *c, const struct node *node)
{
	const struct expr *failed = fail_at(c, node, "there is no builtin or constant '%s'", node->text);
	if (!failure_is_shown(c))
		return failed;
	struct nearest nearest = { .typed = node->text };
	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		nearest_offer(&nearest, builtins[i].name);
	MAP_EACH(const struct binding, binding, &c->scope)
		nearest_offer(&nearest, binding->name);
	VEC_EACH(map, &c->out->maps)
		nearest_offer(&nearest, (*map)->name);
	if (isupper((unsigned char)*node->text))
		catalog_offer(c->catalog, BTF_KIND_ENUM, &nearest);
	unit_hint(c->unit,
		  isupper((unsigned char)*node->text) ? "give it a value above the probes: #define %s ..."
						      : "a string needs its quotes: \"%s\"",
		  node->text);
	unit_suggest(c->unit, &nearest);
	return failed;
}

const struct expr *check_name(struct checker *c, const struct node *node)
{
	const char *name = node->text;
	for (const struct builtin *builtin = builtins; c->program && builtin < builtins + COUNT_OF(builtins);
	     builtin++)
		if (strcmp(name, builtin->name) == 0)
			return builtin->build ? builtin->build(c, node) : make_helper(c, builtin->helper);
	const char *digits = text_starts(name, "arg") ? name + 3 : text_starts(name, "sarg") ? name + 4 : "";
	if (c->program && *digits && strlen(digits) <= 2 && !digits[strspn(digits, "0123456789")])
		return check_argument(c, node, strtoul(digits, NULL, 10), *name == 's');
	uint64_t value;
	return catalog_constant(c->catalog, name, &value) ? make_number(c, value, &type_int64)
							  : unknown_name(c, node);
}
