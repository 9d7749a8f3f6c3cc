/* Turns the text of one option into its value. */
#include "cmd/option.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "out/text.h"

static struct error *bad_value(const struct option_desc *option, const char *value, const char *wanted)
{
	return error_usage("--%s takes %s, not '%s'", option->name, wanted, value);
}

static bool parse_positive(const char *text, uint64_t limit, uint64_t *out)
{
	return number_parse(text, 10, limit, out) && *out >= 1;
}

static bool parse_number(const char *text, double *out, const char **rest)
{
	char *end;
	*out = strtod(text, &end);
	*rest = end + strspn(end, " ");
	return end != text && isfinite(*out) && *out >= 0;
}

static bool parse_duration(const char *text, uint64_t *out)
{
	static const struct {
		const char *name;
		uint64_t size;
	} units[] = { { "", SECOND },        { "s", SECOND },      { "ms", MILLISECOND },
		      { "us", MICROSECOND }, { "m", 60 * SECOND }, { "h", 3600 * SECOND } };
	double number;
	const char *unit;
	if (!parse_number(text, &number, &unit))
		return false;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		double nanoseconds = number * (double)units[i].size;
		if (strcmp(unit, units[i].name) == 0 && nanoseconds >= 1 && nanoseconds < 1e18) {
			*out = (uint64_t)llround(nanoseconds);
			return true;
		}
	}
	return false;
}

static bool parse_choice(const char *choices, const char *word, int *out)
{
	for (*out = 0; *choices; ++*out) {
		size_t length = strcspn(choices, "|");
		if (length == strlen(word) && strncmp(choices, word, length) == 0)
			return true;
		choices += length + (choices[length] == '|');
	}
	return false;
}

static struct error *add_items(const struct option_desc *option, void *member, char *value)
{
	bool pids = option->type == OPTION_PIDS, any = false;
	/* pidof and pgrep separate their answers with spaces and newlines. */
	for (char *item; (item = strsep(&value, pids ? ", \t\r\n" : ","));) {
		uint64_t pid;
		item = text_trim(item);
		if (!*item)
			continue;
		any = true;
		if (!pids)
			VEC_PUSH((text_list *)member, item);
		else if (parse_positive(item, INT_MAX, &pid))
			VEC_PUSH((pid_list *)member, (pid_t)pid);
		else
			return bad_value(option, item, "process ids");
	}
	return any ? NULL : bad_value(option, "", option->meta);
}

struct error *option_set(const struct option_desc *option, void *args, char *value)
{
	void *member = (char *)args + option->offset;
	const char *rest;

	switch (option->type) {
	case OPTION_FLAG:
		*(bool *)member = true;
		return NULL;
	case OPTION_COUNT:
		*(uint8_t *)member += *(uint8_t *)member < UINT8_MAX;
		return NULL;
	case OPTION_WHOLE:
		return number_parse(text_trim(value), 10, INT64_MAX, member)
			       ? NULL
			       : bad_value(option, value, "a whole number");
	case OPTION_UINT:
		if (parse_positive(text_trim(value), INT64_MAX, member))
			return NULL;
		return bad_value(option, value, "a whole number above 0");
	case OPTION_NUMBER:
		if (parse_number(text_trim(value), member, &rest) && (!*rest || strcmp(rest, "%") == 0))
			return NULL;
		return bad_value(option, value, "a number such as 0.5");
	case OPTION_DURATION:
		if (parse_duration(text_trim(value), member))
			return NULL;
		return bad_value(option, value, "a time such as 2, 0.5, 300ms or 1m");
	case OPTION_TEXT:
		*(const char **)member = value;
		return *value ? NULL : bad_value(option, value, option->meta);
	case OPTION_TEXTS:
		VEC_PUSH((text_list *)member, value);
		return *value ? NULL : bad_value(option, value, option->meta);
	case OPTION_LIST:
	case OPTION_PIDS:
		return add_items(option, member, value);
	case OPTION_CHOICE:
		return parse_choice(option->meta, text_trim(value), member)
			       ? NULL
			       : bad_value(option, value, option->meta);
	}
	return NULL;
}

void options_free(const struct option_desc *options, void *args)
{
	for (; options->name; options++) {
		void *member = (char *)args + options->offset;
		if (options->type == OPTION_LIST || options->type == OPTION_TEXTS)
			VEC_FREE((text_list *)member);
		else if (options->type == OPTION_PIDS)
			VEC_FREE((pid_list *)member);
	}
}
