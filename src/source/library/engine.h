/* The two engines that trace library calls. Both emit LIBRARY_ENTER and LIBRARY_EXIT or else LIBRARY_TOTAL,
 * and TASK, EXEC, EXIT, NOTE and LOSS, in order of time within each thread. */
#pragma once

#include "library/roster.h"
#include "source/target.h"

struct library_config {
	struct selection *selection;
	bool follow;      /* Children too. */
	bool counts_only; /* The engine may give totals in place of each call. */
	bool system_calls;
	uint32_t string_limit;
	uint64_t duration; /* 0 for no limit. */
	const char *user;  /* Who runs the command, or NULL. */
};

struct library_engine;

struct library_engine_ops {
	/* Before the target is released. The sink gets all events from then on. */
	struct error *(*start)(struct library_engine *engine, struct target *target, struct event_sink *sink);
	/* Emits what happened up to that time. Never blocks. */
	struct error *(*drain)(struct library_engine *engine, uint64_t until);
	/* Looks for what has begun and ended. Called some times a second, and after the command has ended.
	 * Sets `busy` if processes that it left are still being traced. */
	struct error *(*look_around)(struct library_engine *engine, bool *busy);
	/* Emits all that is left. */
	struct error *(*stop)(struct library_engine *engine);
	void (*close)(struct library_engine *engine);
};

struct library_engine {
	const struct library_engine_ops *ops;
	struct launch_hook *hook; /* For the command, or NULL. */
	int ready_fd;             /* Readable when a drain is urgent, or -1. */
	struct roster roster;
};

/* `config` must outlive the engine. */
struct error *agent_engine_open(const struct library_config *config, struct library_engine **out);
struct error *uprobe_engine_open(const struct library_config *config, struct library_engine **out);

static inline void library_engine_drop(struct library_engine **engine)
{
	if (*engine)
		(*engine)->ops->close(TAKE(*engine));
}

/* engine.c, for both. */

/* Completes an event that has its ids. False if the record, which is whole, makes no sense. */
bool event_from_record(struct event *event, const struct roster *roster, const struct call_record *record);
void event_name_function(struct event *event, const struct traced_function *function);
/* Of a process that has ended. */
uint32_t status_of(const struct target *target, pid_t pid);
