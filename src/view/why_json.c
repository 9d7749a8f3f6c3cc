#include <sys/wait.h>

#include "analysis/code.h"
#include "base/clock.h"
#include "out/json.h"
#include "view/why.h"

enum {
	FRAMES_MAX = 64
};

static void put_fact(struct json *json, const struct fact *fact)
{
	switch (fact->type) {
	case FACT_TEXT:
		return json_string(json, fact->key, fact->text);
	case FACT_COUNT:
		return json_uint(json, fact->key, fact->number);
	case FACT_SECONDS:
		return json_number(json, fact->key, seconds_of(fact->number));
	case FACT_LIST:
		return json_array(json, fact->key);
	case FACT_LIST_END:
		return json_array_end(json);
	case FACT_ROW:
		return json_object(json, NULL);
	case FACT_ROW_END:
		return json_object_end(json);
	}
}

static void put_stack(struct json *json, const struct stack *stack)
{
	json_array(json, "stack");
	for (size_t count = 0; stack && count < FRAMES_MAX; stack = stack->caller, count++) {
		const struct frame *frame = stack->frame;
		json_object(json, NULL);
		json_string(json, "function", frame->function->name);
		json_string(json, "module", frame->function->module->path);
		if (frame->line) {
			json_string(json, "file", frame->file);
			json_uint(json, "line", frame->line);
		}
		json_object_end(json);
	}
	json_array_end(json);
}

static void put_finding(struct json *json, const struct finding *finding, uint64_t wall)
{
	json_object(json, NULL);
	json_string(json, "cause", finding->cause);
	json_number(json, "share", (double)finding->time / (double)wall);
	json_number(json, "seconds", seconds_of(finding->time));
	json_string(json, "summary", finding->summary);
	json_strings(json, "details", finding->details.items, finding->details.count);
	json_object(json, "evidence");
	VEC_EACH(fact, &finding->evidence)
		put_fact(json, fact);
	json_object_end(json);
	put_stack(json, stack_folded(finding->stack));
	json_string(json, "advice", finding->advice);
	json_string(json, "next", finding->next);
	json_object_end(json);
}

static void put_ending(struct json *json, const struct diagnosis *d)
{
	static const char *const reasons[] = { "exited", "duration", "interrupted", "deadlock" };
	const struct event *ending = d->ending;
	json_string(json, "ended_by",
		    ending && ending->end.reason < COUNT_OF(reasons) ? reasons[ending->end.reason] : NULL);
	if (!ending || ending->end.reason != END_EXITED || d->run->flags & RUN_ATTACHED)
		return;
	if (WIFSIGNALED(ending->end.wait_status))
		json_uint(json, "signal", WTERMSIG(ending->end.wait_status));
	else
		json_uint(json, "exit_code", WEXITSTATUS(ending->end.wait_status));
}

static void put_account(struct json *json, const struct diagnosis *d)
{
	static const char *const states[ACCOUNT_STATES] = { "user", "kernel", "runnable", "blocked",
							    "unknown" };
	json_array(json, "account");
	for (size_t i = 0; i < ACCOUNT_STATES; i++) {
		json_object(json, NULL);
		json_string(json, "state", states[i]);
		json_number(json, "seconds", seconds_of(d->account[i]));
		json_object_end(json);
	}
	json_array_end(json);
}

void why_put_json(struct json *json, const char *key, const struct diagnosis *d)
{
	json_object(json, key);
	json_uint(json, "schema", 1);
	json_strings(json, "command", d->run->command, d->run->command_count);
	json_array(json, "pids");
	for (uint32_t i = 0; i < d->run->pid_count; i++)
		json_uint(json, NULL, d->run->pids[i]);
	json_array_end(json);
	put_ending(json, d);
	json_number(json, "wall_seconds", seconds_of(d->wall));
	put_account(json, d);
	json_array(json, "findings");
	VEC_EACH(finding, &d->findings)
		put_finding(json, finding, d->wall);
	json_array_end(json);
	json_number(json, "minor_seconds", seconds_of(d->minor));
	json_number(json, "unexplained_seconds", seconds_of(d->unexplained));
	if (d->ending) {
		json_object(json, "cost");
		json_number(json, "probe_seconds", seconds_of(d->probe_time));
		json_number(json, "displaced_seconds", seconds_of(d->displaced));
		json_number(json, "recorder_cpu_seconds", seconds_of(d->ending->end.recorder_time));
		json_object_end(json);
	}
	json_strings(json, "blind_spots", d->blind_spots.items, d->blind_spots.count);
	json_object_end(json);
}

void why_write_json(FILE *file, const struct diagnosis *d)
{
	why_put_json(&(struct json){ .out = file }, NULL, d);
}
