#include "source/watch/task.h"

#include "base/clock.h"
#include "os/proc.h"

/* The fields of a stat file, numbered as in proc_pid_stat(5). */
enum {
	STAT_PARENT = 4,
	STAT_MINOR_FAULTS = 10,
	STAT_USER_TIME = 14,
	STAT_KERNEL_TIME = 15,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_STACK_START = 28,
	STAT_CPU = 39,
	STAT_EXIT_CODE = 52,
};

bool task_facts(uint32_t pid, uint32_t tid, struct task_facts *out)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	if (error_ignore(tid ? file_read(&line, "/proc/%u/task/%u/stat", pid, tid)
			     : file_read(&line, "/proc/%u/stat", pid)))
		return false;
	const char *text = buffer_text(&line), *name = strchr(text, '(');
	char *at = strrchr(text, ')');
	if (!name || !at || strlen(at) < sizeof ") R")
		return false;
	*out = (struct task_facts){ .state = at[2] };
	snprintf(out->comm, sizeof out->comm, "%.*s", (int)(at - name - 1), name + 1);

	uint64_t fields[STAT_EXIT_CODE + 1], tick = SECOND / sysconf(_SC_CLK_TCK);
	at += strlen(") R");
	for (size_t i = STAT_PARENT; i < COUNT_OF(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	out->parent = fields[STAT_PARENT];
	out->threads = fields[STAT_THREADS];
	out->cpu = fields[STAT_CPU];
	out->wait_status = fields[STAT_EXIT_CODE];
	out->faults = fields[STAT_MINOR_FAULTS];
	out->user_time = fields[STAT_USER_TIME] * tick;
	out->kernel_time = fields[STAT_KERNEL_TIME] * tick;
	out->start_time = fields[STAT_START_TIME];
	out->stack_start = fields[STAT_STACK_START];
	return true;
}

/* The first `count` numbers in a thread's file, whatever stands between them. */
static bool read_numbers(uint32_t pid, uint32_t tid, const char *file, uint64_t *const *into, size_t count)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	if (error_ignore(file_read(&text, "/proc/%u/task/%u/%s", pid, tid, file)) || !text.size)
		return false;
	char *at = (char *)buffer_text(&text);
	for (size_t i = 0; i < count; i++)
		*into[i] = strtoull(at + strcspn(at, "0123456789"), &at, 10);
	return true;
}

bool task_schedule(uint32_t pid, uint32_t tid, struct task_schedule *out)
{
	uint64_t *const fields[] = { &out->running, &out->queued, &out->turns };
	return read_numbers(pid, tid, "schedstat", fields, COUNT_OF(fields));
}

bool task_io(uint32_t pid, uint32_t tid, struct task_io *out)
{
	uint64_t *const fields[] = { &out->bytes[0], &out->bytes[1], &out->calls[0], &out->calls[1] };
	return read_numbers(pid, tid, "io", fields, COUNT_OF(fields));
}

uint64_t task_code_size(uint32_t pid, uint32_t tid)
{
	static const char *const labels[] = { "\nVmExe:", "\nVmLib:" };
	SCOPED(buffer_free) struct buffer status = { 0 };
	uint64_t size = 0;
	error_ignore(file_read(&status, "/proc/%u/task/%u/status", pid, tid));
	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		const char *line = strstr(buffer_text(&status), labels[i]);
		size += line ? strtoull(line + strlen(labels[i]), NULL, 10) : 0;
	}
	return size;
}
