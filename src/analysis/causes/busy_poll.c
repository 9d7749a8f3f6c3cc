/* Asking again and again for what is not ready. */
#include <errno.h>
#include <sys/syscall.h>

#include "analysis/cause.h"

/* Reading a file to its end also gives nothing, once. Only a descriptor that mostly does is being polled. */
static bool mostly_empty(const struct scene *scene, const struct moment *is)
{
	uint64_t counts[OUTCOME_FAILED] = { 0 };
	for (unsigned outcome = OUTCOME_DONE; outcome < OUTCOME_FAILED; outcome++) {
		const struct call_total *total = map_find(
			&scene->timeline->calls, &(struct call_key){ is->object_name, is->call, outcome, 0 });
		counts[outcome] = total ? total->count : 0;
	}
	return counts[OUTCOME_NOTHING] > 2 * (counts[OUTCOME_DONE] + counts[OUTCOME_TINY]) + 100;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	if (!pays_for_call(scene, is))
		return false;
	if (is->outcome == OUTCOME_NOTHING)
		return !(syscall_traits(is->call) & CALL_MOVES_DATA) || mostly_empty(scene, is);
	return is->call == SYS_sched_yield || is->error == EAGAIN || is->error == EINPROGRESS ||
	       is->error == EALREADY || is->error == ENOMSG;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct call_total calls = calls_like(scene, &finding->pieces, false);
	ranking kinds = rank(scene, &finding->pieces, key_call);
	piece_list pieces = pieces_with(scene, &finding->pieces, key_call, kinds.items[0].key);
	ranking objects = rank(scene, &pieces, key_object);
	const struct piece *top = objects.count ? objects.items[0].top : kinds.items[0].top;
	const char *answer = top->is.error ? SAY(scene, " gave %s", errno_label(top->is.error))
			     : top->is.call == SYS_sched_yield ? ""
							       : " found nothing ready";

	finding->summary =
		SAY(scene, "Spinning instead of waiting: %s calls of %s%s%s%s",
		    finding_count(scene, finding, "calls", calls.count), list_keys(scene, kinds),
		    objects.count ? " on " : "", objects.count ? list_keys(scene, objects) : "", answer);
	fact_text(finding, "call", kinds.items[0].key);
	fact_text(finding, "descriptor", top->is.object_name);
	if (top->fd >= 0)
		fact_count(finding, "fd", top->fd);
	fact_text(finding, "errno", top->is.error ? errno_label(top->is.error) : NULL);
	finding_locate(scene, finding, &finding->pieces);
	finding->advice = "Block until it is ready: use a blocking call, or give the call a time-out.";
	finding->next = next_calls(scene);
}

const struct cause cause_busy_poll = {
	.name = "busy-poll",
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
