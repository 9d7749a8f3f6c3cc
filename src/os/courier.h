/* Sends what is in an outbox from a thread of its own, so that a slow server holds nothing up. A message is a
 * line with a query, and then the body. */
#pragma once

#include "os/http.h"
#include "os/outbox.h"

struct courier_settings {
	const char *url; /* Without a query. */
	struct http_settings http;
	struct outbox outbox;
	/* Told of each trouble once, until something else happens. Called from either thread. */
	void (*complain)(const char *text);
};

struct courier_totals {
	struct outbox_count sent, refused, dropped, waiting;
};

struct courier;

/* The settings must outlive it. Its thread inherits the caller's signal mask. */
struct error *courier_start(const struct courier_settings *settings, struct courier **out);
/* For a value in a query. The caller frees it. */
char *courier_escape(struct courier *courier, const char *text);
void courier_post(struct courier *courier, uint64_t date, uint64_t things, const char *query,
		  struct bytes body);
/* Waits until the outbox is empty, or for `patience` at most. */
void courier_flush(struct courier *courier, uint64_t patience);
/* Gives up on what is left, and frees the courier. */
struct courier_totals courier_finish(struct courier **owner);
void courier_drop(struct courier **owner);
