/* What the page's script reads: a line of JSON, and then tables of LEB128 numbers. data.js is its reader. */
#pragma once

#include "base/buffer.h"
#include "view/page/page.h"

struct error *page_data(struct buffer *into, const struct html_page *page);
