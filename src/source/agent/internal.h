#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/buffer.h"
#include "source/agent/link.h"

struct lane_reader {
	struct lane lane;
	struct agent_lane *shared;
	const uint8_t *ring;
	uint64_t tail, head; /* `head` is as of the start of the drain. */
	uint64_t gone;       /* When its thread was found to have ended, or 0. */
	bool open;
	bool escaped; /* Its process has made an exec that the agent did not see. */
};

struct agent_link {
	struct agent_spec spec;
	struct launch_hook hook;
	struct agent_listener *listener;
	struct agent_area *area;
	struct agent_layout layout; /* The copy to trust. */
	int area_id, ready_fd;
	uid_t user;

	pthread_t server;
	sem_t listening;
	bool serving, stopping;

	struct lane_reader *readers;
	VEC(struct lane_reader *) pending;
	struct buffer record;
	uint32_t notes_told;
};

static inline uint32_t lanes_used(const struct agent_link *link)
{
	uint32_t used = __atomic_load_n(&link->area->lanes_used, __ATOMIC_ACQUIRE);
	return MIN(used, link->layout.lane_count);
}

void futex_wake(uint32_t *word);
void server_stop(struct agent_link *link);
/* Tells the listener of programs that ran without the agent. */
struct error *tell_obstacles(struct agent_link *link, bool last);
