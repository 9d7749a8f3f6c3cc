/* The window that top keeps on a live recording. */
#include "model/window.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "rec/writer.h"
#include "unit.h"

static const struct module module = { .kind = MODULE_FILE, .path = "/bin/prog" };
static const struct run_info run = { .flags = RUN_SWITCHES, .start = SECOND, .kernel_release = "" };
static const struct profile_filter everything;

struct rig {
	int fd;
	uint64_t now;
	struct writer *writer;
	struct recording *rec;
	struct window window;
};

static void name_site(struct namer *namer, struct site site, struct site_names *out)
{
	(void)namer, (void)site;
	*out = (struct site_names){ .count = 1 };
}

static const char *no_warning(struct namer *namer)
{
	(void)namer;
	return NULL;
}

static void ignore_move(struct window *window)
{
	(void)window;
}

static void rig_open(struct rig *rig, uint64_t length)
{
	static struct namer namer = { .name = name_site, .next_warning = no_warning };
	*rig = (struct rig){ .fd = memfd_create("window", 0),
			     .now = run.start,
			     .window = { .length = length, .moved = ignore_move } };
	assert_ok(writer_open(rig->fd, "window", &run, &namer, &rig->writer));
	assert_ok(recording_live(rig->fd, "window", &run, &rig->rec));
	window_begin(&rig->window, rig->rec, &everything, 0);
}

static void rig_close(struct rig *rig)
{
	window_free(&rig->window);
	recording_drop(&rig->rec);
	writer_drop(&rig->writer);
	close(rig->fd);
}

static void add(struct rig *rig, enum event_kind kind, uint32_t tid, uint64_t address)
{
	struct event event = { .kind = kind, .time = rig->now, .pid = tid, .tid = tid, .comm = "prog" };
	if (kind == EVENT_SAMPLE)
		event.sample = (typeof(event.sample)){ .counter = "cpu-clock", .period = MILLISECOND };
	struct trail trail = { &(struct site){ &module, address }, 1, false };
	assert_ok(writer_add(rig->writer, &event, address ? &trail : NULL));
}

static void pass_second(struct rig *rig)
{
	rig->now += SECOND;
	add(rig, EVENT_TICK, 0, 0);
	assert_ok(writer_sync(rig->writer));
	assert_ok(window_follow(&rig->window));
}

static struct cost cost_of(const struct profile *profile, const char *name)
{
	struct cost sum = { 0 };
	MAP_EACH(struct cost, cost, &profile->costs) {
		const struct profile_key *key = map_key_of(&profile->costs, cost);
		if (strcmp(key->stack->frame->function->name, name) == 0)
			cost_add(&sum, *cost);
	}
	return sum;
}

TEST(old_samples_leave_and_a_long_wait_stays_one_wait)
{
	struct rig rig;
	rig_open(&rig, 3 * SECOND);
	add(&rig, EVENT_LEAVE, 7, 0xa);
	add(&rig, EVENT_SAMPLE, 8, 0xb);
	for (uint64_t second = 1; second <= 30; second++) {
		add(&rig, EVENT_SAMPLE, 8, 0xc);
		pass_second(&rig);
		const struct profile *sum = window_sum(&rig.window);
		assert_int_equal(profile_length(sum), MIN(second, 3) * SECOND);
		assert_int_equal(cost_of(sum, "prog+0xa").weight, profile_length(sum));
		assert_int_equal(cost_of(sum, "prog+0xa").count, 1);
		assert_int_equal(cost_of(sum, "prog+0xb").count, second <= 3);
		assert_int_equal(cost_of(sum, "prog+0xc").count, MIN(second, 3));
	}
	rig_close(&rig);
}

TEST(ever_new_stacks_and_threads_are_forgotten_even_while_an_old_sum_is_shown)
{
	struct rig rig;
	struct stat status;
	rig_open(&rig, 2 * SECOND);
	add(&rig, EVENT_SAMPLE, 1, 0xa);
	pass_second(&rig);
	const struct profile *paused = window_sum(&rig.window);
	for (uint32_t i = 100; i < 20000; i++) {
		add(&rig, EVENT_SAMPLE, i, i);
		add(&rig, EVENT_EXIT, i, 0);
		if (i % 100 == 0)
			pass_second(&rig);
	}
	assert_in_range(rig.window.names->stacks.count, 100, 1200);
	assert_in_range(rig.window.gathered.threads.count, 100, 1200);
	assert_int_equal(fstat(rig.fd, &status), 0);
	assert_true(status.st_blocks * 512 < status.st_size / 4);
	assert_int_equal(cost_of(paused, "prog+0xa").count, 1);
	rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_samples_leave_and_a_long_wait_stays_one_wait),
		cmocka_unit_test(ever_new_stacks_and_threads_are_forgotten_even_while_an_old_sum_is_shown),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
