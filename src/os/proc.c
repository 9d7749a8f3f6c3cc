#include "os/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "base/map.h"

enum {
	READ_SIZE = 4096
};

struct error *file_read(struct buffer *into, const char *path_format, ...)
{
	va_list args;
	va_start(args, path_format);
	SCOPED(memory_drop) char *path = xvasprintf(path_format, args);
	va_end(args);

	into->size = 0;
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	for (;;) {
		char block[READ_SIZE];
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
		if (size <= 0)
			return size ? error_errno(errno, "cannot read %s", path) : NULL;
		buffer_put(into, block, size);
	}
}

long file_read_number(const char *path, long otherwise)
{
	SCOPED(buffer_free) struct buffer contents = { 0 };
	if (error_ignore(file_read(&contents, "%s", path)))
		return otherwise;
	const char *text = buffer_text(&contents);
	char *end;
	long number = strtol(text, &end, 10);
	return end == text ? otherwise : number;
}

void folder_numbers(pid_list *into, const char *path_format, ...)
{
	va_list args;
	va_start(args, path_format);
	SCOPED(memory_drop) char *path = xvasprintf(path_format, args);
	va_end(args);

	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char *end;
		long number = strtol(entry->d_name, &end, 10);
		if (!*end)
			VEC_PUSH(into, (pid_t)number);
	}
	closedir(folder);
}

struct error *proc_check_ours(void)
{
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid())
		return NULL;
	return error_hint(error_new("/proc does not show the processes of sonde's pid namespace"),
			  "mount /proc in this namespace, as unshare --mount-proc does");
}

void proc_mend(void)
{
	if (error_ignore(proc_check_ours()) && unshare(CLONE_NEWNS) == 0 &&
	    mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0)
		mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
}

void proc_raise_descriptor_limit(void)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* What follows `label` in a status file, or "". */
static const char *status_field(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	return line ? line + strlen(label) : "";
}

/* The last of the numbers on a line. */
static long status_number(const char *status, const char *label)
{
	const char *field = status_field(status, label);
	const char *tab = memrchr(field, '\t', strcspn(field, "\n"));
	return strtol(tab ? tab : field, NULL, 10);
}

/* The kernel spells a newline in a name as \n, and doubles a backslash. */
static void status_name(const char *status, char *into, size_t size)
{
	const char *at = status_field(status, "Name:\t");
	for (size_t length = 0; *at && *at != '\n' && length + 1 < size; at++) {
		bool escaped = at[0] == '\\' && at[1];
		at += escaped;
		into[length++] = (char)(escaped && *at == 'n' ? '\n' : *at);
	}
}

static uint64_t status_signals(const char *status, const char *label)
{
	return strtoull(status_field(status, label), NULL, 16);
}

bool proc_status(pid_t tid, struct proc_status *out)
{
	SCOPED(buffer_free) struct buffer contents = { 0 };
	if (error_ignore(file_read(&contents, "/proc/%d/status", tid)))
		return false;
	const char *status = buffer_text(&contents);
	*out = (struct proc_status){
		.state = *status_field(status, "\nState:\t"),
		.pid = (pid_t)status_number(status, "\nTgid:"),
		.parent = (pid_t)status_number(status, "\nPPid:"),
		.tracer = (pid_t)status_number(status, "\nTracerPid:"),
		.inner_pid = (pid_t)status_number(status, "\nNStgid:"),
		.inner_tid = (pid_t)status_number(status, "\nNSpid:"),
		.uid = strtoul(status_field(status, "\nUid:"), NULL, 10),
		.threads = status_number(status, "\nThreads:"),
		.switches = status_number(status, "\nvoluntary_ctxt_switches:") +
			    status_number(status, "\nnonvoluntary_ctxt_switches:"),
		.caught = status_signals(status, "\nSigCgt:"),
	};
	status_name(status, out->comm, sizeof out->comm);
	return out->pid > 0;
}

