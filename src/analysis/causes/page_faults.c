/* Touching fresh memory, and giving it back. */
#include <sys/syscall.h>

#include "analysis/cause.h"

static void survey(struct scene *scene)
{
	VEC_EACH(piece, &scene->path->pieces) {
		if (piece->is.state != PIECE_KERNEL)
			continue;
		scene->fault_time += stack_in_page_fault(piece->is.stack) ? piece->time : 0;
		scene->memory_call_time += in_call_that(&piece->is, CALL_MEMORY) ? piece->time : 0;
	}
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	if (is->state != PIECE_KERNEL)
		return false;
	bool releases = in_call_that(is, CALL_MEMORY) || (is->in_call && is->call == SYS_exit_group);
	return stack_in_page_fault(is->stack) || (releases && scene->fault_time >= scene->memory_call_time);
}

static const void *key_faulting(const struct piece *piece)
{
	return stack_in_page_fault(piece->is.stack) ? "" : NULL;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	/* A sample counts the faults since the one before, wherever it falls itself. */
	uint64_t faults = 0;
	VEC_EACH(piece, &scene->path->pieces)
		faults += piece->faults;
	piece_list faulting = pieces_with(scene, &finding->pieces, key_faulting, "");
	finding->summary =
		SAY(scene, "Touching fresh memory: %s page faults, for at least %s",
		    finding_count(scene, finding, "faults", faults), figure_bytes(faults * PAGE_BYTES).text);
	finding_locate(scene, finding, faulting.count ? &faulting : &finding->pieces);
	finding_count(scene, finding, "bytes", faults * PAGE_BYTES);
	finding->advice = "Keep and reuse the memory instead of getting it anew, or use huge pages.";
	finding->next = SAY(scene, "sonde record -e page-faults %s; sonde report", target_words(scene));
}

const struct cause cause_page_faults = {
	.name = "page-faults",
	.survey = survey,
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
