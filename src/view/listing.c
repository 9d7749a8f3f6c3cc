/* Which rows a listing has. */
#include "view/listing.h"

enum {
	UNFOLDED_ROWS_MAX = 120,
	CONTEXT_ROWS = 4,
	FOLDED_MIN = 4,
};

bool listing_has_form(const struct annotation *annotation, enum listing_form form)
{
	bool source = annotation->lines.count, code = annotation->instructions.count;
	return form == LISTING_SOURCE ? source : form == LISTING_CODE ? code : source && code;
}

const struct share *listing_share(const struct listing_row *row)
{
	return row->kind == LISTED_INSTRUCTION ? &row->instruction->share
	       : row->kind == LISTED_LINE      ? &row->line->share
					       : NULL;
}

double listing_percent(const struct annotation *annotation, struct listing_style style, struct cost cost,
		       bool self)
{
	struct cost own = self ? annotation->share.self : annotation->share.total;
	return percent_of(cost.weight, style.of_profile ? annotation->whole : own.weight);
}

double listing_heat(const struct listing *listing, const struct listing_row *row)
{
	const struct share *share = listing_share(row);
	if (!share)
		return 0;
	const struct share *all = &listing->annotation->share;
	if (listing->annotation->self_only)
		return percent_of(share->self.weight, all->self.weight);
	/* A few stray samples in a function that only calls others are not hot. */
	double self = percent_of(all->self.weight, all->total.weight) >= 1
			      ? percent_of(share->self.weight, all->self.weight)
			      : 0;
	return MAX(self, percent_of(share->total.weight, all->total.weight));
}

static const struct share *share_at(const struct listing *listing, size_t index)
{
	const struct annotation *annotation = listing->annotation;
	return listing->form == LISTING_SOURCE ? &annotation->lines.items[index].share
					       : &annotation->instructions.items[index].share;
}

/* How many of the `count` lines or instructions are left out from `index` on. */
static size_t folded_at(const struct listing *listing, size_t index, size_t count)
{
	if (!listing->style.folds || count <= UNFOLDED_ROWS_MAX)
		return 0;
	size_t end = index - MIN(index, CONTEXT_ROWS);
	while (end < count && !share_at(listing, end)->total.count)
		end++;
	end -= end < count ? MIN(end, CONTEXT_ROWS) : 0;
	return end >= index + FOLDED_MIN ? end - index : 0;
}

static void add_line(struct listing *listing, const struct annotated_line *line,
		     const struct annotated_line *last)
{
	bool after_gap = listing->rows.count && VEC_LAST(&listing->rows)->kind == LISTED_GAP;
	if (!last || last->place.file != line->place.file)
		VEC_PUSH(&listing->rows, { LISTED_TITLE, .line = line });
	else if (line->text && last->place.line + 1 != line->place.line && !after_gap)
		VEC_PUSH(&listing->rows, { .kind = LISTED_GAP });
	VEC_PUSH(&listing->rows, { LISTED_LINE, .line = line });
	listing->number_width = MAX(listing->number_width, snprintf(NULL, 0, "%u", line->place.line));
}

static bool same_symbol(const struct annotated_instruction *a, const struct annotated_instruction *b)
{
	return a->address - a->offset == b->address - b->offset;
}

static void add_instruction(struct listing *listing, const struct annotated_instruction *instruction,
			    const struct annotated_instruction *last)
{
	bool begins = !last || !same_symbol(last, instruction);
	bool follows = last && last->address + last->code.length == instruction->address;
	if (begins)
		VEC_PUSH(&listing->rows, { LISTED_TITLE, .instruction = instruction });
	else if (!follows && instruction->code.length && VEC_LAST(&listing->rows)->kind != LISTED_GAP)
		VEC_PUSH(&listing->rows, { .kind = LISTED_GAP });
	if (listing->form == LISTING_MIXED && instruction->inner.file &&
	    (begins || !follows || !same_place(last->inner, instruction->inner)))
		VEC_PUSH(&listing->rows, { LISTED_CAPTION, .instruction = instruction });
	VEC_PUSH(&listing->rows, { LISTED_INSTRUCTION, .instruction = instruction });
	listing->number_width =
		MAX(listing->number_width, snprintf(NULL, 0, "%jx", (uintmax_t)instruction->linked));
	listing->byte_count = MAX(listing->byte_count, instruction->code.length);
}

static void link_jumps(struct listing *listing)
{
	const struct annotation *annotation = listing->annotation;
	SCOPED(memory_drop) size_t *row_of = xcalloc(annotation->instructions.count, sizeof *row_of);
	VEC_EACH(row, &listing->rows)
		if (row->kind == LISTED_INSTRUCTION)
			row_of[row->instruction - annotation->instructions.items] = row - listing->rows.items;
	VEC_EACH(row, &listing->rows) {
		if (row->kind == LISTED_INSTRUCTION && row->instruction->jump)
			row->jump = row_of[row->instruction->jump - annotation->instructions.items];
		if (row->jump)
			listing->rows.items[row->jump].landing = true;
	}
}

struct listing listing_of(const struct annotation *annotation, enum listing_form form,
			  struct listing_style style)
{
	struct listing listing = { .annotation = annotation, .style = style, .form = form };
	size_t count = form == LISTING_SOURCE ? annotation->lines.count : annotation->instructions.count;
	const void *last = NULL;
	for (size_t i = 0; i < count;) {
		size_t folded = folded_at(&listing, i, count);
		if (folded) {
			VEC_PUSH(&listing.rows, { .kind = LISTED_GAP, .folded = folded });
			i += folded;
		} else if (form == LISTING_SOURCE) {
			add_line(&listing, &annotation->lines.items[i], last);
			last = &annotation->lines.items[i++];
		} else {
			add_instruction(&listing, &annotation->instructions.items[i], last);
			last = &annotation->instructions.items[i++];
		}
	}
	/* The title comes first, even if what follows it is folded. */
	struct listing_row *rows = listing.rows.items;
	if (listing.rows.count > 1 && rows[0].kind == LISTED_GAP) {
		struct listing_row gap = rows[0];
		rows[0] = rows[1];
		rows[1] = gap;
	}
	link_jumps(&listing);
	listing_lay_arrows(&listing);
	return listing;
}

void listing_free(struct listing *listing)
{
	VEC_FREE(&listing->rows);
}
