/* The heap agent. It stands before the allocator, and tells sonde of each block with its stack. */
#pragma once

#include "abi/heap.h"
#include "agent/agent.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORTED __attribute__((visibility("default")))
/* A hook reaches such a function by a jump, so its frame is the only one of the agent's. */
#define WATCHER static __attribute__((noinline))
#define SCATTER 0x9e3779b97f4a7c15U

/* A frame pointer's target. Asking for it gives the function one, by which a walk can also pass it. */
struct caller {
	uintptr_t frame_pointer, return_address;
};

#define CALLER ((const struct caller *)__builtin_frame_address(0))
/* For a last call that is given CALLER: it must not become a jump, which gives the frame up. */
#define KEEPING_FRAME(call)                           \
	({                                            \
		__auto_type result_ = (call);         \
		__asm__ volatile("" : "+r"(result_)); \
		result_;                              \
	})

enum {
	MARK_BITS = 15
};

struct heap_thread {
	size_t left; /* Bytes until the next sample. Stays 0 if every block is wanted. */
	uint64_t random;
	uint64_t time;   /* Of its last record. */
	uint64_t blocks; /* How many it has told of. */
	const void *last;
	size_t left_at_last;
	uintptr_t readable_start, readable_end; /* Around its stack pointer. */
};

extern __thread struct heap_thread heap_thread HIDDEN;
/* By address. Zero where no block is live that sonde knows of. */
extern uint8_t marks[1 << MARK_BITS] HIDDEN;

static inline struct heap_settings *settings(void)
{
	return agent.settings;
}

/* choice.c */

/* Counts an allocation towards the next sample, unless it would reach it. */
static inline bool passes(size_t size)
{
	if (!LIKELY(size < heap_thread.left))
		return false;
	heap_thread.left -= size + 1;
	return true;
}

static inline size_t mark_of(const void *block)
{
	return (uintptr_t)block * SCATTER >> (64 - MARK_BITS);
}

void choice_start(void);
/* For an allocation that did not pass: whether to tell of it. */
bool choose(size_t size);
void mark(const void *block);
/* False if sonde certainly does not know the block. */
bool unmark(const void *block);

/* tell.c */

/* `blocks` is the thread's count from before the allocator was called. Returns the block, which may be NULL.
 */
void *tell_block(void *block, size_t size, uint64_t blocks, const struct caller *caller);
/* HEAP_FREE or HEAP_MOVE. Returns whether it was told. */
bool tell_end(const void *block, enum heap_step step);
void tell_kept(const void *block);
/* With no `caller`, the range is being unmapped. */
void tell_range(const void *start, size_t size, const struct caller *caller);

/* hooks.c */

typedef void *resizer(void *block, size_t size, long flags);

void *resize(resizer *real, void *block, size_t size, long flags, const struct caller *caller);

/* extras.c */

/* Hooks the ways into an allocator's library that pass none of libc's names. */
void extras_hook(const struct link_map *allocator);

/* walk_x86.c */

/* Sets the record's stack, and returns how many frames go with it. Once it is committed, call stack_told. */
size_t stack_take(struct seat *seat, const struct caller *caller, struct heap_record *record);
void stack_told(uint64_t stack);

/* regions.c */

/* Changes whenever code may have been unloaded. */
extern uint64_t code_epoch HIDDEN;

/* NULL if the address is not in code. */
const struct heap_region *region_of(struct seat *seat, uintptr_t address);
struct unwind_rule region_rule(const struct heap_region *region, uintptr_t address);
/* Whether the word can be read. Widens or moves the thread's readable range to hold it. */
bool make_readable(uintptr_t address);
