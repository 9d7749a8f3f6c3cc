#include "view/bpf.h"

/* Opens a line, up to the place for its "data". */
static struct json begin_line(struct presenter *presenter, const char *type)
{
	struct json json = { .out = view_of(presenter)->out };
	json_object(&json, NULL);
	json_string(&json, "type", type);
	return json;
}

static void show_number(struct presenter *presenter, const char *type, const char *name, uint64_t number)
{
	struct json json = begin_line(presenter, type);
	json_object(&json, "data");
	json_uint(&json, name, number);
	json_object_end(&json);
	json_object_end(&json);
}

static void show_attached(struct presenter *presenter, size_t probes)
{
	if (!view_of(presenter)->quiet)
		show_number(presenter, "attached_probes", "probes", probes);
}

static void show_lost(struct presenter *presenter, uint64_t events)
{
	show_number(presenter, "lost_events", "events", events);
}

static void show_text(struct presenter *presenter, enum action_kind kind, struct bytes text)
{
	static const char *const types[] = { [ACTION_PRINTF] = "printf",
					     [ACTION_CAT] = "cat",
					     [ACTION_SYSTEM] = "syscall",
					     [ACTION_TIME] = "time",
					     [ACTION_JOIN] = "join" };
	struct buffer *spelled = &view_of(presenter)->text;
	spelled->size = 0;
	for (size_t at = 0; at <= text.size; at += strlen((const char *)text.data + at) + 1)
		buffer_printf(spelled, at ? "\\x00%s" : "%s", text.data + at);
	struct json json = begin_line(presenter, types[kind]);
	json_string(&json, "data", buffer_text(spelled));
	json_object_end(&json);
}

static void put_word(struct json *json, const char *key, uint64_t word, bool is_signed)
{
	if (is_signed)
		json_int(json, key, (int64_t)word);
	else
		json_uint(json, key, word);
}

static void put_parts(struct json *json, struct datum datum)
{
	for (uint64_t i = 0, room; i < datum.type->count; i++) {
		struct datum part = datum_part(datum, i, &room);
		const char *name = datum.type->kind == TYPE_STRUCT ? datum.type->fields[i].name : NULL;
		if (name || datum.type->kind != TYPE_STRUCT)
			datum_json(json, name, part);
		else if (part.type->kind == TYPE_STRUCT)
			put_parts(json, part);
	}
}

void datum_json(struct json *json, const char *key, struct datum datum)
{
	const struct type *type = datum.type;
	if (type_is_number(type)) {
		put_word(json, key, datum_word(datum), type->is_signed);
	} else if (type->kind >= TYPE_TUPLE && !type_is_chars(type)) {
		(type->kind == TYPE_STRUCT ? json_object : json_array)(json, key);
		put_parts(json, datum);
		(type->kind == TYPE_STRUCT ? json_object_end : json_array_end)(json);
	} else {
		SCOPED(buffer_free) struct buffer text = { 0 };
		datum_spell(datum, &text);
		json_string(json, key, buffer_text(&text));
	}
}

static void show_value(struct presenter *presenter, struct datum value)
{
	struct json json = begin_line(presenter, "value");
	datum_json(&json, "data", value);
	json_object_end(&json);
}

static void put_histogram(struct json *json, const char *key, const struct script_map *map,
			  const struct map_row *row)
{
	uint32_t first, end;
	row_used_buckets(map, row, &first, &end);
	json_array(json, key);
	for (uint32_t i = first; i < end; i++) {
		struct bucket_range range = bucket_range(map, MAX(i, 1));
		json_object(json, NULL);
		if (i)
			json_int(json, "min", range.low);
		if (range.width)
			json_int(json, "max", (int64_t)(range.low + (i ? range.width : 0) - 1));
		json_uint(json, "count", row->buckets[i]);
		json_object_end(json);
	}
	json_array_end(json);
}

static void put_row(struct json *json, const char *key, const struct script_map *map,
		    const struct map_row *row)
{
	if (map->buckets.count)
		return put_histogram(json, key, map, row);
	if (map->aggregate != AGGREGATE_STATS)
		return datum_json(json, key, row->value);
	json_object(json, key);
	json_uint(json, "count", row->tally.count);
	datum_json(json, "average", row->value);
	put_word(json, "total", row->tally.value, map->value->is_signed);
	json_object_end(json);
}

static void show_map(struct presenter *presenter, const struct map_snapshot *snapshot)
{
	const struct script_map *map = snapshot->map;
	if (!snapshot->rows.count)
		return;
	bool averages = map->aggregate == AGGREGATE_AVERAGE || map->aggregate == AGGREGATE_STATS;
	bool keyed = map->key->kind != TYPE_VOID;
	struct json json = begin_line(presenter, map->buckets.count ? "hist" : averages ? "stats" : "map");
	struct buffer *key = &view_of(presenter)->text;
	json_object(&json, "data");
	if (keyed)
		json_object(&json, map->name);
	VEC_EACH(row, &snapshot->rows) {
		key->size = 0;
		datum_spell_key(row->key, ",", key);
		put_row(&json, keyed ? buffer_text(key) : map->name, map, row);
	}
	while (json.depth)
		json_object_end(&json);
}

void script_view_json(struct script_view *view, const struct output *out)
{
	script_view_text(view, out);
	view->presenter = (struct presenter){ false,    show_attached, show_text, show_value,
					      show_map, NULL,          show_lost, view->presenter.flush };
}
