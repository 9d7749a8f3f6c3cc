/* Puts a tool's script together: the options as macros, and then the files that use them. */
#include <inttypes.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/number.h"
#include "cmd/snoop/scripts.h"
#include "cmd/snoop/tool.h"
#include "os/user.h"

void snoop_define(struct snoop_plan *plan, const char *name, const char *format, ...)
{
	SCOPED(memory_drop) char *value = NULL;
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&value, format, arguments) < 0)
		abort();
	va_end(arguments);
	buffer_printf(&plan->script, "#define %s %s\n", name, value);
}

void snoop_switch(struct snoop_plan *plan, const char *name, bool wanted)
{
	if (wanted)
		buffer_printf(&plan->script, "#define %s\n", name);
}

struct error *snoop_number(const char *flag, const char *text, uint64_t most, uint64_t *out)
{
	if (!number_parse(text, 10, most, out))
		return error_usage("%s takes a number from 0 to %" PRIu64 ", not '%s'", flag, most, text);
	return NULL;
}

struct error *snoop_one_of(const char *flags, int given)
{
	return given > 1 ? error_usage("%s exclude each other", flags) : NULL;
}

/* WANTED holds if the current task passes every filter. */
static struct error *define_wanted(struct snoop_plan *plan, bool following)
{
	const struct snoop_args *args = plan->args;
	SCOPED(buffer_free) struct buffer tests = { 0 };
	SCOPED(user_free) struct user user = { 0 };
	uint64_t cpu;
	if (args->user) {
		TRY(user_find(args->user, &user));
		buffer_printf(&tests, " && uid == %u", user.uid);
	}
	if (args->cpu) {
		TRY(snoop_number("--cpu", args->cpu, sysconf(_SC_NPROCESSORS_CONF) - 1, &cpu));
		buffer_printf(&tests, " && cpu == %" PRIu64, cpu);
	}
	if (args->thread)
		buffer_printf(&tests, " && tid == %" PRIu64, args->thread);
	if (args->parent)
		buffer_printf(&tests, " && task_pid(curtask->real_parent) == %" PRIu64, args->parent);
	if (args->user_threads || args->kernel_threads)
		buffer_printf(&tests, " && %s(curtask->flags & PF_KTHREAD)", args->user_threads ? "!" : "");
	if (following)
		put_text(&tests, " && FOLLOWED");
	snoop_define(plan, "WANTED", "(%s)", tests.size ? buffer_text(&tests) + strlen(" && ") : "1");
	return NULL;
}

static void define_targets(struct snoop_plan *plan, const pid_list *pids)
{
	put_text(&plan->script, "#define TARGETS");
	VEC_EACH(pid, pids)
		buffer_printf(&plan->script, " @followed[%d] = 1;", *pid);
	put_text(&plan->script, "\n");
}

struct error *snoop_compose(struct snoop_plan *plan, const struct snoop_tool *tool, const pid_list *pids,
			    bool has_command, bool with_children)
{
	const struct snoop_args *args = plan->args;
	bool following = pids->count || has_command;
	buffer_printf(&plan->script, "// Made by sonde %s. Run it with: sonde bpf FILE%s\n",
		      tool->command.name, has_command ? " -- COMMAND..." : "");
	if (args->name || args->line)
		put_text(&plan->script,
			 "// --name and --line filter what it prints, and are no part of it.\n");
	buffer_printf(&plan->script, "\nconfig = { max_map_keys = %" PRIu64 "; print_maps_on_exit = 0 }\n\n",
		      args->map_keys);
	TRY(tool->plan(plan));
	TRY(define_wanted(plan, following));
	if (args->interval)
		snoop_define(plan, "ROUNDS", "%" PRIu64, args->rounds);
	if (pids->count)
		define_targets(plan, pids);
	if (following) {
		snoop_switch(plan, "CHILDREN", with_children);
		put_text(&plan->script, "\n" FOLLOW_BT);
	}
	for (size_t i = 0; i < SNOOP_SCRIPTS_MAX && tool->scripts[i]; i++)
		buffer_printf(&plan->script, "\n%s", tool->scripts[i]);
	if (args->interval)
		buffer_printf(&plan->script, "\ninterval:ms:%" PRIu64 " { END_ROUND }\n",
			      args->interval / MILLISECOND);
	return NULL;
}

void snoop_plan_free(struct snoop_plan *plan)
{
	snoop_view_free(&plan->view);
	buffer_free(&plan->script);
	arena_free(&plan->arena);
}
