/* Which blocks sonde hears of. Every byte has the same chance of being sampled, whatever came before it. */
#include "agent/heap/heap.h"

enum {
	WAYS = 4,
	CROWDED = 0x80, /* In a mark: not all of its blocks are in `sampled`. */
	FRACTION_BITS = 24,
};

static const uint64_t ln_2 = 11629080; /* With FRACTION_BITS. */

uint8_t marks[1 << MARK_BITS];
static const void *sampled[1 << MARK_BITS][WAYS];

void choice_start(void)
{
	if (!settings()->interval)
		memset(marks, CROWDED, sizeof marks);
}

/* Minus the binary logarithm of value / 2^32, a bit for each squaring. There are no vector registers here. */
static uint64_t negative_log2(uint32_t value)
{
	int zeros = __builtin_clz(value);
	uint64_t result = (uint64_t)(zeros + 1) << FRACTION_BITS, mantissa = value << zeros;
	for (int bit = FRACTION_BITS - 1; bit >= 0; bit--) {
		mantissa = mantissa * mantissa >> 31;
		uint64_t carry = mantissa >> 32;
		mantissa >>= carry;
		result -= carry << bit;
	}
	return result;
}

/* Exponentially distributed. */
static __attribute__((noinline)) size_t next_distance(void)
{
	uint64_t random = heap_thread.random += SCATTER;
	random = (random ^ random >> 32) * SCATTER;
	random = (random ^ random >> 29) * SCATTER;
	return (negative_log2(random >> 32 | 1) * ln_2 >> FRACTION_BITS) * settings()->interval >>
	       FRACTION_BITS;
}

bool choose(size_t size)
{
	if (!agent.area || !settings()->interval)
		return agent.area;
	if (!heap_thread.random) {
		heap_thread.random = cycles_now() * SCATTER;
		heap_thread.left = next_distance();
		if (passes(size))
			return false;
	}
	heap_thread.left = next_distance();
	return true;
}

static bool swap_way(size_t place, const void *from, const void *to)
{
	for (const void **way = sampled[place]; way < sampled[place] + WAYS; way++)
		if (*way == from && __sync_bool_compare_and_swap(way, from, to))
			return true;
	return false;
}

void mark(const void *block)
{
	size_t place = mark_of(block);
	if (marks[place] & CROWDED)
		return;
	if (swap_way(place, NULL, block))
		__atomic_add_fetch(&marks[place], 1, __ATOMIC_RELAXED);
	else
		__atomic_or_fetch(&marks[place], CROWDED, __ATOMIC_RELAXED);
}

bool unmark(const void *block)
{
	size_t place = mark_of(block);
	if (marks[place] & CROWDED)
		return true;
	if (!marks[place] || !swap_way(place, block, NULL))
		return false;
	__atomic_sub_fetch(&marks[place], 1, __ATOMIC_RELAXED);
	return true;
}
