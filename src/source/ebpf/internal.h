/* What the files of the eBPF source share. */
#pragma once

#include "abi/probe.h"
#include "base/buffer.h"
#include "base/map.h"
#include "rec/site.h"
#include "source/ebpf/ebpf.h"
#include "source/ebpf/loader.h"

enum {
	COUNTER_NAMES = 8
};

struct ebpf {
	struct source source;
	struct ebpf_config config;
	struct profiler *programs;
	struct ring_buffer *ring;
	int ready_fd;
	const char *counters[COUNTER_NAMES];
	struct probe_tally reported;

	struct event_sink *sink; /* During a drain. */
	struct error *failure;
	uint64_t round_end; /* A drain stops at the first record after this time, or a flood would never let
			       it. */
	struct map outer_tids; /* Process and inner thread id to the id that sonde sees, where they differ */

	uint64_t sums_turned; /* When the two maps of sums last changed places. */
	bool sums_pending;    /* The idle one is still to be emptied. */

	struct unwinder unwinder;

	struct map waits; /* Thread id to `struct known_wait`, as of the last census */
	struct map loops; /* Thread id to its last wait in epoll */
};

static inline struct ebpf *ebpf_of(const struct source *source)
{
	return CONTAINER_OF(source, struct ebpf, source);
}

/* An event with the storage that it points to. */
struct decoded {
	struct event event;
	struct capture capture;
	char name[PROBE_NAME_BYTES + 16];
	char comms[3][PROBE_COMM_BYTES + 1];
};

/* objects.c */
/* Spells a name of FORM_DENTRIES, in at most 4 bytes more than it has. */
void dentries_join(const struct probe_object *raw, const char *names, char *out);
struct object object_decode(const struct probe_object *raw, const char *raw_name, struct decoded *storage);
/* Of a TCP connection, in nanoseconds; otherwise 0. How long ago data last came; and if that was just now,
 * how long ago it last sent any. */
uint64_t object_since_received(const struct probe_object *raw, const char *raw_name);
uint64_t object_round_trip(const struct probe_object *raw, const char *raw_name);
bool object_owes_reply(const struct probe_object *raw, const char *raw_name);
struct party party_decode(const struct probe_party *raw, char comm[PROBE_COMM_BYTES + 1]);

/* waits.c */
void wait_decode(const struct ebpf *ebpf, const struct probe_wait *wait, struct event *event);
void outer_tid_learn(struct ebpf *ebpf, uint32_t pid, uint32_t inner_tid, uint32_t tid);

/* records.c */
void record_decode(struct ebpf *ebpf, const struct probe_record *record, struct decoded *out);
/* The ring buffer's callback. */
int record_arrived(void *context, void *data, size_t size);

/* sums.c */
struct error *sums_drain(struct ebpf *ebpf, bool last, struct event_sink *sink);

/* census.c */
struct census_entry {
	const struct probe_census *head;
	struct probe_record *record;
};

struct census {
	struct buffer bytes;
	VEC(struct census_entry) threads;
};

void wanted_add(struct ebpf *ebpf, uint64_t key);
void wanted_clear(struct ebpf *ebpf);
struct error *census_take(struct ebpf *ebpf, struct census *census);
void census_free(struct census *census);
/* Fills in the words at the futex that the thread waits on, which only user space can read from outside. */
void census_read_futex(struct census_entry thread);
/* Watches the configured processes, and reports their threads and what each is doing. */
struct error *census_adopt(struct ebpf *ebpf, uint64_t start, struct event_sink *sink);

/* holders.c */
struct known_wait {
	uint64_t switches;
	bool examined;
};

struct known_loop {
	uint64_t time;
	int32_t epoll;
};

void loops_follow(struct ebpf *ebpf, const struct probe_record *record, const struct event *event);
