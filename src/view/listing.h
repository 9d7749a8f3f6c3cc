/* An annotation as rows of text, for the printed form and the full screen alike. */
#pragma once

#include "base/buffer.h"
#include "model/annotation.h"

enum listing_form {
	LISTING_MIXED, /* Instructions, under the source lines that they come from. */
	LISTING_SOURCE,
	LISTING_CODE,
};

enum listing_kind {
	LISTED_INSTRUCTION,
	LISTED_LINE,
	LISTED_CAPTION, /* The source of `instruction` and those after it. */
	LISTED_TITLE,   /* Of the symbol that `instruction` lies in, or of the file of `line`. */
	LISTED_GAP,
};

enum {
	LISTING_LANES = 6,
	LISTING_SHARE_WIDTH = 7,
};

struct listing_style {
	bool of_profile; /* Shares are of the whole section, not of the function. */
	bool counts, bytes;
	bool folds; /* In a long function, stretches that cost nothing are left out. */
};

struct listing_row {
	enum listing_kind kind;
	const struct annotated_instruction *instruction;
	const struct annotated_line *line;
	size_t jump;                    /* The row that it jumps to, or 0. */
	size_t folded;                  /* How many instructions or lines a gap stands for, or 0. */
	bool landing;                   /* A jump ends here. */
	uint8_t strokes[LISTING_LANES]; /* Lane 0 is next to the text. */
};

struct listing {
	const struct annotation *annotation;
	struct listing_style style;
	enum listing_form form;
	VEC(struct listing_row) rows;
	size_t lanes;
	int number_width, byte_count;
	/* A jump with a lane to itself, or nothing if they are equal. */
	bool traces;
	size_t traced_from, traced_to;
};

bool listing_has_form(const struct annotation *annotation, enum listing_form form);
struct listing listing_of(const struct annotation *annotation, enum listing_form form,
			  struct listing_style style);
void listing_free(struct listing *listing);

/* Of an instruction or a line, otherwise NULL. */
const struct share *listing_share(const struct listing_row *row);
/* The larger of the row's two percentages of the function. */
double listing_heat(const struct listing *listing, const struct listing_row *row);
/* `cost` is a self cost, or else a total. */
double listing_percent(const struct annotation *annotation, struct listing_style style, struct cost cost,
		       bool self);

/* Each appends text that is not yet escaped. A row is its figures, its arrows and its text. */
void listing_word_heading(struct buffer *into, const struct listing *listing);
void listing_word_figures(struct buffer *into, const struct listing *listing, size_t index);
void listing_word_arrows(struct buffer *into, const struct listing *listing, size_t index);
void listing_word_text(struct buffer *into, const struct listing *listing, size_t index);
/* "call   0x1040 <puts@plt>" */
void listing_word_instruction(struct buffer *into, const struct annotated_instruction *instruction);
/* What the function costs, and what the shares are of. */
void listing_word_summary(struct buffer *into, const struct annotation *annotation,
			  struct listing_style style);

/* Gives the jumps their lanes, the shortest first, as far as there is room. */
void listing_lay_arrows(struct listing *listing);
