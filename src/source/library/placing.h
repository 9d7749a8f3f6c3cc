/* Puts uprobes on the chosen calls of a process, and where they return. */
#pragma once

#include "abi/library_probes.h"
#include "probe/attach.h"
#include "source/library/engine.h"

struct probed_file {
	const struct library_file *file;
	uint64_t bias;
	bool located;       /* `bias` is known. */
	struct map returns; /* The link addresses at which returns are seen. */
};

struct probed_process {
	pid_t pid;
	uint64_t birth;
	VEC(struct probed_file) files;
	attachments attached;
};

struct placing {
	struct roster *roster;
	int program;
	size_t placed;
	struct strpool unfollowed; /* Functions whose addresses are taken. */
};

/* Probes the files that the process has mapped since the last time. */
struct error *placing_update(struct placing *placing, struct probed_process *process);
/* Probes the file that the process is about to run. */
struct error *placing_program(struct placing *placing, struct probed_process *process, const char *path);
/* Adds what is not seen to the roster's warnings. */
void placing_conclude(struct placing *placing);
void placing_free(struct placing *placing);

bool process_watches(const struct probed_process *process, const struct probe_hit *hit);
void probed_process_free(struct probed_process *process);
