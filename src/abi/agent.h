/* The memory that sonde shares with its agents, which run inside the watched processes. Each thread writes
 * to a lane of its own. What is written there outlives the process, however that ends. */
#pragma once

#include <linux/types.h>

/* Its value is "AREA,DESCRIPTOR,FOREIGN": the System V id of the area, the descriptor from which the agent
 * was loaded, and 1 if the process is in another pid namespace than sonde. */
#define AGENT_VARIABLE "SONDE_AGENT="
/* The dot keeps the loader from taking a program's own dlopen of /proc/self/fd/N for the agent. */
#define AGENT_PATH "/proc/self/./fd/"
/* The upper half of the fifth argument of each system call that an agent makes for itself. */
#define AGENT_CALL_MARK 0x50dea6e7U

enum {
	AGENT_MAIL_BYTES = 64 << 10,
	AGENT_RECORD_MAX = 64 << 10,
	AGENT_NOTES = 64,
	AGENT_PASSAGES = 1024,
};

enum lane_state {
	LANE_FREE,
	LANE_TAKEN
};

enum mail_state {
	MAIL_IDLE,
	MAIL_ASKED
};

struct agent_identity {
	__u32 pid, tid, parent;
	__u32 image;        /* Counts from 1. A process gets a new one by fork and by exec. */
	__u32 parent_image; /* Of which it is a fork; 0 after an exec. */
	__u32 foreign;      /* The ids are those of another pid namespace. */
	__u32 level;        /* Above 0 for the lanes of signal handlers that interrupted the agent. */
	char comm[16];
};

struct agent_lane {
	__u32 state;
	__u32 mail, mail_size;
	__u32 starved; /* The thread waits for room in its ring. */
	struct agent_identity who;
	/* Bytes ever written and read. A record that begins near the ring's end runs on past it. */
	__u64 head __attribute__((aligned(64)));
	__u64 tail __attribute__((aligned(64)));
};

enum {
	RECORD_HELLO, /* The first in each lane. */
	RECORD_OWN    /* An agent numbers its own kinds from here. */
};

struct agent_record {
	__u32 size; /* With this head; a multiple of 8. */
	__u32 kind;
	__u64 time;
};

/* Why a program runs without the agent. */
enum agent_obstacle {
	OBSTACLE_NONE,
	OBSTACLE_STATIC,
	OBSTACLE_PRIVILEGED,
	OBSTACLE_OTHER_MACHINE,
	OBSTACLE_OUT_OF_REACH,
	OBSTACLE_NO_PATCHING,
	OBSTACLE_COUNT
};

struct agent_note {
	__u32 obstacle; /* Written last. */
	char program[252];
};

/* Offsets are from the start of the area. A lane's space is its mail, its ring and then its own bytes. */
struct agent_layout {
	__u64 size;
	__u64 image_at, image_size; /* The agent's file, for the next exec. */
	__u64 settings_at, lanes_at, spaces_at, space_size;
	__u32 lane_count;
	__u32 ring_bytes; /* A power of two. */
	__u32 follow;     /* Children are watched too. */
};

struct agent_area {
	struct agent_layout layout;
	__u32 recorder; /* A robust futex: it holds a thread id for as long as sonde listens. */
	__u32 doorbell; /* A futex that agents raise to wake sonde. */
	__u32 images, lanes_used;
	__u64 lost; /* How often a thread found no lane. */
	/* The ids of processes that are between two agents, each at its remainder. */
	__u32 passing[AGENT_PASSAGES];
	__u32 leaving[AGENT_PASSAGES]; /* Likewise, those that knowingly went on without one. */
	__u32 note_count;
	struct agent_note notes[AGENT_NOTES];
};

static inline struct agent_lane *area_lane(void *area, const struct agent_layout *layout, __u32 number)
{
	return (struct agent_lane *)((char *)area + layout->lanes_at) + number;
}

static inline __u8 *area_mail(void *area, const struct agent_layout *layout, __u32 number)
{
	return (__u8 *)area + layout->spaces_at + number * layout->space_size;
}

static inline __u8 *area_ring(void *area, const struct agent_layout *layout, __u32 number)
{
	return area_mail(area, layout, number) + AGENT_MAIL_BYTES;
}

static inline void *area_own(void *area, const struct agent_layout *layout, __u32 number)
{
	return area_ring(area, layout, number) + layout->ring_bytes + AGENT_RECORD_MAX;
}
