#include <sys/wait.h>

#include "analysis/code.h"
#include "syscall/names.h"
#include "view/heap.h"
#include "view/wording.h"

enum {
	LABEL_COLUMNS = 14,
	INDENT = 10,
	NAME_COLUMNS = 60,
	PROCESSES_SHOWN = 5,
};

struct page {
	const struct output *out;
	const struct heap_profile *profile;
	size_t top, depth;
	const char *about; /* Stands before a figure that is an estimate. */
	const char *unfreed;
	struct arena arena;
};

static void put_styled(const struct page *page, enum style style, const char *text)
{
	output_style(page->out, style);
	text_put(page->out->file, text);
	output_style(page->out, STYLE_PLAIN);
}

static const char *word_sum(struct page *page, const struct heap_figures *figures, enum heap_measure bytes,
			    enum heap_measure count, const char *noun)
{
	return arena_printf(&page->arena, "%s in %s %s%s", figure_bytes(figures->of[bytes]).text,
			    figure_count(figures->of[count]).text, noun, plural(figures->of[count]));
}

static const char *word_figure(struct page *page, const struct heap_figures *figures, enum heap_pool pool,
			       enum heap_measure measure)
{
	if (measure == HEAP_PEAK)
		return arena_printf(&page->arena, "%s", figure_bytes(figures->of[measure]).text);
	if (measure == HEAP_SHORT_LIVED)
		return arena_printf(&page->arena, "%s of %s call%s", figure_count(figures->of[measure]).text,
				    figure_count(figures->of[HEAP_CALLS]).text,
				    plural(figures->of[HEAP_CALLS]));
	if (measure == HEAP_UNFREED_BYTES)
		return word_sum(page, figures, measure, HEAP_UNFREED,
				pool == POOL_BLOCKS ? "block" : "mapping");
	return word_sum(page, figures, HEAP_BYTES, HEAP_CALLS, "call");
}

static void put_heading(struct page *page)
{
	const struct heap_profile *profile = page->profile;
	const struct run_info *run = recording_run(profile->rec);
	SCOPED(buffer_free) struct buffer line = { 0 };
	word_target(&line, run);
	buffer_printf(&line, " %s %s",
		      run->flags & RUN_ATTACHED || !profile->exited ? "was watched for" : "ran",
		      figure_duration(recording_health(profile->rec)->end - run->start).text);
	if (WIFSIGNALED(profile->wait_status))
		buffer_printf(&line, " and was ended by %s",
			      signal_name(WTERMSIG(profile->wait_status)).text);
	if (run->flags & RUN_ATTACHED)
		buffer_printf(&line, "; only what it allocated in that time is counted");
	put_styled(page, STYLE_BOLD, buffer_text(&line));
	fputs("\n\n", page->out->file);
}

static void put_total(struct page *page, const char *label, enum heap_measure measure, const char *remark)
{
	fprintf(page->out->file, "%-*s%s%s%s\n", LABEL_COLUMNS, label, page->about,
		word_figure(page, &page->profile->totals[POOL_BLOCKS], POOL_BLOCKS, measure), remark);
}

static void put_totals(struct page *page)
{
	const struct heap_profile *profile = page->profile;
	const struct heap_figures *mapped = &profile->totals[POOL_MAPPINGS];
	if (profile->totals[POOL_BLOCKS].of[HEAP_CALLS]) {
		put_total(page, "Allocated", HEAP_BYTES, "");
		put_total(page, "Peak", HEAP_PEAK,
			  profile->processes.count > 1 ? ", adding up the processes' own" : "");
		put_total(page, "Short-lived", HEAP_SHORT_LIVED, "");
		put_total(page, page->unfreed, HEAP_UNFREED_BYTES, "");
	} else {
		fputs(*page->about ? "No allocation was sampled.\n"
				   : "No call of malloc, new or their kin was seen. An allocator of the "
				     "program's own "
				     "would not show.\n",
		      page->out->file);
	}
	if (mapped->of[HEAP_CALLS])
		fprintf(page->out->file, "%-*s%s; %s at the peak, %s at the end\n", LABEL_COLUMNS, "Mapped",
			word_figure(page, mapped, POOL_MAPPINGS, HEAP_BYTES),
			figure_bytes(mapped->of[HEAP_PEAK]).text,
			figure_bytes(mapped->of[HEAP_UNFREED_BYTES]).text);
}

static void put_title(const struct page *page, const char *title)
{
	fputc('\n', page->out->file);
	put_styled(page, STYLE_BOLD, title);
	fputc('\n', page->out->file);
}

