/* Turns sonde's process into the client's. */
#include <errno.h>
#include <fcntl.h>
#include <paths.h>

#include "dbt/core/cache.h"
#include "dbt/core/load.h"
#include "dbt/core/regions.h"
#include "os/program.h"
#include "out/output.h"

enum {
	FIRST_FLAGS = 0x202
};

struct translator dbt;
static struct arena lasting;

const struct dbt_origin *dbt_origin(void)
{
	return &dbt.origin;
}

static struct error *first_request(const struct dbt_spec *spec, struct exec_request *request)
{
	char *path;
	TRY(program_find(spec->argv[0], &path));
	*request = (struct exec_request){ path, spec->argv, environ };
	const char *folder = getcwd(NULL, 0);
	dbt.origin = (struct dbt_origin){ .first_pid = getpid(), .folder = folder ? folder : "." };
	return NULL;
}

/* As execvp does, gives text with no #! line to the shell. */
static int find_as_shell_would(struct exec_request *request, struct executable *found)
{
	int code = executable_find(request, &lasting, found);
	if (code != ENOEXEC || !program_is_plain_text(request->path))
		return code;
	text_list words = { 0 };
	VEC_PUSH(&words, _PATH_BSHELL);
	VEC_EACH(word, &found->argv)
		VEC_PUSH(&words, word == found->argv.items ? request->path : *word);
	*request = (struct exec_request){ _PATH_BSHELL, (char *const *)words.items, request->environment };
	return executable_find(request, &lasting, found);
}

static struct error *find_executable(struct exec_request *request, struct executable *found)
{
	int code = find_as_shell_would(request, found);
	if (code)
		return program_explain(request->path, code);
	if (found->foreign)
		return error_hint(error_new("cannot translate %s: it is not a readable program for x86-64",
					    found->path),
				  "see what it is with file(1); sonde record can sample a 32-bit program");
	if (found->privileged)
		notice("%s runs as you, without the user or group that it would change to", found->path);
	request->argv = dbt.origin.argv = (char *const *)found->argv.items;
	dbt.origin.program = realpath(found->path, NULL);
	if (!dbt.origin.program)
		dbt.origin.program = found->path;
	return NULL;
}

static struct error *load(const struct exec_request *request, const char *path, struct dbt_thread *client)
{
	struct loaded loaded = { 0 };
	SCOPED(memory_drop) char *interpreter = NULL;
	TRY(load_program(path, &loaded, &interpreter));
	TRY(cache_open());
	if (interpreter)
		TRY(load_interpreter(interpreter, &loaded));
	TRY(stack_build(request, &loaded, &client->regs[RSP]));
	client->pc = loaded.first_pc;
	client->flags = FIRST_FLAGS;
	vectors_reset(client->vectors);
	return NULL;
}

struct error *dbt_run(const struct dbt_spec *spec)
{
	dbt = (struct translator){ .tool = spec->tool, .follow_exec = spec->follow_exec, .pid = getpid() };
	int kept[KEPT_COUNT] = { spec->log, spec->channel }, program = -1;
	struct exec_request request;
	struct executable found;
	processor_probe();
	TRY(handover_remember_start());
	TRY(dbt_is_resuming() ? handover_read(&request, kept, &program) : first_request(spec, &request));
	TRY(find_executable(&request, &found));
	dbt.origin.start = clock_now();
	struct thread *first = thread_new();
	if (!first)
		return error_errno(errno, "cannot start the translator");
	modules_init();
	TRY(files_keep(kept));
	fcntl(program, F_SETFD, FD_CLOEXEC);
	thread_settle_in(first);
	signals_take_over(first);
	TRY(load(&request, found.path, &first->client));
	cache_forget_returns(first);
	TELL_TOOL(thread_started, &first->client, NULL);
	thread_main(first);
}
