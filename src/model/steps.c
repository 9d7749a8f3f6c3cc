#include "model/steps.h"

#include <string.h>

#include "base/lists.h"
#include "out/text.h"

enum {
	LABEL_BYTES = 60
};

static bool is_source(const char *word)
{
	static const char *const endings[] = { "c",  "cc",  "cpp", "cxx", "C",    "m",  "mm",    "cu",
					       "f",  "f90", "S",   "go",  "java", "kt", "scala", "swift",
					       "rs", "zig", "hs",  "ml",  "ts",   "js", "mjs",   "py",
					       "rb", "pl",  "php", "sh",  "proto" };
	const char *name = text_basename(word), *dot = strrchr(name, '.');
	if (!dot || dot == name || word[0] == '-' || strpbrk(word, " ="))
		return false;
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (strcmp(dot + 1, endings[i]) == 0)
			return true;
	return false;
}

/* What a long command line is about: its source file, or else its output. False if it shows neither. */
static bool put_subject(struct buffer *label, const text_list *words)
{
	const char *output = NULL;
	for (size_t i = 1; i < words->count; i++) {
		const char *word = words->items[i];
		if (strcmp(words->items[i - 1], "-o") == 0) {
			output = word;
		} else if (is_source(word)) {
			buffer_printf(label, " %s", strlen(word) > LABEL_BYTES ? text_basename(word) : word);
			return true;
		}
	}
	if (output)
		buffer_printf(label, " -o %s", strlen(output) > LABEL_BYTES ? text_basename(output) : output);
	return output;
}

static void put_label(struct buffer *label, const text_list *words)
{
	/* A program that sets its own title has one word, with spaces. */
	const char *program = strchr(words->items[0], ' ') ? words->items[0] : text_basename(words->items[0]);
	size_t length = strlen(program);
	for (size_t i = 1; i < words->count; i++)
		length += 1 + strlen(words->items[i]);
	buffer_printf(label, "%.*s", LABEL_BYTES, program);
	if (length > LABEL_BYTES && put_subject(label, words))
		return;
	for (size_t i = 1; i < words->count && label->size <= LABEL_BYTES; i++)
		buffer_printf(label, " %s", words->items[i]);
	if (label->size <= LABEL_BYTES)
		return;
	label->size = LABEL_BYTES;
	while (label->size && (label->data[label->size] & 0xc0) == 0x80)
		label->size--;
	buffer_printf(label, "...");
}

/* `sh -c COMMAND` says no more than the command does. */
static bool only_wraps(const struct step *parent, const char *label)
{
	size_t length = strlen(label), whole = strlen(parent->label);
	return text_starts(parent->label, "sh -c ") && !strpbrk(parent->label, ";&|") && whole >= length &&
	       strcmp(parent->label + whole - length, label) == 0;
}

const struct step *step_set_add(struct step_set *steps, struct bytes command, const struct step *parent)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	SCOPED(vec_drop) text_list words = { 0 };
	buffer_put(&line, command.data, command.size);
	const char *text = buffer_text(&line);
	for (size_t at = 0; at < line.size; at += strlen(text + at) + 1)
		if (text[at])
			VEC_PUSH(&words, text + at);
	if (!words.count)
		return parent;

	SCOPED(buffer_free) struct buffer label = { 0 };
	put_label(&label, &words);
	struct step step = { strpool_intern(&steps->labels, buffer_text(&label)), parent };
	/* A process that was found beside its parent is most often a copy of it. */
	if (parent && parent->label == step.label)
		return parent;
	if (parent && parent->parent && only_wraps(parent, step.label))
		step.parent = parent->parent;
	if (!steps->known.key_size)
		steps->known = MAP_OF(struct step, const struct step *);
	const struct step **known = map_put(&steps->known, &step, NULL);
	if (!*known)
		*known = arena_copy(&steps->labels.arena, &step, sizeof step);
	return *known;
}

void step_set_free(struct step_set *steps)
{
	strpool_free(&steps->labels);
	map_free(&steps->known);
}
