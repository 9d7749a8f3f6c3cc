/* Turns the ring's records into events. They come from sonde's own programs, so their layout is trusted. */
#include "source/ebpf/internal.h"

void record_decode(struct ebpf *ebpf, const struct probe_record *record, struct decoded *out)
{
	struct event *event = &out->event;
	memcpy(out->comms[0], record->comm, PROBE_COMM_BYTES);
	out->comms[0][PROBE_COMM_BYTES] = 0;
	memset(event, 0, sizeof *event);
	event->cpu = record->cpu;
	event->time = record->time;
	event->pid = record->pid;
	event->tid = record->tid;
	event->comm = out->comms[0];
	event->call = record->call;
	event->object = object_decode(&record->object, (const char *)(record + 1), out);
	event->capture = record->has_stack ? &out->capture : NULL;
	unwinder_capture(&ebpf->unwinder, record, &out->capture);

	switch (record->kind) {
	case PROBE_SAMPLE:
		event->kind = EVENT_SAMPLE;
		event->sample.counter = ebpf->counters[record->sample.counter % COUNTER_NAMES];
		event->sample.period = record->sample.period;
		event->sample.calls = record->sample.calls;
		event->sample.faults = record->sample.faults;
		break;
	case PROBE_TASK:
		event->kind = EVENT_TASK;
		event->task.parent_pid = record->task.parent_pid;
		event->task.parent_tid = record->task.parent_tid;
		event->task.found = record->task.found;
		outer_tid_learn(ebpf, record->pid, record->task.inner_tid, record->tid);
		break;
	case PROBE_LEAVE:
		event->kind = EVENT_LEAVE;
		event->leave.next = party_decode(&record->leave.next, out->comms[1]);
		wait_decode(ebpf, &record->leave.wait, event);
		if (event->object.kind == OBJECT_SOCKET && record->object.timed)
			event->leave.flags |= WAIT_TIMED;
		break;
	case PROBE_ENTER:
		event->kind = EVENT_ENTER;
		event->enter.queued = record->enter.queued;
		event->enter.waker = party_decode(&record->enter.waker, out->comms[1]);
		event->enter.previous = party_decode(&record->enter.previous, out->comms[2]);
		event->enter.asked = object_round_trip(&record->object, (const char *)(record + 1));
		break;
	case PROBE_CALL:
		event->kind = EVENT_CALL;
		event->returned.result = record->result;
		break;
	case PROBE_COMMAND:
		event->kind = EVENT_COMMAND;
		event->command.words = (struct bytes){ (const uint8_t *)(record + 1), record->result };
		break;
	case PROBE_OOM_KILL:
		event->kind = EVENT_OOM_KILL;
		event->oom_kill.peak = record->result * PAGE_BYTES;
		break;
	default:
		event->kind = EVENT_EXIT;
		event->exit.wait_status = record->result;
	}
}

int record_arrived(void *context, void *data, size_t size)
{
	struct ebpf *ebpf = context;
	(void)size;

	if (unwinder_take(&ebpf->unwinder, data))
		return 0;
	struct decoded decoded;
	record_decode(ebpf, data, &decoded);
	loops_follow(ebpf, data, &decoded.event);
	ebpf->failure = ebpf->sink->accept(ebpf->sink, &decoded.event);
	return ebpf->failure || decoded.event.time > ebpf->round_end ? -1 : 0;
}
