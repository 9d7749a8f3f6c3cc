/* The three notations, sets of calls, and names. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "rec/event.h"
#include "syscall-support.h"
#include "syscall/names.h"
#include "syscall/plans.h"
#include "syscall/table.h"

enum {
	AT = 0x1000,
	I386_WRITE = CALL_COMPAT | 4,
	I386_STAT64 = CALL_COMPAT | 195,
};

/* `memory` lies at AT, at both moments; descriptor 3 is /a<b>. */
static void assert_line(struct call call, const char *memory, size_t size, struct print_options options,
			const char *expected)
{
	SCOPED(buffer_free) struct buffer series = { 0 };
	SCOPED(buffer_free) struct buffer line = { 0 };
	add_copy(&series, COPIED_FD, 3, "/a<b>", 5);
	add_copy(&series, COPIED_MEMORY, AT, memory, size);
	call.entry = call.exit = buffer_bytes(&series);
	options.string_limit = 8;
	assert_string_equal(print_call(&line, &call, &options), expected);
}

static const struct print_options strace = { .notation = NOTATION_STRACE },
				  perf = { .notation = NOTATION_PERF },
				  json = { .notation = NOTATION_JSON, .fd_detail = 1 };

TEST(one_row_serves_three_notations)
{
	struct call call = { .number = SYS_openat,
			     .args = { AT_FDCWD, AT, O_WRONLY | O_CREAT, 0644 },
			     .result = 3 };
	assert_line(call, "x", 2, strace, "AT_FDCWD, \"x\", O_WRONLY|O_CREAT, 0644 = 3");
	assert_line(call, "x", 2, perf,
		    "dfd: AT_FDCWD, filename: \"x\", flags: O_WRONLY|O_CREAT, mode: 0644 = 3");
	assert_line(
		call, "x", 2, json,
		"{\"args\": {\"dfd\": {\"fd\": \"AT_FDCWD\"}, \"filename\": \"x\", \"flags\": [\"O_WRONLY\", "
		"\"O_CREAT\"], \"mode\": 420}, \"result\": {\"fd\": 3, \"path\": \"/a<b>\"}}");
}

TEST(bytes_are_escaped_and_cut)
{
	struct call call = { .number = SYS_write, .args = { 3, AT, 9 }, .result = 9 };
	const char bytes[] = "\0011\n\"\xc3\xa9\xff\x1b";
	assert_line(call, bytes, 8, (struct print_options){ .fd_detail = 1 },
		    "3</a\\74b\\76>, \"\\0011\\n\\\"\\303\\251\\377\\33\"..., 9 = 9");
	assert_line(call, bytes, 2, (struct print_options){ .hex = 1 }, "3, \"\\x01\\x31\"..., 9 = 9");
	assert_line(call, bytes, 8, (struct print_options){ .notation = NOTATION_JSON },
		    "{\"args\": {\"fd\": 3, \"buf\": \"\\u00011\\n\\\"\xc3\xa9\\\\xff\\u001b\", "
		    "\"buf_truncated\": true, \"count\": 9}, \"result\": 9}");
}

TEST(only_what_a_call_returned_is_shown)
{
	struct call call = { .number = SYS_read, .args = { 0, AT, -1 }, .result = 2 };
	assert_line(call, "stale", 5, strace, "0, \"st\", 18446744073709551615 = 2");
	call.args[2] = 5;
	call.result = -EAGAIN;
	assert_line(call, "stale", 5, strace, "0, 0x1000, 5 = -1 EAGAIN (Resource temporarily unavailable)");
	call.result = -ERESTARTSYS;
	assert_line(call, "", 0, strace,
		    "0, 0x1000, 5 = ? ERESTARTSYS (To be restarted if SA_RESTART is set)");
	assert_line((struct call){ .number = SYS_fstat, .args = { 0, AT } }, "short", 5, strace,
		    "0, 0x1000 = 0");
}

TEST(a_32_bit_call_is_decoded_only_where_the_layouts_agree)
{
	assert_string_equal(syscall_name(I386_WRITE).text, "write");
	assert_string_equal(syscall_name(I386_STAT64).text, "stat64");
	assert_string_equal(syscall_name(CALL_COMPAT | 222).text, "i386_syscall_0xde");
	assert_line((struct call){ .number = I386_WRITE, .args = { 1, AT, 2 }, .result = 2 }, "hi", 2, strace,
		    "1, \"hi\", 2 = 2");
	struct copy_plan plan = syscall_plan(I386_STAT64);
	for (size_t i = 0; i < PLAN_STEPS; i++)
		assert_int_not_equal(plan.steps[i].kind, COPY_BLOCK);
}

static bool selects(const char *expression, int32_t call)
{
	struct call_set set;
	assert_ok(call_set_parse(expression, &set));
	return call_set_has(&set, call);
}

TEST(expressions_select_calls)
{
	assert_true(selects("open,write", SYS_write) && selects("write", I386_WRITE));
	assert_false(selects("write", SYS_stat) || selects("write@64", I386_WRITE));
	assert_true(selects("!read,write", SYS_close) && selects("!read", 9999) && selects("all", -1));
	assert_false(selects("!read,write", SYS_write) || selects("none", SYS_read) ||
		     selects("!all", SYS_read));
	assert_true(selects("%file", SYS_execve) && selects("file", I386_STAT64) &&
		    selects("%net", SYS_bind));
	assert_true(selects("%%stat", SYS_lstat) && !selects("%stat", SYS_lstat) &&
		    !selects("stat", SYS_statx));
	assert_true(selects("/^sched_", SYS_sched_yield) && selects("?nonesuch,?/zzz,1", SYS_write));
}

TEST(a_bad_expression_is_explained)
{
	struct call_set set;
	struct error *err = call_set_parse("read,opnat", &set);
	assert_contains(err->hint, "'openat'");
	assert_error(err, "invalid system call 'opnat'");
	assert_error(call_set_parse("", &set), "invalid system call");
	assert_error(call_set_parse("/(", &set), "invalid regular expression");
	assert_error(call_set_parse("/zzz", &set), "no system call matches");
}

TEST(signals_and_errors_are_named_both_ways)
{
	for (int signal = 1; signal <= SIGNAL_MAX; signal++)
		assert_int_equal(signal_parse(signal_name(signal).text), signal);
	assert_int_equal(signal_parse("io"), SIGIO);
	assert_int_equal(signal_parse("65"), 0);
	assert_int_equal(errno_parse("enoent"), ENOENT);
	assert_int_equal(errno_parse("ERESTARTSYS"), ERESTARTSYS);
	assert_int_equal(errno_parse("ENOSUCH"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_row_serves_three_notations),
		cmocka_unit_test(bytes_are_escaped_and_cut),
		cmocka_unit_test(only_what_a_call_returned_is_shown),
		cmocka_unit_test(a_32_bit_call_is_decoded_only_where_the_layouts_agree),
		cmocka_unit_test(expressions_select_calls),
		cmocka_unit_test(a_bad_expression_is_explained),
		cmocka_unit_test(signals_and_errors_are_named_both_ways),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
