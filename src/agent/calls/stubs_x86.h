/* Shared with the assembly. */
#pragma once

#define STUB_BYTES 32
#define STUBS_MAX (1 << 18)
