/* What the keys of the report's browser do. */
#include "view/browser_memory.h"
#include "view/browser_screen.h"
#include "view/terminal.h"

static void refill(struct browser *browser)
{
	list_fill(&browser->list, &browser->table, buffer_text(&browser->search));
	browser->top = 0;
}

static void rebuild(struct browser *browser)
{
	struct section section = browser->report.sections.items[browser->section];
	report_table_free(&browser->table);
	browser->table = report_table_of(&browser->report, section, false);
	gaps_free(&browser->gaps);
	browser->gaps = gaps_find(browser->report.profile, &(section_list){ &section, 1, 1 });
	browser->layout_columns = 0;
	refill(browser);
	code_page_update(&browser->code, browser->report.profile, section);
}

/* Offers every measure that the profile has. Goes to the `nth` section of one, or as near as there is. */
static void offer_sections(struct browser *browser, enum measure wanted, size_t nth, const char *clock)
{
	section_list *sections = &browser->report.sections;
	sections->count = browser->section = 0;
	for (enum measure measure = MEASURE_CPU; measure <= MEASURE_WALL; measure++) {
		size_t first = sections->count;
		error_ignore(profile_sections(browser->report.profile, measure,
					      measure == MEASURE_WALL ? clock : NULL, sections));
		if (measure == wanted && first < sections->count)
			browser->section = MIN(first + nth, sections->count - 1);
	}
}

static enum measure measure_of(const struct browser *browser)
{
	return browser->report.sections.items[browser->section].measure;
}

static void take_profile(struct browser *browser, enum measure measure, size_t nth)
{
	browser->report.profile = browser->report.feed->take(browser->report.feed);
	offer_sections(browser, measure, nth, NULL);
	rebuild(browser);
}

/* What is open stays open, and the chosen line stays where it is on the screen. */
static void refresh(struct browser *browser)
{
	SCOPED(list_memory_free) struct list_memory memory = list_remember(&browser->list);
	size_t top = browser->top, height = browser->list.chosen - MIN(browser->list.chosen, top);
	take_profile(browser, measure_of(browser), measure_of(browser) == MEASURE_CPU ? browser->section : 0);
	list_recall(&browser->list, &memory);
	browser->top = top ? browser->list.chosen - MIN(browser->list.chosen, height) : 0;
}

/* Following every switch of threads is dear, so a feed does it only while waits are shown. */
static void restart_feed(struct browser *browser, enum measure measure)
{
	struct browser_feed *feed = browser->report.feed;
	SCOPED(error_drop) struct error *err = feed->restart(feed, measure != MEASURE_CPU);
	if (err) {
		buffer_printf(&browser->message, "%s", err->message);
		return;
	}
	browser->paused = false;
	take_profile(browser, measure, 0);
}

static void show_measure(struct browser *browser, enum measure measure)
{
	const struct browser_feed *feed = browser->report.feed;
	if (feed && !feed->ended && (measure == MEASURE_CPU) != (measure_of(browser) == MEASURE_CPU))
		return restart_feed(browser, measure);
	VEC_EACH(section, &browser->report.sections) {
		if (section->measure == measure) {
			browser->section = section - browser->report.sections.items;
			return rebuild(browser);
		}
	}
	buffer_printf(&browser->message,
		      feed ? "The target has ended, and its waits were not measured."
			   : "The recording has no other measure; sonde record --off-cpu adds waiting time.");
}

static void next_measure(struct browser *browser)
{
	if (browser->section + 1 < browser->report.sections.count) {
		browser->section++;
		return rebuild(browser);
	}
	bool waits_next = measure_of(browser) == MEASURE_CPU && (browser->report.feed || !browser->section);
	show_measure(browser, waits_next ? MEASURE_OFF_CPU : MEASURE_CPU);
}

static void next_grouping(struct browser *browser)
{
	static const enum sort_key groupings[][2] = {
		{ SORT_SYMBOL, SORT_MODULE }, { SORT_MODULE }, { SORT_TID }, { SORT_LINE, SORT_SYMBOL }
	};
	struct report *report = &browser->report;
	const enum sort_key *keys;
	do
		keys = groupings[browser->grouping++ % COUNT_OF(groupings)];
	while ((keys[0] | keys[1]) == report->shape.keys);
	report->keys[0] = keys[0];
	report->keys[1] = keys[1];
	report->keys[2] = 0;
	report->shape.keys = keys[0] | keys[1];
	rebuild(browser);
}

static void switch_order(struct browser *browser)
{
	browser->report.by_total = !browser->report.by_total;
	browser->report.self_only = false;
	rebuild(browser);
}

/* Or NULL. */
static const struct function *chosen_function(const struct browser *browser)
{
	const struct item *item = list_chosen(&browser->list);
	return !item ? NULL : item->level ? item->branch.function : item->row->key.function;
}

static void annotate(struct browser *browser)
{
	const struct item *item = list_chosen(&browser->list);
	const struct function *function = chosen_function(browser);
	if (function && node_is_code(item->level ? item->branch.kind : item->row->kind))
		code_page_open(&browser->code, function);
	else
		buffer_printf(&browser->message, "Only a function can be annotated.");
}

/* Ends the search, and stays with the chosen function. */
static void show_all_rows(struct browser *browser)
{
	const struct function *function = chosen_function(browser);
	if (browser->search.size) {
		browser->search.size = 0;
		refill(browser);
	}
	list_choose_row(&browser->list, function);
}

/* Opens or closes the chosen line, and scrolls so that what it opened is seen. */
static void set_open(struct browser *browser, bool callers, bool callees)
{
	struct browser_list *list = &browser->list;
	list_close(list);
	if (!callers && !callees)
		return;
	size_t closed = list->items.count;
	list_open(list, callers, callees);
	size_t end = list->chosen + 1 + list->items.count - closed;
	browser->top = MAX(browser->top, end - MIN(end, browser->page));
}

