/* What the heap agent and the heap's uprobes tell sonde. */
#pragma once

#include "abi/agent.h"
#include "abi/unwind.h"

/* A block's end is told before the allocator hears of it, and its beginning before the program does. The
 * records of one address are therefore in order, whichever threads they come from. */
enum heap_step {
	HEAP_ALLOC = RECORD_OWN,
	HEAP_MAP,
	HEAP_UNMAP,
	HEAP_FREE,
	HEAP_MOVE, /* The block is given to realloc. */
	HEAP_KEPT, /* That realloc failed. */
	HEAP_EXEC,
	HEAP_SOON = 0x100, /* Added to FREE or MOVE: its thread has allocated nothing since this block. */
};

/* What a probed function does with its arguments. */
enum heap_role {
	ROLE_MALLOC,
	ROLE_CALLOC,
	ROLE_MEMALIGN,
	ROLE_POSIX_MEMALIGN,
	ROLE_REALLOC,
	ROLE_MMAP,
	ROLE_MREMAP,
	/* Their results do not matter. */
	ROLE_FREE,
	ROLE_MUNMAP,
};

/* A frame is a file's number and an offset in it, or an address if the code is generated. */
#define HEAP_FILE_SHIFT 48
#define HEAP_FILES_MAX 0xffff
#define HEAP_CUT (~0ULL) /* The last frame of a stack that could not be finished. */

/* The end of a block stops after `address`, and that of a mapping after `size`. */
struct heap_record {
	struct agent_record head;
	__u64 address, size;
	__u64 stack;    /* A hash of the frames, which follow unless the process has sent them before. */
	__u64 frames[]; /* Innermost first. */
};

/* The answer to an address of code; 0 asks for the program's own. */
struct heap_region {
	__u64 start, end;
	__u64 first_frame;         /* That of `start`. */
	__u32 starts_at, rules_at; /* Its unwind table, in `tables`. */
	__u32 rows;                /* 0 without one. */
};

struct heap_settings {
	__u64 interval; /* The mean number of bytes between samples, or 0 for every block. */
	__u8 tables[];
};
