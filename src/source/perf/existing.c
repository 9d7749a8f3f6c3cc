#include "source/perf/existing.h"

#include <errno.h>

#include "os/proc.h"

struct process {
	const struct existing *wanted;
	pid_t pid;
};

static struct event event_for(const struct process *process, enum event_kind kind, pid_t tid)
{
	return (struct event){
		.kind = kind,
		.time = process->wanted->time,
		.pid = process->pid,
		.tid = tid,
		.call = NO_CALL,
		.object.fd = -1,
	};
}

static struct error *emit(const struct process *process, const struct event *event)
{
	return process->wanted->sink->accept(process->wanted->sink, event);
}

static struct error *emit_mapping(void *context, const struct proc_mapping *mapping)
{
	const struct process *process = context;
	if (!mapping->executable)
		return NULL;
	struct event event = event_for(process, EVENT_MAP, process->pid);
	event.map.start = mapping->start;
	event.map.size = mapping->end - mapping->start;
	event.map.offset = mapping->offset;
	event.map.inode = mapping->inode;
	event.map.device = mapping->device;
	event.map.path = *mapping->path ? mapping->path : "//anon";
	return emit(process, &event);
}

static struct error *emit_state(const struct process *process, pid_t tid, char state)
{
	struct event event = event_for(process, state == 'R' ? EVENT_ENTER : EVENT_LEAVE, tid);
	if (event.kind == EVENT_LEAVE) {
		bool stopped = state == 'T' || state == 't';
		event.leave.reason = stopped        ? LEAVE_STOPPED
				     : state == 'D' ? LEAVE_UNINTERRUPTIBLE
						    : LEAVE_SLEEP;
		event.leave.flags = WAIT_FOUND;
	}
	return emit(process, &event);
}

static struct error *emit_threads(const struct process *process)
{
	SCOPED(vec_drop) pid_list tids = { 0 };
	folder_numbers(&tids, "/proc/%d/task", process->pid);
	VEC_EACH(tid, &tids) {
		struct proc_status status;
		if (!proc_status(*tid, &status) || status.state == 'Z')
			continue;
		struct event event = event_for(process, EVENT_TASK, *tid);
		event.comm = status.comm;
		event.task.parent_pid = event.task.parent_tid = status.parent;
		event.task.found = true;
		TRY(emit(process, &event));
		if (process->wanted->switches)
			TRY(emit_state(process, *tid, status.state));
	}
	return NULL;
}

struct error *existing_emit(const struct existing *wanted, const pid_list *pids)
{
	SCOPED(vec_drop) pid_list all = { 0 };
	if (!pids->count) {
		folder_numbers(&all, "/proc");
		pids = &all;
	}
	struct process process = { .wanted = wanted };
	struct event loss = event_for(&process, EVENT_LOSS, 0);
	loss.loss.what = "memory maps of processes that this user may not read";
	VEC_EACH(pid, pids) {
		process.pid = *pid;
		if (wanted->tasks)
			TRY(emit_threads(&process));
		SCOPED(error_drop) struct error *err = proc_each_mapping(*pid, emit_mapping, &process);
		if (err && err->code != EACCES && err->code != EPERM)
			return TAKE(err);
		loss.loss.count += err != NULL;
	}
	return loss.loss.count ? emit(&process, &loss) : NULL;
}
