/* A thread's registers, as ptrace and core files give them. */
#pragma once

#include <sys/user.h>

#include "rec/site.h"

/* The start of a walk; the caller adds the stack's memory. Of 32-bit code, it is the one frame, and cut. */
void capture_from_regs(const struct user_regs_struct *regs, struct capture *out);
/* The system call that the thread is in, as in `struct event`, or NO_CALL. */
int32_t regs_call(const struct user_regs_struct *regs, uint64_t args[6]);
