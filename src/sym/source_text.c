#include "sym/source_text.h"

#include <errno.h>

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

static struct error *read_lines(const char *path, struct arena *arena, struct source_text *out)
{
	SCOPED(fd_drop) int fd = -1;
	struct stat status;
	TRY(file_open_regular(path, 0, &fd, &status));
	/* Files of /proc and /sys claim no size, and some never end. */
	if (!status.st_size || status.st_size > SOURCE_BYTES_MAX)
		return error_new("%s is %s", path, status.st_size ? "over 64 MiB" : "empty");
	SCOPED(stream_drop) FILE *file = fdopen(fd, "r");
	if (!file)
		return error_errno(errno, "cannot read %s", path);
	fd = -1;

	SCOPED(memory_drop) char *line = NULL;
	SCOPED(buffer_free) struct buffer scratch = { 0 };
	*out = (struct source_text){ .path = arena_printf(arena, "%s", path), .date = status.st_mtime };
	for (size_t room = 0; getline(&line, &room, file) > 0;) {
		size_t mark = out->lines.count ? 0 : text_mark_length(line);
		VEC_PUSH(&out->lines, clean_line(line + mark, &scratch, arena));
	}
	return NULL;
}

struct error *source_text_read(const char *path, const text_list *folders, struct arena *arena,
			       struct source_text *out)
{
	VEC_EACH(folder, folders) {
		for (const char *end = path; *end; end += strcspn(end, "/")) {
			end += strspn(end, "/");
			SCOPED(memory_drop) char *moved = xasprintf("%s/%s", *folder, end);
			if (!error_ignore(read_lines(moved, arena, out)))
				return NULL;
		}
	}
	return read_lines(path, arena, out);
}
