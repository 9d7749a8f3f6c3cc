#include "cmd/translating.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "os/writable.h"

static struct error *expand_variable(const char *pattern, const char **at, struct buffer *name)
{
	const char *end = strchr(*at, '}');
	if (**at != '{' || !end)
		return error_usage("%%q in '%s' needs the name of a variable: %%q{NAME}", pattern);
	SCOPED(memory_drop) char *variable = xasprintf("%.*s", (int)(end - *at - 1), *at + 1);
	const char *value = getenv(variable);
	if (!value)
		return error_usage("'%s' needs the variable %s, which is not set", pattern, variable);
	buffer_printf(name, "%s", value);
	*at = end + 1;
	return NULL;
}

static struct error *expand(const char *pattern, struct buffer *name)
{
	for (const char *at = pattern; *at;) {
		bool escaped = *at == '%';
		char letter = at[escaped];
		at += letter ? 1 + escaped : 1;
		if (!escaped || letter == '%')
			buffer_put(name, &letter, 1);
		else if (letter == 'p')
			buffer_printf(name, "%d", getpid());
		else if (letter == 'q')
			TRY(expand_variable(pattern, &at, name));
		else
			return error_usage("in the file name '%s', only p, q{NAME} or %% may follow %%",
					   pattern);
	}
	return NULL;
}

struct error *file_pattern_expand(const char *pattern, char **name)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct error *err = expand(pattern, &text);
	*name = xstrdup(buffer_text(&text));
	return err;
}

struct error *translating_run(const struct translating_args *args, const struct dbt_tool *tool,
			      char **command, int channel)
{
	struct dbt_spec spec = { tool, command, args->trace_children, STDERR_FILENO, channel };
	if (args->log_file && !dbt_is_resuming()) {
		SCOPED(memory_drop) char *name = NULL;
		TRY(file_pattern_expand(args->log_file, &name));
		TRY(writable_open(name, O_TRUNC | O_APPEND, &spec.log));
	}
	return dbt_run(&spec);
}
