#include "source/heap/guide.h"

#include <errno.h>
#include <string.h>

#include "os/proc.h"
#include "out/text.h"
#include "source/heap/engine.h"

/* A table that agents have is never taken back: a new file has a new one. */
static void table_stays(struct processes *processes, const struct unwind_table *table)
{
	(void)processes, (void)table;
}

void guide_init(struct guide *guide, struct agent_link *link, size_t room)
{
	*guide = (struct guide){
		.link = link,
		.settings = agent_link_settings(link),
		.room = room,
		.tables = MAP_OF(const struct unwind_table *, struct heap_region),
		.numbers = MAP_OF(const struct module *, uint64_t),
		.generated = MAP_OF(uint32_t, struct code_file *),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	processes_init(&guide->processes);
	guide->processes.table_outdated = table_stays;
}

void guide_free(struct guide *guide)
{
	processes_free(&guide->processes);
	map_free(&guide->tables);
	map_free(&guide->numbers);
	map_free(&guide->generated);
	VEC_FREE(&guide->modules);
	warnings_free(&guide->warnings);
}

#define WARN(guide, ...)                                       \
	do {                                                   \
		pthread_mutex_lock(&(guide)->lock);            \
		warnings_add(&(guide)->warnings, __VA_ARGS__); \
		pthread_mutex_unlock(&(guide)->lock);          \
	} while (0)

struct search {
	struct guide *guide;
	uint32_t pid;
	uint64_t address;
	const struct mapping *found;
	bool has_area;
};

static struct error *try_mapping(void *context, const struct proc_mapping *mapping)
{
	struct search *search = context;
	struct processes *processes = &search->guide->processes;
	search->has_area |= agent_link_is_area(search->guide->link, mapping);
	if (search->found || !mapping->executable ||
	    (search->address && (search->address < mapping->start || search->address >= mapping->end)))
		return NULL;
	struct event event = { .kind = EVENT_MAP, .pid = search->pid };
	event.map = (typeof(event.map)){ .start = mapping->start,
					 .size = mapping->end - mapping->start,
					 .offset = mapping->offset,
					 .path = mapping->path,
					 .inode = mapping->inode,
					 .device = mapping->device };
	processes_follow(processes, &event);
	search->found = space_find(&processes_get(processes, search->pid)->space,
				   (struct run_addr){ mapping->start });
	return NULL;
}

/* In another pid namespace, the asker is one of the processes that have its id in theirs. */
static void list_candidates(const struct agent_identity *who, pid_list *pids)
{
	SCOPED(vec_drop) pid_list all = { 0 };
	if (!who->foreign) {
		VEC_PUSH(pids, (pid_t)who->tid);
		return;
	}
	folder_numbers(&all, "/proc");
	VEC_EACH(pid, &all) {
		struct proc_status status;
		if (proc_status(*pid, &status) && status.inner_pid == (pid_t)who->pid &&
		    status.inner_pid != *pid)
			VEC_PUSH(pids, *pid);
	}
}

static struct search find_mapping(struct guide *guide, const struct agent_identity *who, uint64_t address)
{
	SCOPED(vec_drop) pid_list pids = { 0 };
	struct search search = { .guide = guide, .address = address };
	list_candidates(who, &pids);
	processes_forget(&guide->processes);
	for (size_t i = 0; i < pids.count && !search.found; i++) {
		search.pid = pids.items[i];
		search.has_area = false;
		SCOPED(error_drop) struct error *err = proc_each_mapping(pids.items[i], try_mapping, &search);
		if (!search.has_area)
			search.found = NULL;
		if (err && !who->foreign && err->code == EACCES)
			WARN(guide, "some stacks of %.15s are cut: only root may read its mappings",
			     who->comm);
	}
	return search;
}

static uint32_t share(struct guide *guide, const void *data, size_t size)
{
	memcpy(guide->settings->tables + guide->used, data, size);
	guide->used += size;
	return guide->used - size;
}

static struct heap_region share_table(struct guide *guide, struct code_file *file)
{
	const struct unwind_table *table = code_file_table(file);
	bool fresh;
	struct heap_region *shared = map_put(&guide->tables, &table, &fresh);
	if (!table || !fresh)
		return *shared;
	if (table->count * (sizeof *table->starts + sizeof *table->rules) > guide->room - guide->used) {
		WARN(guide, "stacks through %s may be cut: there is no room for its unwind table",
		     file->binary.module.path);
		return *shared;
	}
	shared->starts_at = share(guide, table->starts, table->count * sizeof *table->starts);
	shared->rules_at = share(guide, table->rules, table->count * sizeof *table->rules);
	shared->rows = table->count;
	return *shared;
}

static uint64_t number_of(struct guide *guide, const struct code_file *file)
{
	bool fresh;
	const struct module *module = &file->binary.module;
	uint64_t *number = map_put(&guide->numbers, &module, &fresh);
	if (!fresh)
		return *number;
	pthread_mutex_lock(&guide->lock);
	*number = guide->modules.count;
	VEC_PUSH(&guide->modules, module);
	if (file->binary.image)
		warn_of_allocators(&guide->warnings, file->binary.image, module->path);
	pthread_mutex_unlock(&guide->lock);
	return *number;
}

/* The loader looks in the program before it looks in the agent. */
static void check_program(struct guide *guide, const struct code_file *file)
{
	struct image_symbol symbol;
	if (file->binary.image && image_interpreter(file->binary.image) &&
	    image_find_symbol(file->binary.image, "malloc", &symbol))
		WARN(guide,
		     "%s has its own malloc, whose blocks are not seen unless it passes them on; as root, "
		     "sonde "
		     "heap -p PID sees them",
		     text_basename(file->binary.module.path));
}

bool guide_answer(struct guide *guide, const struct agent_identity *who, uint64_t address,
		  struct heap_region *region)
{
	struct search search = find_mapping(guide, who, address);
	if (!search.found)
		return false;
	struct mapping mapping = *search.found;
	if (!mapping_is_of_file(&mapping)) {
		struct code_file **jit = map_put(&guide->generated, &who->image, NULL);
		mapping.file = *jit = *jit ?: binaries_add_jit(&guide->processes.binaries, (pid_t)search.pid);
		mapping.offset = mapping.start;
	}
	if (!address)
		check_program(guide, mapping.file);
	uint64_t number = number_of(guide, mapping.file);
	*region = share_table(guide, mapping.file);
	region->start = mapping.start;
	region->end = mapping.end;
	region->first_frame = number << HEAP_FILE_SHIFT | mapping.offset;
	return number < HEAP_FILES_MAX;
}

struct trail guide_trail(struct guide *guide, const __u64 *frames, size_t count, struct site *sites)
{
	struct trail trail = { .sites = sites };
	pthread_mutex_lock(&guide->lock);
	for (; trail.count < count; trail.count++) {
		uint64_t frame = frames[trail.count], number = frame >> HEAP_FILE_SHIFT;
		if (number >= MIN(guide->modules.count, HEAP_FILES_MAX))
			break;
		sites[trail.count] =
			(struct site){ guide->modules.items[number], frame - (number << HEAP_FILE_SHIFT) };
	}
	pthread_mutex_unlock(&guide->lock);
	trail.cut = trail.count < count || !count;
	return trail;
}

const char *guide_warning(struct guide *guide)
{
	pthread_mutex_lock(&guide->lock);
	const char *text = warnings_next(&guide->warnings);
	pthread_mutex_unlock(&guide->lock);
	return text;
}
