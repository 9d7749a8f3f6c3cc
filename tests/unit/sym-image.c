#include "sym-support.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static int build(void **state)
{
	int status = enter_scratch(state);
	shell("gcc -O2 -g -Wl,--build-id=0x0102030405060708 names.c -o plain");
	return status;
}

static void assert_refused(struct image_query query, const char *reason)
{
	struct image *image = NULL;
	SCOPED(error_drop) struct error *err = image_open(&query, &image);
	assert_non_null(err);
	assert_null(image);
	assert_non_null(strstr(err->message, reason));
}

static void assert_opens_plain(struct image_query query)
{
	SCOPED(image_drop) struct image *image = NULL;
	assert_null(image_open(&query, &image));
	assert_string_equal(image_build_id(image), "0102030405060708");
}

static uint64_t inode_of(const char *path)
{
	struct stat status;
	assert_int_equal(stat(path, &status), 0);
	return status.st_ino;
}

static void headers_are_read(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject plain = subject_of("plain");
	const struct image *image = plain.binary.image;
	struct file_off entry;
	assert_true(image_is_64bit(image));
	assert_string_equal(image_interpreter(image), "/lib64/ld-linux-x86-64.so.2");
	assert_true(image_file_off(image, image_entry(image), &entry));
	assert_int_equal(entry.value, offset_of("plain", "_start"));
	assert_int_equal(image_section(image, ".absent").bytes.size, 0);
}

static struct link_addr variable_address(const char *name)
{
	return (struct link_addr){ strtoull(shell("nm plain | grep ' %s$'", name), NULL, 16) };
}

static void variables_have_names(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject plain = subject_of("plain");
	const struct image *image = plain.binary.image;
	struct link_addr sink = variable_address("sink"), entry = { variable_address("ledger").value + 0x28 };
	SCOPED(memory_drop) char *whole = image_variable_name(image, sink);
	SCOPED(memory_drop) char *part = image_variable_name(image, entry);
	assert_string_equal(whole, "sink");
	assert_string_equal(part, "ledger+0x28");
	assert_null(image_variable_name(image, image_entry(image)));
	assert_true(image_covers(image, sink));
	assert_false(image_file_off(image, sink, &(struct file_off){ 0 }));
}

static void frames_are_found_without_section_headers(void **state)
{
	(void)state;
	shell("cp plain bare && dd if=/dev/zero of=bare bs=1 seek=60 count=4 conv=notrunc status=none && "
	      "dd if=/dev/zero of=bare bs=1 seek=40 count=8 conv=notrunc status=none");
	SCOPED(subject_drop) struct subject plain = subject_of("plain"), bare = subject_of("bare");
	struct image_section wanted = image_section(plain.binary.image, ".eh_frame");
	struct image_section found = image_section(bare.binary.image, ".eh_frame");
	assert_int_equal(image_section(bare.binary.image, ".text").bytes.size, 0);
	assert_int_equal(found.address.value, wanted.address.value);
	assert_memory_equal(found.bytes.data, wanted.bytes.data, wanted.bytes.size);
}

static void another_file_at_the_path_is_refused(void **state)
{
	(void)state;
	uint8_t id[20] = { 1, 2, 3, 4, 5, 6, 7, 8 };
	assert_opens_plain((struct image_query){ "plain", .build_id = { id, 8 } });
	assert_opens_plain(
		(struct image_query){ "plain (deleted)", .inode = 1, .build_id = { id, sizeof id } });
	assert_opens_plain((struct image_query){ "plain", .inode = inode_of("plain") });
	id[7]++;
	assert_refused((struct image_query){ "plain", .build_id = { id, 8 } }, "replaced");
	assert_refused((struct image_query){ "plain", .inode = inode_of("names.c") }, "replaced");
	assert_refused((struct image_query){ .path = "plain (deleted)" }, "deleted");
}

static void only_regular_elf_files_open(void **state)
{
	(void)state;
	shell("mkfifo fifo && touch empty");
	assert_refused((struct image_query){ .path = "fifo" }, "not a regular file");
	assert_refused((struct image_query){ .path = "/dev/null" }, "not a regular file");
	assert_refused((struct image_query){ .path = "empty" }, "too short");
	assert_refused((struct image_query){ .path = "names.c" }, "ELF");
	assert_refused((struct image_query){ .path = "absent" }, "No such file");
}

