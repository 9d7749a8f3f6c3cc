/* From text to programs in the kernel. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "lang/run/runtime.h"
#include "out/output.h"
#include "out/text.h"
#include "source/ebpf/loader.h"

enum {
	RING_FOR_EVENTS = 4 << 20,
	RING_FOR_REQUESTS = 256 << 10,
	LOG_BYTES = (16 << 20) - 1,
};

void script_warn(struct script *script)
{
	const text_list *warnings = &script->unit.warnings;
	while (script->warnings_shown < warnings->count && !script->checked.settings.no_warnings)
		notice("warning: %s", warnings->items[script->warnings_shown++]);
}

struct error *script_refused(struct script *script, const struct hook *hook, struct error *err)
{
	if (!err || !hook->optional || err->code == EPERM || err->code == EACCES)
		return err ? unit_locate(&script->unit, hook->where, err) : NULL;
	unit_warn(&script->unit, hook->where, "%s is left out: %s", hook->name, err->message);
	error_free(err);
	return NULL;
}

struct error *script_check_signals(void)
{
	sigset_t pending;
	if (sigpending(&pending) == 0 && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM)))
		return error_new("stopped before the script began");
	return NULL;
}

static struct script_settings with_defaults(struct script_settings settings)
{
	settings.string_bytes = settings.string_bytes ?: 64;
	settings.map_keys = settings.map_keys ?: 4096;
	settings.hooks_max = settings.hooks_max ?: 1024;
	settings.cat_bytes = settings.cat_bytes ?: 10240;
	return settings;
}

struct error *script_compile(const struct script_source *source, struct script **out)
{
	if (strnlen(source->text, SCRIPT_BYTES_MAX + 1) > SCRIPT_BYTES_MAX)
		return error_new("%s is larger than the %s that a script may be", source->name,
				 figure_bytes(SCRIPT_BYTES_MAX).text);
	SCOPED(script_drop) struct script *script = NEW(struct script);
	script->unit = (struct unit){ source->name, source->text, .parameters = source->parameters };
	script->unit.text += text_mark_length(source->text);
	script->checked.settings = with_defaults(source->settings);
	script->ready_fd = -1;
	speller_init(&script->speller);
	loader_prepare();

	const struct node *items = parse_script(&script->unit);
	if (!script->unit.failures)
		check_script(&script->unit, items, &script->checked);
	script_warn(script);
	TRY(TAKE(script->unit.error));
	*out = TAKE(script);
	return NULL;
}

struct error *script_lower(struct script *script)
{
	script->lowering = (struct lowering_context){ &script->unit, &script->checked, RING_FOR_REQUESTS,
						      .cpus = libbpf_num_possible_cpus(),
						      .trouble_numbers = MAP_OF(uint64_t[3], size_t) };
	trouble_number(&script->lowering, (struct trouble){ .kind = TROUBLE_DROPPED });
	trouble_number(&script->lowering, (struct trouble){ .kind = TROUBLE_NO_MEMORY });
	VEC_EACH(action, &script->checked.actions)
		if ((*action)->kind < ACTION_PRINT)
			script->lowering.ring_bytes = RING_FOR_EVENTS;
	VEC_EACH(program, &script->checked.programs) {
		VEC_PUSH(&script->lowered, { 0 });
		struct ir_program *lowered = VEC_LAST(&script->lowered);
		lower_program(&script->lowering, program, false, lowered);
		TRY(TAKE(script->unit.error));
		script->has_loops |= lowered->functions.count > 1;
		for (size_t i = 0; i < ROUTINES; i++)
			script->routines_used[i] |= lowered->routines[i];
	}
	return NULL;
}

/* The descriptor of a module's BTF, or 0 for the kernel's own. */
static int module_types(const char *module)
{
	for (uint32_t id = 0; strcmp(module, "vmlinux") != 0 && bpf_btf_get_next_id(id, &id) == 0;) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof name };
		SCOPED(fd_drop) int fd = bpf_btf_get_fd_by_id(id);
		if (fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof info }) == 0 &&
		    info.kernel_btf && strcmp(name, module) == 0)
			return TAKE_FD(fd);
	}
	return 0;
}

static enum bpf_prog_type program_type(enum hook_kind kind)
{
	if (kind <= HOOK_END || kind == HOOK_RAW_TRACEPOINT)
		return BPF_PROG_TYPE_RAW_TRACEPOINT;
	if (kind <= HOOK_TRACEPOINT)
		return kind == HOOK_TRACEPOINT ? BPF_PROG_TYPE_TRACEPOINT : BPF_PROG_TYPE_PERF_EVENT;
	return kind <= HOOK_FEXIT ? BPF_PROG_TYPE_TRACING : BPF_PROG_TYPE_KPROBE;
}

