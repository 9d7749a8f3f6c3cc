/* sonde push. */
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "cmd/push_settings.h"
#include "cmd/reading.h"
#include "cmd/top_live.h"
#include "view/export/pprof.h"
#include "view/wording.h"

/* Pyroscope's default limits. It would cut a longer stack or name itself, without a word. */
enum {
	PROFILE_BYTES_MAX = 4 << 20,
	PROFILE_STACKS_MAX = 16000,
	STACK_FRAMES_MAX = 1000,
	NAME_BYTES_MAX = 1024,
	AGE_SECONDS_MAX = 3600,
};

struct push_args {
	struct destination_args destination;
	struct watching_args watching;
	struct reading_args reading;
	uint64_t hz, interval, patience;
	bool now;
};

struct push {
	const struct push_args *args;
	struct destination destination;
	struct courier *courier;
	struct pprof_request request;
	uint64_t shortened;
	uint64_t flush_until; /* If not 0, each part is sent before the next is made. */
};

static void push_free(struct push *push)
{
	courier_drop(&push->courier);
	destination_close(&push->destination);
}

static struct error *post_part(struct pprof_request *request, struct pprof_part part)
{
	struct push *push = CONTAINER_OF(request, struct push, request);
	uint64_t from = request->date / SECOND,
		 until = MAX((request->date + request->duration) / SECOND, from + 1);
	SCOPED(memory_drop) char *name = courier_escape(push->courier, push->destination.series);
	SCOPED(memory_drop)
	char *query = xasprintf("name=%s&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=sonde", name,
				from, until);
	courier_post(push->courier, from, part.samples, query, part.packed);
	push->shortened += part.shortened;
	if (push->flush_until)
		courier_flush(push->courier, push->flush_until - MIN(push->flush_until, clock_now()));
	return NULL;
}

/* `date` is in nanoseconds since 1970. */
static struct error *post_profile(struct push *push, const struct export *export, uint64_t date)
{
	push->request = (struct pprof_request){
		date,
		profile_length(export->profile),
		.label_comms = recording_run(export->profile->rec)->flags & RUN_MACHINE,
		.bytes_max = PROFILE_BYTES_MAX,
		.stacks_max = PROFILE_STACKS_MAX,
		.frames_max = STACK_FRAMES_MAX,
		.name_bytes_max = NAME_BYTES_MAX,
		.take = post_part,
	};
	return pprof_write(export, &push->request);
}

static struct error *push_recording(struct push *push, struct push_args *args)
{
	SCOPED(reading_drop) struct reading reading = { 0 };
	TRY(reading_open(&reading, &args->reading));
	TRY(profile_load(&reading.profile));
	struct export export = { &reading.profile, .hide_inlined = args->reading.no_inline };
	TRY(reading_choose_section(&reading, &export.section));
	notify_gaps(&reading.profile, &reading.sections);
	if (!export_has_costs(&export))
		return error_new("%s has no samples to send", args->reading.input);

	uint64_t date = recording_run(reading.rec)->start_date * SECOND;
	if (args->now || !date)
		date = clock_read(CLOCK_REALTIME) -
		       MIN(clock_read(CLOCK_REALTIME), profile_length(&reading.profile));
	else if (date + AGE_SECONDS_MAX * SECOND < clock_read(CLOCK_REALTIME))
		notice("the recording is over an hour old, which Pyroscope refuses by default; --now dates "
		       "it to the present");
	TRY(courier_start(&push->destination.courier, &push->courier));
	push->flush_until = clock_now() + args->patience;
	return post_profile(push, &export, date);
}

static struct error *post_window(struct push *push, struct live *live)
{
	const struct reading_args *reading = &push->args->reading;
	const struct profile *profile = window_sum(&live->window);
	SCOPED(vec_drop) section_list sections = { 0 };
	TRY(profile_sections(profile, reading_measure(reading), NULL, &sections));
	struct export export = { profile, sections.items[0], reading->no_inline };
	return export_has_costs(&export)
		       ? post_profile(push, &export,
				      clock_read(CLOCK_REALTIME) - (clock_now() - profile->span.from))
		       : NULL;
}

/* Tells of each loss and note once, and again when its figure has changed. */
static void tell_news(struct recording *rec, struct map *told)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_drop) text_list warnings = { 0 };
	SCOPED(map_free) struct map before = *told;
	health_warnings(recording_health(rec), &arena, &warnings);
	*told = MAP_OF(uint64_t, bool);
	VEC_EACH(warning, &warnings) {
		uint64_t key = hash_bytes(*warning, strlen(*warning));
		map_put(told, &key, NULL);
		if (!map_find(&before, &key))
			notice("%s", *warning);
	}
}

static struct error *push_until_over(struct push *push, struct live *live)
{
	SCOPED(map_free) struct map told = MAP_OF(uint64_t, bool);
	for (bool over = false; !over;) {
		TRY(live_step(live, -1, &over));
		if (!live->fresh)
			continue;
		live->fresh = false;
		TRY(post_window(push, live));
		window_empty(&live->window);
		tell_news(live->rec, &told);
	}
	watching_end_command(&live->watching);
	return NULL;
}

static struct error *push_target(struct push *push, struct invocation *call)
{
	const struct push_args *args = push->args;
	static const char *clock[] = { "cpu-clock" };
	SCOPED(live_drop)
	struct live live = {
		.config = { .duration = args->watching.duration,
			    .counters = { clock, 1, 1 },
			    .hz = MIN(args->hz, UINT32_MAX) },
		.filter = &args->reading.filter,
		.delay = args->interval,
		.window.length = UINT64_MAX / 2, /* It is emptied at each profile. */
	};
	TRY(watching_prepare(&live.watching, &args->watching, call->operands));
	TRY(courier_start(&push->destination.courier, &push->courier));
	TRY(live_start(&live, reading_measure(&args->reading) != MEASURE_CPU));
	TRY(watching_conclude(&live.watching, push_until_over(push, &live), &call->wait_status));
	courier_flush(push->courier, args->patience);
	return NULL;
}

