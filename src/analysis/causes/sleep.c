/* Sleeping, or waiting out a time-out. */
#include <errno.h>
#include <sys/syscall.h>

#include "analysis/cause.h"

/* A timed wait that had not ended is one if nothing but the time-out is in sight. */
static bool awaits_timeout(const struct moment *is)
{
	if (is->wait_flags & WAIT_MUTEX)
		return false;
	if (is->own_plumbing || is->idiom == IDIOM_SLEEP)
		return true;
	if (is->ending == WAIT_TIMED_OUT || in_call_that(is, CALL_SLEEPS | CALL_AWAITS_SIGNAL))
		return true;
	if (is->object_kind == OBJECT_ANON && strstr(is->object_name, "timerfd"))
		return true;
	if (is->ending == WAIT_ANSWERED || !(is->wait_flags & WAIT_TIMED))
		return false;
	return is->object_kind == OBJECT_NONE || is->object_kind == OBJECT_ANON ||
	       is->object_kind == OBJECT_FUTEX;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_waiting(is) ? awaits_timeout(is) : is_running(is) && in_call_that(is, CALL_SLEEPS);
}

/* A loop that tries a lock or a connection, fails and sleeps leaves about as many failures as sleeps. */
static void mention_retries(const struct scene *scene, struct finding *finding, uint64_t sleeps)
{
	const struct call_total *retried = NULL;
	MAP_EACH(struct call_total, total, &scene->timeline->calls) {
		const struct call_key *key = &total->key;
		bool refused = syscall_traits(key->call) & CALL_LOCKS_FILE
				       ? key->error == EAGAIN || key->error == EACCES
				       : key->call == SYS_connect && key->error == ECONNREFUSED;
		/* A folder is most often made just to be sure that it is there. */
		refused |= key->error == EEXIST && key->object && key->call != SYS_mkdir &&
			   key->call != SYS_mkdirat;
		if (refused && total->count >= MAX(sleeps / 2, 2) &&
		    (!retried || total->count > retried->count))
			retried = total;
	}
	if (!retried)
		return;
	const char *call = call_label(scene, retried->key.call);
	const char *file = retried->key.call == SYS_connect ? NULL : retried->key.object;
	fact_text(finding, "failing_call", call);
	fact_text(finding, "failing_file", file);
	VEC_PUSH(&finding->details, SAY(scene, "%s%s%s also failed %s times with %s, as in a loop of retries",
					call, file ? " on " : "", file ? short_name(file) : "",
					figure_count(retried->count).text, errno_label(retried->key.error)));
	finding->advice = file ? "Somebody else holds a lock on that file: see /proc/locks."
			       : "Check that the peer is up.";
	if (retried->key.error == EEXIST)
		finding->advice =
			"That is a lock file: wait for its owner, or remove it if the owner is gone.";
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking kinds = rank(scene, &finding->pieces, key_call);
	struct ranked waits = total_of(scene, &finding->pieces);
	const struct moment *is = &waits.top->is;
	const char *call = kinds.count ? kinds.items[0].key : "the kernel";
	const char *count = finding_waits(scene, finding, &waits);

	fact_text(finding, "call", call);
	fact_seconds(finding, "mean_seconds", waits.span / MAX(waits.waits, 1));
	finding_locate(scene, finding, &finding->pieces);
	finding->advice = "Wait for the event itself instead of for a time, or shorten the delay.";
	finding->next = next_reading(scene, "report --off-cpu");
	if (is->idiom == IDIOM_SLEEP) {
		finding->summary =
			SAY(scene, "Sleeping in %s: %s", idiom_of_wait(is->stack, false).name, count);
	} else if (is->own_plumbing ||
		   (in_call_that(is, CALL_AWAITS_SIGNAL) && is->ending != WAIT_TIMED_OUT)) {
		finding->summary = SAY(scene, "Waiting for a signal%s in %s: %s",
				       is->own_plumbing ? " or an event of its own" : "", call, count);
		finding->advice = "It has nothing else to do: find out what was meant to wake it.";
	} else if (in_call_that(is, CALL_SLEEPS) || is->object_kind == OBJECT_NONE ||
		   is->object_kind == OBJECT_ANON || text_starts(is->object_name, "0x")) {
		finding->summary = SAY(scene, "Sleeping in %s: %s", call, count);
	} else {
		fact_text(finding, "object", is->object_name);
		finding->summary = SAY(scene, "Waiting out time-outs in %s on %s: %s", call,
				       short_name(is->object_name), count);
		finding->advice = "Nothing came before the time-out: find out why, or shorten the time-out.";
	}
	mention_retries(scene, finding, waits.waits);
}

const struct cause cause_sleep = {
	.name = "sleep",
	.claims = claims,
	.explain = explain,
};
