/* Starting, replacing, ending and awaiting processes. */
#include "syscall/row.h"

#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

static const struct names clone_flags =
	NAMES("CLONE_???", N(CLONE_VM), N(CLONE_FS), N(CLONE_FILES), N(CLONE_SIGHAND), N(CLONE_PIDFD),
	      N(CLONE_PTRACE), N(CLONE_VFORK), N(CLONE_PARENT), N(CLONE_THREAD), N(CLONE_NEWNS),
	      N(CLONE_SYSVSEM), N(CLONE_SETTLS), N(CLONE_PARENT_SETTID), N(CLONE_CHILD_CLEARTID),
	      N(CLONE_DETACHED), N(CLONE_UNTRACED), N(CLONE_CHILD_SETTID), N(CLONE_NEWCGROUP),
	      N(CLONE_NEWUTS), N(CLONE_NEWIPC), N(CLONE_NEWUSER), N(CLONE_NEWPID), N(CLONE_NEWNET),
	      N(CLONE_IO), N(CLONE_NEWTIME), N(CLONE_CLEAR_SIGHAND), N(CLONE_INTO_CGROUP));
static const struct names wait_options = NAMES("W???", N(WNOHANG), N(WEXITED), N(WSTOPPED), N(WCONTINUED),
					       N(WNOWAIT), N(__WCLONE), N(__WALL), N(__WNOTHREAD));
static const struct names id_types = NAMES("P_???", N(P_ALL), N(P_PID), N(P_PGID), N(P_PIDFD));
static const struct names usage_subjects =
	NAMES("RUSAGE_???", N(RUSAGE_SELF), N(RUSAGE_CHILDREN), N(RUSAGE_THREAD));

enum {
	CLONE_CHILD_TID = CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID
};

static void put_clone_flags(struct printer *p, uint64_t value)
{
	flags_begin(p);
	uint64_t nameless = flags_known(p, &clone_flags, value & ~(uint64_t)CSIGNAL);
	if (value & CSIGNAL)
		flags_word(p, signal_name((int)(value & CSIGNAL)).text);
	flags_end(p, nameless);
}

static bool tells_parent(const struct call *call)
{
	return call->args[0] & (CLONE_PARENT_SETTID | CLONE_PIDFD);
}

static bool sets_tls(const struct call *call)
{
	return call->args[0] & CLONE_SETTLS;
}

static bool tells_child(const struct call *call)
{
	return call->args[0] & CLONE_CHILD_TID;
}

static void put_clone_args(struct printer *p, uint64_t address)
{
	struct clone_args args = { 0 };
	uint64_t size = MIN(p->call->args[1], sizeof args);
	if (!fetch(p, address, &args, MAX(size, CLONE_ARGS_SIZE_VER0)))
		return;
	struct_begin(p);
	FIELD_FLAGS(p, clone_flags, &args, flags);
	if (args.flags & CLONE_PIDFD)
		FIELD(p, put_address, &args, pidfd);
	if (args.flags & CLONE_CHILD_TID)
		FIELD(p, put_address, &args, child_tid);
	if (args.flags & CLONE_PARENT_SETTID)
		FIELD(p, put_address, &args, parent_tid);
	FIELD(p, put_signal, &args, exit_signal);
	FIELD(p, put_address, &args, stack);
	FIELD(p, put_hex, &args, stack_size);
	if (args.flags & CLONE_SETTLS)
		FIELD(p, put_address, &args, tls);
	if (args.set_tid || args.set_tid_size) {
		FIELD(p, put_address, &args, set_tid);
		FIELD(p, put_uint, &args, set_tid_size);
	}
	if (args.cgroup || (args.flags & CLONE_INTO_CGROUP))
		FIELD(p, put_uint, &args, cgroup);
	struct_end(p);
}

static void put_clone_outputs(struct printer *p, uint64_t address)
{
	struct clone_args args;
	if (call_failed(p->call) || !peek_entry(p, address, &args, CLONE_ARGS_SIZE_VER0) ||
	    !(args.flags & (CLONE_PIDFD | CLONE_PARENT_SETTID)))
		return;
	put_changed(p);
	struct_begin(p);
	if (args.flags & CLONE_PIDFD) {
		field(p, "pidfd");
		put_array_at(p, args.pidfd, 1, sizeof(int), item_fd);
	}
	if (args.flags & CLONE_PARENT_SETTID) {
		field(p, "parent_tid");
		put_array_at(p, args.parent_tid, 1, sizeof(int), item_int);
	}
	struct_end(p);
}

