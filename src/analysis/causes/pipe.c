/* Waiting on a pipe, a FIFO or a message queue whose other end is outside the tree. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "analysis/cause.h"

/* Of all that can be opened, only a FIFO makes the call sleep until somebody else comes. */
static bool opens_fifo(const struct moment *is)
{
	return is->object_kind == OBJECT_PATH && is->reason == LEAVE_SLEEP &&
	       (is->call == SYS_open || is->call == SYS_openat || is->call == SYS_openat2 ||
		is->call == SYS_creat);
}

static bool on_message_queue(const struct moment *is)
{
	return is->in_call && (is->call == SYS_msgrcv || is->call == SYS_msgsnd ||
			       is->call == SYS_mq_timedreceive || is->call == SYS_mq_timedsend);
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_waiting(is) && (is->object_kind == OBJECT_PIPE || opens_fifo(is) || on_message_queue(is));
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct outside_wait wait = finding_outside(scene, finding, "path", "other_end");
	bool queue = on_message_queue(wait.is);
	bool writes = (wait.is->object_flags & O_ACCMODE) == O_WRONLY || in_call_that(wait.is, CALL_WRITES) ||
		      wait.is->call == SYS_msgsnd || wait.is->call == SYS_mq_timedsend;
	const char *what = opens_fifo(wait.is) ? "somebody to open" : writes ? "room in" : "data from";
	const char *name = !wait.object ? "a message queue"
			   : text_starts(wait.object, "pipe:")
				   ? wait.object
				   : SAY(scene, "the %s %s", queue ? "message queue" : "pipe", wait.object);
	finding->summary = SAY(scene, "Waiting for %s %s: %s", what, name, wait.waits);
	if (wait.other)
		VEC_PUSH(&finding->details, SAY(scene, "The other end is %s", wait.other));
	finding->advice = writes ? "The reader is the slow one: look there."
				 : "The writer is the slow one: look there.";
}

const struct cause cause_pipe = {
	.name = "pipe",
	.claims = claims,
	.explain = explain,
};
