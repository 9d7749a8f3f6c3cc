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

/* A frame as a walk found it. */
struct heap_level {
	__u64 sp, pc, bp;
	__u64 bp_slot;  /* From where `bp` was restored, if it is needed; or 0. */
	__u64 address;  /* What the stack records; 0 if it is in no code. */
	__u64 hash;     /* Of this frame and its callers. */
	__s32 bp_at;    /* As in its rule. */
	__u32 needs_bp; /* To find some caller. */
};

/* A lane's own memory, which only the agent uses: its last stack. */
struct heap_path {
	__u64 seed; /* Of the hashes; 0 if the next walk cannot build on this one. */
	__u64 count;
	struct heap_level levels[UNWIND_FRAMES_MAX]; /* Outermost first. */
	struct heap_level fresh[UNWIND_FRAMES_MAX];  /* During a walk, innermost first. */
};

struct heap_settings {
	__u64 interval; /* The mean number of bytes between samples, or 0 for every block. */
	__u8 tables[];
};
