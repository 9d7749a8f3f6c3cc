#include "source/users.h"

#include "base/clock.h"
#include "os/proc.h"
#include "os/rights.h"

#define LOOK_INTERVAL (250 * MILLISECOND)

static struct error *look_at(struct users *users, pid_t pid, uint64_t time, struct writer *writer)
{
	struct proc_status status;
	if (users->joint == USER_ANYONE || !proc_status(pid, &status) ||
	    user_joint(users->joint, status.uid) == users->joint)
		return NULL;
	users->joint = user_joint(users->joint, status.uid);
	return writer_add(writer, &(struct event){ .kind = EVENT_USER, .time = time, .user.id = status.uid },
			  NULL);
}

struct error *users_begin(struct users *users, const struct target *target, struct writer *writer)
{
	VEC_EACH(pid, &target->named)
		TRY(look_at(users, *pid, 0, writer));
	return NULL;
}

struct error *users_observe(struct users *users, const struct event *event, struct writer *writer)
{
	typeof(*users->seen) *seen = &users->seen[event->pid % COUNT_OF(users->seen)];
	if (event->kind == EVENT_EXEC)
		seen->pid = 0;
	if (!event->capture || (seen->pid == event->pid && event->time - seen->time < LOOK_INTERVAL))
		return NULL;
	seen->pid = event->pid;
	seen->time = event->time;
	return look_at(users, (pid_t)event->pid, event->time, writer);
}
