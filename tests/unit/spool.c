/* The queue between a thread that must not wait and one that may be slow. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <sched.h>

#include "base/clock.h"
#include "os/spool.h"

enum {
	STREAM_BYTES = 1 << 20
};

static bool write_text(struct spool *spool, const char *text)
{
	return spool_write(spool, (struct bytes){ (const uint8_t *)text, strlen(text) });
}

static void a_full_spool_refuses_and_then_recovers(void **state)
{
	(void)state;
	SCOPED(spool_drop) struct spool *spool = spool_new(4, 6);
	SCOPED(buffer_free) struct buffer read = { 0 };
	assert_true(write_text(spool, "abc"));
	assert_true(write_text(spool, "defg"));
	assert_true(write_text(spool, "h")); /* It would fit in memory, but must not overtake the file. */
	assert_false(write_text(spool, "XX"));
	assert_null(spool_read(spool, &read, 100));
	assert_null(spool_read(spool, &read, 100));
	assert_true(write_text(spool, "ijkl"));
	spool_close(spool);
	while (spool_await(spool, 0))
		assert_null(spool_read(spool, &read, 100));
	assert_string_equal(buffer_text(&read), "abcdefghijkl");
}

static uint8_t byte_at(size_t position)
{
	return position * 2654435761U >> 13;
}

static void *write_stream(void *spool)
{
	uint8_t chunk[997];
	for (size_t at = 0, size; at < STREAM_BYTES; at += size) {
		size = MIN(at % sizeof chunk + 1, STREAM_BYTES - at);
		for (size_t i = 0; i < size; i++)
			chunk[i] = byte_at(at + i);
		while (!spool_write(spool, (struct bytes){ chunk, size }))
			sched_yield();
	}
	spool_close(spool);
	return NULL;
}

static void bytes_keep_their_order_between_threads(void **state)
{
	(void)state;
	SCOPED(spool_drop) struct spool *spool = spool_new(5000, 200000);
	SCOPED(buffer_free) struct buffer read = { 0 };
	pthread_t writer;
	assert_int_equal(pthread_create(&writer, NULL, write_stream, spool), 0);
	while (spool_await(spool, SECOND))
		assert_null(spool_read(spool, &read, 3001));
	pthread_join(writer, NULL);
	assert_int_equal(read.size, STREAM_BYTES);
	for (size_t i = 0; i < read.size; i++)
		assert_int_equal(read.data[i], byte_at(i));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_spool_refuses_and_then_recovers),
		cmocka_unit_test(bytes_keep_their_order_between_threads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
