/* Offsets from GS, for switch.S. core.h checks them against the structs. */
#pragma once

#define THREAD_REGS 0
#define THREAD_PC 128
#define THREAD_FLAGS 136
#define THREAD_VECTORS 144
#define THREAD_SELF 312
#define THREAD_CODE 320
#define THREAD_HOST_SP 328
#define THREAD_EXIT 336
#define THREAD_ATTENTION 340
#define THREAD_GONE 344

/* The size of the two instructions that follow the call of switch_quick. */
#define QUICK_RETURN_SIZE 11

#define DBT_TOOL_AREA 8192

/* A client that sets this flag must not make the host's unaligned accesses fault. */
#define ALIGNMENT_FLAG 0x40000

/* A result that the kernel never returns: the call must be made again, after a signal's handler. */
#define CALL_RESTART (-512)
