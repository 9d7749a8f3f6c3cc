/* Finds who has the other end of a pipe or a socket, or holds a file's lock. Of other users' processes, only
 * locks can be seen. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/bisect.h"
#include "base/radix.h"
#include "os/proc.h"
#include "source/watch/internal.h"

enum {
	ENDS_KEPT = 4096,
	/* Descriptors are listed anew only after this many times as long as that took. */
	INSIDE_REST = 10,
	OUTSIDE_REST = 50,
};

/* Pipes change hands just after they are made, so an answer is first trusted only briefly. */
static const uint64_t shortest_life = 5 * MILLISECOND, longest_life = 250 * MILLISECOND;

struct known_end {
	struct end end;
	uint64_t link, first_seen, found;
	uint64_t peer_socket;
	bool locking;
};

void peers_init(struct watch *watch)
{
	sockets_init(&watch->sockets);
	watch->ends = MAP_OF(uint32_t[2], struct known_end);
}

void peers_free(struct watch *watch)
{
	sockets_free(&watch->sockets);
	map_free(&watch->ends);
	VEC_FREE(&watch->inside.all);
	VEC_FREE(&watch->outside.all);
}

static uint64_t hash_link(const char *link)
{
	return hash_bytes(link, strlen(link));
}

static void list_process(struct openings *openings, pid_t pid)
{
	SCOPED(vec_drop) pid_list fds = { 0 };
	char link[NAME_BYTES];
	folder_numbers(&fds, "/proc/%d/fd", pid);
	VEC_EACH(fd, &fds)
		if (descriptor_link(pid, *fd, link))
			VEC_PUSH(&openings->all, { hash_link(link), pid, *fd });
}

static void list_openings(struct watch *watch, struct openings *openings)
{
	bool inside = openings == &watch->inside;
	uint64_t began = clock_now(), used = clock_own_thread();
	if (began - openings->listed < openings->cost * (inside ? INSIDE_REST : OUTSIDE_REST))
		return;
	SCOPED(vec_drop) pid_list pids = { 0 };
	if (inside) {
		MAP_EACH(struct watched *, thread, &watch->threads)
			if ((*thread)->pid == (*thread)->tid)
				VEC_PUSH(&pids, (pid_t)(*thread)->pid);
	} else {
		folder_numbers(&pids, "/proc");
	}
	openings->all.count = 0;
	VEC_EACH(pid, &pids)
		if (inside || (*pid != getpid() && !watched_find(watch, *pid)))
			list_process(openings, *pid);
	VEC_SORT_BY(&openings->all, link);
	openings->listed = began;
	openings->cost = clock_own_thread() - used;
}

static void add_peer(struct end *end, pid_t pid)
{
	struct task_facts facts;
	for (size_t i = 0; i < MIN(end->peer_count, PEERS_MAX); i++)
		if (end->peers[i].pid == (uint32_t)pid)
			return;
	if (pid > 0 && task_facts(pid, pid, &facts) && end->peer_count++ < PEERS_MAX)
		end->peers[end->peer_count - 1] = person_of(pid, pid, facts.comm);
}

/* The permissions of a link in /proc tell how its file was opened. */
static bool opened_opposite(const struct opening *other, uint32_t flags)
{
	struct stat status;
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/fd/%d", other->pid, other->fd);
	return lstat(path, &status) == 0 &&
	       status.st_mode & ((flags & O_ACCMODE) == O_WRONLY ? S_IRUSR : S_IWUSR);
}

static void add_openers(const struct openings *openings, const struct watched *waiter, const char *link,
			struct end *end)
{
	const uint64_t hash = hash_link(link);
	size_t at = BISECT(i, openings->all.count, openings->all.items[i].link < hash);
	for (;
	     at < openings->all.count && openings->all.items[at].link == hash && end->peer_count <= PEERS_MAX;
	     at++) {
		const struct opening *other = &openings->all.items[at];
		char still[NAME_BYTES];
		/* A server holds its own FIFO open so as to see no end of file, and anybody may come and
		 * write to it. */
		bool own_fifo = *link == '/' && (uint32_t)other->pid == waiter->pid;
		if (!own_fifo && descriptor_link(other->pid, other->fd, still) && strcmp(still, link) == 0 &&
		    (end->what.object.kind != OBJECT_PIPE || opened_opposite(other, end->what.object.flags)))
			add_peer(end, other->pid);
	}
}

