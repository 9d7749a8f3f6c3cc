/* Plants allocator: over a hundred million malloc and free calls for a small
 * struct, in emit_particles and retire_particles. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	BATCH = 1000,
	BATCHES = 130000
};

struct particle {
	struct particle *next;
	double position[3], velocity[3];
};

__attribute__((noinline)) struct particle *emit_particles(void)
{
	struct particle *list = NULL;

	for (int i = 0; i < BATCH; i++) {
		struct particle *particle = malloc(sizeof *particle);

		if (!particle)
			err(1, "malloc");
		particle->next = list;
		list = particle;
	}
	return list;
}

__attribute__((noinline)) long retire_particles(struct particle *list)
{
	long count = 0;

	for (struct particle *next; list; list = next, count++) {
		next = list->next;
		free(list);
	}
	return count;
}

int main(void)
{
	long total = 0;

	for (int i = 0; i < BATCHES; i++)
		total += retire_particles(emit_particles());
	printf("%ld particles\n", total);
	return 0;
}
