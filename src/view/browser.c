/* What the keys of the report's browser do. */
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
}

static void next_measure(struct browser *browser)
{
	if (browser->report.sections.count == 1) {
		browser->message =
			"The recording has no other measure; sonde record --off-cpu adds waiting time.";
		return;
	}
	browser->section = (browser->section + 1) % browser->report.sections.count;
	rebuild(browser);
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

/* Ends the search, and stays with the chosen function. */
static void show_all_rows(struct browser *browser)
{
	const struct item *item = list_chosen(&browser->list);
	const struct function *function = !item         ? NULL
					  : item->level ? item->branch.function
							: item->row->key.function;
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
	ptrdiff_t page = (ptrdiff_t)browser->page, all = (ptrdiff_t)browser->list.items.count;
	const struct {
		int key, letter;
		ptrdiff_t lines;
	} moves[] = { { PRESS_UP, 'k', -1 },         { PRESS_DOWN, 'j', 1 },
		      { PRESS_PAGE_UP, 'b', -page }, { PRESS_PAGE_DOWN, ' ', page },
		      { PRESS_HOME, 'g', -all },     { PRESS_END, 'G', all } };
	for (size_t i = 0; i < COUNT_OF(moves); i++) {
		if (key == moves[i].key || key == moves[i].letter) {
			list_move(&browser->list, moves[i].lines);
			return true;
		}
	}
	return false;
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
	else if (key == 'm' || key == '\t')
		next_measure(browser);
	else if (key == 'v')
		next_grouping(browser);
	else if (key == 'f' || (key == PRESS_ESCAPE && browser->search.size))
		show_all_rows(browser);
	else if (key == '/')
		browser->mode = BROWSE_SEARCH;
	else if (key == '?')
		browser->mode = BROWSE_HELP;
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

static void interact(struct browser *browser)
{
	for (;;) {
		browser_draw(browser);
		int key;
		while ((key = terminal_key()) == PRESS_NOTHING)
			continue;
		browser->message = NULL;
		if (key == PRESS_QUIT || (key == 'q' && browser->mode == BROWSE_LIST))
			return;
		if (browser->mode == BROWSE_SEARCH)
			press_in_search(browser, key);
		else if (browser->mode == BROWSE_HELP)
			press_in_help(browser, key);
		else
			press_in_list(browser, key);
	}
}

/* Offers every measure that the recording has, and starts at the one that was asked for. */
static void offer_sections(struct browser *browser, struct section first)
{
	section_list *sections = &browser->report.sections;
	*sections = (section_list){ 0 };
	for (enum measure measure = MEASURE_CPU; measure <= MEASURE_WALL; measure++)
		error_ignore(profile_sections(
			browser->report.profile, measure,
			measure == MEASURE_WALL && first.measure == measure ? first.counter : NULL,
			sections));
	VEC_EACH(section, sections)
		if (section->measure == first.measure && section->counter == first.counter)
			browser->section = section - sections->items;
}

bool report_browse(const struct report *report)
{
	struct browser browser = { .report = *report };
	browser.report.shape.fold_recursion = true;
	offer_sections(&browser, report->sections.items[0]);
	rebuild(&browser);
	bool browsed = browser.table.shown && terminal_open();
	if (browsed) {
		interact(&browser);
		terminal_close();
	}
	list_free(&browser.list);
	gaps_free(&browser.gaps);
	report_table_free(&browser.table);
	buffer_free(&browser.search);
	VEC_FREE(&browser.report.sections);
	return browsed;
}
