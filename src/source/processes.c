#include "source/processes.h"

#include "base/clock.h"
#include "os/proc.h"
#include "out/text.h"

enum {
	VARIABLES_KEPT = 4096
};

static const uint64_t rescan_interval = 100 * MILLISECOND;

struct thread {
	uint32_t pid;
	char comm[20];
	struct python_thread python;
};

void processes_init(struct processes *processes)
{
	binaries_init(&processes->binaries);
	processes->processes = MAP_OF(uint32_t, struct process *);
	processes->threads = MAP_OF(uint32_t, struct thread);
}

static void forget_memory(struct process *process)
{
	VEC_FREE(&process->space);
	map_free(&process->variables);
	process->jit = NULL;
	process->python.image = NULL;
}

void processes_forget(struct processes *processes)
{
	MAP_EACH(struct process *, process, &processes->processes) {
		forget_memory(*process);
		free(*process);
	}
	map_free(&processes->processes);
	map_free(&processes->threads);
}

void processes_free(struct processes *processes)
{
	processes_forget(processes);
	binaries_free(&processes->binaries);
}

struct process *processes_find(const struct processes *processes, uint32_t pid)
{
	struct process *const *process = map_find(&processes->processes, &pid);
	return process ? *process : NULL;
}

struct python_thread *processes_python_thread(struct processes *processes, uint32_t tid)
{
	struct thread *thread = map_find(&processes->threads, &tid);
	struct proc_status status;
	if (thread && !thread->python.tid && proc_status((pid_t)tid, &status))
		thread->python.tid = status.inner_tid;
	return thread && thread->python.tid ? &thread->python : NULL;
}

struct process *processes_get(struct processes *processes, uint32_t pid)
{
	struct process **process = map_put(&processes->processes, &pid, NULL);
	if (!*process) {
		*process = NEW(struct process);
		**process = (struct process){ .pid = pid, .variables = MAP_OF(uint64_t, const char *) };
	}
	return *process;
}

static void add_mapping(struct processes *processes, struct process *process, struct image_query query,
			uint64_t offset)
{
	struct mapping mapping = { query.start.value, query.start.value + query.size, offset, NULL };
	bool vdso = strcmp(query.path, "[vdso]") == 0, fresh = false;
	bool anonymous = query.path[0] != '/' || text_starts(query.path, "//anon") ||
			 text_starts(query.path, "/dev/zero") || text_starts(query.path, "/anon_hugepage");
	query.pid = processes->binaries.recording ? 0 : (pid_t)process->pid;
	query.ancestors = process->ancestors;
	if (vdso || !anonymous)
		mapping.file = binaries_open(&processes->binaries, &query, &fresh);
	if (vdso)
		mapping.offset = 0;
	const struct code_file *former = fresh ? mapping.file->superseded : NULL;
	if (former && former->twin && !former->table)
		former = former->twin;
	if (former && former->table)
		processes->table_outdated(processes, former->table);
	if (mapping.file)
		map_free(&process->variables);
	space_map(&process->space, mapping);
}

static void follow_map(struct processes *processes, const struct event *event)
{
	struct image_query query = {
		.path = event->map.path,
		.start = { event->map.start },
		.size = event->map.size,
		.inode = event->map.inode,
		.device = event->map.device,
		.build_id = { event->map.build_id, event->map.build_id_size },
	};
	add_mapping(processes, processes_get(processes, event->pid), query, event->map.offset);
}

static struct thread *add_thread(struct processes *processes, const struct event *event)
{
	bool fresh;
	struct thread *thread = map_put(&processes->threads, &event->tid, &fresh);
	if (fresh || thread->pid != event->pid)
		processes_get(processes, event->pid)->thread_count++;
	thread->pid = event->pid;
	thread->python = (struct python_thread){ 0 };
	return thread;
}

static void follow_task(struct processes *processes, const struct event *event)
{
	struct thread *thread = add_thread(processes, event);
	const struct thread *parent = map_find(&processes->threads, &event->task.parent_tid);
	if (parent && parent != thread)
		memcpy(thread->comm, parent->comm, sizeof thread->comm);
	if (event->task.found || event->task.parent_pid == event->pid)
		return;
	struct process *child = processes_get(processes, event->pid);
	const struct process *from = processes_find(processes, event->task.parent_pid);
	forget_memory(child);
	child->ancestors[0] = (pid_t)event->task.parent_pid;
	if (!from)
		return;
	memcpy(child->ancestors + 1, from->ancestors, (ANCESTORS_KEPT - 1) * sizeof *from->ancestors);
	VEC_EACH(mapping, &from->space)
		VEC_PUSH(&child->space, *mapping);
	child->python = from->python;
	child->python_module = from->python_module;
}

