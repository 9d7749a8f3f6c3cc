#include <math.h>
#include <sys/wait.h>

#include "analysis/code.h"
#include "out/text.h"
#include "view/why.h"

enum {
	SCREEN_LINES = 23,
	COLUMNS_MAX = 120,
	INDENT = 8,
	HANGING = 2,
	TITLE_COLUMNS = 32,
	CALLERS_MAX = 6
};

/* How much is said of a finding. */
enum depth {
	DEPTH_SUMMARY,
	DEPTH_PLACE,
	DEPTH_ALL
};

struct page {
	struct output out;
	const struct diagnosis *diagnosis;
	struct arena arena;
};

static double percent(const struct page *page, uint64_t time)
{
	return page->diagnosis->wall ? 100.0 * (double)time / (double)page->diagnosis->wall : 0;
}

static void put_line(struct page *page, enum style style, size_t indent, const char *text)
{
	fprintf(page->out.file, "%*s", (int)indent, "");
	output_style(&page->out, style);
	text_wrap(page->out.file, text, indent + HANGING, page->out.columns);
	output_style(&page->out, STYLE_PLAIN);
}

static const char *describe_ending(struct page *page)
{
	const struct diagnosis *d = page->diagnosis;
	const char *wall = arena_printf(&page->arena, "%s", figure_duration(d->wall).text);
	if (d->run->flags & RUN_ATTACHED)
		return arena_printf(&page->arena, "(pid %u) was watched for %s",
				    d->path.root ? d->path.root->pid : 0, wall);
	if (!d->ending || d->ending->end.reason != END_EXITED)
		return arena_printf(&page->arena, "had not finished after %s", wall);
	int status = (int)d->ending->end.wait_status;
	if (WIFSIGNALED(status) && sigabbrev_np(WTERMSIG(status)))
		return arena_printf(&page->arena, "ran %s until SIG%s", wall, sigabbrev_np(WTERMSIG(status)));
	return arena_printf(&page->arena, "ran %s", wall);
}

/* Whole percentages that sum to 100. */
static void round_shares(const struct page *page, int shares[ACCOUNT_STATES])
{
	double before = 0;
	for (size_t i = 0; i < ACCOUNT_STATES; i++) {
		double through = before + percent(page, page->diagnosis->account[i]);
		shares[i] = (int)(lround(through) - lround(before));
		before = through;
	}
}

/* Running comes first and waiting last; states that round to nothing are left out, but not those three. */
static void word_title(struct buffer *title, struct page *page)
{
	const struct diagnosis *d = page->diagnosis;
	static const char *const names[ACCOUNT_STATES] = { "user", "kernel", "queued for a CPU", "waiting",
							   "unknown" };
	bool kernel_first = d->account[ACCOUNT_KERNEL] > d->account[ACCOUNT_USER];
	const enum account_state order[] = { kernel_first ? ACCOUNT_KERNEL : ACCOUNT_USER,
					     kernel_first ? ACCOUNT_USER : ACCOUNT_KERNEL, ACCOUNT_RUNNABLE,
					     ACCOUNT_BLOCKED, ACCOUNT_UNKNOWN };
	const char *name =
		d->run->flags & RUN_ATTACHED || !d->run->command_count ? d->program : d->run->command[0];
	buffer_printf(title, "%s %s", text_width(name) > TITLE_COLUMNS ? text_basename(name) : name,
		      describe_ending(page));
	int shares[ACCOUNT_STATES];
	round_shares(page, shares);
	const int idle = MIN((int)lround(percent(page, d->idle)), shares[ACCOUNT_BLOCKED]);
	shares[ACCOUNT_BLOCKED] -= idle;
	for (size_t i = 0; d->wall && i < COUNT_OF(order); i++)
		if (shares[order[i]] || (order[i] != ACCOUNT_RUNNABLE && order[i] != ACCOUNT_UNKNOWN))
			buffer_printf(title, "%s %d%% %s", i ? "," : ":", shares[order[i]], names[order[i]]);
	if (idle)
		buffer_printf(title, ", %d%% idle", idle);
}

void word_headline(struct buffer *into, const struct diagnosis *diagnosis)
{
	struct page page = { .diagnosis = diagnosis };
	word_title(into, &page);
	arena_free(&page.arena);
}

/* From the user's own nearest function outwards, as far as one line allows. */
static void put_place(struct page *page, const struct finding *finding)
{
	const struct stack *own = stack_own_part(finding->stack), *stack = own ? own : finding->stack;
	if (!stack)
		return;
	SCOPED(buffer_free) struct buffer line = { 0 };
	size_t room = page->out.columns - INDENT, count = 0;
	if (finding->process && finding->process != page->diagnosis->program)
		buffer_printf(&line, "%s: ", finding->process);
	buffer_printf(&line, "%s", frame_label(&page->arena, stack->frame));
	if (finding->thread && finding->thread->process->thread_count > 1)
		buffer_printf(&line, " in the thread %s", finding->thread->name);
	const struct function *last = stack->frame->function;
	for (stack = stack->caller; stack && !frame_starts_thread(stack->frame); stack = stack->caller) {
		const struct function *function = stack->frame->function;
		if (function == last || function->flags & FUNCTION_UNNAMED ||
		    (own && frame_in_runtime(stack->frame)))
			continue;
		if (++count > CALLERS_MAX ||
		    text_width(buffer_text(&line)) + text_width(function->name) + 9 > room) {
			buffer_printf(&line, " < ...");
			break;
		}
		buffer_printf(&line, " < %s", function->name);
		last = function;
	}
	fprintf(page->out.file, "%*s", INDENT, "");
	output_style(&page->out, STYLE_CODE);
	text_put_within(page->out.file, buffer_text(&line), room);
	output_style(&page->out, STYLE_PLAIN);
	fputc('\n', page->out.file);
}

