/* The diagnosis: the critical path's time, by state and by cause. */
#pragma once

#include "model/path.h"

enum fact_type {
	FACT_TEXT,
	FACT_COUNT,
	FACT_SECONDS,
	FACT_LIST,
	FACT_LIST_END,
	FACT_ROW,
	FACT_ROW_END
};

/* One item of a finding's evidence. A list holds rows, and a row holds plain facts. */
struct fact {
	enum fact_type type;
	const char *key;
	const char *text;
	uint64_t number; /* Nanoseconds for FACT_SECONDS. */
};

typedef VEC(const struct piece *) piece_list;

struct finding {
	const char *cause;
	uint64_t time;
	uint64_t weight; /* What findings are ordered by. */
	bool fatal;      /* It killed a process. */
	piece_list pieces;
	const char *summary;
	text_list details; /* Further lines. */
	VEC(struct fact) evidence;
	const char *process;         /* The program that the stack is in, or NULL. */
	const struct thread *thread; /* One that took part, where the stack has no names; or NULL. */
	const struct stack *stack;   /* Or NULL. */
	const char *advice, *next;
};

enum account_state {
	ACCOUNT_USER,
	ACCOUNT_KERNEL,
	ACCOUNT_RUNNABLE,
	ACCOUNT_BLOCKED,
	ACCOUNT_UNKNOWN,
	ACCOUNT_STATES
};

struct diagnosis {
	const struct run_info *run;
	const char *program;
	const struct event *ending; /* NULL if the recording has not been finished. */
	uint64_t wall;
	uint64_t account[ACCOUNT_STATES]; /* Sums to `wall`. */
	VEC(struct finding) findings;     /* A fatal one, and then the largest first, but for idleness. */
	uint64_t idle;                    /* Of the time blocked: a service had no work. */
	uint64_t minor;                   /* In causes too small to report. */
	uint64_t unexplained;             /* With the findings and `minor`, sums to `wall`. */
	uint64_t probe_time;              /* What sonde's probes added to the target's threads. */
	uint64_t displaced;               /* Of `minor`: the path was waiting for a CPU that sonde had. */
	text_list blind_spots;

	struct timeline *timeline;
	struct path path;
	struct arena arena;
};

/* `saved_as` is the recording's name if it will be there afterwards, otherwise NULL. The diagnosis refers
 * to the recording's names. */
struct error *diagnose(struct recording *rec, const char *saved_as, struct diagnosis **out);
void diagnosis_drop(struct diagnosis **owner);
