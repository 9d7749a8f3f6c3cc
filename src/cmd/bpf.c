/* sonde bpf, and sonde bpftrace. */
#include "view/bpf.h"

#include <ctype.h>
#include <errno.h>
#include <sys/wait.h>

#include "cmd/watching.h"
#include "out/text.h"

enum {
	FORMAT_JSON = 1,
	BUFFERING_FULL = 2,
	OUTPUT_BUFFER_BYTES = 64 << 10,
};

struct bpf_args {
	struct watching_args watching;
	struct script_settings settings;
	const char *program, *command, *output;
	int format, buffering;
	bool json, list, quiet, dry_run;
};

struct bpf_run {
	struct arena arena;
	struct buffer text;
	VEC(char *) command;
	struct script_source source;
	struct watching watching;
	struct script *script;
};

static void bpf_run_free(struct bpf_run *run)
{
	script_drop(&run->script);
	watching_drop(&run->watching);
	VEC_FREE(&run->source.parameters);
	VEC_FREE(&run->command);
	buffer_free(&run->text);
	arena_free(&run->arena);
}

/* At blanks, except within quotes. No shell is involved, since cpid must be the command's own process. */
static struct error *split_command(struct bpf_run *run, const char *line)
{
	while (*(line += strspn(line, " \t\n"))) {
		char *word = arena_alloc(&run->arena, strlen(line) + 1), quote = 0;
		VEC_PUSH(&run->command, word);
		for (; *line && (quote || !isspace((unsigned char)*line)); line++) {
			if (quote ? *line == quote : *line == '"' || *line == '\'')
				quote = (char)(quote ? 0 : *line);
			else
				*word++ = *line;
		}
		if (quote)
			return error_usage("the command of -c has no closing %c", quote);
	}
	return run->command.count ? NULL : error_usage("-c needs a command");
}

static struct error *read_script(struct bpf_run *run, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	SCOPED(stream_drop) FILE *opened = is_stdin ? NULL : fopen(path, "re");
	FILE *file = is_stdin ? stdin : opened;
	if (!file && strchr(path, '{'))
		return error_usage("a program on the command line needs -e before it");
	if (file)
		run->text.size =
			fread(buffer_extend(&run->text, SCRIPT_BYTES_MAX + 1), 1, SCRIPT_BYTES_MAX + 1, file);
	if (!file || ferror(file))
		return error_errno(errno, "cannot read %s", path);
	if (memchr(run->text.data, 0, run->text.size))
		return error_hint(error_new("%s is not a script: it holds NUL bytes", path),
				  "if it is UTF-16, save it as UTF-8");
	run->source.name = is_stdin ? "stdin" : path;
	run->source.text = buffer_text(&run->text);
	return NULL;
}

/* bpftrace's variables, under their old names and their new ones. */
static struct error *read_environment(struct script_settings *settings)
{
	const struct {
		const char *old_name, *name;
		uint64_t *value, least, most;
	} limits[] = {
		{ "BPFTRACE_STRLEN", "BPFTRACE_MAX_STRLEN", &settings->string_bytes, 2, STRING_BYTES_MAX },
		{ "BPFTRACE_MAP_KEYS_MAX", "BPFTRACE_MAX_MAP_KEYS", &settings->map_keys, 1, MAP_KEYS_MAX },
		{ "BPFTRACE_MAX_BPF_PROGS", "BPFTRACE_MAX_PROBES", &settings->hooks_max, 1, HOOKS_MAX },
		{ "BPFTRACE_CAT_BYTES_MAX", "BPFTRACE_MAX_CAT_BYTES", &settings->cat_bytes, 1, INT32_MAX },
	};
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		char *text = *limits[i].value ? NULL : getenv(limits[i].name) ?: getenv(limits[i].old_name), *end = "";
		uint64_t value = *limits[i].value = text ? strtoull(text, &end, 10) : *limits[i].value;
		if ((text || value) && (*end || value < limits[i].least || value > limits[i].most))
			return error_usage("%s, or its flag, takes a number from %ju to %ju", limits[i].name,
					   (uintmax_t)limits[i].least, (uintmax_t)limits[i].most);
	}
	return NULL;
}

