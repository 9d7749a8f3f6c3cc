/* Rings and records built by hand, in the forms that a live kernel gives too seldom. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "rec/site.h"
#include "source/perf/decode.h"
#include "source/perf/regs.h"
#include "source/perf/ring.h"

enum {
	ID = 77,
	PID = 100,
	TID = 101,
	TIME = 5000,
	STACK_WORDS = 8,
	RING_SIZE = 1024,
};

#define THREAD (PID | (uint64_t)TID << 32)
#define TRAILER THREAD, TIME, ID
#define PUT(record, ...) buffer_put(record, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static struct {
	struct map counters;
	struct counter counter;
	struct decoder decoder;
	struct buffer record;
	int count;
	struct event event;
	struct capture capture;
	uint64_t first_kernel, first_user, stack_sum;
} t;

static struct error *keep(struct event_sink *sink, const struct event *event)
{
	(void)sink;
	t.count++;
	t.event = *event;
	if (!event->capture)
		return NULL;
	t.capture = *event->capture;
	t.first_kernel = t.capture.kernel_count ? t.capture.kernel[0] : 0;
	t.first_user = t.capture.user_count ? t.capture.user[0] : 0;
	t.stack_sum = 0;
	for (struct cursor c = cursor_over(t.capture.memory); cursor_left(&c);)
		t.stack_sum += cursor_u64(&c);
	return NULL;
}

static int set_up(void **state)
{
	static struct event_sink sink = { keep };
	(void)state;
	memset(&t, 0, sizeof t);
	t.counters = MAP_OF(uint64_t, struct counter *);
	*(struct counter **)map_put(&t.counters, &(uint64_t){ ID }, NULL) = &t.counter;
	t.decoder = (struct decoder){ .sink = &sink, .counters = &t.counters, .cpu = 9, .tasks = true };
	t.counter = (struct counter){ .name = "page-faults:u" };
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	map_free(&t.counters);
	buffer_free(&t.record);
	return 0;
}

static void begin(uint32_t type, uint16_t misc)
{
	t.record.size = 0;
	buffer_put(&t.record, &(struct perf_event_header){ type, misc, 0 }, sizeof(struct perf_event_header));
}

static struct bytes finish(void)
{
	((struct perf_event_header *)t.record.data)->size = t.record.size;
	return buffer_bytes(&t.record);
}

static void decode(void)
{
	assert_null(decode_record(&t.decoder, finish()));
}

/* The registers are 1000, 1001 and so on, in the kernel's order. Three words of the stack are valid. */
static void build_sample(uint64_t abi)
{
	begin(PERF_RECORD_SAMPLE, 0);
	PUT(&t.record, ID, THREAD, TIME, 250);
	PUT(&t.record, 3, PERF_CONTEXT_KERNEL, 0xffffffff81000010, 0xffffffff81000020, abi);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE) {
		PUT(&t.record, 0);
		return;
	}
	for (int i = 0; i < __builtin_popcountll(regs_wanted()); i++)
		PUT(&t.record, 1000 + i);
	PUT(&t.record, STACK_WORDS * sizeof(uint64_t), 1, 2, 4, 99, 99, 99, 99, 99, 3 * sizeof(uint64_t));
}

static void build_map(uint16_t misc)
{
	begin(PERF_RECORD_MMAP2, misc);
	PUT(&t.record, THREAD, 0x400000, 0x2000, 0x1000, 0xddccbbaa00000004, 4242, 0, 0);
	buffer_put(&t.record, "/bin/x\0", 8);
	PUT(&t.record, TRAILER);
}