static void put_processes(struct page *page)
{
	size_t count = page->profile->processes.count;
	if (count < 2)
		return;
	put_title(page, arena_printf(&page->arena, "%12s%12s%14s%14s  %s", "Peak", "Allocated", "Calls",
				     page->unfreed, "Process"));
	for (size_t i = 0; i < MIN(count, PROCESSES_SHOWN); i++) {
		const struct heap_process *process = &page->profile->processes.items[i];
		const uint64_t *of = process->pools[POOL_BLOCKS].of;
		fprintf(page->out->file, "%12s%12s%14s%14s  %u ", figure_bytes(of[HEAP_PEAK]).text,
			figure_bytes(of[HEAP_BYTES]).text, figure_count(of[HEAP_CALLS]).text,
			figure_bytes(of[HEAP_UNFREED_BYTES]).text, process->pid);
		text_put(page->out->file, process->comm);
		fputc('\n', page->out->file);
	}
	if (count > PROCESSES_SHOWN)
		fprintf(page->out->file, "%54sand %s more\n", "", figure_count(count - PROCESSES_SHOWN).text);
}

/* Starts a line where the word would not fit on this one. */
static void put_word(struct page *page, size_t *column, enum style style, const char *word)
{
	bool first = !*column;
	if (first || *column + strlen(" < ") + text_width(word) > page->out->columns)
		*column = fprintf(page->out->file, "\n%*s", INDENT - !first, "") - 1;
	*column += fprintf(page->out->file, "%s", first ? "" : " < ") + text_width(word);
	put_styled(page, style, word);
}

/* A template's arguments can fill many lines. */
static const char *short_label(struct page *page, const struct frame *frame)
{
	struct function function = *frame->function;
	struct frame shortened = *frame;
	if (page->depth && strlen(function.name) > NAME_COLUMNS)
		function.name = arena_printf(&page->arena, "%.*s...%s", NAME_COLUMNS / 2, function.name,
					     strchr(function.name, 0) - NAME_COLUMNS / 2);
	shortened.function = &function;
	return frame_label(&page->arena, &shortened);
}

static void put_frames(struct page *page, const struct stack *stack)
{
	size_t column = 0, shown = 0;
	STACK_EACH(level, stack) {
		if (shown && frame_starts_thread(level->frame))
			break;
		if (page->depth && shown++ == page->depth) {
			put_word(page, &column, STYLE_DIM, "...");
			break;
		}
		put_word(page, &column, frame_in_runtime(level->frame) ? STYLE_PLAIN : STYLE_CODE,
			 short_label(page, level->frame));
	}
	fputc('\n', page->out->file);
}

static void put_ranking(struct page *page, heap_group_list *groups, enum heap_pool pool,
			enum heap_measure measure, const char *title)
{
	size_t count = heap_groups_sort(groups, measure), shown = page->top ? MIN(count, page->top) : count;
	uint64_t total = page->profile->totals[pool].of[measure], rest = total;
	if (count)
		put_title(page, title);
	for (const struct heap_group *group = groups->items; shown && group < groups->items + shown;
	     group++) {
		rest -= group->figures.of[measure];
		fprintf(page->out->file, "%7.1f%%  %s%s", percent_of(group->figures.of[measure], total),
			pool == POOL_BLOCKS ? page->about : "",
			word_figure(page, &group->figures, pool, measure));
		if (group->stacks > 1)
			fprintf(page->out->file, ", from %s stacks", figure_count(group->stacks).text);
		put_frames(page, group->stack);
	}
	if (count > shown)
		put_styled(page, STYLE_DIM,
			   arena_printf(&page->arena, "%7.1f%%  in %s more", percent_of(rest, total),
					figure_count(count - shown).text));
	fputs(count > shown ? "\n" : "", page->out->file);
}

void heap_write_text(const struct output *out, const struct heap_profile *profile, size_t top, size_t depth)
{
	uint32_t flags = recording_run(profile->rec)->flags;
	struct page page = { .out = out,
			     .profile = profile,
			     .top = top,
			     .depth = depth,
			     .about = flags & RUN_EXACT ? "" : "about ",
			     .unfreed = profile->exited ? "Never freed" : "Still held" };
	SCOPED(vec_drop) heap_group_list blocks = heap_profile_groups(profile, POOL_BLOCKS, depth);
	SCOPED(vec_drop) heap_group_list mappings = heap_profile_groups(profile, POOL_MAPPINGS, depth);
	put_heading(&page);
	put_totals(&page);
	put_processes(&page);
	put_ranking(&page, &blocks, POOL_BLOCKS, HEAP_UNFREED_BYTES, page.unfreed);
	put_ranking(&page, &blocks, POOL_BLOCKS, HEAP_PEAK, "Held at the peak");
	put_ranking(&page, &blocks, POOL_BLOCKS, HEAP_BYTES, "Most bytes");
	put_ranking(&page, &blocks, POOL_BLOCKS, HEAP_CALLS, "Most calls");
	put_ranking(&page, &blocks, POOL_BLOCKS, HEAP_SHORT_LIVED,
		    "Short-lived: freed before the next allocation");
	put_ranking(&page, &mappings, POOL_MAPPINGS, HEAP_PEAK, "Mapped at the peak of the mappings");
	if (profile->cut_calls || profile->warnings.count)
		fputc('\n', out->file);
	if (profile->cut_calls)
		fprintf(out->file, "Note: the stacks of %s call%s are cut\n",
			figure_count(profile->cut_calls).text, plural(profile->cut_calls));
	put_notes(out, &profile->warnings);
	arena_free(&page.arena);
}
