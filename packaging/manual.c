/* Manual pages, in roff. */
#include "generate.h"

/* Not for the start of a request's line. */
static void put_text(FILE *out, const char *text)
{
	static const char plain[] = "\\-'\"^~`";
	static const char *const escapes[] = { "\\e", "\\-", "\\(aq", "\\(dq", "\\(ha", "\\(ti", "\\(ga" };
	for (; *text; text++) {
		const char *special = strchr(plain, *text);
		if (special)
			fputs(escapes[special - plain], out);
		else
			fputc(*text, out);
	}
}

static void put_line(FILE *out, const char *before, const char *text, const char *after)
{
	fprintf(out, "%s\\&", before);
	put_text(out, text);
	fprintf(out, "%s\n", after);
}

static void put_flags(FILE *out, const struct command *command, const struct alias *alias)
{
	SCOPED(flags_free) struct flags flags = flags_of(command, alias);
	VEC_EACH(flag, &flags.all) {
		if (alias && !flag->of_alias)
			continue;
		fputs(".TP\n", out);
		if (flag->letter)
			fprintf(out, "\\fB\\-%c\\fR, ", flag->letter);
		fputs("\\fB\\-\\-", out);
		put_text(out, flag->name);
		if (flag->meta)
			put_line(out, flag->optional ? "\\fR[=\\fI" : "\\fR \\fI", flag->meta,
				 flag->optional ? "\\fR]" : "\\fR");
		else
			fputs("\\fR\n", out);
		put_line(out, "", flag->help, "");
	}
}

static void put_title(FILE *out, const char *name, const char *summary)
{
	fprintf(out, ".TH \"%s\" 1 \"\" \"sonde " SONDE_VERSION "\" \"sonde manual\"\n.nh\n.ad l\n.SH NAME\n",
		name);
	put_text(out, name);
	put_line(out, " \\- ", summary, "");
}

char *manual_name(const struct command *command)
{
	char *name = xasprintf("sonde-%s", command->name);
	for (char *space; (space = strchr(name, ' '));)
		*space = '-';
	return name;
}

static void put_command(FILE *out, const struct command *command)
{
	SCOPED(memory_drop) char *name = manual_name(command);
	put_title(out, name, summary_of(command));
	put_line(out, ".SH SYNOPSIS\n.B sonde ", command->name, "");
	put_line(out, "[OPTIONS] ", command->operands ? command->operands : "", "");
	put_line(out, ".SH DESCRIPTION\n", command->description, "\n.SH OPTIONS");
	put_flags(out, command, NULL);
	for (const struct alias *const *alias = aliases; *alias; alias++) {
		if ((*alias)->command != command || command->alias_only)
			continue;
		SCOPED(memory_drop) char *words = command_words(command, *alias);
		put_line(out, ".SS As sonde ", words, "");
		fputs("It takes the long options above, and these flags of that tool.\n", out);
		put_flags(out, command, *alias);
	}
	fputs(".SH EXAMPLES\n", out);
	for (const struct example *example = command->examples; example->line; example++) {
		put_line(out, ".TP\n\\fB", example->line, "\\fR");
		put_line(out, "", example->help, "");
	}
	fputs(".SH SEE ALSO\n.BR sonde (1)\n", out);
}

static void put_overview(FILE *out)
{
	put_title(out, "sonde", "tell what a Linux program is really doing");
	fputs(".SH SYNOPSIS\n.B sonde\nCOMMAND [OPTIONS] ...\n.SH COMMANDS\n", out);
	for (const struct command *const *command = commands; *command; command++) {
		put_line(out, ".TP\n.BR sonde\\-", (*command)->name, " (1)");
		put_line(out, "", summary_of(*command), "");
	}
	fputs(".SH OTHER TOOLS' COMMAND LINES\n"
	      "Put sonde in front of a line that you already know.\n"
	      "A link to sonde that is named as the tool does the same.\n",
	      out);
	for (const struct alias *const *alias = aliases; *alias; alias++) {
		SCOPED(memory_drop) char *words = command_words((*alias)->command, *alias);
		put_line(out, ".TP\n.B sonde ", words, "");
		SCOPED(memory_drop) char *page = manual_name((*alias)->command);
		put_line(out, "See\n.BR ", page, " (1).");
	}
	fputs(".SH EXIT STATUS\n"
	      "That of the program, for a command that runs one.\n"
	      "Otherwise 0 for success, 1 for a failure and 2 for bad usage.\n"
	      ".SH SEE ALSO\n"
	      "The full manual is in share/doc/sonde, under the prefix that sonde is installed in.\n",
	      out);
}

void manual_write(FILE *out, const struct command *command)
{
	if (command)
		put_command(out, command);
	else
		put_overview(out);
}
