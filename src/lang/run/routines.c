#include "lang/run/routines.h"

#include <bpf/btf.h>

#include "lang/run/routine_programs.h"
#include "source/ebpf/kernel_types.h"
#include "source/ebpf/loader.h"
#include "source/ebpf/unwinder.h"

enum {
	RING_FOR_KERNEL_STACKS = 1 << 20,
};

static const char *const entries[ROUTINES] = {
	[ROUTINE_TASK_IDS] = "task_ids",
	[ROUTINE_KERNEL_STACK] = "kernel_stack",
	[ROUTINE_USER_STACK] = "user_stack",
	[ROUTINE_USER_SYMBOL] = "user_symbol",
};

/* libbpf 1.1 corrupts its heap if a handler is taken back and given again, so one serves for every script. */
static struct routines *being_loaded;

/* libbpf calls this when it has put in a program's maps, offsets and subroutines. What it then loads in the
 * routine's place does nothing. */
static int capture(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	(void)cookie;
	struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT } };
	struct routine_code *code = being_loaded->code;
	for (size_t i = 0; strcmp(entries[i], bpf_program__name(program)) != 0; i++)
		code++;
	for (size_t i = 0; i < bpf_program__insn_cnt(program); i++)
		VEC_PUSH(&code->instructions, bpf_program__insns(program)[i]);
	for (size_t i = 0; i < options->func_info_cnt; i++)
		VEC_PUSH(&code->functions, ((const struct bpf_func_info *)options->func_info)[i]);
	options->func_info_cnt = options->line_info_cnt = 0;
	options->func_info = options->line_info = NULL;
	return bpf_program__set_insns(program, nothing, COUNT_OF(nothing));
}

static void configure(struct routines_bpf *object, const bool *used)
{
	for (size_t i = 0; i < ROUTINES; i++)
		bpf_program__set_autoload(bpf_object__find_program_by_name(object->obj, entries[i]), used[i]);
	bpf_program__set_autoload(object->progs.on_free, false);
	bpf_map__set_max_entries(object->maps.threads, 1);
	bpf_map__set_max_entries(object->maps.wanted, 1);
	bpf_map__set_max_entries(object->maps.drafts, libbpf_num_possible_cpus() * PROBE_SLOTS);
	if (!used[ROUTINE_USER_STACK])
		bpf_map__set_max_entries(object->maps.ring, RING_FOR_KERNEL_STACKS);
}

static uint32_t add_function_type(struct btf *btf)
{
	int prototype = btf__add_func_proto(btf, btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED));
	return btf__add_func(btf, "sonde", BTF_FUNC_STATIC, prototype);
}

static struct error *load_object(struct routines *routines, const bool *used)
{
	SCOPED(kernel_types_close) struct kernel_types types;
	routines->object = routines_bpf__open_opts(kernel_types_open(&types));
	if (!routines->object)
		return loader_refusal(errno);
	configure(routines->object, used);
	TRY(kernel_types_fill(&types, routines->object->obj));
	routines->function_type = add_function_type(bpf_object__btf(routines->object->obj));
	if (routines_bpf__load(routines->object) != 0)
		return loader_refusal(errno);
	identifier_run(IDENTIFIER_OF(routines->object), NULL);
	routines->types_fd = bpf_object__btf_fd(routines->object->obj);
	return NULL;
}

static struct error *make_types(struct routines *routines)
{
	struct btf *btf = routines->own_types = btf__new_empty();
	if (!btf)
		return loader_refusal(errno);
	routines->function_type = add_function_type(btf);
	if (btf__load_into_kernel(btf) != 0)
		return loader_refusal(errno);
	routines->types_fd = btf__fd(btf);
	return NULL;
}

struct error *routines_open(struct routines *routines, const bool *used, bool with_loops)
{
	if (!memchr(used, true, ROUTINES))
		return with_loops ? make_types(routines) : NULL;
	static int handler;
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = capture);
	if (handler <= 0)
		handler = libbpf_register_prog_handler("routine", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &options);
	being_loaded = routines;
	return handler < 0 ? loader_refusal(-handler) : load_object(routines, used);
}

void routines_close(struct routines *routines)
{
	for (size_t i = 0; i < ROUTINES; i++) {
		VEC_FREE(&routines->code[i].instructions);
		VEC_FREE(&routines->code[i].functions);
	}
	routines_bpf__destroy(routines->object);
	btf__free(routines->own_types);
}
