#include <math.h>
#include <signal.h>

#include "out/json.h"
#include "out/output.h"
#include "out/text.h"
#include "unit.h"

/* Runs a statement that writes to `out`, and compares what it wrote. */
#define ASSERT_WRITES(expected, ...)                                \
	do {                                                        \
		char written[512] = "";                             \
		FILE *out = fmemopen(written, sizeof written, "w"); \
		__VA_ARGS__;                                        \
		fclose(out);                                        \
		assert_string_equal(written, expected);             \
	} while (0)

/* U+202E, which turns the text after it round. */
static const char override[] = { (char)0xe2, (char)0x80, (char)0xae, 0 };

TEST(names_stay_text_in_a_terminal)
{
	ASSERT_WRITES("caf\u00e9 \u65e5", text_put(out, "caf\u00e9 \u65e5"));
	ASSERT_WRITES("\\x1b[2J\\x0a\\x7f", text_put(out, "\033[2J\n\177"));
	ASSERT_WRITES("\\xc2\\x9b\\xff\\xc0\\xaf\\xe6\\x97", text_put(out, "\xc2\x9b\xff\xc0\xaf\xe6\x97"));
	ASSERT_WRITES("\\xed\\xa0\\x80", text_put(out, "\xed\xa0\x80"));
	ASSERT_WRITES("\\xe2\\x80\\xae", text_put(out, override));
}

TEST(width_counts_columns)
{
	assert_int_equal(text_width("\u65e5\u672c"), 4);
	assert_int_equal(text_width("e\u0301"), 1);
	assert_int_equal(text_width("a\n"), 5);
	ASSERT_WRITES("abcdef", assert_int_equal(text_put_within(out, "abcdef", 6), 6));
	ASSERT_WRITES("ab...", assert_int_equal(text_put_within(out, "abcdef", 5), 5));
	ASSERT_WRITES("\u65e5...", assert_int_equal(text_put_within(out, "\u65e5\u672c\u65e5\u672c", 6), 5));
	ASSERT_WRITES("..", text_put_within(out, "abcdef", 2));
}

TEST(escaping_any_bytes_keeps_the_width_and_is_final)
{
	for (int round = 0; round < 20000; round++) {
		char name[8] = "";
		for (size_t i = 0; i + 1 < sizeof name; i++)
			name[i] = (char)(1 + random_below(255));
		SCOPED(buffer_free) struct buffer escaped = { 0 };
		text_escape(&escaped, name);
		assert_int_equal(text_width(buffer_text(&escaped)), text_width(name));
		ASSERT_WRITES(buffer_text(&escaped), text_put(out, buffer_text(&escaped)));
	}
}

TEST(wrapping_breaks_at_spaces_only)
{
	ASSERT_WRITES("one two three four 20\n  next\n", text_wrap(out, "one two three four 20 next", 2, 23));
	ASSERT_WRITES("a\n  /a/path/longer/than/the/line\n  b\n",
		      text_wrap(out, "a /a/path/longer/than/the/line  b", 2, 23));
	ASSERT_WRITES("\n", text_wrap(out, "", 2, 0));
}

TEST(figures_are_short_and_round_into_the_next_unit)
{
	assert_string_equal(figure_count(0).text, "0");
	assert_string_equal(figure_count(999).text, "999");
	assert_string_equal(figure_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(figure_bytes(1).text, "1 byte");
	assert_string_equal(figure_bytes(1023).text, "1023 bytes");
	assert_string_equal(figure_bytes(4096).text, "4 KiB");
	assert_string_equal(figure_bytes(3 << 19).text, "1.5 MiB");
	assert_string_equal(figure_bytes((1 << 20) - 1).text, "1.0 MiB");
	assert_string_equal(figure_bytes(2ULL << 30).text, "2 GiB");
	assert_string_equal(figure_duration(3100).text, "3.1 us");
	assert_string_equal(figure_duration(999900).text, "1.0 ms");
	assert_string_equal(figure_duration(140000000).text, "140 ms");
	assert_string_equal(figure_duration(999900000).text, "1.00 s");
}

TEST(shell_words_are_quoted_where_needed)
{
	static const char *const cases[][2] = {
		{ "./a-b_c.d", "./a-b_c.d" }, { "", "''" }, { "a b", "'a b'" }, { "it's $x", "'it'\\''s $x'" }
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(buffer_free) struct buffer word = { 0 };
		text_shell_word(&word, cases[i][0]);
		assert_string_equal(buffer_text(&word), cases[i][1]);
	}
}

static void write_document(struct json *json)
{
	json_object(json, NULL);
	json_array(json, "all");
	json_uint(json, NULL, UINT64_MAX);
	json_int(json, NULL, -1);
	json_number(json, NULL, 2);
	json_number(json, NULL, 0.125);
	json_number(json, NULL, NAN);
	json_object(json, NULL);
	json_object_end(json);
	json_array_end(json);
	json_bool(json, "ok", true);
	json_string(json, "none", NULL);
	json_object_end(json);
	json_array(json, NULL);
	json_array_end(json);
}

TEST(json_puts_each_top_level_value_on_a_line)
{
	ASSERT_WRITES("{\"all\": [18446744073709551615, -1, 2.0, 0.125, null, {}], \"ok\": true, \"none\": "
		      "null}\n[]\n",
		      write_document(&(struct json){ .out = out }));
}

TEST(json_survives_hostile_names)
{
	ASSERT_WRITES("\"\\\"\": \"\\\\\\n\\u001b\\\\xff\u00e9\"",
		      json_string(&(struct json){ .out = out }, "\"", "\\\n\033\xff\u00e9"));
}

TEST(a_full_disk_is_an_error_but_a_closed_pipe_is_not)
{
	struct output out;
	assert_error(output_open(&out, "/no/such/folder/file", stdout), "cannot write /no/such/folder/file");
	assert_ok(output_open(&out, "/dev/full", stdout));
	assert_false(out.fancy);
	fputs("text", out.file);
	assert_error(output_close(&out), "No space left");

	int ends[2];
	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	signal(SIGPIPE, SIG_IGN);
	SCOPED(stream_drop) FILE *stream = fdopen(ends[1], "w");
	assert_ok(output_open(&out, NULL, stream));
	fputs("text", out.file);
	assert_ok(output_close(&out));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_stay_text_in_a_terminal),
		cmocka_unit_test(width_counts_columns),
		cmocka_unit_test(escaping_any_bytes_keeps_the_width_and_is_final),
		cmocka_unit_test(wrapping_breaks_at_spaces_only),
		cmocka_unit_test(figures_are_short_and_round_into_the_next_unit),
		cmocka_unit_test(shell_words_are_quoted_where_needed),
		cmocka_unit_test(json_puts_each_top_level_value_on_a_line),
		cmocka_unit_test(json_survives_hostile_names),
		cmocka_unit_test(a_full_disk_is_an_error_but_a_closed_pipe_is_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
