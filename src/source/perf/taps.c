#include "source/perf/taps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "source/perf/decode.h"

static struct error *attach_program(struct tap *tap)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = tap->channel->cookie);
	tap->link_fd = bpf_link_create(tap->channel->program, tap->fd, BPF_PERF_EVENT, &options);
	if (tap->link_fd == -EMFILE)
		return perf_refusal(EMFILE, PERF_SELF);
	return tap->link_fd < 0 ? error_errno(-tap->link_fd, "cannot attach the sampling program") : NULL;
}

static struct error *open_tap(struct taps *taps, const struct channel *channel, const struct ring *ring,
			      pid_t tid)
{
	int fd = perf_open(&channel->attr, tid, ring->cpu);
	if (fd < 0)
		return errno == ESRCH ? NULL : perf_refusal(errno, tid);
	VEC_PUSH(&taps->open, (struct tap){ .channel = channel, .ring = ring, .fd = fd, .link_fd = -1 });
	uint64_t id = 0;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
		return error_errno(errno, "cannot connect a perf event to its buffer");
	if (channel->counter) {
		*(struct counter **)map_put(&taps->counters, &id, NULL) = channel->counter;
		TRY(counter_apply_filter(channel->counter, fd));
	}
	return channel->program < 0 ? NULL : attach_program(VEC_LAST(&taps->open));
}

struct error *taps_open(struct taps *taps, pid_t tid)
{
	VEC_EACH(channel, &taps->channels) {
		if (channel->per_cpu != (tid == PERF_ANY))
			continue;
		VEC_EACH(ring, &taps->rings.each)
			TRY(open_tap(taps, channel, ring, tid));
	}
	return NULL;
}

struct error *taps_enable(const struct taps *taps)
{
	SCOPED(vec_drop) fd_list fds = { 0 };
	VEC_EACH(tap, &taps->open)
		if (!tap->channel->attr.enable_on_exec)
			VEC_PUSH(&fds, tap->fd);
	return perf_enable_all(&fds);
}

struct error *taps_read_tasks(struct taps *taps, struct event_sink *sink)
{
	struct decoder decoder = { .sink = sink, .counters = &taps->counters, .tasks = true };
	VEC_EACH(ring, &taps->rings.each)
		TRY(ring_read(ring, decode_record, &decoder));
	return NULL;
}

void taps_disable(const struct taps *taps)
{
	VEC_EACH(tap, &taps->open)
		ioctl(tap->fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct reading {
	uint64_t count, lost;
};

/* Includes the copies that threads inherited, living or not. */
static bool tap_read(const struct tap *tap, struct reading *reading)
{
	return read(tap->fd, reading, sizeof *reading) == sizeof *reading;
}

uint64_t taps_take_lost(struct taps *taps, const struct channel *channel, const struct ring *ring)
{
	uint64_t lost = 0;
	VEC_EACH(tap, &taps->open) {
		struct reading reading;
		if (tap->channel != channel || tap->ring != ring || !tap_read(tap, &reading))
			continue;
		lost += reading.lost - tap->lost;
		tap->lost = reading.lost;
	}
	return lost;
}

uint64_t taps_count(const struct taps *taps, const struct channel *channel)
{
	uint64_t count = 0;
	VEC_EACH(tap, &taps->open) {
		struct reading reading;
		if (tap->channel == channel && tap_read(tap, &reading))
			count += reading.count;
	}
	return count;
}

void taps_close(struct taps *taps)
{
	SCOPED(vec_drop) fd_list fds = { 0 };
	size_t tracepoints = 0;
	VEC_EACH(channel, &taps->channels)
		tracepoints += channel->attr.type == PERF_TYPE_TRACEPOINT;
	VEC_EACH(tap, &taps->open) {
		fd_drop(&tap->link_fd);
		VEC_PUSH(&fds, tap->fd);
	}
	perf_close_all(&fds, tracepoints);
	VEC_FREE(&taps->open);
	map_free(&taps->counters);
}
