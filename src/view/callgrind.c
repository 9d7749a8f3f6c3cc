/* The callgrind format, version 1, and the summary that callgrind ends with. */
#include <inttypes.h>

#include "model/profile.h"
#include "out/text.h"
#include "view/callgraph.h"
#include "view/callgrind_names.h"

struct profile_writer {
	FILE *out;
	const struct callgraph_view *view;
	struct name_numbers numbers;
	enum cost_kind events[COST_KINDS];
	size_t event_count;
};

static void put_file(struct profile_writer *w, const char *key, const char *file)
{
	callgrind_put_name(w->out, key, &w->numbers.files, file, file);
}

/* `keys` are those of the object, the file and the function. Returns where it begins. */
static struct source_line put_function(struct profile_writer *w, const char *const keys[3],
				       const struct routine *routine)
{
	struct source_line source = routine_source(routine);
	callgrind_put_name(w->out, keys[0], &w->numbers.objects, routine->module, routine->module->path);
	put_file(w, keys[1], source.file);
	callgrind_put_name(w->out, keys[2], &w->numbers.functions, routine, routine->name);
	return source;
}

static void put_decimal(FILE *out, uint64_t number)
{
	if (number >= 10)
		put_decimal(out, number / 10);
	putc_unlocked((int)('0' + number % 10), out);
}

static void put_position(const struct profile_writer *w, const struct module *module, uint64_t address,
			 uint32_t line)
{
	const struct image *image = CONTAINER_OF(module, const struct binary, module)->image;
	struct link_addr linked = { address };
	if (w->view->by_instruction && image)
		image_link_addr(image, (struct file_off){ address }, &linked);
	if (w->view->by_instruction)
		fprintf(w->out, "0x%" PRIx64 " ", linked.value);
	put_decimal(w->out, line);
}

static void put_costs(const struct profile_writer *w, const uint64_t *costs, bool all)
{
	size_t count = w->event_count;
	while (!all && count > 1 && !costs[w->events[count - 1]])
		count--;
	for (size_t i = 0; i < count; i++) {
		putc_unlocked(' ', w->out);
		put_decimal(w->out, costs[w->events[i]]);
	}
	putc_unlocked('\n', w->out);
}

/* Readers take the cost of no calls for the caller's own, so one that began before the counts did is one. */
static void put_call(struct profile_writer *w, const struct listing_row *row)
{
	const struct routine *callee = routine_by_id(row->arc->to);
	struct source_line source = put_function(w, (const char *[]){ "cob", "cfi", "cfn" }, callee);
	fprintf(w->out, "calls=%" PRIu64 " ", MAX(row->calls, 1));
	put_position(w, callee->module, callee->entry, source.line);
	fputc('\n', w->out);
}

static bool shares_line(const struct profile_writer *w, const struct listing_row *a,
			const struct listing_row *b)
{
	return !a->arc && !b->arc && a->spot->routine == b->spot->routine &&
	       a->source.file == b->source.file && a->source.line == b->source.line &&
	       (!w->view->by_instruction || a->spot->address == b->spot->address);
}

/* Readers add up the calls to a function to get its inclusive cost, so a recursive call is given none. */
static void put_rows(struct profile_writer *w, const struct listing *listing)
{
	uint64_t costs[COST_KINDS] = { 0 };
	const char *home = NULL, *file = NULL;
	VEC_EACH(row, &listing->rows) {
		const struct routine *routine = routine_by_id(row->spot->routine);
		if (row == listing->rows.items || row[-1].spot->routine != routine->id) {
			fputc('\n', w->out);
			file = home = put_function(w, (const char *[]){ "ob", "fl", "fn" }, routine).file;
		}
		if (!row->arc || !row->arc->recursive)
			costs_add(costs, row->costs, listing->tally->width);
		if (row != VEC_LAST(&listing->rows) && shares_line(w, row, row + 1))
			continue;
		if (row->source.file != file)
			put_file(w, row->source.file == home ? "fe" : "fi", row->source.file);
		file = row->source.file;
		if (row->arc)
			put_call(w, row);
		put_position(w, routine->module, row->spot->address, row->source.line);
		put_costs(w, costs, false);
		memset(costs, 0, listing->tally->width * sizeof *costs);
	}
}

