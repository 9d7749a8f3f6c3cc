/* Plants deadlock, in several shapes. None finishes. */
#include <stdatomic.h>
#include <sys/file.h>

#include "plant.h"

enum {
	SEATS = 3
};

static pthread_mutex_t config_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t chopsticks[SEATS] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
					     PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t all_hold_one;

NAMED void read_setting(void)
{
	pthread_mutex_lock(&config_mutex);
	pthread_mutex_unlock(&config_mutex);
}

static void relock(void)
{
	pthread_mutex_lock(&config_mutex);
	read_setting();
}

static void join_while_holding(void)
{
	pthread_mutex_lock(&config_mutex);
	run_threads(1, read_setting);
}

static void log_for_ever(void)
{
	for (;;)
		sleep_ms(100);
}

/* A thread that goes on ticking does not make the others any less stuck. */
static void join_beside_ticker(void)
{
	start_thread(log_for_ever);
	join_while_holding();
}

NAMED void dine(void)
{
	static atomic_int seats_taken;
	int seat = seats_taken++;
	pthread_mutex_lock(&chopsticks[seat]);
	pthread_barrier_wait(&all_hold_one);
	pthread_mutex_lock(&chopsticks[(seat + 1) % SEATS]);
}

static void three_way(void)
{
	pthread_barrier_init(&all_hold_one, NULL, SEATS);
	run_threads(SEATS, dine);
}

/* The kernel detects cycles of fcntl locks, but not of flock ones. */
static void lock_both(const char *first, const char *second)
{
	must(flock(create_file(first, 0), LOCK_EX), first);
	await_file(second);
	sleep_ms(50); /* For the other process to lock the file that it has just made. */
	must(flock(create_file(second, 0), LOCK_EX), second);
}

static void file_locks(void)
{
	if (must(fork(), "fork")) {
		lock_both("users.lock", "groups.lock");
	} else {
		alarm(10);
		lock_both("groups.lock", "users.lock");
	}
}

/* The parent writes all of its input before it reads any of the filter's output. */
NAMED void feed_filter(void)
{
	static const char input[1 << 20];
	int to_filter[2], from_filter[2];
	must(pipe2(to_filter, O_CLOEXEC), "pipe");
	must(pipe2(from_filter, O_CLOEXEC), "pipe");
	if (must(fork(), "fork") == 0) {
		dup2(to_filter[0], STDIN_FILENO);
		dup2(from_filter[1], STDOUT_FILENO);
		must(execlp("cat", "cat", NULL), "cat");
	}
	close(to_filter[0]);
	close(from_filter[1]);
	must(write(to_filter[1], input, sizeof input), "write");
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "self", relock },
		{ "join", join_while_holding },
		{ "ticker", join_beside_ticker },
		{ "three", three_way },
		{ "files", file_locks },
		{ "pipes", feed_filter },
		{ 0 },
	};
	return run_plant(plants, argc, argv);
}
