/* Names stacks as they are captured, for views that show them live. The result is what a replay would give.
 */
#pragma once

#include <pthread.h>

#include "rec/names.h"
#include "rec/writer.h"

struct naming {
	/* Gives the same names to a writer's thread, but no warnings. */
	struct namer shared;
	struct namer *source;
	pthread_mutex_t lock;
	struct names names;
	struct map sites;
};

void naming_init(struct naming *naming, struct namer *source);
void naming_free(struct naming *naming);
/* Lives as long as `naming`. NULL for an empty trail that is not cut. */
const struct stack *naming_stack(struct naming *naming, const struct trail *trail);
/* The next thing that went wrong with names, or NULL. */
const char *naming_warning(struct naming *naming);
