#include "sym/producer.h"

#include <stdlib.h>
#include <string.h>

enum {
	/* From these versions on, clang marks every optimised function as having its call sites described. */
	CLANG_WITH_CALL_SITES = 10,
	DWARF_WITH_CALL_SITES = 4
};

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* The text after the last "-O", or NULL. */
static const char *last_level(const char *producer)
{
	const char *level = NULL;
	for (const char *option = producer; (option = strstr(option, " -O"));)
		level = option += strlen(" -O");
	return level;
}

/* The options of "GNU AS" and of "GNU GIMPLE", the link-time compiler, say nothing of the source's. With
 * -gno-record-gcc-switches there are none at all. */
static bool lists_gcc_options(const char *producer)
{
	return starts_with(producer, "GNU ") && !starts_with(producer, "GNU AS") &&
	       !starts_with(producer, "GNU GIMPLE") && strstr(producer, " -");
}

bool producer_needs_signs(const char *producer, unsigned dwarf_version)
{
	static const char clang[] = "clang version ";
	const char *version = producer ? strstr(producer, clang) : NULL;
	return version && dwarf_version >= DWARF_WITH_CALL_SITES &&
	       strtol(version + strlen(clang), NULL, 10) >= CLANG_WITH_CALL_SITES;
}

bool producer_unoptimised(const char *producer, struct build_signs signs)
{
	if (!producer || !lists_gcc_options(producer))
		return signs.stack_variables && !signs.optimised;
	const char *level = last_level(producer);
	return !level || *level == '0';
}
