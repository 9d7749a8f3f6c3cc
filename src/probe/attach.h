/* Runs eBPF programs at kprobes and uprobes. They belong to descriptors and have no entry in tracefs, so none
 * is left when sonde ends, however it ends. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct probe_site {
	const char *path;     /* The ELF file of a uprobe; NULL for a kprobe. */
	const char *function; /* Of a kprobe. */
	uint64_t offset;      /* In the file, or from the start of the kernel's function. */
	uint32_t semaphore;   /* The file offset of a USDT counter to raise while attached, or 0. */
	bool at_return;
	uint64_t cookie;  /* What bpf_get_attach_cookie gives the program. */
	uint64_t address; /* Of a kprobe, or 0. It tells apart functions that have the same name. */
};

typedef VEC(struct probe_site) probe_site_list;
typedef VEC(int) attachments;

/* An error with a remedy if this kernel has no such probes. */
struct error *probes_available(bool in_kernel);
/* Opens that event. A program attached to it runs on every CPU, for all threads of process `pid` but not its
 * children, or with -1 for every process. A kprobe's program runs for every process in either case. */
struct error *probe_open(const struct probe_site *site, pid_t pid, int *fd);

/* The `expected_attach_type` with which to load a BPF_PROG_TYPE_KPROBE program for probes_attach to put on
 * uprobes. For kprobes it is 0. */
int uprobe_attach_type(void);
/* Attaches at each site, for `pid` as above. Removing a uprobe takes the kernel 50 ms or more, so where it
 * can (Linux 6.10), neighbours in `sites` that share their file and `at_return` are attached and removed as
 * one. */
struct error *probes_attach(attachments *into, int program, const struct probe_site *sites, size_t count,
			    pid_t pid);
/* The hits that the kernel skipped, as when too many tasks were inside a function with a kretprobe. It tells
 * this from Linux 6.7 on. */
uint64_t probes_missed(const attachments *attached);
/* Closes any descriptors, side by side so that their waits overlap, and leaves the list empty. */
void probes_detach(attachments *attached);
