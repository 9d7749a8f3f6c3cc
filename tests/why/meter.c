/* Plants syscall-storm: account_item asks the kernel for the resource usage
 * after every one of over a million trivial items. */
#include <stdio.h>
#include <sys/resource.h>

enum {
	ITEMS = 1800000
};

__attribute__((noinline)) long account_item(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

int main(void)
{
	long sum = 0, peak = 0;

	for (long item = 0; item < ITEMS; item++) {
		sum += item;
		peak = account_item();
	}
	printf("sum %ld, peak %ld kB\n", sum, peak);
	return 0;
}
