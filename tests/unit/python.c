/* Lines, texts, weaving, and the walk over damaged memory. Real interpreters are in tests/e2e/python.txt. */
#include "unit.h"

#include "base/buffer.h"
#include "unwind/python.h"
#include "unwind/python_layouts.h"

#define BYTES(text) ((struct bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

static uint32_t line_at(uint32_t minor, struct bytes table, int32_t position)
{
	return python_function_line(&(struct python_function){ .script.first_line = 10, table, minor },
				    position);
}

TEST(each_form_of_table_gives_lines_in_both_directions)
{
	const struct bytes steps = BYTES("\0\1\4\177\0\3\2\376");
	assert_int_equal(line_at(9, steps, 2), 11);
	assert_int_equal(line_at(9, steps, 4), 141);
	assert_int_equal(line_at(9, steps, 6), 139);

	const struct bytes ranges = BYTES("\4\1\2\200\2\377");
	assert_int_equal(line_at(10, ranges, -2), 10);
	assert_int_equal(line_at(10, ranges, 4), 11);
	assert_int_equal(line_at(10, ranges, 6), 10);
	assert_int_equal(line_at(10, ranges, 8), 0);

	/* Two lines on, for two units; 100 on; one back. */
	const struct bytes locations = BYTES("\341\0\5\350\110\3\350\3");
	assert_int_equal(line_at(11, locations, 2), 12);
	assert_int_equal(line_at(11, locations, 4), 112);
	assert_int_equal(line_at(11, locations, 6), 111);
	assert_int_equal(line_at(11, locations, 8), 0);
}

TEST(texts_of_every_width_become_utf8)
{
	SCOPED(python_codes_free) struct python_codes codes;
	python_codes_init(&codes);
	python_codes_add(&codes, &(struct python_code){ 2, .name.width = 1, .file.width = 2 },
			 BYTES("K\xe4se"), BYTES("\x8b\x53\xff\xdc"), BYTES(""));
	python_codes_add(&codes, &(struct python_code){ 3, .name.width = 4 }, BYTES("\0\xf6\1\0"), BYTES("x"),
			 BYTES(""));
	assert_string_equal(python_codes_find(&codes, 2)->script.name, "Käse");
	assert_string_equal(python_codes_find(&codes, 2)->script.module.path, "压\xff");
	assert_string_equal(python_codes_find(&codes, 3)->script.name, "😀");
}

/* Innermost first. Of the native frames, L is the loop and c any other. Python frames are digits, and an
 * entry is followed by a bar. */
static void assert_woven(const char *native, bool cut, const char *python, bool loose, const char *expected)
{
	const struct python_image image = { .loop = { { 'L', 'L' + 1 } }, .loop_parts = 1 };
	const struct module module = { 0 };
	SCOPED(python_codes_free) struct python_codes codes;
	python_codes_init(&codes);
	struct site sites[16];
	struct python_frame frames[16];
	struct python_capture capture = { frames, 0, PYTHON_WHOLE, .loose = loose };
	for (size_t i = 0; native[i]; i++)
		sites[i] = (struct site){ &module, (uint8_t)native[i] };
	for (const uint8_t *at = (const uint8_t *)python; *at; at += 1 + (at[1] == '|')) {
		python_codes_add(&codes, &(struct python_code){ *at, .name.width = 1 },
				 (struct bytes){ at, 1 }, BYTES(""), BYTES(""));
		frames[capture.count++] = (struct python_frame){ *at, 0, at[1] == '|' };
	}
	SCOPED(vec_drop) site_list woven = { 0 };
	python_weave(&(struct python_host){ { sites, strlen(native), cut }, &module, &image }, capture,
		     &codes, &woven);
	SCOPED(buffer_free) struct buffer text = { 0 };
	VEC_EACH(site, &woven)
		*buffer_extend(&text, 1) =
			site->module == &module
				? site->address
				: (uint8_t)*CONTAINER_OF(site->module, const struct script_function, module)
					  ->name;
	assert_string_equal(buffer_text(&text), expected);
}

TEST(each_call_of_the_loop_gets_its_own_frames)
{
	assert_woven("cLcLc", false, "12|3|", false, "c12Lc3Lc");
}

TEST(a_call_of_the_loop_that_has_no_frame_yet_gets_none)
{
	assert_woven("LcLcLc", false, "1|2|", false, "Lc1Lc2Lc");
}

TEST(python_frames_go_on_where_the_native_stack_is_cut)
{
	assert_woven("cLc", true, "1|23|", false, "c1Lc23");
}

