/* The buffers through which the kernel hands over records: one for each online CPU. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "source/perf/access.h"

enum {
	RING_SIZE_MAX = 8 << 20,
};

struct ring {
	int cpu;
	int fd; /* An idle event on sonde itself, so it never hangs up as those of ending threads do. */
	struct perf_event_mmap_page *control;
	struct buffer joined; /* For a record that wraps round the end. */
};

struct rings {
	VEC(struct ring) each;
	size_t size;        /* Of the data in each. */
	size_t wanted_size; /* More than `size` if the allowance of locked memory was too small. */
	int epoll_fd;
};

struct ring_plan {
	size_t size; /* A power of two. Less is taken on a machine with many CPUs. */
	bool prompt; /* Wake the reader for every record, and not only as the ring fills. */
};

/* `record` begins with its header, and is aligned to 8 bytes. */
typedef struct error *ring_visit(void *context, struct bytes record);

/* Call rings_close even after a failure. */
struct error *rings_open(struct rings *rings, struct ring_plan plan);
void rings_close(struct rings *rings);
/* Whether the allowance of locked memory left them small enough to matter. */
bool rings_are_cramped(const struct rings *rings);
/* Visits the records that were there when it was called. */
struct error *ring_read(struct ring *ring, ring_visit *visit, void *context);
