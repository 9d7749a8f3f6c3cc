/* A line of the file is a name, a kind, a path, the options and the text, with tabs between them. */
#include "probe/store.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>

#include "os/home.h"
#include "os/proc.h"
#include "out/text.h"

#define FILE_NAME "probes"
#define DRAFT_NAME "probes.new"
#define NO_INLINES "no-inlines"

static const char *const kind_names[] = {
	[HOME_KERNEL] = "kernel", [HOME_MODULE] = "module", [HOME_FILE] = "file"
};

static bool parse_line(char *line, struct probe_definition *out)
{
	out->name = strsep(&line, "\t");
	const char *kind = strsep(&line, "\t"), *path = strsep(&line, "\t"), *options = strsep(&line, "\t");
	if (!line || !strchr(out->name, ':'))
		return false;
	out->text = line;
	out->no_inlines = strcmp(options, NO_INLINES) == 0;
	for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
		out->home = (struct probe_home){ i, .path = *path ? path : NULL };
		if (strcmp(kind, kind_names[i]) == 0)
			return *path || i == HOME_KERNEL;
	}
	return false;
}

static struct error *read_from(struct probe_store *store, int folder)
{
	SCOPED(buffer_free) struct buffer bytes = { 0 };
	if (folder < 0 || faccessat(folder, FILE_NAME, F_OK, 0) != 0)
		return NULL;
	SCOPED(memory_drop) char *link = xasprintf("/proc/self/fd/%d/" FILE_NAME, folder);
	SCOPED(memory_drop) char *path = realpath(link, NULL);
	TRY(file_read(&bytes, "%s", path ? path : link));
	char *rest = arena_printf(&store->arena, "%s", buffer_text(&bytes));
	rest += text_mark_length(rest);
	for (size_t number = 1; rest; number++) {
		struct probe_definition definition;
		char *line = strsep(&rest, "\n");
		line[strcspn(line, "\r")] = 0;
		if (!line[strspn(line, " \t")])
			continue;
		if (!parse_line(line, &definition))
			return error_hint(error_new("line %zu of %s is damaged", number, path ? path : link),
					  "remove that line, or the file");
		VEC_PUSH(&store->each, definition);
	}
	return NULL;
}

struct error *store_read(struct probe_store *store)
{
	*store = (struct probe_store){ .folder = -1 };
	SCOPED(fd_drop) int folder = home_state_open(false);
	return read_from(store, folder);
}

struct error *store_open_for_change(struct probe_store *store)
{
	*store = (struct probe_store){ .folder = home_state_open(true) };
	if (store->folder < 0)
		return error_hint(error_new("there is no folder of this user's own in which to keep probes"),
				  "set XDG_STATE_HOME to one");
	flock(store->folder, LOCK_EX);
	return read_from(store, store->folder);
}

struct error *store_save(const struct probe_store *store)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	VEC_EACH(at, &store->each) {
		const char *path = at->home.path ? at->home.path : "";
		if (strpbrk(path, "\t\r\n"))
			return error_new(
				"a probe cannot be kept for a path with a tab or a line break in it");
		buffer_printf(&text, "%s\t%s\t%s\t%s\t%s\n", at->name, kind_names[at->home.kind], path,
			      at->no_inlines ? NO_INLINES : "", at->text);
	}
	SCOPED(fd_drop)
	int fd = openat(store->folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
			S_IRUSR | S_IWUSR);
	errno = fd < 0 ? errno : ENOSPC; /* A short write sets none. */
	if (fd >= 0 && write(fd, buffer_text(&text), text.size) == (ssize_t)text.size &&
	    renameat(store->folder, DRAFT_NAME, store->folder, FILE_NAME) == 0)
		return NULL;
	struct error *err = error_errno(errno, "cannot save the probes");
	unlinkat(store->folder, DRAFT_NAME, 0);
	return err;
}

void store_close(struct probe_store *store)
{
	fd_drop(&store->folder);
	VEC_FREE(&store->each);
	arena_free(&store->arena);
}

const struct probe_definition *store_find(const struct probe_store *store, const char *name)
{
	VEC_EACH(definition, &store->each)
		if (strcmp(definition->name, name) == 0)
			return definition;
	return NULL;
}

bool definition_matches(const struct probe_definition *definition, const char *pattern)
{
	return fnmatch(pattern, strchr(pattern, ':') ? definition->name : strchr(definition->name, ':') + 1,
		       0) == 0;
}
