#include <inttypes.h>

#include "view/annotate.h"
#include "view/wording.h"

#define SUMMARY_PERCENT_MIN 0.5

enum listing_form annotating_form(const struct annotating *how, const struct annotation *annotation)
{
	enum listing_form wanted = how->no_code     ? LISTING_SOURCE
				   : how->no_source ? LISTING_CODE
						    : LISTING_MIXED;
	if (listing_has_form(annotation, wanted))
		return wanted;
	return listing_has_form(annotation, LISTING_SOURCE) ? LISTING_SOURCE : LISTING_CODE;
}

/* Empties the text. Returns the columns that are then left. */
static size_t put_styled(const struct output *out, enum style style, struct buffer *text, size_t room)
{
	output_style(out, style);
	size_t filled = text_put_within(out->file, buffer_text(text), out->fancy ? room : SIZE_MAX);
	output_style(out, STYLE_PLAIN);
	text->size = 0;
	return room - MIN(room, filled);
}

static void put_row(const struct output *out, const struct listing *listing, size_t index)
{
	static const enum style styles[] = {
		[LISTED_CAPTION] = STYLE_CODE, [LISTED_TITLE] = STYLE_BOLD, [LISTED_GAP] = STYLE_DIM
	};
	const struct listing_row *row = &listing->rows.items[index];
	bool hot = listing_heat(listing, row) >= ANNOTATION_HOT_PERCENT;
	SCOPED(buffer_free) struct buffer text = { 0 };
	listing_word_figures(&text, listing, index);
	size_t room = put_styled(out, hot ? STYLE_BAD : STYLE_GOOD, &text, out->columns);
	listing_word_arrows(&text, listing, index);
	room = put_styled(out, STYLE_DIM, &text, room);
	listing_word_text(&text, listing, index);
	put_styled(out, hot ? STYLE_BOLD : styles[row->kind], &text, room);
	fputc('\n', out->file);
}

static void put_listing(const struct output *out, const struct annotation *annotation, enum listing_form form,
			struct listing_style style)
{
	SCOPED(listing_free) struct listing listing = listing_of(annotation, form, style);
	SCOPED(buffer_free) struct buffer heading = { 0 };
	listing_word_heading(&heading, &listing);
	fputc('\n', out->file);
	put_styled(out, STYLE_BOLD, &heading, out->columns);
	fputc('\n', out->file);
	for (size_t i = 0; i < listing.rows.count && !ferror(out->file); i++)
		put_row(out, &listing, i);
}

void annotation_write_text(const struct output *out, const struct annotation *annotation,
			   const struct annotating *how)
{
	size_t columns = out->fancy ? out->columns : SIZE_MAX;
	SCOPED(buffer_free) struct buffer text = { 0 };
	buffer_printf(&text, "%s  %s", annotation->function->name, annotation->function->module->path);
	put_styled(out, STYLE_BOLD, &text, SIZE_MAX);
	fputc('\n', out->file);
	listing_word_summary(&text, annotation, how->style);
	text_wrap(out->file, buffer_text(&text), 0, columns);
	put_notes(out, &annotation->notes);

	enum listing_form form = annotating_form(how, annotation);
	if (form == LISTING_MIXED)
		put_listing(out, annotation, LISTING_SOURCE, how->style);
	if (listing_has_form(annotation, form))
		put_listing(out, annotation, form, how->style);
}

static int dearest_line_first(const void *a, const void *b)
{
	const struct annotated_line *left = a, *right = b;
	int order = COMPARE(right->share.self.weight, left->share.self.weight);
	return order ? order : COMPARE(left->place.line, right->place.line);
}

static void put_line_summary(FILE *out, const struct annotation *annotation, struct listing_style style)
{
	SCOPED(vec_drop) VEC(struct annotated_line) lines = { 0 };
	VEC_EACH(line, &annotation->lines)
		if (listing_percent(annotation, style, line->share.self, true) > SUMMARY_PERCENT_MIN)
			VEC_PUSH(&lines, *line);
	VEC_SORT(&lines, dearest_line_first);
	fputs("\nSorted summary for file ", out);
	text_put(out, annotation->function->module->path);
	fputs("\n----------------------------------------------\n\n", out);
	VEC_EACH(line, &lines) {
		fprintf(out, " %7.2f ", listing_percent(annotation, style, line->share.self, true));
		text_put(out, text_basename(line->place.file));
		fprintf(out, ":%u\n", line->place.line);
	}
}

static void word_perf_row(struct buffer *into, const struct listing *listing, size_t index)
{
	const struct listing_row *row = &listing->rows.items[index];
	const struct share *share = listing_share(row);
	if (!share)
		buffer_printf(into, "%8s : ", "");
	else if (listing->style.counts)
		buffer_printf(into, " %7" PRIu64 " : ", annotation_count(listing->annotation, share->self));
	else
		buffer_printf(into, " %7.2f : ",
			      listing_percent(listing->annotation, listing->style, share->self, true));
	if (row->kind != LISTED_INSTRUCTION || listing->style.bytes) {
		listing_word_text(into, listing, index);
		return;
	}
	buffer_printf(into, "  %" PRIx64 ":   ", row->instruction->linked);
	listing_word_instruction(into, row->instruction);
}

void annotation_write_perf(FILE *out, const struct annotation *annotation, const struct annotating *how,
			   bool line_summary)
{
	struct listing_style style = how->style;
	struct section section = annotation->section;
	SCOPED(listing_free)
	struct listing listing = listing_of(annotation, annotating_form(how, annotation), style);
	SCOPED(buffer_free) struct buffer text = { 0 };
	VEC_EACH(note, &annotation->notes)
		notice("%s: %s", annotation->function->name, *note);
	if (line_summary)
		put_line_summary(out, annotation, style);
	buffer_printf(
		&text, "Source code & Disassembly of %s for %s (%" PRIu64 " samples, percent: %s period)",
		text_basename(annotation->function->module->path),
		section.counter ? section.counter : measure_name(section.measure),
		annotation_count(annotation, annotation->share.self), style.of_profile ? "global" : "local");
	fprintf(out, " %s |\t", style.counts ? "Samples" : "Percent");
	text_put(out, buffer_text(&text));
	fputc('\n', out);
	for (size_t i = text.size + strlen(" Percent |      "); i--;)
		fputc('-', out);
	for (size_t i = 0; i < listing.rows.count && !ferror(out); i++) {
		text.size = 0;
		word_perf_row(&text, &listing, i);
		fputc('\n', out);
		text_put(out, buffer_text(&text));
	}
	fputc('\n', out);
}
