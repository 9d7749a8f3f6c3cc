/* The user-space side of the unwinder in bpf/stacks.h: it loads the tables, as trees of blocks, and puts
 * together the stacks that come back. */
#pragma once

#include "abi/probe.h"
#include "base/buffer.h"
#include "base/map.h"
#include "rec/site.h"
#include "source/binaries.h"
#include "source/space.h"
#include "unwind/python_codes.h"

struct bpf_object;

/* The program of bpf/identity.h in a skeleton, and its variables. */
struct identifier {
	int program;
	__u64 *asked;
	const struct unwind_file *answered;
};

#define IDENTIFIER_OF(skeleton)                                                                             \
	((struct identifier){ bpf_program__fd((skeleton)->progs.identify), &(skeleton)->bss->asked_address, \
			      &(skeleton)->bss->answered_file })

/* The kernel's identity for the file that sonde has mapped at `address`. The first run also tells the
 * programs sonde's pid namespace. */
struct unwind_file identifier_run(struct identifier identifier, const void *address);

struct unwinder {
	struct identifier identifier; /* Only if tables are to be loaded ahead of time. */
	struct bpf_map *kernel_tables, *kernel_blocks;
	struct map copies; /* CPU and slot to the stack copy that is arriving from there */
	struct map tables; /* Table to its `struct probe_table` */
	struct map files;  /* `struct unwind_file` to its table */
	uint32_t block_count;

	struct bpf_map *kernel_pythons;
	struct python_codes
		*python_codes; /* Gets the functions that the programs meet. If NULL, they read none. */
	uint32_t python_count;
};

void unwinder_init(struct unwinder *unwinder, const struct bpf_object *object);
void unwinder_free(struct unwinder *unwinder);

/* Lets the kernel side unwind through a file. NULL, or one with no image, means frame pointers. The address
 * of its table must not be reused while the unwinder lives. */
void unwinder_add_table(struct unwinder *unwinder, struct unwind_file file, struct code_file *code);
/* Takes a table back from every file that it was added for. */
void unwinder_withdraw_table(struct unwinder *unwinder, const struct unwind_table *table);
/* Adds the table that a stack asked for, if the mapping, which may be NULL, is of that file. */
void unwinder_offer(struct unwinder *unwinder, struct unwind_file wanted, const struct mapping *mapping);

/* Takes a record of the ring if it is part of a stack's copy, or a Python function. */
bool unwinder_take(struct unwinder *unwinder, const void *record);
/* The capture points into the record and the unwinder, and is valid until the next copy is taken. */
void unwinder_capture(struct unwinder *unwinder, const struct probe_record *record, struct capture *capture);
/* Copies the user stack of a thread that is off its CPU into `memory`; the kernel's frames are left as they
 * are. */
void capture_from_outside(pid_t tid, const struct unwind_regs *regs, uint64_t thread_block,
			  struct buffer *memory, struct capture *capture);
