#include "view/page/data.h"

#include <errno.h>

#include "analysis/code.h"
#include "model/chronicle.h"
#include "model/profile_gaps.h"
#include "syscall/table.h"
#include "view/page/code.h"
#include "view/page/table.h"
#include "view/why.h"
#include "view/wording.h"

struct writing {
	const struct html_page *page;
	struct chronicle chronicle;
	struct page_code code;
	struct json json;
	struct buffer tables;
};

static void writing_free(struct writing *w)
{
	chronicle_free(&w->chronicle);
	page_code_free(&w->code);
	buffer_free(&w->tables);
}

static void put_run(struct writing *w)
{
	const struct profile *profile = w->page->profile;
	const struct run_info *run = recording_run(profile->rec);
	SCOPED(buffer_free) struct buffer target = { 0 };
	word_target(&target, run);
	json_string(&w->json, "target", buffer_text(&target));
	json_string(&w->json, "version", SONDE_VERSION);
	json_string(&w->json, "kernel", run->kernel_release);
	json_uint(&w->json, "cpus", run->cpus);
	json_uint(&w->json, "date", run->start_date);
	json_uint(&w->json, "length", profile_length(profile));
	json_uint(&w->json, "grain", w->chronicle.grain);
	json_uint(&w->json, "slots", w->chronicle.slots);
	json_bool(&w->json, "switches", run->flags & RUN_SWITCHES);
	json_bool(&w->json, "hasThreads", !(run->flags & RUN_SUMS));
	json_bool(&w->json, "hasTimes", !(run->flags & (RUN_SUMS | RUN_TALLIED)));
	json_bool(&w->json, "hasCalls", run->flags & RUN_CALLS);
	json_string(&w->json, "measure", measure_name(w->page->measure));
	json_string(&w->json, "counter", w->page->counter);
}

/* In slots. Empty for the whole run. */
static void put_chosen_times(struct writing *w)
{
	json_array(&w->json, "times");
	VEC_EACH(range, &w->page->profile->filter->times) {
		json_array(&w->json, NULL);
		for (size_t end = 0; end < 2; end++)
			json_number(&w->json, NULL,
				    ((double)(end ? range->to : range->from) - (double)w->chronicle.start) /
					    (double)w->chronicle.grain);
		json_array_end(&w->json);
	}
	json_array_end(&w->json);
}

static void put_counters_and_notes(struct writing *w)
{
	const struct profile *profile = w->page->profile;
	SCOPED(vec_drop) section_list sections = { 0 };
	json_array(&w->json, "counters");
	VEC_EACH(counter, &profile->counters) {
		VEC_PUSH(&sections, { MEASURE_CPU, *counter });
		json_object(&w->json, NULL);
		json_string(&w->json, "name", *counter);
		json_string(&w->json, "unit", section_unit(*VEC_LAST(&sections), "time", "count"));
		json_bool(&w->json, "sampled", profile_counts_samples(profile, *VEC_LAST(&sections)));
		json_object_end(&w->json);
	}
	json_array_end(&w->json);
	if (!sections.count)
		VEC_PUSH(&sections, { MEASURE_OFF_CPU, NULL });
	SCOPED(gaps_free) struct gaps gaps = gaps_find(profile, &sections);
	json_strings(&w->json, "notes", gaps.sentences.items, gaps.sentences.count);
}

static void put_threads(struct writing *w)
{
	json_array(&w->json, "threads");
	VEC_EACH(thread, &w->chronicle.threads) {
		json_object(&w->json, NULL);
		json_uint(&w->json, "pid", thread->pid);
		json_uint(&w->json, "tid", thread->tid);
		json_string(&w->json, "name", thread->name);
		json_uint(&w->json, "first", thread->first);
		json_uint(&w->json, "last", thread->last);
		json_object_end(&w->json);
	}
	json_array_end(&w->json);
}

static void put_uses(struct writing *w)
{
	json_array(&w->json, "uses");
	MAP_EACH(uint32_t, place, &w->chronicle.uses) {
		const struct use *use = map_key_of(&w->chronicle.uses, place);
		uint32_t traits = syscall_traits(use->call);
		json_object(&w->json, NULL);
		json_string(&w->json, "call", use->call == NO_CALL ? NULL : syscall_name(use->call).text);
		json_string(&w->json, "object", use->object);
		json_bool(&w->json, "isLock", use->object_kind == OBJECT_FUTEX);
		json_string(&w->json, "moves",
			    traits & CALL_READS    ? "read"
			    : traits & CALL_WRITES ? "written"
						   : NULL);
		json_object_end(&w->json);
	}
	json_array_end(&w->json);
}

