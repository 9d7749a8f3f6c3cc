/* CPython's frames, as the eBPF programs and sonde both read them. */
#pragma once

#include <linux/types.h>

enum {
	PYTHON_FRAMES_MAX = 2048,
	PYTHON_INTERPRETERS_MAX = 64,
	PYTHON_NAME_BYTES = 512,
	PYTHON_FILE_BYTES = 1024,
	PYTHON_LINES_BYTES_MAX = 128 << 10,

	/* The same in every version. */
	PYTHON_TYPE_AT = 8,
	PYTHON_SIZE_AT = 16,
	PYTHON_BYTES_DATA_AT = 32,
	PYTHON_STRING_STATE_AT = 32,
	PYTHON_OWNED_BY_GENERATOR = 1,
	PYTHON_OWNED_BY_INTERPRETER = 3, /* Or more: a frame that only marks where C called Python. */
};

/* Where one version of CPython keeps what is read of it. Members are offsets in bytes. */
struct python_layout {
	__u16 minor; /* Of 3.x */
	struct {
		__u16 interpreters;
	} runtime;
	struct {
		__u16 next, threads;
	} interpreter;
	struct {
		__u16 next, id;
		__u16 frame,
			cframe; /* If `cframe` is not 0, `frame` is in the _PyCFrame that it points to. */
	} thread;
	struct {
		__u16 caller, code, position, owner, is_entry;
		__u16 size; /* Enough for those. */
	} frame;
	struct {
		__u16 name, file, first_line, lines, bytecode, first_traceable;
		__u16 size;
	} code;
	struct {
		__u16 ascii_data, other_data;
	} string;
};

/* One build. Its variables are given from the address of _PyEval_EvalFrameDefault, the anchor. */
struct python_build {
	__s64 runtime, code_type;
	struct python_layout layout;
};

enum python_code_id {
	PYTHON_HIDDEN,     /* Python itself leaves the frame out of a traceback. */
	PYTHON_UNREADABLE, /* A page with its name was not in memory. */
	PYTHON_FIRST_HASH,
};

struct python_frame {
	/* A hash of the code's name, file and lines. Unlike an address it holds after the code is freed, and
	 * in every process. */
	__u64 code;
	__s32 position; /* In bytes of bytecode; negative before the first instruction. */
	__u32 is_entry; /* Its caller is C code, so it is the first of one call of the interpreter's loop. */
};

enum python_outcome {
	PYTHON_UNREAD, /* Nobody has looked for Python frames. */
	PYTHON_WHOLE,
	PYTHON_CUT,
};

/* The contents of a string or bytes object. */
struct python_span {
	__u64 address;
	__u32 size;
	__u32 width; /* Of a character. */
};

/* What the id of some code stands for. */
struct python_code {
	__u64 id;
	struct python_span name, file, lines;
	__s32 first_line;
	__u32 minor;
};
