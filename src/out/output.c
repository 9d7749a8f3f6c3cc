#include "out/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "os/writable.h"
#include "out/text.h"

static struct error *open_file(const char *path, int flags, int *fd)
{
	struct error *err = writable_open(path, flags, fd);
	return err && !err->hint ? error_hint(err, "name a file in a folder that exists and can be written")
				 : err;
}

struct output output_like(FILE *file, int fd)
{
	struct winsize window = { 0 };
	bool terminal = ioctl(fd, TIOCGWINSZ, &window) == 0;
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
	return (struct output){
		.file = file,
		.name = "the output",
		.fancy = terminal && !(no_color && *no_color) && term && strcmp(term, "dumb") != 0,
		.columns = window.ws_col ? window.ws_col : 100,
	};
}

static struct error *open_as(struct output *out, const char *path, FILE *standard, int flags)
{
	bool owned = path && strcmp(path, "-") != 0;
	int fd = -1;
	if (owned)
		TRY(open_file(path, flags, &fd));
	FILE *file = owned ? fdopen(fd, "w") : path ? stdout : standard;
	if (!file)
		out_of_memory();
	*out = output_like(file, fileno(file));
	out->name = owned ? path : out->name;
	out->owned = owned;
	return NULL;
}

struct error *output_open(struct output *out, const char *path, FILE *standard)
{
	return open_as(out, path, standard, O_TRUNC);
}

struct error *output_append(struct output *out, const char *path, FILE *standard)
{
	return open_as(out, path, standard, O_APPEND);
}

bool output_is_screen(void)
{
	struct output out = { 0 };
	return !error_ignore(output_open(&out, NULL, stdout)) && out.fancy && isatty(STDIN_FILENO);
}

struct error *output_reserve(const char *path, int *fd)
{
	if (!path || strcmp(path, "-") == 0)
		return NULL;
	return open_file(path, 0, fd);
}

struct error *output_close(struct output *out)
{
	FILE *file = TAKE(out->file);
	int code = fflush(file) != 0 || ferror(file) ? (errno ? errno : EIO) : 0;
	if (out->owned && fclose(file) != 0 && !code)
		code = errno;
	if (!code || code == EPIPE)
		return NULL;
	return error_hint(error_errno(code, "cannot write %s", out->name), "make room, or write elsewhere");
}

void output_drop(struct output *out)
{
	if (out->file && out->owned)
		fclose(TAKE(out->file));
}

bool same_file(const char *a, const char *b)
{
	struct stat first, second;
	if (!a || !b)
		return false;
	return strcmp(a, b) == 0 || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
				     first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

const char *style_code(enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m",  [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",
		[STYLE_BAD] = "\033[1;31m", [STYLE_WARNING] = "\033[33m", [STYLE_GOOD] = "\033[32m",
		[STYLE_CODE] = "\033[36m",
	};
	return codes[style];
}

void output_style(const struct output *out, enum style style)
{
	if (out->fancy)
		fputs(style_code(style), out->file);
}

void notice_as(const char *program, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *message = xvasprintf(format, args);
	va_end(args);
	SCOPED(buffer_free) struct buffer line = { 0 };
	text_escape(&line, message);
	fprintf(stderr, "%s: %s\n", program, buffer_text(&line));
}
