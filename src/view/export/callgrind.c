/* Any profile in the callgrind format. A profile does not know how often a call was made, so each is 1. */
#include <ctype.h>
#include <inttypes.h>

#include "out/text.h"
#include "view/callgrind_names.h"
#include "view/export/export.h"
#include "view/wording.h"

/* A line's own cost, or with `callee` that of a call on it. */
struct place {
	const struct function *function, *callee;
	uint64_t line;
};

struct sum {
	uint64_t weight;
	const struct cost *counted; /* The last stack, which counts once however often it has the call. */
};

struct entry {
	struct place place;
	uint64_t weight;
};

static int by_function(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	int order = strcmp(a->function->name, b->function->name);
	order = order ? order : COMPARE(a->function->id, b->function->id);
	return order ? order : COMPARE(a->line, b->line);
}

/* Returns the total. `files` gets one for each function, since readers take a file and a name for a function.
 */
static uint64_t sum_places(const struct export *export, struct map *sums, struct map *files)
{
	SCOPED(vec_drop) export_frame_list frames = { 0 };
	uint64_t total = 0;
	MAP_EACH(struct cost, cost, &export->profile->costs) {
		const struct profile_key *key = map_key_of(&export->profile->costs, cost);
		if (!export_takes(export, key))
			continue;
		total += cost->weight;
		export_frames(export, key, &frames);
		VEC_EACH(at, &frames) {
			const struct frame *frame = *at;
			const char **file = map_put(files, &frame->function, NULL);
			*file = *file ? *file : frame->file;
			struct place place = { frame->function,
					       at == VEC_LAST(&frames) ? NULL : at[1]->function,
					       .line = frame->file == *file ? frame->line : 0 };
			struct sum *sum = map_put(sums, &place, NULL);
			if (sum->counted != cost && place.callee != place.function)
				*sum = (struct sum){ sum->weight + cost->weight, cost };
		}
	}
	return total;
}

static void put_header(FILE *out, const struct export *export, uint64_t total)
{
	SCOPED(buffer_free) struct buffer target = { 0 };
	word_target(&target, recording_run(export->profile->rec));
	fputs("# callgrind format\nversion: 1\ncreator: sonde-" SONDE_VERSION "\ncmd: ", out);
	text_put(out, buffer_text(&target));
	fputs("\ndesc: Calls: not counted\npositions: line\nevents: ", out);
	for (const char *c = section_is_time(export->section) ? "ns" : export->section.counter; *c; c++)
		fputc(isalnum((unsigned char)*c) ? *c : '_', out);
	fprintf(out, "\nsummary: %" PRIu64 "\n", total);
}

/* `keys` are those of the object, the file and the function. */
static void put_function(FILE *out, const char *const keys[3], struct name_numbers *numbers,
			 const struct map *files, const struct function *function)
{
	const char *path = function->module->path, *file = *(const char **)map_find(files, &function);
	callgrind_put_name(out, keys[0], &numbers->objects, function->module, *path ? path : NULL);
	callgrind_put_name(out, keys[1], &numbers->files, file, file);
	callgrind_put_name(out, keys[2], &numbers->functions, function, function->name);
}

struct error *export_callgrind(FILE *out, const struct export *export)
{
	SCOPED(map_free) struct map sums = MAP_OF(struct place, struct sum);
	SCOPED(map_free) struct map files = MAP_OF(void *, const char *);
	SCOPED(vec_drop) VEC(struct entry) entries = { 0 };
	SCOPED(name_numbers_free) struct name_numbers numbers = name_numbers_new();
	uint64_t total = sum_places(export, &sums, &files);
	MAP_EACH(struct sum, sum, &sums)
		if (sum->weight)
			VEC_PUSH(&entries, { *(const struct place *)map_key_of(&sums, sum), sum->weight });
	VEC_SORT(&entries, by_function);

	put_header(out, export, total);
	VEC_EACH(entry, &entries) {
		const struct function *function = entry->place.function, *callee = entry->place.callee;
		if (entry == entries.items || entry[-1].place.function != function)
			put_function(out, (const char *[]){ "\nob", "fl", "fn" }, &numbers, &files, function);
		if (callee) {
			put_function(out, (const char *[]){ "cob", "cfi", "cfn" }, &numbers, &files, callee);
			fputs("calls=1 0\n", out);
		}
		fprintf(out, "%" PRIu64 " %" PRIu64 "\n", entry->place.line, entry->weight);
	}
	fprintf(out, "\ntotals: %" PRIu64 "\n", total);
	return NULL;
}
