/* The arithmetic of stat. */
#include "model/tally.h"

#include "base/clock.h"
#include "unit.h"

static struct counters counters;

static struct tally tally_of(const char *events)
{
	counters_free(&counters);
	assert_ok(counters_parse(&(text_list){ &events, 1, 1 }, &counters));
	struct tally tally = { .counters = &counters, .wall = SECOND };
	tally_add_place(&tally, &(struct tally_place){ 0 });
	return tally;
}

static void take(struct tally *tally, size_t counter, uint64_t value, uint64_t enabled, uint64_t running)
{
	struct raw_count raw = { value, enabled, running };
	count_add(tally_count(tally, 0, counter), raw, raw, counters.each.items[counter].scale, true);
}

TEST(a_shared_counter_is_scaled_and_one_that_never_ran_has_no_value)
{
	SCOPED(tally_free) struct tally tally = tally_of("cycles,instructions,task-clock");
	take(&tally, 0, 1000000000, 400, 100);
	take(&tally, 1, 0, 400, 0);
	take(&tally, 2, 2 * SECOND, 400, 400);
	assert_float_equal(tally_count(&tally, 0, 0)->value, 4e9, 0);
	assert_float_equal(count_running_percent(tally_count(&tally, 0, 0)), 25, 1e-6);
	assert_float_equal(tally_metric(&tally, 0, 0).value, 2, 1e-6);
	assert_int_equal(tally_count(&tally, 0, 1)->state, COUNT_NOT_COUNTED);
	assert_null(tally_metric(&tally, 0, 1).unit);
	assert_float_equal(tally_metric(&tally, 0, 2).value, 2, 1e-6);
}

/* Counted on real hardware, and printed with these figures in the manual page of perf stat. */
TEST(the_figures_of_a_recorded_build_are_perfs)
{
	SCOPED(tally_free)
	struct tally tally = tally_of("task-clock:u,cycles:u,instructions:u,branches:u,branch-misses:u");
	const uint64_t values[] = { 83723452481, 229570665834, 313163853778, 69704684856, 2078861393 };
	const double figures[] = { 1.004, 2.742, 1.36, 832.559, 2.98 };
	tally.wall = 83409183620;
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		take(&tally, i, values[i], values[0], values[0]);
		assert_float_equal(tally_metric(&tally, 0, i).value, figures[i], 0.005);
	}
}

TEST(two_types_of_core_are_summed_and_not_each_scaled_up)
{
	const struct raw_count parts[] = { { 900, 1000, 300 }, { 700, 1000, 700 } };
	struct raw_count whole = { 0 };
	struct count count = { 0 };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		raw_join(&whole, parts[i]);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		count_add(&count, parts[i], whole, 1, true);
	assert_float_equal(count.value, 1600, 0);
	assert_float_equal(count_running_percent(&count), 100, 0);
}

TEST(a_ratio_needs_both_counts_in_the_same_scope)
{
	SCOPED(tally_free)
	struct tally tally = tally_of("cycles:k,instructions:u,branch-misses,instructions:k");
	for (size_t i = 0; i < 4; i++)
		take(&tally, i, 100 * (i + 1), 1, 1);
	assert_null(tally_metric(&tally, 0, 1).unit);
	assert_null(tally_metric(&tally, 0, 2).unit);
	assert_float_equal(tally_metric(&tally, 0, 3).value, 4, 0);
}

TEST(repeats_give_a_mean_and_its_error_and_skip_what_was_not_counted)
{
	SCOPED(tally_free) struct tally total = { .counters = &counters };
	const uint64_t values[] = { 90, 0, 100, 110 };
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		SCOPED(tally_free) struct tally run = tally_of("cycles");
		take(&run, 0, values[i], 10, values[i] ? 10 : 0);
		tally_merge(&total, &run);
	}
	const struct count *count = tally_count(&total, 0, 0);
	assert_float_equal(count->value, 100, 1e-6);
	assert_float_equal(series_deviation(&count->series), 10, 1e-6);
	assert_float_equal(series_error_percent(&count->series), 5.7735, 1e-3);
	assert_float_equal(count_running_percent(count), 75, 1e-6);
	assert_int_equal(total.walls.runs, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_shared_counter_is_scaled_and_one_that_never_ran_has_no_value),
		cmocka_unit_test(the_figures_of_a_recorded_build_are_perfs),
		cmocka_unit_test(two_types_of_core_are_summed_and_not_each_scaled_up),
		cmocka_unit_test(a_ratio_needs_both_counts_in_the_same_scope),
		cmocka_unit_test(repeats_give_a_mean_and_its_error_and_skip_what_was_not_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
