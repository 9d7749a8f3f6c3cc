/* For the tests of src/sym: a scratch folder to build programs in, and names as text. */
#pragma once

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "sym/symbolizer.h"

/* The first line of a shell command's output, valid until the next call. The command must succeed. */
static inline PRINTF_LIKE(1, 2) const char *shell(const char *format, ...)
{
	static char first[256];
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *command = xvasprintf(format, args);
	va_end(args);
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */
	assert_non_null(output);
	if (!fgets(first, sizeof first, output))
		*first = '\0';
	first[strcspn(first, "\n")] = '\0';
	if (pclose(output) != 0)
		fail_msg("failed: %s", command);
	return first;
}

static char scratch[] = "/tmp/sonde names é XXXXXX";

/* Copies the fixtures there. */
static inline int enter_scratch(void **state)
{
	(void)state;
	unsetenv("DEBUGINFOD_URLS");
	assert_non_null(mkdtemp(scratch));
	shell("cp tests/fixtures/names* '%s'", scratch);
	return chdir(scratch);
}

static inline int remove_scratch(void **state)
{
	(void)state;
	shell("rm -r '%s'", scratch);
	return chdir("/");
}

/* One module, with a symboliser of its own. */
struct subject {
	struct binary binary;
	struct symbolizer *symbolizer;
	char *path;
	struct site_names names; /* The last answer. */
	struct buffer text;
};

static inline struct subject subject_of_kind(enum module_kind kind)
{
	return (struct subject){ .binary.module.kind = kind, .symbolizer = symbolizer_new() };
}

static inline struct subject subject_of(const char *file)
{
	struct subject subject = subject_of_kind(MODULE_FILE);
	subject.binary.module.path = subject.path = *file == '[' ? xstrdup(file) : realpath(file, NULL);
	assert_null(image_open(&(struct image_query){ .path = subject.path }, &subject.binary.image));
	return subject;
}

static inline void subject_drop(struct subject *subject)
{
	symbolizer_drop(&subject->symbolizer);
	image_drop(&subject->binary.image);
	buffer_free(&subject->text);
	free(subject->path);
}

/* As in "inner names.c:9 < outer names.c:20", with "?" for no function. */
static inline const char *names_at(struct subject *subject, uint64_t address)
{
	struct namer *namer = symbolizer_namer(subject->symbolizer);
	namer->name(namer, (struct site){ &subject->binary.module, address }, &subject->names);
	assert_in_range(subject->names.count, 1, INLINE_DEPTH_MAX);
	subject->text.size = 0;
	for (uint32_t i = 0; i < subject->names.count; i++) {
		struct site_name *name = &subject->names.names[i];
		buffer_printf(&subject->text, "%s%s", i ? " < " : "", name->function ? name->function : "?");
		if (name->file)
			buffer_printf(&subject->text, " %s:%u", basename(name->file), name->line);
	}
	return buffer_text(&subject->text);
}

/* Asserts that there is just one new warning, which contains `part`; or none, if that is NULL. */
static inline void assert_warning(struct subject *subject, const char *part)
{
	struct namer *namer = symbolizer_namer(subject->symbolizer);
	const char *warning = namer->next_warning(namer);
	if (part ? !warning || !strstr(warning, part) : warning != NULL)
		fail_msg("wanted the warning \"%s\", got \"%s\"", part ? part : "", warning ? warning : "");
	assert_null(namer->next_warning(namer));
}

/* The file offset at which objdump shows a symbol or a stub, such as "main" or "puts@plt". */
static inline uint64_t offset_of(const char *file, const char *label)
{
	const char *line = shell("objdump -dF %s | grep -m1 '<%s> .*:$'", file, label);
	return strtoull(strrchr(line, ' '), NULL, 16);
}

/* Of the function's three names, objdump knows only the first in the alphabet. */
static inline uint64_t outer_in(const char *file)
{
	return offset_of(file, "_internal");
}

/* Asserts that one of the first addresses from `start` on has these names. */
static inline void assert_names_near(struct subject *subject, uint64_t start, const char *wanted)
{
	for (uint64_t at = start; at < start + 96; at++)
		if (strcmp(names_at(subject, at), wanted) == 0)
			return;
	fail_msg("wanted \"%s\" near \"%s\"", wanted, names_at(subject, start));
}
