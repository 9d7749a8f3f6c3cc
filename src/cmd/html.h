/* --html, which why and report share. */
#pragma once

#include "view/page/page.h"

/* This goes into the option table of a command whose arguments have a member `html`. */
// clang-format off
#define HTML_OPTION(args) \
	{ 0, "html", OPT_TEXT(args, html), .meta = "FILE", .help = "Write one self-contained web page to FILE" }
// clang-format on

/* `recording` and `output` are the command's other files. Each of the three may be NULL. */
struct error *html_check(const char *path, const char *recording, const char *output);
struct error *html_write(const char *path, const struct html_page *page);
