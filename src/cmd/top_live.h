/* Keeps a window on a running session, for the full screen or for printed tables. */
#pragma once

#include "cmd/watching.h"
#include "model/window.h"
#include "view/browser_feed.h"

struct live {
	struct watching watching;
	struct session_config config; /* Of the time on the CPU alone. */
	const struct profile_filter *filter;
	unsigned keys; /* As for window_begin. */
	uint64_t delay;
	bool eager; /* The first slices are short, so that the screen soon has something. */

	struct window window;
	struct browser_feed feed;
	struct error *failure; /* Of the feed. */
	bool fresh;

	struct recording *rec;
	uint64_t deadline; /* Or 0. */
	uint64_t next_tick, step;
};

/* Once `watching` is prepared and the members before `window` are set. */
struct error *live_start(struct live *live, bool switches);
/* Works for a moment. Once it sets `over`, the window has the last of the recording. */
struct error *live_step(struct live *live, int wake_fd, bool *over);
void live_drop(struct live *live);
