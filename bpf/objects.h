/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Says what a descriptor is at the moment of its use: /proc would be too late for one that is closed soon. */
#pragma once

#include <bpf/bpf_endian.h>

#include "draft.h"

enum {
	MODE_TYPE = 0170000,
	MODE_SOCKET = 0140000,
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	SOCKET_STREAM = 1,
	PROTOCOL_TCP = 6,
	PATH_STEPS_MAX = NAME_BYTES / 5,
	POLLED_MAX = 1024,
};

struct climb {
	struct description *description;
	__u64 dentry, mount;
};

/* Appends the dentry's name. False if the name is full. */
GLOBAL int add_dentry_name(struct description *d, __u64 dentry)
{
	if (!d)
		return false;
	__u64 used = d->object.name_size & (NAME_BYTES - 1);
	long size =
		bpf_probe_read_kernel_str(d->name + used, NAME_BYTES, KERNEL(dentry, dentry, d_name.name));
	if (size <= 0 || used + size >= NAME_BYTES)
		return false;
	d->object.name_size = used + size;
	return true;
}

static long climb_turn(__u32 turn, struct climb *climb)
{
	(void)turn;
	__u64 parent = KERNEL_POINTER(dentry, climb->dentry, d_parent);
	if (climb->dentry == KERNEL_POINTER(mount, climb->mount, mnt.mnt_root)) {
		__u64 outer = KERNEL_POINTER(mount, climb->mount, mnt_parent);
		if (outer == climb->mount) {
			climb->description->object.name_cut = false;
			return 1;
		}
		climb->dentry = KERNEL_POINTER(mount, climb->mount, mnt_mountpoint);
		climb->mount = outer;
		return 0;
	}
	if (parent == climb->dentry || !add_dentry_name(climb->description, climb->dentry))
		return 1;
	climb->dentry = parent;
	return 0;
}

GLOBAL int describe_path(struct description *d, __u64 path)
{
	if (!d)
		return 0;
	struct climb climb = {
		.description = d,
		.dentry = KERNEL_POINTER(path, path, dentry),
		.mount = KERNEL_POINTER(path, path, mnt) - OFFSET(mount, mnt),
	};
	if (KERNEL_POINTER(dentry, climb.dentry, d_parent) == climb.dentry &&
	    KERNEL_POINTER(mount, climb.mount, mnt.mnt_root) != climb.dentry) {
		d->object.form = FORM_PSEUDO;
		add_dentry_name(d, climb.dentry);
		return 0;
	}
	d->object.form = FORM_DENTRIES;
	d->object.name_cut = true;
	bpf_loop(PATH_STEPS_MAX, climb_turn, &climb, 0);
	return 0;
}

INLINE void describe_tcp(struct description *d, __u64 sock)
{
	struct probe_inet *inet = (struct probe_inet *)d->name;
	__u32 now = bpf_jiffies64();
	/* A connection starts as a copy of its listener. */
	d->object.accepted = inet->remote_port && KERNEL(sock, sock, sk_max_ack_backlog);
	if (KERNEL(tcp_sock, sock, data_segs_out))
		inet->since_sent = now - KERNEL(tcp_sock, sock, lsndtime);
	if (KERNEL(tcp_sock, sock, data_segs_in))
		inet->since_received = now - KERNEL(inet_connection_sock, sock, icsk_ack.lrcvtime);
}

INLINE bool owes_reply(const struct description *d)
{
	const struct probe_inet *inet = (const struct probe_inet *)d->name;
	return d->object.form == FORM_INET && d->object.accepted && inet->since_received < inet->since_sent;
}