static void put_verdict(struct writing *w, const struct diagnosis *diagnosis)
{
	SCOPED(buffer_free) struct buffer headline = { 0 };
	word_headline(&headline, diagnosis);
	json_string(&w->json, "headline", buffer_text(&headline));
	why_put_json(&w->json, "verdict", diagnosis);
	json_array(&w->json, "places");
	VEC_EACH(finding, &diagnosis->findings)
		json_uint(&w->json, NULL,
			  page_code_stack(&w->code, stack_own_part(finding->stack) ?: finding->stack));
	json_array_end(&w->json);
}

/* In nanoseconds from the start, and in order. */
static void put_path(struct writing *w, const struct path *path)
{
	json_array(&w->json, "path");
	for (size_t i = path->legs.count; i--;) {
		const struct leg *leg = &path->legs.items[i];
		json_object(&w->json, NULL);
		json_int(&w->json, "thread", chronicle_thread(&w->chronicle, leg->thread->tid));
		json_uint(&w->json, "from", leg->from - w->chronicle.start);
		json_uint(&w->json, "to", leg->to - w->chronicle.start);
		json_object_end(&w->json);
	}
	json_array_end(&w->json);
}

/* The stretches without their stacks, so that the timeline is drawn from few rows. */
static void put_states(struct writing *w)
{
	struct state {
		uint32_t thread, kind, in_kernel, first, last;
	};
	SCOPED(map_free) struct map states = MAP_OF(struct state, struct cost);
	MAP_EACH(struct cost, cost, &w->chronicle.stretches) {
		const struct stretch *s = map_key_of(&w->chronicle.stretches, cost);
		bool in_kernel = s->stack && s->stack->frame->function->module->kind == MODULE_KERNEL;
		cost_add(map_put(&states, &(struct state){ s->thread, s->kind, in_kernel, s->first, s->last },
				 NULL),
			 *cost);
	}
	struct page_table table = { 0 };
	MAP_EACH(struct cost, cost, &states) {
		const struct state *s = map_key_of(&states, cost);
		PAGE_TABLE_ADD(&table, s->thread, s->kind, s->in_kernel, s->first, s->last - s->first,
			       cost->weight, cost->count);
	}
	page_table_move(&table, &w->tables);
}

static void put_tables(struct writing *w)
{
	const struct chronicle *chronicle = &w->chronicle;
	struct page_table table = { 0 };
	MAP_EACH(struct cost, cost, &chronicle->stretches) {
		const struct stretch *s = map_key_of(&chronicle->stretches, cost);
		PAGE_TABLE_ADD(&table, s->thread, s->kind, s->use, s->first, s->last - s->first, cost->weight,
			       cost->count, page_code_stack(&w->code, s->stack));
	}
	page_table_move(&table, &w->tables);
	put_states(w);
	VEC_EACH(c, &chronicle->calls)
		PAGE_TABLE_ADD(&table, c->thread, c->use, c->first, c->last - c->first, c->calls, c->failures,
			       c->total);
	page_table_move(&table, &w->tables);
	MAP_EACH(bool, seen, &chronicle->wake_ups) {
		const struct wake_up *wake_up = map_key_of(&chronicle->wake_ups, seen);
		PAGE_TABLE_ADD(&table, wake_up->slot, wake_up->waker, wake_up->woken);
	}
	page_table_move(&table, &w->tables);
}

static void put_all(struct writing *w)
{
	const struct html_page *page = w->page;
	json_object(&w->json, NULL);
	put_run(w);
	put_chosen_times(w);
	put_counters_and_notes(w);
	put_threads(w);
	put_uses(w);
	if (page->diagnosis) {
		put_verdict(w, page->diagnosis);
		put_path(w, &page->diagnosis->path);
	}
	if (!page->hide_source)
		page_source_put(&w->json, page);
	put_tables(w);
	page_code_put(&w->code, &w->json, &w->tables);
	json_object_end(&w->json);
}

struct error *page_data(struct buffer *into, const struct html_page *page)
{
	SCOPED(writing_free) struct writing w = { .page = page, .code = page_code_new(page->hide_inlined) };
	TRY(chronicle_build(&w.chronicle, page->profile));
	SCOPED(memory_drop) char *line = NULL;
	size_t size;
	w.json.out = open_memstream(&line, &size);
	if (!w.json.out)
		return error_errno(errno, "cannot make the page");
	put_all(&w);
	fclose(w.json.out);
	buffer_put(into, line, size);
	buffer_put(into, w.tables.data, w.tables.size);
	return NULL;
}
