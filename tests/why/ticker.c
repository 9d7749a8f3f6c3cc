/* Plants busy-poll: await_tick spins on a non-blocking timer, getting EAGAIN
 * millions of times, where one blocking read would do. */
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <unistd.h>

__attribute__((noinline)) long await_tick(int timer)
{
	uint64_t ticks;
	long tries = 1;

	while (read(timer, &ticks, sizeof ticks) < 0 && errno == EAGAIN)
		tries++;
	return tries;
}

int main(void)
{
	struct itimerspec when = { .it_value = { 1, 400000000 } };
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);

	if (timer < 0 || timerfd_settime(timer, 0, &when, NULL))
		err(1, "timerfd");
	printf("%ld tries\n", await_tick(timer));
	return 0;
}
