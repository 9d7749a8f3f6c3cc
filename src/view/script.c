#include "view/script.h"

#include <errno.h>
#include <inttypes.h>

#include "base/arena.h"
#include "base/clock.h"
#include "model/heap_measure.h"
#include "out/text.h"

static const char *const script_field_names[] = { "comm",   "pid",     "tid",  "cpu", "time",
						  "period", "event",   "ip",   "sym", "symoff",
						  "dso",    "srcline", "trace" };

enum form {
	FORM_SAMPLE,
	FORM_HIT,
	FORM_BARE_HIT,
	FORM_COUNT
};

struct printer {
	struct event_sink sink;
	FILE *out;
	const struct script *script; /* The one of `forms` that suits the current event. */
	struct script forms[FORM_COUNT];
	struct profile *profile;
	VEC(const char *) frame_texts[FORM_COUNT]; /* By frame id; each is made once. */
	struct hit_reader hits;
	struct buffer hit_text;
	uint64_t printed;
	struct arena arena;
};

static unsigned field_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(script_field_names); i++)
		if (strcmp(name, script_field_names[i]) == 0)
			return 1U << i;
	return 0;
}

static struct error *unknown_field(const char *name)
{
	SCOPED(buffer_free) struct buffer known = { 0 };
	for (size_t i = 0; i < COUNT_OF(script_field_names); i++)
		buffer_printf(&known, "%s%s", i ? ", " : "", script_field_names[i]);
	return error_hint(error_usage("the field '%s' is not supported", name), "--fields takes: %s",
			  buffer_text(&known));
}

struct error *script_choose_fields(struct script *script, const text_list *items, const struct run_info *run)
{
	unsigned listed = 0, added = 0, removed = 0;
	bool with_cpu = run->flags & RUN_IMPORTED ? !(run->flags & RUN_NO_CPU) : run->flags & RUN_MACHINE;
	unsigned usual = SCRIPT_COMM | SCRIPT_TID | SCRIPT_TIME | SCRIPT_PERIOD | SCRIPT_EVENT | SCRIPT_IP |
			 SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO | (with_cpu ? SCRIPT_CPU : 0);
	VEC_EACH(item, items) {
		unsigned *set = **item == '+' ? &added : **item == '-' ? &removed : &listed;
		const char *name = *item + (set != &listed);
		if (!field_named(name))
			return unknown_field(name);
		*set |= field_named(name);
	}
	script->fields = ((listed ? listed : usual) | added) & ~removed;
	usual = (usual | SCRIPT_CPU | SCRIPT_TRACE) & ~SCRIPT_PERIOD;
	script->hit_fields = ((listed ? listed : usual) | added) & ~removed;
	usual &= ~(SCRIPT_IP | SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO);
	script->bare_hit_fields = ((listed ? listed : usual) | added) & ~removed;
	return script->fields & SCRIPT_CPU ? run_needs_cpus(run) : NULL;
}

static void word_frame(struct buffer *into, unsigned fields, const struct frame *frame)
{
	const struct function *function = frame->function;
	bool named = !(function->flags & FUNCTION_UNNAMED);
	buffer_printf(into, "%16" PRIx64, frame->address);
	if (fields & SCRIPT_SYM) {
		buffer_put(into, " ", 1);
		text_escape(into, named ? function->name : "[unknown]");
		if (fields & SCRIPT_SYMOFF && named && !(function->flags & FUNCTION_CUT_MARK) &&
		    !frame_in_script(frame))
			buffer_printf(into, "+0x%" PRIx64, frame->symbol_offset);
	}
	if (fields & SCRIPT_DSO && !frame->inlined) {
		buffer_put(into, " (", 2);
		text_escape(into, function->module->path);
		if (frame_in_script(frame) && frame->line)
			buffer_printf(into, ":%u", frame->line);
		buffer_put(into, ")", 1);
	}
	if (fields & SCRIPT_SRCLINE) {
		buffer_put(into, "\n  ", 3);
		text_escape(into, text_basename(frame->file ? frame->file : function->module->path));
		if (frame->file)
			buffer_printf(into, ":%u", frame->line);
		else
			buffer_printf(into, "[%" PRIx64 "]", frame->address);
	}
	buffer_printf(into, "%s\n", frame->inlined ? " (inlined)" : "");
}

static const char *frame_text(struct printer *p, const struct frame *frame)
{
	__auto_type texts = &p->frame_texts[p->script - p->forms];
	while (texts->count <= frame->id)
		VEC_PUSH(texts, NULL);
	const char **text = &texts->items[frame->id];
	if (!*text) {
		SCOPED(buffer_free) struct buffer line = { 0 };
		buffer_put(&line, p->script->hide_stacks ? " " : "\t", 1);
		word_frame(&line, p->script->fields, frame);
		*text = arena_strndup(&p->arena, buffer_text(&line), line.size);
	}
	return *text;
}

static void put_time(const struct printer *p, uint64_t time)
{
	bool fine = p->script->nanoseconds;
	fprintf(p->out, "%5" PRIu64 ".%0*" PRIu64 ": ", time / SECOND, fine ? 9 : 6,
		time % SECOND / (fine ? 1 : MICROSECOND));
}

static bool shows_stacks(const struct script *script)
{
	return script->fields & SCRIPT_IP && !script->hide_stacks;
}

