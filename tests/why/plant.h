/* What the programs with several cases share. Each takes its case's name as its argument. */
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A function that a finding should name: it keeps its frame, even where it ends in a call. */
#define NAMED __attribute__((noinline, optimize("no-optimize-sibling-calls", "no-ipa-icf"))) static

/* Machines and disks differ widely, so most cases run for a fixed time. */
enum {
	RUN_MS = 1000,
	MESSAGE_BYTES = 512
};

struct plant {
	const char *name;
	void (*run)(void);
};

static inline int run_plant(const struct plant *plants, int argc, char **argv)
{
	alarm(10); /* Some hang on purpose. */
	for (; argc == 2 && plants->name; plants++)
		if (strcmp(plants->name, argv[1]) == 0) {
			plants->run();
			return 0;
		}
	errx(2, "no such case");
}

static inline int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static inline long now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define REPEAT_FOR(ms) for (long end_ = now_ms() + (ms); now_ms() < end_;)

__attribute__((always_inline)) static inline void mix(int rounds)
{
	unsigned long state = 1;
	for (int i = 0; i < rounds; i++) {
		state = (state ^ state >> 7) * 31 + i;
		__asm__ volatile("" : "+r"(state));
	}
}

__attribute__((always_inline)) static inline void compute_ms(int ms)
{
	REPEAT_FOR(ms)
	mix(100000);
}

static inline void sleep_ms(int ms)
{
	usleep(ms * 1000);
}

static inline void *thread_main(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static inline pthread_t start_thread(void (*function)(void))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, thread_main, (void *)function))
		errx(1, "cannot start a thread");
	return thread;
}

/* Runs `count` threads of `function` to their end. */
static inline void run_threads(int count, void (*function)(void))
{
	pthread_t threads[count];
	for (int i = 0; i < count; i++)
		threads[i] = start_thread(function);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static inline pid_t start_child(void (*function)(void))
{
	pid_t child = must(fork(), "fork");
	if (child == 0) {
		alarm(10);
		function();
		_exit(0);
	}
	return child;
}

static inline int create_file(const char *path, int flags)
{
	return must(open(path, O_RDWR | O_CREAT | flags, 0600), path);
}

/* A process outside the traced tree says that it is ready by making a file. */
static inline void await_file(const char *path)
{
	while (access(path, F_OK))
		sleep_ms(5);
}

static inline bool send_message(int fd)
{
	static const char message[MESSAGE_BYTES];
	return write(fd, message, sizeof message) == sizeof message;
}

static inline bool receive_message(int fd)
{
	char message[MESSAGE_BYTES];
	return read(fd, message, sizeof message) > 0;
}
