#include "dbt/memcheck/shadow.h"

enum {
	WORD = sizeof(uint64_t),
	STRIDE = 4 * WORD,
	REPEAT_FROM = 256, /* A repeated store is slow to start. */
};

static loose_word *word_at(uint64_t address)
{
	return (loose_word *)shadow_of(address);
}

void shadow_fill(uint64_t start, uint64_t size, uint8_t shadow)
{
	uint8_t *at = shadow_of(start);
	if (size >= REPEAT_FROM)
		__asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(shadow) : "memory");
	for (; size >= WORD; size -= WORD, at += WORD)
		*(loose_word *)at = EACH_BYTE(shadow);
	while (size--)
		*at++ = shadow;
}

void origins_fill(uint64_t start, uint64_t size, uint32_t origin)
{
	for (uint32_t *at = origin_of(start); size && at <= origin_of(start + size - 1); at++)
		*at = origin;
}

uint64_t shadow_find_nonzero(uint64_t start, uint64_t size)
{
	uint64_t at = 0;
	while (at + STRIDE <= size && !(word_at(start + at)[0] | word_at(start + at)[1] |
					word_at(start + at)[2] | word_at(start + at)[3]))
		at += STRIDE;
	while (at + WORD <= size && !*word_at(start + at))
		at += WORD;
	while (at < size && !*shadow_of(start + at))
		at++;
	return at;
}

uint64_t shadow_find_forbidden(uint64_t start, uint64_t size)
{
	uint64_t at = shadow_find_nonzero(start, size);
	while (at + WORD <= size && !has_forbidden_byte(*word_at(start + at)))
		at += WORD;
	while (at < size && *shadow_of(start + at) != FORBIDDEN)
		at++;
	return at;
}

void shadow_define(uint64_t start, uint64_t size)
{
	for (uint64_t at = 0; (at += shadow_find_nonzero(start + at, size - at)) < size;) {
		uint64_t run = shadow_find_forbidden(start + at, size - at);
		shadow_fill(start + at, run, DEFINED);
		for (at += run; at < size && *shadow_of(start + at) == FORBIDDEN;)
			at++;
	}
}

static void copy_bytes(uint64_t to, uint64_t from, uint64_t size, bool with_origins)
{
	for (uint64_t at = 0; at < size; at++) {
		uint8_t shadow = *shadow_of(from + at);
		if (*shadow_of(to + at) == FORBIDDEN)
			continue;
		*shadow_of(to + at) = shadow == FORBIDDEN ? DEFINED : shadow;
		if (with_origins && shadow)
			*origin_of(to + at) = *origin_of(from + at);
	}
}

void shadow_copy(uint64_t to, uint64_t from, uint64_t size, bool with_origins)
{
	uint64_t at = shadow_find_nonzero(from, size);
	shadow_define(to, at);
	for (; at + WORD <= size; at += WORD) {
		uint64_t source = *word_at(from + at), target = *word_at(to + at);
		if (has_forbidden_byte(source) || has_forbidden_byte(target) || (source && with_origins))
			copy_bytes(to + at, from + at, WORD, with_origins);
		else if (source != target)
			*word_at(to + at) = source;
	}
	copy_bytes(to + at, from + at, size - at, with_origins);
}
