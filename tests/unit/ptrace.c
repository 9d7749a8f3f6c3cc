/* Injections, the spelling of descriptors, and the engine's events. */
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "os/sockets.h"
#include "source/ptrace/inject.h"
#include "unit.h"

static struct injection first_injection(const char *text, bool fault)
{
	SCOPED(injections_drop) struct injections *injections = NULL;
	SCOPED(map_free) struct map counts = MAP_OF(int32_t, uint64_t);
	assert_ok(injections_parse(text, fault, &injections));
	assert_null(injections_match(injections, SYS_write, &counts));
	const struct injection *found = injections_match(injections, SYS_read, &counts);
	assert_non_null(found);
	return found ? *found : (struct injection){ 0 };
}

TEST(injections_take_names_numbers_and_units)
{
	assert_int_equal(first_injection("read", true).result, -ENOSYS);
	assert_int_equal(first_injection("read:error=enoent", false).result, -ENOENT);
	assert_int_equal(first_injection("read:retval=0x10", false).result, 16);
	struct injection injection =
		first_injection("read:signal=TERM:delay_enter=5:delay_exit=1.5ms", false);
	assert_false(injection.replaces);
	assert_int_equal(injection.signal, SIGTERM);
	assert_int_equal(injection.delay_enter, 5 * MICROSECOND);
	assert_int_equal(injection.delay_exit, 1500 * MICROSECOND);
}

TEST(bad_injections_name_their_fault)
{
	static const char *const cases[][2] = {
		{ "read", "does not say what" },      { "read:error=EWHAT", "'EWHAT'" },
		{ "read:error", "error= takes" },     { "read:error=EIO:retval=1", "one result" },
		{ "read:signal=65", "'65'" },         { "read:retval=1x", "'1x'" },
		{ "read:delay_exit=-1", "'-1'" },     { "read:delay_exit=nan", "'nan'" },
		{ "read:error=1:when=0", "'0'" },     { "read:error=1:when=3..2", "'3..2'" },
		{ "read:error=1:when=1+0", "'1+0'" }, { "read:syscall=getpid", "'syscall'" },
	};
	struct injections *injections = NULL;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_error(injections_parse(cases[i][0], false, &injections), cases[i][1]);
	assert_error(injections_parse("read:retval=1", true, &injections), "'retval'");
	assert_null(injections);
}

static void assert_spelling(struct socket_facts facts, const char *expected)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	descriptor_spell_socket(&text, &facts);
	assert_string_equal(buffer_text(&text), expected);
}

TEST(sockets_are_spelled_as_by_strace)
{
	assert_spelling((struct socket_facts){ "TCP", AF_INET, 7, .inet.local_port = 0 }, "TCP:[7]");
	assert_spelling(
		(struct socket_facts){ "UDPv6", AF_INET6, 7, .inet = { { [15] = 1 }, { [15] = 2 }, 53, 9 } },
		"UDPv6:[[::1]:53->[::2]:9]");
	assert_spelling((struct socket_facts){ "UNIX", AF_UNIX, 7, .local = { 8, "\0\"\n\0331\033", 6 } },
			"UNIX:[7->8,@\"\\\"\\n\\0331\\33\"]");
	assert_spelling((struct socket_facts){ "NETLINK", AF_NETLINK, 7, .netlink.port = 12 },
			"NETLINK:[ROUTE:12]");
}

TEST(a_socket_s_peer_is_found)
{
	int ends[2];
	struct stat ours, theirs;
	assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
	fstat(ends[0], &ours);
	fstat(ends[1], &theirs);
	SCOPED(memory_drop) char *link = xasprintf("/proc/self/fd/%d", ends[0]);
	SCOPED(sockets_free) struct sockets sockets;
	sockets_init(&sockets);
	struct socket_facts facts;
	assert_true(sockets_find(&sockets, link, ours.st_ino, &facts));
	assert_int_equal(facts.local.peer, theirs.st_ino);
	close(ends[0]);
	close(ends[1]);
}

struct tally {
	struct trace_sink sink;
	unsigned kinds[EVENT_MAP + 1], captures;
};

static struct error *count_event(struct event_sink *sink, const struct event *event)
{
	struct tally *tally = CONTAINER_OF(sink, struct tally, sink.events);
	tally->kinds[event->kind]++;
	tally->captures += event->capture != NULL;
	return NULL;
}

static struct error *ignore_idle(struct trace_sink *sink __attribute__((unused)))
{
	return NULL;
}

TEST(each_process_of_a_pipeline_begins_and_ends)
{
	struct trace_config config = { .follow = true, .stacks = true, .fd_detail = 2, .string_limit = 32 };
	assert_ok(call_set_parse("all", &config.calls));
	char *command[] = { "sh", "-c", "/bin/echo | cat > /dev/null; exit 5", NULL };
	SCOPED(target_drop) struct target *target = NULL;
	SCOPED(tracer_drop) struct tracer *tracer = NULL;
	assert_ok(target_open(&(struct target_spec){ .command = command }, &target));
	assert_ok(ptrace_tracer_open(&config, target, &tracer));
	struct tally tally = { .sink = { { count_event }, ignore_idle } };
	int status = 0;
	assert_ok(tracer->ops->run(tracer, &tally.sink, &status));

	assert_int_equal(WEXITSTATUS(status), 5);
	assert_int_equal(tally.kinds[EVENT_TASK], 3);
	assert_int_equal(tally.kinds[EVENT_EXEC], 3);
	assert_int_equal(tally.kinds[EVENT_EXIT], 3);
	assert_int_equal(tally.kinds[EVENT_SYSCALL_ENTER], tally.kinds[EVENT_SYSCALL_EXIT] + 3);
	assert_int_equal(tally.captures, tally.kinds[EVENT_SYSCALL_ENTER] - 1);
	assert_true(tally.kinds[EVENT_MAP] > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(injections_take_names_numbers_and_units),
		cmocka_unit_test(bad_injections_name_their_fault),
		cmocka_unit_test(sockets_are_spelled_as_by_strace),
		cmocka_unit_test(a_socket_s_peer_is_found),
		cmocka_unit_test(each_process_of_a_pipeline_begins_and_ends),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
