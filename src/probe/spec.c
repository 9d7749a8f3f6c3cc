#include "probe/spec.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/number.h"
#include "out/text.h"

#define SPACES " \t\r\n"

enum {
	SPEC_BYTES_MAX = 4096,
	NAME_LENGTH_MAX = 64,
};

static bool is_name_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

bool spec_is_name(const char *text)
{
	size_t length = 0;
	while (is_name_letter(text[length]))
		length++;
	return length && length <= NAME_LENGTH_MAX + 16 && !text[length] && !isdigit(*text);
}

char *spec_make_name(struct arena *arena, const char *text)
{
	char *name = arena_alloc(arena, NAME_LENGTH_MAX + 2);
	size_t length = 0;
	if (isdigit((unsigned char)*text))
		name[length++] = '_';
	for (bool gap = false; *text && length < NAME_LENGTH_MAX; gap = !is_name_letter(*text++)) {
		if (!is_name_letter(*text))
			continue;
		if (gap && length)
			name[length++] = '_';
		name[length++] = *text;
	}
	return name;
}

/* Takes the text up to one of `stops`. A backslash makes the next character plain, and "::" is never a stop.
 */
static char *take_until(const char **text, const char *stops, struct arena *arena)
{
	char *word = arena_alloc(arena, strlen(*text) + 1), *end = word;
	for (; **text; *end++ = *(*text)++) {
		if (**text == '\\' && (*text)[1])
			++*text;
		else if (text_starts(*text, "::"))
			*end++ = *(*text)++;
		else if (strchr(stops, **text))
			break;
	}
	return word;
}

static struct error *bad_point(const struct probe_spec *spec, const char *reason)
{
	return error_hint(error_usage("'%s' is not a place to probe: %s", spec->point, reason),
			  "write FUNCTION, FUNCTION%%return, FUNCTION:LINE, FUNCTION+OFFSET or FILE:LINE");
}

static struct error *parse_suffix(struct probe_spec *spec, char sign, const char *word)
{
	uint64_t line = 0;
	switch (sign) {
	case '@':
		spec->file = word;
		return *word ? NULL : bad_point(spec, "no file follows the @");
	case ';':
		spec->pattern = word;
		return *word ? NULL : bad_point(spec, "no pattern follows the ;");
	case '%':
		spec->at_return = true;
		return strcmp(word, "return") == 0 ? NULL : bad_point(spec, "only 'return' may follow a %");
	case '+':
		return number_parse(word, 0, UINT32_MAX, &spec->offset)
			       ? NULL
			       : bad_point(spec, "the offset is not a number");
	default:
		if (!number_parse(word, 10, INT32_MAX / 2, &line))
			return bad_point(spec, "the line is not a number");
		spec->line = line;
		return NULL;
	}
}

static struct error *parse_point(struct probe_spec *spec)
{
	static const char signs[] = "@:+%;";
	const char *rest = spec->point;
	if (*rest == '%' || text_starts(rest, "sdt_"))
		return error_hint(error_usage("static probes such as %s are not supported", rest),
				  "sonde bpf attaches to them");
	/* A path may have a + or an @ in it, and only a line or a pattern can follow it. */
	const char *head = take_until(&rest, ":;", &spec->arena), *last = text_basename(head);
	if (*rest && strchr(last, '.') && !strchr(last, '@')) {
		spec->file = head;
	} else {
		rest = spec->point;
		head = take_until(&rest, signs, &spec->arena);
		if (!*head)
			return bad_point(spec, "it names no function");
		if (!text_starts(head, "0x") || !number_parse(head, 16, UINT64_MAX, &spec->offset))
			spec->function = head;
	}
	unsigned refinements = 0;
	while (*rest) {
		char sign = *rest++;
		refinements += sign != '@';
		TRY(parse_suffix(spec, sign,
				 take_until(&rest,
					    sign == ';'   ? ""
					    : sign == '@' ? ":%;"
							  : signs,
					    &spec->arena)));
	}
	if (refinements > 1)
		return bad_point(spec, "a line, an offset, a pattern and %return exclude each other");
	if (!spec->function && spec->file && !spec->line && !spec->pattern)
		return bad_point(spec, "lines count from 1");
	if (!spec->function && !spec->file && refinements > spec->at_return)
		return bad_point(spec, "only %return may follow an address");
	return NULL;
}

static struct error *check_name(const char *name)
{
	if (!name || spec_is_name(name))
		return NULL;
	return error_usage("'%s' cannot be a name: use up to %d letters, digits and underscores", name,
			   NAME_LENGTH_MAX);
}

static struct error *parse_head(struct probe_spec *spec, char *word)
{
	char *sign = word + strcspn(word, "=;\\");
	spec->point = *sign == '=' ? sign + 1 : word;
	if (*sign == '=') {
		*sign = 0;
		char *colon = strchr(word, ':');
		spec->event = colon ? colon + 1 : word;
		spec->group = colon ? strsep(&word, ":") : NULL;
	}
	TRY(check_name(spec->group));
	TRY(check_name(spec->event));
	return parse_point(spec);
}

static struct error *parse_argument(struct probe_spec *spec, char *word)
{
	struct spec_argument argument = { .name = strchr(word, '=') ? strsep(&word, "=") : NULL };
	char *user = strstr(word, "@user");
	if (user && user > word && !user[strlen("@user")]) {
		argument.in_user = true;
		*user = 0;
	}
	argument.value = strsep(&word, ":");
	argument.type = word;
	if (!*argument.value)
		return error_usage("an argument of %s has no value", spec->point);
	VEC_PUSH(&spec->arguments, argument);
	return check_name(argument.name);
}

struct error *spec_parse(const char *text, struct probe_spec *out)
{
	*out = (struct probe_spec){ 0 };
	if (strlen(text) > SPEC_BYTES_MAX)
		return error_usage("a probe's definition may have at most %d characters", SPEC_BYTES_MAX);
	char *position = NULL;
	char *word = strtok_r(arena_printf(&out->arena, "%s", text), SPACES, &position);
	if (!word)
		return error_usage("the probe's definition is empty");
	TRY(parse_head(out, word));
	out->argument_text = "";
	while ((word = strtok_r(NULL, SPACES, &position))) {
		out->argument_text = arena_printf(&out->arena, "%s%s%s", out->argument_text,
						  *out->argument_text ? " " : "", word);
		TRY(parse_argument(out, word));
	}
	return NULL;
}

void spec_free(struct probe_spec *spec)
{
	VEC_FREE(&spec->arguments);
	arena_free(&spec->arena);
}
