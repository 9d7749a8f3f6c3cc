/* The grammar of -e. What depends on sysfs, tracefs or libpfm4 is tested end to end. */
#include "source/perf/counter.h"

#include "unit.h"

static struct error *parse(const char *text, struct counters *into)
{
	return counters_parse(&(text_list){ &text, 1, 1 }, into);
}

TEST(each_kind_of_name_selects_its_event)
{
	static const struct {
		const char *typed, *name;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{ "cpu-cycles:pku", "cycles:ukp", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
		{ " cs:k\r\n", "context-switches:k", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
		{ "branch-misses", "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
		{ "branch-load-misses", "branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005 },
		{ "l1d-write-miss", "L1-dcache-store-misses", PERF_TYPE_HW_CACHE, 0x10100 },
		{ "LLC-prefetches:u", "LLC-prefetches:u", PERF_TYPE_HW_CACHE, 0x202 },
		{ "r1a8:u", "r1a8:u", PERF_TYPE_RAW, 0x1a8 },
		{ "faults/name=mine,period=5/u", "mine:u", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
		{ "mem:0x1000/8:w,", "mem:0x1000/8:w", PERF_TYPE_BREAKPOINT, 0 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(counters_free) struct counters parsed = { 0 };
		assert_ok(parse(cases[i].typed, &parsed));
		assert_int_equal(parsed.each.count, 1);
		struct perf_event_attr attr = counter_attr(parsed.each.items);
		assert_string_equal(parsed.each.items->name, cases[i].name);
		assert_int_equal(attr.type, cases[i].type);
		assert_int_equal(attr.config, cases[i].config);
	}
}

TEST(a_group_shares_its_modifiers_and_a_number)
{
	SCOPED(counters_free) struct counters parsed = { 0 };
	assert_ok(parse("cs, {cycles, faults/period=3,name=f/k}:u,{branches},faults", &parsed));
	assert_int_equal(parsed.each.count, 5);
	const unsigned groups[] = { 0, 1, 1, 2, 0 };
	const char *names[] = { "context-switches", "cycles:u", "f:uk", "branches", "page-faults" };
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		assert_int_equal(parsed.each.items[i].group, groups[i]);
		assert_string_equal(parsed.each.items[i].name, names[i]);
	}
	assert_int_equal(parsed.each.items[2].period, 3);
	assert_string_equal(parsed.each.items[4].label, "faults");
}

TEST(what_is_no_event_is_explained)
{
	static const char *const cases[][2] = {
		{ "", "not a list" },
		{ ",", "not a list" },
		{ "cs}", "not a list" },
		{ "cycles:x", "unknown modifier" },
		{ "{cs}:x", "unknown modifier" },
		{ "{cs", "not a group" },
		{ "{}", "not a group" },
		{ "{cs,{faults}}", "not a group" },
		{ "cs/period=1", "closing slash" },
		{ "cs/period=x/", "takes a number" },
		{ "cs/umask=1/", "no term 'umask'" },
		{ "nopmu/event=1/", "no PMU" },
		{ "iTLB-stores", "no event" },
		{ "r12345678123456789", "no event" },
		{ "mem:0x10:q", "not a breakpoint" },
		{ "--filter=a==1", "must follow" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(counters_free) struct counters parsed = { 0 };
		assert_error(parse(cases[i][0], &parsed), cases[i][1]);
	}
}

TEST(an_unknown_event_gets_the_nearest_names)
{
	SCOPED(counters_free) struct counters parsed = { 0 };
	SCOPED(error_drop) struct error *err = parse("cache-mises:u", &parsed);
	assert_contains(err ? err->hint : "", "did you mean 'cache-misses'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_name_selects_its_event),
		cmocka_unit_test(a_group_shares_its_modifiers_and_a_number),
		cmocka_unit_test(what_is_no_event_is_explained),
		cmocka_unit_test(an_unknown_event_gets_the_nearest_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
