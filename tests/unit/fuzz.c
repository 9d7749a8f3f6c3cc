/* Replays the inputs that are kept for the fuzzers: their seeds, and those that once found a fault. */
#include "os/proc.h"
#include "scratch.h"
#include "target.h"

static void replay(void **state)
{
	const struct fuzz_target *target = *state;
	SCOPED(globfree) glob_t paths = fuzz_inputs(target);
	size_t taken = 0;
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		SCOPED(buffer_free) struct buffer input = { 0 };
		print_message("%s\n", paths.gl_pathv[i]);
		assert_ok(file_read(&input, "%s", paths.gl_pathv[i]));
		taken += target->run(buffer_bytes(&input));
	}
	/* A fuzzer whose seeds are all refused would never get past the first check. */
	assert_true(taken > 0);
}

int main(void)
{
	SCOPED(vec_drop) VEC(struct CMUnitTest) tests = { 0 };
	for (const struct fuzz_target *const *target = fuzz_targets; *target; target++)
		VEC_PUSH(&tests, { (*target)->name, replay, .initial_state = (void *)*target });
	fuzz_thorough = true;
	return _cmocka_run_group_tests("fuzz", tests.items, tests.count, scratch_setup, scratch_teardown);
}
