#include "lang/run/snapshot.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

enum {
	BATCH = 512
};

struct reading {
	const struct live_map *live;
	struct map_snapshot *out;
	struct map rows; /* The hash of a key to its row's number */
	bool merges;
	struct buffer text;
};

typedef void entry_visitor(struct reading *reading, const uint8_t *key, const uint8_t *values);

static size_t copies_of(const struct script_map *map)
{
	return map->aggregate ? libbpf_num_possible_cpus() : 1;
}

static struct error *each_entry(struct reading *reading, bool emptying, entry_visitor *visit)
{
	const struct live_map *live = reading->live;
	size_t key_size = map_key_size(live->map),
	       value_size = map_value_size(live->map) * copies_of(live->map);
	SCOPED(memory_drop) uint8_t *keys = xcalloc(BATCH, key_size);
	SCOPED(memory_drop) uint8_t *values = xcalloc(BATCH, value_size);
	uint64_t position = 0;
	for (void *from = NULL;; from = &position) {
		uint32_t count = BATCH;
		int result = (emptying && !map_is_counter(live->map) ? bpf_map_lookup_and_delete_batch
								     : bpf_map_lookup_batch)(
			live->fd, from, &position, keys, values, &count, NULL);
		if (result && result != -ENOENT)
			return error_errno(-result, "cannot read %s", live->map->name);
		for (size_t i = 0; visit && i < count; i++)
			visit(reading, keys + i * key_size, values + i * value_size);
		if (result)
			return NULL;
	}
}

/* One stack has an id in each process, so keys that read the same share a row where their values can be
 * added. */
static struct map_row *row_for(struct reading *reading, const uint8_t *bytes)
{
	const struct script_map *map = reading->live->map;
	struct map_snapshot *out = reading->out;
	struct datum key = { map->key, bytes, reading->live->speller };
	struct bytes identity = { bytes, type_room(map->key) };
	if (reading->merges) {
		reading->text.size = 0;
		datum_spell_key(key, "\n", &reading->text);
		identity = buffer_bytes(&reading->text);
	}
	bool fresh;
	size_t *number =
		map_put(&reading->rows,
			&(uint64_t){ identity.size ? hash_bytes(identity.data, identity.size) : 0 }, &fresh);
	if (fresh) {
		*number = out->rows.count;
		key.bytes = arena_copy(&out->arena, bytes, map_key_size(map));
		VEC_PUSH(&out->rows,
			 { key,
			   { map->value, arena_alloc(&out->arena, type_room(map->value)), key.speller },
			   .buckets = arena_alloc(&out->arena, map->buckets.count * sizeof(uint64_t)) });
	}
	return &out->rows.items[*number];
}

static int compare_words(const struct type *type, uint64_t a, uint64_t b)
{
	return type->is_signed ? COMPARE((int64_t)a, (int64_t)b) : COMPARE(a, b);
}

static void add_tally(const struct script_map *map, struct map_tally *total, struct map_tally part)
{
	int wanted = map->aggregate == AGGREGATE_MINIMUM ? -1 : map->aggregate == AGGREGATE_MAXIMUM;
	if (!wanted)
		total->value += part.value;
	else if (part.count &&
		 (!total->count || compare_words(map->value, part.value, total->value) == wanted))
		total->value = part.value;
	total->count += part.count;
}

static void add_entry(struct reading *reading, const uint8_t *key, const uint8_t *values)
{
	const struct script_map *map = reading->live->map;
	struct map_row *row = row_for(reading, key);
	size_t size = map_value_size(map);
	if (!map->aggregate && map->stored) {
		memcpy((void *)row->value.bytes, values, size);
		return;
	}
	uint64_t bucket = 0;
	if (map->buckets.count)
		memcpy(&bucket, key + type_room(map->key), sizeof bucket);
	for (size_t cpu = 0; cpu < copies_of(map); cpu++) {
		struct map_tally part = { 0 };
		memcpy(&part, values + cpu * size, size);
		add_tally(map, &row->tally, part);
		if (bucket < map->buckets.count)
			row->buckets[bucket] += part.count;
	}
}

static uint64_t quotient(const struct type *type, uint64_t dividend, uint64_t divisor)
{
	if (!divisor || !type->is_signed || (int64_t)dividend >= 0)
		return divisor ? dividend / divisor : 0;
	return -(-dividend / divisor);
}

static void set_value(struct map_row *row, uint64_t word)
{
	memcpy((void *)row->value.bytes, &word, sizeof word);
}

