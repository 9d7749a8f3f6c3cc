#include "source/perf/decode.h"

#include "os/proc.h"
#include "source/perf/regs.h"

enum {
	BASE_MEMBERS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	STACK_MEMBERS = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
};

void decode_ask_for_stacks(struct perf_event_attr *attr, uint32_t stack_size)
{
	attr->sample_type |= STACK_MEMBERS;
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

static void take_kernel_chain(struct bytes chain, struct capture *capture)
{
	const uint64_t *entries = (const void *)chain.data;
	if (!chain.size || entries[0] != (uint64_t)PERF_CONTEXT_KERNEL)
		return;
	capture->kernel = entries + 1;
	for (size_t i = 1; i < chain.size / sizeof *entries && entries[i] < (uint64_t)PERF_CONTEXT_MAX; i++)
		capture->kernel_count++;
}

void decode_user_stack(const struct sample *sample, uint64_t regs, struct capture *capture)
{
	capture->outcome = UNWIND_WHOLE;
	if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	capture->regs = regs_read(sample->regs, regs);
	if (sample->abi != PERF_SAMPLE_REGS_ABI_64) {
		capture->user = (const uint64_t *)&capture->regs.pc;
		capture->user_count = 1;
		capture->outcome = UNWIND_CUT;
		return;
	}
	capture->outcome = UNWIND_MORE;
	capture->memory_start = capture->regs.r[UNWIND_SP];
	capture->memory = sample->stack;
}

static void take_only_frame(uint64_t address, struct capture *capture)
{
	capture->regs.pc = address;
	capture->kernel = capture->user = (const uint64_t *)&capture->regs.pc;
	capture->kernel_count = (int64_t)address < 0;
	capture->user_count = !capture->kernel_count;
}

static void read_sample(struct cursor *c, const struct map *counters, struct event *event,
			struct capture *capture)
{
	uint64_t id = sample_event_id(*c, PERF_RECORD_SAMPLE, BASE_MEMBERS);
	struct counter *const *found = map_find(counters, &id);
	if (!found)
		return;
	struct counter *counter = *found;
	struct sample_layout layout = {
		.type = counter->members
				?: BASE_MEMBERS | STACK_MEMBERS | (counter->period ? 0 : PERF_SAMPLE_PERIOD),
		.regs = regs_wanted(),
	};
	struct sample sample;
	event->kind = EVENT_SAMPLE;
	event->sample.counter = counter->name;
	event->sample.period = counter->period;
	sample_read(c, &layout, event, &sample);
	counter->sampled += event->sample.period;
	event->capture = capture;
	event->sample.record = sample.raw;
	take_kernel_chain(sample.chain, capture);
	decode_user_stack(&sample, layout.regs, capture);
	if (!(layout.type & PERF_SAMPLE_CALLCHAIN))
		take_only_frame(sample.ip, capture);
}

static void read_file_identity(struct cursor *c, uint16_t misc, struct event *event)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u32(c); /* The other three bytes are reserved. */
		struct bytes id = cursor_bytes(c, sizeof event->map.build_id);
		event->map.build_id_size = MIN(size, id.size);
		if (id.data)
			memcpy(event->map.build_id, id.data, event->map.build_id_size);
	} else {
		uint32_t major = cursor_u32(c);
		event->map.device = DEVICE_NUMBER(major, cursor_u32(c));
		event->map.inode = cursor_u64(c);
		cursor_u64(c); /* The inode's generation. */
	}
	cursor_u64(c); /* Protection and flags. */
}

static void read_map(struct cursor *c, struct perf_event_header header, struct event *event)
{
	event->kind = EVENT_MAP;
	read_thread(c, event);
	event->map.start = cursor_u64(c);
	event->map.size = cursor_u64(c);
	event->map.offset = cursor_u64(c);
	if (header.type == PERF_RECORD_MMAP2)
		read_file_identity(c, header.misc, event);
	event->map.path = cursor_string(c);
}

static void read_name(struct cursor *c, uint16_t misc, struct event *event)
{
	event->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_RENAME;
	read_thread(c, event);
	event->comm = cursor_string(c);
	event->exec.old_tid = event->tid;
}

static void read_task(struct cursor *c, enum event_kind kind, struct event *event)
{
	event->kind = kind;
	event->pid = cursor_u32(c);
	event->task.parent_pid = cursor_u32(c);
	event->tid = cursor_u32(c);
	event->task.parent_tid = cursor_u32(c);
}

static void read_switch(uint16_t misc, struct event *event)
{
	event->kind = misc & PERF_RECORD_MISC_SWITCH_OUT ? EVENT_LEAVE : EVENT_ENTER;
	if (event->kind == EVENT_LEAVE)
		event->leave.reason =
			misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? LEAVE_PREEMPTED : LEAVE_SLEEP;
}

void decode_side_band(struct cursor *c, struct perf_event_header header, uint64_t sample_type,
		      struct event *event)
{
	sample_read_trailer(c, sample_type, event);
	switch (header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_map(c, header, event);
	case PERF_RECORD_COMM:
		return read_name(c, header.misc, event);
	case PERF_RECORD_FORK:
		return read_task(c, EVENT_TASK, event);
	case PERF_RECORD_EXIT:
		return read_task(c, EVENT_EXIT, event);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return read_switch(header.misc, event);
	default:
		return;
	}
}

static void note_side_band(struct decoder *decoder, uint32_t type, const struct event *event)
{
	/* When an exec raises privilege, the kernel removes the thread's events and reports that as an exit.
	 */
	bool shielded =
		event->kind == EVENT_EXIT && decoder->unmapped_pid && decoder->unmapped_pid == event->tid;
	decoder->shielded += shielded;
	decoder->overflowed |= type == PERF_RECORD_LOST;
	decoder->throttles += type == PERF_RECORD_THROTTLE;
	if (event->kind == EVENT_EXEC)
		decoder->unmapped_pid = event->pid;
	else if (shielded || event->kind == EVENT_MAP || type == PERF_RECORD_LOST)
		decoder->unmapped_pid = 0;
}

/* The idle task and threads outside sonde's pid namespace are 0, and one that has been reaped is -1. */
static bool is_thread(uint32_t tid)
{
	return (int32_t)tid > 0;
}

struct error *decode_record(void *context, struct bytes record)
{
	struct decoder *decoder = context;
	struct cursor c = cursor_over(record);
	struct event event = { .cpu = decoder->cpu, .call = NO_CALL, .object.fd = -1 };
	struct capture capture = { 0 };
	struct perf_event_header header = decode_header(&c);
	if (header.type == PERF_RECORD_SAMPLE)
		read_sample(&c, decoder->counters, &event, &capture);
	else
		decode_side_band(&c, header, BASE_MEMBERS, &event);
	note_side_band(decoder, header.type, &event);
	if (!event.kind || (!decoder->tasks && (event.kind == EVENT_TASK || event.kind == EVENT_EXIT)))
		return NULL;
	TRY(cursor_check(&c, "perf record"));
	if (event.time < decoder->since || !(is_thread(event.tid) || event_is_hit(&event)))
		return NULL;
	return decoder->sink->accept(decoder->sink, &event);
}
