/* The events that the kernel describes in sysfs: a PMU's number, where its terms go, and its named events. */
#include <errno.h>
#include <glob.h>

#include "base/nearest.h"
#include "os/cpus.h"
#include "os/proc.h"
#include "out/text.h"
#include "source/perf/counter_family.h"

struct terms {
	const char *pmu; /* Or NULL. */
	struct counter *counter;
	struct arena *arena;
	bool nested; /* They are those of a named event. */
};

static struct error *apply_terms(struct terms *t, const char *list);

/* The first line of one of a PMU's files, or NULL. */
static const char *read_line(const struct terms *t, const char *folder, const char *name, const char *suffix)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	if (!t->pmu || error_ignore(file_read(&text, PMU_FOLDER "/%s/%s/%s%s", t->pmu, folder, name, suffix)))
		return NULL;
	return arena_strndup(t->arena, buffer_text(&text), strcspn(buffer_text(&text), "\n"));
}

static PRINTF_LIKE(2, 3) void find_files(glob_t *found, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *pattern = xvasprintf(format, args);
	va_end(args);
	glob(pattern, found->gl_pathc ? GLOB_APPEND : 0, NULL, found);
}

static const char *pmu_of(const char *path, struct arena *arena)
{
	const char *name = path + strlen(PMU_FOLDER "/");
	return arena_strndup(arena, name, strcspn(name, "/"));
}

/* Files such as energy-pkg.unit describe the event beside them. */
static bool is_event_file(const char *path)
{
	return !strchr(text_basename(path), '.');
}

static uint64_t *config_named(struct counter *counter, const char *name, size_t length)
{
	static const char *const names[] = { "config", "config1", "config2" };
	uint64_t *members[] = { &counter->config, &counter->config1, &counter->config2 };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strlen(names[i]) == length && strncmp(name, names[i], length) == 0)
			return members[i];
	return NULL;
}

/* Spreads a value over the bits that a format names: "config:0-7,32-35". */
static struct error *place_bits(struct counter *counter, const char *term, const char *format, uint64_t value)
{
	size_t length = strcspn(format, ":");
	uint64_t *config = config_named(counter, format, length);
	SCOPED(vec_drop) cpu_list bits = { 0 };
	if (!config || !format[length] || error_ignore(cpus_parse(format + length + 1, &bits)))
		return error_new("the term '%s' has a format that sonde does not know: %s", term, format);
	VEC_EACH(bit, &bits) {
		uint64_t mask = 1ULL << (*bit & 63);
		*config = value & 1 ? *config | mask : *config & ~mask;
		value >>= 1;
	}
	return value ? error_usage("the term '%s' has only %zu bit%s", term, bits.count, plural(bits.count))
		     : NULL;
}

static struct error *apply_named_event(const struct terms *t, const char *name, const char *definition)
{
	const char *scale = read_line(t, "events", name, ".scale");
	t->counter->scale = scale ? strtod(scale, NULL) : 1;
	t->counter->unit = read_line(t, "events", name, ".unit");
	return apply_terms(&(struct terms){ t->pmu, t->counter, t->arena, true }, definition);
}

static struct error *unknown_term(const struct terms *t, const char *term)
{
	if (!t->pmu)
		return error_hint(
			error_usage("there is no term '%s'", term),
			"the terms of this event are name, period, freq, config, config1 and config2");
	SCOPED(globfree) glob_t known = { 0 };
	SCOPED(buffer_free) struct buffer hint = { 0 };
	struct nearest nearest = { .typed = term };
	find_files(&known, PMU_FOLDER "/%s/[ef][vo]*/*", t->pmu);
	for (size_t i = 0; i < known.gl_pathc; i++)
		if (is_event_file(known.gl_pathv[i]))
			nearest_offer(&nearest, text_basename(known.gl_pathv[i]));
	nearest_text(&nearest, &hint);
	if (!hint.size)
		buffer_printf(&hint, "see sonde list pmu, and " PMU_FOLDER "/%s/format", t->pmu);
	return error_hint(error_usage("%s has no term or event '%s'", t->pmu, term), "%s",
			  buffer_text(&hint));
}

static struct error *apply_number(const struct terms *t, const char *term, uint64_t value)
{
	struct counter *counter = t->counter;
	uint64_t *config = config_named(counter, term, strlen(term));
	const char *format = read_line(t, "format", term, "");
	if (format)
		return place_bits(counter, term, format, value);
	if (config)
		*config = value;
	else if (strcmp(term, "period") == 0)
		counter->period = t->nested ? 0 : MIN(value, INT64_MAX);
	else if (strcmp(term, "freq") == 0)
		counter->hz = MIN(value, UINT32_MAX);
	else
		return unknown_term(t, term);
	return NULL;
}

