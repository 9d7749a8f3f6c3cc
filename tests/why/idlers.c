/* Plants cpu: solve_model sets the length of the run, while other threads wait or sleep for longer in all. */
#include <stdatomic.h>

#include "plant.h"

static pthread_mutex_t pool_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_changed = PTHREAD_COND_INITIALIZER;
static bool job_taken;
static atomic_bool finished;

NAMED void solve_model(void)
{
	compute_ms(RUN_MS);
	finished = true;
}

static void pool_worker(void)
{
	pthread_mutex_lock(&pool_mutex);
	if (!job_taken) {
		job_taken = true;
		pthread_mutex_unlock(&pool_mutex);
		solve_model();
		pthread_mutex_lock(&pool_mutex);
		pthread_cond_broadcast(&pool_changed);
	}
	while (!finished)
		pthread_cond_wait(&pool_changed, &pool_mutex);
	pthread_mutex_unlock(&pool_mutex);
}

static void idle_pool(void)
{
	run_threads(8, pool_worker);
}

static void tick_until_finished(void)
{
	while (!finished)
		sleep_ms(70);
}

/* The last thread to end has slept all along, but removing its sleep would save 70 ms at most. */
static void heartbeat(void)
{
	pthread_t ticker = start_thread(tick_until_finished);
	solve_model();
	pthread_join(ticker, NULL);
}

/* Nothing wakes the main thread but its own timer. */
static void polled_worker(void)
{
	pthread_t worker = start_thread(solve_model);
	while (!finished)
		sleep_ms(10);
	pthread_join(worker, NULL);
}

static void sleep_for_ever(void)
{
	sleep_ms(9000);
}

/* The watchdog is asleep from the start to the end, and nobody waits for it. */
static void watchdog(void)
{
	pthread_detach(start_thread(sleep_for_ever));
	solve_model();
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "pool", idle_pool },
		{ "heartbeat", heartbeat },
		{ "polled", polled_worker },
		{ "watchdog", watchdog },
		{ 0 },
	};
	return run_plant(plants, argc, argv);
}
