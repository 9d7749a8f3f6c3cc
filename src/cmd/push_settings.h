/* Where sonde push sends its profiles, and as whom. */
#pragma once

#include "base/arena.h"
#include "base/lists.h"
#include "os/courier.h"

struct destination_args {
	const char *url, *service, *tenant, *credentials, *authority, *spool;
	text_list labels;
	double spool_megabytes;
};

struct destination {
	struct courier_settings courier;
	const char *series; /* "service{key=value}" */
	struct arena arena;
};

/* Takes the credentials out of the environment, so that a started command does not get them. */
struct error *destination_open(const struct destination_args *args, struct destination *destination);
void destination_close(struct destination *destination);
