/* sonde's end of the memory that it shares with an agent (see agent/agent.h). It gets the agent into a
 * started command, answers its questions, and reads its records. All that agents write is untrusted. */
#pragma once

#include "abi/agent.h"
#include "base/cursor.h"
#include "os/launch.h"
#include "os/proc.h"

struct agent_link;

struct agent_spec {
	struct bytes image;
	size_t settings_bytes; /* For what sonde tells every agent. */
	size_t ring_bytes;     /* For each thread: a power of two, at least twice AGENT_RECORD_MAX. */
	size_t own_bytes;      /* For each thread, outside its ring. */
	bool follow;           /* Children too. */
	const char *user;      /* Who runs the command, or NULL. */
	const char *instead;   /* What to suggest for a program that cannot take the agent. */
};

/* A thread that a signal interrupted inside the agent has more than one lane. */
struct lane {
	struct agent_identity who;
	void *own; /* Whoever uses it clears it in `ended`. */
};

enum lane_end {
	LANE_EXITED,
	LANE_REPLACED, /* By an exec. */
	LANE_LEFT,     /* The thread may still run, and only the watching has ended. */
};

struct agent_listener {
	struct error *(*began)(struct agent_listener *listener, const struct lane *lane, uint64_t time);
	/* The record is valid during the call. */
	struct error *(*record)(struct agent_listener *listener, const struct lane *lane,
				const struct agent_record *record);
	/* After its last record. */
	struct error *(*ended)(struct agent_listener *listener, const struct lane *lane, enum lane_end end);
	struct error *(*note)(struct agent_listener *listener, const char *text);
	/* Called on a thread of the link's, while the asker waits. Fills up to AGENT_MAIL_BYTES, and returns
	 * how many. May be NULL. */
	size_t (*answer)(struct agent_listener *listener, const struct agent_identity *who,
			 struct bytes question, void *answer);
};

/* Call this before the command is prepared, and give its launch the link's hook. */
struct error *agent_link_open(const struct agent_spec *spec, struct agent_link **out);
struct launch_hook *agent_link_hook(struct agent_link *link);
/* With whose rights root reads a file that an agent names. */
uid_t agent_link_user(const struct agent_link *link);
/* An asker can claim any pid. Nothing may be told of a process that has no such mapping. */
bool agent_link_is_area(const struct agent_link *link, const struct proc_mapping *mapping);
/* Zero at first. */
void *agent_link_settings(struct agent_link *link);
/* Between preparing the command and releasing it. Fails, and says why, if it cannot take the agent. */
struct error *agent_link_start(struct agent_link *link, struct launch *launch,
			       struct agent_listener *listener);
/* Readable when an agent waits for a drain. Drain on a timer too. */
int agent_link_ready_fd(const struct agent_link *link);
/* Passes on the records up to `until`, in order of time. Never blocks. */
struct error *agent_link_drain(struct agent_link *link, uint64_t until);
/* Finds the threads that have gone. A drain past this moment ends their lanes, and frees them for others.
 * A process that has shed its agent gets a note. */
struct error *agent_link_reap(struct agent_link *link);
/* Whether any process still has the agent. */
bool agent_link_in_use(const struct agent_link *link);
/* Drains, and ends every lane. Agents that still run leave their programs alone from then on. */
struct error *agent_link_stop(struct agent_link *link);
/* How often an agent could not record for lack of a lane. */
uint64_t agent_link_lost(const struct agent_link *link);
void agent_link_drop(struct agent_link **owner);
