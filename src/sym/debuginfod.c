#include "sym/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "os/writable.h"

#define SILENCE_MAX (2 * SECOND)
#define WAIT_MAX (20 * SECOND) /* For all files together. */
#define WAIT_WORTH_TELLING SECOND

/* libdebuginfod is loaded on demand, as linking it and libcurl would slow every start of sonde. */
struct debuginfod_session {
	void *client;
	void *(*begin)(void);
	void (*end)(void *client);
	int (*find_debuginfo)(void *client, const char *build_id, int binary_size, char **path);
	void (*set_progressfn)(void *client, int (*report)(void *client, long done, long total));

	uint64_t waited, asked_at, heard_at;
	long received;
	bool timed_out;
};

/* The library passes its client alone to the progress function. */
static _Thread_local struct debuginfod_session *asking;

/* Until a server answers, `total` is 0 and `done` merely counts the calls. */
static int check_progress(void *client, long done, long total)
{
	(void)client;
	uint64_t now = clock_now();
	if (total && done != asking->received) {
		asking->received = done;
		asking->heard_at = now;
	}
	asking->timed_out |=
		now - asking->heard_at > SILENCE_MAX || asking->waited + (now - asking->asked_at) > WAIT_MAX;
	return asking->timed_out;
}

static struct debuginfod_session *session_new(void)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!library)
		return NULL;
	struct debuginfod_session session = {
		.begin = dlsym(library, "debuginfod_begin"),
		.end = dlsym(library, "debuginfod_end"),
		.find_debuginfo = dlsym(library, "debuginfod_find_debuginfo"),
		.set_progressfn = dlsym(library, "debuginfod_set_progressfn"),
	};
	if (session.begin && session.end && session.find_debuginfo && session.set_progressfn)
		session.client = session.begin();
	if (!session.client)
		return NULL;
	session.set_progressfn(session.client, check_progress);
	return memcpy(NEW(struct debuginfod_session), &session, sizeof session);
}

/* The library writes and deletes in its cache by path, and finds that through any of these. */
static const char *foreign_cache_variable(void)
{
	static const char *const variables[] = { "DEBUGINFOD_CACHE_PATH", "HOME", "XDG_CACHE_HOME" };
	for (size_t i = 0; geteuid() == 0 && i < COUNT_OF(variables); i++) {
		const char *path = getenv(variables[i]);
		SCOPED(fd_drop) int folder = path ? writable_folder(path, FOLDER_OWN | FOLDER_MAKE) : -1;
		if (path && *path && folder < 0)
			return variables[i];
		if (path && i == 0)
			break;
	}
	return NULL;
}

static bool start(struct debuginfod *servers, struct warnings *warnings)
{
	if (servers->off || servers->session)
		return !servers->off;
	const char *urls = getenv("DEBUGINFOD_URLS");
	bool configured = urls && urls[strspn(urls, " ")];
	const char *foreign = configured ? foreign_cache_variable() : NULL;
	servers->session = configured && !foreign ? session_new() : NULL;
	servers->off = !servers->session;
	if (foreign)
		warnings_add(warnings,
			     "DEBUGINFOD_URLS is ignored: %s leads to another user's folder; use sudo -H, or "
			     "set DEBUGINFOD_CACHE_PATH to one of root's",
			     foreign);
	else if (configured && servers->off)
		warnings_add(warnings, "DEBUGINFOD_URLS is ignored: install libdebuginfod.so.1 to use it");
	return !servers->off;
}

/* Returns 0 or an errno. */
static int ask(struct debuginfod_session *session, const char *build_id, char **path)
{
	asking = session;
	session->asked_at = session->heard_at = clock_now();
	int fd = session->find_debuginfo(session->client, build_id, 0, path);
	session->waited += clock_now() - session->asked_at;
	if (fd < 0)
		return session->timed_out ? ETIMEDOUT : -fd;
	close(fd);
	return 0;
}

char *debuginfod_fetch(struct debuginfod *servers, const char *build_id, struct warnings *warnings)
{
	if (!start(servers, warnings))
		return NULL;
	char *path = NULL;
	int code = ask(servers->session, build_id, &path);
	servers->off = code && code != ENOENT;
	if (servers->off)
		warnings_add(warnings,
			     "gave up on the debuginfod server (%s), so some names may be missing; "
			     "unset DEBUGINFOD_URLS to do without it",
			     strerror(code));
	else if (servers->session->waited > WAIT_WORTH_TELLING)
		warnings_add(warnings, "naming waited for the debuginfod server; unset DEBUGINFOD_URLS to do "
				       "without it");
	return path;
}

void debuginfod_free(struct debuginfod *servers)
{
	if (servers->session)
		servers->session->end(servers->session->client);
	free(TAKE(servers->session));
}
