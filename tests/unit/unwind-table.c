#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <ucontext.h>

#include "sym/elf.h"
#include "unwind-images.h"
#include "unwind/compile.h"
#include "unwind/infer.h"

#define BUILD_TOUR(compiler) shell(compiler " tests/fixtures/unwind-tour.c -pthread -o \"$SCRATCH/tour\"")

enum {
	RETURN_COLUMN = 16
};

/* As `bp_at`, by libdw. */
static int64_t slot_by_libdw(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &count), 0);
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
		return (int64_t)ops[1].number;
	return count ? SAVED_ELSEWHERE : 0;
}

/* False where the frame is of a special kind, which the walking tests cover. */
static bool compare_frame(Dwarf_Frame *frame, struct unwind_rule rule)
{
	Dwarf_Op *cfa;
	size_t count;
	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
	assert_int_not_equal(rule.kind, RULE_FRAME_POINTER);
	if (count != 1 || cfa->atom != DW_OP_bregx || slot_by_libdw(frame, RETURN_COLUMN) != -8 ||
	    rule.kind == RULE_OUTERMOST || rule.bp_at == SAVED_AT_BP)
		return false;
	assert_int_equal(rule.kind, RULE_REGISTER);
	assert_int_equal(rule.base, cfa->number);
	assert_int_equal(rule.offset, cfa->number2);
	assert_int_equal(rule.bp_at, slot_by_libdw(frame, UNWIND_BP));
	assert_int_equal(rule.bx_at, slot_by_libdw(frame, UNWIND_BX));
	return true;
}

static void assert_well_formed(const uint32_t *starts, const struct unwind_rule *rules, size_t count)
{
	assert_int_equal(starts[0], 0);
	for (size_t i = 1; i < count; i++) {
		assert_true(starts[i - 1] < starts[i]);
		assert_true(memcmp(&rules[i - 1], &rules[i], sizeof *rules) != 0);
		assert_true(rules[i].kind <= RULE_UNSUPPORTED && rules[i].base < UNWIND_REGS);
	}
}

/* Compares the table of `path` with what libdw reads in `reference`, at both ends of each of libdw's rows in
 * .text. Returns how many it compared. */
