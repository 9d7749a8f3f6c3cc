/* Uses the first go on PATH, so PATH chooses the version under test. */
#include "scratch.h"
#include "sym/dwarf_index.h"
#include "sym/elf.h"
#include "sym/go_names.h"

static struct image *build(void)
{
	struct image *image;
	if (system("command -v go > /dev/null") != 0) // NOLINT(cert-env33-c): a constant
		skip();
	shell("test -e $SCRATCH/go || GOCACHE=$SCRATCH/cache go build -o $SCRATCH/go "
	      "tests/fixtures/inlined.go");
	assert_ok(image_from_path(scratch_path("go"), &image));
	return image;
}

static bool agree(const struct site_names *ours, const struct site_names *dwarf)
{
	for (uint32_t i = 0; i < MIN(ours->count, dwarf->count); i++)
		if (ours->names[i].line != dwarf->names[i].line || !ours->names[i].file ||
		    !dwarf->names[i].file || strcmp(ours->names[i].file, dwarf->names[i].file) != 0)
			return false;
	return ours->count == dwarf->count;
}

TEST(lines_and_inlined_calls_are_those_of_the_dwarf)
{
	SCOPED(image_drop) struct image *image = build();
	SCOPED(dwarf_index_drop) struct dwarf_index *index = NULL;
	assert_ok(dwarf_index_open(image, NULL, &index));
	struct go_names names = go_names_of(image);
	struct image_section text = image_section(image, ".text");
	unsigned compared = 0, agreed = 0, inlined = 0;
	for (uint64_t at = 0; at < text.bytes.size; at += 97) {
		struct link_addr addr = { text.address.value + at };
		struct site_names ours, dwarf = { .count = 1 };
		if (!go_names_find(&names, addr, &ours) || !ours.names[0].line)
			continue;
		assert_ok(dwarf_index_find(index, addr, &dwarf));
		compared++;
		agreed += agree(&ours, &dwarf);
		inlined += ours.count > 1;
	}
	assert_true(inlined > 100);
	assert_in_range(agreed, compared * 97 / 100, compared);
}

TEST(a_damaged_table_is_survived)
{
	SCOPED(image_drop) struct image *whole = build();
	SCOPED(image_drop) struct image *image = NULL;
	uint8_t *copy = memcpy(xcalloc(whole->bytes.size, 1), whole->bytes.data, whole->bytes.size);
	assert_ok(image_from_memory((struct bytes){ copy, whole->bytes.size }, copy, "go", &image));
	struct bytes table = image_section(image, ".gopclntab").bytes;
	struct image_section text = image_section(image, ".text");
	uint8_t *start = copy + (table.data - copy);
	unsigned named = 0;
	for (int round = 0; round < 60; round++) {
		memcpy(start, whole->bytes.data + (start - copy), table.size);
		start[random_below(round % 2 ? 72 : table.size)] = random_below(256);
		for (int i = 0; i < 5000; i++)
			start[72 + random_below(table.size - 72)] = random_below(256);
		struct go_names names = go_names_of(image);
		for (int i = 0; i < 500; i++) {
			struct site_names found;
			struct link_addr addr = { text.address.value + random_below(text.bytes.size) };
			named +=
				go_names_find(&names, addr, &found) && *found.names[found.count - 1].function;
		}
	}
	assert_true(named > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_and_inlined_calls_are_those_of_the_dwarf),
		cmocka_unit_test(a_damaged_table_is_survived),
	};
	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
