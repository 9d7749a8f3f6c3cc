/* libFuzzer's way to the target that FUZZ_TARGET names. Without one, lists each with its inputs. */
#include "target.h"

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer's names */
byte_mutator LLVMFuzzerMutate;

static const struct fuzz_target *target;

static void list(const struct fuzz_target *each)
{
	glob_t paths = fuzz_inputs(each);
	fputs(each->name, stdout);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		printf(" %s", paths.gl_pathv[i]);
	putchar('\n');
	globfree(&paths);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	(void)argc, (void)argv;
	const char *name = getenv("FUZZ_TARGET");
	for (const struct fuzz_target *const *each = fuzz_targets; *each; each++) {
		if (!name)
			list(*each);
		else if (strcmp((*each)->name, name) == 0)
			target = *each;
	}
	if (!target)
		exit(name != NULL);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target->run((struct bytes){ data, size });
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	if (!target->mutate)
		return LLVMFuzzerMutate(data, size, room);
	SCOPED(buffer_free) struct buffer changed = { 0 };
	srandom(seed);
	target->mutate((struct bytes){ data, size }, LLVMFuzzerMutate, &changed);
	memcpy(data, changed.data, MIN(changed.size, room));
	return MIN(changed.size, room);
}
/* NOLINTEND(readability-identifier-naming) */