static void put_geometry(FILE *out, const char *name, const struct simulation *simulation,
			 struct geometry geometry)
{
	fprintf(out, "desc: %s cache: ", name);
	if (simulation->caches)
		fprintf(out, "%u B, %u B, %u-way associative", geometry.size, geometry.line, geometry.ways);
	fputc('\n', out);
}

static void put_events(const struct profile_writer *w)
{
	for (size_t i = 0; i < w->event_count; i++)
		fprintf(w->out, " %s", count_name(w->events[i]));
	fputc('\n', w->out);
}

static void put_header(const struct profile_writer *w, const struct graph_tally *tally)
{
	FILE *out = w->out;
	const struct simulation *simulation = w->view->simulation;
	fprintf(out,
		"# callgrind format\nversion: 1\ncreator: sonde-" SONDE_VERSION "\npid: %d\ncmd: ", getpid());
	for (char *const *word = dbt_origin()->argv; *word; word++) {
		fputc(' ', out);
		text_put(out, *word);
	}
	fprintf(out, "\npart: %u\n", w->view->part);
	if (tally->thread)
		fprintf(out, "thread: %u\n", tally->thread);
	fputc('\n', out);
	put_geometry(out, "I1", simulation, simulation->first_code);
	put_geometry(out, "D1", simulation, simulation->first_data);
	put_geometry(out, "LL", simulation, simulation->last);
	fputs("\ndesc: Trigger: ", out);
	text_put(out, w->view->trigger);
	fprintf(out, "\n\npositions: %sline\nevents:", w->view->by_instruction ? "instr " : "");
	put_events(w);
	fputs("summary:", out);
	put_costs(w, tally->totals, true);
}

static struct profile_writer writer_of(FILE *out, const struct callgraph_view *view)
{
	struct profile_writer w = { .out = out, .view = view, .numbers = name_numbers_new() };
	for (enum cost_kind count = 0; count < COST_KINDS; count++)
		if (simulation_has(view->simulation, count))
			w.events[w.event_count++] = count;
	return w;
}

void callgrind_put_profile(FILE *out, const struct callgraph_view *view, const struct listing *listing)
{
	struct profile_writer w = writer_of(out, view);
	put_header(&w, listing->tally);
	put_rows(&w, listing);
	fputs("\ntotals:", out);
	put_costs(&w, listing->tally->totals, true);
	name_numbers_free(&w.numbers);
}

/* A line of the summary: a sum of one part or of two, or with `out_of` a rate. A NULL title is an empty line.
 */
