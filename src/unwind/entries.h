/* The entries of .eh_frame and .debug_frame: which code each describes, and with what program. */
#pragma once

#include "base/vec.h"
#include "sym/image.h"

/* A common information entry: what many functions share. */
struct cie {
	const uint8_t *entry;
	struct image_section section;
	struct bytes program;
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t return_column;
	uint8_t pointer_encoding;
	bool augmented, signal_frame;
};

/* A frame description entry: one function, at the file offsets from `start` up to `end`. */
struct fde {
	const uint8_t *program;
	uint32_t program_size;
	uint32_t start, end;
	uint32_t cie; /* An index into `cies`. */
};

struct frame_entries {
	VEC(struct cie) cies;
	VEC(struct fde) fdes; /* In order, and without overlap. */
	bool is_go;
};

/* Leaves out the entries that are damaged. The result points into the image. */
struct frame_entries frame_entries_read(const struct image *image);
void frame_entries_free(struct frame_entries *entries);
/* Reads an address in the CIE's encoding, from a cursor over a part of its section. */
struct link_addr cie_read_address(const struct cie *cie, struct cursor *c);
