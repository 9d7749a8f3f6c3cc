/* Waiting on a socket whose peer is outside the tree. */
#include <sys/syscall.h>

#include "analysis/cause.h"

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_waiting(is) && is->object_kind == OBJECT_SOCKET;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct outside_wait wait = finding_outside(scene, finding, "address", "other_end");
	const char *what = "a reply from";
	finding->advice =
		"The peer is slow, or asked too often: look there, or send several requests at once.";
	if (wait.is->call == SYS_connect) {
		what = "a connection to";
		finding->advice = "Check that the peer is up and can be reached, and reuse connections.";
	} else if (text_starts(wait.object, "udp listener")) {
		what = "a datagram on";
	} else if (wait.is->object_flags & OBJECT_LISTENS) {
		what = "clients on";
		finding->advice = "It is idle: no request was waiting. Look at the clients.";
	} else if (in_call_that(wait.is, CALL_WRITES)) {
		what = "room to send to";
		finding->advice = "The peer or the network takes the data slowly: look there.";
	} else if (wait.is->object_flags & OBJECT_ACCEPTED) {
		what = "the client at";
		finding->advice =
			wait.is->held_lock
				? "That client has left its transaction open: have it commit before it "
				  "pauses."
				: "It is idle: the client has sent nothing more. Look at the client.";
	}
	finding->summary = SAY(scene, "Waiting for %s %s: %s", what, wait.object, wait.waits);
	if (wait.other)
		VEC_PUSH(&finding->details, SAY(scene, "The other end is %s", wait.other));
}

const struct cause cause_network = {
	.name = "network",
	.claims = claims,
	.explain = explain,
};