/* bpftrace takes all of its operands as parameters; sonde's own -- begins a command. */
static struct error *gather(struct bpf_run *run, const struct invocation *call)
{
	const struct bpf_args *args = call->args;
	char **operand = call->operands, **command = call->alias ? NULL : call->after_dashes;
	run->source = (struct script_source){ "stdin", args->program, .settings = args->settings };
	TRY(read_environment(&run->source.settings));
	if (!args->program && !args->list && (!*operand || operand == command))
		return error_usage("name a script's file, or give a program with -e");
	if (!args->program && !args->list)
		TRY(read_script(run, *operand++));
	for (; *operand && operand != command; operand++)
		VEC_PUSH(&run->source.parameters, *operand);
	for (; *operand; operand++)
		VEC_PUSH(&run->command, *operand);
	if (args->command && run->command.count)
		return error_usage("give the command with -c or after --, not both");
	if (args->command)
		TRY(split_command(run, args->command));
	if (args->watching.pids.count + !!run->command.count > 1)
		return error_usage("a script has one target: one -p, or one command");
	return NULL;
}

static struct error *open_target(struct bpf_run *run, const struct bpf_args *args)
{
	struct watching_args watching = args->watching;
	struct script_settings *settings = &run->source.settings;
	watching.machine = !watching.pids.count && !run->command.count;
	VEC_PUSH(&run->command, NULL);
	watching.threads = THREADS_AS_PROCESS;
	TRY(watching_prepare(&run->watching, &watching, run->command.items));
	const struct target *target = run->watching.target;
	settings->pid = watching.pids.count ? target->named.items[0] : 0;
	settings->child = target->launch ? launch_pid(target->launch) : 0;
	settings->program = target->launch ? launch_program(target->launch) : NULL;
	return NULL;
}

static struct error *list(struct bpf_run *run, const struct bpf_args *args, struct output *out)
{
	const text_list *patterns = &run->source.parameters;
	if (args->program || patterns->count > 1)
		return error_usage("-l takes one pattern, in quotes, and no program");
	TRY(output_open(out, args->output, stdout));
	TRY(probes_list(out->file, patterns->count ? patterns->items[0] : "*", &run->source.settings,
			args->settings.verbose));
	return output_close(out);
}

static struct error *trace(struct bpf_run *run, const struct bpf_args *args, struct output *out)
{
	static char buffer[OUTPUT_BUFFER_BYTES];
	TRY(output_open(out, args->output, stdout));
	setvbuf(out->file, buffer, _IOFBF, sizeof buffer);
	SCOPED(script_view_free)
	struct script_view view = { .quiet = args->quiet, .buffered = args->buffering == BUFFERING_FULL };
	(args->json || args->format == FORMAT_JSON ? script_view_json : script_view_text)(&view, out);
	TRY(script_run(run->script, run->watching.target, args->watching.duration, &view.presenter));
	errno = view.failure;
	return output_close(out);
}

static struct error *bpf(struct invocation *call)
{
	const struct bpf_args *args = call->args;
	SCOPED(bpf_run_free) struct bpf_run run = { 0 };
	SCOPED(output_drop) struct output out = { 0 };
	TRY(gather(&run, call));
	if (!args->program && !args->list && same_file(args->output, run.source.name))
		return error_usage("the output would overwrite the script %s", args->output);
	TRY(open_target(&run, args));
	if (args->list)
		return list(&run, args, &out);
	TRY(script_compile(&run.source, &run.script));
	TRY(script_load(run.script));
	if (args->dry_run)
		return NULL;

	struct error *err = trace(&run, args, &out);
	int code = script_exit_code(run.script), status = 0;
	if (run.watching.target->released) {
		if (!err)
			watching_end_command(&run.watching);
		script_drop(&run.script);
		err = watching_conclude(&run.watching, err, &status);
	}
	call->wait_status = code || call->alias ? W_EXITCODE(code, 0) : status;
	return err;
}

