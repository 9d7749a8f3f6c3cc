#include "view/memcheck.h"

#include "out/text.h"
#include "sym/source_text.h"

enum {
	SUPPRESSION_FRAMES_MAX = 24
};

static PRINTF_LIKE(3, 4) void put_styled(const struct memcheck_view *view, enum style style,
					 const char *format, ...)
{
	SCOPED(memory_drop) char *text = FORMATTED(format);
	fprintf(view->out.file, "==%d== ", getpid());
	if (style != STYLE_PLAIN)
		output_style(&view->out, style);
	text_put(view->out.file, text);
	if (style != STYLE_PLAIN)
		output_style(&view->out, STYLE_PLAIN);
	fputc('\n', view->out.file);
}

#define put_line(view, ...) put_styled(view, STYLE_PLAIN, __VA_ARGS__)

static void put_gap(const struct memcheck_view *view)
{
	put_line(view, "%s", "");
}

void memcheck_put_banner(const struct memcheck_view *view)
{
	SCOPED(buffer_free) struct buffer command = { 0 };
	for (char *const *word = dbt_origin()->argv; *word; word++) {
		buffer_put(&command, " ", 1);
		text_shell_word(&command, *word);
	}
	put_line(view, "sonde memcheck, a memory error detector");
	put_line(view, "Command:%s", buffer_text(&command));
	put_gap(view);
}

static char *place_of(const struct caller *caller)
{
	const char *function = caller->function ? caller->function : "???";
	if (caller->file)
		return xasprintf("%s (%s:%u)", function, text_basename(caller->file), caller->line);
	return caller->module ? xasprintf("%s (in %s)", function, caller->module) : xstrdup(function);
}

/* Tells whether the file has the line. The system's headers say little about the program. */
static bool put_source(const struct memcheck_view *view, const struct caller *caller)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct source_text source = { 0 };
	if (!caller->file || text_starts(caller->file, "/usr/include/") ||
	    error_ignore(source_text_read(caller->file, 0, &(text_list){ 0 }, &arena, &source)))
		return false;
	bool has_line = caller->line && caller->line <= source.lines.count;
	if (has_line) {
		const char *line = source.lines.items[caller->line - 1];
		put_styled(view, STYLE_CODE, "       %u | %.200s", caller->line, line + strspn(line, " "));
	}
	VEC_FREE(&source.lines);
	return has_line;
}

static void put_stack(const struct memcheck_view *view, struct callers *stack)
{
	if (!stack)
		return;
	const caller_list *callers = callers_named(stack);
	bool wants_source = view->on_terminal;
	VEC_EACH(caller, callers) {
		SCOPED(memory_drop) char *place = place_of(caller);
		put_line(view, "   %s 0x%lX: %s", caller == callers->items ? "at" : "by", caller->address,
			 place);
		wants_source = wants_source && !put_source(view, caller);
	}
}

char *memcheck_suppression(const struct finding *finding)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	buffer_printf(&text, "{\n   <insert_a_suppression_name_here>\n   Memcheck:%s\n", finding->category);
	if (finding->detail)
		buffer_printf(&text, "   %s\n", finding->detail);
	const caller_list *callers = callers_named(finding->stack);
	for (size_t i = 0; i < MIN(callers->count, SUPPRESSION_FRAMES_MAX); i++) {
		const struct caller *caller = &callers->items[i];
		buffer_printf(&text, caller->symbol ? "   fun:" : "   obj:");
		text_escape(&text, caller->symbol ? caller->symbol : caller->module ? caller->module : "*");
		buffer_put(&text, "\n", 1);
	}
	return xasprintf("%s}\n", buffer_text(&text));
}

static void put_body(const struct memcheck_view *view, const struct finding *finding)
{
	put_styled(view, finding->is_error || !*finding->category ? STYLE_BAD : STYLE_BOLD, "%s",
		   finding->what);
	put_stack(view, finding->stack);
	for (const struct finding_note *note = finding->notes; note < finding->notes + finding->note_count;
	     note++) {
		put_line(view, " %s", note->text);
		put_stack(view, note->stack);
	}
	put_gap(view);
}

