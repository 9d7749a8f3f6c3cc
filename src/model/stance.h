/* Whether a thread of a service has work in hand at some moment, or is only waiting for some. */
#pragma once

#include "model/timeline.h"

enum duty {
	DUTY_NONE,
	DUTY_BACKGROUND, /* Nothing shows that a client is waiting for this. */
	DUTY_REQUEST,
};

struct stance {
	enum duty duty;
	uint64_t since;    /* It holds from here to the time that was asked about. */
	struct turn turn;  /* Of the thread to be charged: this one, or whoever holds it up. */
	const char *queue; /* The lock that it waits for, if the holder is not known. */
	bool at_door;      /* It waits for clients. */
	/* Of the thread that was asked about, if it waits for a lock. */
	const char *held_lock;
	const struct stack *lock_waiter;
};

/* Times asked about must not increase. */
struct stance stance_of(struct timeline *timeline, struct thread *thread, uint64_t time);
