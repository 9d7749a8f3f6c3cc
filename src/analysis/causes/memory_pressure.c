/* Short of memory: making room for it, waiting for what was pushed out, or being killed for the lack of it.
 */
#include "analysis/cause.h"

static const uint64_t least_refaulted = 1 << 20;

/* The kinds of time; each is a key and a phrase. */
static const char held_back[] = "held back for being over memory.high", reclaiming[] = "reclaiming memory",
		  compacting[] = "compacting memory", swapping_in[] = "getting pages back from swap",
		  swapping_out[] = "writing pages to swap", rereading[] = "reading files again",
		  growing[] = "getting memory";

static const char *kernel_activity(const struct moment *is)
{
	static const struct {
		const char *activity;
		const char *functions[8];
	} kinds[] = {
		{ NULL, { "migration_entry_wait*" } }, /* Inside do_swap_page, but no swap. */
		{ swapping_out, { "swap_write*", "__swap_write*", "add_to_swap*", "folio_alloc_swap" } },
		{ reclaiming,
		  { "try_to_free_pages", "try_to_free_mem_cgroup*", "do_try_to_free_pages", "shrink_node*",
		    "node_reclaim", "out_of_memory", "mem_cgroup_oom*" } },
		{ compacting, { "try_to_compact_pages", "__alloc_pages_direct_compact*" } },
		{ held_back, { "*mem_cgroup_handle_over_high" } },
		{ swapping_in, { "do_swap_page", "shmem_swapin*" } },
	};
	if (!is->stack || !frame_in_kernel(is->stack->frame))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (stack_kernel_find(is->stack, kinds[i].functions))
			return kinds[i].activity;
	return NULL;
}

/* What is dropped from the page cache is soon read again. A file that is read once is dropped too, but stays
 * so. */
static bool thrashes(const struct readings *readings)
{
	uint64_t refaulted = readings->of[READING_REFAULTED], reclaimed = readings->of[READING_RECLAIMED];
	return refaulted >= least_refaulted && refaulted >= reclaimed / 3 && reclaimed >= refaulted / 3;
}

struct limit {
	const struct readings *cgroup; /* Or NULL. */
	const char *name;
	uint64_t bytes, hits;
};

static struct limit limit_at(const struct readings *cgroup, bool high)
{
	return cgroup ? (struct limit){ cgroup, high ? "memory.high" : "memory.max",
					cgroup->of[high ? READING_MEMORY_HIGH : READING_MEMORY_MAX],
					cgroup->of[high ? READING_HIGH_HITS : READING_MAX_HITS] }
		      : (struct limit){ 0 };
}

/* The limit that was reached most often. */
static struct limit limit_reached(const struct scene *scene)
{
	const struct map *readings = &scene->timeline->readings;
	struct limit high = limit_at(readings_highest(readings, READING_HIGH_HITS), true),
		     max = limit_at(readings_highest(readings, READING_MAX_HITS), false);
	return high.hits > max.hits ? high : max;
}

/* Whether enough pages left or came back to explain the faults. Swapping is counted for the whole machine, so
 * it takes a limit to tie it to the target. */
static bool refaults(const struct scene *scene, const struct readings *machine, bool limited)
{
	uint64_t faults = 0, moved = scene->thrashing ? scene->thrashing->of[READING_REFAULTED] : 0;
	if (limited)
		moved += machine->of[READING_SWAPPED_IN] + machine->of[READING_SWAPPED_OUT];
	VEC_EACH(piece, &scene->path->pieces)
		faults += piece->faults;
	return moved >= MAX(least_refaulted, faults * PAGE_BYTES / 3);
}

static void survey(struct scene *scene)
{
	const struct readings *cgroup = limit_reached(scene).cgroup,
			      *machine = readings_of_machine(&scene->timeline->readings);
	scene->thrashing = cgroup && thrashes(cgroup) ? cgroup : thrashes(machine) ? machine : NULL;
	scene->refaulting = refaults(scene, machine, cgroup != NULL);
	VEC_EACH(process, &scene->timeline->processes)
		if ((*process)->out_of_memory && !scene->oom_kills++)
			scene->oom_victim = *process;
}

static bool is_fatal(const struct scene *scene)
{
	return scene->oom_victim;
}

static bool rereads(const struct scene *scene, const struct moment *is)
{
	return scene->thrashing && !is_direct_read(is) && cause_disk_read.claims(scene, is) &&
	       !cause_disk_sync.claims(scene, is);
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	if (!is_running(is) && !is_waiting(is))
		return false;
	bool starved = scene->refaulting || (scene->oom_victim && is->program == scene->oom_victim->name);
	return kernel_activity(is) || rereads(scene, is) || (starved && stack_in_page_fault(is->stack));
}

static const void *key_activity(const struct piece *piece)
{
	const struct moment *is = &piece->is;
	return kernel_activity(is) ?: cause_disk_read.claims(NULL, is) ? rereading : growing;
}

static const void *key_reread_file(const struct piece *piece)
{
	return key_activity(piece) == rereading ? key_object(piece) : NULL;
}