void memcheck_put_finding(const struct memcheck_view *view, const struct finding *finding)
{
	if (finding->thread && finding->thread != *view->thread)
		put_line(view, "Thread %u:", *view->thread = finding->thread);
	put_body(view, finding);
	if (view->with_suppressions && *finding->category) {
		SCOPED(memory_drop) char *text = memcheck_suppression(finding);
		fputs(text, view->out.file);
	}
}

static void put_amount(const struct memcheck_view *view, const char *label, struct amount amount)
{
	put_line(view, "%18s: %s bytes in %s blocks", label, figure_count(amount.bytes).text,
		 figure_count(amount.blocks).text);
}

void memcheck_put_heap(const struct memcheck_view *view, const struct heap_usage *usage)
{
	put_gap(view);
	put_line(view, "HEAP SUMMARY:");
	put_amount(view, "in use at exit", usage->in_use);
	put_line(view, "  total heap usage: %s allocs, %s frees, %s bytes allocated",
		 figure_count(usage->allocated.blocks).text, figure_count(usage->frees).text,
		 figure_count(usage->allocated.bytes).text);
	put_gap(view);
}

void memcheck_put_leaks(const struct memcheck_view *view, const struct leak_totals *totals)
{
	static const char *const labels[LEAK_KINDS] = { "definitely lost", "indirectly lost", "possibly lost",
							"still reachable", "suppressed" };
	uint64_t blocks = 0;
	for (size_t kind = 0; kind < LEAK_KINDS; kind++)
		blocks += totals->kinds[kind].blocks;
	put_line(view, blocks ? "LEAK SUMMARY:" : "All heap blocks were freed -- no leaks are possible");
	for (size_t kind = 0; blocks && kind < LEAK_KINDS; kind++)
		put_amount(view, labels[kind], totals->kinds[kind]);
	if (totals->check == LEAK_CHECK_SUMMARY && blocks > totals->kinds[LEAK_SUPPRESSED].blocks) {
		put_line(view, "Rerun with --leak-check=full to see details of leaked memory");
	} else if (totals->kinds[LEAK_REACHABLE].blocks &&
		   !(view->config->shown_leaks & 1 << LEAK_REACHABLE)) {
		put_line(view, "Reachable blocks (those to which a pointer was found) are not shown.");
		put_line(view, "To see them, rerun with: --leak-check=full --show-leak-kinds=all");
	}
	put_gap(view);
}

/* Brief lines do not repeat a finding's first words, which scripts count. */
static void put_counts(const struct memcheck_view *view, const finding_list *findings)
{
	VEC_EACH(each, findings) {
		const struct finding *finding = *each;
		size_t number = each - findings->items + 1;
		if (view->lists_errors && finding->is_error) {
			put_line(view, "%lu errors in context %zu of %zu:", finding->count, number,
				 findings->count);
			put_body(view, finding);
		} else if (finding->count > 1) {
			SCOPED(memory_drop) char *place = place_of(callers_named(finding->stack)->items);
			put_line(view, "Error %zu, in %s, happened %s times", number, place,
				 figure_count(finding->count).text);
		}
	}
}

void memcheck_put_summary(const struct memcheck_view *view, const struct memcheck_outcome *outcome)
{
	put_counts(view, &outcome->findings);
	bool has_undefined = false;
	VEC_EACH(finding, &outcome->findings)
		has_undefined |= strstr((*finding)->what, "ninitialised") != NULL;
	if (has_undefined && !view->config->track_origins)
		put_line(view, "Use --track-origins=yes to see where uninitialised values come from");
	put_styled(view, outcome->errors ? STYLE_BAD : STYLE_GOOD,
		   "ERROR SUMMARY: %lu errors from %lu contexts (suppressed: %lu from %lu)", outcome->errors,
		   outcome->contexts, outcome->suppressed_errors, outcome->suppressed_contexts);
}
