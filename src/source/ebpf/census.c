/* Looks at the watched threads as they are now, without stopping or waking any. */
#include "os/proc.h"
#include "source/ebpf/internal.h"
#include "source/ebpf/programs.h"
#include "syscall/table.h"

void wanted_add(struct ebpf *ebpf, uint64_t key)
{
	bpf_map_update_elem(bpf_map__fd(ebpf->programs->maps.wanted), &key, &(uint8_t){ 1 }, BPF_ANY);
}

void wanted_clear(struct ebpf *ebpf)
{
	int fd = bpf_map__fd(ebpf->programs->maps.wanted);
	for (uint64_t key; bpf_map_get_next_key(fd, NULL, &key) == 0 && bpf_map_delete_elem(fd, &key) == 0;)
		continue;
}

struct error *census_take(struct ebpf *ebpf, struct census *census)
{
	TRY(iterator_run(ebpf->programs->progs.census, &census->bytes));
	census->threads.count = 0;
	for (size_t at = 0; at < census->bytes.size;) {
		struct probe_census *head = (struct probe_census *)(census->bytes.data + at);
		VEC_PUSH(&census->threads, { head, (struct probe_record *)(head + 1) });
		at += sizeof *head + head->record_size;
	}
	return NULL;
}

void census_free(struct census *census)
{
	buffer_free(&census->bytes);
	VEC_FREE(&census->threads);
}

void census_read_futex(struct census_entry thread)
{
	struct probe_wait *wait = &thread.record->leave.wait;
	if (wait->state && syscall_traits(thread.record->call) & CALL_FUTEX)
		proc_read_memory((pid_t)thread.record->tid, wait->args[0], wait->futex, sizeof wait->futex);
}

/* Like a futex's words, a path can be read only from user space. */
static void read_path(struct census_entry thread, struct decoded *found)
{
	uint32_t traits = syscall_traits(thread.record->call);
	if (!(traits & (CALL_PATH | CALL_PATH_AT)) || !thread.record->leave.wait.state)
		return;
	uint64_t address = thread.record->leave.wait.args[traits & CALL_PATH ? 0 : 1];
	char path[PROBE_NAME_BYTES] = { 0 };
	if (proc_read_memory((pid_t)thread.record->tid, address, path, sizeof path - 1) && *path)
		found->event.object = (struct object){ .kind = OBJECT_PATH,
						       .name = memcpy(found->name, path, sizeof path),
						       .fd = -1 };
}

static struct error *report_state(struct ebpf *ebpf, struct census_entry thread, struct event head,
				  struct event_sink *sink)
{
	if (thread.head->on_cpu) {
		head.kind = EVENT_ENTER;
		return sink->accept(sink, &head);
	}
	struct decoded found;
	census_read_futex(thread);
	record_decode(ebpf, thread.record, &found);
	read_path(thread, &found);
	found.event.time = head.time;
	found.event.cpu = head.cpu;
	found.event.leave.flags |= WAIT_FOUND;
	found.event.capture = &found.capture;

	SCOPED(buffer_free) struct buffer stack = { 0 };
	if (thread.head->has_user_stack)
		capture_from_outside((pid_t)head.tid, &thread.head->regs, thread.head->thread_block, &stack,
				     &found.capture);
	return sink->accept(sink, &found.event);
}

static struct error *report_command(struct event head, struct event_sink *sink)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	if (error_ignore(file_read(&line, "/proc/%u/cmdline", head.pid)))
		return NULL;
	head.kind = EVENT_COMMAND;
	head.command.words = (struct bytes){ line.data, MIN(line.size, PROBE_COMMAND_BYTES) };
	return sink->accept(sink, &head);
}

static struct error *report_thread(struct ebpf *ebpf, struct census_entry thread, uint64_t start,
				   struct event_sink *sink)
{
	char comm[PROBE_COMM_BYTES + 1] = { 0 };
	memcpy(comm, thread.record->comm, PROBE_COMM_BYTES);
	struct event head = {
		.time = start,
		.cpu = thread.head->cpu,
		.pid = thread.record->pid,
		.tid = thread.record->tid,
		.comm = comm,
	};
	struct event task = head;
	task.kind = EVENT_TASK;
	task.task.parent_pid = thread.head->parent_pid;
	task.task.found = true;
	TRY(sink->accept(sink, &task));
	if (ebpf->config.calls && head.tid == head.pid)
		TRY(report_command(head, sink));
	return ebpf->config.switches ? report_state(ebpf, thread, head, sink) : NULL;
}

struct error *census_adopt(struct ebpf *ebpf, uint64_t start, struct event_sink *sink)
{
	SCOPED(census_free) struct census census = { 0 };
	VEC_EACH(pid, &ebpf->config.pids)
		wanted_add(ebpf, *pid);
	/* The second pass finds threads that were created during the first by one not yet watched. */
	TRY(census_take(ebpf, &census));
	ebpf->programs->bss->census_stacks = ebpf->config.switches;
	TRY(census_take(ebpf, &census));
	ebpf->programs->bss->census_stacks = false;
	wanted_clear(ebpf);

	VEC_EACH(thread, &census.threads)
		outer_tid_learn(ebpf, thread->record->pid, thread->head->inner_tid, thread->record->tid);
	VEC_EACH(thread, &census.threads)
		TRY(report_thread(ebpf, *thread, start, sink));
	return NULL;
}