bool proc_heeds_signal(pid_t tid)
{
	const uint64_t ignored_by_default = (1 << SIGCHLD | 1 << SIGCONT | 1 << SIGURG | 1 << SIGWINCH) >> 1;
	SCOPED(buffer_free) struct buffer contents = { 0 };
	if (error_ignore(file_read(&contents, "/proc/%d/status", tid)))
		return false;
	const char *status = buffer_text(&contents);
	uint64_t pending = status_signals(status, "\nSigPnd:") | status_signals(status, "\nShdPnd:");
	uint64_t ignored = status_signals(status, "\nSigIgn:") |
			   (ignored_by_default & ~status_signals(status, "\nSigCgt:"));
	return pending & ~ignored & ~status_signals(status, "\nSigBlk:");
}

void proc_command(pid_t pid, struct arena *arena, text_list *words)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	if (error_ignore(file_read(&line, "/proc/%d/cmdline", pid)))
		return;
	const char *text = buffer_text(&line);
	/* A program that sets its own title pads it with NULs. */
	while (line.size && !text[line.size - 1])
		line.size--;
	for (size_t at = 0; at < line.size; at += strlen(text + at) + 1)
		VEC_PUSH(words, arena_printf(arena, "%s", text + at));
}

void proc_epoll_descriptors(pid_t tid, int epoll_fd, pid_list *fds)
{
	SCOPED(buffer_free) struct buffer facts = { 0 };
	if (error_ignore(file_read(&facts, "/proc/%d/fdinfo/%d", tid, epoll_fd)))
		return;
	for (const char *at = buffer_text(&facts); (at = strstr(at, "\ntfd:")); at++)
		VEC_PUSH(fds, (int)strtol(at + strlen("\ntfd:"), NULL, 10));
}

/* A first thread that has ended is a zombie for as long as the others run. */
static bool has_ended(const struct proc_status *status)
{
	return (status->state == 'Z' || status->state == 'X') && status->threads <= 1;
}

/* The kernel's lists of children may skip some when another ends, but are empty only if there are none. */
static bool may_have_children(const pid_list *pids)
{
	VEC_EACH(pid, pids) {
		SCOPED(vec_drop) pid_list tids = { 0 };
		folder_numbers(&tids, "/proc/%d/task", *pid);
		if (!tids.count)
			return true;
		VEC_EACH(tid, &tids) {
			SCOPED(buffer_free) struct buffer children = { 0 };
			if (error_ignore(file_read(&children, "/proc/%d/task/%d/children", *pid, *tid)) ||
			    children.size)
				return true;
		}
	}
	return false;
}

void proc_add_descendants(pid_list *pids)
{
	if (error_ignore(proc_check_ours()) || !may_have_children(pids))
		return;
	SCOPED(map_free) struct map parents = MAP_OF(pid_t, pid_t);
	SCOPED(vec_drop) pid_list all = { 0 };
	folder_numbers(&all, "/proc");
	VEC_EACH(pid, &all) {
		struct proc_status status;
		if (*pid != getpid() && proc_status(*pid, &status) && !has_ended(&status))
			*(pid_t *)map_put(&parents, pid, NULL) = status.parent;
	}
	VEC_EACH(pid, pids)
		map_remove(&parents, pid);
	for (size_t i = 0; i < pids->count; i++)
		MAP_EACH(pid_t, parent, &parents)
			if (*parent == pids->items[i]) {
				VEC_PUSH(pids, *(const pid_t *)map_key_of(&parents, parent));
				*parent = -1;
			}
}

static char *skip_word(char *at)
{
	at += strspn(at, " ");
	return at + strcspn(at, " ");
}

/* "start-end rwxp offset major:minor inode   path" */
static struct proc_mapping mapping_parse(char *at)
{
	struct proc_mapping mapping = { .start = strtoull(at, &at, 16) };
	mapping.end = strtoull(at + (*at == '-'), &at, 16);
	char *after_access = skip_word(at);
	mapping.executable = memchr(at, 'x', after_access - at) != NULL;
	mapping.offset = strtoull(after_access, &at, 16);
	unsigned long major = strtoul(at, &at, 16);
	mapping.device = DEVICE_NUMBER(major, strtoul(at + (*at == ':'), &at, 16));
	mapping.inode = strtoull(at, &at, 10);
	mapping.path = at + strspn(at, " ");
	return mapping;
}

