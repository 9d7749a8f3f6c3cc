/* Made-up calls, and their lines. */
#pragma once

#include "syscall/print.h"

static inline void add_copy(struct buffer *series, enum copied_kind kind, uint64_t key, const void *data,
			    size_t size)
{
	buffer_put(series, &(struct copied){ key, size, kind }, sizeof(struct copied));
	buffer_put(series, data, size);
	buffer_put(series, (char[8]){ 0 }, -size & 7);
}

/* "ARGUMENTS = RESULT", or in JSON one object. */
static inline const char *print_call(struct buffer *line, const struct call *call,
				     const struct print_options *options)
{
	bool json = options->notation == NOTATION_JSON;
	line->size = 0;
	buffer_put(line, "{\"args\": {", json ? 10 : 0);
	call_print_entry(line, call, options);
	call_print_exit(line, call, options);
	buffer_put(line, json ? "}, " : " = ", 3);
	call_print_result(line, call, options);
	buffer_put(line, "}", json);
	return buffer_text(line);
}
