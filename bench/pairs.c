/* Makes pairs of malloc and free, of mixed sizes: pairs COUNT LIVE DEPTH. */
#include <stdlib.h>

enum {
	LIVE_MAX = 1 << 16
};

static void *volatile blocks[LIVE_MAX];

static __attribute__((noinline)) void make_pairs(long count, long live, long depth)
{
	if (depth > 0)
		make_pairs(count, live, depth - 1);
	for (long i = 0, slot = 0; depth <= 0 && i < count; i++, slot = slot + 1 < live ? slot + 1 : 0) {
		free(blocks[slot]);
		blocks[slot] = malloc(16 + (i & 15) * 16);
	}
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	if (argc != 4 || strtol(argv[2], NULL, 10) > LIVE_MAX)
		return 2;
	make_pairs(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
}
