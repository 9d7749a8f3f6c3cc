/* The arrows of jumps. Those that end at one instruction share a lane. */
#include "view/listing.h"

enum {
	ARROW_ROWS_MAX = 100 /* The eye cannot follow a longer one. */
};

/* The sides of a cell that its line touches. */
enum stroke {
	UP = 1,
	DOWN = 2,
	RIGHT = 4,
	LEFT = 8,
};

struct arrow {
	size_t to, first, last;
};

static bool is_drawn(const struct listing *listing, size_t row)
{
	size_t to = listing->rows.items[row].jump;
	return to && MAX(to, row) - MIN(to, row) <= ARROW_ROWS_MAX;
}

static uint8_t stroke_of(struct arrow arrow, size_t row, bool is_end)
{
	if (row < arrow.first || row > arrow.last)
		return 0;
	return (row > arrow.first ? UP : 0) | (row < arrow.last ? DOWN : 0) | (is_end ? RIGHT : 0);
}

static bool is_free(const struct listing *listing, struct arrow arrow, size_t lane)
{
	for (size_t row = arrow.first; row <= arrow.last; row++)
		if (listing->rows.items[row].strokes[lane])
			return false;
	return true;
}

static void lay(struct listing *listing, struct arrow arrow)
{
	size_t lane = 0;
	while (lane < LISTING_LANES && !is_free(listing, arrow, lane))
		lane++;
	if (lane == LISTING_LANES)
		return;
	listing->lanes = MAX(listing->lanes, lane + 1);
	for (size_t i = arrow.first; i <= arrow.last; i++) {
		struct listing_row *row = &listing->rows.items[i];
		row->strokes[lane] = stroke_of(arrow, i, i == arrow.to || row->jump == arrow.to);
	}
}

static int shortest_first(const void *a, const void *b)
{
	const struct arrow *left = a, *right = b;
	int order = COMPARE(left->last - left->first, right->last - right->first);
	return order ? order : COMPARE(left->to, right->to);
}

void listing_lay_arrows(struct listing *listing)
{
	SCOPED(map_free) struct map by_end = MAP_OF(size_t, struct arrow);
	SCOPED(vec_drop) VEC(struct arrow) arrows = { 0 };
	for (size_t row = 0; row < listing->rows.count; row++) {
		size_t to = listing->rows.items[row].jump;
		if (!is_drawn(listing, row))
			continue;
		struct arrow *arrow = map_put(&by_end, &to, NULL);
		*arrow = (struct arrow){ to, arrow->to ? arrow->first : MIN(row, to), MAX(row, to) };
	}
	MAP_EACH(struct arrow, arrow, &by_end)
		VEC_PUSH(&arrows, *arrow);
	VEC_SORT(&arrows, shortest_first);
	VEC_EACH(arrow, &arrows)
		lay(listing, *arrow);
}

/* sonde writes UTF-8 in any case, but only names need it. */
static bool may_draw_lines(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *locale = getenv(variables[i]);
		if (locale && *locale)
			return strcasestr(locale, "utf");
	}
	return false;
}

static const char *cell_of(uint8_t stroke, bool lines)
{
	static const char *const cells[][2] = {
		[0] = { " ", " " },
		[UP | DOWN] = { "|", "│" },
		[RIGHT] = { "o", "╶" },
		[DOWN | RIGHT] = { ",", "┌" },
		[UP | RIGHT] = { "`", "└" },
		[UP | DOWN | RIGHT] = { "+", "├" },
		[LEFT | RIGHT] = { "-", "─" },
		[LEFT | DOWN | RIGHT] = { "+", "┬" },
		[LEFT | UP | RIGHT] = { "+", "┴" },
		[LEFT | UP | DOWN | RIGHT] = { "+", "┼" },
	};
	return cells[stroke][lines];
}

/* A jump always shows its direction, since it may have no lane. */
static const char *tip_of(const struct listing_row *row, bool lines)
{
	const struct annotated_instruction *from = row->kind == LISTED_INSTRUCTION ? row->instruction : NULL;
	if (!from || !from->jump)
		return " ";
	return from->jump > from ? (lines ? "↓" : "v") : (lines ? "↑" : "^");
}

void listing_word_arrows(struct buffer *into, const struct listing *listing, size_t index)
{
	if (listing->form == LISTING_SOURCE || !listing->annotation->disassembled)
		return;
	const struct listing_row *row = &listing->rows.items[index];
	size_t from = listing->traced_from, to = listing->traced_to;
	bool lines = may_draw_lines(), crossed = false;
	for (size_t lane = listing->lanes + listing->traces; lane--;) {
		uint8_t stroke = lane < listing->lanes ? row->strokes[lane] : 0;
		if (lane == listing->lanes && from != to)
			stroke = stroke_of((struct arrow){ to, MIN(from, to), MAX(from, to) }, index,
					   index == from || index == to);
		/* A line that only passes behind another does not join it. */
		if (crossed && !(stroke & RIGHT))
			stroke = RIGHT;
		buffer_printf(into, "%s", cell_of(stroke | (crossed ? LEFT : 0), lines));
		crossed |= stroke & RIGHT;
	}
	buffer_printf(into, "%s%s ", row->landing ? ">" : cell_of(crossed ? LEFT | RIGHT : 0, lines),
		      tip_of(row, lines));
}
