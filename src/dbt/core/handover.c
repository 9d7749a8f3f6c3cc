/* To follow an exec, sonde starts again with its own command line and environment, which the client's must
 * not replace: LD_PRELOAD would apply to sonde. The rest goes through a file in memory. */
#include <errno.h>
#include <sys/mman.h>

#include "dbt/core/load.h"
#include "os/proc.h"

#define VARIABLE "SONDE_HANDOVER"

static struct buffer command_line;
static struct arena words;

bool dbt_is_resuming(void)
{
	return getenv(VARIABLE) != NULL;
}

struct error *handover_remember_start(void)
{
	return file_read(&command_line, "/proc/self/cmdline");
}

static void put_text(struct buffer *into, const char *text)
{
	buffer_put(into, text, strlen(text) + 1);
}

static size_t count_of(char *const *texts)
{
	size_t count = 0;
	while (texts[count])
		count++;
	return count;
}

static void put_texts(struct buffer *into, char *const *texts)
{
	buffer_uleb(into, count_of(texts));
	for (; *texts; texts++)
		put_text(into, *texts);
}

static char **take_texts(struct cursor *c, size_t count, struct arena *arena)
{
	count = MIN(count, cursor_left(c));
	char **texts = arena_alloc(arena, (count + 1) * sizeof *texts);
	for (size_t i = 0; i < count && cursor_left(c); i++)
		texts[i] = (char *)cursor_string(c);
	return texts;
}

static char **environment_with(int fd, struct arena *arena)
{
	char **variables = arena_alloc(arena, (count_of(environ) + 2) * sizeof *variables), **at = variables;
	*at++ = arena_printf(arena, VARIABLE "=%d", fd);
	for (char **variable = environ; *variable; variable++)
		if (strncmp(*variable, VARIABLE "=", sizeof VARIABLE) != 0)
			*at++ = *variable;
	return variables;
}

int handover_write(const struct exec_request *next, int program, struct arena *arena,
		   struct exec_request *of_sonde)
{
	SCOPED(buffer_free) struct buffer state = { 0 };
	for (enum kept which = 0; which < KEPT_COUNT; which++)
		buffer_uleb(&state, files_kept(which));
	buffer_uleb(&state, dbt.origin.first_pid);
	buffer_uleb(&state, getpid() == dbt.pid ? dbt.origin.execs + 1 : 1);
	put_text(&state, dbt.origin.folder);
	buffer_uleb(&state, program + 1);
	put_text(&state, program < 0 ? next->path : arena_printf(arena, "/proc/self/fd/%d", program));
	put_texts(&state, next->argv);
	put_texts(&state, next->environment);

	SCOPED(fd_drop) int fd = memfd_create("sonde", 0);
	if (fd < 0 || write(fd, state.data, state.size) != (ssize_t)state.size)
		return -errno;
	struct cursor c = cursor_over(buffer_bytes(&command_line));
	*of_sonde = (struct exec_request){ "/proc/self/exe", take_texts(&c, command_line.size, arena),
					   environment_with(fd, arena) };
	return TAKE_FD(fd);
}

struct error *handover_read(struct exec_request *request, int kept[KEPT_COUNT], int *program)
{
	static struct buffer state;
	const char *number = getenv(VARIABLE);
	SCOPED(fd_drop) int fd = number ? (int)strtol(number, NULL, 10) : -1;
	TRY(file_read(&state, "/proc/self/fd/%d", fd));
	struct cursor c = cursor_over(buffer_bytes(&state));
	for (enum kept which = 0; which < KEPT_COUNT; which++)
		kept[which] = (int)cursor_uleb(&c);
	dbt.origin.first_pid = (pid_t)cursor_uleb(&c);
	dbt.origin.execs = cursor_uleb(&c);
	dbt.origin.folder = cursor_string(&c);
	*program = (int)cursor_uleb(&c) - 1;
	request->path = cursor_string(&c);
	request->argv = take_texts(&c, cursor_uleb(&c), &words);
	request->environment = take_texts(&c, cursor_uleb(&c), &words);
	return cursor_check(&c, "state that " VARIABLE " names");
}
