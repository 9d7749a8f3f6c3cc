#include "cmd/push_settings.h"

#include <errno.h>
#include <inttypes.h>

#include "base/map.h"
#include "os/cache.h"
#include "os/proc.h"
#include "out/output.h"
#include "out/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"

/* Pyroscope's defaults. Of its 30 labels, it and sonde add up to 10. */
enum {
	LABELS_MAX = 20,
	LABEL_NAME_MAX = 1024,
	LABEL_VALUE_MAX = 2048,
};

static bool is_plain(const char *text)
{
	for (size_t length; *text; text += length)
		if (!(length = text_printable(text)))
			return false;
	return true;
}

static struct error *choose_url(const char *url, struct destination *d)
{
	if (!text_starts(url, "http://") && !text_starts(url, "https://"))
		return error_usage("--url must begin with http:// or https://");
	const char *host = strchr(url, '/') + 2;
	if (memchr(host, '@', strcspn(host, "/")))
		return error_hint(error_usage("--url must not hold credentials, which other users could see"),
				  "use --credentials FILE, or SONDE_PUSH_USER and SONDE_PUSH_PASSWORD");
	if (!*host || *host == '/' || strpbrk(url, "?# ") || !is_plain(url))
		return error_usage("--url needs a host, and takes no query or spaces");
	size_t length = strlen(url), path = strlen("/ingest");
	while (url[length - 1] == '/')
		length--;
	if (url + length - path > host && text_starts(url + length - path, "/ingest"))
		length -= path;
	d->courier.url = arena_printf(&d->arena, "%.*s/ingest", (int)length, url);
	return NULL;
}

static struct error *check_label(const char *label)
{
	size_t length = strspn(label, LETTERS DIGITS ".");
	if (!strspn(label, LETTERS) || label[length] != '=' || text_starts(label, "__") ||
	    length > LABEL_NAME_MAX)
		return error_usage("a label is NAME=VALUE, with letters, digits, dots and underscores in its "
				   "name: not '%s'",
				   label);
	const char *value = label + length + 1;
	if (!*value || strpbrk(value, "{},=") || !is_plain(value) || strlen(value) > LABEL_VALUE_MAX)
		return error_usage("the value in '%.80s' must have 1 to %d bytes, and none of { } , =", label,
				   LABEL_VALUE_MAX);
	return NULL;
}

static struct error *name_series(const struct destination_args *args, struct destination *d)
{
	const char *service = args->service;
	if (!*service || service[strspn(service, LETTERS DIGITS "./-")] || strlen(service) > LABEL_VALUE_MAX)
		return error_usage("--service takes letters, digits and _ . / -");
	if (args->labels.count > LABELS_MAX)
		return error_usage("at most %d labels fit", LABELS_MAX);
	SCOPED(buffer_free) struct buffer labels = { 0 };
	VEC_EACH(label, &args->labels) {
		TRY(check_label(*label));
		for (const char **earlier = args->labels.items; earlier < label; earlier++)
			if (strncmp(*earlier, *label, strcspn(*label, "=") + 1) == 0)
				return error_usage("the label of '%s' is given twice", *label);
		buffer_printf(&labels, "%s%s", labels.size ? "," : "", *label);
	}
	d->series = arena_printf(&d->arena, "%s{%s}", service, buffer_text(&labels));
	return NULL;
}

static const char *take_variable(struct destination *d, const char *name)
{
	const char *value = getenv(name);
	value = value && *value ? arena_printf(&d->arena, "%s", value) : NULL;
	unsetenv(name);
	return value;
}

/* One line: USER:PASSWORD, a token, or "Bearer " and a token. */
static struct error *read_credentials(const char *path, struct destination *d)
{
	SCOPED(buffer_free) struct buffer contents = { 0 };
	TRY(file_read(&contents, "%s", path));
	char *line = arena_printf(&d->arena, "%s", buffer_text(&contents));
	line = text_trim(line + text_mark_length(line));
	if (!*line || !is_plain(line) || strlen(buffer_text(&contents)) < contents.size)
		return error_new("%s must have one line of UTF-8: USER:PASSWORD, or a token", path);
	struct http_settings *http = &d->courier.http;
	char *colon = strchr(line, ':');
	*http = (struct http_settings){ 0 };
	if (text_starts(line, "Bearer ") || !colon) {
		http->token = text_trim(line + (text_starts(line, "Bearer ") ? strlen("Bearer ") : 0));
	} else {
		*colon = 0;
		http->user = line;
		http->password = colon + 1;
	}
	return NULL;
}

static struct error *choose_credentials(const struct destination_args *args, struct destination *d)
{
	struct http_settings *http = &d->courier.http;
	http->user = take_variable(d, "SONDE_PUSH_USER");
	http->password = take_variable(d, "SONDE_PUSH_PASSWORD");
	http->token = take_variable(d, "SONDE_PUSH_TOKEN");
	if (args->credentials)
		TRY(read_credentials(args->credentials, d));
	if (!http->user != !http->password || (http->user && http->token))
		return error_usage(
			"set SONDE_PUSH_USER and SONDE_PUSH_PASSWORD together, or else SONDE_PUSH_TOKEN");
	if ((http->token && !is_plain(http->token)) || (args->tenant && !is_plain(args->tenant)))
		return error_usage("the token or the tenant has a line break or another control character");
	if (args->authority && access(args->authority, R_OK) != 0)
		return error_errno(errno, "cannot read %s", args->authority);
	http->authority = args->authority;
	http->header = args->tenant ? arena_printf(&d->arena, "X-Scope-OrgID: %s", args->tenant) : NULL;

	const char *url = d->courier.url;
	bool private = !text_starts(url, "http://") || text_starts(url, "http://127.") ||
		       text_starts(url, "http://localhost:") || text_starts(url, "http://[::1]");
	if ((http->user || http->token) && !private)
		notice("the credentials travel unencrypted; use https://");
	return NULL;
}

/* Each server and tenant has a folder of its own, so that nothing is ever sent to another. */
static struct error *open_spool(const struct destination_args *args, struct destination *d)
{
	const char *identity =
		arena_printf(&d->arena, "%s %s", d->courier.url, args->tenant ? args->tenant : "");
	const char *name =
		arena_printf(&d->arena, "push-%016" PRIx64, hash_bytes(identity, strlen(identity)));
	struct outbox *outbox = &d->courier.outbox;
	outbox->bytes_max = (uint64_t)(MIN(args->spool_megabytes, UINT32_MAX) * (1 << 20));
	outbox->folder = args->spool ? cache_folder_open_in(args->spool, name) : cache_folder_open(name);
	if (outbox->folder >= 0)
		return NULL;
	return error_hint(error_new("cannot make a private folder for the spool in %s",
				    args->spool ? args->spool : "the cache"),
			  "name a folder that belongs to this user with --spool");
}

static void complain(const char *text)
{
	notice("%s", text);
}

struct error *destination_open(const struct destination_args *args, struct destination *destination)
{
	destination->courier.complain = complain;
	if (!args->url || !args->service)
		return error_usage("--url and --service are needed");
	TRY(choose_url(args->url, destination));
	TRY(name_series(args, destination));
	TRY(choose_credentials(args, destination));
	return open_spool(args, destination);
}

void destination_close(struct destination *destination)
{
	fd_drop(&destination->courier.outbox.folder);
	arena_free(&destination->arena);
}
