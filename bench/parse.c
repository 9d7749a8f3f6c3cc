/* parse COUNT: makes that many cheap library calls. */
#include <stdlib.h>

/* Through this name, since stdlib.h would turn atoi into strtol. */
int parse(const char *text) __asm__("atoi");

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0, sum = 0;
	for (long i = 0; i < count; i++)
		sum += parse("42");
	return sum != 42 * count;
}
