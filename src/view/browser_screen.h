/* The state of the report's browser, and its drawing. */
#pragma once

#include "base/buffer.h"
#include "view/browser_code.h"
#include "view/browser_list.h"
#include "view/report_layout.h"

enum browser_mode {
	BROWSE_LIST,
	BROWSE_SEARCH, /* Keys are text. */
	BROWSE_HELP,
};

struct browser {
	struct report report; /* A copy, which keys change. */
	size_t section, grouping;
	bool paused, outdated; /* With a feed. */
	struct report_table table;
	struct gaps gaps;
	struct browser_list list;
	struct code_page code; /* Covers the list while it is open. */
	struct buffer search;
	enum browser_mode mode;
	struct buffer message; /* For the status line, until the next key. */

	struct report_layout layout;
	size_t layout_columns; /* The width that `layout` was made for, or 0. */
	size_t top, page;      /* The first item on the screen, and how many fit. */
	size_t help_top;
};

void browser_draw(struct browser *browser);

/* Whether q ends the browser. It only closes a function's page that was opened from the list. */
static inline bool browser_quits(const struct browser *browser)
{
	return !browser->code.open || browser->report.annotated;
}
