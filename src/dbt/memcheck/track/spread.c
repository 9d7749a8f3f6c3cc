/* Accesses that a mask or a vector of indexes spreads over elements, and those of 64 bytes. */
#include "dbt/memcheck/track/step.h"

enum {
	WIDEST = 64
};

static uint64_t mask_register(unsigned number)
{
	uint64_t mask = 0;
	__asm__ volatile(".irp n, 1,2,3,4,5,6,7; cmp $\\n, %1; jne 1f; kmovq %%k\\n, %0; 1:; .endr"
			 : "+r"(mask)
			 : "r"(number)
			 : "cc");
	return mask;
}

static void fetch_wide_vector(unsigned number, union lanes (*halves)[WIDEST / VECTOR_SIZE])
{
	__asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
			 "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31;"
			 "cmp $\\n, %1; jne 1f; vmovdqu64 %%zmm\\n, %0; 1:; .endr"
			 : "=m"(*halves)
			 : "r"(number)
			 : "cc");
}

/* AVX2 has its mask in the signs of the third operand. */
static uint64_t chosen_elements(const struct work *work)
{
	const struct spread *spread = &work->step->spread;
	uint64_t all = spread->count < 64 ? (1ULL << spread->count) - 1 : UINT64_MAX, mask = 0;
	if (spread->kind == SPREAD_WHOLE)
		return all;
	if (spread->mask) {
		mask = mask_register(spread->mask);
	} else {
		union lanes signs = work_value(work, 2);
		for (unsigned i = 0; i < spread->count; i++)
			mask |= (uint64_t)(signs.bytes[(i + 1) * spread->size - 1] >> 7) << i;
	}
	if (spread->kind == SPREAD_REPEATED)
		return mask ? all : 0;
	if (spread->kind != SPREAD_PACKED)
		return mask & all;
	uint64_t packed = 0;
	for (mask &= all; mask; mask &= mask - 1)
		packed = packed << 1 | 1;
	return packed;
}

/* As for narrower loads, an aligned one may reach past the end of its block. */
static bool touch_element(struct work *work, const struct operand *operand, uint64_t address)
{
	unsigned size = work->step->spread.size;
	if (!is_shadowed(address, size))
		return true;
	uint64_t allowed = shadow_find_forbidden(address, size);
	if (operand->written)
		shadow_define(address, size);
	return allowed == size || (allowed && !operand->written && size == WIDEST && address % size == 0);
}

void work_spread(struct work *work, const struct operand *operand, uint64_t start)
{
	const struct spread *spread = &work->step->spread;
	union lanes indexes[WIDEST / VECTOR_SIZE] = { 0 };
	if (spread->kind == SPREAD_INDEXED && spread->mask)
		fetch_wide_vector(spread->index, &indexes);
	else if (spread->kind == SPREAD_INDEXED)
		vector_fetch(spread->index, true, indexes);
	bool told = false;
	for (uint64_t left = chosen_elements(work); left; left &= left - 1) {
		unsigned i = __builtin_ctzll(left), at = i * spread->index_size;
		uint64_t offset = (uint64_t)i * spread->size;
		if (spread->kind == SPREAD_INDEXED)
			offset = spread->scale * sign_extend(lane_get(&indexes[at / VECTOR_SIZE],
								      at % VECTOR_SIZE, spread->index_size),
							     spread->index_size);
		if (touch_element(work, operand, start + offset) || told)
			continue;
		work_trouble(work, operand->written ? TROUBLE_WRITE : TROUBLE_READ, spread->size,
			     start + offset);
		told = true;
	}
}