/* A first thread that has ended shows no mappings, so the others are asked too. */
static struct error *read_mappings(pid_t pid, struct buffer *into)
{
	TRY(file_read(into, "/proc/%d/maps", pid));
	SCOPED(vec_drop) pid_list tids = { 0 };
	if (!into->size)
		folder_numbers(&tids, "/proc/%d/task", pid);
	for (size_t i = 0; i < tids.count && !into->size; i++)
		error_ignore(file_read(into, "/proc/%d/maps", tids.items[i]));
	return NULL;
}

struct error *proc_each_mapping(pid_t pid, struct error *(*visit)(void *context, const struct proc_mapping *),
				void *context)
{
	SCOPED(buffer_free) struct buffer contents = { 0 };
	SCOPED(error_drop) struct error *err = read_mappings(pid, &contents);
	if (err)
		return err->code == ENOENT || err->code == ESRCH ? NULL : TAKE(err);
	char *rest = (char *)buffer_text(&contents);
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		struct proc_mapping mapping = mapping_parse(line);
		TRY(visit(context, &mapping));
	}
	return NULL;
}

size_t proc_path_length(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path), bare = length - strlen(mark);
	return length > strlen(mark) && strcmp(path + bare, mark) == 0 ? bare : length;
}

char *proc_mapping_link(pid_t pid, uint64_t start, uint64_t end)
{
	return xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
}

size_t proc_read_memory(pid_t pid, uint64_t address, void *into, size_t size)
{
	struct iovec local = { into, size };
	struct iovec remote = { (void *)address, size };
	ssize_t copied = process_vm_readv(pid, &local, 1, &remote, 1, 0);
	return copied < 0 ? 0 : copied;
}

static struct error *check_access(const struct proc_status *status)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/maps", status->pid);
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 || (errno != EACCES && errno != EPERM))
		return NULL;
	if (geteuid() == 0)
		return error_hint(error_new("process %d (%s) may not be watched, although sonde runs as root",
					    status->pid, status->comm),
				  "give sonde CAP_SYS_PTRACE, or run it outside its container or sandbox");
	if (status->uid != getuid())
		return error_hint(error_new("process %d (%s) belongs to another user (uid %u)", status->pid,
					    status->comm, status->uid),
				  "run sonde as that user, or with sudo");
	return error_hint(error_new("process %d (%s) is protected: it has more privilege than sonde, or has "
				    "made itself undumpable",
				    status->pid, status->comm),
			  "run sonde with sudo");
}

static struct error *as_gone(struct error *err)
{
	err->code = ESRCH;
	return err;
}

struct error *proc_check_target(pid_t pid)
{
	proc_mend();
	TRY(proc_check_ours());
	struct proc_status status;
	if (!proc_status(pid, &status)) {
		if (pid > 0 && kill(pid, 0) != 0 && errno == EPERM)
			return error_hint(
				error_new("process %d belongs to another user, and /proc hides it", pid),
				"run sonde as that user");
		return error_hint(as_gone(error_new("there is no process %d", pid)),
				  "it may have ended; look up its id with ps or pgrep");
	}
	if (status.pid == getpid())
		return error_hint(error_new("process %d is sonde itself", pid), "name the process to watch");
	if (status.pid != pid)
		return error_hint(error_new("%d is a thread of process %d, not a process", pid, status.pid),
				  "use -p %d, which covers all of its threads", status.pid);
	if (has_ended(&status))
		return error_hint(
			as_gone(error_new("process %d (%s) has ended", pid, status.comm)),
			"it is a zombie that its parent, process %d, has not waited for; start it again",
			status.parent);
	return check_access(&status);
}
