/* Says what a descriptor or a call's argument is, from /proc, in the words that the eBPF source uses. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "os/proc.h"
#include "out/text.h"
#include "source/watch/internal.h"
#include "syscall/table.h"

struct fd_path {
	char text[48];
};

static struct fd_path fd_path(pid_t tid, int fd)
{
	struct fd_path path;
	snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", tid, fd);
	return path;
}

bool descriptor_link(pid_t tid, int fd, char link[NAME_BYTES])
{
	ssize_t size = readlink(fd_path(tid, fd).text, link, NAME_BYTES - 1);
	link[MAX(size, 0)] = 0;
	return size > 0;
}

static void name_local(struct watch *watch, const char *path, const struct socket_facts *socket,
		       struct named *out)
{
	struct socket_facts named = *socket;
	if (!named.local.name_size && named.local.peer)
		sockets_find(&watch->sockets, path, socket->local.peer, &named);
	const char *name = named.local.name;
	/* An abstract name begins with a NUL, which is spelled @. */
	if (named.local.name_size)
		snprintf(out->name, NAME_BYTES, "unix %c%.*s", *name ? *name : '@',
			 (int)named.local.name_size - 1, name + 1);
	else
		snprintf(out->name, NAME_BYTES, "unix:[%" PRIu64 "]", socket->inode);
	/* An accepted connection has its listener's name. */
	if (socket->local.name_size)
		out->object.flags |= socket->local.peer ? OBJECT_ACCEPTED : OBJECT_LISTENS;
}

static void name_socket(struct watch *watch, const char *path, struct named *out)
{
	struct socket_facts socket;
	if (!sockets_find(&watch->sockets, path, out->object.id, &socket))
		return;
	if (socket.family == AF_UNIX)
		return name_local(watch, path, &socket, out);
	if (socket.family == AF_NETLINK)
		snprintf(out->name, NAME_BYTES, "netlink:[%" PRIu64 "]", socket.inode);
	if ((socket.family != AF_INET && socket.family != AF_INET6) || !socket.inet.local_port)
		return;
	struct probe_inet inet = { .local_port = socket.inet.local_port,
				   .remote_port = socket.inet.remote_port,
				   .type = text_starts(socket.protocol, "TCP") ? SOCK_STREAM : SOCK_DGRAM };
	memcpy(inet.local, socket.inet.local, sizeof inet.local);
	memcpy(inet.remote, socket.inet.remote, sizeof inet.remote);
	out->object.flags |= awaited_spell_inet(socket.family, &inet, out->name, NAME_BYTES);
	if (inet.type == SOCK_STREAM && inet.remote_port && sockets_was_accepted(&watch->sockets, &socket))
		out->object.flags |= OBJECT_ACCEPTED;
}

uint32_t descriptor_open_flags(pid_t tid, int fd)
{
	SCOPED(buffer_free) struct buffer facts = { 0 };
	error_ignore(file_read(&facts, "/proc/%d/fdinfo/%d", tid, fd));
	const char *line = strstr(buffer_text(&facts), "flags:");
	return line ? strtoul(line + strlen("flags:"), NULL, 8) : 0;
}

bool object_of_fd(struct watch *watch, pid_t tid, int fd, struct named *out, char link[NAME_BYTES])
{
	static const char anonymous[] = "anon_inode:", deleted[] = " (deleted)";
	struct fd_path path = fd_path(tid, fd);
	struct statx status;
	/* Asking a file server could hang sonde as it hangs the target. */
	if (!descriptor_link(tid, fd, link) ||
	    statx(AT_FDCWD, path.text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) != 0)
		return false;
	enum object_kind kind = text_starts(link, anonymous) ? OBJECT_ANON
				: S_ISFIFO(status.stx_mode)  ? OBJECT_PIPE
				: S_ISSOCK(status.stx_mode)  ? OBJECT_SOCKET
				: S_ISCHR(status.stx_mode)   ? OBJECT_DEVICE
							     : OBJECT_FILE;
	*out = (struct named){ .object = { .kind = kind,
					   .id = status.stx_ino,
					   .flags = descriptor_open_flags(tid, fd),
					   .fd = fd } };
	const char *name = link + (kind == OBJECT_ANON ? strlen(anonymous) : 0),
		   *tail = strstr(name, deleted);
	memcpy(out->name, name, tail && !tail[strlen(deleted)] ? (size_t)(tail - name) : strlen(name));
	if (kind == OBJECT_SOCKET)
		name_socket(watch, path.text, out);
	return true;
}

