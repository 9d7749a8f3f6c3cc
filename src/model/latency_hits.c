#include "model/latency.h"
#include "out/text.h"

enum {
	STATE_BITS = 0xff /* Of prev_state. The one above them marks a preemption. */
};

struct hit {
	struct latencies *latencies;
	const struct event *event;
	const struct layout *layout;
};

static struct field_value value_of(const struct hit *hit, const char *name)
{
	const struct layout_field *field = layout_find(hit->layout, name);
	return field ? layout_value(hit->layout, field, hit->event->sample.record)
		     : (struct field_value){ 0 };
}

static void emit(const struct hit *hit, struct event event, const char *tid_field, const char *comm_field)
{
	struct latencies *latencies = hit->latencies;
	struct bytes comm = value_of(hit, comm_field).bytes;
	SCOPED(memory_drop)
	char *name = xasprintf("%.*s", (int)comm.size, comm.size ? (const char *)comm.data : "");
	event.time = hit->event->time;
	event.cpu = hit->event->cpu;
	event.tid = value_of(hit, tid_field).number;
	event.pid = event.tid == hit->event->tid ? hit->event->pid : 0;
	event.comm = strpool_intern(&latencies->names, name);
	error_free(latencies->sink.accept(&latencies->sink, &event));
}

/* The thread that leaves a CPU must be the one that last got it. Tracepoints that were recorded for some
 * processes only do not show the others leave. */
static void check_chain(const struct hit *hit)
{
	bool fresh;
	uint32_t *runner = map_put(&hit->latencies->runners, &hit->event->cpu, &fresh);
	if (!fresh && *runner != value_of(hit, "prev_pid").number) {
		hit->latencies->gaps++;
		latencies_forget(hit->latencies);
	}
	*runner = value_of(hit, "next_pid").number;
}

void latencies_take_hit(struct latencies *latencies, const struct event *event)
{
	const struct hit_kind *kind = hit_kind_of(&latencies->hits, event);
	struct hit hit = { latencies, event, kind ? kind->layout : NULL };
	if (!hit.layout)
		return;
	if (text_starts(event->sample.counter, "sched:sched_wak") && value_of(&hit, "pid").number)
		latencies_wake(latencies, value_of(&hit, "pid").number, event->time);
	if (!text_starts(event->sample.counter, "sched:sched_switch"))
		return;
	latencies->has_switches = true;
	check_chain(&hit);
	enum leave_reason reason =
		value_of(&hit, "prev_state").number & STATE_BITS ? LEAVE_SLEEP : LEAVE_PREEMPTED;
	emit(&hit, (struct event){ .kind = EVENT_LEAVE, .leave.reason = reason }, "prev_pid", "prev_comm");
	emit(&hit, (struct event){ .kind = EVENT_ENTER }, "next_pid", "next_comm");
}
