/* /proc, CPU lists, and starting and ending commands. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "abi/page.h"
#include "os/cpus.h"
#include "os/launch.h"
#include "os/proc.h"

enum {
	PATIENCE_MS = 10000
};

static void assert_refused(struct error *err, const char *words)
{
	SCOPED(error_drop) struct error *owned = err;
	assert_true(owned && owned->hint && strstr(owned->message, words));
}

static struct launch *prepare_shell(const char *script)
{
	struct launch *launch = NULL;
	char *argv[] = { "sh", "-c", (char *)script, NULL };
	assert_null(launch_prepare(&(struct launch_spec){ .argv = argv }, &launch));
	return launch;
}

static void await_state(pid_t pid, char state)
{
	for (struct proc_status status; proc_status(pid, &status) && status.state != state;)
		usleep(1000);
}

static void cpu_lists_keep_their_gaps(void **state)
{
	(void)state;
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	assert_null(cpus_parse("0-2,8,10-11\n", &cpus));
	const int expected[] = { 0, 1, 2, 8, 10, 11 };
	assert_int_equal(cpus.count, COUNT_OF(expected));
	assert_memory_equal(cpus.items, expected, sizeof expected);
	const char *bad[] = { "", "\n", "3-1", "0,", "0-", "-1", "1x", "0-99999999999" };
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_true(error_ignore(cpus_parse(bad[i], &cpus)));
}

static void a_name_cannot_forge_a_status_line(void **state)
{
	(void)state;
	const char *name = "a\\n\nPPid:\t1 ";
	prctl(PR_SET_NAME, name);
	struct proc_status status;
	assert_true(proc_status(getpid(), &status));
	assert_string_equal(status.comm, name);
	assert_int_equal(status.parent, getppid());
	assert_int_equal(status.inner_pid, getpid());
	assert_int_equal(status.uid, getuid());
}

static struct error *count_odd_mapping(void *context, const struct proc_mapping *mapping)
{
	*(int *)context += strcmp(mapping->path, "/memfd:two  spaces (deleted)") == 0 && mapping->inode &&
			   mapping->offset == PAGE_BYTES && mapping->end - mapping->start == PAGE_BYTES &&
			   !mapping->executable;
	return NULL;
}

static struct error *count_code(void *context, const struct proc_mapping *mapping)
{
	*(int *)context += mapping->executable;
	return NULL;
}

static void mappings_keep_their_paths(void **state)
{
	(void)state;
	SCOPED(fd_drop) int fd = memfd_create("two  spaces", 0);
	void *memory = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE, fd, PAGE_BYTES);
	int count = 0;
	assert_null(proc_each_mapping(getpid(), count_odd_mapping, &count));
	assert_null(proc_each_mapping(INT32_MAX, count_code, &count));
	assert_int_equal(count, 1);
	munmap(memory, PAGE_BYTES);
}

static void memory_is_read_up_to_the_end_of_its_mapping(void **state)
{
	(void)state;
	char *memory = mmap(NULL, (size_t)2 * PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(memory + PAGE_BYTES, PAGE_BYTES);
	char copy[100];
	assert_int_equal(proc_read_memory(getpid(), (uintptr_t)memory + PAGE_BYTES - 10, copy, sizeof copy),
			 10);
	assert_int_equal(proc_read_memory(getpid(), (uintptr_t)memory + PAGE_BYTES, copy, sizeof copy), 0);
	munmap(memory, PAGE_BYTES);
}

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

static void a_process_outlives_its_first_thread(void **state)
{
	(void)state;
	pid_t pid = fork();
	if (pid == 0) {
		pthread_t thread;
		pthread_create(&thread, NULL, wait_for_ever, NULL);
		syscall(SYS_exit, 0);
	}
	await_state(pid, 'Z');
	SCOPED(vec_drop) pid_list tids = { 0 };
	folder_numbers(&tids, "/proc/%d/task", pid);
	assert_int_equal(tids.count, 2);
	int code = 0;
	assert_null(proc_check_target(pid));
	assert_null(proc_each_mapping(pid, count_code, &code));
	assert_true(code > 0);
	assert_refused(proc_check_target(tids.items[1]), "is a thread of process");

	kill(pid, SIGKILL);
	waitid(P_PID, pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	assert_refused(proc_check_target(pid), "has ended");
	waitpid(pid, NULL, 0);
	assert_refused(proc_check_target(pid), "there is no process");
	assert_refused(proc_check_target(getpid()), "sonde itself");
}

static void a_command_that_is_not_released_is_ended(void **state)
{
	(void)state;
	struct launch *launch = prepare_shell("sleep 60");
	pid_t pid = launch_pid(launch);
	launch_drop(&launch);
	assert_int_equal(kill(pid, 0), -1);
}

static void a_command_gets_nothing_that_came_after_the_caller(void **state)
{
	(void)state;
	signal(SIGUSR1, SIG_IGN);
	launch_remember_caller();
	signal(SIGUSR1, SIG_DFL);
	signal(SIGUSR2, SIG_IGN);
	SCOPED(fd_drop) int fd = fcntl(STDERR_FILENO, F_DUPFD, 200);
	SCOPED(launch_drop)
	struct launch *launch = prepare_shell("test ! -e /proc/$$/fd/200 && kill -USR1 $$ && kill -USR2 $$");
	assert_null(launch_release(launch));
	assert_int_equal(fd, 200);
	assert_int_equal(launch_wait(launch), SIGUSR2);
	assert_int_equal(launch_wait(launch), SIGUSR2);
}

static void ending_reaches_stopped_and_stubborn_descendants(void **state)
{
	(void)state;
	SCOPED(launch_drop)
	struct launch *launch = prepare_shell(
		"(trap '' TERM; setsid sleep 60 & wait) & trap 'exit 7' TERM; kill -STOP $$; wait");
	assert_null(launch_release(launch));
	await_state(launch_pid(launch), 'T');
	SCOPED(vec_drop) pid_list family = { 0 };
	while (family.count < 3) {
		family.count = 0;
		VEC_PUSH(&family, launch_pid(launch));
		proc_add_descendants(&family);
	}
	SCOPED(fd_drop) int grandchild = pidfd_open(family.items[2], 0);
	launch_end(launch);
	assert_int_equal(launch_wait(launch), W_EXITCODE(7, 0));
	assert_int_equal(poll(&(struct pollfd){ .fd = grandchild, .events = POLLIN }, 1, PATIENCE_MS), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_lists_keep_their_gaps),
		cmocka_unit_test(a_name_cannot_forge_a_status_line),
		cmocka_unit_test(mappings_keep_their_paths),
		cmocka_unit_test(memory_is_read_up_to_the_end_of_its_mapping),
		cmocka_unit_test(a_process_outlives_its_first_thread),
		cmocka_unit_test(a_command_that_is_not_released_is_ended),
		cmocka_unit_test(a_command_gets_nothing_that_came_after_the_caller),
		cmocka_unit_test(ending_reaches_stopped_and_stubborn_descendants),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
