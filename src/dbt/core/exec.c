/* execve and execveat. The tool reports first, so what would fail must be found out before. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>

#include "dbt/core/load.h"
#include "out/output.h"

enum {
	WORD_SIZE_MAX = 128 << 10,
	WORDS_MAX = 1 << 20
};

static int read_words(uint64_t address, struct arena *arena, char *const **out)
{
	SCOPED(vec_drop) text_list words = { 0 };
	SCOPED(memory_drop) char *word = xreallocarray(NULL, WORD_SIZE_MAX, 1);
	for (uint64_t pointer; address; address += sizeof pointer) {
		if (!dbt_read(&pointer, address, sizeof pointer))
			return EFAULT;
		if (!pointer)
			break;
		if (words.count == WORDS_MAX || !dbt_read_text(word, pointer, WORD_SIZE_MAX))
			return dbt_read(word, pointer, WORD_SIZE_MAX) ? E2BIG : EFAULT;
		VEC_PUSH(&words, arena_printf(arena, "%s", word));
	}
	VEC_PUSH(&words, NULL);
	*out = arena_copy(arena, words.items, words.count * sizeof *words.items);
	return 0;
}

/* A descriptor may close at the exec, so the path goes by its name where it has one. */
static const char *path_at(int fd, const char *name, struct arena *arena)
{
	if (fd == AT_FDCWD || *name == '/')
		return arena_printf(arena, "%s", name);
	const char *link = arena_printf(arena, "/proc/self/fd/%d%s%s", fd, *name ? "/" : "", name);
	SCOPED(memory_drop) char *real = realpath(link, NULL);
	return real ? arena_printf(arena, "%s", real) : link;
}

static int read_request(struct thread *thread, long number, const uint64_t *args,
			struct exec_request *request)
{
	struct arena *arena = &thread->exec_arena;
	int fd = number == SYS_execveat ? (int)*args++ : AT_FDCWD;
	char name[PATH_MAX];
	if (!dbt_read_text(name, args[0], sizeof name))
		return dbt_read(name, args[0], sizeof name) ? ENAMETOOLONG : EFAULT;
	request->path = names_own_program(thread, name) ? dbt.origin.program : path_at(fd, name, arena);
	int code = read_words(args[1], arena, &request->argv);
	return code ? code : read_words(args[2], arena, &request->environment);
}

static void set_kept_flags(int flags)
{
	for (enum kept which = 0; which < KEPT_COUNT; which++)
		if (files_kept(which))
			fcntl(files_kept(which), F_SETFD, flags);
}

/* The next program inherits the mask, and what is ignored. */
static long exec_as_client(struct thread *thread, long number, const uint64_t args[6])
{
	for (int fault = 1; fault <= SIGSEGV; fault++)
		if ((SIGNAL_BIT(fault) & FAULT_SIGNALS) &&
		    thread->actions[fault].handler == (uintptr_t)SIG_IGN)
			KERNEL(SYS_rt_sigaction, fault, (uintptr_t)&thread->actions[fault], 0,
			       sizeof(uint64_t));
	/* A child of vfork would take the lock with it. Any other process keeps its threads stopped. */
	bool shares_memory = thread->client.pid != dbt.pid;
	if (shares_memory)
		dbt_unlock(&thread->client);
	long result =
		thread_call(thread, SYS_rt_sigprocmask,
			    (uint64_t[6]){ SIG_SETMASK, (uintptr_t)&thread->mask, 0, sizeof thread->mask });
	if (!result)
		result = thread_call(thread, number, args);
	if (shares_memory)
		dbt_lock(&thread->client);
	dbt_resume(&thread->client);
	return result;
}

static long exec_request(struct thread *thread, const struct exec_request *request)
{
	return exec_as_client(thread, SYS_execve,
			      (uint64_t[6]){ (uintptr_t)request->path, (uintptr_t)request->argv,
					     (uintptr_t)request->environment });
}

/* A program that is deleted, or in memory, is in reach only through a descriptor, which may close at the
 * exec. Returns one that stays, or -1 if none is needed. */
static int hold_nameless(const char *path)
{
	SCOPED(memory_drop) char *real = realpath(path, NULL);
	SCOPED(fd_drop) int fd = real ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	int held = fd < 0 ? -1 : files_copy_high(fd);
	fcntl(held, F_SETFD, 0);
	return held;
}

static long exec_sonde(struct thread *thread, const struct exec_request *next, bool is_script)
{
	struct exec_request of_sonde;
	SCOPED(fd_drop) int program = is_script ? -1 : hold_nameless(next->path);
	SCOPED(fd_drop) int state = handover_write(next, program, &thread->exec_arena, &of_sonde);
	if (state < 0)
		return state;
	set_kept_flags(0);
	long result = exec_request(thread, &of_sonde);
	set_kept_flags(FD_CLOEXEC);
	return result;
}

static bool can_follow(const struct executable *found)
{
	const char *obstacle = found->foreign      ? "it is not a readable program for x86-64"
			       : found->privileged ? "it changes its user or group"
			       : access("/proc/self/exe", X_OK) != 0 ? "sonde cannot be started from there"
								     : NULL;
	if (obstacle)
		notice("%s runs unwatched, as %s", found->path, obstacle);
	return !obstacle;
}

long call_exec(struct thread *thread, long number, const uint64_t args[6])
{
	arena_free(&thread->exec_arena);
	struct exec_request request;
	struct executable found = { 0 };
	int code = read_request(thread, number, args, &request);
	if (!code)
		code = executable_find(&request, &thread->exec_arena, &found);
	VEC_FREE(&found.argv);
	/* The kernel may know a format that sonde does not, through binfmt_misc. */
	if (code == ENOEXEC)
		return exec_as_client(thread, number, args);
	if (code)
		return -code;

	struct dbt_end end = { .reason = DBT_EXEC,
			       .next = request.path,
			       .followed = dbt.follow_exec && can_follow(&found) };
	if (thread->client.pid == dbt.pid)
		process_report(thread, &end);
	if (end.followed)
		return exec_sonde(thread, &request, found.path != request.path);
	return request.path == dbt.origin.program ? exec_request(thread, &request)
						  : exec_as_client(thread, number, args);
}
