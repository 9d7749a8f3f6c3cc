/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies memory and describes descriptors, into records of any length. */
#pragma once

#include "notes.h"
#include "objects.h"

enum {
	HEAD_BYTES = sizeof(struct trace_enter), /* The longest. */
	PART_BYTES = 8 << 10,
	PIECE_BYTES_MAX = sizeof(struct copied) + sizeof(struct trace_fd) + PAGE_BYTES + 8,
	NSFS_MAGIC = 0x6e736673,
	FAMILY_NETLINK = 16,
	AT_FDCWD = -100,
	/* For how long a path is trusted. A traced thread that renames or removes a file ends this early. */
	KNOWN_FD_NANOSECONDS = 2000000,
};

struct copy_host {
	struct trace_head head;
	__u32 used;   /* Of the pieces. */
	__u32 failed; /* A part was lost. */
	struct {
		__u64 at;
		__u32 left, copied;
		__u32 is_string;
	} range;
	/* A record's head lies directly before its pieces, which start at HEAD_BYTES. */
	__u8 bytes[HEAD_BYTES + PART_BYTES + PIECE_BYTES_MAX] __attribute__((aligned(8)));
	struct description description;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct trace_variant_key);
	__type(value, struct copy_plan);
} variants SEC(".maps");

/* Counts the calls that may have changed a path. */
__u64 path_epoch;

INLINE __s32 head_call(const struct trace_head *head)
{
	return head->call | (head->flags & TRACE_COMPAT ? PROBE_COMPAT_CALL : 0);
}

INLINE void pieces_begin(struct copy_host *host, const struct thread *thread, __u64 time)
{
	host->head = (struct trace_head){ .flags = thread->call & PROBE_COMPAT_CALL ? TRACE_COMPAT : 0,
					  .call = thread->call,
					  .tid = thread->tid,
					  .time = time };
	host->used = host->failed = 0;
}

#define RECORD_OF(host, type) ((struct type *)((host)->bytes + HEAD_BYTES - sizeof(struct type)))
#define PIECES_SEND(host, kind, type) pieces_send(host, kind, sizeof(struct type))

/* Sends the pieces so far, after a head whose other members are filled in already. */
INLINE bool pieces_send(struct copy_host *host, enum trace_kind kind, __u64 head_size)
{
	struct trace_head *head = (struct trace_head *)(host->bytes + HEAD_BYTES - head_size);
	__u64 size = host->used, filled = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
	*head = host->head;
	head->kind = kind;
	host->used = 0;
	if (filled + size >= CROWDED_BYTES)
		ring_crowded = true;
	OPAQUE(size);
	if (host->failed || size > PART_BYTES + PIECE_BYTES_MAX || filled > CALLS_RING_BYTES)
		return false;
	return bpf_ringbuf_output(&ring, head, head_size + size,
				  filled < PROBE_RING_BYTES / 8 ? BPF_RB_NO_WAKEUP : wake_flag(true)) == 0;
}

GLOBAL int send_part(struct copy_host *host)
{
	if (host) {
		host->head.flags |= TRACE_RAW;
		host->failed = !PIECES_SEND(host, TRACE_PART, trace_head);
	}
	return 0;
}

/* Room for PIECE_BYTES_MAX. */
INLINE struct copied *piece_begin(struct copy_host *host, __u64 key)
{
	__u64 used = host->used;
	OPAQUE(used);
	if (used >= PART_BYTES) {
		send_part(host);
		used = 0;
	}
	struct copied *piece = (struct copied *)(host->bytes + HEAD_BYTES + (used & (PART_BYTES - 8)));
	piece->key = key;
	return piece;
}

INLINE void piece_end(struct copy_host *host, struct copied *piece, __u32 kind, __u32 size)
{
	piece->kind = kind;
	piece->size = size;
	host->used += sizeof *piece + ((size + 7) & ~7);
	if (kind >= PIECE_MORE)
		host->head.flags |= TRACE_RAW;
}

/* Copies the part of the range that is in one page, since a read that meets an absent page yields nothing.
 * Returns whether there is more. */