static void find_other_ends(struct watch *watch, const struct watched *waiter, const char *link,
			    struct known_end *known)
{
	struct end *end = &known->end;
	char socket[NAME_BYTES];
	if (end->what.object.kind == OBJECT_SOCKET) {
		known->peer_socket =
			known->peer_socket
				?: object_peer_socket(watch, (pid_t)waiter->tid, &end->what.object);
		if (!known->peer_socket)
			return;
		snprintf(socket, sizeof socket, "socket:[%" PRIu64 "]", known->peer_socket);
		link = socket;
	}
	list_openings(watch, &watch->inside);
	add_openers(&watch->inside, waiter, link, end);
	/* An end that is outside as well would make a deadlock inside no proof. */
	if (!end->peer_count || known->found - known->first_seen >= longest_life)
		list_openings(watch, &watch->outside);
	add_openers(&watch->outside, waiter, link, end);
}

/* "1: POSIX ADVISORY WRITE 81 fe:00:1234 0 EOF"; a waiter's line has "->" after the number. */
static void find_lock_holders(const struct watched *waiter, struct end *end)
{
	SCOPED(buffer_free) struct buffer locks = { 0 };
	SCOPED(memory_drop) char *file = xasprintf(":%" PRIu64 " ", end->what.object.id);
	error_ignore(file_read(&locks, "/proc/locks"));
	char *rest = (char *)buffer_text(&locks);
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *inode = strstr(line, file);
		char *device = inode && !strstr(line, "->") ? memrchr(line, ' ', inode - line) : NULL;
		const char *owner = device ? memrchr(line, ' ', device - line) : NULL;
		pid_t pid = owner ? (pid_t)strtol(owner, NULL, 10) : 0;
		/* A process never waits for a POSIX lock of its own. */
		if ((uint32_t)pid != waiter->pid || !strstr(line, "POSIX"))
			add_peer(end, pid);
	}
}

bool peers_find(struct watch *watch, const struct watched *thread, int fd, bool locking, struct end *out)
{
	char link[NAME_BYTES];
	if (!descriptor_link((pid_t)thread->tid, fd, link))
		return false;
	if (watch->ends.count == ENDS_KEPT)
		map_free(&watch->ends);
	uint64_t now = clock_now();
	struct known_end *known = map_put(&watch->ends, (uint32_t[]){ thread->pid, fd }, NULL);
	if (known->link != hash_link(link) || known->locking != locking)
		*known = (struct known_end){ .link = hash_link(link), .first_seen = now, .locking = locking };
	uint64_t life = MIN(MAX((known->found - known->first_seen) / 2, shortest_life), longest_life);
	if (!known->found || locking || now - known->found >= life) {
		struct end *end = &known->end;
		*end = (struct end){ 0 };
		if (!object_of_fd(watch, (pid_t)thread->tid, fd, &end->what, link))
			return false;
		known->found = now;
		const struct object object = named_object(&end->what);
		end->connection = object_connection(watch, (pid_t)thread->tid, &object);
		if (locking)
			find_lock_holders(thread, end);
		else if (end->what.object.kind == OBJECT_PIPE || end->what.object.kind == OBJECT_SOCKET)
			find_other_ends(watch, thread, link, known);
		end->peer_count = end->peer_count > PEERS_MAX ? 0 : end->peer_count;
		end->inside = end->peer_count && watched_find(watch, end->peers[0].tid);
	}
	*out = known->end;
	if (out->connection.family && sockets_traffic(&watch->sockets, &out->connection, &out->traffic) &&
	    out->traffic.sent > out->traffic.received)
		out->what.object.flags |= OBJECT_ASKED;
	return out->what.object.kind;
}
