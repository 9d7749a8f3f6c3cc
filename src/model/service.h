/* A service has no end to walk back from, and most of its threads wait most of the time. Its path takes
 * turns among the threads that have a request in hand, so each cause gets its share of the requests' time. */
#pragma once

#include "model/ledger.h"

bool service_is_watched(const struct timeline *timeline, const struct path *path);
/* Charges all of the time before `end`, and adds its legs. */
void service_walk(struct ledger *ledger, struct path *path, uint64_t end);
