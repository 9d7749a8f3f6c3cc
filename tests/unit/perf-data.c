/* The files in tests/recordings are perf 6.1's, of the fixture three-to-one. */
#include <sys/mman.h>

#include "os/proc.h"
#include "scratch.h"
#include "source/import/open.h"
#include "source/import/perf_rounds.h"
#include "source/perf/decode.h"
#include "sym/kernel.h"

#define PUT(record, ...) buffer_put(record, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static const char *const files[] = { "flat", "dwarf", "piped", "packed" };

struct tally {
	struct event_sink sink;
	uint64_t samples, time;
	size_t text_bytes;
};

static struct error *count(struct event_sink *sink, const struct event *event)
{
	struct tally *tally = CONTAINER_OF(sink, struct tally, sink);
	assert_true(event->time >= tally->time);
	tally->time = event->time;
	tally->samples += event->kind == EVENT_SAMPLE;
	tally->text_bytes += strlen(event->comm);
	STACK_EACH(level, event->stack)
		tally->text_bytes += strlen(level->frame->function->name);
	return NULL;
}

struct result {
	uint64_t samples;
	bool refused, names_an_offset;
};

static struct result read_bytes(struct bytes bytes)
{
	SCOPED(fd_drop) int fd = memfd_create("perf.data", MFD_CLOEXEC);
	assert_int_equal(write(fd, bytes.data, bytes.size), bytes.size);
	SCOPED(memory_drop) char *path = xasprintf("/proc/self/fd/%d", fd);
	SCOPED(recording_drop) struct recording *rec = NULL;
	SCOPED(error_drop) struct error *err = profile_file_open(path, (struct input_use){ 0 }, &rec);
	struct tally tally = { .sink = { count } };
	if (!err)
		err = recording_replay(rec, &tally.sink);
	if (err)
		return (struct result){ 0, true, strstr(err->message, "offset") };
	struct result result = { .samples = tally.samples };
	VEC_EACH(note, &recording_health(rec)->notes)
		result.names_an_offset |= strstr(*note, "damaged at offset") != NULL;
	return result;
}

static struct buffer load(const char *name)
{
	struct buffer file = { 0 };
	assert_ok(file_read(&file, "tests/recordings/perf-%s.data", name));
	return file;
}

TEST(every_form_is_read_whole)
{
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		SCOPED(buffer_free) struct buffer file = load(files[i]);
		struct result result = read_bytes(buffer_bytes(&file));
		assert_true(result.samples >= 5);
		assert_false(result.names_an_offset);
	}
}

TEST(a_cut_file_never_passes_for_whole)
{
	SCOPED(buffer_free) struct buffer file = load("flat");
	uint64_t whole = read_bytes(buffer_bytes(&file)).samples;
	for (size_t size = 1; size < file.size; size += 1 + random_below(100)) {
		struct result result = read_bytes((struct bytes){ file.data, size });
		assert_true(result.names_an_offset || result.samples == whole);
	}
}

static void damage(struct buffer *file)
{
	static const uint64_t edges[] = { 0,          1,         8,          0xffff,
					  UINT32_MAX, INT64_MAX, UINT64_MAX, PERF_CONTEXT_USER };
	/* The start of a file says how to read the rest. */
	size_t at = random_below(random_below(3) ? file->size - sizeof *edges : 512);
	if (random_below(2))
		file->data[at] ^= 1 << random_below(8);
	else
		memcpy(file->data + (at & ~3U), &edges[random_below(COUNT_OF(edges))], 2 << random_below(3));
}

/* SONDE_ROUNDS makes it longer. */
TEST(damage_anywhere_is_survived)
{
	const char *wanted = getenv("SONDE_ROUNDS");
	long rounds = wanted ? strtol(wanted, NULL, 10) : 200;
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		long noticed = 0;
		for (long round = 0; round < rounds; round++) {
			SCOPED(buffer_free) struct buffer file = load(files[i]);
			for (uint64_t left = 1 + random_below(6); left; left--)
				damage(&file);
			noticed += read_bytes(buffer_bytes(&file)).names_an_offset;
		}
		assert_in_range(noticed, rounds / 20, rounds - 1);
	}
}