static struct error *apply_term(const struct terms *t, const char *term, const char *value)
{
	char *end;
	if (!value) {
		const char *definition = t->nested ? NULL : read_line(t, "events", term, "");
		if (definition)
			return apply_named_event(t, term, definition);
		uint64_t raw = *term == 'r' && term[1] ? strtoull(term + 1, &end, 16) : 0;
		return raw && !*end ? apply_number(t, "config", raw) : apply_number(t, term, 1);
	}
	if (strcmp(term, "name") == 0 && *value) {
		value += *value == '\'';
		t->counter->label = t->counter->event = arena_strndup(t->arena, value, strcspn(value, "'"));
		return NULL;
	}
	if (t->nested && strcmp(value, "?") == 0) /* The user supplies it. */
		return NULL;
	errno = 0;
	uint64_t number = strtoull(value, &end, text_starts(value, "0x") ? 16 : 10);
	if (end == value || *end || errno || *value == '-')
		return error_usage("the term '%s' takes a number, not '%s'", term, value);
	return apply_number(t, term, number);
}

static struct error *apply_terms(struct terms *t, const char *list)
{
	char *rest = arena_printf(t->arena, "%s", list);
	for (char *term; (term = strsep(&rest, ", "));) {
		char *value = term;
		strsep(&value, "=");
		if (*term || value)
			TRY(apply_term(t, term, value));
	}
	return NULL;
}

struct error *pmu_apply_terms(const char *pmu, const char *terms, struct counter *counter,
			      struct arena *arena)
{
	return apply_terms(&(struct terms){ pmu, counter, arena, false }, terms);
}

static struct error *add_on_pmu(const char *pmu, const char *terms, struct counters *into)
{
	struct arena *arena = &into->arena;
	long type = file_read_number(arena_printf(arena, PMU_FOLDER "/%s/type", pmu), -1);
	struct counter *counter = counters_add(into, arena_printf(arena, "%s/%s/", pmu, terms), type, 0);
	struct terms t = { pmu, counter, arena, false };
	counter->cpus = read_line(&t, ".", "cpumask", "");
	counter->shared = counter->cpus != NULL;
	if (!counter->shared)
		counter->cpus = read_line(&t, ".", "cpus", "");
	return apply_terms(&t, terms);
}

struct error *pmu_find(const char *name, const char *terms, struct counters *into)
{
	SCOPED(globfree) glob_t pmus = { 0 };
	find_files(&pmus, PMU_FOLDER "/%s/type", name);
	if (!pmus.gl_pathc)
		find_files(&pmus, PMU_FOLDER "/%s_[0-9]*/type", name);
	if (!pmus.gl_pathc)
		find_files(&pmus, PMU_FOLDER "/uncore_%s_[0-9]*/type", name);
	for (size_t i = 0; i < pmus.gl_pathc; i++)
		TRY(add_on_pmu(pmu_of(pmus.gl_pathv[i], &into->arena), terms, into));
	return NULL;
}

/* A named event may be given without its PMU. */
static struct error *find_named(const char *name, struct counters *into)
{
	SCOPED(globfree) glob_t files = { 0 };
	if (*name && !strpbrk(name, ".:/*?[\\"))
		find_files(&files, PMU_FOLDER "/*/events/%s", name);
	for (size_t i = 0; i < files.gl_pathc; i++)
		TRY(add_on_pmu(pmu_of(files.gl_pathv[i], &into->arena), name, into));
	return NULL;
}

static struct error *list_named(struct counter_visitor *visitor)
{
	SCOPED(globfree) glob_t files = { 0 };
	SCOPED(arena_free) struct arena arena = { 0 };
	find_files(&files, PMU_FOLDER "/*/events/*");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *path = files.gl_pathv[i], *event = text_basename(path);
		struct terms t = { .pmu = pmu_of(path, &arena), .arena = &arena };
		struct counter_entry entry = { .name = arena_printf(&arena, "%s/%s/", t.pmu, event),
					       .description = read_line(&t, "events", event, "") };
		if (is_event_file(path))
			visitor->visit(visitor, &entry);
	}
	return NULL;
}

const struct counter_family pmu_family = { "pmu", "Kernel PMU event", find_named, list_named };
