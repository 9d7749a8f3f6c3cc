#include "sym/perfmap.h"

#include <errno.h>
#include <fcntl.h>

#include "out/text.h"
#include "sym/file.h"
#include "sym/spans.h"

enum {
	RECENT_MAX = 1024, /* Searched one by one, so that a growing file is not sorted at every look-up. */
	FILE_BYTES_MAX = 256 << 20,
	LINE_BYTES = 4096,
};

struct perf_map {
	const struct binary *binary;
	struct warnings *warnings;
	FILE *file; /* NULL until it is found. The names stay in it. */
	off_t parsed, size;
	span_list indexed, recent; /* A value is the offset of the name in the file: later is newer. */
	struct timespec modified;
	uint64_t last_line_hash; /* Tells a file that grew from one that was written anew. */
	off_t last_line_at;
	char line[LINE_BYTES];
};

/* /tmp is open to all, so anyone could have put the file there, or have linked one of root's there. */
static struct error *open_trusted(struct perf_map *map, int root, const char *path, uid_t user)
{
	SCOPED(fd_drop) int fd = -1;
	struct stat status;
	TRY(file_open_inside(root, path, O_NOFOLLOW, &fd, &status));
	if (status.st_uid != 0 && status.st_uid != user)
		return error_new("%s belongs to user %u, who is not the one that runs the program", path,
				 status.st_uid);
	if (status.st_uid != user && (status.st_nlink > 1 || !(status.st_mode & S_IROTH)))
		return error_new("%s is root's, and private or a hard link", path);
	map->file = fdopen(fd, "r");
	if (!map->file)
		return error_errno(errno, "cannot read %s", path);
	fd = -1;
	return NULL;
}

int perf_map_folder(pid_t pid)
{
	SCOPED(memory_drop) char *root_path = xasprintf("/proc/%d/root", pid);
	SCOPED(fd_drop) int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder_open_inside(root, "tmp");
}

static struct error *open_file(struct perf_map *map)
{
	const struct binary *binary = map->binary;
	SCOPED(memory_drop) char *process = xasprintf("/proc/%d", binary->pid);
	SCOPED(memory_drop) char *root = xasprintf("%s/root", process);
	struct stat status;
	bool alive = stat(root, &status) == 0 && stat(process, &status) == 0;
	pid_t inner_pid = binary->inner_pid ? binary->inner_pid : binary->pid;
	/* The same name in our /tmp is another process's. */
	if (!binary->tmp_folder && !alive && binary->pid && inner_pid != binary->pid)
		return NULL;
	SCOPED(fd_drop)
	int folder = alive                ? perf_map_folder(binary->pid)
		     : binary->tmp_folder ? fcntl(binary->tmp_folder, F_DUPFD_CLOEXEC, 0)
					  : open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	SCOPED(memory_drop) char *path = xasprintf("perf-%d.map", inner_pid);
	uid_t last_known = binary->user ? binary->user : geteuid();
	return open_trusted(map, folder, path, alive && status.st_uid ? status.st_uid : last_known);
}

/* Reads up to the next line end into `line`, which keeps as much as fits. Returns the bytes taken. */
static size_t read_line(struct perf_map *map)
{
	size_t size = 0, kept = 0;
	for (int c = 0; c != '\n' && size < FILE_BYTES_MAX && (c = getc_unlocked(map->file)) != EOF; size++)
		if (c != '\n' && c != '\r' && kept < sizeof map->line - 1)
			map->line[kept++] = (char)c;
	map->line[kept] = '\0';
	return size;
}

static const char *line_at(struct perf_map *map, off_t offset)
{
	return fseeko(map->file, offset, SEEK_SET) == 0 && read_line(map) ? map->line : NULL;
}

static uint64_t hash_of_line(const char *line)
{
	return line ? hash_bytes(line, strlen(line)) : 0;
}

static void add_line(struct perf_map *map)
{
	char *after_start, *after_size;
	const char *first = map->line + (map->parsed ? 0 : text_mark_length(map->line));
	uint64_t start = strtoull(first, &after_start, 16), size = strtoull(after_start, &after_size, 16);
	const char *name = after_size + strspn(after_size, " \t");
	if (size && name != after_size && *name)
		spans_add(&map->recent, start, size, map->parsed + (name - map->line));
}

static void forget_entries(struct perf_map *map)
{
	VEC_FREE(&map->indexed);
	VEC_FREE(&map->recent);
	map->parsed = 0;
}

static void read_new_lines(struct perf_map *map)
{
	fflush(map->file); /* Drops what was read ahead of the change. */
	if (map->parsed && hash_of_line(line_at(map, map->last_line_at)) != map->last_line_hash)
		forget_entries(map);
	fseeko(map->file, map->parsed, SEEK_SET);
	for (size_t size; map->parsed < FILE_BYTES_MAX && (size = read_line(map));
	     map->parsed += (off_t)size) {
		add_line(map);
		if (feof(map->file)) /* The line has no end yet, so it is read again. */
			break;
		map->last_line_at = map->parsed;
		map->last_line_hash = hash_of_line(map->line);
	}
	if (map->recent.count <= RECENT_MAX)
		return;
	VEC_EACH(span, &map->recent)
		VEC_PUSH(&map->indexed, *span);
	VEC_FREE(&map->recent);
	spans_index(&map->indexed);
}

static struct error *refresh(struct perf_map *map)
{
	struct stat status;
	if (!map->file)
		TRY(open_file(map));
	if (!map->file || fstat(fileno(map->file), &status) != 0)
		return NULL;
	if (status.st_size != map->size || memcmp(&status.st_mtim, &map->modified, sizeof map->modified) != 0)
		read_new_lines(map);
	map->size = status.st_size;
	map->modified = status.st_mtim;
	if (status.st_size > FILE_BYTES_MAX)
		return error_new("only the first %d MiB of its map file are read", FILE_BYTES_MAX >> 20);
	return NULL;
}

static const struct span *newest_covering(const struct perf_map *map, uint64_t address)
{
	for (size_t i = map->recent.count; i--;)
		if (address - map->recent.items[i].start < map->recent.items[i].size)
			return &map->recent.items[i];
	const struct span *newest = NULL;
	SPANS_EACH(span, &map->indexed, address)
		if (!newest || span->value > newest->value)
			newest = span;
	return newest;
}

const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *offset)
{
	SCOPED(error_drop) struct error *err = refresh(map);
	if (err && err->code != ENOENT)
		warnings_add(map->warnings, "generated code of process %d lacks names: %s",
			     map->binary->pid ? map->binary->pid : map->binary->inner_pid, err->message);
	const struct span *span = newest_covering(map, address);
	if (!span)
		return NULL;
	*offset = address - span->start;
	return line_at(map, span->value);
}

size_t perf_map_memory(const struct perf_map *map)
{
	return spans_memory(&map->indexed) + spans_memory(&map->recent);
}

struct perf_map *perf_map_new(const struct binary *binary, struct warnings *warnings)
{
	struct perf_map *map = NEW(struct perf_map);
	map->binary = binary;
	map->warnings = warnings;
	return map;
}

void perf_map_drop(struct perf_map **map)
{
	if (!*map)
		return;
	stream_drop(&(*map)->file);
	forget_entries(*map);
	free(TAKE(*map));
}
