#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cmd/command.h"
#include "os/launch.h"
#include "out/output.h"
#include "out/text.h"

static bool is(const char *word, const char *wanted)
{
	return word && strcmp(word, wanted) == 0;
}

/* A verb that is a flag may stand anywhere among the flags. Moves it to the front. */
static bool has_verb(char **words, const char *verb)
{
	size_t at = 0;
	while (*verb == '-' && words[at] && *words[at] == '-' && !is(words[at], "--") && !is(words[at], verb))
		at++;
	if (!is(words[at], verb))
		return false;
	char *found = words[at];
	memmove(words + 1, words, at * sizeof *words);
	words[0] = found;
	return true;
}

static struct error *run_alias(char **words, int *wait_status)
{
	SCOPED(buffer_free) struct buffer verbs = { 0 };
	for (const struct alias *const *at = aliases; *at; at++) {
		const struct alias *alias = *at;
		if (!is(words[0], alias->tool))
			continue;
		if (!alias->verb || has_verb(words + 1, alias->verb))
			return command_run(alias->command, alias, words + (alias->verb ? 2 : 1), wait_status);
		buffer_printf(&verbs, "%s%s", verbs.size ? ", " : "", alias->verb);
	}
	if (!verbs.size)
		return error_hint(error_usage("there is no command '%s'", words[0]), "see sonde --help");
	struct error *err = words[1] ? error_usage("%s %s is not supported", words[0], words[1])
				     : error_usage("%s needs a command", words[0]);
	return error_hint(err, "sonde %s has: %s", words[0], buffer_text(&verbs));
}

static struct error *dispatch(char **words, int *wait_status)
{
	if (!words[0]) {
		help_overview(stderr);
		*wait_status = W_EXITCODE(2, 0);
		return NULL;
	}
	if (is(words[0], "help") && words[1] && !is(words[1], "help"))
		return dispatch((char *[]){ words[1], words[2] ? words[2] : "--help", "--help", NULL },
				wait_status);
	if (is(words[0], "help") || is(words[0], "--help") || is(words[0], "-h")) {
		help_overview(stdout);
		return NULL;
	}
	if (is(words[0], "--version") || is(words[0], "-V")) {
		puts("sonde " SONDE_VERSION);
		return NULL;
	}
	for (const struct command *const *command = commands; *command; command++)
		if (is(words[0], (*command)->name))
			return command_run(*command, NULL, words + 1, wait_status);
	return run_alias(words, wait_status);
}

/* A link to sonde that is named as another tool stands for "sonde TOOL". */
static char **words_of(int argc, char **argv)
{
	for (const struct alias *const *alias = aliases; argc && *alias; alias++)
		if (is(text_basename(argv[0]), (*alias)->tool)) {
			argv[0] = (char *)(*alias)->tool;
			return argv;
		}
	return argv + (argc > 0);
}

/* A shell tells a command that was killed from one that exited, so pass the signal on as a signal. */
static void die_by(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	prctl(PR_SET_DUMPABLE, 0); /* The core worth having is the command's. */
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
}

int main(int argc, char **argv)
{
	launch_remember_caller();
	int wait_status = 0;
	SCOPED(error_drop) struct error *err = dispatch(words_of(argc, argv), &wait_status);
	if (!err)
		err = output_close(&(struct output){ .file = stdout, .name = "the output" });
	if (err) {
		error_show(err);
		return err->usage ? 2 : 1;
	}
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);
	die_by(WTERMSIG(wait_status));
	return 128 + WTERMSIG(wait_status);
}
