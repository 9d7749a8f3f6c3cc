/* The steps that fill an annotation. */
#pragma once

#include "model/annotation.h"

/* An address at which the profile saw the function. */
struct spot {
	const struct frame *frame;
	const struct frame *host; /* The real function's frame there, which may be `frame`. */
	uint32_t pid;
};

typedef VEC(struct spot) spot_list;

/* `spots` are in order of address. Returns the date of the module's file, or 0. */
uint64_t annotation_add_code(struct annotation *annotation, struct annotator *annotator,
			     const struct recording *rec, const spot_list *spots);
/* Gives the lines their text and their neighbours. A file that is newer than `date` gets a note. */
void annotation_add_source(struct annotation *annotation, const struct annotator *annotator, uid_t reader,
			   uint64_t date);
/* The instruction that covers the address, or NULL. */
struct annotated_instruction *annotation_instruction_at(const struct annotation *annotation,
							uint64_t address);
/* Frees the error. */
void annotation_note_error(struct annotation *annotation, const char *missing, struct error *err);
void annotation_note(struct annotation *annotation, const char *format, ...) PRINTF_LIKE(2, 3);
struct place annotation_place(struct annotation *annotation, const char *file, uint32_t line);