static void follow_exit(struct processes *processes, const struct event *event)
{
	if (!map_find(&processes->threads, &event->tid))
		return;
	map_remove(&processes->threads, &event->tid);
	struct process *process = processes_get(processes, event->pid);
	if (process->thread_count && --process->thread_count)
		return;
	map_remove(&processes->processes, &event->pid);
	forget_memory(process);
	free(process);
}

const char *processes_follow(struct processes *processes, const struct event *event)
{
	if (event->kind == EVENT_MAP)
		follow_map(processes, event);
	else if (event->kind == EVENT_TASK)
		follow_task(processes, event);
	else if (event->kind == EVENT_EXEC)
		forget_memory(processes_get(processes, add_thread(processes, event)->pid));
	else if (event->kind == EVENT_RENAME && processes->binaries.recording)
		add_thread(processes, event);

	bool names = event->kind == EVENT_TASK || event->kind == EVENT_EXEC || event->kind == EVENT_RENAME;
	const char *comm = event->comm;
	struct thread *thread = names || !comm ? map_find(&processes->threads, &event->tid) : NULL;
	if (thread && comm)
		snprintf(thread->comm, sizeof thread->comm, "%s", comm);
	else if (thread)
		comm = strpool_intern(&processes->binaries.strings, thread->comm);

	/* perf goes on sampling a thread after its exit record. */
	if (event->kind == EVENT_EXIT && !processes->binaries.recording)
		follow_exit(processes, event);
	return comm;
}

struct rescan {
	struct processes *processes;
	struct process *process;
};

static struct error *add_if_missing(void *context, const struct proc_mapping *found)
{
	const struct rescan *rescan = context;
	struct image_query query = {
		.path = found->path,
		.start = { found->start },
		.size = found->end - found->start,
		.inode = found->inode,
		.device = found->device,
	};
	if (found->executable && !space_find(&rescan->process->space, (struct run_addr){ found->end - 1 }))
		add_mapping(rescan->processes, rescan->process, query, found->offset);
	return NULL;
}

/* The kernel sends no record for mremap, or after a set-uid exec, and records can be lost. */
const struct mapping *processes_find_code(struct processes *processes, struct process *process,
					  struct run_addr address)
{
	const struct mapping *mapping = space_find(&process->space, address);
	if (mapping || processes->binaries.recording || clock_now() - process->rescanned < rescan_interval)
		return mapping;
	error_ignore(proc_each_mapping((pid_t)process->pid, add_if_missing,
				       &(struct rescan){ processes, process }));
	process->rescanned = clock_now();
	return space_find(&process->space, address);
}

/* Some compilers keep generated code in a memfd, which is no ELF file. */
bool mapping_is_of_file(const struct mapping *mapping)
{
	const struct code_file *file = mapping->file;
	return file && (file->binary.image || !text_starts(file->binary.module.path, "/memfd:"));
}

/* Only code mappings are known, but each tells how far its whole file was moved. */
static char *variable_name(const struct process *process, struct run_addr address)
{
	VEC_EACH(mapping, &process->space) {
		const struct image *image = mapping->file ? mapping->file->binary.image : NULL;
		if (!image)
			continue;
		struct file_off last = mapping_file_off(mapping, (struct run_addr){ mapping->end - 1 });
		last.value = MIN(last.value, image_bytes(image).size);
		struct file_off probe = { mapping->offset };
		struct link_addr linked;
		while (probe.value <= last.value && !image_link_addr(image, probe, &linked))
			probe.value += 1024;
		if (probe.value > last.value)
			continue;
		linked.value += address.value - (mapping->start + probe.value - mapping->offset);
		if (!image_covers(image, linked))
			continue;
		char *name = image_variable_name(image, linked);
		return name ? name
			    : xasprintf("%s+0x%llx", text_basename(mapping->file->binary.module.path),
					(unsigned long long)linked.value);
	}
	return NULL;
}

const char *processes_variable(struct processes *processes, struct process *process, struct run_addr address)
{
	/* No other lock lies in the interpreter's own state. */
	const struct python_image *python = process->python.image;
	if (python &&
	    address.value - process->python.anchor.value - python->build.runtime < python->runtime_size)
		return OBJECT_NAME_GIL;
	if (process->variables.count >= VARIABLES_KEPT)
		map_free(&process->variables);
	bool fresh;
	const char **known = map_put(&process->variables, &address.value, &fresh);
	if (fresh) {
		SCOPED(memory_drop) char *name = variable_name(process, address);
		*known = strpool_intern(&processes->binaries.strings, name);
	}
	return *known;
}
