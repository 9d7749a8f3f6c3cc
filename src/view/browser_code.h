/* The browser's page for one function's source and instructions. */
#pragma once

#include "view/annotate.h"

/* A place in a function that can be found again when its rows have changed. */
struct code_mark {
	const char *name;
	struct module module;
	uint64_t address; /* Or 0. */
	struct place place;
};

struct code_page {
	struct annotating how;
	const struct profile *profile;
	struct section section;

	bool open;
	bool stale; /* The function is not in the profile any more. */
	struct annotation annotation;
	struct listing listing;
	VEC(struct code_mark) trail; /* The way back. */
	struct strpool strings;

	struct buffer search;
	bool typing;
	size_t chosen, top, page;
	size_t rank; /* Of the hot row that was visited last, from 0. */
	const char *message;
};

/* Gives the page its figures. It keeps its place, and `profile` must last until the next call. */
void code_page_update(struct code_page *page, const struct profile *profile, struct section section);
void code_page_open(struct code_page *page, const struct function *function);
void code_page_close(struct code_page *page);
/* Returns false if the key means nothing here. */
bool code_page_press(struct code_page *page, int key);
/* Fills the screen from its second line on. `keys` ends the last line. */
void code_page_draw(struct code_page *page, const char *keys);
void code_page_free(struct code_page *page);

extern const char code_page_help[];
