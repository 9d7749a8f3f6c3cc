/* Plants sleep: back_off pauses for longer and longer between attempts. */
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) void back_off(int attempt)
{
	struct timespec pause = { 0, attempt * 25000000L };

	nanosleep(&pause, NULL);
}

int main(void)
{
	int attempt;

	for (attempt = 1; attempt <= 10; attempt++)
		back_off(attempt);
	printf("gave up after %d attempts\n", attempt - 1);
	return 0;
}
