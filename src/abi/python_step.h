/* Walks CPython's frames, compiled both into eBPF and into user space. The including file first defines
 * PYTHON_STEP, which declares a function, and these:
 *
 *	static bool python_read(struct python_walk *walk, void *into, __u64 size, __u64 address);
 *	static bool python_is_thread(struct python_walk *walk, __u64 pthread);
 *	static struct python_memo *python_memo_for(struct python_walk *walk, __u64 key);
 *	static bool python_learn(struct python_walk *walk);
 *
 * A memo may be NULL. The last makes sure that the texts of `walk->code` are known under its id. The checks
 *of `walk` against NULL are for the verifier. */
#pragma once

#include <stdbool.h>

#include "abi/page.h"
#include "abi/python_walk.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))

enum {
	/* In a string's state. */
	PYTHON_WIDTH_SHIFT = 2,
	PYTHON_COMPACT = 0x20,
	PYTHON_ASCII = 0x40,
	PYTHON_STRING_BYTES = 160,
	PYTHON_TAG_BITS = 3, /* Of a reference that a frame holds. */
};

PYTHON_INLINE __u64 python_word_at(struct python_walk *walk, __u64 address)
{
	__u64 word = 0;
	return python_read(walk, &word, sizeof word, address) ? word : 0;
}

PYTHON_INLINE bool python_load(struct python_walk *walk, __u64 address, __u64 size)
{
	__asm__ volatile("" : "+r"(size)); /* Or the compiler drops the bound that the verifier needs. */
	return python_read(walk, walk->object, size & (PYTHON_OBJECT_BYTES - 1), address);
}

/* A member of the loaded object, in the low bits. */
PYTHON_INLINE __u64 python_member(const struct python_walk *walk, __u64 offset)
{
	return walk->object[offset / 8 & (PYTHON_OBJECT_BYTES / 8 - 1)] >> offset % 8 * 8;
}

PYTHON_INLINE __u64 python_mix(__u64 state, __u64 value)
{
	state = (state ^ value) * 0x9e3779b97f4a7c15;
	return state ^ state >> 32;
}

PYTHON_INLINE void python_begin(struct python_walk *walk, const struct python_build *build, __u64 anchor)
{
	walk->layout = build->layout;
	walk->code_type = anchor + build->code_type;
	walk->interpreter =
		python_word_at(walk, anchor + build->runtime + build->layout.runtime.interpreters);
	walk->state = walk->frame = walk->file_address = 0;
	for (int i = 0; i < PYTHON_CODES_KEPT; i++)
		walk->kept[i].address = 0;
}

/* Whether the state is the thread's and has a frame, which it then sets. Leaves the state loaded. */
PYTHON_STEP int python_try_state(struct python_walk *walk, __u64 state)
{
	if (!walk)
		return false;
	const struct python_layout *layout = &walk->layout;
	if (!python_load(walk, state, layout->thread.id + 8)) {
		walk->object[layout->thread.next / 8 & 1] = 0;
		return false;
	}
	if (!python_is_thread(walk, python_member(walk, layout->thread.id)))
		return false;
	walk->frame = layout->thread.cframe
			      ? python_word_at(walk, python_member(walk, layout->thread.cframe) +
							     layout->thread.frame)
			      : python_member(walk, layout->thread.frame);
	return walk->frame != 0;
}

/* One turn of the search for the thread's innermost frame. Returns true when it is over. The interpreters'
 * own lists are searched, since where thread-local storage lies depends on the C library. The main
 * interpreter comes last, so a thread that has entered another is found there. */
PYTHON_STEP int python_search(struct python_walk *walk)
{
	if (!walk)
		return true;
	if (!walk->state) {
		__u64 interpreter = walk->interpreter;
		if (!interpreter)
			return true;
		walk->interpreter = python_word_at(walk, interpreter + walk->layout.interpreter.next);
		if (!walk->interpreter && walk->hint && python_try_state(walk, walk->hint))
			return true;
		walk->state = python_word_at(walk, interpreter + walk->layout.interpreter.threads);
		return false;
	}
	if (python_try_state(walk, walk->state)) {
		walk->hint = walk->state;
		return true;
	}
	walk->state = python_member(walk, walk->layout.thread.next);
	return false;
}

