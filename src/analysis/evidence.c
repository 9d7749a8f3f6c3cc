/* Collects the facts that justify a finding. */
#include "analysis/cause.h"

void fact_text(struct finding *finding, const char *key, const char *text)
{
	if (text)
		VEC_PUSH(&finding->evidence, { FACT_TEXT, key, text, 0 });
}

void fact_count(struct finding *finding, const char *key, uint64_t count)
{
	VEC_PUSH(&finding->evidence, { FACT_COUNT, key, NULL, count });
}

void fact_seconds(struct finding *finding, const char *key, uint64_t nanoseconds)
{
	VEC_PUSH(&finding->evidence, { FACT_SECONDS, key, NULL, nanoseconds });
}

void fact_mark(struct finding *finding, enum fact_type type, const char *key)
{
	VEC_PUSH(&finding->evidence, { type, key, NULL, 0 });
}

void fact_place(struct finding *finding, const char *key, const struct stack *stack)
{
	const struct stack *own = stack_own_part(stack);
	if (!own)
		return;
	fact_text(finding, key, own->frame->function->name);
	if (own->frame->line) {
		fact_text(finding, "source", own->frame->file);
		fact_count(finding, "line", own->frame->line);
	}
}

void finding_locate(const struct scene *scene, struct finding *finding, const piece_list *pieces)
{
	ranking programs = rank(scene, pieces, key_program);
	if (!programs.count)
		return;
	piece_list chosen = pieces_with(scene, pieces, key_program, programs.items[0].key);
	finding->stack = telling_stack(scene, &chosen);
	finding->process = programs.items[0].key;
	fact_text(finding, "process", finding->process);
	fact_place(finding, "caller", finding->stack);
}

const char *finding_waits(const struct scene *scene, struct finding *finding, const struct ranked *waits)
{
	if (!waits->waits)
		return "only the wake-ups";
	/* Brief waits are taken to be like those that were seen. */
	const char *count = finding_count(scene, finding, "waits", waits->waits);
	fact_seconds(finding, "longest_seconds", waits->longest);
	if (waits->waits == 1)
		return SAY(scene, "one wait of %s", figure_duration(waits->longest).text);
	return SAY(scene, "%s waits, the longest %s", count, figure_duration(waits->longest).text);
}

const char *finding_other(const struct scene *scene, struct finding *finding, const piece_list *pieces,
			  const char *key)
{
	ranking others = rank(scene, pieces, key_other);
	/* One that ended only a small part of the waits was there by chance. */
	if (!others.count || others.items[0].time < total_of(scene, pieces).time / 4)
		return NULL;
	const struct moment *is = &others.items[0].top->is;
	fact_text(finding, key, is->other_name);
	if (is->other_pid == UINT32_MAX)
		return SAY(scene, "%s (in another pid namespace)", is->other_name);
	fact_count(finding, SAY(scene, "%s_pid", key), is->other_pid);
	return SAY(scene, "%s (pid %u)", is->other_name, is->other_pid);
}
