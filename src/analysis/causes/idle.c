/* A service in which no thread has work in hand. */
#include "analysis/cause.h"
#include "base/clock.h"

/* Replies that are slower than this were waiting for something. */
static const uint64_t slow_reply = 10 * MILLISECOND;

/* A command that was started and waits for clients is waiting on the network. */
static bool claims(const struct scene *scene, const struct moment *is)
{
	return is->idle && scene->timeline->run->flags & RUN_ATTACHED;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	const struct clients *clients = &scene->timeline->clients;
	const uint64_t wall = scene->path->wall, mean = clients->reply_time / MAX(clients->replies, 1);
	const bool only = finding->time >= wall / 10 * 9;
	fact_text(finding, "address", clients->door.name);
	finding_locate(scene, finding, &finding->pieces);
	finding->summary = SAY(scene, "Idle: no thread has work, and it waits for %s %s",
			       clients->door.flags & OBJECT_LISTENS ? "clients on" : "its clients, such as",
			       clients->door.name);
	finding->advice = "It is not slow. If its clients are, look at them and at the way here.";
	if (!only)
		finding->advice = "It has time to spare: the other findings are what its requests wait for.";
	else if (scene_is_inferred(scene))
		finding->advice = "Its replies may still be late: timing them takes root.";
	finding->next = SAY(scene, "sonde trace -e network %s", target_words(scene));

	if (clients->unanswered) {
		fact_count(finding, "unanswered_clients", clients->unanswered);
		fact_seconds(finding, "unanswered_seconds", clients->unanswered_time);
		finding->summary = SAY(scene, "No thread has work, yet %s client%s had no reply for up to %s",
				       figure_count(clients->unanswered).text,
				       clients->unanswered == 1 ? " has" : "s have",
				       figure_duration(clients->unanswered_time).text);
	} else if (only && mean >= slow_reply && clients->reply_time > 2 * (wall - finding->time)) {
		fact_seconds(finding, "mean_reply_seconds", mean);
		finding->summary = SAY(scene, "No thread has work, yet replies leave %s after their requests",
				       figure_duration(mean).text);
	} else {
		return;
	}
	finding->advice =
		"Unless the protocol holds replies back, they wait for a timer, a lock or a task inside "
		"the runtime: have it dump its threads or tasks.";
}

const struct cause cause_idle = {
	.name = "idle",
	.claims = claims,
	.explain = explain,
};
