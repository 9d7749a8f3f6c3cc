#include "cmd/top_live.h"

#include <poll.h>

#include "base/clock.h"

enum {
	IDLE_WAIT_MS = 250
};

static const uint64_t first_step = 250 * MILLISECOND;

/* The earlier session, if there is one, goes on unless the new one starts. */
static struct error *begin(struct live *live, bool switches)
{
	static const char *clock[] = { "cpu-clock" };
	struct session_config config = live->config;
	config.live = true;
	config.switches = switches;
	/* Time off the CPU can be added only to time on it, and not to cycles. */
	if (switches)
		config.counters = (text_list){ clock, 1, 1 };
	config.period = switches ? 0 : config.period;
	if (live->deadline)
		config.duration = live->deadline - MIN(live->deadline - 1, clock_now());

	SCOPED(session_drop) struct session *session = NULL;
	TRY(session_start(&config, live->watching.target, &session));
	struct recording *rec;
	TRY(session_follow(session, &rec));
	recording_drop(&live->rec);
	session_drop(&live->watching.session);
	live->watching.session = TAKE(session);
	live->rec = rec;
	window_begin(&live->window, live->rec, live->filter, live->keys);

	uint64_t start = recording_run(live->rec)->start;
	live->deadline = config.duration ? start + config.duration : 0;
	live->step = live->eager ? MIN(first_step, live->delay) : live->delay;
	live->next_tick = start + live->step;
	return NULL;
}

struct error *live_step(struct live *live, int wake_fd, bool *over)
{
	struct session *session = live->watching.session;
	TRY(session_step(session, live->next_tick, wake_fd, over));
	uint64_t now = clock_now();
	if (*over) {
		TRY(session_finish(session, false));
	} else if (now >= live->next_tick) {
		TRY(session_flush(session));
		live->step = MIN(2 * live->step, live->delay);
		live->next_tick =
			now - live->next_tick < live->step ? live->next_tick + live->step : now + live->step;
	}
	return window_follow(&live->window);
}

/* The last figures stay on the screen until the user has seen enough. */
static enum feed_news linger(struct live *live)
{
	struct target *target = live->watching.target;
	struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				{ .fd = target->ready_fd, .events = POLLIN } };
	poll(fds, COUNT_OF(fds), IDLE_WAIT_MS);
	target_over(target);
	return target->interrupted ? FEED_OVER : FEED_NOTHING;
}

static enum feed_news feed_await(struct browser_feed *feed)
{
	struct live *live = CONTAINER_OF(feed, struct live, feed);
	if (feed->ended)
		return linger(live);
	live->failure = live_step(live, STDIN_FILENO, &feed->ended);
	if (live->failure || (feed->ended && (live->deadline || live->watching.target->interrupted)))
		return FEED_OVER;
	bool fresh = live->fresh;
	live->fresh = false;
	return fresh ? FEED_FRESH : FEED_NOTHING;
}

static const struct profile *feed_take(struct browser_feed *feed)
{
	return window_sum(&CONTAINER_OF(feed, struct live, feed)->window);
}

static struct error *feed_restart(struct browser_feed *feed, bool switches)
{
	struct live *live = CONTAINER_OF(feed, struct live, feed);
	target_rewatch(live->watching.target);
	return begin(live, switches);
}

static void note_slice(struct window *window)
{
	CONTAINER_OF(window, struct live, window)->fresh = true;
}

struct error *live_start(struct live *live, bool switches)
{
	live->feed = (struct browser_feed){ .await = feed_await, .take = feed_take, .restart = feed_restart };
	live->window.moved = note_slice;
	return begin(live, switches);
}

void live_drop(struct live *live)
{
	window_free(&live->window);
	recording_drop(&live->rec);
	watching_drop(&live->watching);
	error_free(live->failure);
}
