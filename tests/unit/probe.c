/* The syntax of probes, their filters, and the printing of records. */
#include "probe/filter.h"
#include "probe/hits.h"
#include "probe/spec.h"
#include "unit.h"

static const char format[] = "name: lend\nID: 7\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			     "\tfield:int days;\toffset:4;\tsize:4;\tsigned:1;\n"
			     "\tfield:__data_loc char[] title;\toffset:8;\tsize:4;\tsigned:0;\n"
			     "\tfield:u8 marks[2];\toffset:12;\tsize:2;\tsigned:0;\n"
			     "\tfield:void * site;\toffset:16;\tsize:8;\tsigned:0;\n\n"
			     "print fmt: \"days=%d title=%s %s at %pS\", REC->days, __get_str(title), "
			     "__print_flags(REC->days & 3, \"|\", { 1, \"A\" }, { 2, \"B\" }), REC->site\n";

static const struct __attribute__((packed)) {
	uint32_t type;
	int32_t days;
	uint16_t title_at, title_size;
	uint8_t marks[4];
	uint64_t site;
	char title[8];
} record = { 7, -3, 24, 8, { 5, 6 }, 0xffffffff81000010, "a\033b.txt" };

static const struct bytes record_bytes = { (const uint8_t *)&record, sizeof record };

TEST(a_definition_is_taken_apart)
{
	SCOPED(spec_free) struct probe_spec spec;
	assert_ok(spec_parse(" mine:slow=ns::run@a.cc:12\tn=p->size:u32 name:string@user\r\n", &spec));
	assert_string_equal(spec.group, "mine");
	assert_string_equal(spec.event, "slow");
	assert_string_equal(spec.function, "ns::run");
	assert_string_equal(spec.file, "a.cc");
	assert_int_equal(spec.line, 12);
	assert_int_equal(spec.arguments.count, 2);
	assert_string_equal(spec.arguments.items[0].name, "n");
	assert_string_equal(spec.arguments.items[0].value, "p->size");
	assert_string_equal(spec.arguments.items[1].type, "string");
	assert_true(spec.arguments.items[1].in_user);
}

TEST(a_dotted_name_is_a_file_only_before_a_line)
{
	SCOPED(spec_free) struct probe_spec file;
	SCOPED(spec_free) struct probe_spec function;
	assert_ok(spec_parse("c++/main.cc:7", &file));
	assert_string_equal(file.file, "c++/main.cc");
	assert_null(file.function);
	assert_ok(spec_parse("main.work%return", &function));
	assert_string_equal(function.function, "main.work");
	assert_true(function.at_return);
}

TEST(a_bad_definition_is_refused)
{
	static const char *const bad[] = { "",    "f:",    "f:x", "f:99999999999", "f+",  "f%enter", "f@",
					   "9=f", "a.c:0", ":3",  "f:1+2",         "f =", "0x10+4" };
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		SCOPED(spec_free) struct probe_spec spec;
		SCOPED(error_drop) struct error *err = spec_parse(bad[i], &spec);
		if (!err || !err->usage)
			fail_msg("'%s' was taken", bad[i]);
	}
}

TEST(filters_compare_numbers_and_strings)
{
	static const struct {
		const char *text;
		bool takes;
	} cases[] = {
		{ "days == -3", true },
		{ "days>0", false },
		{ "days & 2", false },
		{ "title ~ \"*.txt\" && !(days >= 0)", true },
		{ "title == 'a' || days != -3", false },
		{ "days == -3 || days == 1 && days == 2", true },
		{ "site > 0xffffffff81000000", true },
	};
	SCOPED(layout_drop) struct layout *layout = NULL;
	assert_ok(layout_parse("shelf:lend", format, &layout));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(hit_filter_drop) struct hit_filter *filter = NULL;
		assert_ok(hit_filter_parse(cases[i].text, layout, &filter));
		if (hit_filter_takes(filter, record_bytes) != cases[i].takes)
			fail_msg("'%s' is wrong", cases[i].text);
	}
	struct hit_filter *none = NULL;
	assert_error(hit_filter_parse("(days == 1", layout, &none), "needs a ')'");
	assert_error(hit_filter_parse("title < 3", layout, &none), "cannot be compared");
	assert_error(hit_filter_parse("days == soon", layout, &none), "is a number");
	assert_error(hit_filter_parse("days == 1 days", layout, &none), "needs && or ||");
}

static void teach(struct hit_reader *reader, const char *text)
{
	hit_reader_observe(reader,
			   &(struct event){ .kind = EVENT_FORMAT,
					    .format = { .counter = "shelf:lend",
							.text = { (const uint8_t *)text, strlen(text) } } });
}

static const char *shown(struct hit_reader *reader, struct bytes bytes, typeof(hit_word) *word)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	word(reader,
	     &(struct event){ .kind = EVENT_SAMPLE, .sample = { .counter = "shelf:lend", .record = bytes } },
	     &text);
	return arena_printf(&reader->arena, "%s", buffer_text(&text));
}

TEST(a_record_is_printed_by_its_format)
{
	SCOPED(hit_reader_free) struct hit_reader reader = { 0 };
	teach(&reader, format);
	hit_reader_observe(&reader, &(struct event){ .kind = EVENT_KERNEL_NAME,
						     .kernel_name = { record.site, 0x10, "lender" } });
	assert_string_equal(shown(&reader, record_bytes, hit_word),
			    "days=-3 title=a\\x1bb.txt A at lender+0x10");
	assert_string_equal(shown(&reader, record_bytes, hit_list_fields),
			    "days: -3, title: \"a\\x1bb.txt\", marks: {5,6}, site: 0xffffffff81000010");
}

TEST(a_damaged_record_is_no_crash)
{
	SCOPED(hit_reader_free) struct hit_reader reader = { 0 };
	teach(&reader, format);
	assert_contains(shown(&reader, (struct bytes){ record_bytes.data, 20 }, hit_word), "damaged");
	for (int round = 0; round < 2000; round++) {
		uint8_t damaged[sizeof record];
		memcpy(damaged, &record, sizeof record);
		damaged[random_below(sizeof damaged)] = random_below(256);
		assert_contains(shown(&reader, (struct bytes){ damaged, sizeof damaged }, hit_word), "days=");
		assert_contains(shown(&reader, (struct bytes){ damaged, sizeof damaged }, hit_list_fields),
				"days: ");
	}
}

/* libtraceevent cannot free what it held when it was stopped in a division. */
const char *__lsan_default_suppressions(void) // NOLINT(bugprone-reserved-identifier)
{
	return "leak:tep_print_event";
}

TEST(a_format_that_divides_by_zero_leaves_the_fields)
{
	SCOPED(hit_reader_free) struct hit_reader reader = { 0 };
	teach(&reader, "name: lend\nID: 7\nformat:\n"
		       "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		       "\tfield:u16 none;\toffset:14;\tsize:2;\tsigned:0;\n\n"
		       "print fmt: \"%d\", 1 / REC->none\n");
	for (int hit = 0; hit < 2; hit++)
		assert_string_equal(shown(&reader, record_bytes, hit_word), "none=0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_definition_is_taken_apart),
		cmocka_unit_test(a_dotted_name_is_a_file_only_before_a_line),
		cmocka_unit_test(a_bad_definition_is_refused),
		cmocka_unit_test(filters_compare_numbers_and_strings),
		cmocka_unit_test(a_record_is_printed_by_its_format),
		cmocka_unit_test(a_damaged_record_is_no_crash),
		cmocka_unit_test(a_format_that_divides_by_zero_leaves_the_fields),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
