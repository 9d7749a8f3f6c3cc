#include "sym/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "abi/page.h"
#include "base/alloc.h"
#include "os/rights.h"

enum {
	INSIDE = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
};

static int find(int folder, const char *path, struct open_how how)
{
	how.flags |= O_PATH | O_CLOEXEC;
	return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

static struct error *open_resolved(int folder, const char *path, struct open_how how, int *fd,
				   struct stat *status)
{
	SCOPED(fd_drop) int place = find(folder, path, how);
	if (place < 0 || fstat(place, status) != 0)
		return error_errno(errno, "cannot open %s", path);
	if (!S_ISREG(status->st_mode))
		return error_new("%s is not a regular file", path);
	SCOPED(memory_drop) char *link = xasprintf("/proc/self/fd/%d", place);
	*fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return *fd < 0 ? error_errno(errno, "cannot open %s", path) : NULL;
}

struct error *file_open_regular(const char *path, uid_t reader, int *fd, struct stat *status)
{
	if (!reader || geteuid() != 0)
		return open_resolved(AT_FDCWD, path, (struct open_how){ 0 }, fd, status);
	/* The working folder and the links of /proc would lead past folders that are closed to the reader. */
	SCOPED(memory_drop) char *here = *path == '/' ? NULL : getcwd(NULL, 0);
	SCOPED(memory_drop) char *whole = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
	SCOPED(disguise_end) struct disguise disguise = { 0 };
	struct error *err =
		disguise_begin(&disguise, reader) && *whole == '/'
			? open_resolved(AT_FDCWD, whole,
					(struct open_how){ .resolve = RESOLVE_NO_MAGICLINKS }, fd, status)
			: error_errno(EACCES, "cannot open %s", path);
	return err && err->code == EACCES ? error_context(err, "with the rights of user %u", reader) : err;
}

struct error *file_open_inside(int root, const char *path, int flags, int *fd, struct stat *status)
{
	return open_resolved(root, path, (struct open_how){ .flags = flags, .resolve = INSIDE }, fd, status);
}

int folder_open_inside(int root, const char *path)
{
	return find(root, path, (struct open_how){ .flags = O_DIRECTORY, .resolve = INSIDE });
}

/* Guards are reused but never freed, so that the signal handler can walk them without a lock. */
struct guard {
	struct guard *next, *next_spare;
	_Atomic(const uint8_t *) start;
	atomic_size_t size; /* 0 while spare. */
	atomic_bool cut;
	uint32_t fingerprint;
};

static _Atomic(struct guard *) guards;
static struct guard *spares;
static pthread_mutex_t guards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static bool bus_errors_left;

static bool fill_with_zeros(struct guard *guard, const void *address)
{
	size_t size = guard->size;
	const uint8_t *start = guard->start;
	size_t offset = (uintptr_t)address - (uintptr_t)start;
	if (offset >= size)
		return false;
	guard->cut = true;
	offset -= offset % PAGE_BYTES;
	return mmap((void *)(start + offset), size - offset, PROT_READ,
		    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

bool file_fill_cut(const void *address)
{
	for (struct guard *guard = guards; guard; guard = guard->next)
		if (fill_with_zeros(guard, address))
			return true;
	return false;
}

void file_leave_bus_errors(void)
{
	bus_errors_left = true;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == BUS_ADRERR && file_fill_cut(info->si_addr))
		return;
	sigaction(number, &earlier_action, NULL);
	raise(number);
}

static void catch_bus_errors(void)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO }, current;
	if (!bus_errors_left && sigaction(SIGBUS, &action, &current) == 0 &&
	    current.sa_sigaction != on_bus_error)
		earlier_action = current;
}

/* An ELF file begins with its segments and build id, and ends with the sizes of its sections. */
static uint32_t fingerprint(const struct guard *guard)
{
	size_t size = MIN(guard->size, PAGE_BYTES);
	return libdeflate_crc32(libdeflate_crc32(0, guard->start, size), guard->start + guard->size - size,
				size);
}

struct guard *guard_new(struct bytes mapping)
{
	pthread_mutex_lock(&guards_lock);
	catch_bus_errors();
	struct guard *guard = spares;
	if (guard) {
		spares = guard->next_spare;
	} else {
		guard = NEW(struct guard);
		guard->next = guards;
		guards = guard;
	}
	pthread_mutex_unlock(&guards_lock);
	guard->cut = false;
	guard->start = mapping.data;
	guard->size = mapping.size;
	guard->fingerprint = fingerprint(guard);
	return guard;
}

void guard_drop(struct guard **guard)
{
	if (!*guard)
		return;
	(*guard)->size = 0;
	pthread_mutex_lock(&guards_lock);
	(*guard)->next_spare = spares;
	spares = TAKE(*guard);
	pthread_mutex_unlock(&guards_lock);
}

bool guard_changed(const struct guard *guard)
{
	return fingerprint(guard) != guard->fingerprint || guard->cut;
}
