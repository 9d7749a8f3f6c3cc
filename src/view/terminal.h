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
/* Shows what was put, and waits a little for a key. */
int terminal_key(void);
/* Applies a key to text that is being typed. Returns whether it changed. */
bool terminal_edit(struct buffer *text, int key);
