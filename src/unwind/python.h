/* Reads a thread's Python frames from outside its process, and weaves Python frames in with native ones. */
#pragma once

#include "unwind/python_codes.h"
#include "unwind/python_image.h"

struct target_memory {
	/* All of it or nothing. */
	bool (*read)(struct target_memory *memory, struct run_addr address, void *into, size_t size);
	/* Drops what was kept of earlier reads. NULL says that the threads stand still. */
	void (*forget)(struct target_memory *memory);
};

/* An interpreter in a process. */
struct python_process {
	const struct python_image *image;
	struct run_addr anchor; /* Where python_image_anchor is mapped. */
};

struct python_thread {
	uint64_t pointer; /* Its fs_base; or 0, and it is then found from `tid` and filled in. */
	pid_t tid;        /* In its own pid namespace. */
	uint64_t hint;    /* Speeds up the next reading. Any value is safe. */
	uint64_t root;    /* The outermost code of the last reading, or 0. */
};

typedef VEC(struct python_link) python_link_list;

/* All zeros is the empty one. */
struct python_reading {
	VEC(struct python_frame) frames; /* Innermost first. */
	bool cut;
	bool torn;            /* Callers changed during the reading; one unreadable frame stands for them. */
	uint64_t instruction; /* The address of the innermost frame's. */
	python_link_list links, second_look;
};

/* Replaces the contents of `reading`, and adds the functions to `codes`. There are no frames if the thread
 * runs no Python. The image must have no refusal. */
void python_read_thread(struct python_process process, struct target_memory *memory,
			struct python_thread *thread, struct python_codes *codes,
			struct python_reading *reading);
void python_reading_free(struct python_reading *reading);

static inline struct python_capture python_reading_capture(const struct python_reading *reading)
{
	return (struct python_capture){ reading->frames.items, reading->frames.count,
					reading->cut ? PYTHON_CUT : PYTHON_WHOLE, true, reading->torn };
}

typedef VEC(struct site) site_list;

/* A stack's native frames, and which of them are the interpreter's. */
struct python_host {
	struct trail trail;
	const struct module *module;
	const struct python_image *image;
};

/* How many of the native frames are calls of the interpreter's loop. */
size_t python_host_loops(const struct python_host *host);
/* How many of those the Python frames account for. */
size_t python_capture_entries(struct python_capture python);
/* Appends all the native sites, and on top of each call of the loop the Python frames that it runs. Loose
 * frames are kept together instead, under a mark. The symboliser names their sites like any other; `codes`
 * must outlive them. */
void python_weave(const struct python_host *host, struct python_capture python,
		  const struct python_codes *codes, site_list *out);
