/* The address spaces and the sorter that lie between the sources and the recording. */
#include "rec/site.h"
#include "source/sorter.h"
#include "source/space.h"
#include "unit.h"

TEST(a_space_agrees_with_a_table_of_every_address)
{
	enum {
		SIZE = 64
	};
	for (unsigned round = 0; round < 200; round++) {
		unsigned seed = round;
		SCOPED(vec_drop) address_space space = { 0 };
		uint64_t offsets[SIZE] = { 0 };
		for (uint64_t turn = 1; turn <= 12; turn++) {
			uint64_t start = rand_r(&seed) % SIZE,
				 end = start + rand_r(&seed) % (SIZE - start + 1);
			space_map(&space, (struct mapping){ start, end, turn * 1000, NULL });
			for (uint64_t at = start; at < end; at++)
				offsets[at] = turn * 1000 + at - start;
		}
		for (struct run_addr at = { 0 }; at.value < SIZE; at.value++) {
			const struct mapping *mapping = space_find(&space, at);
			assert_int_equal(mapping ? mapping_file_off(mapping, at).value : 0,
					 offsets[at.value]);
		}
	}
}

struct collector {
	struct event_sink sink;
	char seen[8];
	size_t count;
};

static struct error *collect(struct event_sink *sink, const struct event *event)
{
	struct collector *collector = CONTAINER_OF(sink, struct collector, sink);
	assert_string_equal(event->comm, event->object.name);
	assert_int_equal(event->capture->user[0], event->comm[0]);
	collector->seen[collector->count++] = event->comm[0];
	return NULL;
}

TEST(the_sorter_copies_events_and_keeps_the_order_of_equal_times)
{
	static const uint64_t times[] = { 30, 10, 20, 10, 40 };
	SCOPED(sorter_free) struct sorter sorter;
	struct collector collector = { .sink.accept = collect };
	char name[2] = "a";
	sorter_init(&sorter);
	for (size_t i = 0; i < COUNT_OF(times); i++, name[0]++) {
		struct capture capture = { .user = &(uint64_t){ name[0] }, .user_count = 1 };
		struct event event = { .kind = EVENT_LEAVE,
				       .time = times[i],
				       .comm = name,
				       .object.name = name,
				       .capture = &capture };
		assert_ok(sorter.sink.accept(&sorter.sink, &event));
	}
	assert_ok(sorter_release(&sorter, 20, &collector.sink));
	assert_string_equal(collector.seen, "bdc");
	assert_ok(sorter_release(&sorter, 39, &collector.sink));
	assert_string_equal(collector.seen, "bdca");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_space_agrees_with_a_table_of_every_address),
		cmocka_unit_test(the_sorter_copies_events_and_keeps_the_order_of_equal_times),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