static const struct option_desc bpf_options[] = {
	{ 'e', "program", OPT_TEXT(struct bpf_args, program), .meta = "PROGRAM",
	  .help = "Run this program, in place of a file" },
	{ 'c', "command", OPT_TEXT(struct bpf_args, command), .meta = "'COMMAND'",
	  .help = "Start COMMAND, whose process is cpid, and stop when it ends. It narrows no probe" },
	{ 'p', "pid", OPT_PIDS(struct bpf_args, watching.pids), .meta = "PID",
	  .help = "Narrow every probe but BEGIN, END and interval to this process's threads, and stop when "
		  "it ends" },
	RUNNING_OPTIONS(struct bpf_args),
	{ 'l', "list", OPT_FLAG(struct bpf_args, list), .help = "List the probes that match a pattern" },
	{ 'v', "verbose", OPT_FLAG(struct bpf_args, settings.verbose),
	  .help = "With -l, show arguments or a struct's fields; otherwise the log of a refused program" },
	{ 'o', "output", OPT_TEXT(struct bpf_args, output), .meta = "FILE",
	  .help = "Write the output to FILE" },
	{ 'f', "format", OPT_CHOICE(struct bpf_args, format), .meta = "text|json",
	  .help = "The form of the output" },
	{ 0, "json", OPT_FLAG(struct bpf_args, json), .help = "The same as -f json" },
	{ 'B', "buffering", OPT_CHOICE(struct bpf_args, buffering), .meta = "line|none|full",
	  .help = "With full, write only when the buffer is; otherwise as events come" },
	{ 'q', "quiet", OPT_FLAG(struct bpf_args, quiet), .help = "Do not say how many probes are attached" },
	{ 0, "no-warnings", OPT_FLAG(struct bpf_args, settings.no_warnings),
	  .help = "Do not warn, even of lost data" },
	{ 0, "unsafe", OPT_FLAG(struct bpf_args, settings.unsafe), .help = "Allow system() and signal()" },
	{ 0, "dry-run", OPT_FLAG(struct bpf_args, dry_run),
	  .help = "Stop once the kernel has verified the script" },
	{ 0, "map-keys", OPT_UINT(struct bpf_args, settings.map_keys), .meta = "N",
	  .help = "The keys that a map can hold; 4096 by default" },
	{ 0, "string-size", OPT_UINT(struct bpf_args, settings.string_bytes), .meta = "BYTES",
	  .help = "The room of str() and buf(); 64 by default" },
	{ 0, "max-probes", OPT_UINT(struct bpf_args, settings.hooks_max), .meta = "N",
	  .help = "The probes that a script may attach; 1024 by default" },
	{ 0 },
};

static const struct example bpf_examples[] = {
	{ "sudo sonde bpf -e 'tracepoint:syscalls:sys_enter_openat { @[comm] = count(); }'",
	  "Who opens files? Ctrl-C prints the counts" },
	{ "sudo sonde bpf -p 812 -e 'uprobe:libc:malloc { @bytes[ustack] = sum(arg0); }'",
	  "Where does this process allocate?" },
	{ "sudo sonde bpf -e 't:syscalls:sys_exit_read /pid == cpid/ { @ = hist(args.ret); }' -- ./job",
	  "How large are a command's reads?" },
	{ "sudo sonde bpf -lv 'tracepoint:sched:*'", "Which probes are there, and with which arguments?" },
	{ "sudo sonde bpftrace biolatency.bt", "Run a script that was written for bpftrace" },
	{ 0 },
};

const struct command bpf_command = {
	.name = "bpf",
	.operands = "-e PROGRAM | FILE [PARAMETER...] [-- COMMAND...] | -l [PATTERN]",
	.summary = "Ask the kernel your own question, in bpftrace's language",
	.description =
		"Compiles a script to eBPF and runs it until exit() or Ctrl-C; then prints its maps. The "
		"types of probe "
		"are BEGIN, END, tracepoint, rawtracepoint, kprobe, kretprobe, fentry, fexit, uprobe, "
		"uretprobe, usdt, "
		"profile, interval, software and hardware. Needs root, but no compiler, headers or tracefs.",
	.options = bpf_options,
	.args_size = sizeof(struct bpf_args),
	.examples = bpf_examples,
	.options_follow_operands = true,
	.run = bpf,
};

static const struct alias_flag bpftrace_flags[] = {
	{ 'e', "program", "program", NULL }, { 'c', "command", "command", NULL },
	{ 'p', "pid", "pid", NULL },         { 'l', "list", "list", NULL },
	{ 'v', "verbose", "verbose", NULL }, { 'o', "output", "output", NULL },
	{ 'f', "format", "format", NULL },   { 'B', "buffering", "buffering", NULL },
	{ 'q', "quiet", "quiet", NULL },     { 0 },
};

const struct alias bpftrace_alias = { "bpftrace", NULL, &bpf_command, bpftrace_flags };