static size_t compare_with_libdw(const char *path, const char *reference, bool debug_frame)
{
	SCOPED(image_drop) struct image *image = open_image(path);
	SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
	assert_well_formed(table->starts, table->rules, table->count);
	SCOPED(image_drop) struct image *original = open_image(reference);
	struct image_section text = image_section(original, ".text");
	SCOPED(fd_drop) int fd = open(reference, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf *dwarf = debug_frame ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	Dwarf_CFI *cfi = debug_frame ? dwarf_getcfi(dwarf) : dwarf_getcfi_elf(elf);

	size_t compared = 0;
	for (Dwarf_Addr at = text.address.value, end; at < text.address.value + text.bytes.size; at = end) {
		SCOPED(memory_drop) Dwarf_Frame *frame = NULL;
		end = at + 1;
		if (dwarf_cfi_addrframe(cfi, at, &frame) != 0)
			continue;
		dwarf_frame_info(frame, NULL, &end, NULL);
		compared += compare_frame(frame, rule_at(image, table, at)) &&
			    compare_frame(frame, rule_at(image, table, end - 1));
	}
	if (debug_frame)
		dwarf_end(dwarf);
	else
		dwarf_cfi_end(cfi);
	elf_end(elf);
	return compared;
}

TEST(libc_agrees_with_libdw)
{
	assert_true(compare_with_libdw(libc_path(), libc_path(), false) > 10000);
}

TEST(an_lld_build_agrees_with_libdw_and_its_plt_has_rules)
{
	BUILD_TOUR("clang -O2 -fuse-ld=lld -Wl,-z,lazy");
	assert_true(compare_with_libdw(scratch_path("tour"), scratch_path("tour"), false) > 20);

	SCOPED(image_drop) struct image *image = open_image(scratch_path("tour"));
	SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
	uint64_t plt = image_section(image, ".plt").address.value;
	static const int offsets[][2] = { { 0, 16 }, { 6, 24 }, { 16, 8 }, { 22, 8 }, { 27, 16 }, { 32, 8 } };
	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		assert_int_equal(rule_at(image, table, plt + offsets[i][0]).offset, offsets[i][1]);
}

TEST(debug_frame_serves_where_eh_frame_is_missing)
{
	BUILD_TOUR("gcc -O2 -g -fno-asynchronous-unwind-tables");
	assert_true(compare_with_libdw(scratch_path("tour"), scratch_path("tour"), true) > 20);
}

TEST(section_headers_are_not_needed)
{
	BUILD_TOUR("gcc -O2");
	shell("cd \"$SCRATCH\" && cp tour headless && head -c 4 /dev/zero | dd of=headless bs=1 seek=60 "
	      "conv=notrunc status=none");
	SCOPED(memory_drop) char *headless = xstrdup(scratch_path("headless"));
	assert_true(compare_with_libdw(headless, scratch_path("tour"), false) > 20);
}

TEST(only_a_program_has_an_outermost_entry_point)
{
	shell("cd \"$SCRATCH\" && echo 'void other(void); void _start(void) { other(); }' > start.c && "
	      "gcc -O2 -shared -fPIC -fno-asynchronous-unwind-tables -e _start start.c -Wl,--no-as-needed "
	      "-lc -o library && "
	      "gcc -O2 -static -nostdlib -Dother=__builtin_trap start.c -o program");
	for (int program = 0; program < 2; program++) {
		SCOPED(image_drop)
		struct image *image = open_image(scratch_path(program ? "program" : "library"));
		SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
		assert_int_equal(rule_at(image, table, image_entry(image).value).kind,
				 program ? RULE_OUTERMOST : RULE_REGISTER);
	}
}

TEST(a_made_context_returns_to_an_outermost_frame)
{
	static uint64_t stack[512];
	ucontext_t context = { .uc_stack = { .ss_sp = stack, .ss_size = sizeof stack } };
	makecontext(&context, abort, 0);
	const char *return_address = *(const char **)context.uc_mcontext.gregs[REG_RSP];
	Dl_info libc;
	assert_true(dladdr(return_address, &libc));
	SCOPED(image_drop) struct image *image = open_image(libc.dli_fname);
	SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
	assert_int_equal(rule_at(image, table, return_address - 1 - (const char *)libc.dli_fbase).kind,
			 RULE_OUTERMOST);
}

TEST(a_32_bit_file_is_unsupported_throughout)
{
	shell("echo 'int f(void) { return 1; }' | gcc -m32 -shared -nostdlib -x c - -o \"$SCRATCH/narrow\"");
	SCOPED(image_drop) struct image *image = open_image(scratch_path("narrow"));
	SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
	assert_int_equal(table->count, 1);
	assert_int_equal(table->rules[0].kind, RULE_UNSUPPORTED);
}

/* libc's own unwind data is the truth that the inference does not get to see. */
TEST(inferred_rules_agree_with_the_compiler)
{
	SCOPED(image_drop) struct image *image = open_image(libc_path());
	SCOPED(unwind_table_drop) struct unwind_table *truth = unwind_table_load(image);
	struct bytes text = image_section(image, ".text").bytes;
	uint32_t start = text.data - image_bytes(image).data;
	SCOPED(rows_free) struct rows rows = { 0 };
	infer_functions(text, start, &rows);

	struct unwind_table inferred = { rows.starts.items, rows.rules.items, rows.starts.count };
	size_t right = 0, wrong = 0;
	for (struct file_off off = { start }; off.value < start + text.size; off.value += 5) {
		struct unwind_rule guess = unwind_table_find(&inferred, off),
				   rule = unwind_table_find(truth, off);
		if (guess.kind == RULE_REGISTER && rule.kind == RULE_REGISTER)
			++*(guess.base == rule.base && guess.offset == rule.offset ? &right : &wrong);
	}
	assert_true(right > text.size / 5 * 9 / 10);
	assert_true(wrong < right / 50);
}

static void damage(uint8_t *file, size_t start, size_t size)
{
	static const uint8_t telling[] = {
		0, 0xff, 0x80, DW_CFA_set_loc, DW_CFA_remember_state, DW_CFA_restore_state
	};
	for (uint64_t left = 1 + random_below(8); left; left--)
		file[start + random_below(size)] =
			random_below(2) ? random_below(256) : telling[random_below(sizeof telling)];
}

static void compile_damaged(const struct image *sound, struct bytes part, struct bytes other)
{
	struct bytes file = image_bytes(sound);
	uint8_t *copy = memcpy(xcalloc(file.size, 1), file.data, file.size);
	damage(copy, part.data - file.data, part.size);
	damage(copy, other.data - file.data, other.size);
	SCOPED(image_drop) struct image *image = NULL;
	assert_ok(image_from_memory((struct bytes){ copy, file.size }, copy, "copy", &image));
	SCOPED(rows_free) struct rows rows = unwind_compile(image);
	assert_well_formed(rows.starts.items, rows.rules.items, rows.starts.count);
}

TEST(damage_gives_a_well_formed_table)
{
	BUILD_TOUR("gcc -O2 -g -fexceptions -fcf-protection");
	SCOPED(image_drop) struct image *sound = open_image(scratch_path("tour"));
	struct bytes file = image_bytes(sound);
	struct bytes parts[] = {
		image_section(sound, ".eh_frame").bytes,
		image_section(sound, ".text").bytes,
		{ file.data + sizeof(Elf64_Ehdr), sound->segments.count * sizeof(Elf64_Phdr) },
		{ file.data + sound->header.e_shoff, sound->sections.count * sizeof(Elf64_Shdr) },
	};
	for (int round = 0; round < 4000; round++)
		compile_damaged(sound, parts[0], parts[round % COUNT_OF(parts)]);
}

TEST(go_functions_follow_the_runtimes_table)
{
	shell("gcc -static -nostdlib -e 0 tests/fixtures/unwind-go.s -o \"$SCRATCH/go\"");
	SCOPED(image_drop) struct image *image = open_image(scratch_path("go"));
	SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
	uint64_t text = image_section(image, ".text").address.value;
	assert_int_equal(rule_at(image, table, text + 3).offset, 8);
	assert_int_equal(rule_at(image, table, text + 4).offset, 32);
	assert_int_equal(rule_at(image, table, text + 12).offset, 8);
	assert_int_equal(rule_at(image, table, text + 20).base, UNWIND_BP);
	assert_int_equal(rule_at(image, table, text + 32).kind, RULE_OUTERMOST);

	struct bytes functions = image_section(image, ".gopclntab").bytes;
	for (int round = 0; round < 2000; round++)
		compile_damaged(image, functions, functions);
}

TEST(rare_instructions_and_expressions_are_understood)
{
	shell("gcc -shared -nostdlib tests/fixtures/unwind-rare.s -o \"$SCRATCH/rare\"");
	SCOPED(image_drop) struct image *image = open_image(scratch_path("rare"));
	SCOPED(unwind_table_drop) struct unwind_table *table = unwind_table_load(image);
	static const struct unwind_rule expected[] = {
		{ .kind = RULE_INDIRECT, .base = UNWIND_SP, .offset = 40, .extra = 8 },
		{ .kind = RULE_INDEXED, .base = 9, .offset = 8, .extra = 8 },
		{ .kind = RULE_PLT, .base = UNWIND_SP, .offset = 8, .extra = 9 },
		{ .kind = RULE_UNSUPPORTED },
		{ .kind = RULE_REGISTER, .base = UNWIND_BX, .offset = 32, .bp_at = -16, .bx_at = 24 },
		{ .kind = RULE_LINK_REGISTER,
		  .base = UNWIND_BX,
		  .offset = 48,
		  .bp_at = SAVED_ELSEWHERE,
		  .extra = 5 },
		{ .kind = RULE_OUTERMOST },
		{ .kind = RULE_REGISTER, .base = UNWIND_BX, .offset = 32, .bx_at = 24 },
		{ .kind = RULE_FRAME_POINTER },
	};
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		struct unwind_rule rule =
			rule_at(image, table, image_section(image, ".text").address.value + i);
		assert_memory_equal(&rule, &expected[i], sizeof rule);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libc_agrees_with_libdw),
		cmocka_unit_test(an_lld_build_agrees_with_libdw_and_its_plt_has_rules),
		cmocka_unit_test(debug_frame_serves_where_eh_frame_is_missing),
		cmocka_unit_test(section_headers_are_not_needed),
		cmocka_unit_test(only_a_program_has_an_outermost_entry_point),
		cmocka_unit_test(a_made_context_returns_to_an_outermost_frame),
		cmocka_unit_test(a_32_bit_file_is_unsupported_throughout),
		cmocka_unit_test(inferred_rules_agree_with_the_compiler),
		cmocka_unit_test(damage_gives_a_well_formed_table),
		cmocka_unit_test(go_functions_follow_the_runtimes_table),
		cmocka_unit_test(rare_instructions_and_expressions_are_understood),
	};
	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
