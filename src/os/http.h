/* POST requests, through libcurl, which is loaded when it is first needed. */
#pragma once

#include "base/cursor.h"

struct http_settings {
	const char *user, *password; /* Or NULL. */
	const char *token;           /* For "Authorization: Bearer", or NULL. */
	const char *header;          /* One more, or NULL. */
	const char *authority;       /* A file of trusted certificates, or NULL for the system's. */
	/* Asked about once a second during a request. */
	bool (*gives_up)(void *context);
	void *context;
};

struct http_reply {
	long status;          /* 0 if there was no answer. */
	uint64_t retry_after; /* Nanoseconds, or 0. */
	char text[256];       /* The first line of the answer, or why there was none. */
};

struct http;

struct error *http_open(const struct http_settings *settings, struct http **out);
void http_drop(struct http **owner);
/* Follows no redirection, which could take the credentials elsewhere. */
struct http_reply http_post(struct http *http, const char *url, struct bytes body);
/* For a value in a query. The caller frees it. */
char *http_escape(struct http *http, const char *text);