static void put_finding(struct page *page, size_t index, enum depth depth)
{
	const struct finding *finding = &page->diagnosis->findings.items[index];
	FILE *file = page->out.file;
	if (depth > DEPTH_SUMMARY || index == 0)
		fputc('\n', file);
	output_style(&page->out, index ? STYLE_BOLD : STYLE_BAD);
	fprintf(file, "%zu. %-4s ", index + 1,
		arena_printf(&page->arena, "%.0f%%", percent(page, finding->time)));
	output_style(&page->out, index ? STYLE_PLAIN : STYLE_BOLD);
	text_wrap(file,
		  arena_printf(&page->arena, "%s  %s", figure_duration(finding->time).text, finding->summary),
		  INDENT, page->out.columns);
	output_style(&page->out, STYLE_PLAIN);
	if (depth == DEPTH_SUMMARY)
		return;
	put_place(page, finding);
	if (depth == DEPTH_PLACE)
		return;
	VEC_EACH(detail, &finding->details)
		put_line(page, STYLE_PLAIN, INDENT, *detail);
	put_line(page, STYLE_GOOD, INDENT, finding->advice);
	/* A command stays on one line, so that it can be copied. */
	fprintf(file, "%*sLook closer: ", INDENT, "");
	text_put(file, finding->next);
	fputc('\n', file);
}

static void put_footer(struct page *page)
{
	const struct diagnosis *d = page->diagnosis;
	SCOPED(buffer_free) struct buffer line = { 0 };
	if (percent(page, d->minor) >= 0.5)
		buffer_printf(&line, "Smaller causes: %.0f%% (%s). ", percent(page, d->minor),
			      figure_duration(d->minor).text);
	buffer_printf(&line, "Not explained: %.0f%% (%s).", percent(page, d->unexplained),
		      d->unexplained ? figure_duration(d->unexplained).text : "0 s");
	fputc('\n', page->out.file);
	put_line(page, STYLE_DIM, 0, buffer_text(&line));
	if (d->ending)
		put_line(page, STYLE_DIM, 0,
			 arena_printf(&page->arena,
				      "Watching cost its threads %s, and took %s of CPU in sonde.",
				      figure_duration(d->probe_time + d->displaced).text,
				      figure_duration(d->ending->end.recorder_time).text));
	VEC_EACH(spot, &d->blind_spots)
		put_line(page, STYLE_WARNING, 0, arena_printf(&page->arena, "Blind spot: %s", *spot));
}

/* `brevity` steps of saying less are taken from the smallest finding upwards. */
static void put_page(struct page *page, size_t brevity)
{
	size_t count = page->diagnosis->findings.count;
	SCOPED(buffer_free) struct buffer title = { 0 };
	word_title(&title, page);
	put_line(page, STYLE_BOLD, 0, buffer_text(&title));
	for (size_t i = 0; i < count; i++) {
		size_t from_end = count - i,
		       cuts = i ? (brevity >= from_end) + (brevity >= from_end + count - 1) : 0;
		put_finding(page, i, DEPTH_ALL - cuts);
	}
	if (!count) {
		fputc('\n', page->out.file);
		put_line(page, STYLE_PLAIN, 0,
			 "No cause was found: the run was too short for samples to say more.");
	}
	put_footer(page);
}

static size_t screen_lines(const char *text, size_t columns)
{
	size_t lines = 0;
	for (size_t length; *text; text += length + (text[length] != 0)) {
		length = strcspn(text, "\n");
		lines += length ? (length - 1) / columns + 1 : 1;
	}
	return lines;
}

static bool fits(struct page page, size_t brevity)
{
	SCOPED(memory_drop) char *text = NULL;
	size_t size;
	page.out.fancy = false;
	page.out.file = open_memstream(&text, &size);
	if (!page.out.file)
		return true;
	put_page(&page, brevity);
	fclose(page.out.file);
	arena_free(&page.arena);
	return screen_lines(text, page.out.columns) <= SCREEN_LINES;
}

void why_write_text(const struct output *out, const struct diagnosis *diagnosis)
{
	struct page page = { .out = *out, .diagnosis = diagnosis };
	page.out.columns = MAX(MIN(out->columns, COLUMNS_MAX), 40);
	size_t brevity = 0;
	while (brevity < 2 * diagnosis->findings.count && !fits(page, brevity))
		brevity++;
	put_page(&page, brevity);
	arena_free(&page.arena);
}
