/* Calls made through the 32-bit entry. `number` is without CALL_COMPAT, and below CALL_NUMBERS. */
#pragma once

#include <stdint.h>

const char *compat_name(int32_t number);
/* The 64-bit call that does the same job, or NULL. */
const struct call_row *compat_kin(int32_t number);
/* The same, but only if its arguments are laid out alike. */
const struct call_row *compat_row(int32_t number);
