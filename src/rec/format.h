/* The layout of a recording, shared by the writer and the reader. docs/recording-format.md describes it. */
#pragma once

#include "base/buffer.h"
#include "rec/event.h"

#define FILE_MAGIC "\x89sonde\r\n"
#define CHUNK_MAGIC \
	"\x89"      \
	"chunk\r\n"

enum {
	FORMAT_VERSION = 1,
	MAGIC_BYTES = 8,
	FILE_HEADER_BYTES = MAGIC_BYTES + 4,  /* Then the version. */
	CHUNK_HEADER_BYTES = MAGIC_BYTES + 4, /* Then the size of the zstd frame. */
	CHUNK_BYTES_MAX = 64 << 20,           /* Packed or unpacked. */
	TABLE_ENTRIES_MAX = 1 << 22,          /* In each of a chunk's tables, with inlined frames. */

	/* A stack's number is one of these, or STACK_FIRST plus its index in the chunk. */
	STACK_NONE = 0,
	STACK_CUT_MARK = 1,
	STACK_FIRST = 2,

	SITE_UNOPTIMISED = 1,
};

enum field_type {
	FIELD_END,
	FIELD_BOOL,
	FIELD_U32,
	FIELD_I32,
	FIELD_U64,
	FIELD_I64,
	FIELD_TEXT,
	FIELD_BYTES /* 0 if empty, or 1 plus the offset of its length and bytes in the data section. */
};

/* One member of `struct event`, in the order of the file. */
struct field {
	enum field_type type;
	size_t offset;
};

/* What follows the common head in events of this kind. NULL if the kind is not stored. */
const struct field *event_fields(uint64_t kind);
