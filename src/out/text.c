#include "out/text.h"

#include <inttypes.h>
#include <locale.h>
#include <wchar.h>

#include "base/clock.h"

enum {
	ESCAPE_COLUMNS = 4
};

/* Names are UTF-8 whatever the user's locale says. */
__attribute__((constructor)) static void use_utf8(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}

struct figure figure_count(uint64_t count)
{
	char digits[24];
	struct figure figure = { 0 };
	int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
	for (int from = 0, to = 0; from < length; from++) {
		if (from && (length - from) % 3 == 0)
			figure.text[to++] = ',';
		figure.text[to++] = digits[from];
	}
	return figure;
}

struct figure figure_bytes(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	struct figure figure;
	if (bytes < 1024) {
		snprintf(figure.text, sizeof figure.text, "%" PRIu64 " byte%s", bytes, plural(bytes));
		return figure;
	}
	size_t unit = 0;
	double value = (double)bytes / 1024;
	for (; value >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
		value /= 1024;
	bool decimal = value < 10 && value != (double)(uint64_t)value;
	snprintf(figure.text, sizeof figure.text, "%.*f %s", decimal, value, units[unit]);
	return figure;
}

struct figure figure_duration(uint64_t nanoseconds)
{
	struct figure figure;
	double us = (double)nanoseconds / 1e3, ms = us / 1e3;
	if (ms >= 999.5)
		snprintf(figure.text, sizeof figure.text, "%.2f s", seconds_of(nanoseconds));
	else if (us >= 999.5)
		snprintf(figure.text, sizeof figure.text, "%.*f ms", ms < 10, ms);
	else
		snprintf(figure.text, sizeof figure.text, "%.*f us", us < 10, us);
	return figure;
}

/* Direction overrides would reorder the text around a name. */
static bool overrides_direction(wchar_t c)
{
	return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static size_t measure(const char *text, size_t *columns)
{
	*columns = 1;
	if (*text >= ' ' && *text < 0x7f)
		return 1;
	wchar_t c;
	size_t length = mbrtowc(&c, text, strnlen(text, 4), &(mbstate_t){ 0 });
	bool printable = length >= 2 && length <= 4 && wcwidth(c) >= 0 && !overrides_direction(c);
	*columns = printable ? (size_t)wcwidth(c) : ESCAPE_COLUMNS;
	return printable ? length : 0;
}

size_t text_printable(const char *text)
{
	size_t columns;
	return measure(text, &columns);
}

/* How many bytes of `name` fit in `limit` columns. */
static size_t fitting(const char *name, size_t limit, size_t *filled)
{
	size_t at = 0, columns;
	for (*filled = 0; name[at]; *filled += columns) {
		size_t length = measure(name + at, &columns);
		if (*filled + columns > limit)
			break;
		at += MAX(length, 1);
	}
	return at;
}

static void escape_part(struct buffer *into, const char *name, size_t size)
{
	for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
		length = text_printable(name + at);
		if (length)
			buffer_put(into, name + at, length);
		else
			buffer_printf(into, "\\x%02x", (unsigned char)name[at]);
	}
}

static void put_part(FILE *out, const char *name, size_t size)
{
	size_t plain = 0;
	while (plain < size && name[plain] >= ' ' && name[plain] < 0x7f)
		plain++;
	fwrite(name, 1, plain, out);
	if (plain == size)
		return;
	SCOPED(buffer_free) struct buffer rest = { 0 };
	escape_part(&rest, name + plain, size - plain);
	fwrite(rest.data, 1, rest.size, out);
}

void text_escape(struct buffer *into, const char *name)
{
	escape_part(into, name, strlen(name));
}

void text_put(FILE *out, const char *name)
{
	put_part(out, name, strlen(name));
}

size_t text_width(const char *name)
{
	size_t filled;
	fitting(name, SIZE_MAX, &filled);
	return filled;
}

size_t text_put_within(FILE *out, const char *name, size_t columns)
{
	size_t filled, size = fitting(name, columns, &filled);
	size_t dots = name[size] ? MIN(columns, 3) : 0;
	if (dots)
		size = fitting(name, columns - dots, &filled);
	put_part(out, name, size);
	fwrite("...", 1, dots, out);
	return filled + dots;
}

void text_wrap(FILE *out, const char *words, size_t indent, size_t columns)
{
	size_t room = columns > indent + 20 ? columns - indent : 20, filled;
	for (;;) {
		size_t size = fitting(words, room, &filled);
		if (words[size] && words[size] != ' ') {
			const char *space = memrchr(words, ' ', size);
			size = space ? (size_t)(space - words) : strcspn(words, " ");
		}
		put_part(out, words, size);
		fputc('\n', out);
		words += size + strspn(words + size, " ");
		if (!*words)
			return;
		fprintf(out, "%*s", (int)indent, "");
	}
}

void text_shell_word(struct buffer *into, const char *word)
{
	if (*word && !strpbrk(word, " \t\r\n!\"#$&'()*;<>?[\\]^`{|}~")) {
		buffer_put(into, word, strlen(word));
		return;
	}
	buffer_put(into, "'", 1);
	for (; *word; word++)
		buffer_put(into, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	buffer_put(into, "'", 1);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] ? slash + 1 : path;
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

char *text_trim(char *text)
{
	static const char blanks[] = " \t\r\n";
	char *end = text + strlen(text);
	while (end > text && strchr(blanks, end[-1]))
		*--end = 0;
	return text + strspn(text, blanks);
}

size_t text_mark_length(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	return text_starts(text, mark) ? strlen(mark) : 0;
}
