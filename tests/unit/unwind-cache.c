#include <glob.h>
#include <sys/resource.h>

#include "unwind-images.h"
#include "unwind/compile.h"

#define IN_CACHE(line) shell("cd \"$SCRATCH/sonde/unwind\" && " line)

/* Loads a table, checks it against a fresh one, and tells whether it came from the cache. */
static bool load_hits(const char *path)
{
	SCOPED(image_drop) struct image *image = open_image(path);
	SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
	SCOPED(rows_free) struct rows rows = unwind_compile(image);
	assert_int_equal(table->count, rows.starts.count);
	assert_memory_equal(table->starts, rows.starts.items, table->count * sizeof *table->starts);
	assert_memory_equal(table->rules, rows.rules.items, table->count * sizeof *table->rules);
	return (const void *)table->rules == table->starts + table->count;
}

static size_t count_files(const char *pattern)
{
	glob_t found;
	size_t count = glob(scratch_path(pattern), 0, NULL, &found) == 0 ? found.gl_pathc : 0;
	globfree(&found);
	return count;
}

TEST(the_second_load_is_a_hit)
{
	assert_false(load_hits(libc_path()));
	assert_true(load_hits(libc_path()));
	IN_CACHE("test \"$(stat -c %a .. . * | xargs)\" = '700 700 600'");
}

TEST(an_entry_that_cannot_be_trusted_is_replaced)
{
	static const char *const changes[] = {
		"truncate -s -16 *",
		"truncate -s 0 *",
		"printf x | dd of=$(ls) bs=1 seek=100000 conv=notrunc status=none",
		"printf xx | dd of=$(ls) conv=notrunc status=none",
		"chmod g+w *",
		"name=$(ls) && mv $name ../moved && ln -s ../moved $name",
		"name=$(ls) && rm $name && mkfifo -m 600 $name",
	};
	load_hits(libc_path());
	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		SCOPED(memory_drop) char *line = xasprintf("cd \"$SCRATCH/sonde/unwind\" && %s", changes[i]);
		shell(line);
		assert_false(load_hits(libc_path()));
		assert_true(load_hits(libc_path()));
	}
}

TEST(two_files_with_one_build_id_have_an_entry_each)
{
	shell("for level in 1 2; do echo 'char filler[300000] = { 1 };' | gcc -O$level -Wl,--build-id=0xabcd "
	      "-x c - "
	      "tests/fixtures/unwind-tour.c -o \"$SCRATCH/tour$level\" || exit; done");
	assert_false(load_hits(scratch_path("tour1")));
	assert_false(load_hits(scratch_path("tour2")));
	assert_true(load_hits(scratch_path("tour1")));
	assert_int_equal(count_files("sonde/unwind/abcd-*"), 2);
}

TEST(a_small_file_is_not_cached)
{
	load_hits("/bin/true");
	assert_int_equal(count_files("*"), 0);
}

TEST(a_folder_that_others_can_write_to_is_not_used)
{
	load_hits(libc_path());
	IN_CACHE("chmod o+w ..");
	assert_false(load_hits(libc_path()));
}

TEST(a_link_to_a_folder_is_not_followed)
{
	shell("cd \"$SCRATCH\" && mkdir -m 700 elsewhere && ln -s elsewhere sonde");
	assert_false(load_hits(libc_path()));
	assert_int_equal(count_files("elsewhere/*"), 0);
}

TEST(root_leaves_another_users_cache_alone)
{
	if (geteuid() != 0)
		skip();
	shell("cd \"$SCRATCH\" && mkdir home theirs && chown nobody theirs");
	SCOPED(memory_drop) char *home = xstrdup(getenv("HOME") ? getenv("HOME") : "");
	setenv("HOME", scratch_path("home"), 1);
	setenv("XDG_CACHE_HOME", scratch_path("theirs"), 1);
	load_hits(libc_path());
	setenv("HOME", home, 1);
	assert_int_equal(count_files("theirs/*"), 0);
	assert_int_equal(count_files("home/.cache/sonde/unwind/*"), 1);
}

TEST(the_entries_used_longest_ago_make_room)
{
	shell("umask 077 && mkdir -p \"$SCRATCH/sonde/unwind\"");
	IN_CACHE("truncate -s 128M old recent && touch -d '2 days ago' old");
	load_hits(libc_path());
	IN_CACHE("test -e recent && test ! -e old");
	assert_true(load_hits(libc_path()));
}

TEST(a_limit_on_file_size_is_respected)
{
	struct rlimit limit;
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, limit.rlim_max });
	load_hits(libc_path());
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_int_equal(count_files("sonde/unwind/*"), 0);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(the_second_load_is_a_hit),
		IN_SCRATCH(an_entry_that_cannot_be_trusted_is_replaced),
		IN_SCRATCH(two_files_with_one_build_id_have_an_entry_each),
		IN_SCRATCH(a_small_file_is_not_cached),
		IN_SCRATCH(a_folder_that_others_can_write_to_is_not_used),
		IN_SCRATCH(a_link_to_a_folder_is_not_followed),
		IN_SCRATCH(root_leaves_another_users_cache_alone),
		IN_SCRATCH(the_entries_used_longest_ago_make_room),
		IN_SCRATCH(a_limit_on_file_size_is_respected),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
