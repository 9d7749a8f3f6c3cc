/* The user registers in a sample. Each processor has its own file behind this one. */
#pragma once

#include "abi/unwind.h"
#include "base/cursor.h"

/* For sample_regs_user. */
uint64_t regs_wanted(void);
/* `mask` tells which registers `words` holds. The others are 0. */
struct unwind_regs regs_read(struct bytes words, uint64_t mask);
/* Whether the kernel or a module could have code there. */
bool address_in_kernel_code(uint64_t address);
