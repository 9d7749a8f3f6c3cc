/* The executable memory of one process. */
#pragma once

#include "base/address.h"
#include "base/vec.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;        /* Of `start`, in the file. */
	struct code_file *file; /* NULL for anonymous memory. */
};

/* In order of address, and without overlap. All zeros is the empty space. */
typedef VEC(struct mapping) address_space;

/* Replaces whatever was in the mapping's range. */
void space_map(address_space *space, struct mapping mapping);
const struct mapping *space_find(const address_space *space, struct run_addr address);

static inline struct file_off mapping_file_off(const struct mapping *mapping, struct run_addr address)
{
	return (struct file_off){ address.value - mapping->start + mapping->offset };
}