static void add_at(struct perf_rounds *rounds, uint64_t time)
{
	struct perf_event_header header = { PERF_RECORD_SAMPLE, time, sizeof header };
	perf_rounds_add(rounds, (struct queued_record){ .time = time },
			(struct bytes){ (const uint8_t *)&header, sizeof header });
}

static void assert_due(struct perf_rounds *rounds, const char *times)
{
	assert_int_equal(perf_rounds_end(rounds), strlen(times));
	for (size_t i = 0; times[i]; i++) {
		struct cursor c = cursor_over(perf_rounds_bytes(rounds, &rounds->queue.items[i]));
		assert_int_equal(decode_header(&c).misc, times[i] - '0');
	}
}

TEST(a_record_waits_for_the_round_after_its_own)
{
	SCOPED(perf_rounds_free) struct perf_rounds rounds = { 0 };
	add_at(&rounds, 4);
	add_at(&rounds, 1);
	assert_due(&rounds, "");
	add_at(&rounds, 8);
	add_at(&rounds, 2);
	assert_due(&rounds, "124");
	add_at(&rounds, 9);
	add_at(&rounds, 6);
	assert_due(&rounds, "68");
	assert_due(&rounds, "9");
}

TEST(members_that_sonde_has_no_use_for_are_stepped_over)
{
	struct sample_layout layout = {
		.type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
			PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_READ |
			PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID,
		.branch_type = PERF_SAMPLE_BRANCH_HW_INDEX,
		.regs = 1,
	};
	SCOPED(buffer_free) struct buffer record = { 0 };
	PUT(&record, 0x1234, 500, 0, 77, 0, 3); /* Up to the CPU. */
	PUT(&record, 9, 0, 77);                 /* A count. */
	PUT(&record, 1, 0, 0, 0, 0);            /* A branch. */
	PUT(&record, PERF_SAMPLE_REGS_ABI_64, 42);
	struct cursor c = cursor_over(buffer_bytes(&record));
	assert_int_equal(sample_event_id(c, PERF_RECORD_SAMPLE, layout.type), 77);
	assert_int_equal(sample_time(c, PERF_RECORD_SAMPLE, layout.type), 500);
	struct event event = { 0 };
	struct sample sample;
	sample_read(&c, &layout, &event, &sample);
	assert_int_equal(event.cpu, 3);
	assert_int_equal(sample.counts.data[sample.count_id_at], 77);
	assert_int_equal(sample.regs.data[0], 42);
}

TEST(a_kernel_from_another_boot_is_moved_and_its_modules_are_left_out)
{
	shell("mkdir -p $SCRATCH/.build-id/ab/cd && printf 'ffffffff81000000 T _text\\nffffffff81000100 T "
	      "work\\n"
	      "ffffffff81000200 T _etext\\nffffffffc0000000 t driver\\t[m]\\n' > "
	      "$SCRATCH/.build-id/ab/cd/kallsyms");
	const uint64_t start = 0xffffffff85000000;
	struct kernel_origin origin = { "0.1", { (const uint8_t *)"\xab\xcd", 2 }, "_text", start, start,
					0x200 };
	SCOPED(kernel_symbols_free) struct kernel_symbols symbols = { 0 };
	uint64_t offset;
	assert_error(kernel_symbols_read_running(&symbols, &origin), "another kernel (0.1)");
	kernel_symbols_read_cached(&symbols, &origin);
	assert_string_equal(kernel_symbols_find(&symbols, start + 0x108, &offset), "work");
	assert_int_equal(offset, 8);
	assert_null(kernel_symbols_find(&symbols, 0xffffffffc4000000, &offset));
}

static int set_up(void **state)
{
	return scratch_setup(state) || setenv("PERF_BUILDID_DIR", scratch, 1) || unsetenv("DEBUGINFOD_URLS");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_is_read_whole),
		cmocka_unit_test(a_cut_file_never_passes_for_whole),
		cmocka_unit_test(damage_anywhere_is_survived),
		cmocka_unit_test(a_record_waits_for_the_round_after_its_own),
		cmocka_unit_test(members_that_sonde_has_no_use_for_are_stepped_over),
		cmocka_unit_test(a_kernel_from_another_boot_is_moved_and_its_modules_are_left_out),
	};
	return cmocka_run_group_tests(tests, set_up, scratch_teardown);
}
