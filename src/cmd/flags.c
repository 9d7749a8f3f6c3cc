#include "cmd/flags.h"

static void add_option(struct flags *flags, struct flag flag, const struct option_desc *option, bool valued)
{
	flag.help = option->help;
	if (valued && option->meta) {
		flag.meta = option->meta;
		flag.optional = option->implied;
		flag.is_choice = option->type == OPTION_CHOICE;
	}
	if (valued && option->preset)
		flag.help = arena_printf(&flags->arena, "%s (default: %s)", option->help, option->preset);
	VEC_PUSH(&flags->all, flag);
}

/* False if the alias has no spelling of its own for the option. */
static bool add_spellings(struct flags *flags, const struct alias *alias, const struct option_desc *option)
{
	size_t before = flags->all.count;
	for (const struct alias_flag *flag = alias ? alias->flags : NULL; flag && flag->name; flag++)
		if (flag->option && !alias_flag_is_prefix(flag) && strcmp(flag->option, option->name) == 0)
			add_option(flags, (struct flag){ flag->letter, flag->name, .of_alias = true }, option,
				   !flag->value);
	return flags->all.count > before;
}

struct flags flags_of(const struct command *command, const struct alias *alias)
{
	struct flags flags = { 0 };
	bool own_letters = !alias || command->alias_only;
	for (const struct option_desc *option = command->options; option->name; option++)
		if (!add_spellings(&flags, alias, option))
			add_option(&flags,
				   (struct flag){ .letter = (char)(own_letters ? option->letter : 0),
						  .name = option->name,
						  .of_alias = command->alias_only },
				   option, true);

	for (const struct alias_flag *flag = alias ? alias->flags : NULL; flag && flag->name; flag++)
		if (alias_flag_is_prefix(flag))
			VEC_PUSH(&flags.all, { flag->letter, flag->name, "SET", .of_alias = true,
					       .help = arena_printf(&flags.arena, "The same as --%s %sSET",
								    flag->option, flag->value) });
		else if (!flag->option)
			VEC_PUSH(&flags.all, { flag->letter, flag->name, .of_alias = true,
					       .help = "Accepted; sonde always does this" });

	bool h_taken = false;
	VEC_EACH(flag, &flags.all)
		h_taken |= flag->letter == 'h';
	VEC_PUSH(&flags.all, { h_taken ? 0 : 'h', "help", .help = "Show this help" });
	return flags;
}

void flags_free(struct flags *flags)
{
	VEC_FREE(&flags->all);
	arena_free(&flags->arena);
}

char *command_words(const struct command *command, const struct alias *alias)
{
	if (alias && alias->verb)
		return xasprintf("%s %s", alias->tool, alias->verb);
	return xstrdup(alias ? alias->tool : command->name);
}
