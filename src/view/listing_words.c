/* What the rows of a listing say. */
#include <inttypes.h>

#include "view/listing.h"
#include "view/wording.h"

enum {
	COUNT_WIDTH = 10
};

static bool shows_total(const struct listing *listing)
{
	return annotation_has_callees(listing->annotation) && !listing->annotation->self_only;
}

static bool shows_self(const struct listing *listing)
{
	return listing->annotation->share.self.count || !shows_total(listing);
}

static void word_cells(struct buffer *into, const struct listing *listing, const char *self,
		       const char *total, const char *count)
{
	if (shows_self(listing))
		buffer_printf(into, "%*s", LISTING_SHARE_WIDTH, self);
	if (shows_total(listing))
		buffer_printf(into, "%*s", LISTING_SHARE_WIDTH, total);
	if (listing->style.counts)
		buffer_printf(into, "%*s", COUNT_WIDTH, count);
	buffer_put(into, "  ", 2);
}

void listing_word_heading(struct buffer *into, const struct listing *listing)
{
	static const char *const titles[] = { [LISTING_MIXED] = "Instructions and their source",
					      [LISTING_SOURCE] = "Source",
					      [LISTING_CODE] = "Instructions" };
	const struct annotation *annotation = listing->annotation;
	word_cells(into, listing, "Self", "Total",
		   annotation->section.measure == MEASURE_CPU && !annotation->exact ? "Samples" : "Count");
	buffer_printf(into, "%s",
		      listing->form == LISTING_CODE && !annotation->disassembled ? "Addresses"
										 : titles[listing->form]);
}

static struct figure figure_share(const struct listing *listing, struct cost cost, bool self)
{
	struct figure figure = { "" };
	if (cost.count)
		snprintf(figure.text, sizeof figure.text, "%.1f%%",
			 listing_percent(listing->annotation, listing->style, cost, self));
	return figure;
}

void listing_word_figures(struct buffer *into, const struct listing *listing, size_t index)
{
	const struct share *found = listing_share(&listing->rows.items[index]);
	struct share share = found ? *found : (struct share){ 0 };
	word_cells(into, listing, figure_share(listing, share.self, true).text,
		   figure_share(listing, share.total, false).text,
		   share.total.count ? figure_count(annotation_count(listing->annotation, share.total)).text
				     : "");
}

void listing_word_instruction(struct buffer *into, const struct annotated_instruction *instruction)
{
	const struct disassembly *code = &instruction->code;
	if (!code->length)
		buffer_printf(into, "+0x%" PRIx64, instruction->offset);
	else if (instruction->jump)
		buffer_printf(into, "%.*s%" PRIx64, code->operands_at, code->text, instruction->jump->linked);
	else if (code->direct && instruction->target)
		buffer_printf(into, "%.*s%s", code->operands_at, code->text, instruction->target);
	else if (instruction->target)
		buffer_printf(into, "%s  # %s", code->text, instruction->target);
	else
		buffer_printf(into, "%s", code->text);
}

static void word_code(struct buffer *into, const struct listing *listing,
		      const struct annotated_instruction *instruction)
{
	buffer_printf(into, "%*" PRIx64 "  ", listing->number_width, instruction->linked);
	for (int i = 0; listing->style.bytes && i < listing->byte_count; i++) {
		if (i < instruction->code.length)
			buffer_printf(into, "%02x ", instruction->bytes[i]);
		else
			buffer_printf(into, "   ");
	}
	listing_word_instruction(into, instruction);
}

static void word_caption(struct buffer *into, const struct annotated_instruction *instruction)
{
	const char *text = instruction->inner_text;
	buffer_printf(into, "%s:%u", text_basename(instruction->inner.file), instruction->inner.line);
	if (instruction->inlined)
		buffer_printf(into, " (%s)", instruction->inlined);
	if (text)
		buffer_printf(into, "  %s", text + strspn(text, " "));
}

static void word_title(struct buffer *into, const struct listing *listing, const struct listing_row *row)
{
	const char *name = listing->annotation->function->name;
	if (row->line)
		buffer_printf(into, "%s", row->line->place.file);
	else if (row->instruction->host)
		buffer_printf(into, "%s, inlined in %s:", name, row->instruction->host);
	else
		buffer_printf(into, "%s:", name);
}

void listing_word_text(struct buffer *into, const struct listing *listing, size_t index)
{
	const struct listing_row *row = &listing->rows.items[index];
	switch (row->kind) {
	case LISTED_INSTRUCTION:
		return word_code(into, listing, row->instruction);
	case LISTED_LINE:
		if (!row->line->text)
			return buffer_printf(into, "%s:%u", text_basename(row->line->place.file),
					     row->line->place.line);
		return buffer_printf(into, "%*u%s%s", listing->number_width, row->line->place.line,
				     *row->line->text ? "  " : "", row->line->text);
	case LISTED_CAPTION:
		return word_caption(into, row->instruction);
	case LISTED_TITLE:
		return word_title(into, listing, row);
	case LISTED_GAP:
		buffer_printf(into, "...");
		if (row->folded)
			buffer_printf(into, " %s %s with no cost", figure_count(row->folded).text,
				      listing->form == LISTING_SOURCE ? "lines" : "instructions");
	}
}

static void word_cost(struct buffer *into, const struct annotation *annotation, const char *name,
		      struct cost cost)
{
	buffer_printf(into, "%s %.1f%% (%s)", name, percent_of(cost.weight, annotation->whole),
		      figure_weight(annotation->section, cost.weight).text);
}

void listing_word_summary(struct buffer *into, const struct annotation *annotation,
			  struct listing_style style)
{
	struct section section = annotation->section;
	struct share share = annotation->share;
	word_cost(into, annotation, "Self", share.self);
	if (annotation_has_callees(annotation))
		word_cost(into, annotation, ", total", share.total);
	if (annotation->exact)
		buffer_printf(into, " of %s", section.counter);
	else if (section.measure == MEASURE_CPU)
		buffer_printf(into, " of %s, in %s sample%s", section.counter,
			      figure_count(share.total.count).text, plural(share.total.count));
	else
		buffer_printf(into, " of %s time", measure_name(section.measure));
	buffer_printf(into, ". Shares are of the %s.", style.of_profile ? "whole profile" : "function");
}
