/* Computing: whatever running no other cause claims. */
#include "analysis/cause.h"

enum {
	SAMPLES_LEAST = 10,
	SPOTS_LISTED = 5,
	SPOTS_SHOWN = 3
};

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_running(is);
}

/* Time in the kernel or in libc belongs to the user's function that asked for it. */
static const void *key_spot(const struct piece *piece)
{
	const void *own = key_own_function(piece);
	const struct stack *user = stack_user_part(piece->is.stack);
	return own ? own : user ? user->frame->function : NULL;
}

/* What really ran: a function, or a system call. */
static const void *key_leaf(const struct piece *piece)
{
	if (piece->is.in_call)
		return key_call(piece);
	const struct stack *user = stack_user_part(stack_folded(piece->is.stack));
	return user ? user->frame->function->name : NULL;
}

static const char *describe_spot(const struct scene *scene, struct finding *finding,
				 const struct ranked *spot, const piece_list *among)
{
	piece_list pieces = pieces_with(scene, among, key_spot, spot->key);
	const struct function *function = spot->key;
	const struct stack *stack = telling_stack(scene, &pieces);
	ranking leaves = rank(scene, &pieces, key_leaf);
	const struct ranked *leaf = leaves.count && leaves.items[0].key != function->name &&
						    leaves.items[0].time >= spot->time / 3
					    ? &leaves.items[0]
					    : NULL;
	const char *place = place_label(scene, stack);

	fact_mark(finding, FACT_ROW, NULL);
	fact_seconds(finding, "seconds", spot->time);
	fact_text(finding, "module", function->module->path);
	if (place)
		fact_place(finding, "function", stack);
	else
		fact_text(finding, "function", function->name);
	fact_text(finding, leaf && leaf->top->is.in_call ? "call" : "calling", leaf ? leaf->key : NULL);
	fact_mark(finding, FACT_ROW_END, NULL);

	const char *text =
		SAY(scene, "%.0f%% (%s) in %s", 100.0 * (double)spot->time / (double)scene->path->wall,
		    figure_duration(spot->time).text, place ? place : function->name);
	if (!leaf)
		return text;
	return SAY(scene, "%s, %s of that in %s%s", text, figure_duration(leaf->time).text,
		   leaf->top->is.in_call ? "the system call " : "", (const char *)leaf->key);
}

static const void *key_unoptimised(const struct piece *piece)
{
	const struct function *function = key_own_function(piece);
	return function && function->flags & FUNCTION_UNOPTIMISED ? text_basename(function->module->path)
								  : NULL;
}

/* For a job of several programs, whose insides are not the user's to change. */
static const char *advice_on_steps(const struct scene *scene, const struct finding *finding,
				   enum breadth breadth)
{
	ranking steps = rank(scene, &finding->pieces, key_step);
	if (breadth == BREADTH_UNKNOWN || !steps.count)
		return NULL;
	if (steps.items[0].time >= finding->time / 2) {
		if (!((const struct step *)steps.items[0].key)->parent)
			return NULL;
		return breadth == BREADTH_NARROW ? "The rest waits for that one command: split its work, "
						   "give it threads, or make it cheaper."
						 : "Give that command less to do, or cheaper settings.";
	}
	if (breadth == BREADTH_NARROW)
		return "CPUs are to spare: if these commands do not need each other, run more of them at "
		       "once.";
	return breadth == BREADTH_CROWDED
		       ? "There are more jobs than CPUs, which gains nothing: do less, or get more CPUs."
		       : "The CPUs are full: do less, or get more of them.";
}

static void advise(const struct scene *scene, struct finding *finding, const ranking *spots)
{
	finding->next = next_reading(scene, "report");
	bool advised = finding_add_work(scene, finding);
	const char *on_steps = advice_on_steps(scene, finding, finding_add_breadth(scene, finding));
	bool hot = spots->count && spots->items[0].time >= finding->time / 4;
	const struct frame *frame = hot ? key_own_frame(spots->items[0].top) : NULL;
	ranking unoptimised = rank(scene, &finding->pieces, key_unoptimised);
	if (unoptimised.count && unoptimised.items[0].time >= finding->time / 4) {
		fact_text(finding, "unoptimised", unoptimised.items[0].key);
		finding->advice = SAY(scene, "The hot code in %s was built with -O0; rebuild it with -O2.",
				      (const char *)unoptimised.items[0].key);
	} else if (!advised && on_steps && !(frame && frame->line)) {
		finding->advice = on_steps;
	} else if (!advised) {
		finding->advice =
			hot ? "Call the hottest function less often, or make it cheaper."
			    : "No function stands out: look at the callers for work that can be left out.";
	}
}

/* Where no function is hot, the hottest is there by chance. This gives the innermost named one that has half
 * of the time beneath it. */
static const struct stack *common_caller(const piece_list *pieces, uint64_t time)
{
	SCOPED(map_free) struct map beneath = MAP_OF(const struct stack *, uint64_t);
	const struct stack *best = NULL;
	VEC_EACH(piece, pieces) {
		STACK_EACH(level, stack_user_part(stack_folded((*piece)->is.stack))) {
			uint64_t *sum = map_put(&beneath, &level, NULL);
			*sum += (*piece)->time;
			bool telling =
				!(level->frame->function->flags & (FUNCTION_UNNAMED | FUNCTION_CUT_MARK));
			if (*sum > time / 2 && telling && (!best || level->depth > best->depth) &&
			    !frame_in_runtime(level->frame))
				best = level;
		}
	}
	return best;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking programs = rank(scene, &finding->pieces, key_program);
	piece_list main_pieces = pieces_with(scene, &finding->pieces, key_program, programs.items[0].key);
	ranking spots = rank(scene, &main_pieces, key_spot), leaves = rank(scene, &main_pieces, key_leaf);

	finding->summary = SAY(scene, "Computing in %s", list_keys(scene, programs));
	uint64_t samples = 0;
	VEC_EACH(piece, &finding->pieces)
		samples += (*piece)->count;
	if (samples < SAMPLES_LEAST) {
		finding->summary = SAY(scene, "%s, too briefly to say at what", finding->summary);
		fact_text(finding, "process", programs.items[0].key);
		finding->advice = "Nothing here is slow; give it more work to learn more.";
		finding->next = SAY(scene, "sonde record -F 20000 %s; sonde report", target_words(scene));
		return;
	}
	finding_locate(scene, finding, &main_pieces);
	if (spots.count && spots.items[0].time < finding->time / 20)
		finding->stack = common_caller(&main_pieces, programs.items[0].time) ?: finding->stack;
	fact_text(finding, "function", leaves.count ? leaves.items[0].key : NULL);
	fact_mark(finding, FACT_LIST, "hot_spots");
	for (size_t i = 0; i < MIN(spots.count, SPOTS_LISTED); i++) {
		if (i && spots.items[i].time < finding->time / 50)
			break;
		const char *line = describe_spot(scene, finding, &spots.items[i], &main_pieces);
		if (i < SPOTS_SHOWN && spots.items[i].time >= finding->time / 20)
			VEC_PUSH(&finding->details, line);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	advise(scene, finding, &spots);
}

const struct cause cause_cpu = {
	.name = "cpu",
	.claims = claims,
	.explain = explain,
};
