/* Many tiny reads or writes. */
#include "analysis/cause.h"

enum {
	MANY = 1000,
	FEW = 8
};

/* Where both ends are in the tree, each tiny message also costs a wake-up. */
static bool wakes_for_tiny(const struct scene *scene, const struct moment *is)
{
	if (is->state != PIECE_RUNNABLE || !is->inside || !in_call_that(is, CALL_MOVES_DATA))
		return false;
	const struct call_total *tiny = map_find(
		&scene->timeline->calls, &(struct call_key){ is->object_name, is->call, OUTCOME_TINY, 0 });
	return tiny && tiny->count >= MANY;
}

/* No buffer helps with a file that is itself tiny. */
static bool is_tiny_file(const struct scene *scene, const struct moment *is)
{
	const struct call_total *tiny = map_find(
		&scene->timeline->calls, &(struct call_key){ is->object_name, is->call, OUTCOME_TINY, 0 });
	return is->object_kind == OBJECT_FILE && tiny && tiny->count <= FEW;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	return (is->outcome == OUTCOME_TINY && pays_for_call(scene, is) && !is_tiny_file(scene, is)) ||
	       wakes_for_tiny(scene, is);
}

static void explain(const struct scene *scene, struct finding *finding)
{
	uint32_t traits = 0;
	ranking kinds = rank(scene, &finding->pieces, key_call);
	VEC_EACH(call, &kinds)
		traits |= call->time >= finding->time / 20 ? syscall_traits(call->top->is.call) : 0;
	/* A stray sample on some other file should not bring that file's calls into the count. */
	ranking objects = rank(scene, &finding->pieces, key_object);
	bool few = objects.count && objects.items[0].time >= finding->time / 10;
	SCOPED(vec_drop) piece_list counted = { 0 };
	VEC_EACH(object, &objects) {
		if (!few || object->time < objects.items[0].time / 20)
			break;
		piece_list pieces = pieces_with(scene, &finding->pieces, key_object, object->key);
		VEC_EACH(piece, &pieces)
			VEC_PUSH(&counted, *piece);
	}
	struct call_total calls = calls_like(scene, few ? &counted : &finding->pieces, few);
	uint64_t mean = (calls.bytes + calls.count / 2) / MAX(calls.count, 1);
	bool uniform = calls.bytes == mean * calls.count && !scene_is_inferred(scene);
	const char *size = calls.count ? SAY(scene, "%s%s", uniform ? "" : "about ", figure_bytes(mean).text)
				       : "under 1 KiB";

	finding->summary = SAY(scene, "Tiny %s: %s calls of %s%s%s",
			       !(traits & CALL_WRITES)  ? "reads"
			       : !(traits & CALL_READS) ? "writes"
							: "reads and writes",
			       finding_count(scene, finding, "calls", calls.count), size,
			       objects.count ? " on " : "", objects.count ? list_keys(scene, objects) : "");
	fact_text(finding, "file", objects.count ? objects.items[0].key : NULL);
	finding_count(scene, finding, "mean_bytes", mean);
	finding_locate(scene, finding, &finding->pieces);
	finding_split_flood(scene, finding);
	/* A reply cannot wait in a buffer for the next request. */
	bool converses = objects.count && objects.items[0].top->is.object_kind == OBJECT_SOCKET &&
			 (objects.items[0].top->is.object_flags & OBJECT_ACCEPTED ||
			  (traits & CALL_READS && traits & CALL_WRITES));
	finding->advice = converses ? "Put more in each message: send several requests at once, and each "
				      "reply in one write."
				    : "Use a buffer of 64 KiB or more.";
	finding->next = next_calls(scene);
}

const struct cause cause_small_io = {
	.name = "small-io",
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
