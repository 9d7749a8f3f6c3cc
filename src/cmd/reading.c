#include "cmd/reading.h"

#include <string.h>

#include "source/import/open.h"
#include "view/run_header.h"

static struct error *skip_event(struct event_sink *sink, const struct event *event)
{
	(void)sink, (void)event;
	return NULL;
}

static struct error *choose_times(struct reading *reading)
{
	const char *text = reading->args->time;
	struct time_range span = { .from = recording_run(reading->rec)->start };
	/* Only a replay finds the end, and only shares need it. */
	if (strchr(text, '%')) {
		TRY(recording_replay(reading->rec, &(struct event_sink){ skip_event }));
		span.to = recording_health(reading->rec)->end;
	}
	return filter_set_times(&reading->args->filter, text, span);
}

const char *reading_usual_input(void)
{
	return access("sonde.data", F_OK) != 0 && access("perf.data", F_OK) == 0 ? "perf.data" : "sonde.data";
}

struct error *reading_open(struct reading *reading, struct reading_args *args)
{
	reading->args = args;
	if (args->off_cpu && args->wall)
		return error_usage("--off-cpu and --wall exclude each other");
	if (args->off_cpu && args->event)
		return error_usage("--event picks samples, and --off-cpu shows none");
	if (args->header && args->json)
		return error_usage("--header and --json exclude each other");
	if (!args->input)
		args->input = reading_usual_input();
	struct input_use use = { !args->no_progress, args->hosts_suffice, args->sums_suffice && !args->time };
	TRY(profile_file_open(args->input, use, &reading->rec));
	reading->profile = profile_of(reading->rec, &args->filter);
	reading->profile.unfolded = args->interpreter;
	return args->time ? choose_times(reading) : NULL;
}

enum measure reading_measure(const struct reading_args *args)
{
	return args->wall ? MEASURE_WALL : args->off_cpu ? MEASURE_OFF_CPU : MEASURE_CPU;
}

struct error *reading_choose_sections(struct reading *reading)
{
	const struct reading_args *args = reading->args;
	return profile_sections(&reading->profile, reading_measure(args), args->event, &reading->sections);
}

struct error *reading_choose_section(struct reading *reading, struct section *section)
{
	TRY(reading_choose_sections(reading));
	*section = reading->sections.items[0];
	if (reading->sections.count > 1)
		notice("the recording has several counters: this is %s, and --event picks another",
		       section->counter);
	reading->sections.count = 1;
	return NULL;
}

struct error *reading_open_output(struct reading *reading, const char *path)
{
	if (strcmp(reading->args->input, "-") != 0 && same_file(path, reading->args->input))
		return error_hint(error_usage("%s is the recording itself", path),
				  "-i names the recording, and -o where the result goes");
	TRY(output_open(&reading->out, path, stdout));
	if (reading->args->header)
		run_header_put(reading->out.file, recording_run(reading->rec));
	return NULL;
}

struct error *reading_close_output(struct reading *reading)
{
	struct error *err = output_close(&reading->out);
	clearerr(stdout); /* Its failure has been dealt with here. */
	return err;
}

/* What a command has failed to find may have been in the part that is missing. */
static void tell_owed_warnings(struct recording *rec)
{
	SCOPED(vec_drop) text_list warnings = { 0 };
	if (rec && recording_owes_warnings(rec))
		recording_warnings(rec, &warnings);
	VEC_EACH(warning, &warnings)
		notice("%s", *warning);
}

void reading_drop(struct reading *reading)
{
	tell_owed_warnings(reading->rec);
	output_drop(&reading->out);
	VEC_FREE(&reading->sections);
	profile_free(&reading->profile);
	recording_drop(&reading->rec);
	if (reading->args)
		VEC_FREE(&reading->args->filter.times);
}
