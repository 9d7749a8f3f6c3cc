/* The part of each shell's completion that comes from the tables. completion.SHELL has the rest. */
#include "generate.h"
#include "out/text.h"

/* A command or an alias. */
struct entry {
	const char *words; /* "why", "perf record" */
	const struct command *command;
	struct flags flags;
};

/* How each shell is told what to offer for a value whose name begins so. */
static const struct value {
	const char *meta, *bash, *zsh, *fish;
} values[] = {
	{ "FILE", "file", "_files", "-r -F" },
	{ "DIR", "directory", "_files -/", "-x -a '(__fish_complete_directories)'" },
	{ "PID", "pid", "_pids", "-x -a '(__fish_complete_pids)'" },
	{ "USER", "user", "_users", "-x -a '(__fish_complete_users)'" },
	{ "", "text", " ", "-x" },
};

static const struct value *value_of(const struct flag *flag)
{
	const struct value *value = values;
	while (!text_starts(flag->meta, value->meta))
		value++;
	return value;
}

static bool runs_a_command(const struct entry *entry)
{
	return entry->command->operands && strstr(entry->command->operands, "COMMAND");
}

static void visit_entry(FILE *out, const struct command *command, const struct alias *alias,
			void (*put)(FILE *out, const struct entry *entry))
{
	SCOPED(memory_drop) char *words = command_words(command, alias);
	SCOPED(flags_free) struct flags flags = flags_of(command, alias);
	put(out, &(struct entry){ words, command, flags });
}

static void each_entry(FILE *out, void (*put)(FILE *out, const struct entry *entry))
{
	for (const struct command *const *command = commands; *command; command++)
		visit_entry(out, *command, NULL, put);
	for (const struct alias *const *alias = aliases; *alias; alias++)
		visit_entry(out, (*alias)->command, *alias, put);
}

/* For the inside of single quotes. Each of `special` gets a backslash. */
static void put_quoted(FILE *out, const char *text, const char *special)
{
	for (; *text; text++)
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void put_choices(FILE *out, const char *meta)
{
	for (; *meta; meta++)
		fputc(*meta == '|' ? ' ' : *meta, out);
}

/* "OPERANDS FLAG FLAG:VALUE ...", where a value is a kind or "=a|b". */
static void put_bash(FILE *out, const struct entry *entry)
{
	fprintf(out, "    ['%s']='%s", entry->words, runs_a_command(entry) ? "command" : "file");
	VEC_EACH(flag, &entry->flags.all) {
		bool valued = flag->meta && !flag->optional;
		SCOPED(memory_drop)
		char *value = !valued           ? xstrdup("")
			      : flag->is_choice ? xasprintf(":=%s", flag->meta)
						: xasprintf(":%s", value_of(flag)->bash);
		if (flag->letter)
			fprintf(out, " -%c%s", flag->letter, value);
		fprintf(out, " --%s%s", flag->name, value);
	}
	fputs("'\n", out);
}

void completion_write_bash(FILE *out)
{
	fputs("declare -gA _sonde_entries=(\n", out);
	each_entry(out, put_bash);
	fputs(")\n", out);
}

static void put_zsh_flag(FILE *out, const struct flag *flag, bool by_letter)
{
	if (by_letter)
		fprintf(out, " \\\n    '*-%c%s[", flag->letter,
			!flag->meta      ? ""
			: flag->optional ? "-"
					 : "+");
	else
		fprintf(out, " \\\n    '*--%s%s[", flag->name,
			!flag->meta      ? ""
			: flag->optional ? "=-"
					 : "=");
	put_quoted(out, flag->help, "[]\\");
	fputc(']', out);
	if (flag->meta) {
		fputs(flag->optional ? "::" : ":", out);
		put_quoted(out, flag->meta, ":");
		fprintf(out, ":%s", flag->is_choice ? "(" : value_of(flag)->zsh);
	}
	if (flag->meta && flag->is_choice) {
		put_choices(out, flag->meta);
		fputc(')', out);
	}
	fputc('\'', out);
}

static void put_zsh(FILE *out, const struct entry *entry)
{
	fprintf(out, "  '%s') _arguments -s -S %s", entry->words,
		runs_a_command(entry) ? "-A '-*' '*::command:_normal'" : "'*:file:_files'");
	VEC_EACH(flag, &entry->flags.all) {
		if (flag->letter)
			put_zsh_flag(out, flag, true);
		put_zsh_flag(out, flag, false);
	}
	fputs(" ;;\n", out);
}

static void put_zsh_name(FILE *out, const struct entry *entry)
{
	fprintf(out, "  '%s:", entry->words);
	put_quoted(out, summary_of(entry->command), "");
	fputs("'\n", out);
}

void completion_write_zsh(FILE *out)
{
	fputs("#compdef sonde\n\nlocal -a entries=(\n", out);
	each_entry(out, put_zsh_name);
	fputs(")\n\n_sonde_options() case $1 in\n", out);
	each_entry(out, put_zsh);
	fputs("esac\n", out);
}

static void put_fish(FILE *out, const struct entry *entry)
{
	const char *last = strchr(entry->words, ' ');
	if (last)
		fprintf(out, "complete -c sonde -f -n '__sonde_after' -a %.*s\n", (int)(last - entry->words),
			entry->words);
	fprintf(out, "complete -c sonde -f -n '__sonde_after %.*s' -a %s -d '",
		last ? (int)(last - entry->words) : 0, entry->words, last ? last + 1 : entry->words);
	put_quoted(out, summary_of(entry->command), "\\");
	fputs("'\n", out);
	if (runs_a_command(entry))
		fprintf(out, "complete -c sonde -n '__sonde_in %s' -a '(__fish_complete_command)'\n",
			entry->words);
	VEC_EACH(flag, &entry->flags.all) {
		fprintf(out, "complete -c sonde -n '__sonde_in %s' -l %s ", entry->words, flag->name);
		if (flag->letter)
			fprintf(out, "-s %c ", flag->letter);
		if (flag->is_choice) {
			fputs(flag->optional ? "-a '" : "-x -a '", out);
			put_choices(out, flag->meta);
			fputs("' ", out);
		} else if (flag->meta && !flag->optional) {
			fprintf(out, "%s ", value_of(flag)->fish);
		}
		fputs("-d '", out);
		put_quoted(out, flag->help, "\\");
		fputs("'\n", out);
	}
}

void completion_write_fish(FILE *out)
{
	each_entry(out, put_fish);
}
