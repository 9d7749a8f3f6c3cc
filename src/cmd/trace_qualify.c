/* strace's -e: QUALIFIER=[!]VALUE,... */
#include <ctype.h>
#include <limits.h>

#include "cmd/tracing.h"
#include "syscall/names.h"

/* Gives the bits that a word stands for, or 0. */
typedef uint64_t word_reader(const char *word);

static struct error *parse_bits(const char *text, word_reader *read, const char *wanted, uint64_t *bits)
{
	size_t negations = strspn(text, "!");
	SCOPED(memory_drop) char *copy = xstrdup(text + negations);
	*bits = 0;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		uint64_t more = strcmp(word, "all") == 0 ? UINT64_MAX : read(word);
		if (!more && strcmp(word, "none") != 0)
			return error_usage("'%s' is not %s", word, wanted);
		*bits |= more;
	}
	*bits ^= negations % 2 ? UINT64_MAX : 0;
	return NULL;
}

static uint64_t bit_among(const char *const *names, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(names[i], word) == 0)
			return 1ULL << i;
	return 0;
}

static uint64_t signal_bit(const char *word)
{
	int number = signal_parse(word);
	return number >= 1 && number <= SIGNAL_MAX ? 1ULL << (number - 1) : 0;
}

static uint64_t status_bit(const char *word)
{
	return bit_among(call_status_names, STATUS_COUNT, word);
}

/* In the order of enum trace_message. */
static uint64_t message_bit(const char *word)
{
	static const char *const names[] = { "attach", "exit", "personality", "thread-execve",
					     "path-resolution" };
	return bit_among(names, COUNT_OF(names), word);
}

static struct error *qualify_trace(struct trace_plan *plan, const char *text)
{
	return call_set_parse(text, &plan->filter.calls);
}

static struct error *qualify_signal(struct trace_plan *plan, const char *text)
{
	return parse_bits(text, signal_bit, "a signal", &plan->filter.signals);
}

static struct error *qualify_status(struct trace_plan *plan, const char *text)
{
	uint64_t bits;
	TRY(parse_bits(text, status_bit, "one of successful, failed, unfinished, unavailable and detached",
		       &bits));
	plan->filter.statuses = bits & EVERY_STATUS;
	return NULL;
}

static struct error *qualify_quiet(struct trace_plan *plan, const char *text)
{
	uint64_t bits;
	TRY(parse_bits(text, message_bit,
		       "one of attach, exit, personality, thread-execve and path-resolution", &bits));
	plan->display.quiet = bits;
	return NULL;
}

static struct error *parse_fds(const char *text, struct fd_set_spec *set)
{
	size_t negations = strspn(text, "!");
	bool all = strcmp(text + negations, "all") == 0;
	set->inverted = negations % 2 != all;
	set->listed.count = 0;
	if (all || strcmp(text + negations, "none") == 0)
		return NULL;
	for (const char *at = text + negations;; at++) {
		char *end;
		unsigned long fd = strtoul(at, &end, 10);
		if (!isdigit((unsigned char)*at) || fd > INT_MAX || (*end && *end != ','))
			return error_usage("'%s' is not a list of descriptors, such as 1,2 or all", text);
		VEC_PUSH(&set->listed, (int)fd);
		at = end;
		if (!*at)
			return NULL;
	}
}

static struct error *qualify_read(struct trace_plan *plan, const char *text)
{
	plan->config.whole_data = true;
	return parse_fds(text, &plan->display.dump_reads);
}

static struct error *qualify_write(struct trace_plan *plan, const char *text)
{
	plan->config.whole_data = true;
	return parse_fds(text, &plan->display.dump_writes);
}

static struct error *qualify_inject(struct trace_plan *plan, const char *text)
{
	return injections_parse(text, false, &plan->injections);
}

static struct error *qualify_fault(struct trace_plan *plan, const char *text)
{
	return injections_parse(text, true, &plan->injections);
}

struct error *trace_plan_qualify(struct trace_plan *plan, const char *expression)
{
	static const struct {
		const char *name;
		struct error *(*apply)(struct trace_plan *plan, const char *text);
	} qualifiers[] = {
		{ "trace", qualify_trace },    { "t", qualify_trace },       { "signal", qualify_signal },
		{ "signals", qualify_signal }, { "s", qualify_signal },      { "status", qualify_status },
		{ "quiet", qualify_quiet },    { "silent", qualify_quiet },  { "silence", qualify_quiet },
		{ "q", qualify_quiet },        { "read", qualify_read },     { "reads", qualify_read },
		{ "r", qualify_read },         { "write", qualify_write },   { "writes", qualify_write },
		{ "w", qualify_write },        { "inject", qualify_inject }, { "fault", qualify_fault },
	};
	size_t length = strspn(expression, "abcdefghijklmnopqrstuvwxyz-");
	if (expression[length] != '=')
		return qualify_trace(plan, expression);
	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		if (strlen(qualifiers[i].name) == length &&
		    strncmp(qualifiers[i].name, expression, length) == 0)
			return qualifiers[i].apply(plan, expression + length + 1);
	return error_hint(error_usage("-e %.*s= is not supported", (int)length, expression),
			  "-e takes trace=, signal=, status=, quiet=, read=, write=, inject= and fault=");
}