INLINE void describe_inet(struct description *d, __u64 socket, __u64 sock)
{
	const struct sock_common *common = (const struct sock_common *)sock;
	struct probe_inet *inet = (struct probe_inet *)d->name;
	if (d->object.family == FAMILY_INET) {
		bpf_core_read(inet->local, 4, &common->skc_rcv_saddr);
		bpf_core_read(inet->remote, 4, &common->skc_daddr);
	} else if (bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(inet->local, 16, &common->skc_v6_rcv_saddr);
		bpf_core_read(inet->remote, 16, &common->skc_v6_daddr);
	}
	inet->local_port = KERNEL(sock_common, sock, skc_num);
	inet->remote_port = bpf_ntohs(KERNEL(sock_common, sock, skc_dport));
	inet->type = KERNEL(socket, socket, type);
	inet->since_sent = inet->since_received = PROBE_NEVER;
	if (inet->type == SOCKET_STREAM && KERNEL(sock, sock, sk_protocol) == PROTOCOL_TCP)
		describe_tcp(d, sock);
	d->object.form = FORM_INET;
	d->object.name_size = sizeof *inet;
	d->object.link = (__u64)inet->local_port << 16 | inet->remote_port;
	d->object.peer_link = (__u64)inet->remote_port << 16 | inet->local_port;
}

INLINE void describe_unix(struct description *d, __u64 sock)
{
	__u64 peer = KERNEL_POINTER(unix_sock, sock, peer), address = KERNEL_POINTER(unix_sock, sock, addr);
	/* The accepting end shares its listener's address, and a client seldom has one. */
	d->object.accepted = address && peer && !KERNEL_POINTER(unix_sock, peer, addr);
	if (!address)
		address = KERNEL_POINTER(unix_sock, peer, addr);
	const __u64 family_bytes = 2;
	__u64 size = address ? (KERNEL(unix_address, address, len) - family_bytes) & 127 : 0;
	bpf_probe_read_kernel(d->name, size, (void *)(address + OFFSET(unix_address, name) + family_bytes));
	d->object.form = FORM_UNIX;
	d->object.name_size = size;
	d->object.link = sock;
	d->object.peer_link = peer;
}

GLOBAL int describe_socket(struct description *d, __u64 socket)
{
	if (!d)
		return 0;
	__u64 sock = KERNEL_POINTER(socket, socket, sk);
	d->object.form = FORM_SOCKET;
	d->object.family = KERNEL(sock_common, sock, skc_family);
	d->object.timed = (KERNEL(sock, sock, sk_rcvtimeo) & KERNEL(sock, sock, sk_sndtimeo)) != __LONG_MAX__;
	if (d->object.family == FAMILY_INET || d->object.family == FAMILY_INET6)
		describe_inet(d, socket, sock);
	else if (d->object.family == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock))
		describe_unix(d, sock);
	return 0;
}

/* Everything but a file's path, which is dear. Leaves FORM_NONE if there is a path to add. */
GLOBAL int describe_inode(struct description *d, __u64 file, __s32 fd)
{
	if (!d)
		return 0;
	__u64 inode = KERNEL_POINTER(file, file, f_inode);
	d->object = (struct probe_object){
		.inode = KERNEL(inode, inode, i_ino),
		.link = inode,
		.peer_link = inode,
		.flags = KERNEL(file, file, f_flags),
		.fd = fd,
		.mode = KERNEL(inode, inode, i_mode),
	};
	if ((d->object.mode & MODE_TYPE) == MODE_SOCKET)
		describe_socket(d, KERNEL_POINTER(file, file, private_data));
	return 0;
}

INLINE void describe_file(struct description *d, __u64 file, __s32 fd)
{
	d->object.form = FORM_NONE;
	if (!file)
		return;
	describe_inode(d, file, fd);
	if (d->object.form == FORM_NONE)
		describe_path(d, file + OFFSET(file, f_path));
}

INLINE __u64 file_of(__u64 task, __u32 fd)
{
	__u64 table = KERNEL_POINTER(task_struct, task, files, fdt);
	if (fd >= KERNEL(fdtable, table, max_fds))
		return 0;
	return kernel_word(KERNEL_POINTER(fdtable, table, fd) + fd * sizeof(void *));
}

/* The same for the current task, with fewer calls to helpers. */
INLINE __u64 current_file(__u32 fd)
{
	const struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
	return fd < table->max_fds ? kernel_word(KERNEL_POINTER(fdtable, table, fd) + fd * sizeof(void *))
				   : 0;
}

