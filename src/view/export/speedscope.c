/* speedscope's file: a sampled profile for each thread, in order of time. */
#include "out/json.h"
#include "view/export/export.h"
#include "view/wording.h"

/* Neighbouring samples with one stack. */
struct run {
	struct profile_key key;
	uint64_t weight;
};

struct thread_runs {
	VEC(struct run) runs;
	uint64_t weight;
};

struct writing {
	struct profile_observer observer;
	const struct export *export;
	struct map threads;   /* Id to struct thread_runs */
	struct map functions; /* To its number. */
	VEC(const struct frame *) first_frames;
	struct json json;
};

static void writing_free(struct writing *w)
{
	MAP_EACH(struct thread_runs, thread, &w->threads)
		VEC_FREE(&thread->runs);
	map_free(&w->threads);
	map_free(&w->functions);
	VEC_FREE(&w->first_frames);
}

static void see_cost(struct profile_observer *observer, const struct profile_key *key,
		     const struct event *sample, struct time_range when, struct cost cost)
{
	(void)sample, (void)when;
	struct thread_runs *thread =
		map_put(&CONTAINER_OF(observer, struct writing, observer)->threads, &key->tid, NULL);
	if (!thread->runs.count || memcmp(&VEC_LAST(&thread->runs)->key, key, sizeof *key) != 0)
		VEC_PUSH(&thread->runs, { *key, 0 });
	VEC_LAST(&thread->runs)->weight += cost.weight;
	thread->weight += cost.weight;
}

static void put_stack(struct writing *w, const struct profile_key *key)
{
	SCOPED(vec_drop) export_frame_list frames = { 0 };
	export_frames(w->export, key, &frames);
	json_array(&w->json, NULL);
	VEC_EACH(frame, &frames) {
		bool fresh;
		size_t *number = map_put(&w->functions, &(*frame)->function, &fresh);
		if (fresh) {
			*number = w->first_frames.count;
			VEC_PUSH(&w->first_frames, *frame);
		}
		json_uint(&w->json, NULL, *number);
	}
	json_array_end(&w->json);
}

static void put_thread(struct writing *w, const struct thread_runs *thread)
{
	const struct profile_key *latest = &VEC_LAST(&thread->runs)->key;
	SCOPED(memory_drop) char *name = xasprintf("%s %u", latest->comm, latest->tid);
	json_object(&w->json, NULL);
	json_string(&w->json, "type", "sampled");
	json_string(&w->json, "name", name);
	json_string(&w->json, "unit", section_unit(w->export->section, "nanoseconds", "none"));
	json_uint(&w->json, "startValue", 0);
	json_uint(&w->json, "endValue", thread->weight);
	json_array(&w->json, "samples");
	VEC_EACH(run, &thread->runs)
		put_stack(w, &run->key);
	json_array_end(&w->json);
	json_array(&w->json, "weights");
	VEC_EACH(run, &thread->runs)
		json_uint(&w->json, NULL, run->weight);
	json_array_end(&w->json);
	json_object_end(&w->json);
}

static void put_frames(struct writing *w)
{
	json_object(&w->json, "shared");
	json_array(&w->json, "frames");
	VEC_EACH(frame, &w->first_frames) {
		json_object(&w->json, NULL);
		json_string(&w->json, "name", (*frame)->function->name);
		json_string(&w->json, "file",
			    (*frame)->file ? (*frame)->file : (*frame)->function->module->path);
		json_object_end(&w->json);
	}
	json_array_end(&w->json);
	json_object_end(&w->json);
}

struct error *export_speedscope(FILE *out, const struct export *export)
{
	SCOPED(writing_free)
	struct writing w = { { .cost = see_cost },
			     export,
			     MAP_OF(uint32_t, struct thread_runs),
			     MAP_OF(void *, size_t),
			     .json.out = out };
	TRY(export_replay(export, &w.observer));
	SCOPED(buffer_free) struct buffer target = { 0 };
	word_target(&target, recording_run(export->profile->rec));
	json_object(&w.json, NULL);
	json_string(&w.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&w.json, "exporter", "sonde@" SONDE_VERSION);
	json_string(&w.json, "name", buffer_text(&target));
	json_array(&w.json, "profiles");
	uint64_t heaviest = 0, most = 0, index = 0;
	MAP_EACH(struct thread_runs, thread, &w.threads) {
		put_thread(&w, thread);
		heaviest = thread->weight > most ? index : heaviest;
		most = MAX(most, thread->weight);
		index++;
	}
	json_array_end(&w.json);
	json_uint(&w.json, "activeProfileIndex", heaviest);
	put_frames(&w);
	json_object_end(&w.json);
	return NULL;
}
