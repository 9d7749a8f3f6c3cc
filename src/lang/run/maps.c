/* Makes the kernel's maps. */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "lang/run/runtime.h"
#include "source/ebpf/loader.h"

enum {
	/* A histogram takes an entry for each bucket in use, and stacks vary far more than other keys. */
	MANY_ENTRIES_FACTOR = 8
};

struct map_shape {
	const char *name;
	enum bpf_map_type type;
	uint32_t key_size, value_size, entries, flags;
};

static struct error *create(struct script *script, size_t index, struct map_shape shape)
{
	char name[BPF_OBJ_NAME_LEN];
	snprintf(name, sizeof name, *shape.name == '@' ? "AT_%s" : "%s", shape.name + (*shape.name == '@'));
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = shape.flags);
	int *fd = &script->maps.items[index];
	*fd = bpf_map_create(shape.type, name, shape.key_size, shape.value_size, shape.entries, &options);
	if (*fd == -ENOMEM || *fd == -E2BIG)
		return error_hint(error_new("the kernel has no room for %s, with %u entries", shape.name,
					    shape.entries),
				  "lower --map-keys or --string-size");
	return *fd < 0 ? loader_refusal(-*fd) : NULL;
}

static uint32_t map_capacity(const struct script *script, const struct script_map *map)
{
	if (map->key->kind == TYPE_VOID)
		return MAX(map->buckets.count, 1);
	return script->checked.settings.map_keys *
	       (map->buckets.count || type_names_code(map->key) ? MANY_ENTRIES_FACTOR : 1);
}

static struct error *create_own(struct script *script, const struct script_map *map)
{
	struct map_shape shape = { map->name, map->aggregate ? BPF_MAP_TYPE_PERCPU_HASH : BPF_MAP_TYPE_HASH,
				   map_key_size(map), map_value_size(map),
				   .entries = map_capacity(script, map) };
	if (map_is_counter(map)) {
		shape.type = BPF_MAP_TYPE_PERCPU_ARRAY;
		shape.key_size = sizeof(uint32_t);
	}
	return create(script, FIXED_MAPS + map->number, shape);
}

static struct error *create_globals(struct script *script)
{
	size_t counters = script->checked.maps.count + script->lowering.troubles.count;
	script->globals_size = sizeof *script->globals + counters * sizeof(uint64_t);
	TRY(create(script, MAP_GLOBALS,
		   (struct map_shape){ "globals", BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), script->globals_size,
				       1, BPF_F_MMAPABLE }));
	void *memory = mmap(NULL, script->globals_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    script->maps.items[MAP_GLOBALS], 0);
	if (memory == MAP_FAILED)
		return loader_refusal(errno);
	script->globals = memory;
	return NULL;
}

static struct error *create_hook_names(struct script *script)
{
	const hook_list *hooks = &script->checked.hooks;
	if (hooks->count == script->checked.programs.count)
		return NULL;
	TRY(create(script, MAP_HOOK_NAMES,
		   (struct map_shape){ "names", BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), HOOK_NAME_BYTES,
				       .entries = 2 * hooks->count }));
	for (uint32_t key = 0; key < 2 * hooks->count; key++) {
		const struct hook *hook = &hooks->items[key / 2];
		char name[HOOK_NAME_BYTES] = { 0 };
		snprintf(name, sizeof name, "%s", key % 2 && hook->function ? hook->function : hook->name);
		if (bpf_map_update_elem(script->maps.items[MAP_HOOK_NAMES], &key, name, BPF_ANY) != 0)
			return loader_refusal(errno);
	}
	return NULL;
}

/* Programs that are loaded already keep the earlier map. */
struct error *maps_create_frames(struct script *script)
{
	uint32_t size = 0;
	VEC_EACH(program, &script->lowered)
		size = MAX(size, program->frame_in_map ? program->frame_bytes : 0);
	fd_drop(&script->maps.items[MAP_FRAMES]);
	return size ? create(script, MAP_FRAMES,
			     (struct map_shape){ "frames", BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(uint32_t), size,
						 .entries = FRAMES_PER_CPU })
		    : NULL;
}

struct error *maps_create(struct script *script)
{
	while (script->maps.count < FIXED_MAPS + script->checked.maps.count)
		VEC_PUSH(&script->maps, -1);
	TRY(create_globals(script));
	TRY(create(script, MAP_RING,
		   (struct map_shape){ "events", BPF_MAP_TYPE_RINGBUF,
				       .entries = script->lowering.ring_bytes }));
	TRY(create_hook_names(script));
	VEC_EACH(map, &script->checked.maps)
		TRY(create_own(script, *map));
	return maps_create_frames(script);
}

struct live_map live_map_of(struct script *script, const struct script_map *map)
{
	return (struct live_map){ map, script->maps.items[FIXED_MAPS + map->number],
				  (uint64_t *)&script->globals->counters[map->number], &script->speller };
}
