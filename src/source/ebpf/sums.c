/* Collects the counts of system calls that the kernel side keeps. */
#include <errno.h>

#include "base/clock.h"
#include "source/ebpf/internal.h"
#include "source/ebpf/programs.h"

enum {
	BATCH = 512
};

/* A program that chose its map just before a turn has long finished by then. */
static const uint64_t settle_time = 5 * MILLISECOND;

static struct error *emit_sum(const struct probe_sum_key *key, const struct probe_sum *sum, uint64_t time,
			      struct event_sink *sink)
{
	struct decoded storage;
	struct event event = {
		.kind = EVENT_CALL_SUM,
		.time = time,
		.pid = key->pid,
		.tid = key->tid,
		.comm = "",
		.call = key->call,
		.object = object_decode(&sum->object, sum->name, &storage),
		.sum = { sum->count, sum->total, key->outcome < 0 ? -key->outcome : 0,
			 object_since_received(&sum->object, sum->name) },
	};
	return sink->accept(sink, &event);
}

static struct error *empty_side(struct ebpf *ebpf, uint32_t side, struct event_sink *sink)
{
	struct profiler *programs = ebpf->programs;
	int fd = bpf_map__fd(side ? programs->maps.odd_sums : programs->maps.even_sums);
	SCOPED(memory_drop) struct probe_sum_key *keys = xreallocarray(NULL, BATCH, sizeof *keys);
	SCOPED(memory_drop) struct probe_sum *sums = xreallocarray(NULL, BATCH, sizeof *sums);
	uint64_t now = clock_now();
	uint32_t bucket = 0;

	for (bool more = programs->bss->sums_count[side] > 0; more;) {
		uint32_t count = BATCH;
		more = bpf_map_lookup_and_delete_batch(fd, &bucket, &bucket, keys, sums, &count, NULL) == 0;
		if (!more && errno != ENOENT)
			return error_errno(errno, "cannot read the counts of system calls");
		for (uint32_t i = 0; i < count; i++)
			TRY(emit_sum(&keys[i], &sums[i], now, sink));
	}
	programs->bss->sums_count[side] = 0;
	return NULL;
}

struct error *sums_drain(struct ebpf *ebpf, bool last, struct event_sink *sink)
{
	struct profiler__bss *shared = ebpf->programs->bss;
	uint32_t side = shared->sums_side;
	uint64_t age = clock_now() - ebpf->sums_turned;

	if (last) {
		TRY(empty_side(ebpf, !side, sink));
		return empty_side(ebpf, side, sink);
	}
	if (ebpf->sums_pending && age >= settle_time) {
		ebpf->sums_pending = false;
		return empty_side(ebpf, !side, sink);
	}
	if (!ebpf->sums_pending &&
	    (age >= CALL_SUM_INTERVAL || shared->sums_count[side] >= PROBE_SUMS_DETAILED / 4)) {
		shared->sums_side = !side;
		ebpf->sums_turned += age;
		ebpf->sums_pending = true;
	}
	return NULL;
}
