/* What /proc tells of a thread that is not running. */
#pragma once

#include "source/copy.h"
#include "source/snapshot/snapshot.h"

/* Sets the thread's call and its arguments. Of the registers, the frame pointer and most others stay unknown.
 */
struct error *blocked_read(struct thread_snapshot *thread, struct unwind_regs *regs);
struct copying *blocked_copying_new(void);
/* Puts into words what the call works on. */
void blocked_describe(struct thread_snapshot *thread, struct copying *copying, struct arena *arena);
