/* A routine's cost is known by instruction and by path, but not by both at once. The samples deal the first
 * out to the second in order, so that the sum for every instruction and for every path is exact. */
#include <sys/utsname.h>
#include <time.h>

#include "dbt/callgraph/listing.h"
#include "out/text.h"
#include "rec/file.h"

struct site_facts {
	const struct routine *routine;
	struct source_line source;
	uint32_t offset;
};

struct share {
	struct path path;
	const uint64_t *costs;
};

struct recorder {
	struct namer namer;
	struct map sites; /* Complete before the writer's thread starts. */
	struct writer *writer;
	struct event event;
	VEC(struct share) paths; /* By number, less one. */
	VEC(struct site) trail;
};

static void name_site(struct namer *namer, struct site site, struct site_names *out)
{
	const struct site_facts *facts = map_find(&CONTAINER_OF(namer, struct recorder, namer)->sites, &site);
	out->names[0] = (struct site_name){ facts->routine->named ? facts->routine->name : NULL,
					    facts->source.file, facts->source.line };
	out->count = 1;
	out->symbol_offset = facts->offset;
	out->unoptimised = false;
}

static const char *no_warning(struct namer *namer)
{
	(void)namer;
	return NULL;
}

static struct site entry_of(const struct routine *routine)
{
	return (struct site){ routine->module, routine->entry };
}

static struct site site_of(const struct spot *spot)
{
	return (struct site){ routine_by_id(spot->routine)->module, spot->address };
}

static void describe_sites(struct recorder *recorder, const listing_list *listings)
{
	for (uint32_t id = 1; id < routine_count(); id++) {
		struct site site = entry_of(routine_by_id(id));
		*(struct site_facts *)map_put(&recorder->sites, &site, NULL) =
			(struct site_facts){ routine_by_id(id), routine_source(routine_by_id(id)), 0 };
	}
	VEC_EACH(listing, listings)
		VEC_EACH(row, &listing->rows) {
			struct site site = site_of(row->spot);
			*(struct site_facts *)map_put(&recorder->sites, &site, NULL) =
				(struct site_facts){ routine_by_id(row->spot->routine), row->source,
						     row->spot->offset };
		}
}

/* Leaves the first site for the instruction. */
static void set_callers(struct recorder *recorder, uint32_t path)
{
	recorder->trail.count = 0;
	VEC_PUSH(&recorder->trail, { 0 });
	for (; path; path = recorder->paths.items[path - 1].path.caller)
		VEC_PUSH(&recorder->trail,
			 entry_of(routine_by_id(recorder->paths.items[path - 1].path.routine)));
}

static struct error *add_sample(struct recorder *recorder, const struct spot *spot, uint64_t weight, bool cut)
{
	recorder->trail.items[0] = site_of(spot);
	recorder->event.sample.period = weight;
	return writer_add(recorder->writer, &recorder->event,
			  &(struct trail){ recorder->trail.items, cut ? 1 : recorder->trail.count, cut });
}

static int compare_shares(const void *first, const void *second)
{
	const struct share *a = first, *b = second;
	return a->path.routine != b->path.routine ? COMPARE(a->path.routine, b->path.routine)
						  : COMPARE(a->path.caller, b->path.caller);
}

static struct error *add_samples(struct recorder *recorder, const struct listing *listing,
				 const struct share *share, const struct share *end,
				 const struct measure_desc *measure)
{
	uint64_t left = 0;
	uint32_t routine = 0;
	set_callers(recorder, 0);
	VEC_EACH(row, &listing->rows) {
		if (row->spot->routine != routine)
			left = 0;
		routine = row->spot->routine;
		for (uint64_t cost = row->arc ? 0 : counts_sum(row->costs, measure->counts); cost;) {
			for (; !left && share < end && share->path.routine <= routine; share++)
				if (share->path.routine == routine &&
				    (left = counts_sum(share->costs, measure->counts)))
					set_callers(recorder, share->path.caller);
			uint64_t weight = left ? MIN(cost, left) : cost;
			TRY(add_sample(recorder, row->spot, weight, !left));
			cost -= weight;
			left -= MIN(left, weight);
		}
	}
	return NULL;
}

static struct error *add_listing(struct recorder *recorder, const struct listing *listing,
				 const struct simulation *simulation)
{
	const struct graph_tally *tally = listing->tally;
	recorder->paths.count = 0;
	SCOPED(vec_drop) VEC(struct share) shares = { 0 };
	MAP_EACH(struct path_cost, cost, &tally->paths) {
		struct share share = { *(const struct path *)map_key_of(&tally->paths, cost), cost->self };
		VEC_PUSH(&recorder->paths, share);
		VEC_PUSH(&shares, share);
	}
	VEC_SORT(&shares, compare_shares);
	recorder->event.tid = tally->tid;
	for (const struct measure_desc *measure = measures; measure->name; measure++) {
		if (!measure->headline || !measure_is_known(measure, simulation))
			continue;
		SCOPED(memory_drop)
		char *counter = xasprintf("%s%s", measure == measures ? "" : "simulated-", measure->name);
		recorder->event.sample.counter = counter;
		TRY(add_samples(recorder, listing, shares.items, shares.items + shares.count, measure));
	}
	return NULL;
}

static struct error *add_all(struct recorder *recorder, const listing_list *listings,
			     const struct simulation *simulation)
{
	struct event note = recorder->event, end = recorder->event;
	bool pruned = false;
	VEC_EACH(listing, listings) {
		TRY(add_listing(recorder, listing, simulation));
		pruned |= listing->tally->pruned;
	}
	note.kind = EVENT_NOTE;
	note.note.text = pruned ? "counted exactly by sonde callgraph; recursion is folded, and rare paths "
				  "skip callers"
				: "counted exactly by sonde callgraph; recursion is folded";
	end.kind = EVENT_END;
	end.time = clock_now();
	TRY(writer_add(recorder->writer, &note, NULL));
	TRY(writer_add(recorder->writer, &end, NULL));
	return writer_sync(recorder->writer);
}

static void recorder_drop(struct recorder *recorder)
{
	writer_drop(&recorder->writer);
	map_free(&recorder->sites);
	VEC_FREE(&recorder->paths);
	VEC_FREE(&recorder->trail);
}

struct error *listings_record(const listing_list *listings, const struct simulation *simulation,
			      const char *path)
{
	const struct dbt_origin *origin = dbt_origin();
	struct utsname system;
	uname(&system);
	uint32_t pid = getpid();
	struct run_info run = {
		.flags = RUN_EXACT | RUN_NO_CALL_SITES,
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.start = origin->start,
		.start_date = time(NULL) - (clock_now() - origin->start) / SECOND,
		.kernel_release = system.release,
		.command = (const char *const *)origin->argv,
		.pids = &pid,
		.pid_count = 1,
	};
	while (run.command[run.command_count])
		run.command_count++;

	SCOPED(recording_file_close) struct recording_file file = { .fd = -1 };
	TRY(recording_file_create(&file, path));
	SCOPED(recorder_drop)
	struct recorder recorder = {
		.namer = { name_site, no_warning },
		.sites = MAP_OF(struct site, struct site_facts),
		.event = { .kind = EVENT_SAMPLE,
			   .time = run.start,
			   .pid = pid,
			   .tid = pid,
			   .comm = text_basename(run.command[0]),
			   .call = NO_CALL,
			   .object.fd = -1 },
	};
	describe_sites(&recorder, listings);
	TRY(writer_open(file.fd, path, &run, &recorder.namer, &recorder.writer));
	return add_all(&recorder, listings, simulation);
}
