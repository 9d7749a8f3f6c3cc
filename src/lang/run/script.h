/* Runs a script in bpftrace's language. `sonde bpf` and the ready-made tools both come this way:
 * script_compile, script_load, script_run. */
#pragma once

#include "lang/run/snapshot.h"
#include "source/target.h"

/* All that it points to must outlive the script. */
struct script_source {
	const char *name; /* For messages. */
	const char *text;
	text_list parameters;
	struct script_settings settings; /* A limit that is 0 gets its default. */
};

/* Shows what a script produces. Each function but `flush` may be NULL. */
struct presenter {
	bool for_terminal;
	void (*attached)(struct presenter *presenter, size_t probes);
	/* Of printf(), time(), join(), cat() and system(). It ends with a NUL, and may hold others. */
	void (*text)(struct presenter *presenter, enum action_kind kind, struct bytes text);
	/* print() of anything but a whole map. A tool gets its events so, as tuples. */
	void (*value)(struct presenter *presenter, struct datum value);
	void (*map)(struct presenter *presenter, const struct map_snapshot *snapshot);
	/* After END. Unless print_maps_on_exit is 0, each map follows. */
	void (*ended)(struct presenter *presenter);
	/* Events that were dropped since the last call. If NULL, they are a warning at the end. */
	void (*lost)(struct presenter *presenter, uint64_t events);
	/* After each round of events. False ends the script: nobody reads the output. */
	bool (*flush)(struct presenter *presenter);
};

struct script;

/* Finds the probes and checks the script. Warnings, here and later, go to stderr unless the settings say not.
 */
struct error *script_compile(const struct script_source *source, struct script **out);
/* Makes the maps, and has the kernel verify the programs. Nothing runs yet. */
struct error *script_load(struct script *script);
/* Attaches, runs BEGIN and releases the target's command. Then goes on until exit(), the end of the target, a
 * signal, or `duration` unless that is 0; runs END, and presents the maps. */
struct error *script_run(struct script *script, struct target *target, uint64_t duration,
			 struct presenter *presenter);
/* What exit() was given. */
int script_exit_code(const struct script *script);
void script_drop(struct script **owner);
