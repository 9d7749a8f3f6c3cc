/* A thread that is paused in the middle of a blocking transfer must never see a short count. */
#include "source/watch/remainder.h"

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "os/proc.h"
#include "unit.h"

enum {
	SIZE = 1 << 20,
	FIRST_PART = 1000
};

static uint8_t sent[SIZE], received[SIZE];

struct scene {
	pid_t child;
	int fd; /* The other end. */
};

static bool write_all(int fd)
{
	return write(fd, sent, SIZE) == SIZE;
}

static bool write_parts(int fd)
{
	struct iovec parts[] = { { sent, FIRST_PART },
				 { sent, 0 },
				 { sent + FIRST_PART, SIZE - FIRST_PART } };
	return writev(fd, parts, COUNT_OF(parts)) == SIZE;
}

static bool send_all(int fd)
{
	return sendmsg(fd, &(struct msghdr){ .msg_iov = &(struct iovec){ sent, SIZE }, .msg_iovlen = 1 },
		       0) == SIZE;
}

static bool receive_all(int fd)
{
	return recv(fd, received, SIZE, MSG_WAITALL) == SIZE && memcmp(sent, received, SIZE) == 0;
}

static bool write_short(int fd)
{
	ssize_t size = write(fd, sent, SIZE);
	return size > 0 && size < SIZE;
}

/* Leaves a child paused on its way out of the call. */
static struct scene pause_in(bool (*call)(int), bool on_socket)
{
	int ends[2], status;
	for (size_t i = 0; i < SIZE; i++)
		sent[i] = i % 251;
	assert_int_equal(on_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends), 0);
	if (call == receive_all)
		assert_int_equal(write(ends[0], sent, FIRST_PART), FIRST_PART);
	pid_t child = fork();
	if (child == 0) {
		close(ends[0]);
		_exit(call(ends[1]) ? 0 : 1);
	}
	close(ends[1]);
	for (struct proc_status now; proc_status(child, &now) && now.state != 'S';)
		usleep(1000);
	if (ptrace(PTRACE_SEIZE, child, NULL, NULL) != 0) {
		kill(child, SIGKILL);
		skip();
	}
	ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
	assert_int_equal(waitpid(child, &status, 0), child);
	return (struct scene){ child, ends[0] };
}

static void assert_child_is_content(struct scene scene)
{
	int status;
	assert_int_equal(ptrace(PTRACE_DETACH, scene.child, NULL, NULL), 0);
	assert_int_equal(waitpid(scene.child, &status, 0), scene.child);
	assert_int_equal(status, 0);
	close(scene.fd);
}

static void check_sending(bool (*call)(int), bool on_socket)
{
	struct scene scene = pause_in(call, on_socket);
	SCOPED(remainder_drop) struct remainder *remainder = remainder_of(scene.child, scene.child);
	assert_non_null(remainder);
	enum remainder_state state = remainder_advance(remainder);
	assert_int_equal(state, REMAINDER_WAITING);
	for (ssize_t done = 0; done < SIZE;) {
		done += read(scene.fd, received + done, SIZE - done);
		state = state == REMAINDER_WAITING ? remainder_advance(remainder) : state;
	}
	assert_int_equal(state, REMAINDER_DONE);
	assert_memory_equal(sent, received, SIZE);
	assert_child_is_content(scene);
}

TEST(writes_are_finished_in_order)
{
	check_sending(write_all, false);
	check_sending(write_parts, false);
	check_sending(write_all, true);
	check_sending(send_all, true);
}

TEST(a_wait_for_all_is_finished)
{
	struct scene scene = pause_in(receive_all, true);
	SCOPED(remainder_drop) struct remainder *remainder = remainder_of(scene.child, scene.child);
	assert_non_null(remainder);
	for (ssize_t done = FIRST_PART; remainder_advance(remainder) == REMAINDER_WAITING;)
		done += send(scene.fd, sent + done, SIZE - done, MSG_DONTWAIT);
	assert_child_is_content(scene);
}

TEST(a_reader_that_leaves_ends_the_write_as_it_would_have)
{
	signal(SIGPIPE, SIG_IGN);
	struct scene scene = pause_in(write_short, false);
	SCOPED(remainder_drop) struct remainder *remainder = remainder_of(scene.child, scene.child);
	close(TAKE_FD(scene.fd));
	assert_int_equal(remainder_advance(remainder), REMAINDER_DONE);
	assert_child_is_content(scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(writes_are_finished_in_order),
		cmocka_unit_test(a_wait_for_all_is_finished),
		cmocka_unit_test(a_reader_that_leaves_ends_the_write_as_it_would_have),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