GLOBAL int copy_page(struct copy_host *host)
{
	if (!host)
		return false;
	const __u64 at = host->range.at;
	__u64 size = PAGE_BYTES - (at & (PAGE_BYTES - 1));
	size = size < host->range.left ? size : host->range.left;
	struct copied *piece = piece_begin(host, at);
	OPAQUE(size);
	if (size > PAGE_BYTES)
		return false;

	/* The helper writes a NUL over the last byte, so it is asked for one more. */
	__u64 string = host->range.is_string ? bpf_probe_read_user_str(piece + 1, size + 1, (void *)at) : -1;
	if (string <= size) {
		host->range.left = size = string;
	} else if (string != size + 1 && bpf_probe_read_user(piece + 1, size, (void *)at) != 0) {
		host->head.flags |= TRACE_UNREAD;
		piece_end(host, piece, PIECE_UNREAD, 0);
		return false;
	}
	piece_end(host, piece, host->range.copied ? PIECE_MORE : COPIED_MEMORY, size);
	host->range.at += size;
	host->range.copied += size;
	host->range.left -= size;
	return host->range.left && !host->failed;
}

static long page_copy_turn(__u32 turn, struct copy_host **host)
{
	(void)turn;
	return copy_page(*host) ? 0 : 1;
}

GLOBAL int copy_range(struct copy_host *host, __u64 address, __u32 size, __u32 is_string)
{
	if (!host)
		return 0;
	host->range.at = address;
	host->range.left = size;
	host->range.copied = 0;
	host->range.is_string = is_string;
	struct copy_host *context = host;
	if (copy_page(host))
		bpf_loop(COPY_BYTES_MAX / PAGE_BYTES, page_copy_turn, &context, 0);
	return (int)host->range.copied;
}

INLINE void copy_memory(struct copy_host *host, __u64 address, __u32 size)
{
	copy_range(host, address, size, false);
}

INLINE __u32 copy_string(struct copy_host *host, __u64 address, __u32 size)
{
	return copy_range(host, address, size, true);
}

INLINE __u64 copy_peek(struct copy_host *host, __u64 address, __u32 size)
{
	__u64 value = 0;
	(void)host;
	bpf_probe_read_user(&value, ((size - 1) & 7) + 1, (void *)address);
	return value;
}

GLOBAL int copy_cut(struct copy_host *host, __u64 address)
{
	if (host)
		piece_end(host, piece_begin(host, address), COPIED_CUT, 0);
	return 0;
}

INLINE bool copy_variant(struct copy_host *host, __u32 selector, struct copy_plan *plan)
{
	struct trace_variant_key key = { head_call(&host->head), selector };
	const struct copy_plan *variant = bpf_map_lookup_elem(&variants, &key);
	if (variant)
		*plan = *variant;
	return variant;
}

GLOBAL int add_socket_facts(struct trace_fd *facts, __u64 socket, __u64 dentry)
{
	if (!facts)
		return 0;
	__u64 sock = KERNEL_POINTER(socket, socket, sk);
	bpf_probe_read_kernel_str(facts->type, sizeof facts->type, KERNEL(dentry, dentry, d_name.name));
	facts->protocol = KERNEL(sock, sock, sk_protocol);
	if (facts->object.family == FAMILY_NETLINK)
		facts->port_id = KERNEL(netlink_sock, sock, portid);
	if (facts->object.form == FORM_UNIX && bpf_core_type_exists(struct unix_sock)) {
		facts->own_name = KERNEL(unix_sock, sock, addr) != NULL;
		facts->peer_inode = KERNEL(sock, facts->object.peer_link, sk_socket, file, f_inode, i_ino);
	}
	return 0;
}

