/* Any other flood of cheap calls. */
#include "analysis/cause.h"

static bool claims(const struct scene *scene, const struct moment *is)
{
	/* Moving a page or more at a time is work, however often it is done. */
	bool moves_much = syscall_traits(is->call) & CALL_MOVES_DATA && is->outcome == OUTCOME_DONE;
	return is->pace == PACE_FLOOD && !moves_much && pays_for_call(scene, is);
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking kinds = rank(scene, &finding->pieces, key_call);
	SCOPED(buffer_free) struct buffer listed = { 0 };
	fact_text(finding, "call", kinds.items[0].key);
	fact_mark(finding, FACT_LIST, "calls");
	for (size_t i = 0; i < MIN(kinds.count, 3) && kinds.items[i].time >= finding->time / 10; i++) {
		piece_list pieces = pieces_with(scene, &finding->pieces, key_call, kinds.items[i].key);
		uint64_t count = calls_like(scene, &pieces, false).count;
		ranking objects = rank(scene, &pieces, key_object);
		const char *object = objects.count && objects.items[0].time > kinds.items[i].time / 2
					     ? objects.items[0].key
					     : NULL;
		const char *name = call_label(scene, kinds.items[i].top->is.call);
		fact_mark(finding, FACT_ROW, NULL);
		fact_text(finding, "call", name);
		buffer_printf(&listed, "%s%s of %s%s%s", i ? ", " : ": ",
			      finding_count(scene, finding, "count", count), name, object ? " on " : "",
			      object ? short_name(object) : "");
		fact_text(finding, "object", object);
		fact_seconds(finding, "seconds", kinds.items[i].time);
		fact_mark(finding, FACT_ROW_END, NULL);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	finding->summary = SAY(scene, "A flood of system calls%s", buffer_text(&listed));
	finding_locate(scene, finding, &finding->pieces);
	finding_split_flood(scene, finding);
	finding->advice = "Make the call less often: keep its result, or do more in each.";
	finding_add_files(scene, finding);
	finding->next = next_calls(scene);
}

const struct cause cause_syscall_storm = {
	.name = "syscall-storm",
	.survey = floods_survey,
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
