/* Sums the calls that have returned: by call, by thread and call, or by the file or socket they work on. */
#pragma once

#include "base/arena.h"
#include "model/trace.h"

struct call_total {
	uint32_t tid; /* 0 unless the totals are by thread. */
	int32_t call;
	uint64_t count, errors;
	uint64_t time, shortest, longest; /* From entry to exit. */
	double squares;                   /* Of the times. */
};

struct thread_total {
	uint32_t tid;
	char comm[16];
	uint64_t events; /* Entries, exits and faults. */
	uint64_t minor_faults, major_faults;
};

struct transfers {
	uint64_t count, bytes;
};

struct file_total {
	const char *name;
	struct call_total calls;
	struct transfers reads, writes;
};

enum totals_key {
	BY_CALL,
	BY_THREAD,
	BY_FILE
};

struct trace_totals {
	struct trace_listener listener;
	enum totals_key key;
	struct map calls;   /* struct call_total */
	struct map threads; /* struct thread_total, if they are by thread */
	struct map files;   /* struct file_total, by the hash of the name */
	struct arena arena;
};

enum totals_order {
	ORDER_TIME,
	ORDER_SHORTEST,
	ORDER_LONGEST,
	ORDER_MEAN,
	ORDER_CALLS,
	ORDER_ERRORS,
	ORDER_NAME,
	ORDER_NUMBER
};

typedef VEC(struct call_total) call_total_list;
typedef VEC(struct file_total) file_total_list;

void trace_totals_init(struct trace_totals *totals, enum totals_key key);
void trace_totals_free(struct trace_totals *totals);
/* In order of thread, then as asked, the largest first. The caller frees the list. */
call_total_list trace_totals_sorted(const struct trace_totals *totals, enum totals_order order);
file_total_list trace_totals_files(const struct trace_totals *totals, enum totals_order order);
void call_total_add(struct call_total *total, const struct call_total *more);

static inline uint64_t call_total_mean(const struct call_total *total)
{
	return total->count ? total->time / total->count : 0;
}
