/* The profile, its tree and its graphs, on recordings whose every figure is known. */
#include <sys/mman.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "model/profile_gaps.h"
#include "model/profile_graph.h"
#include "scenario.h"
#include "unit.h"
#include "view/wording.h"

#define BY_FUNCTION ((struct tree_shape){ .keys = SORT_SYMBOL })
#define LIST_OF(type, ...)                                                      \
	{                                                                       \
		(type[]){ __VA_ARGS__ }, COUNT_OF(((type[]){ __VA_ARGS__ })), 0 \
	}

static const struct time_range ten_seconds = { 1000 * SECOND, 1010 * SECOND };

static struct fixture {
	struct recording *rec;
	struct profile_filter filter;
	struct profile profile;
	section_list sections;
	struct tree tree;
	struct buffer text;
} f;

static int clear(void **state)
{
	(void)state;
	tree_free(&f.tree);
	profile_free(&f.profile);
	recording_drop(&f.rec);
	VEC_FREE(&f.sections);
	VEC_FREE(&f.filter.times);
	buffer_free(&f.text);
	f = (struct fixture){ 0 };
	return 0;
}

static void load(const char *scenario)
{
	SCOPED(fd_drop) int fd = memfd_create("recording", 0);
	SCOPED(stream_drop) FILE *text = fmemopen((char *)scenario, strlen(scenario), "r");
	assert_ok(scenario_write(fd, text));
	assert_ok(recording_open_fd(fd, "the file", &f.rec));
	f.profile = profile_of(f.rec, &f.filter);
	f.profile.by_cpu = true;
	assert_ok(profile_load(&f.profile));
}

static void build(enum measure measure, struct tree_shape shape)
{
	f.sections.count = 0;
	assert_ok(profile_sections(&f.profile, measure, NULL, &f.sections));
	tree_free(&f.tree);
	f.tree = tree_build(&f.profile, f.sections.items[0], shape);
}

static unsigned ms(struct cost cost)
{
	return cost.weight / MILLISECOND;
}

/* "NAME SELF/TOTAL, ...", in milliseconds and by total. */
static const char *table(enum measure measure, struct tree_shape shape)
{
	build(measure, shape);
	SCOPED(vec_drop) row_list rows = tree_rows(&f.tree, true);
	f.text.size = 0;
	VEC_EACH(row, &rows) {
		buffer_printf(&f.text, "%s", f.text.size ? ", " : "");
		for (unsigned key = 1; key <= SORT_CPU; key *= 2) {
			if (shape.keys & key) {
				word_cell(&f.text, *row, key);
				buffer_put(&f.text, " ", 1);
			}
		}
		buffer_printf(&f.text, "%u/%u", ms((*row)->self), ms((*row)->total));
	}
	return buffer_text(&f.text);
}

static const char *table_by(unsigned keys)
{
	return table(MEASURE_CPU, (struct tree_shape){ .keys = keys });
}

static const struct row *row_named(const char *name)
{
	VEC_EACH(row, &f.tree.rows)
		if (row->key.function && strcmp(row->key.function->name, name) == 0)
			return row;
	return NULL;
}

/* "NAME COST, ...", with a dot before the name for each level. */
static const char *outline(branch_list roots, struct outline_limits limits)
{
	SCOPED(branches_free) branch_list branches = graph_outline(&f.tree, roots, limits);
	f.text.size = 0;
	VEC_EACH(branch, &branches)
		buffer_printf(&f.text, "%s%.*s%s %u", f.text.size ? ", " : "", (int)branch->depth, "........",
			      branch->function->name, ms(branch->cost));
	return buffer_text(&f.text);
}

static const char *graph(const char *name, enum graph_start start, enum direction direction)
{
	const struct row *row = row_named(name);
	return outline(
		graph_of_row(&f.tree, row, start, direction),
		(struct outline_limits){ .stop_at = start == START_NEIGHBOURS ? row->key.function : NULL });
}

static const char *gaps_text(enum measure measure)
{
	build(measure, BY_FUNCTION);
	SCOPED(gaps_free) struct gaps gaps = gaps_find(&f.profile, &f.sections);
	f.text.size = 0;
	VEC_EACH(sentence, &gaps.sentences)
		buffer_printf(&f.text, "%s\n", *sentence);
	return buffer_text(&f.text);
}

static void assert_refused(enum measure measure, const char *event, const char *hint)
{
	SCOPED(error_drop) struct error *err = profile_sections(&f.profile, measure, event, &f.sections);
	assert_contains(err ? err->hint : "", hint);
}

TEST(samples_weigh_their_period)
{
	load("sample 3 main a\ncounter cpu-clock 5000000\nsample 1 main b\nsample 1\n");
	assert_string_equal(table_by(SORT_SYMBOL), "main 0/8, b 5/5, [no stack] 5/5, a 3/3");
	assert_int_equal(row_named("main")->total.count, 4);
}

