#include "cmd/command.h"
#include "base/buffer.h"
#include "unit.h"

struct args {
	bool verbose;
	uint64_t freq, duration;
	double limit;
	const char *output;
	text_list events;
	pid_list pids;
	int mode;
};

static const struct option_desc options[] = {
	{ 'v', "verbose", OPT_FLAG(struct args, verbose) },
	{ 'F', "freq", OPT_UINT(struct args, freq), .meta = "HZ", .preset = "999" },
	{ 0, "duration", OPT_DURATION(struct args, duration), .meta = "S" },
	{ 0, "limit", OPT_NUMBER(struct args, limit), .meta = "N" },
	{ 'o', "output", OPT_TEXT(struct args, output), .meta = "FILE" },
	{ 'e', "event", OPT_LIST(struct args, events), .meta = "NAME" },
	{ 'p', "pid", OPT_PIDS(struct args, pids), .meta = "PID" },
	{ 'm', "mode", OPT_CHOICE(struct args, mode), .meta = "cpu|off-cpu|wall", .implied = "wall" },
	{ 0 },
};

static struct buffer seen;

/* Describes the arguments that are set. */
static struct error *describe(struct invocation *call)
{
	const struct args *args = call->args;
	buffer_printf(&seen, "F%lu%s", args->freq, args->verbose ? " verbose" : "");
	if (args->duration)
		buffer_printf(&seen, " %luns", args->duration);
	if (args->limit > 0)
		buffer_printf(&seen, " limit=%g", args->limit);
	if (args->output)
		buffer_printf(&seen, " >%s", args->output);
	if (args->mode)
		buffer_printf(&seen, " mode=%d", args->mode);
	VEC_EACH(event, &args->events)
		buffer_printf(&seen, " event=%s", *event);
	VEC_EACH(pid, &args->pids)
		buffer_printf(&seen, " pid=%d", *pid);
	for (char **operand = call->operands; *operand; operand++)
		buffer_printf(&seen, " [%s]", *operand);
	return NULL;
}

static const struct command command = { .name = "try",
					.operands = "CMD",
					.options = options,
					.args_size = sizeof(struct args),
					.run = describe };

static const struct alias alias = {
	.tool = "old",
	.verb = "try",
	.command = &command,
	.flags = (const struct alias_flag[]){ { 'r', "rate", "freq", NULL },
					      { 'w', "waits", "mode", "off-cpu" },
					      { 'g', "graph", NULL, NULL },
					      { 0 } },
};

/* What the command saw, or the error with its hint. */
static const char *outcome(const struct command *of, const struct alias *through, char **words)
{
	buffer_free(&seen);
	SCOPED(error_drop) struct error *err = command_run(of, through, words, &(int){ 0 });
	if (err)
		buffer_printf(&seen, "%s: %s; %s", err->usage ? "usage" : "failure", err->message, err->hint);
	return buffer_text(&seen);
}

#define OWN(...) outcome(&command, NULL, (char *[]){ __VA_ARGS__, NULL })
#define ALIASED(...) outcome(&command, &alias, (char *[]){ __VA_ARGS__, NULL })

TEST(a_value_may_be_spelled_in_every_usual_way)
{
	assert_string_equal(OWN("-F", "5"), "F5");
	assert_string_equal(OWN("-F5"), "F5");
	assert_string_equal(OWN("--freq", " 5\r"), "F5");
	assert_string_equal(OWN("--freq=7", "--freq=5"), "F5");
	assert_string_equal(OWN("-vF5"), "F5 verbose");
	assert_string_equal(OWN("-vo", "a b=\u00e9"), "F999 verbose >a b=\u00e9");
}

TEST(options_end_at_the_first_operand)
{
	assert_string_equal(OWN("ls", "-v"), "F999 [ls] [-v]");
	assert_string_equal(OWN("-v", "--", "-F", "--"), "F999 verbose [-F] [--]");
	assert_string_equal(OWN("-"), "F999 [-]");
	struct command plain = command;
	plain.operands = NULL;
	assert_contains(outcome(&plain, NULL, (char *[]){ "ls", NULL }), "usage: 'ls' is not an option");
}

