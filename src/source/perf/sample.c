#include "source/perf/sample.h"

enum {
	WORD = sizeof(uint64_t),
	BRANCH_BYTES = 3 * WORD,
	BRANCH_COUNTERS = 1 << 19, /* PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8. */
	TRAILER_MEMBERS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
			  PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
	TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
};

/* Of a set of members that take a word each. */
static size_t size_of(uint64_t members)
{
	size_t size = 0;
	for (; members; members &= members - 1)
		size += WORD;
	return size;
}

static void read_thread_and_time(struct cursor *c, uint64_t type, struct event *event)
{
	if (type & PERF_SAMPLE_TID) {
		event->pid = cursor_u32(c);
		event->tid = cursor_u32(c);
	}
	if (type & PERF_SAMPLE_TIME)
		event->time = cursor_u64(c);
}

static void read_cpu(struct cursor *c, uint64_t type, struct event *event)
{
	cursor_bytes(c, size_of(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		event->cpu = (uint32_t)cursor_u64(c);
}

/* A group has its times once, before the values; a single event has them after its value. */
static void read_counts(struct cursor *c, uint64_t format, struct sample *out)
{
	bool group = format & PERF_FORMAT_GROUP;
	uint64_t count = group ? cursor_u64(c) : 1;
	cursor_bytes(c, group ? size_of(format & TIMES) : 0);
	out->count_id_at = WORD + (group ? 0 : size_of(format & TIMES));
	out->count_size = out->count_id_at + size_of(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	out->counts = cursor_array(c, count, out->count_size);
}

static void skip_branches(struct cursor *c, uint64_t branch_type)
{
	uint64_t count = cursor_u64(c);
	cursor_bytes(c, size_of(branch_type & PERF_SAMPLE_BRANCH_HW_INDEX));
	cursor_array(c, count, BRANCH_BYTES + size_of(branch_type & BRANCH_COUNTERS));
}

static struct bytes read_stack(struct cursor *c)
{
	struct bytes stack = cursor_bytes(c, cursor_u64(c));
	uint64_t valid = stack.size ? cursor_u64(c) : 0;
	return (struct bytes){ stack.data, MIN(stack.size, valid) };
}

void sample_read(struct cursor *c, const struct sample_layout *layout, struct event *event,
		 struct sample *out)
{
	uint64_t type = layout->type;
	*out = (struct sample){ 0 };
	cursor_bytes(c, size_of(type & PERF_SAMPLE_IDENTIFIER));
	if (type & PERF_SAMPLE_IP)
		out->ip = cursor_u64(c);
	read_thread_and_time(c, type, event);
	cursor_bytes(c, size_of(type & PERF_SAMPLE_ADDR));
	read_cpu(c, type, event);
	if (type & PERF_SAMPLE_PERIOD)
		event->sample.period = cursor_u64(c);
	if (type & PERF_SAMPLE_READ)
		read_counts(c, layout->read_format, out);
	if (type & PERF_SAMPLE_CALLCHAIN)
		out->chain = cursor_array(c, cursor_u64(c), WORD);
	if (type & PERF_SAMPLE_RAW)
		out->raw = cursor_bytes(c, cursor_u32(c));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(c, layout->branch_type);
	if (type & PERF_SAMPLE_REGS_USER)
		out->abi = cursor_u64(c);
	if (out->abi != PERF_SAMPLE_REGS_ABI_NONE)
		out->regs = cursor_bytes(c, size_of(layout->regs));
	if (type & PERF_SAMPLE_STACK_USER)
		out->stack = read_stack(c);
}

void sample_read_trailer(struct cursor *c, uint64_t sample_type, struct event *event)
{
	struct cursor trailer = *c;
	size_t left = cursor_left(c);
	cursor_bytes(&trailer, left - MIN(left, size_of(sample_type & TRAILER_MEMBERS)));
	c->bytes.size = trailer.at;
	read_thread_and_time(&trailer, sample_type, event);
	read_cpu(&trailer, sample_type, event);
	cursor_bytes(&trailer, size_of(sample_type & PERF_SAMPLE_IDENTIFIER));
	c->failed = trailer.failed;
}

/* A sample's members are counted from its start, and those of any other record from its end. */
static uint64_t word_between(struct cursor c, uint32_t record_type, uint64_t before, uint64_t after)
{
	cursor_bytes(&c, record_type == PERF_RECORD_SAMPLE ? size_of(before)
							   : cursor_left(&c) - WORD - size_of(after));
	return cursor_u64(&c);
}

uint64_t sample_event_id(struct cursor c, uint32_t record_type, uint64_t sample_type)
{
	const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return word_between(c, record_type, 0, 0);
	return sample_type & PERF_SAMPLE_ID
		       ? word_between(c, record_type, sample_type & before, sample_type & after)
		       : 0;
}

uint64_t sample_time(struct cursor c, uint32_t record_type, uint64_t sample_type)
{
	const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	const uint64_t after = TRAILER_MEMBERS & ~(PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
	return sample_type & PERF_SAMPLE_TIME
		       ? word_between(c, record_type, sample_type & before, sample_type & after)
		       : 0;
}
