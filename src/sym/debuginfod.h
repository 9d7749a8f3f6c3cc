/* Debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

#include <stdint.h>

#include "sym/warnings.h"

/* All zeros is a client that has not started yet. */
struct debuginfod {
	struct debuginfod_session *session;
	bool off; /* No server is configured, or one has failed. */
};

/* The path of the file in the user's cache, which the caller frees; or NULL. */
char *debuginfod_fetch(struct debuginfod *servers, const char *build_id, struct warnings *warnings);
void debuginfod_free(struct debuginfod *servers);
