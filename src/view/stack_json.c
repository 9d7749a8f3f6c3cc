#include <inttypes.h>

#include "syscall/names.h"
#include "syscall/table.h"
#include "view/script.h"
#include "view/stack.h"

/* As text, like the address of a frame. */
static void put_address(struct json *json, const char *key, bool known, uint64_t address)
{
	SCOPED(memory_drop) char *text = known ? xasprintf("0x%" PRIx64, address) : NULL;
	json_string(json, key, text);
}

static void put_thread(struct json *json, const struct process_snapshot *process,
		       const struct thread_snapshot *thread)
{
	static const char *const states[] = {
		[THREAD_RUNNING] = "running",
		[THREAD_BLOCKED] = "blocked",
		[THREAD_UNINTERRUPTIBLE] = "uninterruptible",
		[THREAD_STOPPED] = "stopped",
		[THREAD_CRASHED] = "crashed",
		[THREAD_DUMPED] = "dumped",
	};
	json_object(json, NULL);
	json_uint(json, "tid", thread->tid);
	json_string(json, "comm", thread->comm);
	json_string(json, "state", states[thread->state]);
	json_string(json, "call", thread->call == NO_CALL ? NULL : syscall_name(thread->call).text);
	json_string(json, "arguments", thread->arguments);
	json_strings(json, "watched", thread->watched.items, thread->watched.count);
	json_string(json, "kernel_function", thread->kernel_wait);
	if (thread->futex) {
		json_object(json, "futex");
		json_string(json, "name", thread->futex);
		json_string(json, "kind",
			    thread->wait_flag == WAIT_MUTEX  ? "mutex"
			    : thread->wait_flag == WAIT_JOIN ? "join"
							     : "other");
		json_uint(json, "holder", thread->holder);
		json_bool(json, "deadlock", thread_is_deadlocked(process, thread));
		json_object_end(json);
	}
	json_object_end(json);
}

static void put_group(struct json *json, const struct process_snapshot *process,
		      const struct thread_group *group)
{
	const struct stack *stack = group->threads.items[0]->stack;
	json_object(json, NULL);
	json_array(json, "threads");
	VEC_EACH(thread, &group->threads)
		put_thread(json, process, *thread);
	json_array_end(json);
	json_bool(json, "cut", !stack || stack->cut);
	json_array(json, "stack");
	STACK_EACH(level, stack)
		if (!(level->frame->function->flags & FUNCTION_CUT_MARK))
			frame_put_json(json, level->frame);
	json_array_end(json);
	json_object_end(json);
}

static void put_crash(struct json *json, const struct process_snapshot *process)
{
	const struct crash *crash = &process->crash;
	SCOPED(buffer_free) struct buffer reason = { 0 };
	SCOPED(buffer_free) struct buffer instruction = { 0 };
	word_crash(&reason, process);
	word_faulting_instruction(&instruction, crash);
	json_object(json, "crash");
	json_string(json, "signal", signal_name(crash->signal).text);
	json_int(json, "code", crash->code);
	json_string(json, "reason", buffer_text(&reason));
	put_address(json, "address", crash->has_address, crash->address);
	put_address(json, "pc", true, crash->pc);
	json_string(json, "instruction", instruction.size ? buffer_text(&instruction) : NULL);
	json_object_end(json);
}

static void put_process(struct json *json, const struct process_snapshot *process)
{
	json_object(json, NULL);
	json_uint(json, "pid", process->pid);
	json_string(json, "command", process->command);
	json_bool(json, "core", process->from_core);
	json_uint(json, "paused_threads", process->paused);
	json_uint(json, "longest_pause_ns", process->longest_pause);
	if (process->crash.signal)
		put_crash(json, process);
	SCOPED(thread_groups_free) struct map groups = thread_groups(process);
	json_array(json, "groups");
	MAP_EACH(struct thread_group, group, &groups)
		put_group(json, process, group);
	json_array_end(json);
	json_object_end(json);
}

void stack_write_json(FILE *out, const struct snapshot *snapshot)
{
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_array(&json, "processes");
	VEC_EACH(process, &snapshot->processes)
		put_process(&json, process);
	json_array_end(&json);
	json_strings(&json, "warnings", snapshot->warnings.items, snapshot->warnings.count);
	json_object_end(&json);
}
