/* The two ways of watching allocations. Both keep the books that they are started with. */
#pragma once

#include "source/heap/books.h"
#include "source/target.h"
#include "sym/image.h"
#include "sym/warnings.h"

struct heap_engine;

struct heap_engine_ops {
	/* Before the target is released. */
	struct error *(*start)(struct heap_engine *engine, struct target *target);
	/* Never blocks. */
	struct error *(*drain)(struct heap_engine *engine);
	/* Looks for processes that have begun and ended. Called some times a second. */
	struct error *(*look_around)(struct heap_engine *engine);
	/* Books all that is left. */
	struct error *(*stop)(struct heap_engine *engine);
	void (*close)(struct heap_engine *engine);
};

struct heap_engine {
	const struct heap_engine_ops *ops;
	struct launch_hook *hook; /* For the command, or NULL. */
	int ready_fd;             /* Readable when a drain is urgent. */
	uint64_t records;         /* Drained so far. */
	struct books books;
};

/* For a command that `user`, or NULL, will run. `interval` is as in `struct heap_settings`. */
struct error *heap_agent_open(uint64_t interval, const char *user, struct heap_engine **out);
/* For running processes. */
struct error *heap_probes_open(struct heap_engine **out);

static inline void heap_engine_drop(struct heap_engine **engine)
{
	if (*engine)
		(*engine)->ops->close(TAKE(*engine));
}

/* Adds a warning if the file has an allocator that goes by other names than malloc. */
void warn_of_allocators(struct warnings *warnings, const struct image *image, const char *path);