static bool press_to_move(struct browser *browser, int key)
{
	ptrdiff_t lines;
	bool moves = terminal_move(key, browser->page, &lines);
	if (moves)
		list_move(&browser->list, lines);
	return moves;
}

static void press_on_item(struct browser *browser, int key, bool open)
{
	switch (key) {
	case PRESS_ENTER:
		set_open(browser, !open, !open);
		break;
	case PRESS_RIGHT:
	case 'l':
		if (open)
			list_move(&browser->list, 1);
		else
			set_open(browser, true, true);
		break;
	case PRESS_LEFT:
	case 'h':
		if (open)
			list_close(&browser->list);
		else
			list_choose_parent(&browser->list);
		break;
	case '<':
	case '>':
		set_open(browser, key == '<', key == '>');
		break;
	case 'p':
		list_open_hot_path(&browser->list, browser->report.by_total ? TO_CALLEES : TO_CALLERS);
		browser->top = browser->list.chosen;
		break;
	default:
		break;
	}
}

static void press_in_list(struct browser *browser, int key)
{
	const struct item *item = list_chosen(&browser->list);
	if (key == 's')
		switch_order(browser);
	else if (key == 'a')
		annotate(browser);
	else if (key == 'v')
		next_grouping(browser);
	else if (key == 'f' || (key == PRESS_ESCAPE && browser->search.size))
		show_all_rows(browser);
	else if (key == '/')
		browser->mode = BROWSE_SEARCH;
	else if (item && !press_to_move(browser, key))
		press_on_item(browser, key, item->open);
}

static void press_in_search(struct browser *browser, int key)
{
	if (key == PRESS_ESCAPE || key == PRESS_ENTER)
		browser->mode = BROWSE_LIST;
	if (key == PRESS_ESCAPE)
		show_all_rows(browser);
	else if (terminal_edit(&browser->search, key))
		refill(browser);
	else
		press_to_move(browser, key);
}

static void press_in_help(struct browser *browser, int key)
{
	if (key == PRESS_DOWN)
		browser->help_top++;
	else if (key == PRESS_UP)
		browser->help_top -= browser->help_top > 0;
	else if (key != PRESS_REDRAW)
		browser->mode = BROWSE_LIST;
}

/* The keys that the list and a function's page share. Returns false for any other. */
static bool press_anywhere(struct browser *browser, int key)
{
	if (key == 'm' || key == '\t')
		next_measure(browser);
	else if (key == 'w')
		show_measure(browser, measure_of(browser) == MEASURE_CPU ? MEASURE_OFF_CPU : MEASURE_CPU);
	else if (key == 'P' && browser->report.feed)
		browser->paused = !browser->paused;
	else if (key == '?')
		browser->mode = BROWSE_HELP;
	else
		return false;
	return true;
}

/* Returns false to quit. */
static bool press(struct browser *browser, int key)
{
	struct code_page *code = &browser->code;
	browser->message.size = 0;
	code->message = NULL;
	if (browser->mode == BROWSE_SEARCH)
		press_in_search(browser, key);
	else if (browser->mode == BROWSE_HELP)
		press_in_help(browser, key);
	else if (key == 'q' && !code->typing && browser_quits(browser))
		return false;
	else if (key == 'q' && !code->typing)
		code_page_close(code);
	else if (!(code->open && code_page_press(code, key)) && !press_anywhere(browser, key) && !code->open)
		press_in_list(browser, key);
	if (!code->open)
		browser->report.annotated = NULL;
	return true;
}

/* PRESS_NOTHING if the figures have changed instead. */
static int await_key(struct browser *browser)
{
	struct browser_feed *feed = browser->report.feed;
	int key;
	while ((key = terminal_key(!feed)) == PRESS_NOTHING) {
		enum feed_news news = feed ? feed->await(feed) : FEED_NOTHING;
		if (news == FEED_OVER)
			return PRESS_QUIT;
		browser->outdated |= news == FEED_FRESH;
		if (feed && browser->outdated && !browser->paused) {
			browser->outdated = false;
			refresh(browser);
			break;
		}
	}
	return key;
}

static void interact(struct browser *browser)
{
	if (browser->report.annotated) {
		list_choose_row(&browser->list, browser->report.annotated);
		code_page_open(&browser->code, browser->report.annotated);
	}
	for (int key = PRESS_NOTHING; key != PRESS_QUIT && (key == PRESS_NOTHING || press(browser, key));) {
		browser_draw(browser);
		key = await_key(browser);
	}
}

bool report_browse(const struct report *report)
{
	struct section first = report->sections.items[0];
	struct browser browser = { .report = *report, .code.how = report->annotating };
	browser.report.shape.fold_recursion = true;
	browser.report.sections = (section_list){ 0 };
	offer_sections(&browser, first.measure, 0, first.measure == MEASURE_WALL ? first.counter : NULL);
	VEC_EACH(section, &browser.report.sections)
		if (section->measure == first.measure && section->counter == first.counter)
			browser.section = section - browser.report.sections.items;
	rebuild(&browser);
	bool browsed = (browser.table.shown || report->feed) && terminal_open();
	if (browsed) {
		interact(&browser);
		terminal_close();
	}
	code_page_free(&browser.code);
	list_free(&browser.list);
	gaps_free(&browser.gaps);
	report_table_free(&browser.table);
	buffer_free(&browser.search);
	buffer_free(&browser.message);
	VEC_FREE(&browser.report.sections);
	return browsed;
}
