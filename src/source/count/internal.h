#pragma once

#include "source/count/counting.h"
#include "source/count/gauges.h"

/* Whom one descriptor counts. Either of the first two may be PERF_ANY. */
struct spot {
	pid_t tid;
	int cpu;
	uint32_t place;
	uint32_t whole; /* The spots of one thread share this number; see raw_join. */
};

struct meter {
	enum meter_kind {
		METER_EVENT, /* Reads `fd`. */
		METER_GAUGE,
		METER_PROBE,
		METER_FIXED, /* Its thread has ended. */
		METER_ABSENT,
		METER_UNFIT, /* Its group has more events than the processor has counters. */
	} kind;
	uint32_t counter;
	struct spot spot;
	int fd;
	bool awaits_exec;
	struct raw_count last; /* For METER_FIXED. */
	enum count_state state;
	struct raw_count now, before; /* What a tally shows is their difference. */
};

struct counting {
	struct counting_config config;
	VEC(struct tally_place) places;
	VEC(struct spot) spots;
	VEC(struct meter) meters;
	struct gauges *gauges;
	struct prober *prober;       /* NULL unless there are probes. */
	struct newcomers *newcomers; /* Only for a started command with SPLIT_THREAD. */

	uint64_t start, stop, last_interval, next_look;
	bool has_usage;
	uint64_t user, system, switches;
};

/* Appends the threads to be counted, in order. None means that CPUs are. */
void spots_list_threads(const struct counting_config *config, pid_list *tids);
/* Makes the spots and the places. */
struct error *spots_choose(struct counting *counting, const pid_list *tids);
uint32_t spots_add_thread(struct counting *counting, pid_t tid, const char *name);
void place_rename(struct tally_place *place, const char *name);

/* In the spots from `first_spot` on. Once counting has started, they count at once. */
struct error *meters_open(struct counting *counting, size_t first_spot);
/* False for a pinned event that found no counter. */
bool meter_read(int fd, struct raw_count *into);
void meters_close(struct counting *counting);

/* Sets `prober` if there are probes. The other two need it. */
struct error *probe_meters_open(struct counting *counting);
void probe_meters_stop(struct counting *counting);
struct raw_count probe_meter_read(const struct counting *counting, const struct meter *meter, uint64_t wall);

/* Sets `newcomers`, even if it fails. */
struct error *newcomers_open(struct counting *counting);
int newcomers_ready_fd(const struct newcomers *newcomers);
struct error *newcomers_drain(struct newcomers *newcomers);
/* Says how much the threads ran before they had meters. */
void newcomers_note_gap(const struct newcomers *newcomers);
void newcomers_drop(struct newcomers **owner);

/* For gauges_open. */
unsigned gauges_wanted(const struct counting *counting);

/* In the layout of perf stat -vv. */
void attr_describe(const struct perf_event_attr *attr, struct buffer *into);
