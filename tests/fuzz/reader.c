#include "reader.h"

#include <sys/mman.h>

#include "base/vec.h"
#include "cmd/command.h"

const char *const profile_readers[] = {
	"report -i @ --stdio",
	"report -i @ --json",
	"report -i @ --stdio --wall --children -g --sort tid,srcline",
	"report -i @ --stdio --off-cpu --callers main --time 10%-90%",
	"report -i @ --html -",
	"perf report -i @ --stdio --header -n",
	"script -i @",
	"script -i @ --show-switch-events -F +srcline,+cpu",
	"script -i @ --json",
	"flame -i @ -o -",
	"why -i @ --stdio",
	"why -i @ --json",
	"why -i @ -o /dev/null --html -",
	"diff --stdio --all @ @",
	"diff --json --flame /dev/null @ @",
	"perf diff @ @",
	"export -i @ -o - -f folded",
	"export -i @ -o - -f pprof",
	"export -i @ -o - -f speedscope",
	"export -i @ -o - -f chrome",
	"export -i @ -o - -f callgrind",
	"export -i @ -o - -f perf",
	"annotate -i @ --stdio",
	"annotate -i @ --json",
	"sched -i @",
	"sched -i @ --json",
	"heap -i @ --stdio",
	"heap -i @ --json",
	NULL,
};

const char *const trace_readers[] = {
	"trace -i @ --stdio",
	"trace -i @ --stdio -v -yy -k -T -tt -s 200 -e write=all",
	"trace -i @ --stdio --fold -r -C -x",
	"trace -i @ --stdio --by-file",
	"trace -i @ --json -C",
	"perf trace -i @",
	NULL,
};

const char *const calls_readers[] = {
	"calls -i @ --stdio",
	"calls -i @ --stdio -S -T -tt --summary",
	"calls -i @ --json --summary",
	"ltrace --input @ -f -r",
	NULL,
};

const char *file_with(struct bytes contents)
{
	static int fd = -1;
	static char path[32];
	if (fd < 0)
		fd = memfd_create("input", MFD_CLOEXEC);
	if (ftruncate(fd, 0) != 0 || pwrite(fd, contents.data, contents.size, 0) != (ssize_t)contents.size)
		abort();
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	return path;
}

static struct error *dispatch(char **words)
{
	int status;
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp(words[0], (*command)->name) == 0)
			return command_run(*command, NULL, words + 1, &status);
	for (const struct alias *const *at = aliases; *at; at++) {
		const char *verb = (*at)->verb;
		if (strcmp(words[0], (*at)->tool) == 0 && (!verb || strcmp(words[1], verb) == 0))
			return command_run((*at)->command, *at, words + (verb ? 2 : 1), &status);
	}
	abort();
}

/* Some commands write to the stream's descriptor. */
static FILE *stream_new(void)
{
	return fdopen(memfd_create("printed", MFD_CLOEXEC), "w");
}

static struct buffer stream_finish(FILE *stream)
{
	struct buffer text = { 0 };
	fflush(stream);
	size_t size = lseek(fileno(stream), 0, SEEK_END);
	if (pread(fileno(stream), buffer_extend(&text, size), size, 0) < 0)
		abort();
	fclose(stream);
	buffer_text(&text);
	return text;
}

struct printed reader_run(const char *line, const char *path)
{
	SCOPED(memory_drop) char *copy = xstrdup(line);
	SCOPED(vec_drop) VEC(char *) words = { 0 };
	for (char *rest = copy, *word; (word = strsep(&rest, " "));)
		VEC_PUSH(&words, strcmp(word, "@") == 0 ? (char *)path : word);
	VEC_PUSH(&words, NULL);

	FILE *out = stdout, *err = stderr;
	stdout = stream_new();
	stderr = stream_new();
	SCOPED(error_drop) struct error *failure = dispatch(words.items);
	if (failure)
		error_show(failure);
	struct printed printed = { stream_finish(stdout), stream_finish(stderr), failure != NULL };
	stdout = out;
	stderr = err;
	return printed;
}

void printed_free(struct printed *printed)
{
	buffer_free(&printed->out);
	buffer_free(&printed->err);
}
