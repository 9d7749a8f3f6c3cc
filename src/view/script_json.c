/* One event as a line of JSON; docs/report.md describes it. */
#include <inttypes.h>

#include "out/json.h"
#include "view/script.h"

void frame_put_json(struct json *json, const struct frame *frame)
{
	char address[24]; /* As text, since a kernel address does not fit the number type of most parsers. */
	snprintf(address, sizeof address, "0x%" PRIx64, frame->address);
	json_object(json, NULL);
	json_string(json, "function",
		    frame->function->flags & FUNCTION_UNNAMED ? NULL : frame->function->name);
	json_string(json, "module", frame->function->module->path);
	json_string(json, "address", address);
	json_uint(json, "offset", frame->symbol_offset);
	json_string(json, "file", frame->file);
	json_uint(json, "line", frame->line);
	json_bool(json, "inlined", frame->inlined);
	json_object_end(json);
}

static void put_stack(struct json *json, const struct script *script, const struct stack *stack)
{
	json_bool(json, "cut", stack && stack->cut);
	json_array(json, "stack");
	uint64_t shown = 0;
	STACK_EACH(level, stack)
		if (!(level->frame->function->flags & FUNCTION_CUT_MARK) &&
		    script_shows(script, level, &shown))
			frame_put_json(json, level->frame);
	json_array_end(json);
}

static void put_thread(struct json *json, const struct event *event)
{
	json_string(json, "comm", event->comm);
	json_uint(json, "pid", event->pid);
	json_uint(json, "tid", event->tid);
	json_uint(json, "cpu", event->cpu);
}

void script_put_json(FILE *out, const struct script *script, struct hit_reader *hits,
		     const struct event *event)
{
	static const char *const types[] = { [EVENT_SAMPLE] = "sample",
					     [EVENT_LOSS] = "loss",
					     [EVENT_LEAVE] = "leave",
					     [EVENT_ENTER] = "enter" };
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_string(&json, "type", types[event->kind]);
	json_uint(&json, "time_ns", event->time);
	if (event->kind == EVENT_LOSS) {
		json_string(&json, "what", event->loss.what);
		json_uint(&json, "count", event->loss.count);
	} else {
		put_thread(&json, event);
	}
	if (event->kind == EVENT_SAMPLE) {
		json_string(&json, "event", event->sample.counter);
		json_uint(&json, "period", event->sample.period);
	}
	if (event_is_hit(event))
		hit_put_json(hits, event, &json);
	if (event->kind == EVENT_LEAVE)
		json_bool(&json, "preempted", event->leave.reason == LEAVE_PREEMPTED);
	if (event->kind == EVENT_SAMPLE || event->kind == EVENT_LEAVE)
		put_stack(&json, script, event->stack);
	json_object_end(&json);
}
