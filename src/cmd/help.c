/* --help, made from the command and option tables. */
#include "cmd/flags.h"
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

static void put_options(FILE *out, const struct command *command, const struct alias *alias)
{
	SCOPED(flags_free) struct flags flags = flags_of(command, alias);
	VEC_EACH(flag, &flags.all) {
		SCOPED(buffer_free) struct buffer left = { 0 };
		if (flag->letter)
			buffer_printf(&left, "-%c, --%s", flag->letter, flag->name);
		else
			buffer_printf(&left, "    --%s", flag->name);
		if (flag->meta)
			buffer_printf(&left, flag->optional ? "[=%s]" : " %s", flag->meta);
		put_row(out, buffer_text(&left), flag->help);
	}
}

void help_command(FILE *out, const struct command *command, const struct alias *alias)
{
	SCOPED(memory_drop) char *words = command_words(command, alias);
	fprintf(out, "Usage: sonde %s [OPTIONS]%s%s\n\n", words, command->operands ? " " : "",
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
		fprintf(out, "  %-12s%s\n", (*command)->name, (*command)->summary);
	fputs("\nPut sonde in front of a line that you already know:\n", out);
	for (const struct alias *const *alias = aliases; *alias; alias++) {
		SCOPED(memory_drop) char *words = command_words((*alias)->command, *alias);
		fprintf(out, "  sonde %s ...\n", words);
	}
	fputs("\nStart with: sudo sonde why ./program\n"
	      "sonde COMMAND --help lists options and examples; sonde --version gives the version.\n",
	      out);
}