TEST(recursion_counts_once)
{
	load("sample 4 main a*5\nsample 2 main a b a b a c\nsample 1 main b\n");
	assert_string_equal(table_by(SORT_SYMBOL), "main 0/7, a 4/6, b 1/3, c 2/2");
	assert_string_equal(table_by(SORT_MODULE), "prog 7/7");
}

TEST(inlined_functions_are_their_own)
{
	load("sample 4 main:1 a:5>x:9>y:7\nsample 2 main:2>x:8\nsample 1 main:3 a:6\n");
	assert_string_equal(table_by(SORT_SYMBOL), "main 0/7, x (inlined) 2/6, a 1/5, y (inlined in a) 4/4");
	assert_string_equal(table(MEASURE_CPU, (struct tree_shape){ SORT_SYMBOL, .hide_inlined = true }),
			    "main 2/7, a 5/5");
	assert_int_equal(row_named("a")->hottest->line, 5);
	assert_string_equal(table(MEASURE_CPU, (struct tree_shape){ SORT_SYMBOL, .self_to_host = true }),
			    "main 2/7, x (inlined) 0/6, a 5/5, y (inlined in a) 0/4");
}

static const char threads[] = "sample 4 main:1 a:2\n"
			      "thread 100 101 worker\ncpu 1\nsample 2 main:1 libz.so.1!z\n"
			      "thread 200 200 child\nsample 1 main:1 a:3\n";

TEST(every_key_makes_rows)
{
	load(threads);
	assert_string_equal(table_by(SORT_COMM), "prog 4/4, worker 2/2, child 1/1");
	assert_string_equal(table_by(SORT_PID), "100:prog 6/6, 200:child 1/1");
	assert_string_equal(table_by(SORT_TID), "100:prog 4/4, 101:worker 2/2, 200:child 1/1");
	assert_string_equal(table_by(SORT_CPU), "000 4/4, 001 3/3");
	assert_string_equal(table_by(SORT_LINE), "prog.c:1 0/7, prog.c:2 4/4, z 2/2, prog.c:3 1/1");
	assert_string_equal(table_by(SORT_MODULE | SORT_CPU),
			    "prog 000 4/4, prog 001 1/3, libz.so.1 001 2/2");
	assert_int_equal(f.tree.threads, 3);
}

TEST(threads_are_filtered)
{
	f.filter = (struct profile_filter){ .pids = LIST_OF(pid_t, 100),
					    .comms = LIST_OF(const char *, "worker", "child") };
	load(threads);
	assert_string_equal(table_by(SORT_SYMBOL), "z 2/2, main 0/2");
	assert_int_equal(ms(f.tree.left_out), 5);
}

TEST(code_is_filtered)
{
	f.filter = (struct profile_filter){ .modules = LIST_OF(const char *, "libz") };
	load(threads);
	assert_string_equal(table_by(SORT_COMM), "worker 2/2");
	assert_int_equal(ms(f.tree.total), 7);
	build(MEASURE_CPU, (struct tree_shape){ .only_matching = true });
	assert_string_equal(outline(graph_of_tree(&f.tree, TO_CALLEES), (struct outline_limits){ 0 }),
			    "main 2, .z 2");
}

TEST(each_counter_is_a_section)
{
	load("switches\ncounter cycles:u 7\nsample 2 a\ncounter page-faults 1\nsample 3 b\n");
	build(MEASURE_CPU, BY_FUNCTION);
	assert_int_equal(f.sections.count, 2);
	assert_int_equal(f.tree.total.weight, 14);
	assert_ok(profile_sections(&f.profile, MEASURE_CPU, "cycles", &f.sections));
	assert_string_equal(VEC_LAST(&f.sections)->counter, "cycles:u");
	assert_refused(MEASURE_CPU, "page", "cycles:u, page-faults");
	assert_refused(MEASURE_WALL, NULL, "-e cpu-clock");
}

TEST(waits_need_switches)
{
	load("sample 1 main\n");
	assert_refused(MEASURE_OFF_CPU, NULL, "--off-cpu");
	assert_refused(MEASURE_WALL, NULL, "--off-cpu");
}

static const char waits[] = "switches\ncounter task-clock:u 1000000\nsample 5 main\n"
			    "leave main read k!schedule\npass 20\nenter\n"
			    "preempt main\npass 3\nenter\n"
			    "leave\npass 10\n";

