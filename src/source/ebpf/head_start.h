/* The first program on a tracepoint, and the first perf event on a thread, each make the kernel wait out a
 * grace period of 20 to 50 ms. Attaching stand-ins that do nothing, on threads of their own, lets those
 * waits pass while the verifier checks the real programs. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct head_start {
	struct stand_in {
		pthread_t thread;
		bool started;
		int fd;
	} tracepoint, perf_event;
};

void head_start_begin(struct head_start *start, bool with_perf_event);
/* Once the real ones are attached. Accepts all zeros. */
void head_start_end(struct head_start *start);
