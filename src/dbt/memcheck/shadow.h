/* Each byte of the client's has one of shadow, at a fixed distance: 0 if it is defined, FORBIDDEN if it must
 * not be touched, and otherwise the mask of its undefined bits. Memory that is not mapped has zeros, and
 * faults. */
#pragma once

#include "dbt/core/dbt.h"

/* Processors tell addresses apart by their low bits, so a round distance would have data and shadow collide.
 */
#define SHADOW_DISTANCE (DBT_WINDOW_END + 0x235880)
/* With --track-origins, each four bytes have a number there that tells where their undefined bits came from.
 */
#define ORIGIN_DISTANCE (2 * SHADOW_DISTANCE)
#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

enum {
	DEFINED = 0,
	UNDEFINED = 0xff,
	FORBIDDEN = 0xb5, /* A mask that happens to be this one is stored with one more bit. */
};

typedef uint64_t __attribute__((may_alias, aligned(1))) loose_word;

static inline uint8_t *shadow_of(uint64_t address)
{
	return (uint8_t *)(address + SHADOW_DISTANCE);
}

static inline uint32_t *origin_of(uint64_t address)
{
	return (uint32_t *)(address / 4 * 4 + ORIGIN_DISTANCE);
}

static inline bool is_shadowed(uint64_t address, uint64_t size)
{
	return size <= DBT_WINDOW_END && address <= DBT_WINDOW_END - size;
}

static inline uint8_t storable(uint8_t mask)
{
	return mask == FORBIDDEN ? FORBIDDEN | 2 : mask;
}

static inline bool has_forbidden_byte(uint64_t shadows)
{
	shadows ^= EACH_BYTE(FORBIDDEN);
	return (shadows - EACH_BYTE(1)) & ~shadows & EACH_BYTE(0x80);
}

/* track/ranges.c, for any context. The range must be shadowed. */
void shadow_fill(uint64_t start, uint64_t size, uint8_t shadow);
void origins_fill(uint64_t start, uint64_t size, uint32_t origin);
/* These two give an offset, which is `size` if there is no such byte. */
uint64_t shadow_find_nonzero(uint64_t start, uint64_t size);
uint64_t shadow_find_forbidden(uint64_t start, uint64_t size);
/* Forbidden bytes stay so. */
void shadow_define(uint64_t start, uint64_t size);
/* Upwards. Forbidden bytes stay so, and count as defined when they are the source. */
void shadow_copy(uint64_t to, uint64_t from, uint64_t size, bool with_origins);

/* shadow.c, under the lock. */
struct error *shadow_open(bool with_origins, int *channel);
/* For a range of any size, whose shadow takes memory only as it is used. */
void shadow_set(uint64_t start, uint64_t size, uint8_t shadow);
/* Far into a large range the origin is left unknown. */
void origins_set(uint64_t start, uint64_t size, uint32_t origin);
