#include "rec/health.h"

#include "os/rights.h"
#include "out/text.h"

static void add_loss(struct recording_health *health, const struct event *event)
{
	VEC_EACH(loss, &health->losses) {
		if (loss->what == event->loss.what) {
			loss->count += event->loss.count;
			return;
		}
	}
	VEC_PUSH(&health->losses, { event->loss.what, event->loss.count });
}

static void add_note(struct recording_health *health, const char *text)
{
	VEC_EACH(known, &health->notes)
		if (*known == text)
			return;
	VEC_PUSH(&health->notes, text);
}

void health_observe(struct recording_health *health, const struct event *event)
{
	health->end = MAX(event->time, health->end);
	health->finished |= event->kind == EVENT_END;
	uint64_t stacks = !event->stack ? 0 : event->kind == EVENT_SAMPLE ? 1ULL + event->sample.repeats : 1;
	health->stacks += stacks;
	health->cut_stacks += stacks && event->stack->cut ? stacks : 0;
	if (event->kind == EVENT_LOSS)
		add_loss(health, event);
	else if (event->kind == EVENT_NOTE)
		add_note(health, event->note.text);
	else if (event->kind == EVENT_USER)
		health->user = user_joint(health->user, event->user.id);
}

void health_warnings(const struct recording_health *health, struct arena *arena, text_list *warnings)
{
	VEC_EACH(loss, &health->losses)
		VEC_PUSH(warnings,
			 arena_printf(arena, "%s %s were lost", figure_count(loss->count).text, loss->what));
	VEC_EACH(note, &health->notes)
		VEC_PUSH(warnings, *note);
}

void health_free(struct recording_health *health)
{
	VEC_FREE(&health->losses);
	VEC_FREE(&health->notes);
	*health = (struct recording_health){ 0 };
}
