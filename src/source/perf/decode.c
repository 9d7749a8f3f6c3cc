#include "source/perf/decode.h"

#include "rec/site.h"
#include "source/perf/regs.h"

enum {
	TRAILER_SIZE = 24 /* The pid, tid, time and event id that end every record but a sample. */
};

/* A record on its way to being an event. The event's kind stays 0 if there is nothing to emit. */
struct decoding {
	struct cursor c;
	uint16_t misc;
	struct event event;
	struct capture capture;
	uint64_t only_frame;
};

void decode_ask_for_stacks(struct perf_event_attr *attr, uint32_t stack_size)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_user = 1;
	attr->exclude_callchain_kernel = attr->exclude_kernel; /* Newer kernels check this too. */
	attr->sample_regs_user = regs_wanted();
	attr->sample_stack_user = stack_size;
}

static void read_thread(struct cursor *c, struct event *event)
{
	event->pid = cursor_u32(c);
	event->tid = cursor_u32(c);
}

static void read_kernel_chain(struct decoding *d)
{
	uint64_t depth = cursor_u64(&d->c);
	struct bytes chain = cursor_array(&d->c, depth, sizeof(uint64_t));
	const uint64_t *entries = (const void *)chain.data;
	if (!chain.size || entries[0] != (uint64_t)PERF_CONTEXT_KERNEL)
		return;
	d->capture.kernel = entries + 1;
	for (size_t i = 1; i < depth && entries[i] < (uint64_t)PERF_CONTEXT_MAX; i++)
		d->capture.kernel_count++;
}

static void read_user_stack(struct decoding *d)
{
	struct capture *capture = &d->capture;
	uint64_t abi = cursor_u64(&d->c);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE) {
		capture->outcome = UNWIND_WHOLE;
		return;
	}
	capture->regs = regs_read(&d->c);
	if (abi != PERF_SAMPLE_REGS_ABI_64) {
		d->only_frame = capture->regs.pc;
		capture->user = &d->only_frame;
		capture->user_count = 1;
		capture->outcome = UNWIND_CUT;
		return;
	}
	capture->outcome = UNWIND_MORE;
	capture->memory_start = capture->regs.r[UNWIND_SP];
	capture->memory = cursor_bytes(&d->c, cursor_u64(&d->c));
	uint64_t valid = capture->memory.size ? cursor_u64(&d->c) : 0;
	capture->memory.size = MIN(capture->memory.size, valid);
}

static void read_sample(struct decoding *d, const struct map *counters)
{
	uint64_t id = cursor_u64(&d->c);
	struct counter *const *found = map_find(counters, &id);
	if (!found)
		return;
	struct counter *counter = *found;
	d->event.kind = EVENT_SAMPLE;
	read_thread(&d->c, &d->event);
	d->event.time = cursor_u64(&d->c);
	d->event.sample.counter = counter->name;
	d->event.sample.period = counter->period ? counter->period : cursor_u64(&d->c);
	counter->sampled += d->event.sample.period;
	d->event.capture = &d->capture;
	read_kernel_chain(d);
	read_user_stack(d);
}

/* Reads the end of the record, and leaves only what precedes it under the cursor. */
static void read_trailer(struct decoding *d)
{
	struct cursor trailer = d->c;
	size_t left = cursor_left(&d->c);
	cursor_bytes(&trailer, left - MIN(left, TRAILER_SIZE));
	d->c.bytes.size = trailer.at;
	read_thread(&trailer, &d->event);
	d->event.time = cursor_u64(&trailer);
	cursor_u64(&trailer);
	d->c.failed = trailer.failed;
}