TEST(a_wait_belongs_to_its_last_user_frame)
{
	load(waits);
	assert_string_equal(table(MEASURE_OFF_CPU, BY_FUNCTION),
			    "[waiting] 10/30, main 0/23, read 20/20, schedule 0/20, [preempted] 3/3");
	assert_string_equal(table(MEASURE_WALL, BY_FUNCTION),
			    "[waiting] 10/30, main 5/28, read 20/20, schedule 0/20, [preempted] 3/3");
	assert_int_equal(row_named("main")->total.off_cpu, 23 * MILLISECOND);
	assert_int_equal(f.tree.preempted, 3 * MILLISECOND);
	assert_contains(gaps_text(MEASURE_OFF_CPU), "30.3% of the profile is time off the CPU with no stack");
}

TEST(a_time_range_clips_waits)
{
	assert_ok(filter_set_times(&f.filter, "3ms-9ms", ten_seconds));
	load(waits);
	assert_string_equal(table(MEASURE_WALL, BY_FUNCTION),
			    "main 2/6, read 4/4, schedule 0/4, [waiting] 0/4");
}

TEST(a_thread_that_is_gone_waits_no_more)
{
	load("switches\n"
	     "thread 1 2 exits\nleave\npass 1\nexit\nleave\npass 100\n"
	     "thread 1 2 reused\ntask\nleave\npass 2\nenter\n"
	     "thread 1 3 replaced\nleave\npass 4\n"
	     "thread 1 1 new\nexit\nexec 3\nleave\npass 8\nenter\n"
	     "thread 1 1 unseen\nleave\npass 16\nsample 1\n"
	     "thread 0 0 idle\nleave\npass 100\n");
	assert_string_equal(table(MEASURE_OFF_CPU, (struct tree_shape){ .keys = SORT_COMM }),
			    "unseen 16/16, new 8/8, replaced 4/4, reused 2/2, exits 1/1");
}

TEST(graphs_count_a_stack_once_in_each_branch)
{
	load("sample 4 main a b a c\nsample 2 main a c\nsample 1 main c\nsample 8 main a\n");
	build(MEASURE_CPU, BY_FUNCTION);
	assert_string_equal(graph("a", START_NEIGHBOURS, TO_CALLEES), "c 6, b 4, .a 4");
	assert_string_equal(graph("a", START_NEIGHBOURS, TO_CALLERS), "main 14, b 4, .a 4");
	assert_string_equal(graph("a", START_OUTERMOST, TO_CALLEES), "a 14, .b 4, ..a 4, ...c 4, .c 2");
	assert_string_equal(graph("a", START_SELF, TO_CALLERS), "a 8, .main 8");
	assert_string_equal(graph("c", START_SELF, TO_CALLEES),
			    "main 7, .a 6, ..b 4, ...a 4, ....c 4, ..c 2, .c 1");
	struct outline_limits limits = { .min_weight = 2 * MILLISECOND, .max_depth = 2 };
	assert_string_equal(outline(graph_of_tree(&f.tree, TO_CALLERS), limits), "a 8, .main 8, c 7, .a 6");
}

TEST(direct_recursion_folds)
{
	load("sample 2 main a*4000 b\nsample 1 main a b\n");
	build(MEASURE_CPU, (struct tree_shape){ SORT_SYMBOL, .fold_recursion = true });
	assert_string_equal(graph("b", START_NEIGHBOURS, TO_CALLERS), "a 3, .main 3");
}

TEST(memory_follows_stacks_and_not_samples)
{
	load("sample 50000 main a\nflush\nsample 50000 main b\nflush\nsample 50000 main a\n");
	assert_int_equal(f.profile.costs.count, 2);
	assert_string_equal(table_by(SORT_SYMBOL), "main 0/150000, a 100000/100000, b 50000/50000");
}

TEST(gaps_are_stated_with_their_shares)
{
	load("sample 10 ... a\nsample 30 bare!? libz.so!?\nsample 20 main debug!slow\nsample 40 main\nlose "
	     "3\nkill\n");
	const char *text = gaps_text(MEASURE_CPU);
	assert_contains(text, "the file ends early");
	assert_contains(text, "3 samples were lost");
	assert_contains(text, "10.0% of the profile has cut stacks");
	assert_contains(text, "missing in libz.so (30.0%), bare (callers only):");
	assert_contains(text, "-O0: slow (20.0%)");
}

TEST(a_whole_profile_has_no_gaps)
{
	load("sample 99 debug!main a\nsample 1 debug!main\n");
	assert_string_equal(gaps_text(MEASURE_CPU), "");
}

