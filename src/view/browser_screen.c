#include "view/browser_screen.h"

#include "view/terminal.h"
#include "view/wording.h"

enum {
	FOOTER_LINES = 2,
	LINES_PER_NOTE = 8, /* A small screen keeps its room for the list. */
	MARK_WIDTH = 2,
	HOT_PERCENT = 5
};

static const char help_text[] =
	"Self is the cost of a function's own code. Total adds all that it calls.\n"
	"<- is a caller and -> a callee, with the cost of the stacks that hold that chain.\n"
	"\n"
	"  Up Down j k   Move; also PgUp, PgDn, Home, End\n"
	"  Enter         Open or close the callers and callees\n"
	"  Right Left    Open; close, or go back out\n"
	"  < >           Open the callers only, or the callees only\n"
	"  p             Open the dearest path to its end\n"
	"  f             Go to the row of this caller or callee\n"
	"  a             Annotate: the function's source and instructions\n"
	"  s             Order by self or by total cost\n"
	"  m             Next measure: each counter, off-CPU time, wall time\n"
	"  w             Waiting time, and back\n"
	"  v             Next kind of row: function, module, thread, source line\n"
	"  /             Show only the rows that contain a text; Esc shows all\n";

/* Text that is written as to a file. */
struct draft {
	FILE *file;
	char *text;
	size_t size;
};

static FILE *draft_open(struct draft *draft)
{
	draft->file = open_memstream(&draft->text, &draft->size);
	if (!draft->file)
		abort(); /* Out of memory. */
	return draft->file;
}

static char *draft_text(struct draft *draft)
{
	fflush(draft->file);
	return draft->text;
}

static void draft_drop(struct draft *draft)
{
	fclose(draft->file);
	free(draft->text);
}

static void draw_title(const struct browser *browser)
{
	SCOPED(buffer_free) struct buffer title = { 0 };
	const struct browser_feed *feed = browser->report.feed;
	const char *measure = measure_name(browser->table.tree.section.measure);
	if (feed)
		buffer_printf(&title, " %s |", feed->ended ? "ENDED" : browser->paused ? "PAUSED" : "live");
	if (browser->code.open)
		buffer_printf(&title, " %s | %s | ", browser->code.annotation.function->name,
			      measure_name(browser->code.annotation.section.measure));
	else
		buffer_printf(&title, " %s, by %s | ", measure, browser->report.by_total ? "total" : "self");
	word_target(&title, recording_run(browser->report.profile->rec));
	terminal_put(0, INK_BAR, buffer_text(&title));
}

/* Returns the next free line. */
static size_t draw_header(const struct browser *browser)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	size_t line = 1, notes = browser->gaps.sentences.count;
	size_t shown = MIN(notes, terminal_lines() / LINES_PER_NOTE);
	buffer_put(&text, " ", 1);
	word_summary(&text, browser->report.profile, &browser->table.tree);
	terminal_put(line++, INK_PLAIN, buffer_text(&text));
	for (size_t i = 0; i < shown; i++) {
		text.size = 0;
		if (i + 1 == shown && shown < notes)
			buffer_printf(&text, " %zu more notes: press ?", notes - i);
		else
			buffer_printf(&text, " Note: %s", browser->gaps.sentences.items[i]);
		terminal_put(line++, INK_WARNING, buffer_text(&text));
	}
	SCOPED(draft_drop) struct draft heading = { 0 };
	layout_heading(draft_open(&heading), &browser->layout, "  ");
	terminal_put(line++, INK_HEADING, draft_text(&heading));
	return line;
}

static enum ink ink_of(const struct browser *browser, const struct item *item)
{
	if (item == list_chosen(&browser->list))
		return INK_CHOSEN;
	if (item->level)
		return item->branch.direction == TO_CALLERS ? INK_CALLER : INK_CALLEE;
	return percent_of(item->row->self.weight, browser->table.whole) >= HOT_PERCENT ? INK_HOT : INK_PLAIN;
}

/* `shift` is the indentation that every branch on the screen gives up. */
static void draw_item(const struct browser *browser, const struct item *item, size_t line, size_t shift)
{
	const char *mark = item->open ? "- " : list_can_open(&browser->list, item) ? "+ " : "  ";
	SCOPED(draft_drop) struct draft draft = { 0 };
	FILE *out = draft_open(&draft);
	if (item->level) {
		SCOPED(buffer_free) struct buffer name = { 0 };
		word_branch(&name, &item->branch);
		layout_branch_figures(out, &browser->layout, &item->branch);
		fprintf(out, "%*s%s%s%s", (int)(MAX(item->indent, shift + MARK_WIDTH) - shift), "", mark,
			branch_arrow(&item->branch), buffer_text(&name));
	} else {
		layout_row(out, &browser->layout, item->row, mark);
	}
	terminal_put(line, ink_of(browser, item), draft_text(&draft));
}

