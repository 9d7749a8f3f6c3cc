/* Walks CPython's frames, compiled both into eBPF and into user space. The including file first defines
 * PYTHON_STEP, which declares a function, and these:
 *
 *	static bool python_read(struct python_walk *walk, void *into, __u64 size, __u64 address);
 *	static bool python_is_thread(struct python_walk *walk, __u64 pthread);
 *	static bool python_learn(struct python_walk *walk);
 *
 * The last makes sure that the texts of `walk->code` are known under its id. The checks of `walk` against
 * NULL are for the verifier. */
#pragma once

#include <stdbool.h>

#include "abi/python_walk.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))

enum {
	/* In a string's state. */
	PYTHON_WIDTH_SHIFT = 2,
	PYTHON_COMPACT = 0x20,
	PYTHON_ASCII = 0x40,
	PYTHON_TAG_BITS = 3, /* Of a reference that a frame holds. */
};

PYTHON_INLINE __u64 python_word_at(struct python_walk *walk, __u64 address)
{
	__u64 word = 0;
	return python_read(walk, &word, sizeof word, address) ? word : 0;
}

PYTHON_INLINE bool python_load(struct python_walk *walk, __u64 address, __u64 size)
{
	return python_read(walk, walk->object, size & (PYTHON_OBJECT_BYTES - 1), address);
}

/* A member of the loaded object, in the low bits. */
PYTHON_INLINE __u64 python_member(const struct python_walk *walk, __u64 offset)
{
	return walk->object[offset / 8 & (PYTHON_OBJECT_BYTES / 8 - 1)] >> offset % 8 * 8;
}

PYTHON_INLINE __u64 python_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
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

/* Of the size and the last bytes, which in a path tell the most. 0 if they cannot be read. */
PYTHON_STEP __u64 python_hash(struct python_walk *walk, __u64 address, __u64 size)
{
	if (!walk)
		return 0;
	__u64 part = (size < PYTHON_OBJECT_BYTES ? size : PYTHON_OBJECT_BYTES - 1), hash = size;
	__asm__ volatile("" : "+r"(part));
	part &= PYTHON_OBJECT_BYTES - 1;
	walk->text[part / 8] = 0;
	if (!python_read(walk, walk->text, part, address + size - part))
		return 0;
	for (__u64 i = 0; i < PYTHON_OBJECT_BYTES / 8 && i * 8 < part; i++)
		hash = python_mix(hash, walk->text[i]);
	return hash | 1;
}

/* Fills in the span, and returns its hash or 0. */
PYTHON_STEP __u64 python_string(struct python_walk *walk, struct python_span *span, __u64 address)
{
	if (!walk)
		return 0;
	if (!span || !python_load(walk, address, PYTHON_STRING_STATE_AT + 4))
		return 0;
	__u64 state = python_member(walk, PYTHON_STRING_STATE_AT);
	span->width = state >> PYTHON_WIDTH_SHIFT & 7;
	span->size = python_member(walk, PYTHON_SIZE_AT) * span->width;
	span->address = address + (state & PYTHON_ASCII ? walk->layout.string.ascii_data
							: walk->layout.string.other_data);
	return state & PYTHON_COMPACT ? python_hash(walk, span->address, span->size) : 0;
}

/* A table that cannot be read is left empty, and its lines unknown. */
PYTHON_STEP __u64 python_lines(struct python_walk *walk, __u64 address)
{
	if (!walk)
		return 0;
	__u64 size = python_word_at(walk, address + PYTHON_SIZE_AT);
	__u64 hash = python_hash(walk, address + PYTHON_BYTES_DATA_AT, size);
	walk->code.lines = (struct python_span){ address + PYTHON_BYTES_DATA_AT, hash ? size : 0, hash != 0 };
	return hash;
}

/* The id of the loaded code object. */
PYTHON_STEP __u64 python_identify(struct python_walk *walk)
{
	if (!walk)
		return PYTHON_UNREADABLE;
	struct python_code *code = &walk->code;
	const __u64 name = python_member(walk, walk->layout.code.name),
		    file = python_member(walk, walk->layout.code.file),
		    lines = python_member(walk, walk->layout.code.lines);
	code->first_line = (__s32)python_member(walk, walk->layout.code.first_line);
	code->minor = walk->layout.minor;
	if (file != walk->file_address) {
		walk->file_address = file;
		walk->file_hash = python_string(walk, &code->file, file);
	}
	__u64 hash = python_string(walk, &code->name, name);
	if (!hash || !walk->file_hash)
		return PYTHON_UNREADABLE;
	hash = python_mix(python_mix(python_mix(0, hash), walk->file_hash), python_lines(walk, lines));
	code->id = python_mix(hash, (__u64)code->minor << 32 | (__u32)code->first_line) | PYTHON_FIRST_HASH;
	return python_learn(walk) ? code->id : PYTHON_UNREADABLE;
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
	known->id = python_identify(walk);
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
