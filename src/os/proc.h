/* Facts about processes, from /proc. A process may end at any moment, and then reads as absent. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/lists.h"

struct proc_status {
	char comm[64];
	char state;
	pid_t pid, parent, tracer;
	pid_t inner_pid, inner_tid; /* In the thread's own pid namespace. */
	uid_t uid;
	unsigned threads;
	uint64_t switches; /* How often it has left a CPU. */
	uint64_t caught;   /* The signals that have a handler; signal 1 is the lowest bit. */
};

/* A device's number as the kernel keeps it. */
#define DEVICE_NUMBER(major, minor) ((uint32_t)(major) << 20 | (uint32_t)(minor))

struct proc_mapping {
	uint64_t start, end, offset, inode;
	uint32_t device;
	bool executable;
	const char *path; /* "" if anonymous. Valid during the call. */
};

/* Replaces the contents of `into` with those of a small file, in /proc, /sys or elsewhere. */
struct error *file_read(struct buffer *into, const char *path_format, ...) PRINTF_LIKE(2, 3);
/* The number in such a file, or `otherwise`. */
long file_read_number(const char *path, long otherwise);
/* Appends the entries of a folder whose names are numbers: processes, threads or descriptors. */
void folder_numbers(pid_list *into, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* An error if /proc is missing or shows another pid namespace, whose numbers mean other processes. */
struct error *proc_check_ours(void);
/* In that case, mounts the right one where only sonde sees it, if it has CAP_SYS_ADMIN. Threads and children
 * that exist already keep the old one. */
void proc_mend(void);
/* Raises sonde's soft limit on descriptors to the hard one. */
void proc_raise_descriptor_limit(void);

bool proc_status(pid_t tid, struct proc_status *out);
/* Whether a signal is pending that the thread neither blocks nor ignores. */
bool proc_heeds_signal(pid_t tid);
/* Appends the words of a process's command line. */
void proc_command(pid_t pid, struct arena *arena, text_list *words);
/* Appends the descriptors that an epoll descriptor watches. */
void proc_epoll_descriptors(pid_t tid, int epoll_fd, pid_list *fds);
/* Appends the living descendants of the processes in `pids`, but never sonde itself. */
void proc_add_descendants(pid_list *pids);
struct error *proc_each_mapping(pid_t pid, struct error *(*visit)(void *context, const struct proc_mapping *),
				void *context);
/* The length of a mapping's path without the " (deleted)" that the kernel may have put after it. */
size_t proc_path_length(const char *path);
/* The link in /proc that leads to a mapping's very file, for root alone. The caller frees it. */
char *proc_mapping_link(pid_t pid, uint64_t start, uint64_t end);
/* Reads as much as is mapped from `address` on, without stopping the process. Returns the size read. */
size_t proc_read_memory(pid_t pid, uint64_t address, void *into, size_t size);
/* An error with the real cause and a remedy if `pid` has ended (ESRCH), is sonde, or may not be watched. */
struct error *proc_check_target(pid_t pid);
