/* Plants lock: six workers take one mutex in post_entry for every tiny entry,
 * so fighting over it costs more than the work: one worker alone is about three
 * times faster. Needs at least two free CPUs. */
#include <pthread.h>
#include <stdio.h>

enum {
	WORKERS = 6,
	ENTRIES = 8000000,
	ROUNDS = 40
};

pthread_mutex_t ledger_mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned long balance;
static int posted;

__attribute__((noinline)) int post_entry(void)
{
	pthread_mutex_lock(&ledger_mutex);
	unsigned long amount = posted;
	for (int i = 0; i < ROUNDS; i++)
		amount = (amount ^ amount >> 7) * 31 + i;
	balance += amount;
	int more = ++posted < ENTRIES;
	pthread_mutex_unlock(&ledger_mutex);
	return more;
}

static void *worker(void *unused)
{
	while (post_entry())
		;
	return unused;
}

int main(void)
{
	pthread_t threads[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	printf("balance %lu\n", balance);
	return 0;
}