static void put_origin(const struct printer *p, const struct event *event)
{
	unsigned fields = p->script->fields;
	if (fields & SCRIPT_COMM) {
		size_t width = text_width(event->comm);
		if (!shows_stacks(p->script))
			fprintf(p->out, "%*s", (int)(16 - MIN(width, 16)), "");
		if (width)
			text_put(p->out, event->comm);
		else
			fprintf(p->out, ":%u", event->tid);
		fputc(' ', p->out);
	}
	if (fields & SCRIPT_PID && fields & SCRIPT_TID)
		fprintf(p->out, "%5u/%-5u ", event->pid, event->tid);
	else if (fields & (SCRIPT_PID | SCRIPT_TID))
		fprintf(p->out, "%5u ", fields & SCRIPT_PID ? event->pid : event->tid);
	if (fields & SCRIPT_CPU)
		fprintf(p->out, "[%03u] ", event->cpu);
	if (fields & SCRIPT_TIME)
		put_time(p, event->time);
}

static void put_stack(struct printer *p, const struct stack *stack)
{
	const struct script *script = p->script;
	uint64_t shown = 0;
	if (!script->hide_stacks || !stack)
		fputc('\n', p->out);
	STACK_EACH(level, stack)
		if (script_shows(script, level, &shown))
			fputs_unlocked(frame_text(p, level->frame), p->out);
	if (!script->hide_stacks)
		fputc('\n', p->out);
}

static void put_sample(struct printer *p, const struct event *event)
{
	put_origin(p, event);
	if (p->script->fields & SCRIPT_PERIOD)
		fprintf(p->out, "%10" PRIu64 " ", event->sample.period);
	if (p->script->fields & SCRIPT_EVENT) {
		size_t width = text_width(event->sample.counter);
		fprintf(p->out, "%*s", (int)(MAX(p->hits.name_width, width) - width), "");
		text_put(p->out, event->sample.counter);
		fputs(": ", p->out);
	}
	if (p->script->fields & SCRIPT_TRACE && event_is_hit(event)) {
		p->hit_text.size = 0;
		hit_word(&p->hits, event, &p->hit_text);
		fputs(buffer_text(&p->hit_text), p->out);
	}
	if (p->script->fields & SCRIPT_IP)
		put_stack(p, event->stack);
	else
		fputc('\n', p->out);
}

static void put_loss(const struct printer *p, const struct event *event)
{
	if (p->script->lost_as_records) {
		put_origin(p, event);
		fprintf(p->out, "PERF_RECORD_LOST lost %" PRIu64 "\n", event->loss.count);
		return;
	}
	fputs("# ", p->out);
	put_time(p, event->time);
	fprintf(p->out, "lost %" PRIu64 " ", event->loss.count);
	text_put(p->out, event->loss.what);
	fputc('\n', p->out);
}

static void put_switch(const struct printer *p, const struct event *event)
{
	bool leaves = event->kind == EVENT_LEAVE;
	put_origin(p, event);
	fprintf(p->out, "PERF_RECORD_SWITCH %-3s %-7s\n", leaves ? "OUT" : "IN",
		leaves && event->leave.reason == LEAVE_PREEMPTED ? "preempt" : "");
}

/* The function that was running is the innermost real one, or any that was inlined into it. */
static bool runs_wanted_code(const struct profile_filter *filter, const struct stack *stack)
{
	STACK_EACH(level, stack) {
		if (filter_takes_function(filter, level->frame->function))
			return true;
		if (!level->frame->inlined)
			break;
	}
	return !filter_narrows_code(filter);
}

static bool is_wanted(const struct printer *p, const struct event *event)
{
	const struct profile_filter *filter = p->profile->filter;
	if (!filter_takes_time(filter, event->time))
		return false;
	if (event->kind == EVENT_LEAVE || event->kind == EVENT_ENTER)
		return p->script->switches && filter_takes_thread(filter, event);
	if (event->kind != EVENT_SAMPLE)
		return event->kind == EVENT_LOSS;
	return !sample_is_heading(event) &&
	       (!p->script->event || counter_is(event->sample.counter, p->script->event)) &&
	       filter_takes_thread(filter, event) && runs_wanted_code(filter, event->stack);
}

static enum form form_of(struct printer *p, const struct event *event)
{
	if (!event_is_hit(event))
		return FORM_SAMPLE;
	return hit_kind_of(&p->hits, event)->stacks ? FORM_HIT : FORM_BARE_HIT;
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct printer *p = CONTAINER_OF(sink, struct printer, sink);
	TRY(p->profile->sink.accept(&p->profile->sink, event));
	hit_reader_observe(&p->hits, event);
	p->script = &p->forms[form_of(p, event)];
	if (!is_wanted(p, event))
		return NULL;
	p->printed++;
	if (p->script->json)
		script_put_json(p->out, p->script, &p->hits, event);
	else if (event->kind == EVENT_SAMPLE)
		put_sample(p, event);
	else if (event->kind == EVENT_LOSS)
		put_loss(p, event);
	else
		put_switch(p, event);
	return ferror(p->out) ? error_errno(errno, "cannot write") : NULL;
}

struct error *script_write(FILE *out, const struct script *script, struct profile *profile, uint64_t *printed)
{
	struct printer p = { .sink = { accept_event }, .out = out, .profile = profile };
	p.forms[FORM_SAMPLE] = p.forms[FORM_HIT] = p.forms[FORM_BARE_HIT] = *script;
	p.forms[FORM_HIT].fields = script->hide_stacks ? script->bare_hit_fields : script->hit_fields;
	p.forms[FORM_BARE_HIT].fields = script->bare_hit_fields;
	p.forms[FORM_BARE_HIT].hide_stacks = true;
	struct error *err = recording_replay(profile->rec, &p.sink);
	*printed = p.printed;
	for (size_t i = 0; i < FORM_COUNT; i++)
		VEC_FREE(&p.frame_texts[i]);
	hit_reader_free(&p.hits);
	buffer_free(&p.hit_text);
	arena_free(&p.arena);
	return err;
}
