/* A probe made ready to attach. That is done afresh in each run, so a rebuilt program never gets a breakpoint
 * at an address from its last build. */
#pragma once

#include "probe/argument.h"
#include "probe/attach.h"
#include "probe/store.h"

struct plan_site {
	struct probe_site site;
	uint32_t first_step, step_count;
	bool reads_strings; /* Or arrays. Their pages may not be in memory yet. */
};

struct plan_field {
	const char *name;
	struct field_shape shape;
	uint32_t offset;
	size_t absences; /* At so many sites it has no value. */
};

struct probe_plan {
	VEC(struct plan_site) sites;
	step_list steps;
	VEC(struct plan_field) fields;
	const char *function; /* That of the first site, or NULL. */
	const char *format;   /* Of its records, in the form of tracefs. */
	struct arena arena;
};

/* `*subject` is NULL or what an earlier call left there, which is used again if it suits. Warnings collect in
 * it. Free the plan after a failure too. */
struct error *plan_make(const struct probe_definition *definition, struct subject **subject,
			struct probe_plan *out);
void plan_free(struct probe_plan *plan);
/* The same contract for `*subject`. */
struct error *subject_reopen(struct probe_home home, struct subject **subject);
