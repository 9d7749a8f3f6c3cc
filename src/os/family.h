/* Ends a process together with its descendants, and tells it from those that later have its pid. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* SIGTERM, then SIGKILL for those that are left after a second. `child` is one of sonde's own that has not
 * been waited for, so its pid cannot have been reused. */
void family_end(pid_t child);
/* When the process that now has this pid started, in clock ticks since the boot; 0 if there is none. */
uint64_t process_birth(pid_t pid);
/* Passes on a failure to reach a process, unless that process is ending or gone, which explains it. */
struct error *unless_over(pid_t pid, struct error *err);