TEST(loose_frames_stay_together_under_their_mark)
{
	assert_woven("cLcLc", false, "1|2|", true, "cLcL[12c");
	assert_woven("cc", false, "1|", true, "cc");
}

enum {
	WORDS = 2048,
	MEMORY_START = 0x10000
};

struct made_up {
	struct target_memory memory;
	uint64_t words[WORDS];
	size_t reads, failing; /* The read of that number fails. */
};

static bool read_made_up(struct target_memory *memory, struct run_addr address, void *into, size_t size)
{
	struct made_up *made = CONTAINER_OF(memory, struct made_up, memory);
	struct cursor c = cursor_over((struct bytes){ (const uint8_t *)made->words, sizeof made->words });
	cursor_seek(&c, address.value - MEMORY_START);
	struct bytes bytes = cursor_bytes(&c, size);
	return ++made->reads != made->failing && bytes.data && memcpy(into, bytes.data, size);
}

/* One value serves as the thread's id and as the code's type, and is frequent, so that walks get far. */
static const uint64_t special = MEMORY_START + 0x60;

static void scramble(struct made_up *made, uint64_t small_numbers)
{
	for (size_t i = 0; i < WORDS; i++)
		made->words[i] = random_below(2)   ? special
				 : random_below(4) ? MEMORY_START + 8 * random_below(WORDS)
						   : random_below(small_numbers);
}

/* Returns how many of the frames are a script's. */
static size_t read_made_up_thread(struct made_up *made, size_t version, struct python_codes *codes,
				  struct python_reading *reading)
{
	const struct python_image image = { .build = { 0, 0x60,
						       python_layouts[version % COUNT_OF(python_layouts)] } };
	made->reads = 0;
	python_read_thread((struct python_process){ &image, { MEMORY_START } }, &made->memory,
			   &(struct python_thread){ .pointer = special }, codes, reading);
	size_t frames = 0;
	VEC_EACH(frame, &reading->frames)
		frames += python_codes_site(codes, *frame).module->kind == MODULE_SCRIPT;
	return frames;
}

TEST(memory_full_of_stray_pointers_and_cycles_is_survived)
{
	static struct made_up made = { .memory.read = read_made_up };
	SCOPED(python_codes_free) struct python_codes codes;
	SCOPED(python_reading_free) struct python_reading reading = { 0 };
	python_codes_init(&codes);
	size_t frames = 0;
	for (size_t round = 0; round < 300; round++) {
		scramble(&made, 128);
		frames += read_made_up_thread(&made, round, &codes, &reading);
		assert_true(reading.frames.count <= PYTHON_FRAMES_MAX);
	}
	assert_true(frames > 0 && codes.by_id.count > 0);
}

static void forget_nothing(struct target_memory *memory)
{
	(void)memory;
}

/* With no code known yet, every reading makes the same reads. */
static size_t read_afresh(struct made_up *made, size_t version, struct python_reading *reading)
{
	SCOPED(python_codes_free) struct python_codes codes;
	python_codes_init(&codes);
	size_t frames = read_made_up_thread(made, version, &codes, reading);
	return codes.by_id.count ? frames : 0;
}

TEST(one_failed_read_of_a_running_thread_does_not_cut_its_stack)
{
	static struct made_up made = { .memory = { read_made_up, forget_nothing } };
	SCOPED(python_reading_free) struct python_reading reading = { 0 };
	size_t whole = 0;
	for (size_t round = 0; round < 1000 && whole < 5; round++) {
		scramble(&made, 1);
		made.failing = 0;
		if (!read_afresh(&made, round, &reading) || reading.cut)
			continue;
		whole++;
		for (made.failing = made.reads; made.failing; made.failing--) {
			read_afresh(&made, round, &reading);
			assert_false(reading.cut);
		}
	}
	assert_true(whole > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_of_table_gives_lines_in_both_directions),
		cmocka_unit_test(texts_of_every_width_become_utf8),
		cmocka_unit_test(each_call_of_the_loop_gets_its_own_frames),
		cmocka_unit_test(a_call_of_the_loop_that_has_no_frame_yet_gets_none),
		cmocka_unit_test(python_frames_go_on_where_the_native_stack_is_cut),
		cmocka_unit_test(loose_frames_stay_together_under_their_mark),
		cmocka_unit_test(memory_full_of_stray_pointers_and_cycles_is_survived),
		cmocka_unit_test(one_failed_read_of_a_running_thread_does_not_cut_its_stack),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
