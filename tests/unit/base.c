#include <errno.h>

#include "base/bisect.h"
#include "base/buffer.h"
#include "base/strpool.h"
#include "unit.h"

TEST(bisecting_finds_every_boundary)
{
	for (size_t count = 0; count < 20; count++)
		for (size_t boundary = 0; boundary <= count + 1; boundary++)
			assert_int_equal(BISECT(i, count, i < boundary), MIN(boundary, count));
}

TEST(a_map_behaves_like_an_array)
{
	enum {
		KEYS = 300
	};
	uint64_t values[KEYS] = { 0 };
	SCOPED(map_free) struct map map = MAP_OF(uint16_t, uint64_t);
	for (uint64_t round = 1; round < 100000; round++) {
		uint16_t key = random_below(KEYS);
		uint64_t *found = map_find(&map, &key);
		assert_int_equal(found ? *found : 0, values[key]);
		/* The map fills and drains in turn. */
		if (random_below(10) < (round / 5000 % 2 ? 9 : 2)) {
			map_remove(&map, &key);
			values[key] = 0;
			continue;
		}
		bool fresh;
		uint64_t *value = map_put(&map, &key, &fresh);
		assert_int_equal(fresh, !values[key]);
		assert_int_equal(*value, values[key]);
		*value = values[key] = round;
	}
	MAP_EACH(uint64_t, value, &map) {
		uint16_t key = *(const uint16_t *)map_key_of(&map, value);
		assert_int_equal(*value, values[key]);
		values[key] = 0;
	}
	assert_memory_equal(values, (uint64_t[KEYS]){ 0 }, sizeof values);
}

TEST(a_map_keeps_its_order_and_can_be_used_after_freeing)
{
	SCOPED(map_free) struct map map = MAP_OF(int, int);
	for (int use = 0; use < 2; use++) {
		assert_null(map_next(&map, NULL));
		for (int i = 0; i < 100; i++)
			*(int *)map_put(&map, &(int){ i * 7919 % 101 }, NULL) = i;
		int expected = 0;
		MAP_EACH(int, value, &map)
			assert_int_equal(*value, expected++);
		assert_int_equal(expected, 100);
		map_free(&map);
	}
}

TEST(a_cursor_stays_failed_at_the_first_bad_read)
{
	struct cursor c = cursor_over((struct bytes){ (const uint8_t *)"\1\2ab\0cd", 7 });
	assert_int_equal(cursor_u16(&c), 0x201);
	assert_string_equal(cursor_string(&c), "ab");
	assert_ok(cursor_check(&c, "input"));
	assert_string_equal(cursor_string(&c), "");
	cursor_seek(&c, 0);
	assert_int_equal(cursor_u8(&c), 0);
	assert_error(cursor_check(&c, "input"), "input is cut or damaged at byte 5");
}

TEST(a_cursor_refuses_what_overflows)
{
	uint8_t bytes[16];
	const struct cursor start =
		cursor_over((struct bytes){ memset(bytes, 0x80, sizeof bytes), sizeof bytes });
	struct cursor array = start, number = start, seek = start;
	assert_int_equal(cursor_array(&array, (1ULL << 61) + 1, 8).size, 0);
	assert_int_equal(cursor_uleb(&number), 0);
	cursor_seek(&seek, sizeof bytes + 1);
	assert_true(array.failed && number.failed && seek.failed);
}

TEST(leb128_round_trips_at_every_width)
{
	SCOPED(buffer_free) struct buffer buffer = { 0 };
	buffer_uleb(&buffer, 300);
	buffer_sleb(&buffer, -129);
	assert_memory_equal(buffer.data, "\xac\x02\xff\x7e", 4);
	for (unsigned i = 0; i < 64 * 3; i++) {
		uint64_t value = (1ULL << i / 3) + i % 3 - 1;
		buffer.size = 0;
		buffer_uleb(&buffer, value);
		buffer_uleb(&buffer, ~value);
		buffer_sleb(&buffer, (int64_t)value);
		buffer_sleb(&buffer, (int64_t)~value);
		struct cursor c = cursor_over(buffer_bytes(&buffer));
		assert_int_equal(cursor_uleb(&c), value);
		assert_int_equal(cursor_uleb(&c), ~value);
		assert_int_equal(cursor_sleb(&c), value);
		assert_int_equal(cursor_sleb(&c), ~value);
		assert_true(!c.failed && !cursor_left(&c));
	}
}

TEST(a_buffer_builds_text)
{
	SCOPED(buffer_free) struct buffer buffer = { 0 };
	assert_string_equal(buffer_text(&buffer), "");
	buffer_printf(&buffer, "%300d", 1);
	buffer_put(&buffer, "23", 2);
	assert_string_equal(buffer_text(&buffer) + 299, "123");
	assert_int_equal(buffer.size, 302);
}

TEST(equal_texts_are_one_string)
{
	SCOPED(strpool_free) struct strpool pool = { 0 };
	const char *first = strpool_intern(&pool, "0");
	for (unsigned i = 0; i < 20000; i++) {
		char text[16];
		snprintf(text, sizeof text, "%u", i % 10000);
		assert_int_equal(strpool_number(&pool, text, sizeof text), i % 10000);
	}
	assert_int_equal(strpool_number(&pool, "1234", 2), 12);
	assert_ptr_equal(strpool_intern(&pool, "0"), first);
	assert_string_equal(strpool_intern(&pool, ""), "");
	assert_null(strpool_intern(&pool, NULL));
}

TEST(arena_memory_is_zeroed_aligned_and_separate)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *text = arena_printf(&arena, "%s-%d", "kept", 7);
	for (int i = 0; i < 2000; i++) {
		size_t size = random_below(i % 100 ? 100 : 100000);
		uint8_t *memory = arena_alloc(&arena, size);
		assert_int_equal((uintptr_t)memory % 8, 0);
		assert_null(memchr(memory, 0xff, size));
		memset(memory, 0xff, size);
	}
	assert_string_equal(text, "kept-7");
	assert_string_equal(arena_strndup(&arena, "12345678more", 8), "12345678");
}

TEST(an_error_gathers_its_cause_context_and_hint)
{
	SCOPED(error_drop) struct error *err = error_errno(ENOENT, "cannot open %s", "a");
	err = error_hint(error_context(err, "step %d", 2), "try %s", "b");
	assert_string_equal(err->message, "step 2: cannot open a: No such file or directory");
	assert_string_equal(err->hint, "try b");
	assert_int_equal(err->code, ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bisecting_finds_every_boundary),
		cmocka_unit_test(a_map_behaves_like_an_array),
		cmocka_unit_test(a_map_keeps_its_order_and_can_be_used_after_freeing),
		cmocka_unit_test(a_cursor_stays_failed_at_the_first_bad_read),
		cmocka_unit_test(a_cursor_refuses_what_overflows),
		cmocka_unit_test(leb128_round_trips_at_every_width),
		cmocka_unit_test(a_buffer_builds_text),
		cmocka_unit_test(equal_texts_are_one_string),
		cmocka_unit_test(arena_memory_is_zeroed_aligned_and_separate),
		cmocka_unit_test(an_error_gathers_its_cause_context_and_hint),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
