#include "syscall/compat.h"

#include <pthread.h>

#include "syscall/row.h"
#include "syscall/table.h"

enum {
	FIRST_SHARED_NUMBER = 424 /* From here on, a call has one number everywhere. */
};

static const char *const names[CALL_NUMBERS] = {
#include "i386-calls.h"
};

static const char *const renamed[][2] = {
	{ "_llseek", "lseek" },
	{ "_newselect", "select" },
	{ "fadvise64_64", "fadvise64" },
	{ "fstatat64", "newfstatat" },
	{ "ipc", "semop" },
	{ "mmap2", "mmap" },
	{ "sigaction", "rt_sigaction" },
	{ "sigprocmask", "rt_sigprocmask" },
	{ "sigreturn", "rt_sigreturn" },
	{ "socketcall", "socket" },
	{ "ugetrlimit", "getrlimit" },
	{ "umount", "umount2" },
	{ "waitpid", "wait4" },
};

/* These take plain numbers, but other ones than their namesakes: halves of offsets, or 16-bit ids. */
static const char *const unlike[] = {
	"chown",     "clone",        "fadvise64", "fallocate", "fanotify_mark",   "fchown",
	"ftruncate", "lchown",       "lseek",     "mmap",      "pread64",         "pwrite64",
	"readahead", "rt_sigreturn", "setfsgid",  "setfsuid",  "setgid",          "setregid",
	"setresgid", "setresuid",    "setreuid",  "setuid",    "sync_file_range", "truncate",
};

/* These copy structs that hold neither a long nor a pointer. */
static const char *const same_structs[] = { "capget",
					    "capset",
					    "clone3",
					    "getcpu",
					    "getdents64",
					    "getgroups32",
					    "getresgid32",
					    "getresuid32",
					    "openat2",
					    "sched_getaffinity",
					    "sched_setaffinity",
					    "setgroups32",
					    "statx",
					    "uname" };

static struct {
	const struct call_row *kin;
	bool alike;
} matches[CALL_NUMBERS];

const char *compat_name(int32_t number)
{
	return number >= FIRST_SHARED_NUMBER ? syscall_table[number].name : names[number];
}

static const struct call_row *row_named(const char *name, size_t length)
{
	for (const struct syscall_desc *desc = syscall_table; desc < syscall_table + CALL_NUMBERS; desc++)
		if (desc->name && strncmp(desc->name, name, length) == 0 && !desc->name[length])
			return desc->row;
	return NULL;
}

/* stat64, setuid32 and futex_time64 are the wider forms of stat, setuid and futex. */
static const struct call_row *find_kin(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(renamed); i++)
		if (strcmp(name, renamed[i][0]) == 0)
			return row_named(renamed[i][1], strlen(renamed[i][1]));
	static const char *const endings[] = { "", "32", "64", "_time64" };
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		size_t stem = strlen(name) - MIN(strlen(name), strlen(endings[i]));
		if (strcmp(name + stem, endings[i]) == 0 && row_named(name, stem))
			return row_named(name, stem);
	}
	return NULL;
}

/* Bytes and ints are alike; anything wider may hold a long or a pointer. */
static bool copies_alike(const struct arg *arg)
{
	const struct copy_step *step = &arg->copy;
	if (step->kind == COPY_BLOCK)
		return arg->item == item_int || arg->item == item_fd_pair || arg->item == item_sigset;
	return step->kind <= COPY_DATA || step->kind == COPY_FD || step->kind == COPY_STRINGS;
}

static bool is_among(const char *name, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(name, list[i]) == 0)
			return true;
	return false;
}

static bool is_alike(const char *name, const struct call_row *row)
{
	if (is_among(name, same_structs, COUNT_OF(same_structs)))
		return true;
	if (is_among(name, unlike, COUNT_OF(unlike)))
		return false;
	for (size_t i = 0; i < COUNT_OF(row->args); i++)
		if (!copies_alike(&row->args[i]))
			return false;
	return !row->variants && (strcmp(name, row->name) == 0 || strstr(name, "32"));
}

static void match_all(void)
{
	for (int32_t number = 0; number < CALL_NUMBERS; number++) {
		const char *name = compat_name(number);
		matches[number].kin = name ? find_kin(name) : NULL;
		matches[number].alike = matches[number].kin && is_alike(name, matches[number].kin);
	}
}

const struct call_row *compat_kin(int32_t number)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, match_all);
	return matches[number].kin;
}

const struct call_row *compat_row(int32_t number)
{
	const struct call_row *kin = compat_kin(number);
	return matches[number].alike ? kin : NULL;
}
