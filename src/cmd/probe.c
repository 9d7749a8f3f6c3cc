/* sonde probe, and sonde perf probe. */
#include <errno.h>

#include "cmd/probing.h"
#include "os/container.h"
#include "os/proc.h"
#include "out/output.h"
#include "probe/functions.h"

static void probing_drop(struct probing *probing)
{
	subject_drop(&probing->subject);
	arena_free(&probing->arena);
}

/* A name without a slash that is no file here is a library, or a program on the PATH. */
static struct error *choose_home(struct probing *probing, char letter, const char *name)
{
	if (letter == 'm' && !strchr(name, '/')) {
		probing->home = (struct probe_home){ HOME_MODULE, .path = name };
		return NULL;
	}
	if (letter == 'm')
		return error_usage("-m takes the name of a loaded module; for a program or a library use -x");
	SCOPED(vec_drop) text_list found = { 0 };
	pid_t pid = letter == 'x' ? (pid_t)probing->args->pid : 0;
	if (pid)
		TRY(proc_check_target(pid));
	if (letter == 'x' && (pid || access(name, F_OK) != 0) && !strchr(name, '/'))
		code_files_find(name, pid, &probing->arena, &found);
	if (found.count)
		name = found.items[0];
	struct stat file;
	if (!pid && stat(name, &file) != 0)
		return error_errno(errno, "cannot open %s", name);
	/* The text of a link in /proc may name another file than the link leads to. */
	SCOPED(memory_drop) char *real = pid ? NULL : realpath(name, NULL);
	SCOPED(memory_drop) char *path = real && path_leads_to(real, &file) ? TAKE(real) : path_whole(name);
	probing->home = (struct probe_home){ letter == 'x' ? HOME_FILE : HOME_KERNEL,
					     arena_printf(&probing->arena, "%s", path), pid };
	return NULL;
}

static size_t count_steps(const struct probe_args *args, const char *letters)
{
	size_t count = 0;
	VEC_EACH(step, &args->steps)
		count += strchr(letters, **step) != NULL;
	return count;
}

/* The first file also holds for the definitions before it. */
static struct error *choose_first_home(struct probing *probing)
{
	VEC_EACH(step, &probing->args->steps)
		if (**step != 'a')
			return choose_home(probing, **step, *step + 1);
	return NULL;
}

static struct error *add_all(struct probing *probing, struct probe_store *store, const char *operands)
{
	VEC_EACH(step, &probing->args->steps)
		TRY(**step == 'a' ? probing_add(probing, store, *step + 1)
				  : choose_home(probing, **step, *step + 1));
	return operands ? probing_add(probing, store, operands) : NULL;
}

static void tell_use(const struct probe_store *store, size_t added, FILE *out)
{
	fprintf(out, "\nUse %s with record, stat or trace, as in:\n\n\tsudo sonde record -e %s COMMAND\n\n",
		added == 1 ? "it" : "them", VEC_LAST(&store->each)->name);
	if (geteuid())
		fputs("Under sudo, sonde reads root's definitions, so run this command with sudo too.\n",
		      out);
}

static struct error *change_store(struct probing *probing, const char *operands)
{
	const struct probe_args *args = probing->args;
	struct probe_view *view = &probing->view;
	SCOPED(store_close) struct probe_store store = { .folder = -1 };
	TRY(args->dry_run ? store_read(&store) : store_open_for_change(&store));
	probe_view_begin(view, "probes");
	VEC_EACH(pattern, &args->deletions)
		TRY(probing_delete(probing, &store, *pattern));
	size_t before = store.each.count;
	bool adds = operands || count_steps(args, "a");
	if (adds && !view->as_json)
		fputs(args->dry_run ? "Would add:\n" : "Added new event:\n", view->out);
	TRY(add_all(probing, &store, operands));
	probe_view_end(view);
	if (args->dry_run)
		return NULL;
	if (adds && !view->as_json)
		tell_use(&store, store.each.count - before, view->out);
	return store_save(&store);
}

/* All or nothing is changed, so the report waits for the end. As in perf, it goes to stderr unless it is
 * JSON. */
static struct error *change(struct probing *probing, const char *operands, FILE *out)
{
	SCOPED(memory_drop) char *report = NULL;
	size_t size = 0;
	probing->view.out = open_memstream(&report, &size);
	if (!probing->view.out)
		return error_errno(errno, "cannot make the report");
	struct error *err = change_store(probing, operands);
	fclose(probing->view.out);
	if (!err && !probing->args->quiet)
		fputs(report, probing->args->json ? out : stderr);
	return err;
}

static struct error *act(struct probing *probing, const char *operands, FILE *out)
{
	const struct probe_args *args = probing->args;
	bool filters = args->list || args->functions;
	bool changes = args->deletions.count || count_steps(args, "a") || (operands && !filters);
	int actions =
		args->list + args->functions + (args->lines != NULL) + (args->variables != NULL) + changes;
	if (actions != 1)
		return error_usage(actions ? "-l, -F, -L, -V and changes exclude each other"
					   : "name a probe to add, or give one of -d, -l, -F, -L and -V");
	if (args->list)
		return probing_list(probing, operands ? operands : args->filter);
	TRY(choose_first_home(probing));
	if (args->functions)
		return probing_show_functions(probing, operands ? operands : args->filter);
	if (args->lines)
		return probing_show_lines(probing, args->lines);
	return args->variables ? probing_show_variables(probing, args->variables)
			       : change(probing, operands, out);
}

