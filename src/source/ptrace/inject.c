#include "source/ptrace/inject.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "syscall/names.h"

static const uint64_t delay_max = 86400 * SECOND;

struct injections {
	VEC(struct injection) all;
};

/* Reads a positive decimal number, and moves past it. 0 if there is none. */
static uint64_t take_number(const char **text)
{
	return isdigit((unsigned char)**text) ? strtoull(*text, (char **)text, 10) : 0;
}

static bool parse_error(const char *text, struct injection *injection)
{
	injection->result = -errno_parse(text);
	return injection->result != 0;
}

static bool parse_retval(const char *text, struct injection *injection)
{
	char *end;
	errno = 0;
	injection->result = (int64_t)strtoull(text, &end, 0);
	return !errno && end != text && !*end;
}

static bool parse_signal(const char *text, struct injection *injection)
{
	injection->signal = signal_parse(text);
	return injection->signal != 0;
}

static bool parse_delay(const char *text, uint64_t *out)
{
	static const struct {
		const char *name;
		uint64_t size;
	} units[] = { { "", MICROSECOND },
		      { "s", SECOND },
		      { "ms", MILLISECOND },
		      { "us", MICROSECOND },
		      { "ns", 1 } };
	char *end;
	double amount = strtod(text, &end);
	for (size_t i = 0; i < COUNT_OF(units) && end != text; i++) {
		double delay = amount * (double)units[i].size;
		if (strcmp(end, units[i].name) == 0 && delay >= 0 && delay <= (double)delay_max) {
			*out = MAX((uint64_t)delay, 1);
			return true;
		}
	}
	return false;
}

static bool parse_delay_enter(const char *text, struct injection *injection)
{
	return parse_delay(text, &injection->delay_enter);
}

static bool parse_delay_exit(const char *text, struct injection *injection)
{
	return parse_delay(text, &injection->delay_exit);
}

static bool parse_when(const char *text, struct injection *injection)
{
	injection->first = injection->last = take_number(&text);
	bool bounded = strncmp(text, "..", 2) == 0;
	if (bounded) {
		text += 2;
		injection->last = take_number(&text);
	}
	if (*text == '+') {
		injection->step = *++text ? take_number(&text) : 1;
		if (!bounded)
			injection->last = UINT64_MAX;
	}
	return !*text && injection->first && injection->step && injection->last >= injection->first;
}

static const struct setting {
	const char *name;
	bool (*parse)(const char *text, struct injection *injection);
	const char *form;
	bool in_fault, replaces;
} settings[] = {
	{ "error", parse_error, "a name such as ENOENT, or a number from 1 to 4095", true, true },
	{ "retval", parse_retval, "a number", false, true },
	{ "signal", parse_signal, "a name such as SIGTERM, or a number from 1 to 64", false, false },
	{ "delay_enter", parse_delay_enter, "microseconds, or a time such as 50ms, up to a day", false,
	  false },
	{ "delay_exit", parse_delay_exit, "microseconds, or a time such as 50ms, up to a day", false, false },
	{ "when", parse_when, "FIRST[..LAST][+[STEP]], counting from 1", true, false },
};

static struct error *parse_setting(char *text, bool fault, struct injection *injection)
{
	const char *name = strsep(&text, "=");
	for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
		if (strcmp(setting->name, name) != 0 || (fault && !setting->in_fault))
			continue;
		if (setting->replaces && injection->replaces)
			return error_usage("a call has one result: give error= or retval=, and only once");
		if (!text || !setting->parse(text, injection))
			return error_usage("%s= takes %s, not '%s'", name, setting->form, text ? text : "");
		injection->replaces |= setting->replaces;
		return NULL;
	}
	return error_hint(
		error_usage("%s does not support '%s'", fault ? "fault=" : "inject=", name), "it takes %s",
		fault ? "error= and when=" : "error=, retval=, signal=, delay_enter=, delay_exit= and when=");
}

struct error *injections_parse(const char *text, bool fault, struct injections **injections)
{
	SCOPED(memory_drop) char *copy = xstrdup(text);
	char *rest = copy;
	struct injection injection = { .result = -ENOSYS, .first = 1, .last = UINT64_MAX, .step = 1 };
	TRY(call_set_parse(strsep(&rest, ":"), &injection.calls));
	for (char *setting; (setting = strsep(&rest, ":"));)
		if (*setting)
			TRY(parse_setting(setting, fault, &injection));
	injection.replaces |= fault;
	if (!injection.replaces && !injection.signal && !injection.delay_enter && !injection.delay_exit)
		return error_hint(error_usage("inject=%s does not say what to inject", text),
				  "add :error=, :retval=, :signal=, :delay_enter= or :delay_exit=");
	if (!*injections)
		*injections = NEW(struct injections);
	VEC_PUSH(&(*injections)->all, injection);
	return NULL;
}

void injections_drop(struct injections **injections)
{
	if (*injections)
		VEC_FREE(&(*injections)->all);
	free(TAKE(*injections));
}

const struct injection *injections_match(const struct injections *injections, int32_t call,
					 struct map *counts)
{
	const struct injection *latest = NULL;
	VEC_EACH(injection, &injections->all)
		if (call_set_has(&injection->calls, call))
			latest = injection;
	if (!latest)
		return NULL;
	uint64_t count = ++*(uint64_t *)map_put(counts, &call, NULL);
	bool due = count >= latest->first && count <= latest->last &&
		   (count - latest->first) % latest->step == 0;
	return due ? latest : NULL;
}