static void decode_exec(void)
{
	begin(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
	PUT(&t.record, PID | (uint64_t)PID << 32, 'x', TRAILER);
	decode();
}

static void decode_exit(void)
{
	uint64_t first_thread = PID | (uint64_t)PID << 32;
	begin(PERF_RECORD_EXIT, 0);
	PUT(&t.record, PID, PID, TIME, first_thread, TIME, ID);
	decode();
}

static void a_sample_has_registers_and_only_the_valid_stack(void **state)
{
	(void)state;
	build_sample(PERF_SAMPLE_REGS_ABI_64);
	decode();
	assert_string_equal(t.event.sample.counter, "page-faults:u");
	assert_int_equal(t.event.sample.period, 250);
	assert_int_equal(t.event.tid, TID);
	assert_int_equal(t.event.cpu, 9);
	assert_int_equal(t.event.call, NO_CALL);
	assert_int_equal(t.capture.kernel_count, 2);
	assert_int_equal(t.first_kernel, 0xffffffff81000010);
	assert_int_equal(t.capture.outcome, UNWIND_MORE);
	assert_int_equal(t.capture.regs.r[UNWIND_BX], 1001);
	assert_int_equal(t.capture.regs.r[UNWIND_BP], 1006);
	assert_int_equal(t.capture.memory_start, 1007);
	assert_int_equal(t.capture.regs.pc, 1008);
	assert_int_equal(t.capture.regs.r[15], 1016);
	assert_int_equal(t.stack_sum, 7);
}

static void a_kernel_thread_is_whole_and_a_32_bit_task_is_cut(void **state)
{
	(void)state;
	build_sample(PERF_SAMPLE_REGS_ABI_NONE);
	decode();
	assert_int_equal(t.capture.outcome, UNWIND_WHOLE);
	assert_int_equal(t.capture.user_count, 0);
	build_sample(PERF_SAMPLE_REGS_ABI_32);
	decode();
	assert_int_equal(t.capture.outcome, UNWIND_CUT);
	assert_int_equal(t.first_user, 1008);
}

static void a_mapping_has_a_build_id_or_an_inode(void **state)
{
	(void)state;
	build_map(PERF_RECORD_MISC_MMAP_BUILD_ID);
	decode();
	assert_string_equal(t.event.map.path, "/bin/x");
	assert_int_equal(t.event.time, TIME);
	assert_int_equal(t.event.map.offset, 0x1000);
	assert_int_equal(t.event.map.inode, 0);
	assert_int_equal(t.event.map.build_id_size, 4);
	assert_memory_equal(t.event.map.build_id, "\xaa\xbb\xcc\xdd", 4);
	build_map(0);
	decode();
	assert_int_equal(t.event.map.inode, 4242);
	assert_int_equal(t.event.map.build_id_size, 0);
}

static void a_switch_tells_preemption_from_sleep(void **state)
{
	(void)state;
	begin(PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	PUT(&t.record, 555, TRAILER);
	decode();
	assert_int_equal(t.event.tid, TID);
	assert_int_equal(t.event.leave.reason, LEAVE_PREEMPTED);
	begin(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT);
	PUT(&t.record, TRAILER);
	decode();
	assert_int_equal(t.event.leave.reason, LEAVE_SLEEP);
}

static void the_idle_task_and_old_records_give_no_event(void **state)
{
	(void)state;
	begin(PERF_RECORD_SWITCH_CPU_WIDE, 0);
	PUT(&t.record, THREAD, 0, TIME, ID);
	decode();
	t.decoder.since = TIME + 1;
	build_map(0);
	decode();
	assert_int_equal(t.count, 0);
}

static void losses_are_noticed(void **state)
{
	(void)state;
	begin(PERF_RECORD_LOST, 0);
	PUT(&t.record, ID, 12, TRAILER);
	decode();
	assert_true(t.decoder.overflowed);
	begin(PERF_RECORD_THROTTLE, 0);
	PUT(&t.record, TIME, ID, ID, TRAILER);
	decode();
	assert_int_equal(t.decoder.throttles, 1);
}

static void an_exit_straight_after_an_exec_is_a_shielded_program(void **state)
{
	(void)state;
	decode_exec();
	build_map(0);
	decode();
	decode_exit();
	assert_int_equal(t.decoder.shielded, 0);
	decode_exec();
	decode_exit();
	assert_int_equal(t.decoder.shielded, 1);
}

static void assert_every_cut_is_refused(void)
{
	struct bytes whole = finish();
	for (size_t size = 2 * sizeof(uint64_t); size < whole.size; size += sizeof(uint64_t)) {
		SCOPED(memory_drop) uint8_t *cut = memcpy(xcalloc(1, size), whole.data, size);
		assert_true(error_ignore(decode_record(&t.decoder, (struct bytes){ cut, size })));
	}
	assert_int_equal(t.count, 0);
}

static void a_cut_record_is_an_error(void **state)
{
	(void)state;
	build_sample(PERF_SAMPLE_REGS_ABI_64);
	assert_every_cut_is_refused();
	build_map(PERF_RECORD_MISC_MMAP_BUILD_ID);
	assert_every_cut_is_refused();
}

struct fake_ring {
	struct perf_event_mmap_page control;
	uint8_t data[RING_SIZE];
};

static struct ring ring_at(struct fake_ring *fake, uint64_t position)
{
	fake->control = (struct perf_event_mmap_page){
		.data_head = position,
		.data_tail = position,
		.data_offset = offsetof(struct fake_ring, data),
		.data_size = RING_SIZE,
	};
	return (struct ring){ .control = &fake->control };
}

static void ring_put(struct fake_ring *fake, struct bytes record)
{
	for (size_t i = 0; i < record.size; i++)
		fake->data[fake->control.data_head++ % RING_SIZE] = record.data[i];
}

static void records_wrap_at_every_offset_and_unknown_ones_are_skipped(void **state)
{
	(void)state;
	for (size_t offset = 0; offset < RING_SIZE; offset += sizeof(uint64_t)) {
		struct fake_ring fake;
		struct ring ring = ring_at(&fake, (1ULL << 40) + offset);
		begin(999, 0);
		PUT(&t.record, 1, 2);
		ring_put(&fake, finish());
		build_sample(PERF_SAMPLE_REGS_ABI_64);
		ring_put(&fake, finish());
		t.count = 0;
		assert_null(ring_read(&ring, decode_record, &t.decoder));
		assert_int_equal(t.count, 1);
		assert_int_equal(t.stack_sum, 7);
		assert_int_equal(t.capture.regs.pc, 1008);
		assert_int_equal(fake.control.data_tail, fake.control.data_head);
		buffer_free(&ring.joined);
	}
}

static void an_impossible_size_stops_the_reader(void **state)
{
	(void)state;
	const uint16_t sizes[] = { 0, 4, 12, 24, 2048 };
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct fake_ring fake;
		struct ring ring = ring_at(&fake, 0);
		struct perf_event_header headers[2] = { { .type = PERF_RECORD_SWITCH, .size = sizes[i] } };
		ring_put(&fake, (struct bytes){ (const uint8_t *)headers, sizeof headers });
		assert_true(error_ignore(ring_read(&ring, decode_record, &t.decoder)));
		assert_int_equal(fake.control.data_tail, 0);
	}
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_sample_has_registers_and_only_the_valid_stack),
		TEST(a_kernel_thread_is_whole_and_a_32_bit_task_is_cut),
		TEST(a_mapping_has_a_build_id_or_an_inode),
		TEST(a_switch_tells_preemption_from_sleep),
		TEST(the_idle_task_and_old_records_give_no_event),
		TEST(losses_are_noticed),
		TEST(an_exit_straight_after_an_exec_is_a_shielded_program),
		TEST(a_cut_record_is_an_error),
		TEST(records_wrap_at_every_offset_and_unknown_ones_are_skipped),
		TEST(an_impossible_size_stops_the_reader),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