static struct error *run(struct invocation *call)
{
	const struct probe_args *args = call->args;
	SCOPED(output_drop) struct output out = { 0 };
	SCOPED(buffer_free) struct buffer operands = { 0 };
	TRY(output_open(&out, NULL, stdout));
	for (char **word = call->operands; *word; word++)
		buffer_printf(&operands, "%s%s", operands.size ? " " : "", *word);
	SCOPED(probing_drop)
	struct probing probing = {
		args, .view = { .out = out.file, .as_json = args->json, .verbose = args->verbose }
	};
	struct error *err = act(&probing, *call->operands ? buffer_text(&operands) : NULL, out.file);
	probing_warn(&probing);
	return err ? err : output_close(&out);
}

#define FLAG(letter, name, member, text)                                          \
	{                                                                         \
		letter, name, OPT_FLAG(struct probe_args, member), .help = (text) \
	}

static const struct option_desc options[] = {
	{ 'x', "exec", OPT_TEXTS(struct probe_args, steps), .meta = "FILE", .prefix = "x",
	  .help = "The program or library to probe; without it, the kernel" },
	{ 'p', "target-ns", OPT_UINT(struct probe_args, pid), .meta = "PID",
	  .help = "Take FILE as this process has it: in its container, or deleted since. Use the probe with "
		  "-p" },
	{ 'm', "module", OPT_TEXTS(struct probe_args, steps), .meta = "NAME", .prefix = "m",
	  .help = "Look only in this loaded kernel module" },
	{ 'k', "vmlinux", OPT_TEXTS(struct probe_args, steps), .meta = "FILE", .prefix = "k",
	  .help = "The running kernel's debug data, for its lines and local variables" },
	{ 'a', "add", OPT_TEXTS(struct probe_args, steps), .meta = "PROBE", .prefix = "a",
	  .help = "Define a probe: [[GROUP:]EVENT=]PLACE [[NAME=]VALUE[:TYPE]...]" },
	{ 'd', "del", OPT_LIST(struct probe_args, deletions), .meta = "[GROUP:]EVENT",
	  .help = "Delete definitions; takes wildcards" },
	FLAG('l', "list", list, "List the definitions, or those that match a pattern after it"),
	FLAG('F', "funcs", functions,
	     "List the functions, or those that match a pattern after it (default: !_*)"),
	{ 'L', "line", OPT_TEXT(struct probe_args, lines), .meta = "FUNCTION|FILE[:FIRST[-LAST]]",
	  .help = "Show source lines, with a number at each that can be probed" },
	{ 'V', "vars", OPT_TEXT(struct probe_args, variables), .meta = "PLACE",
	  .help = "List the variables that can be read there" },
	FLAG(0, "externs", externs, "With -V, also the global variables of that file"),
	{ 0, "filter", OPT_TEXT(struct probe_args, filter), .meta = "PATTERN",
	  .help = "With -l, -F or -V, only such names; patterns combine with !, & and |" },
	{ 's', "source", OPT_TEXTS(struct probe_args, sources), .meta = "FOLDER",
	  .help = "Where -L finds the sources" },
	FLAG('f', "force", force, "If the name is taken, add a number to it"),
	FLAG('n', "dry-run", dry_run, "Check and show, and change nothing"),
	FLAG(0, "no-inlines", no_inlines, "Leave out the copies of a function that are inlined"),
	FLAG(0, "no-demangle", no_demangle, "With -F, show names as the linker has them"),
	{ 0, "max-probes", OPT_UINT(struct probe_args, max_probes), .meta = "N", .preset = "128",
	  .help = "How many functions a wildcard may match" },
	FLAG('v', "verbose", verbose, "Also show each instruction that a new probe is at"),
	FLAG('q', "quiet", quiet, "Say nothing of a change that succeeds"),
	FLAG(0, "json", json, "Write JSON"),
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo sonde probe -x ./job 'parse path:string req->size'",
	  "An event at each call, with two values" },
	{ "sudo sonde probe -x ./job 'parse%return $retval'", "An event at each return" },
	{ "sonde probe -x ./job -L parse", "The lines of parse; then -V parse:7 shows the variables at one" },
	{ "sudo sonde probe 'vfs_read count file->f_pos'", "In the kernel" },
	{ "sudo sonde trace -e 'probe_job:*' ./job", "Watch the events; record and stat take them too" },
	{ "sudo sonde probe -d '*'", "Delete all definitions" },
	{ 0 },
};

const struct command probe_command = {
	.name = "probe",
	.operands = "[PLACE [VALUE...]]",
	.summary = "Define an event on a function, its return or a source line",
	.description =
		"A place is FUNCTION, FUNCTION%return, FUNCTION:LINE (counted from its start), "
		"FUNCTION+OFFSET or "
		"FILE:LINE. A value is a variable, p->member, a[2], $retval, $params, $vars or a register "
		"such as %di; :string reads the text that it points to. Definitions are kept for the user "
		"who "
		"makes them, and are attached only while record, stat or trace uses them.",
	.options = options,
	.args_size = sizeof(struct probe_args),
	.examples = examples,
	.alias_only = true,
	.options_follow_operands = true,
	.run = run,
};

static const struct alias_flag perf_probe_flags[] = {
	{ 0, "demangle", NULL, NULL },
	{ 0 },
};

const struct alias perf_probe_alias = { "perf", "probe", &probe_command, perf_probe_flags };
