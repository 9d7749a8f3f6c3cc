#include "sym-support.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "sym/elf_names.h"

static const char inlined[] = "inner names.c:9 < middle names.c:14 < outer names.c:20";
static uint64_t outer_offset; /* In `plain` and the files made from it. */

static int build(void **state)
{
	int status = enter_scratch(state);
	shell("gcc -O2 -g names.c -o plain && objcopy --only-keep-debug plain plain.debug && strip plain -o "
	      "stripped");
	outer_offset = outer_in("plain");
	return status;
}

static void assert_program(uint64_t start, const char *names, const char *warning)
{
	SCOPED(subject_drop) struct subject program = subject_of("program");
	assert_names_near(&program, start, names);
	names_at(&program, start + 20);
	assert_warning(&program, warning);
}

static void every_format_gives_the_same_lines(void **state)
{
	(void)state;
	static const char *const builds[] = {
		"cp plain program",
		"gcc -O2 -gdwarf-4 names.c -o program",
		"gcc -O0 -g names.c -o program",
		"gcc -O2 -g -flto -rdynamic names.c -o program",
		"gcc -O2 -g -gsplit-dwarf names.c -o program",
		"gcc -O2 -gdwarf-4 -gsplit-dwarf names.c -o program",
		"gcc -O2 -g -gz -m32 -fPIC -shared -nostdlib names.c -o program",
		"clang -O2 -gdwarf-5 -fuse-ld=lld names.c -o program",
		"clang -O2 -gdwarf-4 names.c -o program",
		"objcopy --compress-debug-sections=zlib plain program",
		"objcopy --compress-debug-sections=zlib-gnu plain program",
		"objcopy --compress-debug-sections=zstd plain program",
		"cp plain program && cp plain twin && dwz -m shared.debug -r program twin",
	};
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		shell("%s", builds[i]);
		assert_program(outer_in("program"), inlined, NULL);
	}
}

static void source_paths_are_absolute(void **state)
{
	(void)state;
	shell("mkdir -p src && cp names.c src && gcc -O2 -g src/names.c -o program");
	SCOPED(subject_drop) struct subject program = subject_of("program");
	SCOPED(memory_drop) char *path = realpath("src/names.c", NULL);
	assert_names_near(&program, outer_offset, inlined);
	for (uint32_t i = 0; i < program.names.count; i++)
		assert_string_equal(program.names.names[i].file, path);
}

static void inlined_methods_have_qualified_names(void **state)
{
	(void)state;
	static const char *const compilers[] = { "g++", "clang++" };
	for (size_t i = 0; i < COUNT_OF(compilers); i++) {
		shell("%s -O2 -g -shared -fPIC -nostdlib names-scoped.cpp -o program", compilers[i]);
		assert_program(offset_of("program", "_ZN4shop3payEi"),
			       "shop::(anonymous namespace)::till::ring names-scoped.cpp:11 < "
			       "shop::cart<long>::add names-scoped.cpp:19 < shop::pay names-scoped.cpp:25",
			       NULL);
	}
}

static void a_debug_link_is_followed_and_checked(void **state)
{
	(void)state;
	static const char *const identities[] = { "", "-R .note.gnu.build-id" };
	for (size_t i = 0; i < COUNT_OF(identities); i++) {
		shell("mkdir -p .debug && cp plain.debug side && objcopy %s --add-gnu-debuglink=side "
		      "stripped program",
		      identities[i]);
		assert_program(outer_offset, inlined, NULL);
		shell("mv side .debug");
		assert_program(outer_offset, inlined, NULL);
		shell("cp /bin/cat .debug/side");
		assert_program(outer_offset, "?", "not from the same build");
		shell("rm .debug/side && mkfifo side");
		assert_program(outer_offset, "?", "ignored");
		shell("rm side");
	}
}

static void a_debug_file_is_found_by_build_id_under_the_targets_root(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject stripped = subject_of("stripped");
	const char *id = image_build_id(stripped.binary.image);
	shell("d=usr/lib/debug/.build-id/%.2s; mkdir -p $d && cp plain.debug $d/%s.debug", id, id + 2);
	pid_t child = fork();
	if (!child)
		_exit(chroot(".") == 0 && raise(SIGSTOP));
	int status;
	waitpid(child, &status, WUNTRACED);
	if (!WIFSTOPPED(status)) {
		subject_drop(&stripped);
		skip();
	}
	stripped.binary.pid = child;
	names_at(&stripped, outer_offset);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_names_near(&stripped, outer_offset + 1, inlined);
}

static void damage_gives_one_warning_and_the_symbol(void **state)
{
	(void)state;
	static const char *const sections[] = { "info", "abbrev", "line" };
	shell("head -c 300 /dev/zero | tr '\\0' '\\377' >junk");
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		shell("objcopy --update-section .debug_%s=junk plain program", sections[i]);
		assert_program(outer_offset, i < 2 ? "outer" : "inner < middle < outer", "cannot be read");
	}
	shell("objcopy --compress-debug-sections=zlib plain program");
	SCOPED(subject_drop) struct subject program = subject_of("program");
	const struct image *image = program.binary.image;
	shell("dd if=junk of=program bs=1 count=20 seek=%td conv=notrunc status=none",
	      image_section(image, ".debug_info").bytes.data + 40 - image_bytes(image).data);
	assert_program(outer_offset, "outer", "cannot be expanded");
}