static void a_deleted_program_is_read_while_it_runs(void **state)
{
	(void)state;
	shell("cp /bin/cat running");
	SCOPED(memory_drop) char *path = xasprintf("%s/running (deleted)", scratch);
	FILE *input = popen("echo $$ >pid; exec ./running >started", "w"); /* NOLINT(cert-env33-c) */
	struct image_query query = { path, .inode = inode_of("running") };
	fputs("x", input);
	fflush(input);
	query.pid = (pid_t)strtol(shell("until [ -s started ]; do sleep 0.01; done; cat pid"), NULL, 10);
	shell("cp plain new && mv new running");

	SCOPED(image_drop) struct image *image = NULL;
	assert_null(image_open(&query, &image));
	SCOPED(subject_drop) struct subject cat = subject_of("/bin/cat");
	assert_string_equal(image_build_id(image), image_build_id(cat.binary.image));
	pclose(input);
	assert_refused(query, "deleted");
}

static void a_memfd_is_read_through_the_process(void **state)
{
	(void)state;
	int fd = memfd_create("plugin", 0);
	shell("cat plain >/proc/%d/fd/%d", getpid(), fd);
	void *start = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
	struct image_query query = { .path = "/memfd:plugin (deleted)", .pid = getpid() };
	assert_opens_plain(query);
	close(fd);
	query.start.value = (uintptr_t)start;
	query.size = 4096;
	SCOPED(memory_drop)
	char *link = xasprintf("/proc/self/map_files/%tx-%tx", (ptrdiff_t)start, (ptrdiff_t)start + 4096);
	if (access(link, R_OK) == 0)
		assert_opens_plain(query);
	else
		assert_refused(query, "deleted");
	munmap(start, 4096);
}

static void a_file_that_changes_gives_no_more_names(void **state)
{
	(void)state;
	static const char *const changes[] = { "truncate -s 0 victim", "truncate -s 5000 victim",
					       "cat /bin/cat >victim" };
	uint64_t outer = outer_in("plain");
	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		shell("cp plain victim");
		SCOPED(subject_drop) struct subject victim = subject_of("victim");
		assert_non_null(strstr(names_at(&victim, outer), "outer"));
		assert_false(image_changed(victim.binary.image));
		shell("%s", changes[i]);
		assert_string_equal(names_at(&victim, outer + 1), "?");
		assert_string_equal(names_at(&victim, outer + 2), "?");
		assert_warning(&victim, "overwritten");
		assert_non_null(strstr(names_at(&victim, outer), "outer"));
	}
}

static void other_bus_errors_stay_fatal(void **state)
{
	(void)state;
	pid_t child = fork();
	if (!child) {
		signal(SIGBUS, SIG_DFL);
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		subject_of("plain");
		_exit(*(volatile char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, memfd_create("empty", 0), 0));
	}
	int status;
	waitpid(child, &status, 0);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

/* Each round damages a few bytes of a program, in its headers, its tables or its DWARF. */
static void damage_never_crashes(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject plain = subject_of("plain");
	struct bytes whole = image_bytes(plain.binary.image);
	struct bytes text = image_section(plain.binary.image, ".text").bytes;
	size_t debug_start = image_section(plain.binary.image, ".debug_info").bytes.data - whole.data;
	unsigned seed = 1, named = 0;
	for (int round = 0; round < 600; round++) {
		SCOPED(fd_drop) int fd = memfd_create("damaged", 0);
		size_t size = round % 10 ? whole.size : rand_r(&seed) % whole.size;
		assert_int_equal(write(fd, whole.data, size), size);
		for (int i = 0; i < 6; i++) {
			size_t at = i ? debug_start + rand_r(&seed) % (whole.size - debug_start)
				      : rand_r(&seed) % 2048U;
			assert_int_equal(pwrite(fd, &(uint8_t){ rand_r(&seed) }, 1, (off_t)at), 1);
		}
		SCOPED(subject_drop) struct subject damaged = subject_of_kind(MODULE_FILE);
		damaged.binary.module.path = damaged.path = xasprintf("/proc/self/fd/%d", fd);
		error_free(image_open(&(struct image_query){ .path = damaged.path }, &damaged.binary.image));
		for (const uint8_t *at = text.data - 64; at < text.data + text.size; at += 7)
			named += strstr(names_at(&damaged, at - whole.data), "inner") != NULL;
	}
	assert_true(named > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(headers_are_read),
		cmocka_unit_test(variables_have_names),
		cmocka_unit_test(frames_are_found_without_section_headers),
		cmocka_unit_test(another_file_at_the_path_is_refused),
		cmocka_unit_test(only_regular_elf_files_open),
		cmocka_unit_test(a_deleted_program_is_read_while_it_runs),
		cmocka_unit_test(a_memfd_is_read_through_the_process),
		cmocka_unit_test(a_file_that_changes_gives_no_more_names),
		cmocka_unit_test(other_bus_errors_stay_fatal),
		cmocka_unit_test(damage_never_crashes),
	};
	return cmocka_run_group_tests(tests, build, remove_scratch);
}