/* A descriptor or a negative errno. `log` may be NULL. */
static int submit(const struct script *script, const struct hook *hook, const struct code *code, char *log)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .log_level = log != NULL, .log_size = log ? LOG_BYTES : 0);
	options.log_buf = log;
	if (code->functions.count > 1) {
		options.prog_btf_fd = script->routines.types_fd;
		options.func_info = code->functions.items;
		options.func_info_cnt = code->functions.count;
		options.func_info_rec_size = sizeof *code->functions.items;
	}
	if (hook->kind >= HOOK_UPROBE)
		options.expected_attach_type = uprobe_attach_type();
	if (hook->kind == HOOK_FENTRY || hook->kind == HOOK_FEXIT) {
		options.expected_attach_type = hook->kind == HOOK_FENTRY ? BPF_TRACE_FENTRY : BPF_TRACE_FEXIT;
		options.attach_btf_id = hook->btf_id;
		options.attach_btf_obj_fd = module_types(hook->path);
	}
	int fd = bpf_prog_load(program_type(hook->kind), "sonde", "Dual MIT/GPL", code->instructions.items,
			       code->instructions.count, &options);
	if (options.attach_btf_obj_fd)
		close((int)options.attach_btf_obj_fd);
	return fd;
}

static struct error *explain(struct script *script, const struct hook *hook, const struct code *code,
			     int failure)
{
	SCOPED(memory_drop) char *log = xcalloc(LOG_BYTES, 1);
	SCOPED(fd_drop) int again = submit(script, hook, code, log);
	if (script->checked.settings.verbose)
		fputs(log, stderr);
	struct hook blamed = *hook;
	struct error *err = refusal_explain(failure, log, code, hook, &blamed.where);
	blamed.optional &=
		blamed.where.start == hook->where.start && program_type(hook->kind) == BPF_PROG_TYPE_TRACING;
	return script_refused(script, &blamed, err);
}

/* The verifier follows the values on the stack but not those in a map, so a program with too many paths gets
 * a second chance with its frame there. */
static struct error *load_program(struct script *script, const struct program *program,
				  struct ir_program *lowered, int *fd)
{
	SCOPED(code_free) struct code code = { 0 };
	struct linkage linkage = { script->maps.items, script->routines.code,
				   script->routines.function_type };
	emit_program(lowered, &linkage, &code);
	if (code.origins.count > PROGRAM_STEPS_MAX)
		return unit_locate(
			&script->unit, code.origins.items[PROGRAM_STEPS_MAX],
			error_new("this probe makes more than %d instructions", PROGRAM_STEPS_MAX));
	*fd = submit(script, program->hooks, &code, NULL);
	if (*fd >= 0)
		return NULL;
	if (*fd != -E2BIG || lowered->frame_in_map)
		return explain(script, program->hooks, &code, -*fd);
	lower_program(&script->lowering, program, true, lowered);
	TRY(TAKE(script->unit.error));
	TRY(maps_create_frames(script));
	return load_program(script, program, lowered, fd);
}

struct error *script_load(struct script *script)
{
	TRY(script_lower(script));
	TRY(maps_create(script));
	TRY(routines_open(&script->routines, script->routines_used, script->has_loops));
	for (size_t i = 0; i < script->lowered.count; i++) {
		TRY(script_check_signals());
		VEC_PUSH(&script->programs, -1);
		if (script->checked.programs.items[i].hooks->absent)
			continue;
		TRY(load_program(script, &script->checked.programs.items[i], &script->lowered.items[i],
				 VEC_LAST(&script->programs)));
	}
	script_warn(script);
	return NULL;
}

void script_drop(struct script **owner)
{
	struct script *script = TAKE(*owner);
	if (!script)
		return;
	detach_all(script);
	ring_buffer__free(script->ring);
	fd_drop(&script->ready_fd);
	speller_free(&script->speller);
	routines_close(&script->routines);
	if (script->globals)
		munmap(script->globals, script->globals_size);
	VEC_EACH(fd, &script->programs)
		fd_drop(fd);
	VEC_EACH(fd, &script->maps)
		fd_drop(fd);
	VEC_EACH(program, &script->lowered)
		ir_program_free(program);
	VEC_FREE(&script->programs);
	VEC_FREE(&script->maps);
	VEC_FREE(&script->lowered);
	VEC_FREE(&script->lowering.troubles);
	map_free(&script->lowering.trouble_numbers);
	VEC_FREE(&script->told);
	buffer_free(&script->text);
	checked_free(&script->checked);
	unit_release(&script->unit);
	free(script);
}
