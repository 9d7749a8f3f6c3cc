/* What prober.c and prober_reach.c share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "abi/fetch.h"
#include "bpf/prober.skel.h"
#include "source/ebpf/prober.h"

/* Sites that one program serves, in the order of their files. */
struct site_group {
	struct bpf_program *program;
	probe_site_list everywhere; /* Attached for every process. */
	probe_site_list singly;     /* Attached for each watched process. */
};

/* In the order of attaching. At one site, the kernel runs the latest first. */
enum {
	GROUP_KERNEL,
	GROUP_USER,
	GROUP_PAGING,
	GROUP_COUNT
};

struct prober {
	struct prober_config config; /* With its own `pids`, and no `names`. */
	VEC(struct probe_plan) plans;
	struct prober_bpf *programs;
	struct site_group groups[GROUP_COUNT];
	attachments attached;
	struct buffer notes;

	pthread_t follower; /* Owns `attached` while it runs. */
	bool following;
	atomic_bool stopping;
	size_t followed;
};

/* Whether a process that is neither watched nor sonde has the file mapped. */
bool reach_is_shared(const char *path, const pid_list *watched);
/* Attaches all the groups, and starts to follow new processes if some are attached singly. */
struct error *reach_attach(struct prober *prober);
/* Adds a note if hits may have been missed. */
void reach_stop(struct prober *prober);
