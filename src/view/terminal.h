/* The full screen and the keyboard, for any view. There is one terminal, so there is no handle. */
#pragma once

#include "base/buffer.h"

/* A key is a Unicode character, or one of these. */
enum terminal_key {
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_BACKSPACE = 0x110000,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_REDRAW,  /* The size changed, or the key has no meaning. */
	PRESS_NOTHING, /* For a quarter of a second. */
	PRESS_QUIT,    /* A signal came, or the terminal is gone. */
};

enum ink {
	INK_PLAIN,
	INK_BAR,
	INK_HEADING,
	INK_DIM,
	INK_WARNING,
	INK_HOT,
	INK_ALARM,
	INK_CALLER,
	INK_CALLEE,
	INK_CHOSEN,
};

/* Fails, with nothing changed, unless stdin and stdout are a terminal that can be drawn on. */
bool terminal_open(void);
/* Puts the terminal back. If a signal ended the view, it is then delivered. */
void terminal_close(void);

size_t terminal_lines(void);
size_t terminal_columns(void);
void terminal_clear(void);
/* Fills one line. The text is escaped, and cut to the width. */
void terminal_put(size_t line, enum ink ink, const char *text);
/* Gives a part of a line another ink. */
void terminal_tint(size_t line, size_t column, size_t width, enum ink ink);
/* Wraps a note over the lines from `line` to just before `end`. Returns the next free line. */
size_t terminal_put_note(size_t line, size_t end, const char *note);
/* The first of `count` items to show, near `top`, such that `chosen` is among the `page` that fit. */
size_t terminal_scroll(size_t top, size_t chosen, size_t count, size_t page);

/* Shows what was put, and waits a little for a key if `patient`. */
int terminal_key(bool patient);
/* Whether the key moves through a list, and by how many lines. */
bool terminal_move(int key, size_t page, ptrdiff_t *lines);
/* Applies a key to text that is being typed. Returns whether it changed. */
bool terminal_edit(struct buffer *text, int key);
