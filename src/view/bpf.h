/* A script's output and the list of probes, as bpftrace writes them. */
#pragma once

#include "lang/run/script.h"
#include "out/json.h"
#include "out/output.h"

struct script_view {
	struct presenter presenter;
	FILE *out;
	bool quiet;    /* The number of probes is not told. */
	bool buffered; /* The output is not flushed as it comes. */
	bool to_file;
	int failure; /* The errno of a write, or 0. */
	struct buffer text;
};

/* Each sets up the presenter, which a tool may then change in part. */
void script_view_text(struct script_view *view, const struct output *out);
void script_view_json(struct script_view *view, const struct output *out);
void script_view_free(struct script_view *view);
void datum_json(struct json *json, const char *key, struct datum datum);

static inline struct script_view *view_of(struct presenter *presenter)
{
	return CONTAINER_OF(presenter, struct script_view, presenter);
}

/* `pattern` is a probe with wildcards, or "struct NAME". With `detailed`, each probe's arguments follow it.
 */
struct error *probes_list(FILE *out, const char *pattern, const struct script_settings *settings,
			  bool detailed);
