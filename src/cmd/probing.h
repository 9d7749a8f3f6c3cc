/* What the parts of sonde probe share. */
#pragma once

#include "cmd/command.h"
#include "view/probe.h"

struct probe_args {
	/* -x, -m, -k and -a in their order, each after its letter: a definition belongs to the file before
	 * it. */
	text_list steps;
	text_list deletions, sources;
	const char *lines, *variables, *filter;
	uint64_t max_probes, pid;
	bool list, functions, force, dry_run, verbose, quiet, externs, no_inlines, no_demangle, json;
};

struct probing {
	const struct probe_args *args;
	struct probe_home home;
	struct subject *subject; /* The last one used, or NULL. */
	struct probe_view view;
	struct arena arena;
};

/* Shows what the subject has collected. */
void probing_warn(struct probing *probing);

/* probe_change.c */
struct error *probing_add(struct probing *probing, struct probe_store *store, const char *text);
struct error *probing_delete(struct probing *probing, struct probe_store *store, const char *pattern);

/* probe_show.c. A filter is patterns with wildcards, joined by & and |, each perhaps after a !. It may be
 * NULL. */
struct error *probing_list(struct probing *probing, const char *filter);
struct error *probing_show_functions(struct probing *probing, const char *filter);
struct error *probing_show_lines(struct probing *probing, const char *text);
struct error *probing_show_variables(struct probing *probing, const char *text);
