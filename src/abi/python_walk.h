/* The state of a walk over one thread's Python frames; abi/python_step.h takes the steps. */
#pragma once

#include "abi/python.h"

enum {
	PYTHON_OBJECT_BYTES = 256, /* The most that is read of a structure, or hashed of a text. */
	PYTHON_THREADS_MAX = 1 << 14,
	PYTHON_CODES_KEPT = 16,
};

/* A frame as the interpreter has it. */
struct python_link {
	__u64 code, position;
	__u8 owner, is_entry;
};

/* The id that some code had the last time. */
struct python_memo {
	__u64 id, check;
};

struct python_known_code {
	__u64 address, id;
	__u64 bytecode;
	__s64 first_traceable; /* In bytes. */
};

struct python_walk {
	struct python_layout layout;
	__u64 code_type;
	__u64 thread_id;   /* pthread_self() */
	__u64 interpreter; /* The next to be searched. */
	__u64 state;       /* The PyThreadState to be tried next, and at last the thread's own. */
	__u64 hint;        /* Where that was the last time, or 0. */
	__u64 frame;       /* The next to be read; 0 after the outermost. */

	struct python_link link;
	struct python_frame found;
	__u64 instruction; /* The address of the one that `found` is at. */
	struct python_code code;

	/* Frames keep their code alive, so within one walk an address stands for one text. */
	struct python_known_code kept[PYTHON_CODES_KEPT];
	__u64 file_address, file_hash;

	__u64 object[PYTHON_OBJECT_BYTES / 8];
};
