/* Waiting for Python's global interpreter lock while its holder computes. A holder that waits in its turn
 * gives the time to the cause of that wait. */
#include "model/gil.h"
#include "analysis/cause.h"

static bool is_held_up(const struct moment *is)
{
	return is_gil(is->held_lock) && is_running(is);
}

/* In the lock's own calls, or waiting with no holder in sight. */
static bool is_handing_over(const struct moment *is)
{
	return is->in_call && is_gil(is->object_name);
}

struct function_time {
	uint64_t holding_up, all;
};

static void survey(struct scene *scene)
{
	scene->gil_holders = MAP_OF(const void *, struct function_time);
	VEC_EACH(piece, &scene->path->pieces) {
		const void *function = key_own_function(piece);
		if (!function || !is_running(&piece->is) || !piece->is.stack->folded)
			continue;
		struct function_time *time = map_put(&scene->gil_holders, &function, NULL);
		time->all += piece->time;
		time->holding_up += is_held_up(&piece->is) ? piece->time : 0;
	}
}

/* Where threads take turns in one function, the path's own turns are part of the same queue. */
static bool takes_turns(const struct scene *scene, const struct moment *is)
{
	const struct stack *own =
		is_running(is) && is->stack && is->stack->folded ? stack_own_part(is->stack) : NULL;
	const struct function_time *time = own ? map_find(&scene->gil_holders, &own->frame->function) : NULL;
	return time && time->holding_up > time->all / 4;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	return is_held_up(is) || is_handing_over(is) || takes_turns(scene, is);
}

static const void *key_holding(const struct piece *piece)
{
	return is_held_up(&piece->is) ? "" : NULL;
}

/* Where the path waited, if it did. */
static const struct stack *waiter_of(const struct piece *piece)
{
	if (is_gil(piece->is.held_lock))
		return piece->is.lock_waiter;
	return is_handing_over(&piece->is) ? piece->is.stack : NULL;
}

static const void *key_waiting(const struct piece *piece)
{
	return is_held_up(&piece->is) || is_handing_over(&piece->is) ? "" : NULL;
}

static const void *key_waiter(const struct piece *piece)
{
	const struct stack *own = stack_own_part(waiter_of(piece));
	return own ? own->frame->function : NULL;
}

static void describe_waiter(const struct scene *scene, struct finding *finding, const piece_list *waiting)
{
	ranking waiters = rank(scene, waiting, key_waiter);
	if (!waiters.count)
		return;
	const char *place = place_label(scene, waiter_of(waiters.items[0].top));
	fact_text(finding, "waiter_function", place);
	VEC_PUSH(&finding->details,
		 SAY(scene, "%s waited for it for %s", place, figure_duration(waiters.items[0].time).text));
}

static void explain(const struct scene *scene, struct finding *finding)
{
	piece_list waiting = pieces_with(scene, &finding->pieces, key_waiting, ""),
		   holding = pieces_with(scene, &finding->pieces, key_holding, "");
	const uint64_t waited = total_of(scene, &waiting).time, held = total_of(scene, &holding).time;
	const bool has_holder = held >= waited / 2 && holding.count;

	finding->summary = SAY(scene, "Python's threads take turns: %s waiting for the GIL",
			       figure_duration(waited).text);
	if (finding->time - waited >= finding->time / 10)
		finding->summary = SAY(scene, "%s, and %s holding it in the same code", finding->summary,
				       figure_duration(finding->time - waited).text);
	fact_text(finding, "lock", OBJECT_NAME_GIL);
	fact_seconds(finding, "waiting_seconds", waited);
	finding_locate(scene, finding, has_holder ? &holding : &finding->pieces);
	describe_waiter(scene, finding, &waiting);
	const char *holder = has_holder ? place_label(scene, finding->stack) : NULL;
	fact_text(finding, "holder_function", holder);
	if (holder)
		VEC_PUSH(&finding->details, SAY(scene, "Meanwhile it was held mostly by %s", holder));
	finding->advice = holder ? "Only one thread runs Python at a time: move that work to processes, or "
				   "to code that "
				   "releases the GIL."
				 : "The GIL changes hands at every call that may block: use fewer threads, "
				   "or fewer such "
				   "calls.";
	finding->next = next_reading(scene, "report --sort tid,symbol");
}

const struct cause cause_gil = {
	.name = "gil",
	.survey = survey,
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
