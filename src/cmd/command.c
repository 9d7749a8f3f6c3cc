/* Walks a command line, by a command's own table or through an alias. */
#include "cmd/command.h"

#include <string.h>

#include "base/arena.h"
#include "out/output.h"
#include "out/text.h"

struct parser {
	const struct command *command;
	const struct alias *alias;
	char **words, **after_dashes;
	void *args;
	bool *given; /* By option. */
	bool wants_help;
	struct arena arena;
};

/* A flag as it was typed: a letter, or else a long name. */
struct spelling {
	char letter;
	const char *name;
};

static bool spells(struct spelling typed, char letter, const char *name)
{
	return typed.name ? strcmp(typed.name, name) == 0 : typed.letter == letter;
}

static const struct option_desc *find_option(const struct command *command, struct spelling typed)
{
	for (const struct option_desc *option = command->options; option->name; option++)
		if (spells(typed, option->letter, option->name))
			return option;
	return NULL;
}

static const struct alias_flag *find_alias_flag(const struct alias *alias, struct spelling typed)
{
	for (const struct alias_flag *flag = alias ? alias->flags : NULL; flag && flag->name; flag++)
		if (spells(typed, flag->letter, flag->name))
			return flag;
	return NULL;
}

static struct error *set(struct parser *p, const struct option_desc *option, const char *value)
{
	p->given[option - p->command->options] = true;
	return option_set(option, p->args,
			  arena_printf(&p->arena, "%s%s", option->prefix ? option->prefix : "", value));
}

/* Applies one flag. `*attached` is the rest of its word, or NULL; it is set to NULL if it was the value. */
static struct error *apply(struct parser *p, struct spelling typed, const char **attached)
{
	const char *shown = typed.name ? arena_printf(&p->arena, "--%s", typed.name)
				       : arena_printf(&p->arena, "-%c", typed.letter);
	const struct alias_flag *flag = find_alias_flag(p->alias, typed);
	const struct option_desc *option = NULL;

	if (flag && !flag->option)
		return NULL;
	if (flag)
		option = find_option(p->command, (struct spelling){ .name = flag->option });
	else if (!p->alias || typed.name || p->command->alias_only)
		option = find_option(p->command, typed);
	if (!option && spells(typed, 'h', "help")) {
		p->wants_help = true;
		return NULL;
	}
	if (!option)
		return error_usage("%s is not supported", shown);

	if (flag && alias_flag_is_prefix(flag)) {
		if (!*attached && !*p->words)
			return error_usage("%s needs a value", shown);
		const char *value = *attached ? TAKE(*attached) : *p->words++;
		return set(p, option, arena_printf(&p->arena, "%s%s", flag->value, value));
	}
	if (flag && flag->value)
		return set(p, option, flag->value);
	if (option->type == OPTION_FLAG || option->type == OPTION_COUNT)
		return set(p, option, "");
	if (*attached)
		return set(p, option, TAKE(*attached));
	/* Where a command has no operands, a word that is no flag can only be the value. */
	bool value_follows = !p->command->operands && *p->words && **p->words != '-';
	if (option->implied && !value_follows)
		return set(p, option, option->implied);
	if (!*p->words)
		return error_usage("%s needs a value: %s", shown, option->meta);
	return set(p, option, *p->words++);
}

static struct error *parse_long(struct parser *p, const char *word)
{
	size_t length = strcspn(word, "=");
	const char *name = arena_strndup(&p->arena, word, length);
	const char *attached = word[length] ? word + length + 1 : NULL;
	TRY(apply(p, (struct spelling){ .name = name }, &attached));
	return attached ? error_usage("--%s takes no value", name) : NULL;
}

static struct error *parse_letters(struct parser *p, const char *letters)
{
	while (letters) {
		struct spelling typed = { .letter = *letters };
		letters = letters[1] ? letters + 1 : NULL;
		TRY(apply(p, typed, &letters));
	}
	return NULL;
}

/* Leaves `words` at the operands. */
static struct error *parse_words(struct parser *p)
{
	SCOPED(vec_drop) VEC(char *) operands = { 0 };
	while (*p->words && !p->wants_help) {
		bool is_option = (*p->words)[0] == '-' && (*p->words)[1];
		if (!is_option && !p->command->options_follow_operands &&
		    !(p->command->numbers_among_options && word_is_number(*p->words)))
			break;
		char *word = *p->words++;
		if (strcmp(word, "--") == 0) {
			p->after_dashes = p->words;
			break;
		}
		if (is_option)
			TRY(word[1] == '-' ? parse_long(p, word + 2) : parse_letters(p, word + 1));
		else
			VEC_PUSH(&operands, word);
	}
	while (operands.count)
		*--p->words = operands.items[--operands.count];
	return NULL;
}

static struct error *parse(struct parser *p)
{
	TRY(parse_words(p));
	if (*p->words && !p->command->operands && !p->wants_help)
		return error_usage("'%s' is not an option", *p->words);
	for (const struct option_desc *option = p->command->options; option->name; option++)
		if (option->preset && !p->given[option - p->command->options])
			TRY(set(p, option, option->preset));
	return NULL;
}

void error_show(struct error *err)
{
	if (!*err->message)
		return;
	notice("%s", err->message);
	if (err->excerpt)
		fprintf(stderr, "%s\n", err->excerpt);
	if (err->hint) {
		fputs("       ", stderr);
		text_put(stderr, err->hint);
		fputc('\n', stderr);
	}
	*err->message = 0;
}

struct error *command_run(const struct command *command, const struct alias *alias, char **words,
			  int *wait_status)
{
	struct parser p = { .command = command, .alias = alias, .words = words };
	size_t option_count = 0;
	while (command->options[option_count].name)
		option_count++;
	p.args = arena_alloc(&p.arena, command->args_size);
	p.given = arena_alloc(&p.arena, option_count);

	struct error *err = parse(&p);
	if (!err && p.wants_help) {
		help_command(stdout, command, alias);
	} else if (!err) {
		struct invocation call = { p.args, p.words, p.after_dashes, .alias = alias,
					   .command = command };
		err = command->run(&call);
		*wait_status = call.wait_status;
	}
	if (err && err->usage && !err->hint)
		err = error_hint(err, "see sonde %s%s%s --help", alias ? alias->tool : command->name,
				 alias && alias->verb ? " " : "", alias && alias->verb ? alias->verb : "");
	options_free(command->options, p.args);
	arena_free(&p.arena);
	return err;
}
