/* --help, made from the command and option tables. */
#include "cmd/command.h"
#include "out/text.h"

enum {
	HELP_COLUMNS = 100,
	HELP_INDENT = 28
};

static void put_row(FILE *out, const char *left, const char *right)
{
	int filled = fprintf(out, "  %s", left);
	if (filled + 2 > HELP_INDENT) {
		fputc('\n', out);
		filled = 0;
	}
	fprintf(out, "%*s", HELP_INDENT - filled, "");
	text_wrap(out, right, HELP_INDENT, HELP_COLUMNS);
}

/* `option` is NULL for a flag that changes nothing. */
static void put_flag(FILE *out, char letter, const char *name, const struct option_desc *option, bool valued)
{
	SCOPED(buffer_free) struct buffer left = { 0 };
	SCOPED(buffer_free) struct buffer right = { 0 };
	if (letter)
		buffer_printf(&left, "-%c, --%s", letter, name);
	else
		buffer_printf(&left, "    --%s", name);
	buffer_printf(&right, "%s", option ? option->help : "Accepted; sonde always does this");
	if (option && valued && option->meta)
		buffer_printf(&left, option->implied ? "[=%s]" : " %s", option->meta);
	if (option && valued && option->preset)
		buffer_printf(&right, " (default: %s)", option->preset);
	put_row(out, buffer_text(&left), buffer_text(&right));
}

static void put_prefix_flag(FILE *out, const struct alias_flag *flag)
{
	SCOPED(memory_drop) char *left = xasprintf("    --%s SET", flag->name);
	SCOPED(memory_drop) char *right = xasprintf("The same as --%s %sSET", flag->option, flag->value);
	put_row(out, left, right);
}

static void put_options(FILE *out, const struct command *command, const struct alias *alias)
{
	for (const struct option_desc *option = command->options; option->name; option++) {
		bool listed = false;
		for (const struct alias_flag *flag = alias ? alias->flags : NULL; flag && flag->name;
		     flag++) {
			if (!flag->option || alias_flag_is_prefix(flag) ||
			    strcmp(flag->option, option->name) != 0)
				continue;
			put_flag(out, flag->letter, flag->name, option, !flag->value);
			listed = true;
		}
		if (!listed)
			put_flag(out, (char)(alias && !command->alias_only ? 0 : option->letter),
				 option->name, option, true);
	}
	for (const struct alias_flag *flag = alias ? alias->flags : NULL; flag && flag->name; flag++)
		if (alias_flag_is_prefix(flag))
			put_prefix_flag(out, flag);
		else if (!flag->option)
			put_flag(out, flag->letter, flag->name, NULL, false);
	put_row(out, "-h, --help", "Show this help");
}

static void put_alias(FILE *out, const struct alias *alias)
{
	fprintf(out, "%s%s%s", alias->tool, alias->verb ? " " : "", alias->verb ? alias->verb : "");
}

void help_command(FILE *out, const struct command *command, const struct alias *alias)
{
	fputs("Usage: sonde ", out);
	if (alias)
		put_alias(out, alias);
	else
		fputs(command->name, out);
	fprintf(out, " [OPTIONS]%s%s\n\n", command->operands ? " " : "",
		command->operands ? command->operands : "");
	text_wrap(out, command->description, 0, HELP_COLUMNS);
	fputs("\nOptions:\n", out);
	put_options(out, command, alias);
	fputs("\nExamples:\n", out);
	for (const struct example *example = command->examples; example->line; example++)
		fprintf(out, "  %s\n      %s\n", example->line, example->help);
}

void help_overview(FILE *out)
{
	fputs("sonde tells what a Linux program is really doing.\n\n"
	      "Usage: sonde COMMAND [OPTIONS] ...\n\nCommands:\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
	fputs("\nPut sonde in front of a line that you already know:\n", out);
	for (const struct alias *const *alias = aliases; *alias; alias++) {
		fputs("  sonde ", out);
		put_alias(out, *alias);
		fputs(" ...\n", out);
	}
	fputs("\nStart with: sudo sonde why ./program\n"
	      "sonde COMMAND --help lists options and examples; sonde --version gives the version.\n",
	      out);
}
