/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the mapping at an address by reading the process's own tree of them. The kernel's picture is
 * always current, so fork, exec and dlopen leave no moment at which sonde's could be behind.
 * bpf_find_vma would need the mmap lock, and can take that only once in an interrupt. No lock is held here;
 * the reads cannot fault, and the answer is checked against the address. */
#pragma once

#include "draft.h"

/* A maple node is 256 bytes: a parent, then the pivots, then one more slot than pivots. A pointer to one
 * carries its type in bits 3 to 6. */
enum {
	MAPLE_LEAF = 1,
	MAPLE_WITH_GAPS = 3,
	MAPLE_PIVOTS = 15,
	MAPLE_PIVOTS_WITH_GAPS = 9,
	MAPLE_DEPTH = 6
};

/* Which word of `walk->node` leads to the address. */
GLOBAL int maple_slot(const struct walk *walk, __u64 address, __u64 pivots)
{
	if (!walk)
		return 0;
	__u64 slot = 0;
#pragma unroll
	for (; slot < MAPLE_PIVOTS; slot++) {
		__u64 pivot = walk->node[1 + slot];
		if (slot == pivots || pivot >= address || (slot && !pivot))
			break;
	}
	return (int)(1 + pivots + slot);
}

INLINE __u64 maple_find(struct walk *walk, __u64 address)
{
	__u64 entry = KERNEL_POINTER(mm_struct, walk->mm, mm_mt.ma_root);
#pragma unroll
	for (int depth = 0; depth < MAPLE_DEPTH; depth++) {
		__u64 type = entry >> 3 & 15;
		if (bpf_probe_read_kernel(walk->node, sizeof walk->node, (void *)(entry & ~255ULL)) != 0)
			break;
		__u64 slot = maple_slot(walk, address,
					type == MAPLE_WITH_GAPS ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS);
		entry = walk->node[slot & 31];
		if (type == MAPLE_LEAF)
			return entry;
	}
	return 0;
}

/* Fills `walk->region`, but not its table. */
GLOBAL int find_region(struct walk *walk, __u64 address)
{
	if (!walk)
		return false;
	__u64 vma = maple_find(walk, address);
	struct region *region = &walk->region;
	region->start = KERNEL(vm_area_struct, vma, vm_start);
	region->end = KERNEL(vm_area_struct, vma, vm_end);
	if (address < region->start || address >= region->end)
		return false;

	region->executable = KERNEL(vm_area_struct, vma, vm_flags) & VM_EXEC;
	region->offset = KERNEL(vm_area_struct, vma, vm_pgoff) * PAGE_BYTES;
	__u64 file = KERNEL_POINTER(vm_area_struct, vma, vm_file);
	region->opened = file;
	region->file = (struct unwind_file){ 0 };
	if (file) {
		region->file.inode = KERNEL_POINTER(file, file, f_inode);
		region->file.size = KERNEL(inode, region->file.inode, i_size);
		region->file.stamp = KERNEL(inode, region->file.inode, i_ino) << 32 ^
				     KERNEL(inode, region->file.inode, i_generation);
	} else if (region->start == KERNEL_POINTER(mm_struct, walk->mm, context.vdso)) {
		region->file.inode = UNWIND_VDSO;
		region->offset = 0;
	}
	return true;
}