static void missing_companions_are_named(void **state)
{
	(void)state;
	shell("gcc -O2 -g -gsplit-dwarf names.c -o program && rm program-names.dwo");
	assert_program(outer_offset, "outer names.c:9", "program-names.dwo");
	shell("cp plain program && cp plain twin && dwz -m gone.debug program twin && rm gone.debug");
	assert_program(outer_offset, "outer names.c:20", "gone.debug is missing");
}

static void no_optimisation_is_claimed_on_evidence_only(void **state)
{
	(void)state;
	static const struct {
		const char *compiler;
		bool unoptimised;
	} builds[] = {
		{ "gcc -g", true },
		{ "gcc -g -O2 -O0", true },
		{ "gcc -g -O0 -Og", false },
		{ "gcc -g -O2 -gno-record-gcc-switches", false },
		{ "gcc -g -O2 -flto", false },
		{ "gcc -O2 -Wa,-g", false },
		{ "gcc", false },
		{ "clang -g", true },
		{ "clang -gdwarf-4", true },
		{ "clang -g -O1", false },
		{ "clang -gdwarf-3 -O2", false },
		{ "clang -gline-tables-only -O2", false },
	};
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		shell("%s -shared -fPIC -nostdlib names.c -o program", builds[i].compiler);
		SCOPED(subject_drop) struct subject program = subject_of("program");
		names_at(&program, outer_in("program"));
		if (program.names.unoptimised != builds[i].unoptimised)
			fail_msg("misjudged %s", builds[i].compiler);
	}
}

static void freed_indexes_come_back(void **state)
{
	(void)state;
	SCOPED(subject_drop) struct subject plain = subject_of("plain");
	SCOPED(warnings_free) struct warnings warnings = { 0 };
	struct debuginfod servers = { .off = true };
	SCOPED(elf_names_drop) struct elf_names *names = elf_names_new(&plain.binary, &servers, &warnings);
	for (int round = 0; round < 2; round++) {
		struct site_names found = { .count = 1 };
		elf_names_find(names, (struct file_off){ outer_offset }, &found);
		assert_string_equal(found.names[found.count - 1].function, "outer");
		assert_non_null(found.names[0].file);
		assert_true(elf_names_memory(names) > 0);
		elf_names_shrink(names);
		assert_int_equal(elf_names_memory(names), 0);
	}
}

/* A socket on loopback that DEBUGINFOD_URLS points to, with an empty cache. */
static int server_socket(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
	getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
	SCOPED(memory_drop) char *url = xasprintf("http://127.0.0.1:%d", ntohs(address.sin_port));
	setenv("DEBUGINFOD_URLS", url, 1);
	setenv("DEBUGINFOD_CACHE_PATH", shell("rm -rf cache; cp stripped program; echo \"$PWD/cache\""), 1);
	setenv("no_proxy", "*", 1);
	return fd;
}

static int forget_server(void **state)
{
	(void)state;
	return unsetenv("DEBUGINFOD_URLS");
}

static void a_server_gives_the_debug_file(void **state)
{
	(void)state;
	SCOPED(fd_drop) int fd = server_socket();
	SCOPED(subject_drop) struct subject debug = subject_of("plain.debug");
	struct bytes body = image_bytes(debug.binary.image);
	listen(fd, 1);
	pid_t child = fork();
	if (!child) {
		alarm(20);
		char request[4096];
		int client = accept(fd, NULL, NULL);
		if (read(client, request, sizeof request) > 0)
			dprintf(client, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n", body.size);
		_exit(write(client, body.data, body.size) < 0);
	}
	SCOPED(subject_drop) struct subject program = subject_of("program");
	assert_names_near(&program, outer_offset, inlined);
	waitpid(child, NULL, 0);
}

static void a_refusing_server_gives_a_warning(void **state)
{
	(void)state;
	SCOPED(fd_drop) int fd = server_socket();
	assert_true(fd >= 0);
	assert_program(outer_offset, "?", "gave up on the debuginfod server (Connection refused)");
}

static void a_silent_server_is_asked_only_once(void **state)
{
	(void)state;
	SCOPED(warnings_free) struct warnings warnings = { 0 };
	SCOPED(debuginfod_free) struct debuginfod servers = { 0 };
	SCOPED(fd_drop) int silent = server_socket();
	listen(silent, 8);
	assert_null(debuginfod_fetch(&servers, "0102030405", &warnings));
	assert_non_null(strstr(warnings_next(&warnings), "timed out"));

	SCOPED(fd_drop) int next = server_socket();
	listen(next, 8);
	assert_null(debuginfod_fetch(&servers, "0a0b0c0d0e", &warnings));
	assert_int_equal(poll(&(struct pollfd){ .fd = next, .events = POLLIN }, 1, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_gives_the_same_lines),
		cmocka_unit_test(source_paths_are_absolute),
		cmocka_unit_test(inlined_methods_have_qualified_names),
		cmocka_unit_test(a_debug_link_is_followed_and_checked),
		cmocka_unit_test(a_debug_file_is_found_by_build_id_under_the_targets_root),
		cmocka_unit_test(damage_gives_one_warning_and_the_symbol),
		cmocka_unit_test(missing_companions_are_named),
		cmocka_unit_test(no_optimisation_is_claimed_on_evidence_only),
		cmocka_unit_test(freed_indexes_come_back),
		cmocka_unit_test_teardown(a_server_gives_the_debug_file, forget_server),
		cmocka_unit_test_teardown(a_refusing_server_gives_a_warning, forget_server),
		cmocka_unit_test_teardown(a_silent_server_is_asked_only_once, forget_server),
	};
	return cmocka_run_group_tests(tests, build, remove_scratch);
}
