/* Reads machine code to find where a file calls others, and how a hook can be put into it. */
#pragma once

#include "abi/hooks.h"
#include "base/map.h"
#include "sym/elf.h"
#include "sym/extents.h"

struct code_segment {
	uint64_t start;
	struct bytes bytes;
	uint8_t *targets; /* A bit for each byte to which something may branch from afar; filled on first use.
			   */
};

struct file_code {
	VEC(struct code_segment) segments;
	struct extents extents;
};

struct file_code file_code_of(const struct image *image);
void file_code_free(struct file_code *code);
/* NULL if the address is not in code. */
struct code_segment *segment_at(const struct file_code *code, uint64_t address);

/* sites_x86.c */

enum site_kind {
	SITE_CALL,
	SITE_JUMP,
	SITE_LOAD, /* The function's address is taken. */
};

struct code_site {
	uint64_t address;
	enum site_kind kind;
	uint32_t value;
};

typedef VEC(struct code_site) code_site_list;

/* The instructions that use these slots, in order of address. `slots` maps link addresses to the uint32_t
 * that becomes each site's value. */
code_site_list sites_using(const struct file_code *code, const struct map *slots);
/* The same for the addresses that follow direct calls of `targets`. */
code_site_list sites_after_calls(const struct file_code *code, const struct map *targets);
/* Where callers enter the stub that ends in the jump at `address`. */
uint64_t stub_start(const struct file_code *code, uint64_t address);
struct resume_code resume_through(struct link_addr slot);
struct resume_code resume_at(struct link_addr function);
/* The address of a return instruction, or 0. */
uint64_t return_instruction(const struct file_code *code, const struct image *image);

/* prologue_x86.c */

/* Whether the kernel can put a uprobe on the instruction there. */
bool is_probeable(const struct file_code *code, uint64_t address);

struct prologue {
	struct resume_code resume; /* The instructions that make room for the jump, moved. */
	uint8_t hop;               /* As in struct order. */
	bool loops;
	/* The last moved instruction, if it goes through a slot: where it was, and where it is in `resume`.
	 */
	uint64_t slot_site;
	uint8_t slot_site_at;
	uint8_t size; /* Of what was moved. */
};

/* `size` is 0 if unknown. With `in_use`, only one instruction may be replaced. False if it cannot be done
 * safely. */
bool prologue_plan(const struct file_code *code, uint64_t address, uint64_t size, bool in_use,
		   struct prologue *out);
