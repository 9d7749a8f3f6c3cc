/* Plants deadlock: two threads take two mutexes in opposite orders.
 * It never finishes; an alarm ends it after 6 s. */
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t checking_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t savings_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

__attribute__((noinline)) void *move_to_savings(void *unused)
{
	pthread_mutex_lock(&checking_mutex);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&savings_mutex);
	pthread_mutex_unlock(&savings_mutex);
	pthread_mutex_unlock(&checking_mutex);
	return unused;
}

__attribute__((noinline)) void *move_to_checking(void *unused)
{
	pthread_mutex_lock(&savings_mutex);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&checking_mutex);
	pthread_mutex_unlock(&checking_mutex);
	pthread_mutex_unlock(&savings_mutex);
	return unused;
}

int main(void)
{
	pthread_t first, second;

	alarm(6);
	pthread_barrier_init(&both_hold_one, NULL, 2);
	pthread_create(&first, NULL, move_to_savings, NULL);
	pthread_create(&second, NULL, move_to_checking, NULL);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
