#include "probe/tracefs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mount.h>

#include "os/proc.h"

static int mount_detached(void)
{
	SCOPED(fd_drop) int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -errno;
	int root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return root < 0 ? -errno : root;
}

/* The old place under debugfs is not tried: looking into it makes the kernel mount it. */
static int find_root(void)
{
	SCOPED(fd_drop) int root = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return faccessat(root, "events", R_OK | X_OK, AT_EACCESS) == 0 ? TAKE_FD(root) : mount_detached();
}

/* The descriptor stays open for the life of the process. */
static struct error *tracefs_root(int *out)
{
	static int root = -1;
	if (root < 0)
		root = find_root();
	*out = root;
	if (root >= 0)
		return NULL;
	if (root == -ENODEV)
		return error_hint(error_new("this kernel has no tracepoints"), "it needs CONFIG_FTRACE");
	struct error *err = error_errno(-root, "cannot read the kernel's tracepoints");
	return error_hint(err, geteuid()
				       ? "run sonde with sudo"
				       : "give sonde CAP_SYS_ADMIN, or mount tracefs at /sys/kernel/tracing");
}

struct error *tracefs_read(struct buffer *into, const char *path_format, ...)
{
	int root = -1;
	TRY(tracefs_root(&root));
	va_list args;
	va_start(args, path_format);
	SCOPED(memory_drop) char *path = xvasprintf(path_format, args);
	va_end(args);
	SCOPED(error_drop) struct error *err = file_read(into, "/proc/self/fd/%d/%s", root, path);
	return err ? error_errno(err->code, "cannot read %s in tracefs", path) : NULL;
}

static void folder_drop(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

static DIR *folder_open(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? NULL : fdopendir(fd);
}

static const char *next_folder(DIR *folder, const char *pattern)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_type == DT_DIR && *entry->d_name != '.' &&
		    fnmatch(pattern, entry->d_name, 0) == 0)
			return entry->d_name;
	return NULL;
}

struct error *tracepoints_match(const char *pattern, struct arena *arena, text_list *into)
{
	int root = -1;
	TRY(tracefs_root(&root));
	SCOPED(folder_drop) DIR *systems = folder_open(root, "events");
	if (!systems)
		return error_errno(errno, "cannot list the kernel's tracepoints");
	const char *colon = strchr(pattern, ':');
	const char *wanted = colon ? arena_strndup(arena, pattern, colon - pattern) : "*";
	for (const char *system; (system = next_folder(systems, wanted));) {
		if (strcmp(system, "ftrace") == 0) /* The function tracer's own records. */
			continue;
		SCOPED(folder_drop) DIR *events = folder_open(dirfd(systems), system);
		for (const char *event; (event = next_folder(events, colon ? colon + 1 : pattern));)
			VEC_PUSH(into, arena_printf(arena, "%s:%s", system, event));
	}
	text_list_sort_unique(into);
	return NULL;
}

static struct error *read_about(const char *name, const char *file, struct buffer *into)
{
	const char *colon = strchr(name, ':');
	if (colon && !strchr(name, '/')) {
		SCOPED(error_drop)
		struct error *err =
			tracefs_read(into, "events/%.*s/%s/%s", (int)(colon - name), name, colon + 1, file);
		if (!err || (err->code != ENOENT && err->code != ENOTDIR))
			return TAKE(err);
	}
	struct error *err = error_new("this kernel has no tracepoint '%s'", name);
	err->code = ENOENT;
	return err;
}

struct error *tracepoint_id(const char *name, uint64_t *id)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	TRY(read_about(name, "id", &text));
	*id = strtoull(buffer_text(&text), NULL, 10);
	return NULL;
}

struct error *tracepoint_format(const char *name, struct buffer *into)
{
	return read_about(name, "format", into);
}
