/* The live blocks of each watched process, and what each stack has cost. The figures leave as samples, with
 * one counter for each measure. */
#pragma once

#include "base/map.h"
#include "model/heap_measure.h"
#include "rec/writer.h"
#include "source/heap/blocks.h"
#include "source/heap/trails.h"

/* One stack's figures in one pool. When blocks are sampled, each stands for several. */
struct account {
	double calls, bytes, short_lived; /* Not yet written. */
	double held_blocks, held_bytes;
	double at_peak; /* Valid if `peaks` is the pool's; otherwise nothing has changed since the peak. */
	uint64_t peaks;
	uint32_t trail;
	uint32_t hits, new_hits;
};

struct pool {
	VEC(struct account) accounts;
	VEC(uint32_t) changed; /* The accounts with new hits. */
	struct map by_stack;
	double held_bytes, peak;
	uint64_t peaks;    /* How often it has risen. */
	uint64_t interval; /* Between sampled bytes, or 0. */
};

struct range {
	uint64_t start, end;
	uint32_t account;
};

struct heap {
	uint32_t pid;
	char comm[16];
	struct pool pools[HEAP_POOLS];
	struct blocks blocks;
	struct map moving;        /* Thread id to the block that it last gave to realloc. */
	VEC(struct range) ranges; /* In order. */
	/* For the engine. */
	uint32_t lanes;
	bool ended, replaced;
};

struct books {
	struct writer *writer;
	uint64_t interval;
	struct trails trails;
	struct map heaps; /* By a number of the engine's choice. */
};

enum {
	NO_ACCOUNT = UINT32_MAX
};

/* heap.c */

/* The account of the stack with this hash, or NO_ACCOUNT. */
uint32_t pool_account(const struct pool *pool, uint64_t stack);
uint32_t pool_open_account(struct pool *pool, uint64_t stack, uint32_t trail);
void heap_allocate(struct heap *heap, uint64_t address, uint64_t size, uint32_t account);
void heap_map(struct heap *heap, uint64_t start, uint64_t size, uint32_t account);
/* Any `enum heap_step` that has no stack. What began before the watching did is ignored. */
void heap_release(struct heap *heap, uint32_t step, uint32_t tid, uint64_t address, uint64_t size);
void heap_drop(struct heap **owner);

/* books.c */

void books_init(struct books *books, uint64_t interval);
void books_free(struct books *books);
/* Names the counters of blocks, in the order in which views should offer them. */
struct error *books_begin(struct books *books, struct writer *writer);
/* Made if it is new. */
struct heap *books_heap(struct books *books, uint32_t number, uint32_t pid, const char *comm);
/* Writes what was allocated since the last time. */
struct error *books_flush(struct books *books);
/* Writes the rest of a process's figures, and forgets it. What an exec has replaced is not held. */
struct error *books_close(struct books *books, uint32_t number);
struct error *books_close_all(struct books *books);
struct error *books_note(struct books *books, const char *text);
struct error *books_loss(struct books *books, const char *what, uint64_t count);
