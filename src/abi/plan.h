/* The copy plan: which of a process's memory a system call's arguments lead to. The table in syscall/ gives
 * each call its plan, and both engines carry it out with the same interpreter, so they copy the same bytes.
 */
#pragma once

#include <linux/types.h>

enum copy_kind {
	COPY_NONE,  /* Ends a plan. */
	COPY_PATH,  /* A string, whole, up to PATH_MAX. */
	COPY_TEXT,  /* A string, up to the string limit and one byte more. */
	COPY_DATA,  /* `length` bytes of what is read or written, up to the string limit. */
	COPY_BLOCK, /* `length` times `unit` bytes, whatever the string limit: a struct, or an array of them.
		     */
	COPY_STRINGS, /* An array of pointers that ends with NULL, and each string as for COPY_TEXT. */
	COPY_IOVEC,   /* `length` struct iovec, and the data of each; at the exit, no more than the result. */
	COPY_MSGHDR,  /* A struct msghdr with its name, its vector and its control messages. */
	COPY_MMSGHDR, /* `length` struct mmsghdr, likewise. */
	COPY_INDIRECT, /* `unit` bytes at the pointer that lies `length_at` bytes into what the argument
			  points to. */
	COPY_FD, /* No memory: what the descriptor is. These four are carried out only if paths are wanted. */
	COPY_FDS,    /* The same for `length` descriptors in memory, `unit` bytes apart. */
	COPY_FD_SET, /* The same for those in an fd_set of `length` bits. */
	COPY_NEW_FD, /* The same for the result. */
};

enum copy_length {
	LENGTH_ONE,
	LENGTH_ARG,  /* Argument `length_at`. */
	LENGTH_BITS, /* That argument counts bits, which are kept in whole words. */
	LENGTH_RESULT,
	LENGTH_POINTED, /* The 32 bits that argument `length_at` points to, as with socklen_t. */
	LENGTH_TWO,
};

enum copy_moment {
	AT_ENTRY = 1,
	AT_SUCCESS = 2,
	AT_FAILURE = 4,
};

struct copy_step {
	__u8 kind, moments;
	__u8 arg;
	__u8 length, length_at;
	__u8 unused;
	__u16 unit;
};

enum {
	PLAN_STEPS = 10
};

/* In ioctl, fcntl, prctl and their kin one argument decides what the others are. The plan then continues
 * with the variant for that argument's low 32 bits, masked, if there is one. */
struct copy_plan {
	struct copy_step steps[PLAN_STEPS];
	__u32 selector_mask; /* 0 if the call has no variants. */
	__u32 selector_arg;
};

struct plan_variant {
	__s32 call;
	__u32 selector;
	struct copy_plan plan;
};

/* The limits for one call, at its entry and again at its exit. */
enum {
	COPY_BYTES_MAX = 4 << 20, /* All memory together; reaching this is marked with COPIED_CUT. */
	COPY_PATH_MAX = 4096,
	COPY_VECTOR_MAX = 1024,       /* Of buffers or of messages; the kernel takes no more either. */
	COPY_CONTROL_MAX = 128 << 10, /* One message's control data, likewise. */
	COPY_FDS_MAX = 1 << 16,       /* In one array or set; further ones are shown as bare numbers. */
};

/* As in `struct trace_config`. */
struct copy_options {
	__u32 string_limit;
	__u8 verbose, whole_data, fd_detail;
};

/* rt_sigreturn has no arguments. As its first, the engines give the address of the signal mask that it
 * restores, which lies this far above the stack pointer. */
enum {
	SIGRETURN_MASK_OFFSET = 296
};

/* What was copied is a series of these, each followed by `size` bytes and padded to 8. */
enum copied_kind {
	COPIED_MEMORY, /* `key` is the address. What could not be read is absent, or short. */
	COPIED_FD,     /* `key` is the descriptor or AT_FDCWD; the bytes are its path as /proc spells it. */
	COPIED_FD_DETAIL, /* The same key; what strace -yy shows: "TCP:[127.0.0.1:80->127.0.0.1:41000]". */
	COPIED_CUT, /* No bytes: copying ended at COPY_BYTES_MAX, in what begins at the address `key`. */
};

struct copied {
	__u64 key;
	__u32 size;
	__u32 kind;
};