TEST(an_implied_value_leaves_the_next_word_alone)
{
	assert_string_equal(OWN("-m", "cpu"), "F999 mode=2 [cpu]");
	assert_string_equal(OWN("--mode=off-cpu"), "F999 mode=1");
}

TEST(times_numbers_and_lists_are_read_as_people_type_them)
{
	assert_string_equal(OWN("--duration", "0.5"), "F999 500000000ns");
	assert_string_equal(OWN("--duration", "300 ms"), "F999 300000000ns");
	assert_string_equal(OWN("--duration=1m", "--limit=2.5%"), "F999 60000000000ns limit=2.5");
	assert_string_equal(OWN("-e", "a, b,", "-ec"), "F999 event=a event=b event=c");
	assert_string_equal(OWN("-p", "1 2\r\n3,4\n"), "F999 pid=1 pid=2 pid=3 pid=4");
}

TEST(a_bad_value_is_refused_by_its_option)
{
	static char *const words[] = {
		"--freq=0",    "--freq=-1",        "--freq=5x",     "--freq=99999999999999999999",
		"--freq=",     "--duration=0",     "--duration=1y", "--duration=1e99",
		"--limit=nan", "--limit=-1",       "--output=",     "--event=,",
		"--pid=1,x",   "--pid=4294967297", "--mode=off",    "--mode=",
		"--verbose=1",
	};
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		SCOPED(memory_drop)
		char *expected = xasprintf("usage: %.*s takes ", (int)strcspn(words[i], "="), words[i]);
		assert_contains(OWN(words[i]), expected);
	}
}

TEST(a_usage_error_points_at_the_help)
{
	assert_string_equal(OWN("-vx"), "usage: -x is not supported; see sonde try --help");
	assert_string_equal(OWN("-F"), "usage: -F needs a value: HZ; see sonde try --help");
	assert_string_equal(ALIASED("--fast"), "usage: --fast is not supported; see sonde old try --help");
}

TEST(an_alias_has_its_own_letters_and_the_commands_long_names)
{
	assert_string_equal(ALIASED("-gwr", "5", "ls"), "F5 mode=1 [ls]");
	assert_string_equal(ALIASED("--rate=5", "--verbose"), "F5 verbose");
	assert_contains(ALIASED("-v"), "-v is not supported");
	assert_contains(ALIASED("--waits=1"), "--waits takes no value");
}

static bool has_option(const struct command *in, const char *name)
{
	for (const struct option_desc *option = in->options; option->name; option++)
		if (strcmp(option->name, name) == 0)
			return true;
	return false;
}

TEST(the_real_tables_are_consistent)
{
	for (const struct alias *const *each = aliases; *each; each++)
		for (const struct alias_flag *flag = (*each)->flags; flag && flag->name; flag++)
			assert_true(!flag->option || has_option((*each)->command, flag->option));
	for (const struct command *const *each = commands; *each; each++)
		for (const struct option_desc *a = (*each)->options; a->name; a++)
			for (const struct option_desc *b = a + 1; b->name; b++)
				assert_true(strcmp(a->name, b->name) != 0 &&
					    (!a->letter || a->letter != b->letter));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_may_be_spelled_in_every_usual_way),
		cmocka_unit_test(options_end_at_the_first_operand),
		cmocka_unit_test(an_implied_value_leaves_the_next_word_alone),
		cmocka_unit_test(times_numbers_and_lists_are_read_as_people_type_them),
		cmocka_unit_test(a_bad_value_is_refused_by_its_option),
		cmocka_unit_test(a_usage_error_points_at_the_help),
		cmocka_unit_test(an_alias_has_its_own_letters_and_the_commands_long_names),
		cmocka_unit_test(the_real_tables_are_consistent),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
