/* The lines of sonde's own table, for the printed report and the browser alike. */
#pragma once

#include "view/report.h"

struct report_layout {
	const struct report_table *table;
	size_t widths[REPORT_KEYS_MAX];
	size_t amount_width;
	bool sources; /* There is a column for each row's hottest line. */
	bool cuts;    /* Long names are cut, so that the columns fit the screen. */
};

/* Sizes the columns for the first `count` rows. `columns` is the screen's width, or 0 if there is none. */
struct report_layout layout_of(const struct report_table *table, size_t count, size_t columns);
/* Each writes one line, escaped and with no newline. `mark` stands before the first name. */
void layout_heading(FILE *out, const struct report_layout *layout, const char *mark);
void layout_row(FILE *out, const struct report_layout *layout, const struct row *row, const char *mark);
/* Writes the figures only, and returns the columns filled. NULL gives blanks. */
size_t layout_branch_figures(FILE *out, const struct report_layout *layout, const struct branch *branch);