/* A path on the stack is taken from the sample's own copy, since the stack changes at once. */
static bool read_path(pid_t tid, uint64_t address, const struct capture *stack, struct named *out)
{
	*out = (struct named){ .object = { .kind = OBJECT_PATH, .fd = -1 } };
	uint64_t offset = stack ? address - stack->memory_start : 0;
	if (stack && offset < stack->memory.size)
		memcpy(out->name, stack->memory.data + offset,
		       MIN(stack->memory.size - offset, NAME_BYTES - 1));
	else
		proc_read_memory(tid, address, out->name, NAME_BYTES - 1);
	for (const char *at = out->name; *at; at++)
		if (iscntrl((unsigned char)*at))
			return false;
	return *out->name;
}

void object_of_call(struct watch *watch, pid_t tid, int32_t call, const __u64 *args,
		    const struct capture *stack, struct named *out)
{
	uint32_t traits = syscall_traits(call);
	char link[NAME_BYTES];
	if (traits & (CALL_PATH | CALL_PATH_AT) &&
	    read_path(tid, args[traits & CALL_PATH ? 0 : 1], stack, out))
		return;
	struct awaited_fds on = { { (int32_t)args[0] }, traits & CALL_FD ? 1 : 0 };
	if (traits & (CALL_POLL | CALL_SELECT))
		on = awaited_fds(tid, call, args);
	if (!on.count || !object_of_fd(watch, tid, on.fds[0], out, link))
		*out = (struct named){ 0 };
}

struct socket_facts object_connection(struct watch *watch, pid_t tid, const struct object *socket)
{
	struct socket_facts facts;
	bool connected = socket->kind == OBJECT_SOCKET && text_starts(socket->name, "tcp") &&
			 !(socket->flags & OBJECT_LISTENS);
	return connected && sockets_find(&watch->sockets, fd_path(tid, socket->fd).text, socket->id, &facts)
		       ? facts
		       : (struct socket_facts){ 0 };
}

/* "sl: local:port remote:port state queues timer retransmits uid timeout inode" */
static uint64_t find_connection(pid_t tid, const char *table, unsigned local_port, unsigned remote_port)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	error_ignore(file_read(&text, "/proc/%d/net/%s", tid, table));
	char *rest = (char *)buffer_text(&text);
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *words[10], *position;
		size_t count = 0;
		while (count < COUNT_OF(words) &&
		       (words[count] = strtok_r(count ? NULL : line, " ", &position)))
			count++;
		const char *local = count == COUNT_OF(words) ? strchr(words[1], ':') : NULL,
			   *remote = local ? strchr(words[2], ':') : NULL;
		if (remote && strtoul(local + 1, NULL, 16) == local_port &&
		    strtoul(remote + 1, NULL, 16) == remote_port)
			return strtoull(words[9], NULL, 10);
	}
	return 0;
}

uint64_t object_peer_socket(struct watch *watch, pid_t tid, const struct object *socket)
{
	struct socket_facts facts;
	if (socket->flags & (OBJECT_LISTENS | OBJECT_REMOTE) ||
	    !sockets_find(&watch->sockets, fd_path(tid, socket->fd).text, socket->id, &facts))
		return 0;
	if (facts.family == AF_UNIX)
		return facts.local.peer;
	if (!text_starts(facts.protocol, "TCP") || !facts.inet.remote_port)
		return 0;
	return find_connection(tid, "tcp", facts.inet.remote_port, facts.inet.local_port)
		       ?: find_connection(tid, "tcp6", facts.inet.remote_port, facts.inet.local_port);
}
