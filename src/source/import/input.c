#include "source/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>

#include "base/alloc.h"
#include "os/scratch.h"

enum {
	WINDOW_BYTES = 128 << 10,
	PIPE_BYTES = 64 << 10,
};

static void let_pass(int number)
{
	(void)number;
}

/* Ctrl-C goes to the recorder at the other end too, which then finishes its data. A second one ends sonde. */
static void outlast_interrupt(bool wanted)
{
	static struct sigaction before;
	struct sigaction once = { .sa_handler = let_pass, .sa_flags = SA_RESETHAND | SA_RESTART };
	sigaction(SIGINT, wanted ? &once : &before, wanted ? &before : NULL);
}

static struct error *keep_pipe(struct input *input)
{
	input->pipe = TAKE_FD(input->fd);
	outlast_interrupt(true);
	fcntl(input->pipe, F_SETFL, fcntl(input->pipe, F_GETFL) & ~O_NONBLOCK);
	input->status.st_mtime = time(NULL);
	return scratch_open(&input->fd);
}

static void close_pipe(struct input *input)
{
	if (input->pipe < 0)
		return;
	close(TAKE_FD(input->pipe));
	outlast_interrupt(false);
}

struct error *input_open(const char *path, struct input **out)
{
	bool standard = strcmp(path, "-") == 0;
	SCOPED(input_drop) struct input *input = NEW(struct input);
	*input = (struct input){ .name = standard ? "stdin" : path, .pipe = -1 };
	input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (input->fd < 0 || fstat(input->fd, &input->status) != 0)
		return error_errno(errno, "cannot open %s", input->name);
	if (S_ISFIFO(input->status.st_mode) || S_ISSOCK(input->status.st_mode))
		TRY(keep_pipe(input));
	else if (S_ISREG(input->status.st_mode))
		input->size = input->status.st_size;
	else
		return error_new("%s is not a regular file or a pipe", input->name);
	*out = TAKE(input);
	return NULL;
}

void input_drop(struct input **owner)
{
	struct input *input = TAKE(*owner);
	if (!input)
		return;
	progress_clear(&input->progress);
	close_pipe(input);
	fd_drop(&input->fd);
	error_free(input->failure);
	buffer_free(&input->window);
	free(input);
}

static void fail(struct input *input, struct error *err)
{
	error_free(input->failure);
	input->failure = err;
}

static void draw_from_pipe(struct input *input, uint64_t wanted_size)
{
	while (input->pipe >= 0 && input->size < wanted_size) {
		uint8_t block[PIPE_BYTES];
		ssize_t got = read(input->pipe, block, sizeof block);
		errno = got < 0 ? errno : ENOSPC; /* A short write sets none. */
		if (got < 0)
			fail(input, error_errno(errno, "cannot read %s", input->name));
		else if (write(input->fd, block, got) != got)
			fail(input, error_hint(error_errno(errno, "cannot keep a copy of %s", input->name),
					       "set TMPDIR to a folder with more room"));
		if (!got || input->failure)
			close_pipe(input);
		else
			input->size += got;
	}
}

static void move_window(struct input *input, uint64_t offset, uint64_t size)
{
	draw_from_pipe(input, offset + size);
	size = MIN(MAX(size, WINDOW_BYTES), input->size - MIN(offset, input->size));
	input->window.size = 0;
	ssize_t got = size ? pread(input->fd, buffer_extend(&input->window, size), size, (off_t)offset) : 0;
	if (got < 0)
		fail(input, error_errno(errno, "cannot read %s", input->name));
	input->window.size = MAX(got, 0);
	input->window_at = offset;
	progress_update(&input->progress, offset, input->pipe < 0 ? input->size : 0);
}

struct bytes input_read(struct input *input, uint64_t offset, uint64_t size)
{
	uint64_t skip = offset - input->window_at;
	if (skip > input->window.size || size > input->window.size - skip) {
		move_window(input, offset, size);
		skip = 0;
	}
	size = MIN(size, input->window.size - skip);
	return (struct bytes){ size ? input->window.data + skip : NULL, size };
}

struct error *input_finish(struct input *input)
{
	draw_from_pipe(input, UINT64_MAX);
	return TAKE(input->failure);
}