/* Of `size` bytes of the loaded object, from a multiple of 8. Never 0. */
PYTHON_STEP __u64 python_hash_loaded(struct python_walk *walk, __u64 offset, __u64 size)
{
	if (!walk)
		return 0;
	__u64 hash = 0;
	for (__u64 done = 8; done < PYTHON_OBJECT_BYTES && done <= size; done += 8)
		hash = python_mix(hash, python_member(walk, (offset + done - 8) & ~7ULL));
	const __u64 rest = python_member(walk, (offset + size) & ~7ULL) & ((1ULL << size % 8 * 8) - 1);
	return python_mix(hash, rest) | 1;
}

/* Of a long text only the end, which in a path tells the most. 0 if it cannot be read. */
PYTHON_INLINE __u64 python_hash(struct python_walk *walk, __u64 address, __u64 size)
{
	const __u64 part = size < PYTHON_OBJECT_BYTES ? size : PYTHON_OBJECT_BYTES - 1;
	return python_load(walk, address + size - part, part) ? python_hash_loaded(walk, 0, part) : 0;
}

/* Fills in the span, and returns its hash or 0. Most strings take one read, which stays within their page. */
PYTHON_STEP __u64 python_string(struct python_walk *walk, struct python_span *span, __u64 address)
{
	if (!walk)
		return 0;
	const __u64 loaded = -address % PAGE_BYTES < PYTHON_STRING_BYTES ? PYTHON_STRING_STATE_AT + 4
									 : PYTHON_STRING_BYTES;
	if (!span || !python_load(walk, address, loaded))
		return 0;
	const __u64 state = python_member(walk, PYTHON_STRING_STATE_AT);
	const __u64 data =
		state & PYTHON_ASCII ? walk->layout.string.ascii_data : walk->layout.string.other_data;
	if (!(state & PYTHON_COMPACT))
		return 0;
	span->width = state >> PYTHON_WIDTH_SHIFT & 7;
	span->size = python_member(walk, PYTHON_SIZE_AT) * span->width;
	span->address = address + data;
	return data + span->size <= loaded ? python_hash_loaded(walk, data, span->size)
					   : python_hash(walk, span->address, span->size);
}

/* Completes `walk->code`. A table that cannot be read is left empty, and its lines unknown. */
PYTHON_STEP int python_describe(struct python_walk *walk, __u64 texts, __u64 lines)
{
	if (!walk)
		return false;
	struct python_code *code = &walk->code;
	const __u64 size = python_word_at(walk, lines + PYTHON_SIZE_AT);
	const __u64 hash = python_hash(walk, lines + PYTHON_BYTES_DATA_AT, size);
	code->lines = (struct python_span){ lines + PYTHON_BYTES_DATA_AT, hash ? size : 0, hash != 0 };
	code->minor = walk->layout.minor;
	code->id = python_mix(python_mix(texts, hash), size << 8 | code->minor) | PYTHON_FIRST_HASH;
	return python_learn(walk);
}

/* The id of the loaded code object. Its name and file are read every time, since other code may have taken
 * the place of all its parts. Its table of lines is read only if one of the texts or places has changed. */