static void conclude_row(const struct script_map *map, struct map_row *row)
{
	if (map->aggregate == AGGREGATE_AVERAGE || map->aggregate == AGGREGATE_STATS)
		set_value(row, quotient(map->value, row->tally.value, row->tally.count));
	else if (map->aggregate && map_value_size(map) == sizeof(struct map_tally))
		set_value(row, row->tally.value);
	else if (map->aggregate || !map->stored)
		set_value(row, row->tally.count);
}

static int compare_data(struct datum a, struct datum b)
{
	if (type_is_word(a.type))
		return compare_words(a.type, datum_word(a), datum_word(b));
	if (a.type->kind != TYPE_TUPLE)
		return memcmp(a.bytes, b.bytes, a.type->size);
	int order = 0;
	for (size_t i = 0; !order && i < a.type->count; i++)
		order = compare_data(datum_part(a, i, NULL), datum_part(b, i, NULL));
	return order;
}

static int compare_rows(const void *left, const void *right)
{
	const struct map_row *a = left, *b = right;
	int order = a->value.type->kind == TYPE_INTEGER ? compare_data(a->value, b->value) : 0;
	return order ? order : compare_data(a->key, b->key);
}

struct error *map_snapshot_take(const struct live_map *live, bool emptying, struct map_snapshot *out)
{
	const struct script_map *map = out->map = live->map;
	struct reading reading = { live, out, MAP_OF(uint64_t, size_t),
				   .merges = type_names_code(map->key) && (map->aggregate || !map->stored) };
	struct error *err = each_entry(&reading, emptying, add_entry);
	map_free(&reading.rows);
	buffer_free(&reading.text);
	VEC_EACH(row, &out->rows) {
		row->tally.count -= *live->cleared;
		if (emptying && map_is_counter(map))
			*live->cleared += row->tally.count;
		conclude_row(map, row);
	}
	VEC_SORT(&out->rows, compare_rows);
	return err;
}

void map_snapshot_trim(struct map_snapshot *snapshot, uint64_t top, uint64_t divisor)
{
	const struct script_map *map = snapshot->map;
	if (top && top < snapshot->rows.count) {
		memmove(snapshot->rows.items, snapshot->rows.items + snapshot->rows.count - top,
			top * sizeof(struct map_row));
		snapshot->rows.count = top;
	}
	if (!divisor || map->value->kind != TYPE_INTEGER)
		return;
	VEC_EACH(row, &snapshot->rows) {
		set_value(row, quotient(map->value, datum_word(row->value), divisor));
		for (size_t i = 0; i < map->buckets.count; i++)
			row->buckets[i] /= divisor;
	}
}

void map_snapshot_free(struct map_snapshot *snapshot)
{
	VEC_FREE(&snapshot->rows);
	arena_free(&snapshot->arena);
}

struct error *live_map_clear(const struct live_map *live)
{
	SCOPED(map_snapshot_free) struct map_snapshot dropped = { 0 };
	if (map_is_counter(live->map))
		return map_snapshot_take(live, true, &dropped);
	return each_entry(&(struct reading){ .live = live }, true, NULL);
}

static void zero_entry(struct reading *reading, const uint8_t *key, const uint8_t *values)
{
	const struct script_map *map = reading->live->map;
	memset((void *)values, 0, map_value_size(map) * copies_of(map));
	bpf_map_update_elem(reading->live->fd, key, values, BPF_EXIST);
}

struct error *live_map_zero(const struct live_map *live)
{
	return map_is_counter(live->map) ? live_map_clear(live)
					 : each_entry(&(struct reading){ .live = live }, false, zero_entry);
}

struct bucket_range bucket_range(const struct script_map *map, uint32_t bucket)
{
	const struct buckets *buckets = &map->buckets;
	uint64_t index = bucket - 1;
	if (map->aggregate == AGGREGATE_LHIST) {
		int64_t low = MIN(buckets->low + (int64_t)index * buckets->step, buckets->high);
		return (struct bucket_range){ low, MIN(buckets->step, buckets->high - low) };
	}
	uint64_t shift = MAX(index >> buckets->bits, 1) - 1;
	return (struct bucket_range){ (int64_t)((index - (shift << buckets->bits)) << shift), 1ULL << shift };
}

void row_used_buckets(const struct script_map *map, const struct map_row *row, uint32_t *first, uint32_t *end)
{
	for (*end = map->buckets.count; *end && !row->buckets[*end - 1];)
		--*end;
	for (*first = 0; *first < *end && !row->buckets[*first];)
		++*first;
}
