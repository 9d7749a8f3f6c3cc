/* What a browser needs of a profile that is still being taken. */
#pragma once

#include "model/profile.h"

enum feed_news {
	FEED_NOTHING,
	FEED_FRESH, /* There is a newer profile. */
	FEED_OVER,  /* The browser is to close. */
};

struct browser_feed {
	/* Works for a short while, or until a key is pressed. */
	enum feed_news (*await)(struct browser_feed *feed);
	/* The newest profile. The one before it is gone, with all that it pointed to. */
	const struct profile *(*take)(struct browser_feed *feed);
	/* Starts afresh, with or without the time off the CPU; `take` must follow. A failure changes nothing.
	 */
	struct error *(*restart)(struct browser_feed *feed, bool switches);
	bool ended; /* The target has, so nothing more will come. */
};