GLOBAL int describe_fd(struct description *d, __u64 task, __s32 fd)
{
	if (d)
		describe_file(d, file_of(task, fd), fd);
	return 0;
}

INLINE void describe_user_path(struct description *d, __u64 address)
{
	long size = bpf_probe_read_user_str(d->name, NAME_BYTES, (void *)address);
	d->object = (struct probe_object){
		.form = size > 1 ? FORM_TEXT : FORM_NONE,
		.fd = -1,
		.name_size = size > 1 ? size : 0,
		.name_cut = size == NAME_BYTES,
	};
}

/* The descriptor that has made an epoll set ready. */
INLINE void describe_epoll_ready(struct description *d, __u64 epoll)
{
	__u64 head = epoll + OFFSET(eventpoll, rdllist), first = KERNEL_POINTER(list_head, head, next);
	__u64 item = first - OFFSET(epitem, rdllink);
	if (first != head)
		describe_file(d, KERNEL_POINTER(epitem, item, ffd.file), KERNEL(epitem, item, ffd.fd));
}

struct fd_search {
	__u64 address;
	bool ready_only;
	__s32 fd;
};

static long pollfd_turn(__u32 turn, struct fd_search *search)
{
	struct {
		__s32 fd;
		__u16 events, revents;
	} entry;
	if (bpf_probe_read_user(&entry, sizeof entry, (void *)(search->address + turn * sizeof entry)) != 0)
		return 1;
	if (entry.fd < 0 || (search->ready_only && !entry.revents))
		return 0;
	search->fd = entry.fd;
	return 1;
}

static long fd_set_turn(__u32 turn, struct fd_search *search)
{
	__u8 bits;
	if (bpf_probe_read_user(&bits, 1, (void *)(search->address + turn)) != 0)
		return 1;
	if (!bits)
		return 0;
	__u8 lowest = bits & -bits;
	search->fd = (__s32)(turn * 8 + (lowest & 0xf0 ? 4 : 0) + (lowest & 0xcc ? 2 : 0) +
			     (lowest & 0xaa ? 1 : 0));
	return 1;
}

/* The first descriptor that the current call to poll or select asks about or, afterwards, found ready. */
GLOBAL int polled_fd(const struct user_regs *regs, __u32 traits, int ready_only)
{
	if (!regs)
		return -1;
	__u64 args[6];
	call_arguments(regs, args);
	struct fd_search search = { .address = args[0], .ready_only = ready_only, .fd = -1 };
	__u32 count = traits & CALL_POLL ? args[1] : args[0];
	count = count < POLLED_MAX ? count : POLLED_MAX;
	if (traits & CALL_POLL) {
		bpf_loop(count, pollfd_turn, &search, 0);
		return search.fd;
	}
	search.address = args[1];
	bpf_loop((count + 7) / 8, fd_set_turn, &search, 0);
	search.address = args[2];
	if (search.fd < 0)
		bpf_loop((count + 7) / 8, fd_set_turn, &search, 0);
	return search.fd;
}

/* The object of the call in `draft->record.call`. Arguments in memory need `task` to be the current one. */
GLOBAL int describe_call(struct draft *draft, __u64 task, int ready_only)
{
	if (!draft)
		return 0;
	struct description *d = &draft->description;
	__u32 traits = traits_of(draft->record.call);
	__u64 args[6];
	call_arguments(&draft->user, args);
	d->object.form = FORM_NONE;
	if (task == bpf_get_current_task()) {
		if (traits & (CALL_PATH | CALL_PATH_AT))
			describe_user_path(d, traits & CALL_PATH ? args[0] : args[1]);
		else if (traits & (CALL_POLL | CALL_SELECT))
			describe_fd(d, task, polled_fd(&draft->user, traits, ready_only));
	}
	/* An empty path after a descriptor means the descriptor itself. */
	if (traits & CALL_FD || (traits & CALL_PATH_AT && d->object.form == FORM_NONE))
		describe_fd(d, task, (__s32)args[0]);
	draft_add_object(draft);
	return 0;
}
