/* Prototypes, filters and the moving of prologues. */
#include "library/code.h"
#include "library/print.h"
#include "library/selection.h"
#include "source/pieces.h"
#include "unit.h"

static const struct library_notation plain = { .print.string_limit = 32 };

static void assert_prints(const char *prototype, struct library_side entry, const char *expected)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct library_call call = { prototype_parse(prototype, &arena), .entry = entry };
	library_print_entry(&text, &call, &plain);
	assert_string_equal(buffer_text(&text), expected);
}

static void format_arguments_spill_to_the_stack(void **state)
{
	(void)state;
	static const char format[] = "%d%d%d%d%d%%%m%hhd%Lf%ld%1$d";
	SCOPED(buffer_free) struct buffer data = { 0 };
	uint64_t words[WORDS_MAX] = { 0x1000, 1, 2, 3, 4, 5, [WORD_STACK] = 6, [WORD_STACK + 4] = -8 };
	memcpy(&words[WORD_STACK + 2], &(long double){ 7.5 }, sizeof(long double));
	piece_put(&data, COPIED_MEMORY, 0x1000, (struct bytes){ (const uint8_t *)format, sizeof format });
	assert_prints(prototype_known("printf"),
		      (struct library_side){ { (uint8_t *)words, sizeof words }, buffer_bytes(&data) },
		      "\"%d%d%d%d%d%%%m%hhd%Lf%ld%1$d\", 1, 2, 3, 4, 5, 6, 7.5, -8, ...");
}

static void missing_words_are_not_made_up(void **state)
{
	(void)state;
	uint64_t word = 3;
	assert_prints("void(int a, double b, {int c@9999})",
		      (struct library_side){ { (uint8_t *)&word, sizeof word }, { 0 } }, "3, ?, {c=?}");
}

static void every_cut_of_a_prototype_is_unknown(void **state)
{
	(void)state;
	static const char whole[] =
		"str!(enum{A=1,B=-2} e@0,{int x@8,{char y@12} in} p, data[3] d, size n, ...)";
	uint64_t words[] = { 1, 2, 3, 4 };
	struct library_side entry = { { (uint8_t *)words, sizeof words }, { 0 } };
	assert_prints(whole, entry, "A, {x=2, in={y='\\0'}}, 0x1, 2, ...");
	for (size_t length = 0; length < strlen(whole); length++) {
		SCOPED(memory_drop) char *cut = strndup(whole, length);
		assert_prints(cut, entry, "1, 2, 3, 4");
	}
}

static bool chooses(const char *filter, const char *symbol, const char *caller)
{
	SCOPED(selection_drop) struct selection *selection = NULL;
	assert_null(selection_new(&(struct selection_spec){ .imports = { &filter, 1, 1 } }, &selection));
	struct library_name name = { caller, caller,
				     strcmp(caller, "job") == 0 ? ORIGIN_MAIN : ORIGIN_OTHER };
	return selection_wants_call(selection, symbol, &name, NULL);
}

static void the_last_matching_rule_decides(void **state)
{
	(void)state;
	assert_true(chooses("str*-str[a-l]*+strlen", "strlen", "job"));
	assert_false(chooses("str*-str[a-l]*+strlen", "strcmp", "job"));
	assert_true(chooses("-free", "malloc", "job"));
	assert_false(chooses("-free", "malloc", "libz.so.1"));
	assert_false(chooses("!malloc,free", "free", "job"));
	assert_true(chooses(" malloc , free\r", "free", "job"));
	assert_true(chooses("malloc@libstdc++", "malloc", "libstdc++.so.6"));
	assert_false(chooses("malloc@MAIN", "malloc", "libz.so.1"));
	assert_true(chooses("/^a-b|c+$/", "cc", "job"));
	assert_true(chooses("operator new", "_Znwm", "job"));
}

/* The function fills `size` bytes at 0x1000; traps follow. */
static bool plans(const char *function, size_t size, bool in_use, struct prologue *out)
{
	uint8_t bytes[64];
	memset(bytes, 0xcc, sizeof bytes);
	memcpy(bytes, function, size);
	SCOPED(file_code_free) struct file_code code = { 0 };
	VEC_PUSH(&code.segments, { 0x1000, { bytes, sizeof bytes }, NULL });
	return prologue_plan(&code, 0x1000, size, in_use, out);
}

#define PLANS(function, in_use, out) plans(function, sizeof(function) - 1, in_use, out)

static void a_short_branch_is_widened(void **state)
{
	(void)state;
	struct prologue prologue;
	/* test %rdi,%rdi; je 1f; inc %eax; 1: ret */
	assert_true(PLANS("\x48\x85\xff\x74\x02\xff\xc0\xc3", false, &prologue));
	/* From address 0, 0x1007 is 0xffe past the branch's end, and 0x1005 is 0xff7 past the jump's. */
	assert_memory_equal(prologue.resume.bytes, "\x48\x85\xff\x0f\x84\xfe\x0f\0\0\xe9\xf7\x0f\0\0", 14);
	assert_memory_equal(prologue.resume.fixups, "\5\12\0", 3);
	assert_false(prologue.loops);
	assert_false(PLANS("\x48\x85\xff\x74\x02\xff\xc0\xc3", true, &prologue));
}

static void what_is_branched_into_stays(void **state)
{
	(void)state;
	struct prologue prologue;
	/* xor %eax,%eax; 1: inc %eax; dec %edi; jne 1b; ret */
	assert_false(PLANS("\x31\xc0\xff\xc0\xff\xcf\x75\xfa\xc3", false, &prologue));
	/* The same, back to the start. */
	assert_true(PLANS("\x31\xc0\xff\xc0\xff\xcf\x75\xf8\xc3", false, &prologue));
	assert_true(prologue.loops);
	/* push %rax; call *%rdi would return into the jump. */
	assert_false(PLANS("\x50\xff\xd7\x58\xc3", false, &prologue));
	/* A bare ret has only padding after it. */
	assert_true(PLANS("\xc3", false, &prologue));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(format_arguments_spill_to_the_stack),
		cmocka_unit_test(missing_words_are_not_made_up),
		cmocka_unit_test(every_cut_of_a_prototype_is_unknown),
		cmocka_unit_test(the_last_matching_rule_decides),
		cmocka_unit_test(a_short_branch_is_widened),
		cmocka_unit_test(what_is_branched_into_stays),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
