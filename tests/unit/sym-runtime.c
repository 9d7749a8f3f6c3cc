#include "sym-support.h"

#include "sym/kernel.h"

static char map_path[32];

static int set_up(void **state)
{
	snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
	return enter_scratch(state);
}

static int remove_map(void **state)
{
	(void)state;
	shell("rm -f %s", map_path);
	return 0;
}

static struct subject own_jit(void)
{
	struct subject jit = subject_of_kind(MODULE_JIT);
	jit.binary.pid = jit.binary.inner_pid = getpid();
	remove_map(NULL);
	return jit;
}

static void append(const char *text)
{
	shell("printf '%s' >>%s", text, map_path);
}

static void a_map_is_read_as_it_grows(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject jit = own_jit();
	assert_string_equal(names_at(&jit, 0x1010), "[jit]");
	assert_int_equal(jit.names.symbol_offset, 0x1010);
	append("\xef\xbb\xbf"
	       "1000 100 JS:*fib a.js:1\r\n\nno entry\n2000\n3000 10\n0x4000 0x10 py::hal");
	assert_string_equal(names_at(&jit, 0x1010), "JS:*fib a.js:1");
	assert_int_equal(jit.names.symbol_offset, 0x10);
	assert_string_equal(names_at(&jit, 0x1100), "[jit]");
	assert_string_equal(names_at(&jit, 0x3000), "[jit]");
	assert_string_equal(names_at(&jit, 0x4000), "py::hal");
	append("f done\nff0 30 newer\n");
	assert_string_equal(names_at(&jit, 0x4000), "py::half done");
	assert_string_equal(names_at(&jit, 0x1010), "newer");
	assert_string_equal(names_at(&jit, 0x1020), "JS:*fib a.js:1");
	assert_warning(&jit, NULL);
}

static void the_newest_entry_wins_in_a_long_map(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject jit = own_jit();
	append("1010 10 old\n1000 100 new\n");
	shell("seq 10000 13000 | sed 's/.*/&0 10 f&/' >>%s", map_path);
	assert_string_equal(names_at(&jit, 0x1010), "new");
	assert_string_equal(names_at(&jit, 0x123451), "f12345");
	append("123450 8 newest\n");
	assert_string_equal(names_at(&jit, 0x123451), "newest");
}

static void a_rewritten_map_is_read_afresh(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject jit = own_jit();
	append("1000 10 first\n");
	assert_string_equal(names_at(&jit, 0x1000), "first");
	shell("printf '2000 10 a longer second\\n' >%s", map_path);
	assert_string_equal(names_at(&jit, 0x1000), "[jit]");
	assert_string_equal(names_at(&jit, 0x2000), "a longer second");
}

static void a_planted_map_is_refused(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject jit = own_jit();
	shell("echo 1000 10 secret >other && ln -s \"$PWD/other\" %s", map_path);
	assert_string_equal(names_at(&jit, 0x1000), "[jit]");
	assert_warning(&jit, "not a regular file");
	if (geteuid() != 0)
		return;
	shell("rm %s && install -o 12345 other %s", map_path, map_path);
	assert_string_equal(names_at(&jit, 0x1000), "[jit]");
	assert_warning(&jit, "belongs to user 12345");
}

static void unknown_code_is_one_function(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject unknown = subject_of_kind(MODULE_UNKNOWN);
	assert_string_equal(names_at(&unknown, 0x1234), "[unknown]");
	assert_int_equal(unknown.names.symbol_offset, 0x1234);
}

static void kernel_functions_end_at_the_next_symbol(void **state)
{
	(void)state;
	shell("printf 'ffffffffc0001000 t in_module\\t[ext4]\\nffffffff81000000 T _stext\\n"
	      "ffffffff81000000 T startup\\nffffffff810000f0 T __pfx_work\\nffffffff81000100 t work\\n"
	      "junk\\n\\nffffffff81000200 T _etext\\nffffffff82000000 D jiffies\\n' >kallsyms");
	SCOPED(kernel_symbols_free) struct kernel_symbols symbols = { 0 };
	uint64_t offset;
	assert_null(kernel_symbols_read(&symbols, "kallsyms"));
	assert_string_equal(kernel_symbols_find(&symbols, 0xffffffff81000001, &offset), "startup");
	assert_string_equal(kernel_symbols_find(&symbols, 0xffffffffc0001000, &offset), "in_module");
	assert_string_equal(kernel_symbols_find(&symbols, 0xffffffff810001ff, &offset), "work");
	assert_int_equal(offset, 0xff);
	assert_null(kernel_symbols_find(&symbols, 0xffffffff81000200, &offset));
	assert_null(kernel_symbols_find(&symbols, 0xffffffff82000000, &offset));
	assert_null(kernel_symbols_find(&symbols, 0xffffffffc1000000, &offset));
}

static void hidden_kernel_addresses_are_explained(void **state)
{
	(void)state;
	shell("echo 0000000000000000 T work >kallsyms");
	SCOPED(kernel_symbols_free) struct kernel_symbols symbols = { 0 };
	SCOPED(error_drop) struct error *err = kernel_symbols_read(&symbols, "kallsyms");
	assert_non_null(strstr(err->message, "kptr_restrict"));
}

static void the_running_kernel_has_names_or_a_warning(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject kernel = subject_of_kind(MODULE_KERNEL);
	symbolizer_prepare_kernel(kernel.symbolizer);
	uint64_t address = strtoull(shell("grep -m1 ' vfs_read$' /proc/kallsyms"), NULL, 16);
	assert_string_equal(names_at(&kernel, address + 5), address ? "vfs_read" : "[kernel]");
	assert_warning(&kernel, address ? NULL : "kernel functions have no names");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_map_is_read_as_it_grows, remove_map),
		cmocka_unit_test_teardown(the_newest_entry_wins_in_a_long_map, remove_map),
		cmocka_unit_test_teardown(a_rewritten_map_is_read_afresh, remove_map),
		cmocka_unit_test_teardown(a_planted_map_is_refused, remove_map),
		cmocka_unit_test(unknown_code_is_one_function),
		cmocka_unit_test(kernel_functions_end_at_the_next_symbol),
		cmocka_unit_test(hidden_kernel_addresses_are_explained),
		cmocka_unit_test(the_running_kernel_has_names_or_a_warning),
	};
	return cmocka_run_group_tests(tests, set_up, remove_scratch);
}
