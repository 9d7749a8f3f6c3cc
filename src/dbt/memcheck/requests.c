/* The requests of memcheck.h and valgrind.h. Any other keeps its default result. */
#include "dbt/memcheck/internal.h"

enum {
	COUNT_ERRORS = 0x1201,
	CHANGE_ERR_DISABLEMENT = 0x1801,

	MAKE_MEM_NOACCESS = 'M' << 24 | 'C' << 16,
	MAKE_MEM_UNDEFINED,
	MAKE_MEM_DEFINED,
	DISCARD,
	CHECK_MEM_IS_ADDRESSABLE,
	CHECK_MEM_IS_DEFINED,
	DO_LEAK_CHECK,
	COUNT_LEAKS,
	GET_VBITS,
	SET_VBITS,
	CREATE_BLOCK,
	MAKE_MEM_DEFINED_IF_ADDRESSABLE,
	COUNT_LEAK_BLOCKS,
};

enum {
	BITS_DONE = 1,
	BITS_FORBIDDEN = 3,
};

static void give_word(uint64_t address, uint64_t value)
{
	if (dbt_write(address, &value, sizeof value))
		shadow_define(address, sizeof value);
}

static void count_leaks(const uint64_t words[6])
{
	uint64_t counts[LEAK_KINDS];
	for (size_t i = 0; i < LEAK_KINDS; i++) {
		struct amount amount = memcheck.outcome.leaks.kinds[i];
		counts[i] = words[0] == COUNT_LEAKS ? amount.bytes : amount.blocks;
	}
	give_word(words[1], counts[LEAK_DEFINITE] + counts[LEAK_INDIRECT]);
	give_word(words[2], counts[LEAK_POSSIBLE]);
	give_word(words[3], counts[LEAK_REACHABLE]);
	give_word(words[4], counts[LEAK_SUPPRESSED]);
}

static uint64_t move_bits(const uint64_t words[6])
{
	uint64_t start = words[1], bits = words[2], size = words[3];
	if (!is_shadowed(start, size) || !is_shadowed(bits, size) ||
	    shadow_find_forbidden(start, size) < size || shadow_find_forbidden(bits, size) < size)
		return BITS_FORBIDDEN;
	if (words[0] == GET_VBITS) {
		shadow_define(bits, size);
		return dbt_write(bits, shadow_of(start), size) ? BITS_DONE : BITS_FORBIDDEN;
	}
	for (uint8_t *at = shadow_of(start);
	     memcheck.config->undefined_values && at < shadow_of(start + size); at++) {
		if (!dbt_read(at, bits++, 1))
			return BITS_FORBIDDEN;
		*at = storable(*at);
	}
	return BITS_DONE;
}

static uint64_t name_block(struct dbt_thread *thread, const uint64_t words[6])
{
	char text[256];
	return label_add(thread, words[1], words[2],
			 dbt_read_text(text, words[3], sizeof text) ? text : "block");
}

static void mark(struct dbt_thread *thread, uint64_t request, uint64_t start, uint64_t size)
{
	if (request == MAKE_MEM_UNDEFINED)
		make_undefined(
			start, size,
			memcheck.config->track_origins ? origin_make(ORIGIN_REQUEST, callers_of(thread)) : 0);
	else if (request != MAKE_MEM_DEFINED_IF_ADDRESSABLE)
		shadow_set(start, size, request == MAKE_MEM_DEFINED ? DEFINED : FORBIDDEN);
	else if (is_shadowed(start, size))
		shadow_define(start, size);
}

void request_serve(struct dbt_thread *thread, const uint64_t words[6], uint64_t *result)
{
	if (custom_serve(thread, words, result))
		return;
	switch (words[0]) {
	case MAKE_MEM_NOACCESS:
	case MAKE_MEM_UNDEFINED:
	case MAKE_MEM_DEFINED:
	case MAKE_MEM_DEFINED_IF_ADDRESSABLE:
		mark(thread, words[0], words[1], words[2]);
		*result = UINT64_MAX;
		break;
	case CHECK_MEM_IS_ADDRESSABLE:
	case CHECK_MEM_IS_DEFINED:
		*result = report_range(thread, words[1], words[2], words[0] == CHECK_MEM_IS_DEFINED, NULL);
		break;
	case CREATE_BLOCK:
		*result = name_block(thread, words);
		break;
	case DISCARD:
		*result = !label_remove(words[2]);
		break;
	case DO_LEAK_CHECK:
		leaks_search(thread, words[1] ? LEAK_CHECK_SUMMARY : LEAK_CHECK_FULL, false);
		break;
	case COUNT_LEAKS:
	case COUNT_LEAK_BLOCKS:
		count_leaks(words);
		break;
	case GET_VBITS:
	case SET_VBITS:
		*result = move_bits(words);
		break;
	case COUNT_ERRORS:
		*result = memcheck.outcome.errors;
		break;
	case CHANGE_ERR_DISABLEMENT:
		state_of(thread)->muted = MAX((int)state_of(thread)->muted + (int)words[1], 0);
		break;
	}
}
