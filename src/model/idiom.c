#include "model/idiom.h"

#include "out/text.h"
#include "rec/fold.h"

const char java_monitor[] = "a Java monitor";

static const struct {
	const char *function;
	struct meaning meaning;
} known[] = {
	{ "ObjectMonitor::enter*", { IDIOM_LOCK, java_monitor } },
	{ "ObjectMonitor::Enter*", { IDIOM_LOCK, java_monitor } },
	{ "JVM_Sleep*", { IDIOM_SLEEP, "Thread.sleep" } },
	{ "WatcherThread::sleep*", { IDIOM_HOUSEKEEPING, NULL } },
	{ "ConcurrentGCThread::run", { IDIOM_HOUSEKEEPING, NULL } },
	{ "VMThread::wait_for_operation", { IDIOM_HOUSEKEEPING, NULL } },
	{ "CompileQueue::get", { IDIOM_HOUSEKEEPING, NULL } },
	{ "MonitorDeflationThread::*", { IDIOM_HOUSEKEEPING, NULL } },
	{ "runtime.usleep*", { IDIOM_HOUSEKEEPING, NULL } },
	{ "runtime.sysmon", { IDIOM_HOUSEKEEPING, NULL } },
	{ "pg_sleep", { IDIOM_SLEEP, "pg_sleep" } },
	{ "ProcSleep", { IDIOM_ROW_LOCK, "a PostgreSQL row or table lock" } },
	{ "LWLockAcquire*", { IDIOM_LOCK, "a PostgreSQL lightweight lock" } },
	{ "LWLockWaitForVar", { IDIOM_LOCK, "a PostgreSQL lightweight lock" } },
};

/* fnmatch would convert both texts to wide characters, for every frame of every stack. */
static bool matches_one(const char *name, const char *pattern)
{
	if (*pattern == '*')
		return strstr(name, pattern + 1);
	while (*pattern && *pattern == *name)
		pattern++, name++;
	return *pattern == '*' || *pattern == *name;
}

bool name_matches(const char *name, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (matches_one(name, *patterns))
			return true;
	return false;
}

bool lock_is_nameless(const char *name)
{
	return name && text_starts(name, "a ");
}

const struct stack *idiom_lookup(const struct stack *stack)
{
	static const char *const names[] = {
		"getaddrinfo",
		"getnameinfo",
		"gethostbyname*",
		"gethostbyaddr*",
		"getservby*",
		"getpwnam*",
		"getpwuid*",
		"getgrnam*",
		"getgrgid*",
		"getgrouplist",
		"initgroups",
		"res_query",
		"res_nquery",
		"res_search",
		"res_nsearch",
		"__res_context_*",
		"_nss_*",
		"net.(*Resolver).*",
		NULL,
	};
	const struct stack *found = NULL;
	STACK_EACH(level, stack)
		if (!frame_in_script(level->frame) && name_matches(level->frame->function->name, names))
			found = level;
	return found;
}

/* Python waits for everything on one kind of lock. Its library makes conditions, queues and joins of that,
 * and any other code that waits on one wants the lock itself. */
static enum idiom python_idiom(const struct stack *stack)
{
	static const char *const below[] = { "libc.so*", "libpthread*", "ld-musl*", "[kernel*", NULL };
	static const char *const builders[] = { "*/threading.py", "*/queue.py", "*/concurrent/futures/",
						"*/multiprocessing/", NULL };
	static const char *const joins[] = { "join", "Thread.join", "*_wait_for_tstate_lock", "_shutdown",
					     NULL };
	stack = stack_folded(stack);
	while (stack && name_matches(text_basename(stack->frame->function->module->path), below))
		stack = stack->caller;
	if (!stack || !frame_in_script(stack->frame))
		return IDIOM_NONE;
	const struct function *function = stack->frame->function;
	if (!name_matches(function->module->path, builders))
		return IDIOM_LOCK;
	return strstr(function->module->path, builders[0] + 1) && name_matches(function->name, joins)
		       ? IDIOM_JOIN
		       : IDIOM_NONE;
}

struct meaning idiom_of_wait(const struct stack *stack, bool on_futex)
{
	if (idiom_lookup(stack))
		return (struct meaning){ IDIOM_LOOKUP, NULL };
	if (stack && stack->folded)
		return (struct meaning){ on_futex ? python_idiom(stack) : IDIOM_NONE, NULL };
	STACK_EACH(level, stack)
		for (size_t i = 0; i < COUNT_OF(known); i++)
			if (matches_one(level->frame->function->name, known[i].function))
				return known[i].meaning;
	return (struct meaning){ IDIOM_NONE, NULL };
}
