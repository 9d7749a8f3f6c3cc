#include "model/profile_filter.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "out/text.h"

/* One end of a range, as it was typed. */
struct bound {
	long double value; /* A double would lose the nanoseconds of a long uptime. */
	bool given, percent;
};

static struct bound take_bound(const char **text)
{
	struct bound bound = { 0 };
	if (!isdigit((unsigned char)**text) && **text != '.')
		return bound;
	char *end;
	bound.value = strtold(*text, &end);
	bound.given = end != *text;
	bound.percent = *end == '%';
	if (text_starts(end, "ms")) {
		bound.value /= 1000;
		end++;
	}
	*text = end + (*end == '%' || *end == 's');
	return bound;
}

static uint64_t nanoseconds_in(long double seconds)
{
	return (uint64_t)llroundl(MIN(seconds, 4e9L) * SECOND);
}

static uint64_t time_at_percent(struct time_range span, long double percent)
{
	return percent >= 100 ? UINT64_MAX : span.from + (uint64_t)((span.to - span.from) * percent / 100);
}

static uint64_t time_at(struct bound bound, struct time_range span, uint64_t origin)
{
	return bound.percent ? time_at_percent(span, bound.value) : origin + nanoseconds_in(bound.value);
}

/* "10%/2" is the second tenth, and "10%" the first. */
static bool take_slice(const char **text, struct bound size, struct time_range span, struct time_range *range)
{
	struct bound number = { .value = 1 };
	if (**text == '/') {
		++*text;
		number = take_bound(text);
	}
	if (number.value < 1 || size.value * number.value > 100)
		return false;
	range->from = time_at_percent(span, size.value * (number.value - 1));
	range->to = time_at_percent(span, size.value * number.value);
	return true;
}

static bool take_range(const char **text, struct time_range span, struct time_range *range)
{
	struct bound from = take_bound(text);
	char separator = **text;
	if (from.percent && separator != '-')
		return take_slice(text, from, span, range);
	if (separator != '-' && separator != ',')
		return false;
	++*text;
	struct bound to = take_bound(text);

	/* Timestamps that all lie before the recording would select nothing: they count from its start. */
	bool stamps = separator == ',' && nanoseconds_in(MAX(from.value, to.value)) + SECOND > span.from;
	uint64_t origin = stamps ? 0 : span.from;
	range->from = time_at(from, span, origin);
	range->to = to.given ? time_at(to, span, origin) + stamps : UINT64_MAX;
	return (from.given || to.given) && from.percent * from.value <= 100 && to.percent * to.value <= 100;
}

static int earlier_first(const void *a, const void *b)
{
	return COMPARE(((const struct time_range *)a)->from, ((const struct time_range *)b)->from);
}

struct error *filter_set_times(struct profile_filter *filter, const char *text, struct time_range span)
{
	const char *rest = text + strspn(text, " ");
	do {
		struct time_range range;
		if (!take_range(&rest, span, &range) || (*rest && !strchr(", ", *rest)))
			return error_hint(error_usage("--time cannot read '%s'", text),
					  "give seconds from the start (1.5-3), shares (10%%-50%%, 10%%/2) "
					  "or timestamps (START,STOP)");
		if (range.from >= range.to)
			return error_usage("--time '%s' does not end after it begins", text);
		VEC_PUSH(&filter->times, range);
		rest += strspn(rest, ", ");
	} while (*rest);

	VEC_SORT(&filter->times, earlier_first);
	uint64_t covered = 0;
	VEC_EACH(range, &filter->times) {
		range->from = MAX(range->from, covered);
		covered = range->to = MAX(range->to, covered);
	}
	return NULL;
}

uint64_t filter_overlap(const struct profile_filter *filter, struct time_range range)
{
	uint64_t overlap = filter->times.count ? 0 : range.to - range.from;
	VEC_EACH(wanted, &filter->times) {
		uint64_t from = MAX(range.from, wanted->from), to = MIN(range.to, wanted->to);
		overlap += to > from ? to - from : 0;
	}
	return overlap;
}

static bool takes_id(const pid_list *wanted, uint32_t id)
{
	VEC_EACH(each, wanted)
		if ((uint32_t)*each == id)
			return true;
	return !wanted->count;
}

/* A wanted name may stop short of `tail`: "libc" is libc.so.6, and "f" is f(int). */
static bool takes_name(const text_list *wanted, const char *name, const char *tail)
{
	VEC_EACH(each, wanted) {
		const char *rest = text_starts(name, *each) ? name + strlen(*each) : NULL;
		if (rest && (!*rest || (tail && text_starts(rest, tail))))
			return true;
	}
	return !wanted->count;
}

bool filter_takes_thread(const struct profile_filter *filter, const struct event *event)
{
	return takes_id(&filter->pids, event->pid) && takes_id(&filter->tids, event->tid) &&
	       takes_name(&filter->comms, event->comm, NULL);
}

bool filter_takes_function(const struct profile_filter *filter, const struct function *function)
{
	const char *path = function->module->path;
	if (function->module->kind == MODULE_KERNEL ? filter->no_kernel : filter->no_user)
		return false;
	return takes_name(&filter->symbols, function->name, "(") &&
	       (takes_name(&filter->modules, path, NULL) ||
		takes_name(&filter->modules, text_basename(path), ".so"));
}

bool filter_narrows_code(const struct profile_filter *filter)
{
	return filter->modules.count || filter->symbols.count || filter->no_kernel || filter->no_user;
}

bool filter_narrows_samples(const struct profile_filter *filter)
{
	return filter->pids.count || filter->tids.count || filter->comms.count || filter->times.count;
}
