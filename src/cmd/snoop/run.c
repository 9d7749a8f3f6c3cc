/* Runs any of the ready-made tools. */
#include "base/clock.h"
#include "cmd/snoop/tool.h"
#include "os/proc.h"

static const struct option_desc interval_operand = {
	.name = "interval",
	OPT_DURATION(struct snoop_args, interval),
};
static const struct option_desc count_operand = { .name = "count", SNOOP_UINT(rounds) };

/* Takes the numbers from the front of the operands, and leaves the command. */
static struct error *take_numbers(const struct snoop_tool *tool, struct invocation *call)
{
	struct snoop_args *args = call->args;
	const struct option_desc *wanted[] = { &interval_operand, &count_operand };
	for (size_t i = 0; *call->operands && call->operands != call->after_dashes; i++) {
		char *word = *call->operands;
		if (tool->numbers == NUMBERS_NONE || !word_is_number(word))
			break;
		if (i == (tool->numbers == NUMBERS_DURATION ? 1 : COUNT_OF(wanted)))
			return error_usage("%s is one number too many", word);
		if (error_ignore(option_set(wanted[i], args, word)) || args->interval < MILLISECOND)
			return error_usage(i ? "the count must be a whole number from 1 up, not %s"
					     : "the seconds must be at least 0.001, not %s",
					   word);
		call->operands++;
	}
	if (tool->numbers == NUMBERS_DURATION && args->interval) {
		args->watching.duration = args->interval;
		args->interval = 0;
	}
	return NULL;
}

static struct error *compose(struct snoop_plan *plan, const struct snoop_tool *tool,
			     const struct invocation *call, const pid_list *named)
{
	SCOPED(vec_drop) pid_list pids = { 0 };
	bool with_children = !call->alias || !named->count;
	VEC_EACH(pid, named)
		VEC_PUSH(&pids, *pid);
	if (with_children && pids.count)
		proc_add_descendants(&pids);
	return snoop_compose(plan, tool, &pids, *call->operands && !pids.count, with_children);
}

static struct error *show_script(struct snoop_plan *plan)
{
	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, plan->args->output, stdout));
	fputs(buffer_text(&plan->script), out.file);
	return output_close(&out);
}

static struct error *trace(struct snoop_plan *plan, const char *name, struct target *target)
{
	SCOPED(script_drop) struct script *script = NULL;
	SCOPED(output_drop) struct output out = { 0 };
	struct script_source source = { name, .text = buffer_text(&plan->script) };
	source.settings.child = target->launch ? launch_pid(target->launch) : 0;
	source.settings.program = target->launch ? launch_program(target->launch) : NULL;
	TRY(script_compile(&source, &script));
	TRY(script_load(script));
	TRY(output_open(&out, plan->args->output, stdout));
	TRY(script_run(script, target, plan->args->watching.duration, snoop_view_start(&plan->view, &out)));
	return output_close(&out);
}

struct error *snoop_run(struct invocation *call)
{
	const struct snoop_tool *tool = CONTAINER_OF(call->command, const struct snoop_tool, command);
	struct snoop_args *args = call->args;
	SCOPED(watching_drop) struct watching watching = { 0 };
	SCOPED(snoop_plan_free) struct snoop_plan plan = { args, .view = { .style = args->style } };
	TRY(take_numbers(tool, call));
	args->map_keys = MAX(args->map_keys, args->stack_keys);
	if (args->map_keys > MAP_KEYS_MAX)
		return error_usage("--map-keys takes at most %d", MAP_KEYS_MAX);
	if (args->show_script) {
		TRY(compose(&plan, tool, call, &args->watching.pids));
		return show_script(&plan);
	}
	args->watching.machine = !args->watching.pids.count && !*call->operands;
	args->watching.threads = THREADS_AS_PROCESS;
	TRY(watching_prepare(&watching, &args->watching, call->operands));
	struct target *target = watching.target;
	TRY(compose(&plan, tool, call, target->from_exec ? &(pid_list){ 0 } : &target->named));

	struct error *err = trace(&plan, tool->command.name, target);
	if (!target->released)
		return err;
	if (!err)
		watching_end_command(&watching);
	return watching_conclude(&watching, err, &call->wait_status);
}