static void word_count(struct buffer *into, const char *what, struct outbox_count count)
{
	if (count.messages || !into->size)
		buffer_printf(into, "%s%s profile%s (%s sample%s) %s", into->size ? "; " : "",
			      figure_count(count.messages).text, plural(count.messages),
			      figure_count(count.things).text, plural(count.things), what);
}

/* A started command's status is passed on, whatever became of its profiles. */
static struct error *conclude(struct push *push, bool ran_command)
{
	struct courier_totals totals = courier_finish(&push->courier);
	SCOPED(buffer_free) struct buffer line = { 0 };
	word_count(&line, "sent", totals.sent);
	word_count(&line, "refused by the server", totals.refused);
	word_count(&line, "dropped from the spool", totals.dropped);
	word_count(&line, "left in the spool for the next push to this server", totals.waiting);
	if (push->shortened)
		notice("%s samples lost the frames beyond their innermost %d, and count under [cut stack]",
		       figure_count(push->shortened).text, STACK_FRAMES_MAX - 1);
	if (!ran_command && totals.refused.messages + totals.dropped.messages + totals.waiting.messages)
		return error_new("%s", buffer_text(&line));
	notice("%s", buffer_text(&line));
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct push_args *args = call->args;
	const struct reading_args *reading = &args->reading;
	bool live = *call->operands || args->watching.pids.count || args->watching.machine;
	if (live && (reading->input || reading->event || reading->time || args->now))
		return error_usage(
			"-i, --event, --time and --now are for a recording, and not for a command, -p or -a");
	if (!live && (args->watching.user || args->watching.duration))
		return error_usage("-u and --duration need a command, -p or -a");
	if (args->interval < SECOND)
		return error_usage("--interval must be at least a second");
	SCOPED(push_free) struct push push = { args, .destination.courier.outbox.folder = -1 };
	TRY(destination_open(&args->destination, &push.destination));
	TRY(live ? push_target(&push, call) : push_recording(&push, args));
	return conclude(&push, *call->operands);
}

static const struct option_desc push_options[] = {
	{ 0, "url", OPT_TEXT(struct push_args, destination.url), .meta = "URL",
	  .help = "The Pyroscope server" },
	{ 0, "service", OPT_TEXT(struct push_args, destination.service), .meta = "NAME",
	  .help = "The name to file the profiles under" },
	{ 0, "label", OPT_LIST(struct push_args, destination.labels), .meta = "KEY=VALUE",
	  .help = "Add a label; may be repeated" },
	{ 0, "tenant", OPT_TEXT(struct push_args, destination.tenant), .meta = "ID",
	  .help = "Send this as X-Scope-OrgID" },
	{ 0, "credentials", OPT_TEXT(struct push_args, destination.credentials), .meta = "FILE",
	  .help = "Read USER:PASSWORD or a token from FILE, in place of SONDE_PUSH_USER and "
		  "SONDE_PUSH_PASSWORD, or SONDE_PUSH_TOKEN" },
	{ 0, "cacert", OPT_TEXT(struct push_args, destination.authority), .meta = "FILE",
	  .help = "Trust the certificates in FILE, and not the system's" },
	{ 'i', "input", OPT_TEXT(struct push_args, reading.input), .meta = "FILE",
	  .help = "Send the recording FILE; without a target, sonde.data" },
	{ 0, "now", OPT_FLAG(struct push_args, now), .help = "Date that recording to the present" },
	WATCHING_OPTIONS(struct push_args),
	{ 'a', "all-cpus", OPT_FLAG(struct push_args, watching.machine),
	  .help = "Profile the whole machine" },
	{ 'F', "freq", OPT_UINT(struct push_args, hz), .meta = "HZ", .preset = "19",
	  .help = "Samples per second" },
	{ 0, "interval", OPT_DURATION(struct push_args, interval), .meta = "SECONDS", .preset = "15",
	  .help = "The time that each profile covers" },
	CHOOSING_OPTIONS(struct push_args),
	MEASURE_OPTIONS(struct push_args),
	{ 0, "spool", OPT_TEXT(struct push_args, destination.spool), .meta = "DIR",
	  .help = "Keep unsent profiles under DIR, and not in the cache" },
	{ 0, "spool-limit", OPT_NUMBER(struct push_args, destination.spool_megabytes), .meta = "MIB",
	  .preset = "64", .help = "Beyond this size, the oldest are dropped" },
	{ 0, "timeout", OPT_DURATION(struct push_args, patience), .meta = "SECONDS", .preset = "20",
	  .help = "For how long to go on trying at the end" },
	{ 0 },
};

static const struct example push_examples[] = {
	{ "sonde push --url http://localhost:4040 --service shop -i sonde.data", "Send a recording" },
	{ "sudo sonde push --url http://localhost:4040 --service hosts --label env=prod -a",
	  "Profile the whole machine until stopped" },
	{ 0 },
};

const struct command push_command = {
	.name = "push",
	.operands = "[[--] COMMAND... | -p PID | -a | -i FILE]",
	.summary = "Send profiles to Grafana Pyroscope, once or continuously",
	.description = "Sends a recording, or profiles a target and sends a profile at each interval. What "
		       "cannot be "
		       "sent waits on disk and is tried again; what is dropped is counted.",
	.options = push_options,
	.args_size = sizeof(struct push_args),
	.examples = push_examples,
	.run = run,
};
