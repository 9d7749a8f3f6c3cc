/* Ends a process together with its descendants. */
#pragma once

#include <sys/types.h>

/* SIGTERM, then SIGKILL for those that are left after a second. `child` is one of sonde's own that has not
 * been waited for, so its pid cannot have been reused. */
void family_end(pid_t child);
