#include "os/courier.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
	HTTP_TIMEOUT = 408,
	HTTP_TOO_MANY = 429
};

static const uint64_t first_delay = 500 * MILLISECOND, longest_delay = 60 * SECOND;

struct courier {
	const struct courier_settings *settings;
	struct http *http;
	pthread_t thread;
	atomic_bool stopping;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool idle; /* The outbox was empty, and nothing has been posted since. */
	struct courier_totals totals;
	char *complaint; /* The latest. */
};

static void add_message(struct outbox_count *count, const struct outbox_message *message)
{
	count->messages++;
	count->things += message->things;
}

/* Takes over `text`, which may be NULL. */
static void complain(struct courier *courier, char *text)
{
	if (text && (!courier->complaint || strcmp(text, courier->complaint) != 0))
		courier->settings->complain(text);
	free(courier->complaint);
	courier->complaint = text;
}

static void wait_until(struct courier *courier, uint64_t time)
{
	struct timespec deadline = { (time_t)(time / SECOND), (long)(time % SECOND) };
	pthread_cond_clockwait(&courier->changed, &courier->lock, CLOCK_MONOTONIC, &deadline);
}

static struct http_reply send_message(struct courier *courier, const struct outbox_message *message)
{
	struct bytes bytes = buffer_bytes(&message->bytes);
	const uint8_t *end = bytes.size ? memchr(bytes.data, '\n', bytes.size) : NULL;
	if (!end)
		return (struct http_reply){ .status = -1 };
	size_t length = end - bytes.data;
	SCOPED(memory_drop) char *url = xasprintf("%s?%.*s", courier->settings->url, (int)length, bytes.data);
	return http_post(courier->http, url, (struct bytes){ end + 1, bytes.size - length - 1 });
}

/* Returns whether the message is done with. */
static bool settle(struct courier *courier, const struct outbox_message *message,
		   const struct http_reply *reply)
{
	long status = reply->status;
	bool accepted = status / 100 == 2;
	bool again = !status || status == HTTP_TIMEOUT || status == HTTP_TOO_MANY || status / 100 == 5;
	if (!again)
		add_message(accepted     ? &courier->totals.sent
			    : status < 0 ? &courier->totals.dropped
					 : &courier->totals.refused,
			    message);
	if (accepted)
		complain(courier, NULL);
	else if (status < 0)
		complain(courier, xstrdup("a file in the spool is damaged, and was dropped"));
	else if (status)
		complain(courier,
			 xasprintf("the server answered %ld%s%s; %s", status, *reply->text ? ": " : "",
				   reply->text, again ? "trying again" : "that profile is dropped"));
	else if (!courier->stopping)
		complain(courier, xasprintf("the server does not answer: %s; trying again", reply->text));
	return !again;
}

/* Machines that failed together should not all come back together. */
static void back_off(struct courier *courier, uint64_t *delay, uint64_t asked)
{
	*delay = MIN(*delay ? 2 * *delay : first_delay, longest_delay);
	uint64_t until =
		clock_now() + MAX(*delay / 2 + clock_now() % (*delay / 2), MIN(asked, 10 * longest_delay));
	while (!courier->stopping && clock_now() < until)
		wait_until(courier, until);
}

static void *deliver(void *argument)
{
	struct courier *courier = argument;
	const struct outbox *outbox = &courier->settings->outbox;
	uint64_t delay = 0;
	pthread_mutex_lock(&courier->lock);
	while (!courier->stopping) {
		struct outbox_message message;
		if (!outbox_take(outbox, &message)) {
			courier->idle = true;
			pthread_cond_broadcast(&courier->changed);
			pthread_cond_wait(&courier->changed, &courier->lock);
			continue;
		}
		pthread_mutex_unlock(&courier->lock);
		struct http_reply reply = send_message(courier, &message);
		pthread_mutex_lock(&courier->lock);
		bool done = settle(courier, &message, &reply);
		outbox_release(outbox, &message, done);
		if (done)
			delay = 0;
		else
			back_off(courier, &delay, reply.retry_after);
	}
	pthread_mutex_unlock(&courier->lock);
	return NULL;
}

static bool is_stopping(void *context)
{
	return ((struct courier *)context)->stopping;
}

struct error *courier_start(const struct courier_settings *settings, struct courier **out)
{
	SCOPED(memory_drop) struct courier *courier = NEW(struct courier);
	*courier = (struct courier){ settings, .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
	struct http_settings http = settings->http;
	http.gives_up = is_stopping;
	http.context = courier;
	TRY(http_open(&http, &courier->http));
	int code = pthread_create(&courier->thread, NULL, deliver, courier);
	if (code) {
		http_drop(&courier->http);
		return error_errno(code, "cannot start a thread");
	}
	*out = TAKE(courier);
	return NULL;
}

char *courier_escape(struct courier *courier, const char *text)
{
	return http_escape(courier->http, text);
}

void courier_post(struct courier *courier, uint64_t date, uint64_t things, const char *query,
		  struct bytes body)
{
	SCOPED(buffer_free) struct buffer message = { 0 };
	buffer_printf(&message, "%s\n", query);
	buffer_put(&message, body.data, body.size);

	pthread_mutex_lock(&courier->lock);
	struct outbox_count *dropped = &courier->totals.dropped;
	uint64_t before = dropped->messages;
	SCOPED(error_drop)
	struct error *err =
		outbox_put(&courier->settings->outbox, date, things, buffer_bytes(&message), dropped);
	if (dropped->messages > before) {
		SCOPED(memory_drop)
		char *text = xasprintf("%s; profiles dropped so far: %llu",
				       err ? err->message : "the spool is full",
				       (unsigned long long)dropped->messages);
		courier->settings->complain(text);
	}
	courier->idle = false;
	pthread_cond_broadcast(&courier->changed);
	pthread_mutex_unlock(&courier->lock);
}

void courier_flush(struct courier *courier, uint64_t patience)
{
	uint64_t deadline = clock_now() + patience;
	pthread_mutex_lock(&courier->lock);
	while (!courier->idle && clock_now() < deadline)
		wait_until(courier, deadline);
	pthread_mutex_unlock(&courier->lock);
}

struct courier_totals courier_finish(struct courier **owner)
{
	SCOPED(memory_drop) struct courier *courier = TAKE(*owner);
	pthread_mutex_lock(&courier->lock);
	courier->stopping = true;
	pthread_cond_broadcast(&courier->changed);
	pthread_mutex_unlock(&courier->lock);
	pthread_join(courier->thread, NULL);
	http_drop(&courier->http);
	free(courier->complaint);
	courier->totals.waiting = outbox_count(&courier->settings->outbox);
	return courier->totals;
}

void courier_drop(struct courier **owner)
{
	if (*owner)
		courier_finish(owner);
}
