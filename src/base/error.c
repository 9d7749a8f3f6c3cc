#include "base/error.h"

#include <string.h>

#include "base/alloc.h"

static struct error *error_from(struct error value)
{
	struct error *err = NEW(struct error);
	*err = value;
	return err;
}

struct error *error_new(const char *format, ...)
{
	return error_from((struct error){ .message = FORMATTED(format) });
}

struct error *error_errno(int code, const char *format, ...)
{
	SCOPED(memory_drop) char *what = FORMATTED(format);
	return error_from(
		(struct error){ .message = xasprintf("%s: %s", what, strerror(code)), .code = code });
}

struct error *error_usage(const char *format, ...)
{
	return error_from((struct error){ .message = FORMATTED(format), .usage = true });
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	char *hint = FORMATTED(format);
	free(err->hint);
	err->hint = hint;
	return err;
}

struct error *error_context(struct error *err, const char *format, ...)
{
	SCOPED(memory_drop) char *context = FORMATTED(format);
	SCOPED(memory_drop) char *message = err->message;
	err->message = xasprintf("%s: %s", context, message);
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err->excerpt);
	free(err);
}
