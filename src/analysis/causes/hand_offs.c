/* Threads wake each other, or clients wake a service, so often that the wake-ups themselves take the time. */
#include "analysis/cause.h"

static bool is_for_client(const struct scene *scene, const struct moment *is)
{
	return scene->path->of_service && is->object_kind == OBJECT_SOCKET &&
	       is->object_flags & OBJECT_ACCEPTED;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	return is->state == PIECE_RUNNABLE && (is->inside || is_for_client(scene, is));
}

static void explain(const struct scene *scene, struct finding *finding)
{
	uint64_t count = 0;
	VEC_EACH(piece, &finding->pieces)
		count += (*piece)->count;
	ranking objects = rank(scene, &finding->pieces, key_object);
	finding->summary =
		SAY(scene, "Passing work back and forth: %s wake-ups of %s each%s%s",
		    finding_count(scene, finding, "wake_ups", count),
		    figure_duration(finding->time / MAX(count, 1)).text, objects.count ? ", through " : "",
		    objects.count ? list_keys(scene, objects) : "");
	fact_text(finding, "object", objects.count ? objects.items[0].key : NULL);
	finding_locate(scene, finding, &finding->pieces);
	finding->advice = is_for_client(scene, &total_of(scene, &finding->pieces).top->is)
				  ? "Have the clients send several requests at once."
				  : "Pass more work each time, so that the threads take turns less often.";
	finding->next = next_reading(scene, "report --wall --sort tid");
}

const struct cause cause_hand_offs = {
	.name = "hand-offs",
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
