#include "cmd/report_spec.h"

#include <string.h>

struct word {
	const char *text; /* NULL ends a table. */
	int value;
};

static const struct word *find_word(const struct word *table, const char *text)
{
	for (; table->text; table++)
		if (strcmp(table->text, text) == 0)
			return table;
	return NULL;
}

struct error *report_parse_sort(struct report *report, const char *text, bool perf_words)
{
	static const struct word keys[] = {
		{ "symbol", SORT_SYMBOL },   { "sym", SORT_SYMBOL },
		{ "function", SORT_SYMBOL }, { "dso", SORT_MODULE },
		{ "module", SORT_MODULE },   { "srcline", SORT_LINE },
		{ "line", SORT_LINE },       { "comm", SORT_COMM },
		{ "pid", SORT_PID },         { "tid", SORT_TID },
		{ "cpu", SORT_CPU },         { "trace", SORT_FIELDS },
		{ "overhead", 0 },           { 0 },
	};
	SCOPED(memory_drop) char *copy = xstrdup(text);
	size_t count = 0;
	for (char *rest = copy, *name; (name = strtok_r(rest, ", ", &rest));) {
		const struct word *word = find_word(keys, name);
		if (!word)
			return error_hint(error_usage("the sort key '%s' is not supported", name),
					  "--sort takes: symbol, dso, comm, pid, tid, srcline, cpu, trace");
		unsigned key = perf_words && word->value == SORT_PID ? SORT_TID : word->value;
		if (key & ~report->shape.keys)
			report->keys[count++] = key;
		report->shape.keys |= key;
	}
	return count ? NULL : error_usage("--sort needs a key, such as symbol");
}

static bool parse_percent(const char *text, double *percent)
{
	char *end;
	*percent = strtod(text, &end);
	end += end != text && *end == '%';
	return end != text && !*end && *percent >= 0 && *percent <= 100;
}

struct error *report_parse_limit(const char *text, double *percent)
{
	if (parse_percent(text, percent))
		return NULL;
	return error_usage("--percent-limit takes a number from 0 to 100, not '%s'", text);
}

/* The first number is the threshold, and the second the most lines to print. */
static bool parse_graph_number(struct graph_request *request, const char *text, int position)
{
	if (position == 0)
		return parse_percent(text, &request->min_percent);
	request->max_count = strtoul(text, NULL, 10);
	return position == 1 && !text[strspn(text, "0123456789")];
}

struct error *report_parse_graph(struct graph_request *request, const char *text)
{
	static const struct word forms[] = { { "none", GRAPH_NONE },       { "graph", GRAPH_TREE },
					     { "fractal", GRAPH_FRACTAL }, { "flat", GRAPH_FLAT },
					     { "folded", GRAPH_FOLDED },   { 0 } };
	static const struct word values[] = {
		{ "percent", VALUE_PERCENT }, { "period", VALUE_PERIOD }, { "count", VALUE_COUNT }, { 0 }
	};
	/* These name what comes first, so "caller" leads to the callees. */
	static const struct word orders[] = { { "caller", TO_CALLEES }, { "callee", TO_CALLERS }, { 0 } };

	SCOPED(memory_drop) char *copy = xstrdup(text);
	int numbers = 0;
	request->form = GRAPH_TREE;
	for (char *rest = copy, *name; (name = strtok_r(rest, ", ", &rest));) {
		const struct word *form = find_word(forms, name), *value = find_word(values, name);
		const struct word *order = find_word(orders, name);
		if (form) {
			request->form = form->value;
		} else if (value) {
			request->value = value->value;
		} else if (order) {
			request->callers = order->value == TO_CALLERS;
			request->callees = order->value == TO_CALLEES;
		} else if (strcmp(name, "function") != 0 && !parse_graph_number(request, name, numbers++)) {
			return error_hint(
				error_usage("'%s' is not supported in --call-graph", name),
				"it takes graph, fractal, flat, folded or none; a least percentage; "
				"caller or callee; percent, period or count");
		}
	}
	return NULL;
}
