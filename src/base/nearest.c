#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

enum {
	LETTERS_PER_TYPO = 8, /* Beyond the first two. */
	FRAGMENT_MIN = 3,
};

size_t edit_distance(const char *typed, const char *name)
{
	size_t row[NEAREST_LENGTH_MAX + 1], length = strnlen(name, NEAREST_LENGTH_MAX);
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			bool differs = tolower((unsigned char)*typed) != tolower((unsigned char)name[j - 1]);
			size_t replaced = diagonal + differs;
			diagonal = row[j];
			size_t skipped = 1 + MIN(row[j], row[j - 1]);
			row[j] = MIN(replaced, skipped);
		}
	}
	return row[length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t length = strlen(nearest->typed);
	if (length >= NEAREST_LENGTH_MAX || strlen(name) >= NEAREST_LENGTH_MAX)
		return;
	size_t distance = edit_distance(nearest->typed, name);
	bool contains = length >= FRAGMENT_MIN && strcasestr(name, nearest->typed);
	if (!contains && (distance > 2 + length / LETTERS_PER_TYPO || distance >= length))
		return;
	size_t at = 0;
	for (; at < nearest->count && nearest->best[at].distance <= distance; at++)
		if (strcmp(nearest->best[at].name, name) == 0)
			return;
	if (at == NEAREST_KEPT)
		return;
	nearest->count = MIN(nearest->count + 1, NEAREST_KEPT);
	for (size_t i = nearest->count - 1; i > at; i--)
		nearest->best[i] = nearest->best[i - 1];
	nearest->best[at].distance = distance;
	snprintf(nearest->best[at].name, NEAREST_LENGTH_MAX, "%s", name);
}

void nearest_text(const struct nearest *nearest, struct buffer *into)
{
	for (size_t i = 0; i < nearest->count; i++) {
		bool last = i + 1 == nearest->count;
		const char *separator = last ? " or " : ", ";
		buffer_printf(into, "%s'%s'%s", i ? separator : "did you mean ", nearest->best[i].name,
			      last ? "?" : "");
	}
}
