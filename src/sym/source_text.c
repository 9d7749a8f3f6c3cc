#include "sym/source_text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "out/text.h"
#include "sym/file.h"

enum {
	SOURCE_BYTES_MAX = 64 << 20,
	TAB_WIDTH = 4
};

static const char *clean_line(const char *line, struct buffer *scratch, struct arena *arena)
{
	scratch->size = 0;
	for (; *line; line++) {
		if (*line == '\t')
			buffer_printf(scratch, "%*s", (int)(TAB_WIDTH - scratch->size % TAB_WIDTH), "");
		else if (!strchr("\r\n\f", *line))
			buffer_put(scratch, line, 1);
	}
	while (scratch->size && scratch->data[scratch->size - 1] == ' ')
		scratch->size--;
	return arena_printf(arena, "%s", buffer_text(scratch));
}

/* By the file's real name, and not by that of a link to it. */
static bool looks_secret(int fd, const struct stat *status)
{
	static const char endings[] =
		".c .h .cc .cpp .cxx .C .hh .hpp .hxx .inc .inl .ipp .tcc .rs .go .py .js .ts "
		".java .zig .S .s .asm .f .f90 .F90 .d .ml .hs .nim .swift .adb .y .l ";
	if (status->st_mode & (S_IROTH | S_IXUSR))
		return false;
	SCOPED(memory_drop) char *path = xasprintf("/proc/self/fd/%d", fd);
	char real[PATH_MAX] = "";
	const char *ending = readlink(path, real, sizeof real - 1) > 0 ? strrchr(real, '.') : NULL;
	SCOPED(memory_drop) char *word = xasprintf("%s ", ending ? ending : "/");
	return strchr(word, ' ')[1] || !strstr(endings, word);
}

struct source_file {
	const char *path;
	int fd;
	struct stat status;
	bool as_root;
};

static struct error *read_lines(const struct source_file *source, struct arena *arena,
				struct source_text *out)
{
	SCOPED(fd_drop) int fd = source->fd;
	const char *path = source->path;
	struct stat status = source->status;
	bool secret = looks_secret(fd, &status);
	if (secret && source->as_root)
		return error_new("%s is private and not named like source code, so root does not show it",
				 path);
	/* Files of /proc and /sys claim no size, and some never end. */
	if (!status.st_size || status.st_size > SOURCE_BYTES_MAX)
		return error_new("%s is %s", path, status.st_size ? "over 64 MiB" : "empty");
	SCOPED(stream_drop) FILE *file = fdopen(fd, "r");
	if (!file)
		return error_errno(errno, "cannot read %s", path);
	fd = -1; /* NOLINT(clang-analyzer-deadcode.DeadStores): the stream has it now. */

	SCOPED(memory_drop) char *line = NULL;
	SCOPED(buffer_free) struct buffer scratch = { 0 };
	*out = (struct source_text){ .path = arena_printf(arena, "%s", path),
				     .date = status.st_mtime,
				     .secret = secret };
	for (size_t room = 0; getline(&line, &room, file) > 0;) {
		size_t mark = out->lines.count ? 0 : text_mark_length(line);
		VEC_PUSH(&out->lines, clean_line(line + mark, &scratch, arena));
	}
	return NULL;
}

static struct error *read_as(const char *path, uid_t reader, struct arena *arena, struct source_text *out)
{
	struct source_file source = { path, .as_root = !reader && geteuid() == 0 };
	TRY(file_open_regular(path, reader, &source.fd, &source.status));
	return read_lines(&source, arena, out);
}

/* The user vouches for what is inside the folder, but not for where its links lead. */
static bool read_under(const char *folder, const char *end, uid_t reader, struct arena *arena,
		       struct source_text *out)
{
	SCOPED(memory_drop) char *moved = xasprintf("%s/%s", folder, end);
	SCOPED(fd_drop) int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct source_file source = { moved, .as_root = geteuid() == 0 };
	return (!error_ignore(file_open_inside(root, end, 0, &source.fd, &source.status)) &&
		!error_ignore(read_lines(&source, arena, out))) ||
	       !error_ignore(read_as(moved, reader, arena, out));
}

struct error *source_text_read(const char *path, uid_t reader, const text_list *folders, struct arena *arena,
			       struct source_text *out)
{
	VEC_EACH(folder, folders) {
		for (const char *end = path; *end; end += strcspn(end, "/")) {
			end += strspn(end, "/");
			if (read_under(*folder, end, reader, arena, out))
				return NULL;
		}
	}
	return read_as(path, reader, arena, out);
}