static void draw_list(struct browser *browser, size_t first_line)
{
	const struct browser_list *list = &browser->list;
	size_t lines = terminal_lines(), count = list->items.count;
	size_t page = browser->page =
		lines > first_line + FOOTER_LINES ? lines - first_line - FOOTER_LINES : 1;
	if (!count) {
		terminal_put(first_line, INK_DIM, browser->search.size ? " No row contains this text." : "");
		return;
	}
	browser->top = terminal_scroll(browser->top, list->chosen, count, page);
	size_t indent = list_chosen(list)->indent, shift = indent - MIN(indent, terminal_columns() / 4);
	for (size_t i = 0; i < page && browser->top + i < count; i++)
		draw_item(browser, &list->items.items[browser->top + i], first_line + i, shift);
}

/* The chosen line's names in full. */
static void word_details(struct buffer *into, const struct item *item)
{
	const struct row *row = item->row;
	const struct function *function = item->level ? item->branch.function : row->key.function;
	const struct module *module = function ? function->module : row->key.module;
	if (function)
		buffer_printf(into, "%s  ", function->name);
	if (!item->level && row->hottest && (function || row->key.file))
		buffer_printf(into, "%s:%u  ", row->hottest->file, row->hottest->line);
	if (module)
		buffer_printf(into, "%s", module->path);
}

static void draw_footer(struct browser *browser)
{
	SCOPED(buffer_free) struct buffer status = { 0 };
	const char *keys =
		browser->report.feed
			? " Enter callers  a annotate  w waiting  P pause  / search  ? help  q quit"
			: " Enter open  a annotate  s order  m measure  v rows  / search  ? help  q quit";
	buffer_put(&status, " ", 1);
	if (browser->mode == BROWSE_SEARCH) {
		buffer_printf(&status, "Search: %s_", buffer_text(&browser->search));
		keys = " Enter keeps these rows  Esc shows all";
	} else if (browser->message.size) {
		buffer_printf(&status, "%s", buffer_text(&browser->message));
	} else {
		if (browser->search.size)
			buffer_printf(&status, "[/%s]  ", buffer_text(&browser->search));
		if (list_chosen(&browser->list))
			word_details(&status, list_chosen(&browser->list));
	}
	terminal_put(terminal_lines() - 2, browser->message.size ? INK_WARNING : INK_PLAIN,
		     buffer_text(&status));
	terminal_put(terminal_lines() - 1, INK_BAR, keys);
}

static void draw_help(struct browser *browser)
{
	SCOPED(draft_drop) struct draft draft = { 0 };
	FILE *out = draft_open(&draft);
	fputs(browser->code.open ? code_page_help : help_text, out);
	fputs(browser->report.feed ? "  P             Pause the screen, or go on\n" : "", out);
	fputs(browser_quits(browser) ? "  q             Quit\n" : "  q             Go back to the list\n",
	      out);
	VEC_EACH(sentence, &browser->gaps.sentences)
		text_wrap(out, *sentence, fprintf(out, "\nNote: ") - 1, terminal_columns());

	SCOPED(vec_drop) text_list lines = { 0 };
	for (char *rest = draft_text(&draft); *rest;)
		VEC_PUSH(&lines, strsep(&rest, "\n"));
	size_t room = terminal_lines() - MIN(terminal_lines(), 2);
	browser->help_top = MIN(browser->help_top, lines.count - MIN(room, lines.count));
	for (size_t i = 0; i < room && browser->help_top + i < lines.count; i++)
		terminal_put(i + 1, INK_PLAIN, lines.items[browser->help_top + i]);
	terminal_put(terminal_lines() - 1, INK_BAR, " Up and Down scroll; any other key goes back");
}

void browser_draw(struct browser *browser)
{
	size_t columns = terminal_columns();
	if (browser->layout_columns != columns)
		browser->layout =
			layout_of(&browser->table, browser->table.shown, MAX(columns, 3) - MARK_WIDTH);
	browser->layout_columns = columns;

	terminal_clear();
	draw_title(browser);
	if (browser->mode == BROWSE_HELP) {
		draw_help(browser);
		return;
	}
	if (browser->code.open) {
		if (browser->message.size)
			browser->code.message = buffer_text(&browser->message);
		code_page_draw(&browser->code, browser_quits(browser) ? "? help  q quit" : "? help  q list");
		return;
	}
	draw_list(browser, draw_header(browser));
	draw_footer(browser);
}
