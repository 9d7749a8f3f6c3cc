#include "os/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
	CONNECT_SECONDS = 10,
	REQUEST_SECONDS = 60
};

// clang-format off
#define FUNCTIONS(X)                                                                                      \
	X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_setopt) X(curl_easy_perform) X(curl_easy_getinfo) \
	X(curl_easy_escape) X(curl_easy_strerror) X(curl_free) X(curl_slist_append) X(curl_slist_free_all)
// clang-format on
#undef curl_easy_setopt
#undef curl_easy_getinfo

struct http {
#define DECLARE(name) typeof(name) *name;
	FUNCTIONS(DECLARE)
	CURL *curl;
	struct curl_slist *headers;
	struct http_settings settings;
	struct http_reply reply;
	char failure[CURL_ERROR_SIZE];
};

#define SET(http, option, value) (http)->curl_easy_setopt((http)->curl, CURLOPT_##option, value)

static size_t keep_start(const char *data, size_t size, size_t count, void *context)
{
	struct http_reply *reply = context;
	if (!*reply->text)
		snprintf(reply->text, sizeof reply->text, "%.*s", (int)MIN(size * count, sizeof reply->text),
			 data);
	return size * count;
}

static int check_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
			  curl_off_t sent)
{
	(void)to_get, (void)got, (void)to_send, (void)sent;
	const struct http_settings *settings = context;
	return settings->gives_up(settings->context);
}

static void configure(struct http *http)
{
	const struct http_settings *settings = &http->settings;
	const char *headers[] = { "Content-Type: application/octet-stream", "Expect:", settings->header };
	for (size_t i = 0; i < COUNT_OF(headers) && headers[i]; i++)
		http->headers = http->curl_slist_append(http->headers, headers[i]);
	SET(http, HTTPHEADER, http->headers);
	SET(http, USERAGENT, "sonde/" SONDE_VERSION);
	SET(http, NOSIGNAL, 1L);
	SET(http, CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	SET(http, TIMEOUT, (long)REQUEST_SECONDS);
	SET(http, ERRORBUFFER, http->failure);
	SET(http, WRITEFUNCTION, keep_start);
	SET(http, WRITEDATA, &http->reply);
	SET(http, NOPROGRESS, 0L);
	SET(http, XFERINFOFUNCTION, check_progress);
	SET(http, XFERINFODATA, settings);
	SET(http, HTTPAUTH, settings->token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
	SET(http, XOAUTH2_BEARER, settings->token);
	SET(http, USERNAME, settings->user);
	SET(http, PASSWORD, settings->password);
	if (settings->authority)
		SET(http, CAINFO, settings->authority);
}

struct error *http_open(const struct http_settings *settings, struct http **out)
{
	SCOPED(http_drop) struct http *http = NEW(struct http);
	void *library = dlopen("libcurl.so.4", RTLD_LAZY);
	bool whole = library;
#define LOAD(name) whole = whole && (http->name = dlsym(library, #name));
	FUNCTIONS(LOAD)
	if (!whole || !(http->curl = http->curl_easy_init()))
		return error_hint(error_new("cannot load libcurl: %s", dlerror() ?: "it does not start"),
				  "install libcurl4");
	http->settings = *settings;
	configure(http);
	*out = TAKE(http);
	return NULL;
}

void http_drop(struct http **owner)
{
	struct http *http = TAKE(*owner);
	if (http && http->curl) {
		http->curl_easy_cleanup(http->curl);
		http->curl_slist_free_all(http->headers);
	}
	free(http);
}

struct http_reply http_post(struct http *http, const char *url, struct bytes body)
{
	struct http_reply *reply = &http->reply;
	*reply = (struct http_reply){ 0 };
	SET(http, URL, url);
	SET(http, POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
	SET(http, POSTFIELDS, body.data);
	CURLcode result = http->curl_easy_perform(http->curl);
	curl_off_t seconds = 0;
	http->curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &reply->status);
	http->curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &seconds);
	reply->retry_after = (uint64_t)MIN(MAX(seconds, 0), INT32_MAX) * SECOND;
	if (result != CURLE_OK && !reply->status)
		snprintf(reply->text, sizeof reply->text, "%s",
			 *http->failure ? http->failure : http->curl_easy_strerror(result));
	reply->text[strcspn(reply->text, "\r\n")] = 0;
	return *reply;
}

char *http_escape(struct http *http, const char *text)
{
	char *escaped = http->curl_easy_escape(http->curl, text, 0), *copy = xstrdup(escaped);
	http->curl_free(escaped);
	return copy;
}
