/* Notes in a recording whose processes it holds, since root reads their source files with their rights. */
#pragma once

#include "rec/writer.h"
#include "source/target.h"

/* All zeros at first. */
struct users {
	uid_t joint; /* See user_joint. */
	struct {
		uint32_t pid;
		uint64_t time;
	} seen[256]; /* At the remainder of the pid. */
};

/* For the processes that were named or started. */
struct error *users_begin(struct users *users, const struct target *target, struct writer *writer);
/* For the process of an event, which may have changed its user. */
struct error *users_observe(struct users *users, const struct event *event, struct writer *writer);
