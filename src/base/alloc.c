#include "base/alloc.h"

#include <string.h>

void out_of_memory(void)
{
	fputs("sonde: out of memory\n", stderr);
	_exit(1);
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;
	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}
