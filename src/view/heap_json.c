#include <sys/wait.h>

#include "base/clock.h"
#include "view/heap.h"
#include "view/script.h"

static const char *const pool_keys[HEAP_POOLS] = { [POOL_BLOCKS] = "heap", [POOL_MAPPINGS] = "mmap" };

static void put_figures(struct json *json, const struct heap_figures *figures, enum heap_pool pool)
{
	static const char *const keys[HEAP_MEASURES] = {
		[HEAP_BYTES] = "bytes",
		[HEAP_CALLS] = "calls",
		[HEAP_SHORT_LIVED] = "short_lived",
		[HEAP_PEAK] = "peak_bytes",
		[HEAP_UNFREED_BYTES] = "unfreed_bytes",
		[HEAP_UNFREED] = "unfreed_blocks",
	};
	for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++)
		if (measure != HEAP_SHORT_LIVED || pool == POOL_BLOCKS)
			json_uint(json, keys[measure], figures->of[measure]);
}

static void put_stack(struct json *json, const struct heap_group *group, enum heap_pool pool)
{
	json_object(json, NULL);
	put_figures(json, &group->figures, pool);
	json_bool(json, "cut", !group->stack || group->stack->cut);
	json_array(json, "stack");
	STACK_EACH(level, group->stack)
		if (!(level->frame->function->flags & FUNCTION_CUT_MARK))
			frame_put_json(json, level->frame);
	json_array_end(json);
	json_object_end(json);
}

/* Each stack that is among the first by any measure. */
static void put_stacks(struct json *json, const struct heap_profile *profile, enum heap_pool pool, size_t top)
{
	SCOPED(vec_drop) heap_group_list groups = heap_profile_groups(profile, pool, 0);
	SCOPED(map_free) struct map written = MAP_OF(const struct stack *, bool);
	json_uint(json, "stack_count", groups.count);
	json_array(json, "stacks");
	for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++) {
		size_t count = heap_groups_sort(&groups, measure);
		for (size_t i = 0; i < count && (!top || i < top); i++) {
			bool fresh;
			map_put(&written, &groups.items[i].stack, &fresh);
			if (fresh)
				put_stack(json, &groups.items[i], pool);
		}
	}
	json_array_end(json);
}

static void put_process(struct json *json, const struct heap_process *process)
{
	json_object(json, NULL);
	json_uint(json, "pid", process->pid);
	json_string(json, "comm", process->comm);
	for (enum heap_pool pool = 0; pool < HEAP_POOLS; pool++) {
		json_object(json, pool_keys[pool]);
		put_figures(json, &process->pools[pool], pool);
		json_object_end(json);
	}
	json_object_end(json);
}

void heap_write_json(FILE *out, const struct heap_profile *profile, size_t top)
{
	const struct run_info *run = recording_run(profile->rec);
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_strings(&json, "command", run->command, run->command_count);
	json_number(&json, "wall_seconds", seconds_of(recording_health(profile->rec)->end - run->start));
	json_bool(&json, "exact", run->flags & RUN_EXACT && !recording_health(profile->rec)->losses.count);
	json_bool(&json, "attached", run->flags & RUN_ATTACHED);
	json_bool(&json, "exited", profile->exited);
	json_uint(&json, "signal", WIFSIGNALED(profile->wait_status) ? WTERMSIG(profile->wait_status) : 0);
	json_uint(&json, "cut_calls", profile->cut_calls);
	for (enum heap_pool pool = 0; pool < HEAP_POOLS; pool++) {
		json_object(&json, pool_keys[pool]);
		put_figures(&json, &profile->totals[pool], pool);
		put_stacks(&json, profile, pool, top);
		json_object_end(&json);
	}
	json_array(&json, "processes");
	VEC_EACH(process, &profile->processes)
		put_process(&json, process);
	json_array_end(&json);
	json_strings(&json, "warnings", profile->warnings.items, profile->warnings.count);
	json_object_end(&json);
}
