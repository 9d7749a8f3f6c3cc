/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's members that sonde reads. Only names matter: libbpf takes the offsets from the running
 * kernel's BTF, so building needs no kernel headers beyond the user-space ones. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define INLINE static inline __attribute__((always_inline))
/* The verifier checks a global function once, where it would check an inlined one along every path to it.
 * It must then assume that a pointer argument may be NULL. */
#define GLOBAL __attribute__((noinline))

/* Reads from a kernel address that is held as a number. The address is worked out first, or the members
 * of sonde's own structs in it would be looked for in the kernel too. */
#define KERNEL(type, address, ...)                                           \
	({                                                                   \
		const struct type *source_ = (const struct type *)(address); \
		BPF_CORE_READ(source_, __VA_ARGS__);                         \
	})
#define KERNEL_POINTER(type, address, ...) ((__u64)KERNEL(type, address, __VA_ARGS__))
#define OFFSET(type, member) __builtin_preserve_field_info(((struct type *)0)->member, BPF_FIELD_BYTE_OFFSET)

/* Stops the compiler from checking a bound on one copy of a value and then using another. */
#define OPAQUE(value) asm volatile("" : "+r"(value))

INLINE __u64 kernel_word(__u64 address)
{
	__u64 word;
	bpf_probe_read_kernel(&word, sizeof word, (void *)address);
	return word;
}

enum {
	TASK_INTERRUPTIBLE = 1,
	TASK_DEAD = 0x80,
	PF_EXITING = 4,
	PF_KTHREAD = 0x200000,
	VM_EXEC = 4,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	struct {
		void *ma_root;
	} mm_mt;
	struct {
		void *vdso;
	} context;
	unsigned long start_code, start_brk, brk, start_stack, arg_start, arg_end, env_end;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct file *vm_file;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct path {
	void *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path pwd;
};

struct signal_struct {
	int group_exit_code;
	unsigned int flags;
	unsigned long maxrss;
	struct mm_struct *oom_mm;
};

struct linux_binprm {
	int argc;
};

struct return_instance {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	unsigned long vaddr;
	struct return_instance *return_instances;
};

struct task_struct {
	struct {
		__u32 status, cpu;
	} thread_info;
	unsigned int __state; // NOLINT: the kernel's name
	void *stack;
	unsigned int flags;
	int on_cpu;
	struct mm_struct *mm;
	int exit_state, exit_code;
	unsigned long jobctl;
	unsigned int in_iowait : 1;
	int pid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	unsigned long nvcsw, nivcsw, min_flt, maj_flt;
	char comm[16];
	struct fs_struct *fs;
	struct files_struct *files;
	struct signal_struct *signal;
	struct uprobe_task *utask;
	struct {
		struct {
			unsigned long sig[1];
		} signal;
	} pending;
	struct {
		unsigned long fsbase;
	} thread;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
};

struct proc_ns_operations {
	const char *name;
};

struct ns_common {
	const struct proc_ns_operations *ops;
};

struct inode {
	struct super_block *i_sb;
	__u32 i_rdev;
	void *i_private;
	unsigned short i_mode;
	unsigned long i_ino;
	long long i_size;
	__u32 i_generation;
};

struct dentry {
	struct {
		void *pprev;
	} d_hash;
	struct inode *d_inode;
	struct dentry *d_parent;
	struct {
		const unsigned char *name;
	} d_name;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct {
		struct dentry *mnt_root;
	} mnt;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
	void *private_data;
};

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	struct {
	} skc_v6_daddr, skc_v6_rcv_saddr;
};

struct socket {
	short type;
	struct file *file;
	void *sk;
};

struct sock {
	long sk_rcvtimeo, sk_sndtimeo;
	__u16 sk_protocol;
	struct socket *sk_socket;
	__u32 sk_max_ack_backlog;
};

struct inet_connection_sock {
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	__u32 lsndtime, data_segs_in, data_segs_out;
};

struct netlink_sock {
	__u32 portid;
};

struct unix_address {
	int len;
	struct {
	} name[1];
};

struct unix_sock {
	struct unix_address *addr;
	void *peer;
};

struct perf_event {
	struct perf_event *parent;
	__u64 bpf_cookie;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

struct eventpoll {
	struct list_head rdllist;
};

struct epitem {
	struct list_head rdllink;
	struct {
		struct file *file;
		int fd;
	} ffd;
};

#pragma clang attribute pop

/* The contexts of iterators, whose layout is fixed. */
struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task { // NOLINT: the kernel's name
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct bpf_iter__task_file { // NOLINT: the kernel's name
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	__s32 fd;
	struct file *file;
};
