/* The state of the report's browser, and its drawing. */
#pragma once

#include "base/buffer.h"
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
	struct report_table table;
	struct gaps gaps;
	struct browser_list list;
	struct buffer search;
	enum browser_mode mode;
	const char *message; /* For the status line, until the next key. */

	struct layout layout;
	size_t layout_columns; /* The width that `layout` was made for, or 0. */
	size_t top, page;      /* The first item on the screen, and how many fit. */
	size_t help_top;
};

void browser_draw(struct browser *browser);
