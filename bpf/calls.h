/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Counts system calls as they return. Their time comes from samples and switches, so nothing is attached
 * to their entry and no clock is read. */
#pragma once

#include <asm/unistd.h>

#include "objects.h"

enum {
	ALREADY_EXISTS = 17
};

/* The reader empties one map while the programs fill the other. */
struct sum_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, PROBE_SUMS_MAX);
	__type(key, struct probe_sum_key);
	__type(value, struct probe_sum);
} even_sums SEC(".maps"), odd_sums SEC(".maps");

__u32 sums_side;
__u32 sums_count[2];

INLINE void *sums_on(__u32 side)
{
	return side ? (void *)&odd_sums : (void *)&even_sums;
}

INLINE __u32 bit_count(__u64 size)
{
	__u32 bits = 0;
#pragma unroll
	for (__u32 step = 16; step; step /= 2) {
		__u64 is_wider = -(size >> step) >> 63;
		OPAQUE(is_wider);
		bits += is_wider * step;
		size >>= is_wider * step;
	}
	return bits + size;
}

INLINE bool add_to_sum(__u32 side, const struct probe_sum_key *key, __s64 result)
{
	struct probe_sum *sum =
		side ? bpf_map_lookup_elem(&odd_sums, key) : bpf_map_lookup_elem(&even_sums, key);
	if (!sum)
		return false;
	__sync_fetch_and_add(&sum->count, 1);
	if (key->outcome > 0)
		__sync_fetch_and_add(&sum->total, result);
	return true;
}

enum {
	DNS_PORT = 53,
	DNS_HEADER_BYTES = 12,
	MESSAGE_VECTOR_AT = 16, /* In a struct msghdr. */
};

INLINE __u64 user_word(__u64 address)
{
	__u64 word = 0;
	bpf_probe_read_user(&word, sizeof word, (void *)address);
	return word;
}

/* If the current call has sent a datagram to a name server, appends the name that it asks about. */
INLINE void add_question(struct draft *draft, __s32 call)
{
	struct description *d = &draft->description;
	const struct probe_inet *inet = (const struct probe_inet *)d->name;
	if (d->object.form != FORM_INET || inet->remote_port != DNS_PORT || inet->type == SOCKET_STREAM)
		return;
	__u64 args[6];
	read_user_regs(&draft->user, bpf_get_current_task_btf());
	call_arguments(&draft->user, args);
	__u64 query = args[1];
	if (call == __NR_sendmsg || call == __NR_sendmmsg)
		query = user_word(user_word(query + MESSAGE_VECTOR_AT));
	else if (call != __NR_sendto && call != __NR_write)
		return;
	long size = bpf_probe_read_user_str(d->name + sizeof *inet, NAME_BYTES - sizeof *inet,
					    (void *)(query + DNS_HEADER_BYTES));
	d->object.name_size += size > 0 ? size : 0;
}

INLINE __u64 path_argument(__u32 traits)
{
	__u64 args[6];
	struct user_regs regs;
	read_user_regs(&regs, bpf_get_current_task_btf());
	call_arguments(&regs, args);
	return traits & CALL_PATH ? args[0] : args[1];
}

/* Creating a file that exists already is how a lock file is tried, so such failures are summed by path. */
INLINE bool tries_lock_file(__u32 traits, __s64 result)
{
	return result == -ALREADY_EXISTS && traits & (CALL_PATH | CALL_PATH_AT);
}

GLOBAL __u64 hash_path(__u32 traits)
{
	struct draft *draft = draft_for(SLOT_CALL);
	__u64 hash = 0;
	if (!draft)
		return 0;
	__builtin_memset(draft->tail, 0, PROBE_NAME_BYTES);
	bpf_probe_read_user_str(draft->tail, PROBE_NAME_BYTES, (void *)path_argument(traits));
	for (__u32 i = 0; i < NAME_WORDS; i++)
		hash = (hash ^ hash >> 29 ^ draft->tail[i]) * 0x9e3779b97f4a7c15;
	return hash;
}

/* The first call of its kind since the last sums were taken. */
GLOBAL int begin_sum(struct probe_sum_key *detailed, __u64 file, __s64 result, __u32 side)
{
	struct draft *draft = draft_for(SLOT_CALL);
	if (!detailed || !draft)
		return 0;
	struct probe_sum_key key = *detailed;
	side &= 1;
	if (sums_count[side] >= PROBE_SUMS_DETAILED) {
		key = (struct probe_sum_key){ .call = key.call, .fd = -1, .outcome = key.outcome };
		file = 0;
		if (add_to_sum(side, &key, result))
			return 0;
	}
	struct probe_sum *sum = (struct probe_sum *)draft->tail;
	sum->count = sum->total = 0;
	describe_file(&draft->description, file, key.fd);
	add_question(draft, key.call);
	if (key.inode && tries_lock_file(traits_of(key.call), result))
		describe_user_path(&draft->description, path_argument(traits_of(key.call)));
	bpf_probe_read_kernel(&sum->object, sizeof sum->object + sizeof sum->name, &draft->description);
	if (bpf_map_update_elem(sums_on(side), &key, sum, BPF_NOEXIST) == 0)
		__sync_fetch_and_add(&sums_count[side], 1);
	if (!add_to_sum(side, &key, result))
		TALLY(lost_sums, 1);
	return 0;
}

INLINE void count_call(const struct thread *thread, __s32 call, __u32 fd, __s64 result)
{
	__u32 traits = traits_of(call), side = sums_side;
	struct probe_sum_key key = { .pid = thread->pid, .tid = thread->tid, .call = call, .fd = -1 };
	if (result < 0 && result > -4096)
		key.outcome = (__s32)result;
	else if (traits & (CALL_MOVES_DATA | CALL_MULTIPLEXES))
		key.outcome = (__s32)bit_count((__u32)result);

	__u64 file = traits & CALL_FD ? current_file(fd) : 0;
	if (file) {
		key.fd = (__s32)fd;
		key.inode = KERNEL(file, file, f_inode, i_ino);
	} else if (tries_lock_file(traits, result)) {
		key.inode = hash_path(traits);
	}
	if (!add_to_sum(side, &key, result))
		begin_sum(&key, file, result, side);
}

INLINE void report_call(struct thread *thread, __u64 task, __s32 call, __s64 result)
{
	struct draft *draft = draft_for(SLOT_CALL);
	if (!draft)
		return;
	draft_begin(draft, PROBE_CALL, bpf_ktime_get_ns(), task, thread);
	draft->record.call = call;
	draft->record.result = result;
	/* A wait has given its object already, but only now does poll say which descriptor was ready. */
	if (thread->sampled || traits_of(call) & (CALL_POLL | CALL_SELECT)) {
		read_user_regs(&draft->user, bpf_get_current_task_btf());
		describe_call(draft, task, result > 0);
	}
	thread->sampled = thread->waited = false;
	draft_send(draft);
}

SEC("raw_tp/sys_exit")
int on_call(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	if (!thread)
		return 0;
	__u64 first_argument;
	__s32 call = current_call(&first_argument);
	if (call < 0)
		return 0;
	thread->calls++;
	count_call(thread, call, first_argument, (__s64)context->args[1]);
	if (thread->sampled || thread->waited)
		report_call(thread, task, call, (__s64)context->args[1]);
	return 0;
}
