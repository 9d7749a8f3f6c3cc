/* A script's life from attaching to the last map. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "lang/run/runtime.h"
#include "source/ebpf/loader.h"

static const uint64_t busy_pause = 10 * MILLISECOND, idle_pause = 250 * MILLISECOND;
static const uint64_t round_length = 50 * MILLISECOND;
/* After a signal, a backlog of slow actions such as system() gets this long. */
static const uint64_t last_round_length = 2 * SECOND;

static struct error *open_readers(struct script *script)
{
	const bool *used = script->routines_used;
	bool in_user_space = used[ROUTINE_USER_STACK] || used[ROUTINE_USER_SYMBOL];
	if (in_user_space || used[ROUTINE_KERNEL_STACK])
		TRY(stacks_open(script->routines.object, &script->checked, in_user_space,
				&script->speller.stacks));
	script->ring = ring_buffer__new(script->maps.items[MAP_RING], action_arrived, script, NULL);
	if (!script->ring)
		return error_errno(errno, "cannot map the eBPF ring buffer");
	return loader_await_ring(script->maps.items[MAP_RING], &script->ready_fd);
}

/* Sets `*behind` if time ran out first. */
static struct error *drain(struct script *script, uint64_t length, bool *behind)
{
	script->round_records = 0;
	script->round_end = length == UINT64_MAX ? length : clock_now() + length;
	if (script->speller.stacks)
		TRY(stacks_drain(script->speller.stacks));
	*behind = ring_buffer__consume(script->ring) < 0;
	return TAKE(script->failure);
}

static struct error *begin(struct script *script, struct target *target)
{
	bool behind;
	TRY(open_readers(script));
	TRY(attach_all(script));
	if (script->presenter->attached)
		script->presenter->attached(script->presenter, script->probes);
	script->globals->started = clock_read(CLOCK_BOOTTIME);
	TRY(run_once(script, HOOK_BEGIN));
	TRY(drain(script, UINT64_MAX, &behind));
	if (script->globals->exited)
		return NULL;
	/* Whoever waits for the first lines may rely on the probes being live once they are out. */
	script->globals->running = true;
	VEC_EACH(timer, &script->timers)
		ioctl(*timer, PERF_EVENT_IOC_ENABLE, 0);
	script->presenter->flush(script->presenter);
	return target_release(target);
}

/* The first event after a quiet time wakes the reader. While they keep coming it polls, which costs the
 * probes far less. True if the target has news. */
static bool await_work(struct script *script, const struct target *target, uint64_t deadline, bool behind)
{
	struct pollfd fds[2 + STACKS_FDS] = { { target->ready_fd, .events = POLLIN },
					      { script->ready_fd, .events = POLLIN } };
	stacks_fds(script->speller.stacks, fds + 2);
	uint64_t now = clock_now(), pause = behind ? 0 : script->round_records ? busy_pause : idle_pause;
	script->globals->wake_from = script->round_records ? script->lowering.ring_bytes / 8 : 0;
	ppoll(fds, COUNT_OF(fds),
	      &(struct timespec){ .tv_nsec = (long)MIN(pause, deadline - MIN(now, deadline)) }, NULL);
	if (fds[1].revents)
		epoll_wait(script->ready_fd, &(struct epoll_event){ 0 }, 1, 0);
	return fds[0].revents;
}

static struct error *serve(struct script *script, struct target *target, uint64_t duration)
{
	uint64_t deadline = duration ? clock_now() + duration : UINT64_MAX;
	for (bool behind = false; !script->globals->exited;) {
		if ((await_work(script, target, deadline, behind) && target_over(target)) ||
		    clock_now() >= deadline)
			break;
		TRY(drain(script, round_length, &behind));
		troubles_tell(script, false);
		if (!script->presenter->flush(script->presenter))
			break;
	}
	return NULL;
}

static int compare_maps(const void *a, const void *b)
{
	return strcmp((*(struct script_map *const *)a)->name, (*(struct script_map *const *)b)->name);
}

static struct error *finish(struct script *script, bool hurried)
{
	bool behind;
	TRY(drain(script, hurried ? last_round_length : UINT64_MAX, &behind));
	script->discarding = true;
	TRY(drain(script, UINT64_MAX, &behind));
	script->discarding = false;
	TRY(run_once(script, HOOK_END));
	TRY(drain(script, UINT64_MAX, &behind));
	if (script->presenter->ended)
		script->presenter->ended(script->presenter);
	VEC_SORT(&script->checked.maps, compare_maps);
	VEC_EACH(map, &script->checked.maps)
		if (!script->checked.settings.quiet_exit)
			TRY(present_map(script, *map, false, 0, 0));
	script->presenter->flush(script->presenter);
	troubles_tell(script, true);
	return NULL;
}

struct error *script_run(struct script *script, struct target *target, uint64_t duration,
			 struct presenter *presenter)
{
	script->presenter = presenter;
	script->speller.for_terminal = presenter->for_terminal;
	TRY(begin(script, target));
	struct error *err = serve(script, target, duration);
	script->globals->running = false;
	return err ? err : finish(script, target->interrupted);
}

int script_exit_code(const struct script *script)
{
	return script->globals ? (uint8_t)script->globals->exit_code : 0;
}
