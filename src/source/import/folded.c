/* Folded stacks: on each line, names with semicolons between them, a space, and a count. */
#include <ctype.h>
#include <math.h>

#include "out/text.h"
#include "source/import/sums.h"

#define COUNT_MAX 0x1p53

/* Cuts the last word off the line if that is a plain number. */
static bool take_count(char *line, double *count)
{
	char *word = line + strlen(line);
	while (word > line && (isdigit((unsigned char)word[-1]) || word[-1] == '.'))
		word--;
	char *end, *blanks = word;
	while (blanks > line && isblank((unsigned char)blanks[-1]))
		blanks--;
	*count = strtod(word, &end);
	if (blanks == word || blanks == line || end == word || *end)
		return false;
	*blanks = 0;
	return true;
}

/* The stack-collapsing scripts mark a name with "_[k]", "_[i]", "_[j]" or "_[w]". */
static const struct frame *frame_named(struct names *names, char *name)
{
	size_t length = strlen(name), mark = strlen("_[k]");
	char *end = length > mark ? name + length - mark : NULL;
	bool marked = end && text_starts(end, "_[") && strchr("kijw", end[2]) && end[3] == ']';
	bool in_kernel = marked && end[2] == 'k';
	if (marked)
		*end = 0;
	struct module module = { .kind = in_kernel ? MODULE_KERNEL : MODULE_UNKNOWN,
				 .path = strpool_intern(&names->strings,
							in_kernel ? "[kernel.kallsyms]" : "") };
	struct function function = { .name = strpool_intern(&names->strings, name),
				     .module = names_module(names, module) };
	return names_frame(names, (struct frame){ .function = names_function(names, function, 0) });
}

static struct error *read_line(struct sums *sums, char *line, size_t number, size_t *with_two_counts)
{
	double count, other;
	if (!take_count(line, &count))
		return error_new(
			"as folded stacks, line %zu does not end in a space and a plain count: %.80s", number,
			line + strlen(line) - MIN(strlen(line), 80));
	if (count > COUNT_MAX || count != floor(count))
		return error_new("as folded stacks, the count on line %zu is too large or not a whole number",
				 number);
	SCOPED(memory_drop) char *rest = xstrdup(line);
	*with_two_counts += take_count(rest, &other);

	struct stack_sum sum = { strpool_intern(&sums->names.strings, "samples"), .weight = (uint64_t)count,
				 .count = (uint64_t)count };
	for (char *name; (name = strsep(&line, ";"));)
		if (*name)
			TRY(sums_call(sums, &sum.stack, frame_named(&sums->names, name)));
	return sums_add(sums, sum);
}

struct error *folded_read(struct bytes text, struct sums *sums)
{
	SCOPED(memory_drop)
	char *copy = xasprintf("%.*s", (int)text.size, text.size ? (const char *)text.data : "");
	char *rest = copy + text_mark_length(copy);
	const char *line_end = strchr(rest, '\n') ? "\n" : "\r";
	size_t number = 0, with_two_counts = 0;
	for (char *line; (line = strsep(&rest, line_end));) {
		number++;
		line = text_trim(line);
		if (*line && !text_starts(line, "# ") && strcmp(line, "#") != 0)
			TRY(read_line(sums, line, number, &with_two_counts));
	}
	if (!sums->sums.count)
		return error_new("it has no stacks");
	if (with_two_counts == sums->sums.count && with_two_counts > 1)
		return error_hint(error_new("every line ends in two counts, as from difffolded.pl"),
				  "give the two profiles to sonde diff");
	return NULL;
}
