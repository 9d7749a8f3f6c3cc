/* The perf source on the running kernel. Page faults serve as events whose number is known exactly. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "abi/page.h"
#include "base/clock.h"
#include "base/map.h"
#include "os/proc.h"
#include "source/perf/counter.h"
#include "source/perf/perf.h"

enum {
	THREADS_MAX = 200,
	PERIOD = 100,
};

struct target {
	pid_t pid;
	int go; /* Closing it lets the threads touch their pages and end. */
	struct source *source;
	struct event_sink sink;
	struct map samples; /* From a tid to a count. */
	uint64_t sampled, lost, found, maps;
	struct buffer notes;
};

static struct {
	int go;
	size_t pages;
} child;

static void *touch_pages(void *unused)
{
	char byte;
	if (read(child.go, &byte, 1) != 0)
		abort();
	volatile char *page =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < child.pages; i++) {
		*page = 1;
		madvise((void *)page, PAGE_BYTES, MADV_DONTNEED);
	}
	return unused;
}

static _Noreturn void run_threads(int count, unsigned pause)
{
	pthread_t threads[THREADS_MAX];
	for (int i = 0; i < count; i++) {
		pthread_create(&threads[i], NULL, touch_pages, NULL);
		usleep(pause);
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

static struct error *count_event(struct event_sink *sink, const struct event *event)
{
	struct target *target = CONTAINER_OF(sink, struct target, sink);
	if (event->kind == EVENT_SAMPLE) {
		target->sampled++;
		*(uint64_t *)map_put(&target->samples, &event->tid, NULL) += 1;
	}
	if (event->kind == EVENT_LOSS && strcmp(event->loss.what, "samples") == 0)
		target->lost += event->loss.count;
	if (event->kind == EVENT_NOTE)
		buffer_printf(&target->notes, "%s\n", event->note.text);
	target->found += event->kind == EVENT_TASK && event->task.found;
	target->maps += event->kind == EVENT_MAP && event->map.inode;
	return NULL;
}

static void need_sampling(void)
{
	struct perf_event_attr attr = perf_base_attr();
	SCOPED(fd_drop) int fd = perf_open(&attr, PERF_SELF, PERF_ANY);
	if (fd < 0)
		skip();
}

/* Returns once `awaited` of the threads exist. */
static struct target spawn(int threads, unsigned pause, size_t pages, unsigned awaited)
{
	need_sampling();
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	child.go = ends[0];
	child.pages = pages;
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[1]);
		run_threads(threads, pause);
	}
	close(ends[0]);
	for (struct proc_status status; proc_status(pid, &status) && status.threads <= awaited;)
		usleep(200);
	return (struct target){ pid, ends[1], .sink = { count_event },
				.samples = MAP_OF(uint32_t, uint64_t) };
}

static void attach(struct target *target, const char *counter, uint32_t hz, uint64_t period)
{
	struct perf_config config = {
		.pids = { &target->pid, 1, 1 },
		.counters = { &counter, 1, 1 },
		.hz = hz,
		.period = period,
		.sample_program = -1,
	};
	assert_null(perf_source_open(&config, &target->source));
	assert_null(target->source->ops->start(target->source, clock_now(), &target->sink));
}

static void run_to_end(struct target *target, bool draining)
{
	close(target->go);
	while (waitpid(target->pid, NULL, draining ? WNOHANG : 0) == 0) {
		assert_null(target->source->ops->drain(target->source, &target->sink));
		usleep(500);
	}
	assert_null(target->source->ops->stop(target->source, &target->sink));
}

static void target_drop(struct target *target)
{
	source_drop(&target->source);
	map_free(&target->samples);
	buffer_free(&target->notes);
}

static void threads_made_during_the_attach_are_sampled_exactly_once(void **state)
{
	(void)state;
	/* Each CPU counts apart, and threads that take turns on one swap their counters. */
	const uint64_t expected = 10;
	SCOPED(target_drop) struct target target = spawn(100, 500, expected * PERIOD + PERIOD / 2, 10);
	attach(&target, "page-faults:u", 0, PERIOD);
	run_to_end(&target, true);
	if (target.lost || strstr(buffer_text(&target.notes), "created so fast"))
		skip();
	assert_true(target.found > 10);
	assert_true(target.maps > 0);
	assert_in_range(target.samples.count, 100, 101);
	MAP_EACH(uint64_t, count, &target.samples)
		if (*(const pid_t *)map_key_of(&target.samples, count) != target.pid)
			assert_in_range(*count, expected * 2 / 10, expected * 17 / 10);
}

static void samples_that_do_not_fit_are_counted(void **state)
{
	(void)state;
	SCOPED(target_drop) struct target target = spawn(1, 0, 3000, 1);
	attach(&target, "page-faults:u", 0, 1);
	run_to_end(&target, false);
	assert_true(target.lost > 0);
	assert_in_range(target.sampled + target.lost, 3000, 3200);
}

static void an_ended_target_does_not_keep_the_descriptor_ready(void **state)
{
	(void)state;
	SCOPED(target_drop) struct target target = spawn(2, 0, 0, 2);
	attach(&target, "cycles", 99, 0);
	run_to_end(&target, true);
	struct pollfd ready = { .fd = target.source->ops->ready_fd(target.source), .events = POLLIN };
	poll(&ready, 1, 0);
	assert_int_equal(poll(&ready, 1, 0), 0);
}

static void a_high_rate_is_lowered(void **state)
{
	(void)state;
	SCOPED(target_drop) struct target target = spawn(1, 0, 0, 1);
	attach(&target, "page-faults", 2000000000, 0);
	run_to_end(&target, true);
	assert_in_range(perf_source_hz(target.source), 1, 10000000);
	assert_non_null(strstr(buffer_text(&target.notes), "the rate was lowered"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_made_during_the_attach_are_sampled_exactly_once),
		cmocka_unit_test(samples_that_do_not_fit_are_counted),
		cmocka_unit_test(an_ended_target_does_not_keep_the_descriptor_ready),
		cmocka_unit_test(a_high_rate_is_lowered),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