static size_t pointer_size(const struct printer *p)
{
	return p->call->number == p->row->number ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* The pointers that were copied, with the NULL that ends them if it was reached. */
static struct cursor string_pointers(struct printer *p, uint64_t address)
{
	return cursor_over(peek_bytes(p, address, UINT64_MAX));
}

static void put_strings(struct printer *p, uint64_t address)
{
	struct cursor pointers = string_pointers(p, address);
	if (!pointers.bytes.size) {
		put_address(p, address);
		return;
	}
	array_begin(p);
	uint64_t string = cursor_uint(&pointers, pointer_size(p));
	for (size_t i = 0; string && (p->options->verbose || i < p->options->string_limit); i++) {
		put_text_at(p, string);
		string = cursor_uint(&pointers, pointer_size(p));
	}
	if (string || pointers.failed)
		put_more(p);
	array_end(p);
}

static void put_environment(struct printer *p, uint64_t address)
{
	if (p->options->verbose) {
		put_strings(p, address);
		return;
	}
	struct cursor pointers = string_pointers(p, address);
	size_t count = 0;
	while (cursor_uint(&pointers, pointer_size(p)))
		count++;
	put_address(p, address);
	if (pointers.bytes.size)
		put_comment(p, "%zu var%s%s", count, plural(count), pointers.failed ? ", unterminated" : "");
}

static void put_status_object(struct printer *p, int status)
{
	struct_begin(p);
	if (WIFEXITED(status)) {
		field(p, "exited");
		put_int(p, WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		field(p, "continued");
		put_signal(p, SIGCONT);
	} else {
		field(p, WIFSTOPPED(status) ? "stopped" : WCOREDUMP(status) ? "dumped" : "killed");
		put_signal(p, WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));
	}
	struct_end(p);
}

static void item_status(struct printer *p, const void *item)
{
	int status = *(const int *)item;
	if (in_json(p))
		put_status_object(p, status);
	else if (WIFEXITED(status))
		put_wordf(p, "{WIFEXITED(s) && WEXITSTATUS(s) == %d}", WEXITSTATUS(status));
	else if (WIFSTOPPED(status))
		put_wordf(p, "{WIFSTOPPED(s) && WSTOPSIG(s) == %s%s}",
			  signal_name(WSTOPSIG(status) & 0x7f).text,
			  WSTOPSIG(status) & 0x80 ? " | 0x80" : "");
	else if (WIFSIGNALED(status))
		put_wordf(p, "{WIFSIGNALED(s) && WTERMSIG(s) == %s%s}", signal_name(WTERMSIG(status)).text,
			  WCOREDUMP(status) ? " && WCOREDUMP(s)" : "");
	else if (WIFCONTINUED(status))
		put_word(p, "{WIFCONTINUED(s)}");
	else
		put_hex(p, (uint32_t)status);
}

/* With WNOHANG, wait4 may succeed and write nothing. */
static void put_status(struct printer *p, uint64_t address)
{
	(p->call->result > 0 ? print_array : put_address)(p, address);
}

static void put_child_usage(struct printer *p, uint64_t address)
{
	(p->call->result > 0 ? print_struct : put_address)(p, address);
}

static void item_rusage(struct printer *p, const void *item)
{
	const struct rusage *usage = item;
	struct_begin(p);
	FIELD_AT(p, item_timeval, usage, ru_utime);
	FIELD_AT(p, item_timeval, usage, ru_stime);
	if (p->options->verbose) {
		FIELD(p, put_uint, usage, ru_maxrss);
		FIELD(p, put_uint, usage, ru_ixrss);
		FIELD(p, put_uint, usage, ru_idrss);
		FIELD(p, put_uint, usage, ru_isrss);
		FIELD(p, put_uint, usage, ru_minflt);
		FIELD(p, put_uint, usage, ru_majflt);
		FIELD(p, put_uint, usage, ru_nswap);
		FIELD(p, put_uint, usage, ru_inblock);
		FIELD(p, put_uint, usage, ru_oublock);
		FIELD(p, put_uint, usage, ru_msgsnd);
		FIELD(p, put_uint, usage, ru_msgrcv);
		FIELD(p, put_uint, usage, ru_nsignals);
		FIELD(p, put_uint, usage, ru_nvcsw);
		FIELD(p, put_uint, usage, ru_nivcsw);
	} else {
		put_more(p);
	}
	struct_end(p);
}

#define STRINGS_IN(name, print) ARG(name, print, .copy = COPY(COPY_STRINGS, AT_ENTRY))
#define CLONE_OUTPUT(member)                                                                           \
	COPY_ONLY(0, COPY(COPY_INDIRECT, AT_SUCCESS, .length_at = offsetof(struct clone_args, member), \
			  .unit = sizeof(int)))
#define CHILD_OUT(name, print, type, item_) \
	ARG(name, print, .item = item_, .copy = COPY(COPY_BLOCK, AT_SUCCESS, .unit = sizeof(type)))

static const struct call_row rows[] = {
	ROW(39, getpid, 0, IS_PURE, RET_INT, NO_ARGS),
	ROW(56, clone, CALL_FORKS, IS_PROCESS, RET_INT,
	    { PTR("newsp", .label = "child_stack", .from = REGISTER(1)),
	      ARG("clone_flags", put_clone_flags, .label = "flags", .from = REGISTER(0)),
	      BOXED_OUT("parent_tidptr", int, item_int, .label = "parent_tid", .shown = tells_parent),
	      PTR("tls", .label = "tls", .from = REGISTER(4), .shown = sets_tls, .late = true),
	      PTR("child_tidptr", .label = "child_tidptr", .from = REGISTER(3), .shown = tells_child,
		  .late = true) },
	    .comma_at_exit = true),
	ROW(57, fork, CALL_FORKS, IS_PROCESS, RET_INT, NO_ARGS),
	ROW(58, vfork, CALL_FORKS, IS_PROCESS, RET_INT, NO_ARGS),
	ROW(59, execve, CALL_PATH | CALL_EXECS, IS_FILE | IS_PROCESS, RET_INT,
	    { PATH_IN("filename"), STRINGS_IN("argv", put_strings), STRINGS_IN("envp", put_environment) }),
	ROW(60, exit, 0, IS_PROCESS, RET_NONE, { INT("error_code") }),
	ROW(61, wait4, CALL_AWAITS_CHILD, IS_PROCESS, RET_INT,
	    { INT("upid"), CHILD_OUT("stat_addr", put_status, int, item_status),
	      FLAGS("options", wait_options), CHILD_OUT("ru", put_child_usage, struct rusage, item_rusage) }),
	ROW(98, getrusage, 0, 0, RET_INT,
	    { SYMBOL("who", usage_subjects), STRUCT_OUT("ru", struct rusage, item_rusage) }),
	ROW(109, setpgid, 0, 0, RET_INT, { INT("pid"), INT("pgid") }),
	ROW(110, getppid, 0, IS_PURE, RET_INT, NO_ARGS),
	ROW(111, getpgrp, 0, IS_PURE, RET_INT, NO_ARGS),
	ROW(112, setsid, 0, 0, RET_INT, NO_ARGS),
	ROW(121, getpgid, 0, 0, RET_INT, { INT("pid") }),
	ROW(124, getsid, 0, 0, RET_INT, { INT("pid") }),
	ROW(186, gettid, 0, IS_PURE, RET_INT, NO_ARGS),
	ROW(231, exit_group, 0, IS_PROCESS, RET_NONE, { INT("error_code") }),
	ROW(247, waitid, CALL_AWAITS_CHILD, IS_PROCESS, RET_INT,
	    { SYMBOL("which", id_types), INT("upid"), STRUCT_OUT("infop", siginfo_t, item_siginfo),
	      FLAGS("options", wait_options), STRUCT_OUT("ru", struct rusage, item_rusage) }),
	ROW(272, unshare, 0, 0, RET_INT, { FLAGS64("unshare_flags", clone_flags) }),
	ROW(322, execveat, CALL_PATH_AT | CALL_EXECS, IS_FILE | IS_DESC | IS_PROCESS, RET_INT,
	    { DIRFD("fd"), PATH_IN("filename"), STRINGS_IN("argv", put_strings),
	      STRINGS_IN("envp", put_environment), FLAGS("flags", at_flags) }),
	ROW(435, clone3, CALL_FORKS, IS_PROCESS, RET_INT,
	    { ARG("uargs", put_clone_args, .copy = COPY(COPY_BLOCK, AT_ENTRY, LEN_ARG(1), .unit = 1),
		  .changes = put_clone_outputs),
	      SIZE("size"), CLONE_OUTPUT(pidfd), CLONE_OUTPUT(parent_tid) }),
};

FAMILY(process, rows);
