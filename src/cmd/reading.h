/* What the commands that read a recording have in common. */
#pragma once

#include "cmd/command.h"
#include "model/profile.h"
#include "out/output.h"

struct reading_args {
	const char *input, *output, *event, *time;
	struct profile_filter filter;
	bool off_cpu, wall, no_inline, interpreter, header, json;
	bool no_progress, hosts_suffice, sums_suffice; /* See `struct input_use`. */
};

/* These go into the option table of a command whose arguments have a member `reading`. */
// clang-format off
#define READING_OPTIONS(args)                                                                          \
	{ 'i', "input", OPT_TEXT(args, reading.input), .meta = "FILE",                                 \
	  .help = "Read FILE, or - for stdin. The default is sonde.data, or else perf.data" },         \
	{ 'p', "pid", OPT_PIDS(args, reading.filter.pids), .meta = "PID,...",                          \
	  .help = "Only these processes" },                                                            \
	{ 't', "tid", OPT_PIDS(args, reading.filter.tids), .meta = "TID,...",                          \
	  .help = "Only these threads" },                                                              \
	CHOOSING_OPTIONS(args)

/* Those that mean the same for any recording. */
#define CHOOSING_OPTIONS(args)                                                                         \
	{ 'e', "event", OPT_TEXT(args, reading.event), .meta = "EVENT",                                \
	  .help = "Only the samples of this counter" },                                                \
	{ 'c', "comms", OPT_LIST(args, reading.filter.comms), .meta = "NAME,...",                      \
	  .help = "Only threads with these names" },                                                   \
	{ 'd', "dsos", OPT_LIST(args, reading.filter.modules), .meta = "MODULE,...",                   \
	  .help = "Only code in these programs and libraries" },                                       \
	{ 'S', "symbols", OPT_LIST(args, reading.filter.symbols), .meta = "NAME,...",                  \
	  .help = "Only these functions" },                                                            \
	{ 0, "time", OPT_TEXT(args, reading.time), .meta = "RANGE",                                    \
	  .help = "Only this time: 1.5-3 (seconds from the start), 10%-50%, or timestamps START,STOP" }, \
	{ 0, "no-inline", OPT_FLAG(args, reading.no_inline),                                           \
	  .help = "Treat inlined code as part of the function that holds it" }

#define MEASURE_OPTIONS(args)                                                                          \
	{ 0, "off-cpu", OPT_FLAG(args, reading.off_cpu),                                               \
	  .help = "Show time spent off the CPU; needs sonde record --off-cpu" },                       \
	{ 0, "wall", OPT_FLAG(args, reading.wall),                                                     \
	  .help = "Show time on and off the CPU together; needs sonde record --off-cpu" },             \
	{ 0, "interpreter", OPT_FLAG(args, reading.interpreter),                                       \
	  .help = "In Python stacks, show the interpreter's own C functions too" }

#define TEXT_OPTIONS(args)                                                                             \
	{ 0, "header", OPT_FLAG(args, reading.header),                                                 \
	  .help = "Begin with a comment on what was recorded, and when" },                             \
	{ 0, "json", OPT_FLAG(args, reading.json), .help = "Write JSON" },                             \
	{ 'o', "output", OPT_TEXT(args, reading.output), .meta = "FILE", .help = "Write to FILE" }

/* The flags that perf report and perf script share. */
#define READING_PERF_FLAGS                 \
	{ 'i', "input", "input", NULL },     \
	{ 'c', "comms", "comms", NULL },     \
	{ 'd', "dsos", "dsos", NULL },       \
	{ 'S', "symbols", "symbols", NULL }, \
	{ 'f', "force", NULL, NULL },        \
	{ 0, "demangle", NULL, NULL },       \
	{ 0, "inline", NULL, NULL }
// clang-format on

struct reading {
	struct reading_args *args;
	struct recording *rec;
	struct profile profile;
	section_list sections;
	struct output out;
};

/* sonde.data, or perf.data if only that is there. */
const char *reading_usual_input(void);
enum measure reading_measure(const struct reading_args *args);
/* Opens the recording, and leaves the profile empty. */
struct error *reading_open(struct reading *reading, struct reading_args *args);
/* Once the profile is filled, picks the sections that the arguments ask for. */
struct error *reading_choose_sections(struct reading *reading);
/* For a view of one section: keeps the first, and says so if there are more. */
struct error *reading_choose_section(struct reading *reading, struct section *section);
/* A NULL `path` is stdout. Writes the header, if that was asked for. */
struct error *reading_open_output(struct reading *reading, const char *path);
struct error *reading_close_output(struct reading *reading);
void reading_drop(struct reading *reading);
