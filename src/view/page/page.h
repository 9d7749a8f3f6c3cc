/* A recording as one HTML file that needs nothing else. */
#pragma once

#include "analysis/why.h"
#include "model/profile.h"

struct html_page {
	const struct profile *profile;     /* Loaded. */
	const struct diagnosis *diagnosis; /* Or NULL. */
	enum measure measure;              /* Shown first, with `counter` if that is not NULL. */
	const char *counter;
	bool hide_inlined, hide_source;
	text_list source_folders;
};

struct error *page_write(const char *path, const struct html_page *page);