PYTHON_STEP __u64 python_identify(struct python_walk *walk, __u64 address)
{
	if (!walk)
		return PYTHON_UNREADABLE;
	struct python_code *code = &walk->code;
	const __u64 name = python_member(walk, walk->layout.code.name),
		    file = python_member(walk, walk->layout.code.file),
		    lines = python_member(walk, walk->layout.code.lines),
		    places = python_mix(python_mix(address, python_member(walk, PYTHON_SIZE_AT)), lines);
	code->first_line = (__s32)python_member(walk, walk->layout.code.first_line);
	if (file != walk->file_address) {
		walk->file_address = file;
		walk->file_hash = python_string(walk, &code->file, file);
	}
	__u64 texts = python_string(walk, &code->name, name);
	if (!texts || !walk->file_hash)
		return PYTHON_UNREADABLE;
	texts = python_mix(python_mix(python_mix(code->file.size, texts), walk->file_hash), code->first_line);

	/* Another CPU may be writing the same memo; half of one does not pass the check. */
	const __u64 key = python_mix(texts, places);
	struct python_memo *memo = python_memo_for(walk, key);
	const __u64 id = memo ? *(volatile __u64 *)&memo->id : 0;
	if (id && (memo->check ^ id) == key)
		return id;
	if (!python_describe(walk, texts, lines))
		return PYTHON_UNREADABLE;
	if (memo && code->lines.width)
		*memo = (struct python_memo){ code->id, code->id ^ key };
	return code->id;
}

PYTHON_INLINE struct python_known_code *python_place_of(struct python_walk *walk, __u64 code)
{
	return &walk->kept[python_mix(0, code) & (PYTHON_CODES_KEPT - 1)];
}

/* Fills in the code's place among those kept. False if no code object is at the address. */
PYTHON_INLINE bool python_keep(struct python_walk *walk, __u64 code)
{
	const struct python_layout *layout = &walk->layout;
	struct python_known_code *known = python_place_of(walk, code);
	if (code && known->address == code)
		return true;
	if (!python_load(walk, code, layout->code.size) ||
	    python_member(walk, PYTHON_TYPE_AT) != walk->code_type)
		return false;
	known->address = code;
	known->bytecode = layout->minor < 11
				  ? python_member(walk, layout->code.bytecode) + PYTHON_BYTES_DATA_AT
				  : code + layout->code.bytecode;
	known->first_traceable = 2 * (__s64)(__s32)python_member(walk, layout->code.first_traceable);
	known->id = python_identify(walk, code);
	return true;
}

/* Sets `walk->link` from `walk->frame`, and moves on to its caller. */
PYTHON_STEP int python_step(struct python_walk *walk)
{
	if (!walk || !python_load(walk, walk->frame, walk->layout.frame.size))
		return false;
	const struct python_layout *layout = &walk->layout;
	walk->link = (struct python_link){
		.code = python_member(walk, layout->frame.code) & ~(__u64)PYTHON_TAG_BITS,
		.position = python_member(walk, layout->frame.position),
		.owner = python_member(walk, layout->frame.owner),
		.is_entry = python_member(walk, layout->frame.is_entry),
	};
	walk->frame = python_member(walk, layout->frame.caller);
	return true;
}

/* Sets `walk->found` from `walk->link`. False if that was no frame, as happens while one is being linked in.
 */
PYTHON_INLINE bool python_name_frame(struct python_walk *walk)
{
	const struct python_link *link = &walk->link;
	struct python_frame *found = &walk->found;
	const __u32 minor = walk->layout.minor;
	if (minor >= 12 && link->owner >= PYTHON_OWNED_BY_INTERPRETER) {
		*found = (struct python_frame){ PYTHON_HIDDEN, 0, true };
		return true;
	}
	if (!python_keep(walk, link->code))
		return false;

	const struct python_known_code *known = python_place_of(walk, link->code);
	if (minor < 11) {
		*found = (struct python_frame){ known->id, (__s32)link->position * (minor == 9 ? 1 : 2),
						true };
	} else {
		*found = (struct python_frame){ known->id, (__s32)(link->position - known->bytecode),
						minor == 11 && link->is_entry };
		if (link->owner != PYTHON_OWNED_BY_GENERATOR && found->position < known->first_traceable)
			found->code = PYTHON_HIDDEN;
	}
	walk->instruction = known->bytecode + found->position;
	return true;
}
