/* How a probe's record is filled: by the steps of a stack machine, which the kernel side runs at each hit. */
#pragma once

#include <linux/types.h>

enum {
	FETCH_ARGUMENTS_MAX = 32,
	FETCH_STACK_DEPTH = 4,
	FETCH_STEPS_MAX = 4096,    /* For one site. */
	FETCH_ITEM_BYTES = 1024,   /* Of a string with its NUL, or of an array. */
	FETCH_RECORD_BYTES = 8192, /* No item begins after this. */
	FETCH_DESKS = 4,           /* On each CPU. A uprobe's program can be preempted by another. */
	FETCH_PIDS_MAX = 1 << 22,  /* The kernel's limit. */
	VALUE_STATE_BITS = 2,
	VALUE_STATE_MASK = 3,
};

enum value_state {
	VALUE_READ,
	VALUE_FAULT,  /* Its memory could not be read. */
	VALUE_ABSENT, /* The compiler keeps it nowhere at this place. */
	VALUE_CUT,    /* A string that goes on. */
};

enum fetch_op {
	/* These push. */
	FETCH_CONSTANT,
	FETCH_REGISTER, /* `operand` is its offset in the kernel's struct pt_regs. */
	FETCH_PC,       /* Where the hit is; after a return, that is in the caller. */
	FETCH_RETURNER, /* The address of the function that has returned. */
	FETCH_DUPLICATE,
	/* These keep the depth. */
	FETCH_LOAD, /* `size` bytes at the address on top. */
	FETCH_SWAP,
	FETCH_BEGIN, /* `operand` is the size of the record without its strings. */
	/* These pop. The top is the right-hand side. */
	FETCH_ADD,
	FETCH_SUBTRACT,
	FETCH_MULTIPLY,
	FETCH_AND,
	FETCH_OR,
	FETCH_XOR,
	FETCH_SHIFT_LEFT,
	FETCH_SHIFT_RIGHT,
	FETCH_SHIFT_SIGNED,
	/* Each of these ends a field, which lies at `operand` in the record. */
	FETCH_PUT_NUMBER,
	FETCH_PUT_ARRAY,  /* `size` bytes at the address on top. */
	FETCH_PUT_STRING, /* Likewise, up to a NUL. */
	FETCH_PUT_COMM,
	FETCH_PUT_ABSENT,
};

struct fetch_step {
	__u8 op;
	__u8 argument; /* Which one the field is, from 1; or 0. */
	__u16 size;
	__u32 in_user; /* The memory to read is a process's, and not the kernel's. */
	__u64 operand;
};

/* How every record begins. */
struct fetch_header {
	__u64 probe; /* Its place among those of the run. */
	__u64 states;
	__u64 ip, caller;
};

/* What a site's program gets as its cookie. */
union fetch_cookie {
	__u64 whole;
	struct {
		__u32 first_step;
		__u16 step_count, probe;
	};
};

struct fetch_desk {
	__u64 taken;
	union {
		struct fetch_header header;
		__u8 record[FETCH_RECORD_BYTES + FETCH_ITEM_BYTES];
	};
};

struct fetch_count_key {
	__u32 probe, cpu, tid;
};
