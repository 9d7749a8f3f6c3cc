/* The user registers in a sample. Each processor has its own file behind this one. */
#pragma once

#include "abi/unwind.h"
#include "base/cursor.h"

/* For sample_regs_user. */
uint64_t regs_wanted(void);
struct unwind_regs regs_read(struct cursor *c);
