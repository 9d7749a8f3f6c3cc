/* Draws a function's page. */
#include "out/text.h"
#include "view/browser_code.h"
#include "view/terminal.h"

enum {
	FOOTER_LINES = 2,
	NOTE_LINES_MAX = 4,
};

const char code_page_help[] =
	"Self is the cost of a line or an instruction, with the code that was inlined there.\n"
	"Total adds all that it calls. A slow instruction's samples mostly land on the next one.\n"
	"\n"
	"  Up Down j k   Move; also PgUp, PgDn, Home, End\n"
	"  H Tab         Go to the hottest row; to the next hottest\n"
	"  Enter Right   Follow the jump or the call; from a line, go to its instructions\n"
	"  Left Esc      Go back, at last to the list of functions\n"
	"  s             Next form: instructions with source, source, instructions\n"
	"  %             Shares of the function, or of the whole profile\n"
	"  z             Hide or show long stretches that cost nothing\n"
	"  i r           Intel or AT&T syntax; the instructions' bytes\n"
	"  / n           Find a text; find it again\n"
	"  m w           Next measure; waiting time, and back\n";

/* Returns the next free line. */
static size_t draw_header(const struct code_page *page)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	size_t line = 1;
	buffer_put(&text, " ", 1);
	listing_word_summary(&text, &page->annotation, page->listing.style);
	terminal_put(line++, INK_PLAIN, buffer_text(&text));
	if (page->stale)
		terminal_put(line++, INK_WARNING,
			     " Note: this function costs nothing now; these are its earlier figures");
	size_t last = line + MIN(NOTE_LINES_MAX, terminal_lines() / 4);
	VEC_EACH(note, &page->annotation.notes)
		line = terminal_put_note(line, last, *note);
	text.size = 0;
	listing_word_heading(&text, &page->listing);
	terminal_put(line++, INK_HEADING, buffer_text(&text));
	return line;
}

static enum ink ink_of(const struct listing *listing, const struct listing_row *row)
{
	static const enum ink inks[] = {
		[LISTED_CAPTION] = INK_CALLER, [LISTED_TITLE] = INK_HOT, [LISTED_GAP] = INK_DIM
	};
	return listing_heat(listing, row) >= ANNOTATION_HOT_PERCENT ? INK_HOT : inks[row->kind];
}

static void draw_row(const struct code_page *page, size_t index, size_t line)
{
	const struct listing *listing = &page->listing;
	const struct listing_row *row = &listing->rows.items[index];
	SCOPED(buffer_free) struct buffer text = { 0 };
	listing_word_figures(&text, listing, index);
	size_t figures = text.size;
	listing_word_arrows(&text, listing, index);
	size_t arrows = text_width(buffer_text(&text)) - figures;
	listing_word_text(&text, listing, index);
	terminal_put(line, index == page->chosen ? INK_CHOSEN : ink_of(listing, row), buffer_text(&text));
	if (index == page->chosen)
		return;
	terminal_tint(line, 0, figures,
		      listing_heat(listing, row) >= ANNOTATION_HOT_PERCENT ? INK_ALARM : INK_CALLEE);
	terminal_tint(line, figures, arrows, INK_DIM);
	if (arrows && listing->traced_from != listing->traced_to)
		terminal_tint(line, figures, index == listing->traced_to ? arrows : 1, INK_WARNING);
}

static void draw_rows(struct code_page *page, size_t first_line)
{
	struct listing *listing = &page->listing;
	size_t lines = terminal_lines(), count = listing->rows.count;
	page->page = lines > first_line + FOOTER_LINES ? lines - first_line - FOOTER_LINES : 1;
	if (!count)
		return;
	size_t jump = listing->rows.items[page->chosen].jump;
	listing->traced_from = page->chosen;
	listing->traced_to = jump ? jump : page->chosen;
	page->top = terminal_scroll(page->top, page->chosen, count, page->page);
	for (size_t i = 0; i < page->page && page->top + i < count; i++)
		draw_row(page, page->top + i, first_line + i);
}

static void word_details(struct buffer *into, const struct code_page *page)
{
	const struct listing_row *row =
		page->listing.rows.count ? &page->listing.rows.items[page->chosen] : NULL;
	const struct annotated_instruction *instruction = row ? row->instruction : NULL;
	const struct function *function = page->annotation.function;
	if (row && row->line)
		buffer_printf(into, "%s:%u  ", text_basename(row->line->place.file), row->line->place.line);
	if (instruction && instruction->own.file)
		buffer_printf(into, "%s:%u  ", text_basename(instruction->own.file), instruction->own.line);
	if (instruction)
		buffer_printf(into, "%s+0x%jx  ", instruction->host ? instruction->host : function->name,
			      (uintmax_t)instruction->offset);
	buffer_printf(into, "%s", function->module->path);
}

void code_page_draw(struct code_page *page, const char *keys)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	draw_rows(page, draw_header(page));
	buffer_put(&text, " ", 1);
	if (page->typing)
		buffer_printf(&text, "Find: %s_  ", buffer_text(&page->search));
	if (page->message)
		buffer_printf(&text, "%s", page->message);
	else if (!page->typing)
		word_details(&text, page);
	terminal_put(terminal_lines() - 2, page->message ? INK_WARNING : INK_PLAIN, buffer_text(&text));
	text.size = 0;
	buffer_printf(&text, " Tab next hot  Enter follow  Left back  s source  / find  %s", keys);
	terminal_put(terminal_lines() - 1, INK_BAR,
		     page->typing ? " Enter stays here; n then finds the next" : buffer_text(&text));
}
