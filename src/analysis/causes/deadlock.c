/* A cycle of waits that nothing can end. */
#include "analysis/cause.h"
#include "model/follow.h"

enum {
	MEMBERS_LISTED = 16,
	MEMBERS_SHOWN = 6
};

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is->deadlocked;
}

/* One that only waits for another member to end is caught in the deadlock, and no part of its cause. */
static bool is_bystander(const struct stuck *member)
{
	return member->wait.flags & WAIT_JOIN ||
	       syscall_traits(member->wait.call) & (CALL_AWAITS_CHILD | CALL_FORKS);
}

static const char *awaited_label(const struct scene *scene, const struct stuck *member)
{
	const struct thread *awaited = member->awaited, *owner = member->wait.owner;
	if (awaited == member->thread)
		return "itself";
	if (awaited && (owner || member->awaited_count == 1))
		return thread_label(scene, awaited);
	if (awaited)
		return SAY(scene, "%s (pid %u)", awaited->process->name, awaited->process->pid);
	if (owner && owner->process != member->thread->process && owner->ended == NEVER)
		return SAY(scene, "%s at the time of the fork", thread_label(scene, owner));
	return owner ? SAY(scene, "%s, which has ended", thread_label(scene, owner)) : "its own process";
}

static const char *describe_wait(const struct scene *scene, const struct stuck *member)
{
	const struct wait *wait = &member->wait;
	const struct object object = wait_telling_object(wait);
	const char *who = awaited_label(scene, member), *name = object.name ? short_name(object.name) : "?";
	uint32_t traits = syscall_traits(wait->call);

	if (is_bystander(member))
		return SAY(scene, "%s to end", who);
	if (wait->owner)
		return SAY(scene, "the mutex %s, held by %s", name, who);
	if (object.kind == OBJECT_FUTEX)
		return SAY(scene, "the lock or condition %s", name);
	if (traits & CALL_LOCKS_FILE)
		return SAY(scene, "the lock on %s, held by %s", name, who);
	return SAY(scene, "%s %s, whose other end is with %s",
		   traits & CALL_WRITES  ? "room in"
		   : traits & CALL_READS ? "data from"
					 : "news on",
		   name, who);
}

/* Threads that wait in the same place for the same thing, as a pool's do. */
struct group {
	const struct stuck *first;
	size_t count;
};

static void add_group(const struct scene *scene, struct finding *finding, const struct group *group)
{
	const struct stuck *member = group->first;
	const char *thread = thread_label(scene, member->thread), *what = describe_wait(scene, member);
	const char *place = place_label(scene, member->wait.stack);
	fact_mark(finding, FACT_ROW, NULL);
	fact_text(finding, "name", member->thread->name);
	fact_count(finding, "pid", member->thread->process->pid);
	fact_count(finding, "tid", member->thread->tid);
	fact_count(finding, "threads", group->count);
	fact_text(finding, "call", call_label(scene, member->wait.call));
	fact_text(finding, "waits_for", what);
	fact_text(finding, "object", member->wait.object.name);
	fact_place(finding, "function", member->wait.stack);
	fact_mark(finding, FACT_ROW_END, NULL);
	if (finding->details.count < MEMBERS_SHOWN)
		VEC_PUSH(&finding->details, SAY(scene, "%s%s%s waits for %s%s", thread, place ? " in " : "",
						place ? place : "", what,
						group->count > 1 ? SAY(scene, "; so do %s more",
								       figure_count(group->count - 1).text)
								 : ""));
}

/* Whether any member waits for this one in particular, and not just for any thread at all. */
static bool is_awaited(const stuck_list *members, const struct stuck *member)
{
	VEC_EACH(other, members)
		if (other->awaited &&
		    (other->wait.owner
			     ? other->awaited == member->thread
			     : other->wait.holders && other->awaited->process == member->thread->process))
			return true;
	return false;
}

/* Returns the number of threads in the groups. */
static size_t group_members(const stuck_list *members, struct map *groups)
{
	size_t count = 0;
	VEC_EACH(member, members) {
		if (is_bystander(member) && !is_awaited(members, member) && members->count > 1)
			continue;
		uint64_t key[] = { (uintptr_t)member->wait.stack, member->wait.object.id,
				   (uintptr_t)member->wait.owner };
		struct group *group = map_put(groups, key, NULL);
		group->first = group->first ? group->first : member;
		group->count++;
		count++;
	}
	return count;
}

static const char *advice_for(const struct wait *wait, size_t count)
{
	static const char *const conditions[] = { "pthread_cond_*", NULL };
	if (wait->object.kind == OBJECT_PIPE || wait->object.kind == OBJECT_SOCKET)
		return "Read and write at the same time, and close each end that is not used.";
	if (stack_runtime_find(wait->stack, conditions))
		return "Nobody is left to signal: look for a signal that was sent too early, or never.";
	return count > 1 ? "Take the locks in one order everywhere, and wait for nothing while holding one."
			 : "Release the lock on every path, and do not take it twice.";
}

static void explain(const struct scene *scene, struct finding *finding)
{
	SCOPED(map_free) struct map groups = MAP_OF(uint64_t[3], struct group);
	const struct stuck *culprit = &scene->path->deadlock.items[0];
	size_t count = group_members(&scene->path->deadlock, &groups), listed = 0;

	fact_mark(finding, FACT_LIST, "members");
	MAP_EACH(struct group, group, &groups) {
		if (listed++ < MEMBERS_LISTED)
			add_group(scene, finding, group);
		if (is_bystander(culprit) ||
		    (group->first->wait.owner && !culprit->wait.owner && !is_bystander(group->first)))
			culprit = group->first;
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	if (listed > MEMBERS_SHOWN)
		VEC_PUSH(&finding->details,
			 SAY(scene, "and others, in %zu more places", listed - MEMBERS_SHOWN));

	finding->summary =
		count > 1 ? SAY(scene,
				"Deadlock: %s threads wait for each other, and nothing else can release them",
				figure_count(count).text)
			  : "Deadlock: a thread waits for what nothing can give it";
	finding->stack = stack_user_part(culprit->wait.stack);
	finding->process = culprit->thread->process->name;
	fact_text(finding, "process", finding->process);
	fact_place(finding, "caller", finding->stack);
	finding->advice = advice_for(&culprit->wait, count);
	finding->next = next_reading(scene, "report --off-cpu --sort tid -g");
}

const struct cause cause_deadlock = {
	.name = "deadlock",
	.claims = claims,
	.explain = explain,
};