TEST(times_are_read_in_every_form)
{
	static const struct {
		const char *text;
		uint64_t first, length; /* In milliseconds. */
	} cases[] = {
		{ "1.5-3", 1500, 1500 },     { "-2s", 0, 2000 },
		{ "9-", 9000, 1000 },        { "250ms-1s", 250, 750 },
		{ "1,2", 1000, 1000 },       { "1001.25,1002", 1250, 750 },
		{ ",1003", 0, 3000 },        { "1008,", 8000, 2000 },
		{ "10%/2", 1000, 1000 },     { "25%", 0, 2500 },
		{ "50%-100%", 5000, 5000 },  { "10%/3,10%/1", 0, 2000 },
		{ " 1-3 2-4 ", 1000, 3000 }, { "1001,1002 1005,1006", 1000, 2000 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++, f.filter.times.count = 0) {
		assert_ok(filter_set_times(&f.filter, cases[i].text, ten_seconds));
		uint64_t first = ten_seconds.from + cases[i].first * MILLISECOND;
		assert_int_equal(filter_overlap(&f.filter, ten_seconds) / MILLISECOND, cases[i].length);
		assert_true(filter_takes_time(&f.filter, first));
		assert_true(!cases[i].first || !filter_takes_time(&f.filter, first - 1));
	}
	static const char *const bad[] = {
		" ", "-", "3", "3-1", "1-2x", "soon", "10%/0", "10%/11", "0%-101%"
	};
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_true(error_ignore(filter_set_times(&f.filter, bad[i], ten_seconds)));
}

enum {
	RANDOM_FUNCTIONS = 5,
	RANDOM_STACKS = 300
};

/* These stacks are full of cycles. */
TEST(random_stacks_agree_with_plain_counting)
{
	unsigned totals[RANDOM_FUNCTIONS] = { 0 }, calls[RANDOM_FUNCTIONS][RANDOM_FUNCTIONS] = { 0 };
	for (int i = 0; i < RANDOM_STACKS; i++) {
		char names[16] = { 0 };
		buffer_printf(&f.text, "\nsample 1");
		for (int depth = 1 + (int)random_below(12); depth; depth--) {
			char name = names[strlen(names)] = (char)('a' + random_below(RANDOM_FUNCTIONS));
			buffer_printf(&f.text, " %c:%d", name, (int)random_below(2));
		}
		for (int a = 0; a < RANDOM_FUNCTIONS; a++) {
			totals[a] += strchr(names, 'a' + a) != NULL;
			for (int b = 0; b < RANDOM_FUNCTIONS; b++)
				calls[a][b] += strstr(names, (char[]){ (char)('a' + a), (char)('a' + b),
								       0 }) != NULL;
		}
	}
	load(buffer_text(&f.text));
	build(MEASURE_CPU, BY_FUNCTION);
	for (int a = 0; a < RANDOM_FUNCTIONS; a++) {
		const struct row *row = row_named((char[]){ (char)('a' + a), 0 });
		SCOPED(branches_free)
		branch_list callees = graph_of_row(&f.tree, row, START_NEIGHBOURS, TO_CALLEES);
		SCOPED(branches_free)
		branch_list callers = graph_of_row(&f.tree, row, START_NEIGHBOURS, TO_CALLERS);
		assert_int_equal(ms(row->total), totals[a]);
		assert_int_equal(callees.count + callers.count, 2 * RANDOM_FUNCTIONS);
		VEC_EACH(callee, &callees)
			assert_int_equal(ms(callee->cost), calls[a][*callee->function->name - 'a']);
		VEC_EACH(caller, &callers)
			assert_int_equal(ms(caller->cost), calls[*caller->function->name - 'a'][a]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(samples_weigh_their_period, clear),
		cmocka_unit_test_teardown(recursion_counts_once, clear),
		cmocka_unit_test_teardown(inlined_functions_are_their_own, clear),
		cmocka_unit_test_teardown(every_key_makes_rows, clear),
		cmocka_unit_test_teardown(threads_are_filtered, clear),
		cmocka_unit_test_teardown(code_is_filtered, clear),
		cmocka_unit_test_teardown(each_counter_is_a_section, clear),
		cmocka_unit_test_teardown(waits_need_switches, clear),
		cmocka_unit_test_teardown(a_wait_belongs_to_its_last_user_frame, clear),
		cmocka_unit_test_teardown(a_time_range_clips_waits, clear),
		cmocka_unit_test_teardown(a_thread_that_is_gone_waits_no_more, clear),
		cmocka_unit_test_teardown(graphs_count_a_stack_once_in_each_branch, clear),
		cmocka_unit_test_teardown(direct_recursion_folds, clear),
		cmocka_unit_test_teardown(memory_follows_stacks_and_not_samples, clear),
		cmocka_unit_test_teardown(gaps_are_stated_with_their_shares, clear),
		cmocka_unit_test_teardown(a_whole_profile_has_no_gaps, clear),
		cmocka_unit_test_teardown(times_are_read_in_every_form, clear),
		cmocka_unit_test_teardown(random_stacks_agree_with_plain_counting, clear),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
