/* What the causes about waiting for something outside the tree share. */
#include "analysis/cause.h"

struct outside_wait finding_outside(const struct scene *scene, struct finding *finding,
				    const char *object_key, const char *other_key)
{
	ranking objects = rank(scene, &finding->pieces, key_object);
	/* Where no one object stands out, as with a connection for each request, speak of them all. */
	bool one = objects.count && objects.items[0].time >= finding->time / 2;
	piece_list pieces = one ? pieces_with(scene, &finding->pieces, key_object, objects.items[0].key)
				: finding->pieces;
	struct ranked waits = total_of(scene, &pieces);
	struct outside_wait wait = {
		.is = &waits.top->is,
		.object = one ? short_name(objects.items[0].key) : list_keys(scene, objects),
	};
	fact_text(finding, object_key, objects.count ? objects.items[0].key : NULL);
	fact_text(finding, "call", call_label(scene, wait.is->call));
	wait.waits = finding_waits(scene, finding, &waits);
	wait.other = finding_other(scene, finding, &pieces, other_key);
	finding_locate(scene, finding, &pieces);
	finding->next = wait.other ? next_other(scene, &pieces) : next_reading(scene, "report --off-cpu");
	return wait;
}

const char *next_other(const struct scene *scene, const piece_list *pieces)
{
	ranking others = rank(scene, pieces, key_other);
	if (!others.count || others.items[0].top->is.other_pid == UINT32_MAX)
		return next_reading(scene, "report --off-cpu");
	return SAY(scene, "sonde why -p %u --duration 5", others.items[0].top->is.other_pid);
}

/* Of many small files, none is worth naming; the folder that has most of them is. */
static const char *name_files(const struct scene *scene, ranking files)
{
	enum {
		MANY_FILES = 20
	};
	uint64_t time = 0;
	VEC_EACH(file, &files)
		time += file->time;
	if (files.count < MANY_FILES || files.items[0].time >= time / 10)
		return list_keys(scene, files);
	const char *path = files.items[files.count / 2].key;
	for (size_t length = strlen(path); length > 1; length--) {
		uint64_t within = 0;
		if (path[length] != '/')
			continue;
		VEC_EACH(file, &files)
			within += strncmp(file->key, path, length + 1) == 0 ? file->time : 0;
		if (within >= time / 4 * 3)
			return SAY(scene, "many files in %.*s", (int)length, path);
	}
	return "many files";
}

static const void *key_outside_calls(const struct piece *piece)
{
	return piece->is.in_call ? NULL : "";
}

struct storage_wait finding_storage(const struct scene *scene, struct finding *finding)
{
	ranking kinds = rank(scene, &finding->pieces, key_current_call);
	bool in_calls = kinds.count && kinds.items[0].time >= finding->time / 3;
	piece_list pieces =
		in_calls ? pieces_with(scene, &finding->pieces, key_current_call, kinds.items[0].key)
			 : pieces_with(scene, &finding->pieces, key_outside_calls, "");
	if (!pieces.count)
		pieces = finding->pieces;
	struct ranked all = total_of(scene, &pieces);
	ranking files = rank(scene, &pieces, key_object);
	struct storage_wait wait = { .is = in_calls ? &kinds.items[0].top->is : &all.top->is };

	uint64_t count = in_calls ? 0 : all.waits, time = in_calls ? kinds.items[0].time : all.time;
	SCOPED(map_free) struct map waited_on = MAP_OF(const char *, bool);
	VEC_EACH(file, &files)
		map_put(&waited_on, &file->key, NULL);
	MAP_EACH(struct call_total, total, &scene->timeline->calls)
		if (in_calls && total->key.call == wait.is->call &&
		    (!total->key.object || map_find(&waited_on, &total->key.object)))
			count += total->count;
	bool by_waits = in_calls && scene_is_inferred(scene);
	count = by_waits ? kinds.items[0].waits : count;
	const char *what = in_calls ? SAY(scene, by_waits ? "wait%s in %s" : "call%s of %s", plural(count),
					  (const char *)kinds.items[0].key)
				    : SAY(scene, "page fault%s", plural(count));
	wait.calls = SAY(scene, "%s %s%s%s, %s each",
			 finding_count(scene, finding, by_waits ? "waits" : "count", count), what,
			 files.count ? " on " : "", files.count ? name_files(scene, files) : "",
			 figure_duration(time / MAX(count, 1)).text);

	fact_text(finding, "file", files.count ? files.items[0].key : NULL);
	fact_text(finding, "call", in_calls ? kinds.items[0].key : NULL);
	fact_seconds(finding, "mean_seconds", time / MAX(count, 1));
	fact_seconds(finding, "longest_seconds", all.longest);
	finding_locate(scene, finding, &pieces);
	finding->next = next_reading(scene, "report --wall");
	return wait;
}