/* Adds a PIECE_FD for a `struct path`, which is that of `file` unless `file` is 0. */
GLOBAL int add_file(struct copy_host *host, __s32 fd, __u64 file, __u64 path)
{
	if (!host)
		return 0;
	struct description *d = &host->description;
	__u64 dentry = KERNEL_POINTER(path, path, dentry), inode = KERNEL_POINTER(dentry, dentry, d_inode);
	describe_inode(d, file, fd);
	if (d->object.form == FORM_NONE)
		describe_path(d, path);

	struct copied *piece = piece_begin(host, (__s64)fd);
	struct trace_fd *facts = (struct trace_fd *)(piece + 1);
	*facts = (struct trace_fd){
		.object = d->object,
		.magic = KERNEL(inode, inode, i_sb, s_magic),
		.device = KERNEL(inode, inode, i_rdev),
		.deleted = !KERNEL(dentry, dentry, d_hash.pprev) &&
			   (KERNEL_POINTER(dentry, dentry, d_parent) != dentry),
	};
	if (d->object.form >= FORM_INET) {
		add_socket_facts(facts, KERNEL_POINTER(file, file, private_data), dentry);
	} else if (facts->magic == NSFS_MAGIC) {
		const char *kind = KERNEL(ns_common, KERNEL(inode, inode, i_private), ops, name);
		bpf_probe_read_kernel_str(facts->type, sizeof facts->type, kind);
	}
	__u64 size = d->object.name_size & (NAME_BYTES - 1);
	bpf_probe_read_kernel(facts + 1, size, d->name);
	piece_end(host, piece, PIECE_FD, sizeof *facts + size);
	return 0;
}

INLINE __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Walking up a path costs more than all the rest of a call, so one that was just sent is not sent again. */
GLOBAL int copy_fd(struct copy_host *host, __s32 fd)
{
	__u64 task = bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	__u64 file = fd == AT_FDCWD ? 0 : current_file(fd);
	if (!host || !thread)
		return 0;
	__u64 path = file + OFFSET(file, f_path);
	if (fd == AT_FDCWD)
		path = KERNEL_POINTER(task_struct, task, fs) + OFFSET(fs_struct, pwd);
	else if (!file)
		return 0;

	__u64 dentry = KERNEL_POINTER(path, path, dentry);
	__u64 signature = mix(mix(mix(dentry, KERNEL(dentry, dentry, d_inode, i_ino)), path),
			      path_epoch << 32 | (__u32)fd);
	struct known_fd *known = &thread->fds[fd & (TRACE_KNOWN_FDS - 1)];
	if (known->signature == signature && host->head.time < known->until) {
		piece_end(host, piece_begin(host, (__s64)fd), PIECE_SAME_FD, 0);
		return 0;
	}
	add_file(host, fd, file, path);
	bool has_state = host->description.object.form >= FORM_INET && copy_options.fd_detail > 1;
	*known = (struct known_fd){ signature, has_state ? 0 : host->head.time + KNOWN_FD_NANOSECONDS };
	return 0;
}

#include "abi/copy_step.h"

/* The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct copier));
} desks SEC(".maps");

INLINE struct copier *desk_for(enum trace_desk desk)
{
	__u32 key = bpf_get_smp_processor_id() * TRACE_DESKS + desk;
	return bpf_map_lookup_elem(&desks, &key);
}

GLOBAL int take_copy_turn(struct copier *copier)
{
	return copier && copy_turn(copier);
}

static long plan_turn(__u32 turn, struct copier **copier)
{
	(void)turn;
	return take_copy_turn(*copier) ? 0 : 1;
}

INLINE void run_plan(struct copier *copier, const struct thread *thread, const struct trace_rule *rule,
		     enum copy_moment moment)
{
	if (!(rule->moments & moment))
		return;
	copier->options = (struct copy_options){ copy_options.string_limit, copy_options.verbose,
						 copy_options.whole_data, copy_options.fd_detail };
	__builtin_memcpy(copier->args, thread->args, sizeof copier->args);
	copier->word = thread->call & PROBE_COMPAT_CALL ? 4 : 8;
	copier->plan = rule->plan;
	copy_begin(copier, moment);
	struct copier *context = copier;
	bpf_loop(2 * COPY_BYTES_MAX, plan_turn, &context, 0);
}
