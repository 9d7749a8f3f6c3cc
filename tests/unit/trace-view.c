/* The model and the text of a trace, on events that a real run gives only by chance. */
#include <sys/syscall.h>

#include "base/clock.h"
#include "unit.h"
#include "view/trace.h"

#define ENTER(thread, number, ...)                                                                      \
	{                                                                                               \
		EVENT_SYSCALL_ENTER, .tid = (thread), .call = (number), .syscall.args = { __VA_ARGS__ } \
	}
#define EXIT(thread, number, value)                                                              \
	{                                                                                        \
		EVENT_SYSCALL_EXIT, .tid = (thread), .call = (number), .syscall.result = (value) \
	}
#define CALL(thread, number, argument) ENTER(thread, number, argument), EXIT(thread, number, 0)
#define SHOWS(setup, expected, ...) assert_text(setup, expected, (const struct event[]){ __VA_ARGS__, { 0 } })

enum setup {
	AT_ONCE,
	PATIENT,
	FOLDED
};

static void observe_all(struct trace *trace, const struct event *events)
{
	for (uint64_t now = 0; events->kind; events++) {
		struct event event = *events;
		now += event.kind == EVENT_TICK ? 30 * MILLISECOND : MICROSECOND;
		event.time = now;
		trace_observe(trace, &event);
	}
	trace_finish(trace);
}

static void assert_text(enum setup setup, const char *expected, const struct event *events)
{
	struct trace_filter filter = { .statuses = EVERY_STATUS, .signals = UINT64_MAX };
	struct trace_display display = { .always_id = true };
	SCOPED(trace_stream_drop) struct trace_stream stream = { 0 };
	SCOPED(trace_free) struct trace trace = { 0 };
	SCOPED(trace_folder_free) struct trace_folder folder = { 0 };
	struct trace_view view = { .display = &display, .trace = &trace, .stream = &stream };
	assert_ok(call_set_parse("all", &filter.calls));
	trace_view_as_text(&view);
	trace_init(&trace, &filter, setup == AT_ONCE ? 0 : 50 * MILLISECOND);
	trace_folder_init(&folder, &view.listener, view.folded);
	trace.listeners[0] = setup == FOLDED ? &folder.listener : &view.listener;
	observe_all(&trace, events);
	trace_folder_flush(&folder);
	buffer_free(&view.scratch);
	assert_string_equal(buffer_text(&stream.text), expected);
}

TEST(an_exit_after_a_loss_is_not_paired_with_an_entry_before_it)
{
	SHOWS(AT_ONCE,
	      "1     close(3) = ? <unavailable>\n"
	      "!!! 12 events lost here !!!\n"
	      "1     <... close resumed>) = 0\n",
	      ENTER(1, SYS_close, 3), { EVENT_LOSS, .loss = { "events", 12 } }, EXIT(1, SYS_close, 0));
}

TEST(a_call_is_cut_short_by_another_thread_its_own_end_or_a_detach)
{
	SHOWS(AT_ONCE,
	      "1     read(0,  <unfinished ...>\n"
	      "2     close(4 <unfinished ...>\n"
	      "1     <... read resumed> <unfinished ...>) = ?\n"
	      "1     +++ killed by SIGSEGV (core dumped) +++\n"
	      "3     close(5 <detached ...>\n",
	      ENTER(1, SYS_read, 0, 0x1000, 1), ENTER(2, SYS_close, 4),
	      { EVENT_EXIT, .tid = 1, .exit.wait_status = 0x8b }, ENTER(3, SYS_close, 5));
}

TEST(a_patient_view_writes_whole_lines_until_a_call_blocks)
{
	SHOWS(PATIENT,
	      "2     close(4) = 0\n"
	      "1     fsync(3 <unfinished ...>\n"
	      "2     close(5) = 0\n"
	      "1     <... fsync resumed>) = 0\n",
	      ENTER(1, SYS_fsync, 3), { .kind = EVENT_TICK }, CALL(2, SYS_close, 4), { .kind = EVENT_TICK },
	      CALL(2, SYS_close, 5), EXIT(1, SYS_fsync, 0));
}

TEST(a_run_is_folded_for_each_thread_and_ends_at_a_different_call)
{
	SHOWS(FOLDED,
	      "1     fsync(3) = 0\n"
	      "1     fsync(3) = 0\n"
	      "2     fsync(3) = 0\n"
	      "1     ... 2 more calls like these (fsync) in 5.0 us\n"
	      "1     fsync(4) = 0\n",
	      CALL(1, SYS_fsync, 3), CALL(1, SYS_fsync, 3), CALL(1, SYS_fsync, 3), CALL(2, SYS_fsync, 3),
	      CALL(1, SYS_fsync, 3), CALL(1, SYS_fsync, 4));
}

TEST(totals_from_the_kernel_and_from_single_calls_add_up)
{
	SCOPED(trace_totals_free) struct trace_totals totals;
	trace_totals_init(&totals, BY_THREAD);
	struct event total = { EVENT_SYSCALL_TOTAL, .tid = 7, .comm = "app", .call = SYS_read };
	total.total.count = 2;
	total.total.time = 4 * MILLISECOND;
	total.total.shortest = MILLISECOND;
	total.total.longest = 3 * MILLISECOND;
	total.total.squares = 10000000;
	totals.listener.happened(&totals.listener, &total);
	totals.listener.ended(
		&totals.listener,
		&(struct trace_thread){ .tid = 7, .end = 8 * MILLISECOND, .status = STATUS_FAILED });
	SCOPED(memory_drop) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	trace_summary_text(out, &totals, ORDER_TIME);
	fclose(out);
	assert_contains(text, " app (7), 6 events, 100.0%\n");
	assert_contains(
		text,
		"   read                   3      1    12.000     1.000     4.000     8.000     52.04%\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_exit_after_a_loss_is_not_paired_with_an_entry_before_it),
		cmocka_unit_test(a_call_is_cut_short_by_another_thread_its_own_end_or_a_detach),
		cmocka_unit_test(a_patient_view_writes_whole_lines_until_a_call_blocks),
		cmocka_unit_test(a_run_is_folded_for_each_thread_and_ends_at_a_different_call),
		cmocka_unit_test(totals_from_the_kernel_and_from_single_calls_add_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
