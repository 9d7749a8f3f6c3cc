/* Finds the file behind a mapping, whose path may by now lead to another file or to none. */
#include <glob.h>
#include <limits.h>
#include <sys/auxv.h>

#include "os/proc.h"
#include "sym/build_cache.h"
#include "sym/elf.h"

enum {
	KEPT_ID_DIGITS = 40
};

/* The kernel keeps 20 bytes of a build id, and some interfaces pad a shorter one with zeros. */
bool build_id_matches(const char *found, const char *recorded)
{
	size_t length = found ? MIN(strlen(found), MAX(strlen(recorded), KEPT_ID_DIGITS)) : 0;
	return found && strncmp(recorded, found, length) == 0 &&
	       !recorded[length + strspn(recorded + length, "0")];
}

bool image_has_build_id(const struct image *image, struct bytes wanted)
{
	SCOPED(memory_drop) char *hex = hex_of(wanted);
	return build_id_matches(image->build_id, hex);
}

/* On overlayfs, a mapping may show another inode number than stat does. */
static uint64_t inode_as_mapped(const struct image *image)
{
	SCOPED(stream_drop) FILE *maps = fopen("/proc/self/maps", "re");
	SCOPED(memory_drop) char *line = NULL;
	for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
		int inode_at = 0;
		if (strtoull(line, NULL, 16) == (uintptr_t)image->bytes.data &&
		    sscanf(line, "%*s %*s %*s %*s %n", &inode_at) == 0)
			return strtoull(line + inode_at, NULL, 10);
	}
	return 0;
}

static bool is_mapped_file(const struct image_query *query, const struct image *image, uint64_t inode)
{
	if (query->build_id.size)
		return image_has_build_id(image, query->build_id);
	return !query->inode || query->inode == inode || query->inode == inode_as_mapped(image);
}

static struct error *open_verified(const struct image_query *query, const char *path, struct image **out)
{
	SCOPED(fd_drop) int fd = -1;
	SCOPED(image_drop) struct image *image = NULL;
	struct stat status;
	TRY(file_open_regular(path, query->reader, &fd, &status));
	TRY(image_from_file(fd, &status, path, &image));
	if (!is_mapped_file(query, image, status.st_ino))
		return error_new("%s was replaced after the program mapped it", path);
	*out = TAKE(image);
	return NULL;
}

/* `link` is one of the links in /proc, which lead to a file even after it was deleted. */
static bool open_link(const struct image_query *query, const char *link, struct image **out)
{
	char target[PATH_MAX] = "";
	size_t length = proc_path_length(query->path);
	return readlink(link, target, sizeof target - 1) > 0 && proc_path_length(target) == length &&
	       strncmp(target, query->path, length) == 0 && !error_ignore(open_verified(query, link, out));
}

/* Only root may follow map_files, but a process often keeps a memfd that it loaded open. */
static bool open_descriptor(const struct image_query *query, struct image **out)
{
	SCOPED(memory_drop) char *pattern = xasprintf("/proc/%d/fd/*", query->pid);
	SCOPED(globfree) glob_t links = { 0 };
	glob(pattern, GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc; i++)
		if (open_link(query, links.gl_pathv[i], out))
			return true;
	return false;
}

static bool open_under_root(const struct image_query *query, pid_t pid, struct image **out)
{
	SCOPED(memory_drop) char *rooted = xasprintf("/proc/%d/root%s", pid, query->path);
	return !error_ignore(open_verified(query, rooted, out));
}

static bool open_through_ancestor(const struct image_query *query, struct image **out)
{
	for (const pid_t *pid = query->ancestors; pid && *pid; pid++)
		if (open_under_root(query, *pid, out))
			return true;
	return false;
}

static bool open_through_process(const struct image_query *query, struct image **out)
{
	SCOPED(memory_drop)
	char *mapping = proc_mapping_link(query->pid, query->start.value, query->start.value + query->size);
	SCOPED(memory_drop) char *program = xasprintf("/proc/%d/exe", query->pid);
	bool identified = query->inode || query->build_id.size;
	bool deleted = query->path[proc_path_length(query->path)];
	if (identified ? !error_ignore(open_verified(query, mapping, out)) : open_link(query, mapping, out))
		return true;
	return open_link(query, program, out) || open_under_root(query, query->pid, out) ||
	       (deleted && open_descriptor(query, out)) || (identified && open_through_ancestor(query, out));
}

static struct error *open_vdso(const struct image_query *query, struct image **out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return error_new("this kernel gives sonde no vDSO");
	if (query->start.value && query->start.value <= UINT32_MAX)
		return error_new("the vDSO of a 32-bit program differs from sonde's own");
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return image_from_memory((struct bytes){ (const uint8_t *)header, size }, NULL, query->path, out);
}

struct error *image_open(const struct image_query *query, struct image **out)
{
	if (strcmp(query->path, "[vdso]") == 0)
		return open_vdso(query, out);
	if (query->pid && open_through_process(query, out))
		return NULL;
	size_t length = proc_path_length(query->path);
	if (!query->path[length])
		return open_verified(query, query->path, out);

	/* A reinstalled file has another inode, but the same build id. */
	SCOPED(memory_drop) char *path = xasprintf("%.*s", (int)length, query->path);
	if (!error_ignore(open_verified(query, query->path, out)) ||
	    (query->build_id.size && !error_ignore(open_verified(query, path, out))))
		return NULL;
	return error_new("%s was deleted or replaced after the program mapped it", path);
}

struct error *image_open_recorded(const struct image_query *query, struct image **out)
{
	struct image_query anywhere = { .path = query->path,
					.start = query->start,
					.build_id = query->build_id,
					.reader = query->reader };
	SCOPED(image_drop) struct image *image = NULL;
	SCOPED(error_drop) struct error *err = image_open(&anywhere, &image);
	if (!query->build_id.size || (image && image_has_build_id(image, query->build_id))) {
		*out = TAKE(image);
		return TAKE(err);
	}
	SCOPED(memory_drop) char *id = hex_of(query->build_id);
	static const char *const copies[] = { "elf", "vdso", NULL };
	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		SCOPED(memory_drop) char *path = build_cache_path(id, copies[i]);
		if (path && !error_ignore(open_verified(&anywhere, path, out)))
			return NULL;
	}
	return error_hint(
		error_new("%s %s, and perf's cache lacks build %s", query->path,
			  err && err->code ? "cannot be read" : "is not the build that was recorded", id),
		"add that file with perf buildid-cache --add, or bring it along with perf archive");
}
