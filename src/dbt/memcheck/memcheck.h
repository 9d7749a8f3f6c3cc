/* The tool that finds wrong uses of memory. */
#pragma once

#include "dbt/core/dbt.h"

enum {
	CALLERS_MAX = 500,
	NOTES_MAX = 4,
};

enum leak_kind {
	LEAK_DEFINITE,
	LEAK_INDIRECT,
	LEAK_POSSIBLE,
	LEAK_REACHABLE,
	LEAK_SUPPRESSED, /* Only in totals. */
	LEAK_KINDS
};

enum leak_check {
	LEAK_CHECK_NO,
	LEAK_CHECK_SUMMARY,
	LEAK_CHECK_FULL
};

/* A stack of calls, innermost first. Equal ones are one, and last as long as the process. */
struct callers;

struct caller {
	uint64_t address;
	const char *function, *symbol; /* For people, and for suppressions; or NULL. */
	const char *file, *module;     /* Or NULL. */
	uint32_t line;
	bool replaced; /* sonde runs its own code for this function. */
};

typedef VEC(struct caller) caller_list;

/* With inlined calls, and no further than main. */
const caller_list *callers_named(struct callers *callers);

struct amount {
	uint64_t bytes, blocks;
};

struct finding {
	const char *kind;      /* As in valgrind's XML: "InvalidRead". */
	char *what;            /* The first line. */
	char category[24];     /* As in a suppression: "Addr4". Empty for a crash. */
	char *detail;          /* The line that follows that, or NULL. */
	struct callers *stack; /* Or NULL. */
	struct finding_note {
		char *text;
		struct callers *stack; /* Or NULL. */
	} notes[NOTES_MAX];
	unsigned note_count, thread;
	uint64_t count;
	uint64_t address, size; /* Or 0. */
	struct amount leaked;   /* With what only it points to. */
	bool suppressed, is_error;
};

typedef VEC(struct finding *) finding_list;

struct heap_usage {
	struct amount in_use, allocated;
	uint64_t frees;
	bool replaced; /* Whether the program's allocator was found. */
};

struct leak_totals {
	struct amount kinds[LEAK_KINDS];
	enum leak_check check;
};

struct memcheck_outcome {
	finding_list findings; /* Those that were shown. */
	uint64_t errors, contexts, suppressed_errors, suppressed_contexts;
	struct heap_usage heap;
	struct leak_totals leaks; /* Of the latest search. */
	bool met_avx512;
};

/* Each is called under the translator's lock. */
struct memcheck_audience {
	void (*started)(void);
	void (*found)(const struct finding *finding);
	void (*heap_summed)(const struct heap_usage *usage);
	void (*leaks_summed)(const struct leak_totals *totals);
	void (*ended)(const struct memcheck_outcome *outcome, struct dbt_end *end);
};

struct memcheck_config {
	const struct memcheck_audience *audience;
	const struct suppressions *suppressions;
	enum leak_check leak_check;
	unsigned shown_leaks, wrong_leaks; /* A bit for each kind. */
	unsigned callers;
	uint64_t quarantine; /* Bytes of freed blocks that are not used again yet. */
	bool undefined_values, track_origins, mismatched_frees;
};

/* "definite,possible", "all" or "none". */
struct error *leak_kinds_parse(const char *text, unsigned *kinds);
extern const char *const leak_kind_names[LEAK_KINDS];
/* `config` must stay. The tool needs `channel` as that of its `struct dbt_spec`. */
struct error *memcheck_open(const struct memcheck_config *config, const struct dbt_tool **tool, int *channel);
