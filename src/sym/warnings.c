#include "sym/warnings.h"

void warnings_add(struct warnings *warnings, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, args);
	va_end(args);
	strpool_intern(&warnings->texts, text);
}

const char *warnings_next(struct warnings *warnings)
{
	return warnings->given < warnings->texts.strings.count
		       ? warnings->texts.strings.items[warnings->given++]
		       : NULL;
}

void warnings_free(struct warnings *warnings)
{
	strpool_free(&warnings->texts);
}
