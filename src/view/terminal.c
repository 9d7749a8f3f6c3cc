#include "view/terminal.h"

#include <curses.h>
#include <signal.h>
#include <wchar.h>
#include <wctype.h>

#include "out/text.h"

enum {
	KEY_WAIT_MS = 250,
	ESCAPE_WAIT_MS = 50,
	CONTROL_U = 'U' & 0x1f,
	CONTROL_L = 'L' & 0x1f,
	DELETE = 0x7f
};

static const int ending_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
				      SIGALRM, SIGXCPU, SIGABRT, SIGSEGV, SIGILL,  SIGFPE };
static struct sigaction earlier_actions[COUNT_OF(ending_signals)];
static volatile sig_atomic_t caught_signal;
static SCREEN *screen;

/* On the terminal's own background, so that light and dark themes both work. */
static const struct {
	attr_t attributes;
	short colour;
} inks[] = {
	[INK_PLAIN] = { A_NORMAL, -1 },
	[INK_BAR] = { A_REVERSE, -1 },
	[INK_HEADING] = { A_BOLD | A_UNDERLINE, -1 },
	[INK_DIM] = { A_DIM, -1 },
	[INK_WARNING] = { A_NORMAL, COLOR_YELLOW },
	[INK_HOT] = { A_BOLD, -1 },
	[INK_ALARM] = { A_BOLD, COLOR_RED },
	[INK_CALLER] = { A_NORMAL, COLOR_CYAN },
	[INK_CALLEE] = { A_NORMAL, COLOR_GREEN },
	[INK_CHOSEN] = { A_REVERSE | A_BOLD, COLOR_CYAN },
};

static void catch_signal(int number)
{
	caught_signal = number;
	/* From these there is no way back to the view's loop. */
	if (number == SIGABRT || number == SIGSEGV || number == SIGILL || number == SIGFPE) {
		endwin(); /* NOLINT(bugprone-signal-handler): sonde is lost anyway. */
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void catch_signals(void)
{
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
		sigaction(ending_signals[i], NULL, &earlier_actions[i]);
		if (earlier_actions[i].sa_handler != SIG_IGN)
			sigaction(ending_signals[i], &(struct sigaction){ .sa_handler = catch_signal }, NULL);
	}
}

bool terminal_open(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return false;
	catch_signals(); /* First, or curses would install handlers that exit. */
	screen = newterm(NULL, stdout, stdin);
	if (!screen || !tigetstr("cup")) {
		terminal_close();
		return false;
	}
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	if (start_color() == OK && use_default_colors() == OK)
		for (size_t ink = 1; ink < COUNT_OF(inks); ink++)
			init_pair((short)ink, inks[ink].colour, -1);
	return true;
}

void terminal_close(void)
{
	if (screen) {
		endwin();
		delscreen(TAKE(screen));
	}
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
		sigaction(ending_signals[i], &earlier_actions[i], NULL);
	if (caught_signal)
		raise(caught_signal);
}

size_t terminal_lines(void)
{
	return LINES;
}

size_t terminal_columns(void)
{
	return COLS;
}

void terminal_clear(void)
{
	erase();
}

void terminal_put(size_t line, enum ink ink, const char *text)
{
	SCOPED(memory_drop) char *fitted = NULL;
	size_t size;
	FILE *stream = line < terminal_lines() ? open_memstream(&fitted, &size) : NULL;
	if (!stream)
		return;
	size_t filled = text_put_within(stream, text, COLS);
	fprintf(stream, "%*s", COLS - (int)filled, "");
	fclose(stream);
	attrset(inks[ink].attributes | COLOR_PAIR(ink));
	mvaddstr((int)line, 0, fitted);
}

void terminal_tint(size_t line, size_t column, size_t width, enum ink ink)
{
	if (width)
		mvchgat((int)line, (int)column, (int)width, inks[ink].attributes, (short)ink, NULL);
}

size_t terminal_put_note(size_t line, size_t end, const char *note)
{
	SCOPED(memory_drop) char *wrapped = NULL;
	size_t size;
	FILE *stream = open_memstream(&wrapped, &size);
	if (!stream)
		return line;
	text_wrap(stream, note, fprintf(stream, " Note: "), COLS);
	fclose(stream);
	for (char *rest = wrapped; *rest && line < end;)
		terminal_put(line++, INK_WARNING, strsep(&rest, "\n"));
	return line;
}

size_t terminal_scroll(size_t top, size_t chosen, size_t count, size_t page)
{
	top = MIN(top, MIN(chosen, count - MIN(page, count)));
	return MAX(top, chosen + 1 - MIN(page, chosen + 1));
}

static int function_key(wint_t code)
{
	static const struct {
		wint_t code;
		int key;
	} keys[] = {
		{ KEY_UP, PRESS_UP },         { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },   { KEY_BACKSPACE, PRESS_BACKSPACE },
	};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return PRESS_REDRAW;
}

int terminal_key(bool patient)
{
	wint_t code = 0;
	timeout(patient ? KEY_WAIT_MS : 0);
	int status = get_wch(&code);
	if (caught_signal || !isatty(STDIN_FILENO))
		return PRESS_QUIT;
	if (status == ERR)
		return PRESS_NOTHING;
	if (status == KEY_CODE_YES)
		return function_key(code);
	if (code == CONTROL_L)
		clearok(curscr, true);
	return code == DELETE || code == '\b' ? PRESS_BACKSPACE : (int)code;
}

bool terminal_move(int key, size_t page, ptrdiff_t *lines)
{
	const struct {
		int key, letter;
		ptrdiff_t lines;
	} moves[] = { { PRESS_UP, 'k', -1 },
		      { PRESS_DOWN, 'j', 1 },
		      { PRESS_PAGE_UP, 'b', -(ptrdiff_t)page },
		      { PRESS_PAGE_DOWN, ' ', (ptrdiff_t)page },
		      { PRESS_HOME, 'g', INT32_MIN },
		      { PRESS_END, 'G', INT32_MAX } };
	for (size_t i = 0; i < COUNT_OF(moves); i++) {
		*lines = moves[i].lines;
		if (key == moves[i].key || key == moves[i].letter)
			return true;
	}
	return false;
}

bool terminal_edit(struct buffer *text, int key)
{
	if (key == CONTROL_U) {
		text->size = 0;
	} else if (key == PRESS_BACKSPACE) {
		while (text->size && (text->data[--text->size] & 0xc0) == 0x80)
			continue;
	} else if (key < PRESS_BACKSPACE && iswprint(key)) {
		buffer_printf(text, "%lc", (wint_t)key);
	} else {
		return false;
	}
	return true;
}
