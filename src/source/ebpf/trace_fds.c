/* Spells a descriptor as /proc does, from what the kernel side saw at the time of the call. */
#include <linux/magic.h>

#include "os/descriptor.h"
#include "source/ebpf/internal.h"
#include "source/ebpf/trace.h"

enum {
	PIDFS_MAGIC = 0x50494446,
	MINOR_BITS = 20
};

/* A file that is in no folder. */
static void spell_pseudo(const struct trace_fd *fd, const char *name, struct buffer *into)
{
	const int size = fd->object.name_size;
	if (fd->magic == PIPEFS_MAGIC)
		buffer_printf(into, "pipe:[%llu]", fd->object.inode);
	else if (fd->magic == NSFS_MAGIC)
		buffer_printf(into, "%s:[%llu]", fd->type, fd->object.inode);
	else if (fd->magic == PIDFS_MAGIC)
		buffer_printf(into, "anon_inode:[pidfd]");
	else if (fd->magic == ANON_INODE_FS_MAGIC)
		buffer_printf(into, "anon_inode:%.*s", size, name);
	else
		buffer_printf(into, "/%.*s (deleted)", size, name);
}

void fd_spell_path(const struct trace_fd *fd, struct buffer *into)
{
	const char *name = (const char *)(fd + 1);
	if (fd->object.form == FORM_DENTRIES) {
		char path[COPY_PATH_MAX + sizeof "..."];
		dentries_join(&fd->object, name, path);
		buffer_printf(into, "%s%s", path, fd->deleted ? " (deleted)" : "");
	} else if (fd->object.form == FORM_PSEUDO) {
		spell_pseudo(fd, name, into);
	} else {
		buffer_printf(into, "socket:[%llu]", fd->object.inode);
	}
}

static void spell_socket(const struct trace_fd *fd, struct buffer *into)
{
	struct socket_facts socket = { .family = fd->object.family, .inode = fd->object.inode };
	memcpy(socket.protocol, fd->type, sizeof fd->type);
	if (fd->object.form == FORM_INET) {
		const struct probe_inet *inet = (const struct probe_inet *)(fd + 1);
		memcpy(socket.inet.local, inet->local, sizeof inet->local);
		memcpy(socket.inet.remote, inet->remote, sizeof inet->remote);
		socket.inet.local_port = inet->local_port;
		socket.inet.remote_port = inet->remote_port;
	} else if (fd->object.form == FORM_UNIX) {
		socket.local.peer = fd->peer_inode;
		socket.local.name_size =
			fd->own_name ? MIN(fd->object.name_size, sizeof socket.local.name) : 0;
		memcpy(socket.local.name, fd + 1, socket.local.name_size);
	} else {
		socket.netlink.protocol = fd->protocol;
		socket.netlink.port = fd->port_id;
	}
	descriptor_spell_socket(into, &socket);
}

void fd_spell(const struct trace_fd *fd, bool detail, struct buffer *series)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	fd_spell_path(fd, &text);
	piece_put(series, COPIED_FD, fd->object.fd, buffer_bytes(&text));
	text.size = 0;
	if (detail && fd->object.form >= FORM_INET)
		spell_socket(fd, &text);
	else if (detail)
		descriptor_spell_device(&text, fd->object.mode, fd->device >> MINOR_BITS,
					fd->device & ((1U << MINOR_BITS) - 1));
	if (text.size)
		piece_put(series, COPIED_FD_DETAIL, fd->object.fd, buffer_bytes(&text));
}