static void read_map(struct decoding *d)
{
	struct event *event = &d->event;
	event->kind = EVENT_MAP;
	read_thread(&d->c, event);
	event->map.start = cursor_u64(&d->c);
	event->map.size = cursor_u64(&d->c);
	event->map.offset = cursor_u64(&d->c);
	if (d->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u32(&d->c); /* The other three bytes are reserved. */
		struct bytes id = cursor_bytes(&d->c, sizeof event->map.build_id);
		event->map.build_id_size = MIN(size, id.size);
		if (id.size)
			memcpy(event->map.build_id, id.data, event->map.build_id_size);
	} else {
		cursor_u64(&d->c); /* The device. */
		event->map.inode = cursor_u64(&d->c);
		cursor_u64(&d->c); /* The inode's generation. */
	}
	cursor_u64(&d->c); /* Protection and flags. */
	event->map.path = cursor_string(&d->c);
}

static void read_name(struct decoding *d)
{
	d->event.kind = d->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_RENAME;
	read_thread(&d->c, &d->event);
	d->event.comm = cursor_string(&d->c);
	d->event.exec.old_tid = d->event.tid;
}

static void read_task(struct decoding *d, enum event_kind kind)
{
	d->event.kind = kind;
	d->event.pid = cursor_u32(&d->c);
	d->event.task.parent_pid = cursor_u32(&d->c);
	d->event.tid = cursor_u32(&d->c);
	d->event.task.parent_tid = cursor_u32(&d->c);
}

/* When an exec raises privilege, the kernel removes the thread's events and reports that as an exit. */
static void read_exit(struct decoding *d, struct decoder *decoder)
{
	if (decoder->unmapped_pid && decoder->unmapped_pid == d->event.tid) {
		decoder->shielded++;
		decoder->unmapped_pid = 0;
	}
	if (decoder->tasks)
		read_task(d, EVENT_EXIT);
}

static void read_switch(struct decoding *d)
{
	d->event.kind = d->misc & PERF_RECORD_MISC_SWITCH_OUT ? EVENT_LEAVE : EVENT_ENTER;
	if (d->event.kind == EVENT_LEAVE)
		d->event.leave.reason =
			d->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? LEAVE_PREEMPTED : LEAVE_SLEEP;
}

static void read_side_band(struct decoding *d, uint32_t type, struct decoder *decoder)
{
	read_trailer(d);
	switch (type) {
	case PERF_RECORD_MMAP2:
		read_map(d);
		decoder->unmapped_pid = 0;
		break;
	case PERF_RECORD_COMM:
		read_name(d);
		if (d->event.kind == EVENT_EXEC)
			decoder->unmapped_pid = d->event.pid;
		break;
	case PERF_RECORD_FORK:
		if (decoder->tasks)
			read_task(d, EVENT_TASK);
		break;
	case PERF_RECORD_EXIT:
		read_exit(d, decoder);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		read_switch(d);
		break;
	case PERF_RECORD_LOST:
		decoder->overflowed = true;
		decoder->unmapped_pid = 0;
		break;
	case PERF_RECORD_THROTTLE:
		decoder->throttles++;
		break;
	default:
		break;
	}
}

/* The idle task and threads outside sonde's pid namespace are 0, and one that has been reaped is -1. */
static bool is_thread(uint32_t tid)
{
	return (int32_t)tid > 0;
}

struct error *decode_record(void *context, struct bytes record)
{
	struct decoder *decoder = context;
	struct decoding d = {
		.c = cursor_over(record),
		.event = { .cpu = decoder->cpu, .call = NO_CALL, .object.fd = -1 },
	};
	uint32_t type = cursor_u32(&d.c);
	d.misc = cursor_u16(&d.c);
	cursor_u16(&d.c); /* The size. */
	if (type == PERF_RECORD_SAMPLE)
		read_sample(&d, decoder->counters);
	else
		read_side_band(&d, type, decoder);
	if (!d.event.kind)
		return NULL;
	TRY(cursor_check(&d.c, "perf record"));
	if (d.event.time < decoder->since || !is_thread(d.event.tid))
		return NULL;
	return decoder->sink->accept(decoder->sink, &d.event);
}
