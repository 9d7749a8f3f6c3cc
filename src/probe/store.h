/* The probes that this user has defined, kept as typed in sonde/probes under the user's state folder. */
#pragma once

#include "probe/subject.h"

struct probe_definition {
	const char *name; /* "group:event" */
	struct probe_home home;
	const char *text; /* The place and the arguments. */
	bool no_inlines;
};

struct probe_store {
	VEC(struct probe_definition) each;
	int folder; /* Locked while the store is open for change; otherwise -1. */
	struct arena arena;
};

/* Each leaves a store that must be closed, after a failure too. */
struct error *store_read(struct probe_store *store);
struct error *store_open_for_change(struct probe_store *store);
/* Replaces the file in one step. */
struct error *store_save(const struct probe_store *store);
void store_close(struct probe_store *store);

/* Or NULL. */
const struct probe_definition *store_find(const struct probe_store *store, const char *name);
/* Whether "group:event" matches a pattern with wildcards. One without a colon is for the event. */
bool definition_matches(const struct probe_definition *definition, const char *pattern);