static void add_activities(const struct scene *scene, struct finding *finding, ranking activities)
{
	const char *text = NULL;
	fact_mark(finding, FACT_LIST, "activities");
	VEC_EACH(each, &activities) {
		fact_mark(finding, FACT_ROW, NULL);
		fact_text(finding, "activity", each->key);
		fact_seconds(finding, "seconds", each->time);
		fact_mark(finding, FACT_ROW_END, NULL);
		if (each->time >= finding->time / 20)
			text = SAY(scene, "%s%s%s %s", text ?: "", text ? ", " : "",
				   figure_duration(each->time).text, (const char *)each->key);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	if (text)
		VEC_PUSH(&finding->details, text);
}

static void add_amounts(const struct scene *scene, struct finding *finding)
{
	const uint64_t *machine = readings_of_machine(&scene->timeline->readings)->of;
	if (machine[READING_SWAPPED_IN] || machine[READING_SWAPPED_OUT]) {
		fact_count(finding, "swapped_in_bytes", machine[READING_SWAPPED_IN]);
		fact_count(finding, "swapped_out_bytes", machine[READING_SWAPPED_OUT]);
		VEC_PUSH(&finding->details, SAY(scene, "The machine swapped %s out and %s in",
						figure_bytes(machine[READING_SWAPPED_OUT]).text,
						figure_bytes(machine[READING_SWAPPED_IN]).text));
	}
	if (!scene->thrashing)
		return;
	ranking files = rank(scene, &finding->pieces, key_reread_file);
	uint64_t refaulted = scene->thrashing->of[READING_REFAULTED];
	fact_count(finding, "reread_bytes", refaulted);
	fact_text(finding, "file", files.count ? files.items[0].key : NULL);
	VEC_PUSH(&finding->details,
		 SAY(scene, "The page cache thrashes: the %s read %s again after dropping it%s%s",
		     scene->thrashing->subject ? "cgroup" : "machine", figure_bytes(refaulted).text,
		     files.count ? "; it waited for " : "", list_keys(scene, files) ?: ""));
}

/* "memory.max of 16 MiB in the cgroup /job" */
static const char *add_limit(const struct scene *scene, struct finding *finding, struct limit limit)
{
	fact_text(finding, "limit", limit.name);
	fact_count(finding, "limit_bytes", limit.bytes);
	fact_text(finding, "cgroup", limit.cgroup->subject);
	fact_count(finding, "limit_hits", limit.hits);
	fact_count(finding, "used_bytes", limit.cgroup->of[READING_MEMORY_USED]);
	finding->advice =
		SAY(scene, "Raise %s (the container's or the unit's memory limit), or use less memory.",
		    limit.name);
	return SAY(scene, "%s of %s in the cgroup %s", limit.name, figure_bytes(limit.bytes).text,
		   limit.cgroup->subject);
}

/* "; the machine has 2 GiB" */
static const char *add_machine(const struct scene *scene, struct finding *finding)
{
	uint64_t bytes = readings_of_machine(&scene->timeline->readings)->of[READING_MEMORY_MAX];
	finding->advice = "Use less memory, run less at once, or give the machine more.";
	if (!bytes)
		return "";
	fact_count(finding, "machine_bytes", bytes);
	return SAY(scene, "; the machine has %s", figure_bytes(bytes).text);
}

static void explain_kill(const struct scene *scene, struct finding *finding)
{
	const struct map *readings = &scene->timeline->readings;
	const struct process *victim = scene->oom_victim;
	const char *name =
		victim->step && victim->step->parent ? SAY(scene, "`%s`", victim->step->label) : victim->name;
	fact_text(finding, "killed", victim->name);
	fact_count(finding, "killed_pid", victim->pid);
	fact_count(finding, "kills", scene->oom_kills);
	fact_count(finding, "peak_bytes", victim->peak);
	const char *text =
		SAY(scene, "The OOM killer ended %s (pid %u, which had held up to %s)%s", name, victim->pid,
		    figure_bytes(victim->peak).text,
		    scene->oom_kills > 1 ? SAY(scene, " and %s more", figure_count(scene->oom_kills - 1).text)
					 : "");
	/* A cgroup can be entered, or removed, too quickly for its count to be seen. */
	struct limit proven = limit_at(readings_highest(readings, READING_OUT_OF_MEMORY), false),
		     tightest = limit_at(readings_tightest(readings, READING_MEMORY_MAX), false);
	if (proven.bytes)
		finding->summary = SAY(scene, "%s at the %s", text, add_limit(scene, finding, proven));
	else if (tightest.bytes)
		finding->summary =
			SAY(scene, "%s; it ran under the %s", text, add_limit(scene, finding, tightest));
	else
		finding->summary = SAY(scene, "%s%s", text, add_machine(scene, finding));
}

static void explain_shortage(const struct scene *scene, struct finding *finding, const char *activity)
{
	struct limit limit = limit_reached(scene);
	if (activity == compacting) {
		finding->summary = "Memory is fragmented: waiting for the kernel to compact it";
		finding->advice =
			"Huge pages are the usual reason: see /sys/kernel/mm/transparent_hugepage/defrag.";
	} else if (limit.bytes) {
		finding->summary = SAY(scene, "Short of memory: the %s was reached %s time%s",
				       add_limit(scene, finding, limit), figure_count(limit.hits).text,
				       plural(limit.hits));
	} else if (activity == swapping_in) {
		finding->summary = SAY(scene, "Waiting for memory to come back from swap%s",
				       add_machine(scene, finding));
	} else {
		finding->summary = SAY(scene, "Short of memory%s", add_machine(scene, finding));
	}
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking activities = rank(scene, &finding->pieces, key_activity);
	if (scene->oom_victim)
		explain_kill(scene, finding);
	else
		explain_shortage(scene, finding, activities.items[0].key);
	add_activities(scene, finding, activities);
	add_amounts(scene, finding);
	finding_locate(scene, finding, &finding->pieces);
	finding->next = SAY(scene, "sonde heap %s", target_words(scene));
}

const struct cause cause_memory_pressure = {
	.name = "memory-pressure",
	.survey = survey,
	.claims = claims,
	.explain = explain,
	.is_fatal = is_fatal,
	.ordinary = true,
};
