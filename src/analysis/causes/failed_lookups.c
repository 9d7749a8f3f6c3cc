/* Calls on paths that do not exist. */
#include <errno.h>

#include "analysis/cause.h"

static bool claims(const struct scene *scene, const struct moment *is)
{
	return (is->error == ENOENT || is->error == ENOTDIR) &&
	       syscall_traits(is->call) & (CALL_PATH | CALL_PATH_AT) && pays_for_call(scene, is);
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct call_total calls = calls_like(scene, &finding->pieces, false);
	ranking paths = rank(scene, &finding->pieces, key_object),
		kinds = rank(scene, &finding->pieces, key_call);
	const char *error = errno_label(kinds.items[0].top->is.error);

	finding->summary =
		SAY(scene, "Looking for paths that do not exist: %s calls of %s failed with %s",
		    finding_count(scene, finding, "calls", calls.count), list_keys(scene, kinds), error);
	if (paths.count == 1)
		VEC_PUSH(&finding->details, SAY(scene, "The path is %s", (const char *)paths.items[0].key));
	else if (paths.count)
		VEC_PUSH(&finding->details,
			 SAY(scene, "At least %s paths, such as %s and %s", figure_count(paths.count).text,
			     (const char *)paths.items[0].key, (const char *)paths.items[1].key));
	fact_text(finding, "call", kinds.items[0].key);
	fact_text(finding, "errno", error);
	fact_mark(finding, FACT_LIST, "paths");
	for (size_t i = 0; i < MIN(paths.count, 5); i++)
		fact_text(finding, NULL, paths.items[i].key);
	fact_mark(finding, FACT_LIST_END, NULL);
	finding_locate(scene, finding, &finding->pieces);
	finding_split_flood(scene, finding);
	finding->advice = "Remember what is missing, or shorten the search path.";
	finding->next = next_calls(scene);
}

const struct cause cause_failed_lookups = {
	.name = "failed-lookups",
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
