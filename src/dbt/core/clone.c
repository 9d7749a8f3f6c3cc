/* clone, fork and vfork. A child that shares the memory is one more thread of the translator, whether or not
 * it is a process of its own. */
#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "dbt/core/core.h"

struct clone_request {
	uint64_t flags, stack, parent_tid, child_tid, tls;
};

static void become_child(struct dbt_thread *child, const struct clone_request *request)
{
	child->regs[RAX] = 0;
	if (request->stack)
		child->regs[RSP] = request->stack;
	if (request->flags & CLONE_SETTLS)
		child->fs = request->tls;
}

static long fork_process(struct thread *thread, const struct clone_request *request)
{
	/* A parent that waited would hold the lock, and nothing depends on the wait if no memory is shared.
	 */
	long result = KERNEL(SYS_clone, request->flags & ~(CLONE_SETTLS | CLONE_VFORK), 0,
			     request->parent_tid, request->child_tid);
	if (result)
		return result;
	thread_settle_in(thread);
	dbt.pid = thread->client.pid;
	dbt.origin.execs = 0;
	dbt.origin.start = clock_now();
	thread->held = 0;
	become_child(&thread->client, request);
	TELL_TOOL(forked, &thread->client);
	threads_forget_others(thread);
	return 0;
}

static void inherit(struct thread *child, const struct thread *parent, const struct clone_request *request)
{
	memcpy(child->client.regs, parent->client.regs, sizeof child->client.regs);
	memcpy(child->client.vectors, parent->client.vectors, processor.vector_size);
	child->client.pc = parent->client.pc;
	child->client.flags = parent->client.flags;
	child->client.fs = parent->client.fs;
	child->client.pid = request->flags & CLONE_THREAD ? parent->client.pid : 0;
	become_child(&child->client, request);
	child->mask = parent->mask;
	if (request->flags & CLONE_VFORK)
		child->alternate = parent->alternate;
	child->actions = request->flags & CLONE_SIGHAND
				 ? parent->actions
				 : memcpy(child->own_actions, parent->actions, sizeof child->own_actions);
}

static long start_thread(struct thread *parent, const struct clone_request *request)
{
	struct thread *child = thread_new();
	if (!child)
		return -ENOMEM;
	inherit(child, parent, request);
	TELL_TOOL(thread_started, &child->client, &parent->client);
	bool waits = request->flags & CLONE_VFORK;
	child->freed_by_parent = waits;
	if (waits) {
		dbt_unlock(&parent->client);
		parent->busy = false;
	}
	long result = switch_clone(request->flags & ~CLONE_SETTLS, thread_stack_top(child),
				   request->parent_tid, request->child_tid, child);
	if (waits) {
		child->busy = false;
		dbt_lock(&parent->client);
	}
	if (waits || call_failed(result)) {
		thread_end(child);
		arena_free(&child->exec_arena);
		child->gone = true;
		thread_recycle(child);
	}
	return result;
}

long call_clone(struct thread *thread, long number, const uint64_t args[6])
{
	struct clone_request request = { args[0], args[1], args[2], args[3], args[4] };
	if (number != SYS_clone)
		request =
			(struct clone_request){ .flags = SIGCHLD |
							 (number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0) };
	/* The child must neither inherit a pending signal nor take one before it has settled in. */
	signals_block_all();
	if (thread->pending.si_signo)
		return CALL_RESTART;
	long result =
		request.flags & CLONE_VM ? start_thread(thread, &request) : fork_process(thread, &request);
	signals_apply_mask(thread);
	return result;
}
