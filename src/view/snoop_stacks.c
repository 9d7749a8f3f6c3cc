/* offcputime's stacks. */
#include <inttypes.h>

#include "base/clock.h"
#include "view/snoop.h"

enum {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_KERNEL_STACK,
	KEY_USER_STACK,
};

struct wait {
	const char *comm;
	uint64_t pid, tid, nanoseconds;
	text_list frames; /* Innermost first. */
	size_t kernel_frames;
};

struct waits {
	VEC(struct wait) all;
	struct map places; /* The hash of what is shown of a wait, to its index. */
	struct arena arena;
};

static void waits_free(struct waits *waits)
{
	VEC_EACH(wait, &waits->all)
		VEC_FREE(&wait->frames);
	VEC_FREE(&waits->all);
	map_free(&waits->places);
	arena_free(&waits->arena);
}

/* The frames inside the scheduler's are those of the probe itself. */
static void drop_own_frames(text_list *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		if (strcmp(frames->items[i], "__schedule") != 0)
			continue;
		frames->count -= i;
		memmove(frames->items, frames->items + i, frames->count * sizeof *frames->items);
		return;
	}
}

static struct wait wait_of(const struct map_row *row, struct arena *arena)
{
	struct datum parts[ROW_PARTS_MAX];
	snoop_parts(row->key, parts);
	struct wait wait = { (const char *)parts[KEY_COMM].bytes, datum_word(parts[KEY_PID]),
			     datum_word(parts[KEY_TID]), .nanoseconds = datum_word(row->value) };
	datum_frames(parts[KEY_KERNEL_STACK], arena, &wait.frames);
	drop_own_frames(&wait.frames);
	wait.kernel_frames = wait.frames.count;
	datum_frames(parts[KEY_USER_STACK], arena, &wait.frames);
	return wait;
}

/* Stacks that differ only in their addresses are one. Folded stacks do not tell threads apart. */
static void add_wait(struct waits *waits, struct wait wait, bool folded)
{
	SCOPED(buffer_free) struct buffer shown = { 0 };
	buffer_printf(&shown, "%" PRIu64 " %s", folded ? 0 : wait.tid, wait.comm);
	VEC_EACH(frame, &wait.frames)
		buffer_printf(&shown, "\n%s", *frame);
	bool fresh;
	size_t *place = map_put(&waits->places, &(uint64_t){ hash_bytes(shown.data, shown.size) }, &fresh);
	if (fresh) {
		*place = waits->all.count;
		VEC_PUSH(&waits->all, wait);
		return;
	}
	waits->all.items[*place].nanoseconds += wait.nanoseconds;
	VEC_FREE(&wait.frames);
}

static int compare_waits(const void *a, const void *b)
{
	uint64_t first = ((const struct wait *)a)->nanoseconds,
		 second = ((const struct wait *)b)->nanoseconds;
	return (first > second) - (first < second);
}

static bool begins_user_frames(const struct snoop_view *view, const struct wait *wait, size_t index)
{
	return view->style.delimited && index && index == wait->kernel_frames;
}

static void put_folded_name(struct snoop_view *view, const char *name)
{
	view->cell.size = 0;
	for (; *name; name++)
		buffer_put(&view->cell, *name == ';' ? ":" : name, 1);
	text_put(view->out, buffer_text(&view->cell));
}

static void put_folded(struct snoop_view *view, const struct wait *wait)
{
	put_folded_name(view, wait->comm);
	for (size_t i = wait->frames.count; i-- > 0;) {
		fputc(';', view->out);
		put_folded_name(view, wait->frames.items[i]);
		fputs(begins_user_frames(view, wait, i) ? ";-" : "", view->out);
	}
	fprintf(view->out, " %" PRIu64 "\n", wait->nanoseconds / MICROSECOND);
}

static void put_plain(struct snoop_view *view, const struct wait *wait)
{
	for (size_t i = 0; i < wait->frames.count; i++) {
		fputs(begins_user_frames(view, wait, i) ? "    --\n    " : "    ", view->out);
		text_put(view->out, wait->frames.items[i]);
		fputc('\n', view->out);
	}
	fprintf(view->out, "    %-16s ", "-");
	text_put(view->out, wait->comm);
	fprintf(view->out, " (%" PRIu64 ")\n        %" PRIu64 "\n\n", wait->tid,
		wait->nanoseconds / MICROSECOND);
}

static void put_json(struct snoop_view *view, const struct wait *wait)
{
	struct json json = json_record(view->out, "stack");
	json_string(&json, "comm", wait->comm);
	json_uint(&json, "pid", wait->pid);
	json_uint(&json, "tid", wait->tid);
	json_uint(&json, "total_ns", wait->nanoseconds);
	json_strings(&json, "kernel", wait->frames.items, wait->kernel_frames);
	json_strings(&json, "user", wait->frames.items + wait->kernel_frames,
		     wait->frames.count - wait->kernel_frames);
	json_object_end(&json);
}

static void show_stacks(struct presenter *presenter, const struct map_snapshot *snapshot)
{
	struct snoop_view *view = snoop_view_of(presenter);
	SCOPED(waits_free) struct waits waits = { .places = MAP_OF(uint64_t, size_t) };
	VEC_EACH(row, &snapshot->rows)
		add_wait(&waits, wait_of(row, &waits.arena), view->style.folded);
	VEC_SORT(&waits.all, compare_waits);
	if (!view->style.json && !view->style.folded)
		fputc('\n', view->out);
	VEC_EACH(wait, &waits.all)
		(view->style.json ? put_json : view->style.folded ? put_folded : put_plain)(view, wait);
}

void snoop_view_stacks(struct snoop_view *view)
{
	view->presenter.map = show_stacks;
}
