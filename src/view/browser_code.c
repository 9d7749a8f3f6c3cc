/* What the keys do on a function's page. */
#include "view/browser_code.h"

#include "view/terminal.h"

static const struct listing_row *chosen_row(const struct code_page *page)
{
	static const struct listing_row none = { .kind = LISTED_GAP };
	return page->listing.rows.count ? &page->listing.rows.items[page->chosen] : &none;
}

static struct place place_of(const struct listing_row *row)
{
	if (row->instruction)
		return row->instruction->own;
	return row->line ? row->line->place : (struct place){ 0 };
}

static struct code_mark mark_here(struct code_page *page)
{
	const struct function *function = page->annotation.function;
	const struct listing_row *row = chosen_row(page);
	struct code_mark mark = {
		.name = strpool_intern(&page->strings, function->name),
		.module = { .path = strpool_intern(&page->strings, function->module->path),
			    .build_id = strpool_intern(&page->strings, function->module->build_id) },
		.address = row->instruction ? row->instruction->address : 0,
		.place = place_of(row),
	};
	mark.place.file = strpool_intern(&page->strings, mark.place.file);
	return mark;
}

static void choose_in_middle(struct code_page *page, size_t row)
{
	if (row < page->top || row >= page->top + page->page)
		page->top = row - MIN(row, page->page / 2);
	page->chosen = row;
}

static bool is_at(const struct listing_row *row, const struct code_mark *mark)
{
	if (!listing_share(row))
		return false;
	if (row->instruction && mark->address)
		return row->instruction->address == mark->address;
	struct place place = place_of(row);
	return place.file && mark->place.file && place.line == mark->place.line &&
	       strcmp(place.file, mark->place.file) == 0;
}

/* Of a line's instructions, the dearest. Returns whether the mark has a row. */
static bool find_mark(const struct listing *listing, const struct code_mark *mark, size_t *index)
{
	const struct listing_row *best = NULL;
	VEC_EACH(row, &listing->rows)
		if (is_at(row, mark) && (!best || listing_heat(listing, row) > listing_heat(listing, best)))
			best = row;
	*index = best ? (size_t)(best - listing->rows.items) : *index;
	return best;
}

/* The marked row stays where it is on the screen. */
static void lay_out(struct code_page *page, const struct code_mark *mark)
{
	size_t height = page->chosen - MIN(page->chosen, page->top);
	bool on_mark = listing_share(chosen_row(page));
	listing_free(&page->listing);
	page->listing = listing_of(&page->annotation, annotating_form(&page->how, &page->annotation),
				   page->how.style);
	page->listing.traces = true;
	if (on_mark || page->chosen >= page->listing.rows.count) {
		page->chosen = MIN(page->chosen, MAX(page->listing.rows.count, 1) - 1);
		find_mark(&page->listing, mark, &page->chosen);
	}
	page->top = page->chosen - MIN(page->chosen, height);
}

static void load(struct code_page *page, const struct function *function, const struct code_mark *mark)
{
	SCOPED(annotation_free) struct annotation old = page->annotation;
	page->annotation = annotation_of(&page->how.annotator, page->profile, page->section, function);
	page->stale = false;
	lay_out(page, mark);
}

static bool load_mark(struct code_page *page, struct code_mark mark)
{
	const struct function *function =
		annotation_find(page->profile, page->section, mark.name, &mark.module);
	if (function)
		load(page, function, &mark);
	return function;
}

void code_page_update(struct code_page *page, const struct profile *profile, struct section section)
{
	page->profile = profile;
	page->section = section;
	if (page->open)
		page->stale = !load_mark(page, mark_here(page));
}

struct hot_row {
	double heat;
	size_t index;
};

static int hottest_first(const void *a, const void *b)
{
	const struct hot_row *left = a, *right = b;
	int order = COMPARE(right->heat, left->heat);
	return order ? order : COMPARE(left->index, right->index);
}

static void choose_by_rank(struct code_page *page, size_t rank)
{
	SCOPED(vec_drop) VEC(struct hot_row) rows = { 0 };
	VEC_EACH(row, &page->listing.rows)
		if (listing_heat(&page->listing, row) > 0)
			VEC_PUSH(&rows,
				 { listing_heat(&page->listing, row), row - page->listing.rows.items });
	VEC_SORT(&rows, hottest_first);
	page->rank = rank < rows.count ? rank : 0;
	choose_in_middle(page, rows.count ? rows.items[page->rank].index : 0);
}

void code_page_open(struct code_page *page, const struct function *function)
{
	page->open = true;
	load(page, function, &(struct code_mark){ 0 });
	page->top = 0;
	page->page = MAX(page->page, terminal_lines() * 2 / 3);
	choose_by_rank(page, 0);
}

void code_page_close(struct code_page *page)
{
	page->open = false;
	page->trail.count = 0;
}

