#include "out/progress.h"

#include "base/clock.h"
#include "out/output.h"
#include "out/text.h"

#define CLEAR_LINE "\r\033[K"

enum {
	BAR_WIDTH = 30
};

static const uint64_t draw_interval = 100 * MILLISECOND;

struct progress progress_start(const char *label)
{
	struct output terminal;
	if (error_ignore(output_open(&terminal, NULL, stderr)) || !terminal.fancy)
		return (struct progress){ 0 };
	return (struct progress){ label, clock_now() + draw_interval, (int)terminal.columns, false };
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
	if (!progress->next_draw || clock_now() < progress->next_draw)
		return;
	progress->next_draw = clock_now() + draw_interval;
	progress->drawn = true;

	SCOPED(buffer_free) struct buffer line = { 0 };
	if (total) {
		double share = (double)MIN(done, total) / (double)total;
		buffer_put(&line, "[", 1);
		for (int i = 0; i < BAR_WIDTH; i++)
			buffer_put(&line, i < share * BAR_WIDTH ? "#" : " ", 1);
		buffer_printf(&line, "] %3.0f%% of ", 100 * share);
	}
	buffer_printf(&line, "%s, %s", figure_bytes(total ? total : done).text, progress->label);
	fputs(CLEAR_LINE, stderr);
	text_put_within(stderr, buffer_text(&line), progress->columns - 1);
}

void progress_clear(struct progress *progress)
{
	if (progress->drawn)
		fputs(CLEAR_LINE, stderr);
	progress->drawn = false;
}