static const struct summary_line {
	const char *title;
	uint32_t parts[2], out_of[2];
} summary_lines[] = {
#define READ_WRITE(read)                             \
	{                                            \
		COST_BIT(read), COST_BIT((read) + 1) \
	}
#define ALL_ACCESS(fetch)                                                      \
	{                                                                      \
		COST_BIT(fetch) | COST_BIT((fetch) + 1), COST_BIT((fetch) + 2) \
	}
#define BRANCHING(conditional)                                     \
	{                                                          \
		COST_BIT(conditional), COST_BIT((conditional) + 2) \
	}
	{ NULL, { COST_BIT(COST_INSTRUCTIONS) }, { 0 } },
	{ "I   refs:", { COST_BIT(COST_INSTRUCTIONS) }, { 0 } },
	{ "I1  misses:", { COST_BIT(COST_FETCH_MISSES) }, { 0 } },
	{ "LLi misses:", { COST_BIT(COST_LAST_FETCH_MISSES) }, { 0 } },
	{ "I1  miss rate:", { COST_BIT(COST_FETCH_MISSES) }, { COST_BIT(COST_INSTRUCTIONS) } },
	{ "LLi miss rate:", { COST_BIT(COST_LAST_FETCH_MISSES) }, { COST_BIT(COST_INSTRUCTIONS) } },
	{ NULL, READ_WRITE(COST_READS), { 0 } },
	{ "D   refs:", READ_WRITE(COST_READS), { 0 } },
	{ "D1  misses:", READ_WRITE(COST_READ_MISSES), { 0 } },
	{ "LLd misses:", READ_WRITE(COST_LAST_READ_MISSES), { 0 } },
	{ "D1  miss rate:", READ_WRITE(COST_READ_MISSES), READ_WRITE(COST_READS) },
	{ "LLd miss rate:", READ_WRITE(COST_LAST_READ_MISSES), READ_WRITE(COST_READS) },
	{ NULL, ALL_ACCESS(COST_FETCH_MISSES), { 0 } },
	{ "LL refs:", ALL_ACCESS(COST_FETCH_MISSES), { 0 } },
	{ "LL misses:", ALL_ACCESS(COST_LAST_FETCH_MISSES), { 0 } },
	{ "LL miss rate:", ALL_ACCESS(COST_LAST_FETCH_MISSES), ALL_ACCESS(COST_INSTRUCTIONS) },
	{ NULL, READ_WRITE(COST_READ_TLB_MISSES), { 0 } },
	{ "ITLB misses:", { COST_BIT(COST_FETCH_TLB_MISSES) }, { 0 } },
	{ "DTLB misses:", READ_WRITE(COST_READ_TLB_MISSES), { 0 } },
	{ NULL, BRANCHING(COST_BRANCHES), { 0 } },
	{ "Branches:", BRANCHING(COST_BRANCHES), { 0 } },
	{ "Mispredicts:", BRANCHING(COST_BRANCH_MISSES), { 0 } },
	{ "Mispred rate:", BRANCHING(COST_BRANCH_MISSES), BRANCHING(COST_BRANCHES) },
};

static void put_figure(FILE *out, const uint64_t *totals, uint32_t counts, uint32_t out_of)
{
	int width = (int)strlen(figure_count(totals[COST_INSTRUCTIONS]).text);
	if (out_of)
		fprintf(out, "%*.2f%%", width,
			percent_of(counts_sum(totals, counts), counts_sum(totals, out_of)));
	else
		fprintf(out, "%*s", width, figure_count(counts_sum(totals, counts)).text);
}

static void put_summary_line(FILE *out, const struct summary_line *line, const uint64_t *totals)
{
	fprintf(out, "%-15s", line->title);
	put_figure(out, totals, line->parts[0] | line->parts[1], line->out_of[0] | line->out_of[1]);
	if (!line->parts[1])
		return;
	bool branching = line->parts[0] & (COST_BIT(COST_BRANCHES) | COST_BIT(COST_BRANCH_MISSES));
	fputs(line->out_of[0] ? " (" : "  (", out);
	put_figure(out, totals, line->parts[0], line->out_of[0]);
	fputs(line->out_of[0] ? "   + " : branching ? " cond + " : " rd + ", out);
	put_figure(out, totals, line->parts[1], line->out_of[1]);
	fputs(line->out_of[0] ? "  )" : branching ? " ind)" : " wr)", out);
}

void callgrind_put_summary(FILE *out, const struct callgraph_view *view)
{
	struct profile_writer w = writer_of(out, view);
	pid_t pid = getpid();
	fprintf(out, "==%d== Events    :", pid);
	put_events(&w);
	fprintf(out, "==%d== Collected :", pid);
	put_costs(&w, view->totals, true);
	for (const struct summary_line *line = summary_lines; line < summary_lines + COUNT_OF(summary_lines);
	     line++) {
		if (!simulation_has(view->simulation, __builtin_ctz(line->parts[0])))
			continue;
		fprintf(out, "==%d== ", pid);
		if (line->title)
			put_summary_line(out, line, view->totals);
		fputc('\n', out);
	}
}
