/* Taps every thread of running processes exactly once, while they go on making more. */
#pragma once

#include "base/lists.h"
#include "source/perf/taps.h"

/* The first channel must report forks, and be enabled as it is opened. Descendants are tapped too, and
 * added to `pids`. Appends a line to `notes` if some threads may not be covered. */
struct error *attach_threads(struct taps *taps, pid_list *pids, struct buffer *notes);