static void go_back(struct code_page *page)
{
	page->open = false;
	while (page->trail.count && !page->open) {
		struct code_mark mark = page->trail.items[--page->trail.count];
		page->open = load_mark(page, mark);
		if (page->open)
			find_mark(&page->listing, &mark, &page->chosen);
	}
}

static void switch_form(struct code_page *page, enum listing_form form)
{
	if (!listing_has_form(&page->annotation, LISTING_MIXED)) {
		page->message = page->annotation.lines.count ? "There are no instructions to show."
							     : "There is no source to show.";
		return;
	}
	struct code_mark mark = mark_here(page);
	page->how.no_code = form == LISTING_SOURCE;
	page->how.no_source = form == LISTING_CODE;
	lay_out(page, &mark);
	find_mark(&page->listing, &mark, &page->chosen);
}

/* A call through the PLT or the GOT leads to the function of that name in any module. */
static const struct function *callee_of(const struct code_page *page, const char *target)
{
	SCOPED(memory_drop) char *name = xasprintf("%.*s", (int)strcspn(target, "@"), target);
	const struct module *own = page->annotation.function->module;
	const struct function *found = annotation_find(page->profile, page->section, name, own);
	return found ? found : annotation_find(page->profile, page->section, name, NULL);
}

static void follow(struct code_page *page)
{
	const struct listing_row *row = chosen_row(page);
	if (row->kind == LISTED_LINE)
		return switch_form(page, LISTING_MIXED);
	if (row->kind != LISTED_INSTRUCTION || row->instruction->code.kind == DISASSEMBLED_PLAIN)
		return;
	const char *target = row->instruction->jump ? NULL : row->instruction->target;
	const struct function *callee = target ? callee_of(page, target) : NULL;
	if (!row->jump && !callee) {
		page->message = row->instruction->jump ? "It leads into hidden rows; z shows them."
				: target               ? "The profile has no function of that name."
						       : "Where it leads is known only as the program runs.";
		return;
	}
	VEC_PUSH(&page->trail, mark_here(page));
	if (callee)
		code_page_open(page, callee);
	else
		choose_in_middle(page, row->jump);
}

static void find_text(struct code_page *page, size_t from)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	size_t count = page->listing.rows.count;
	for (size_t i = 0; i < count && page->search.size; i++, text.size = 0) {
		listing_word_text(&text, &page->listing, (from + i) % count);
		if (strcasestr(buffer_text(&text), buffer_text(&page->search)))
			return choose_in_middle(page, (from + i) % count);
	}
	page->message = page->search.size ? "No row contains this text." : NULL;
}

static void press_in_search(struct code_page *page, int key)
{
	page->typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
	if (terminal_edit(&page->search, key))
		find_text(page, page->chosen);
}

static bool press_to_restyle(struct code_page *page, int key)
{
	struct annotating *how = &page->how;
	bool *flag = key == '%'   ? &how->style.of_profile
		     : key == 'r' ? &how->style.bytes
		     : key == 'z' ? &how->style.folds
				  : NULL;
	if (flag)
		*flag = !*flag;
	else if (key == 'i')
		how->annotator.syntax = how->annotator.syntax == SYNTAX_ATT ? SYNTAX_INTEL : SYNTAX_ATT;
	else
		return false;
	code_page_update(page, page->profile, page->section);
	return true;
}

static bool press_to_go(struct code_page *page, int key)
{
	ptrdiff_t lines;
	if (terminal_move(key, page->page, &lines))
		page->chosen =
			MAX(MIN((ptrdiff_t)page->chosen + lines, (ptrdiff_t)page->listing.rows.count - 1), 0);
	else if (key == PRESS_ENTER || key == PRESS_RIGHT || key == 'l')
		follow(page);
	else if (key == PRESS_ESCAPE || key == PRESS_LEFT || key == 'h' || key == PRESS_BACKSPACE)
		go_back(page);
	else if (key == '\t' || key == 'H')
		choose_by_rank(page, key == 'H' ? 0 : page->rank + 1);
	else if (key == 'n')
		find_text(page, page->chosen + 1);
	else
		return false;
	return true;
}

bool code_page_press(struct code_page *page, int key)
{
	page->message = NULL;
	if (page->typing) {
		press_in_search(page, key);
	} else if (key == '/') {
		page->typing = true;
		page->search.size = 0;
	} else if (key == 's') {
		switch_form(page, (page->listing.form + 1) % (LISTING_CODE + 1));
	} else {
		return press_to_go(page, key) || press_to_restyle(page, key);
	}
	return true;
}

void code_page_free(struct code_page *page)
{
	listing_free(&page->listing);
	annotation_free(&page->annotation);
	annotator_free(&page->how.annotator);
	VEC_FREE(&page->trail);
	strpool_free(&page->strings);
	buffer_free(&page->search);
}
