/* Instructions as text. */
#include "x86/disassemble.h"
#include "unit.h"

#define CODE(text) ((struct bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

static void assert_reads(struct bytes code, unsigned flags, const char *text)
{
	struct disassembly found = x86_disassemble(code, 0x1000, flags);
	assert_string_equal(found.text, text);
	assert_int_equal(found.length, code.size);
}

TEST(instructions_read_as_compilers_write_them)
{
	assert_reads(CODE("\x48\x89\xe5"), 0, "mov    %rsp,%rbp");
	assert_reads(CODE("\x48\x89\xe5"), DISASSEMBLE_INTEL, "mov    rbp,rsp");
	assert_reads(CODE("\x55"), DISASSEMBLE_32BIT, "push   %ebp");
	assert_reads(CODE("\x0f\x1f\x00"), 0, "nop    (%rax)");
	assert_reads(CODE("\x0f\xb6\x00"), 0, "movzbl (%rax),%eax");
	assert_reads(CODE("\x48\x63\xd5"), 0, "movslq %ebp,%rdx");
	assert_reads(CODE("\xc3"), 0, "ret");
	assert_reads(CODE("\x7f\x10"), 0, "jg     0x1012");
	assert_reads(CODE("\x0f\x44\xc1"), 0, "cmove  %ecx,%eax");
	assert_reads(CODE("\xff\xd0"), 0, "call   *%rax");
	assert_reads(CODE("\xf0\x83\x00\x01"), 0, "lock addl $0x1,(%rax)");
	assert_reads(CODE("\x48\x8b\x44\xcb\x08"), 0, "mov    0x8(%rbx,%rcx,8),%rax");
}

TEST(targets_are_worked_out)
{
	struct disassembly call = x86_disassemble(CODE("\xe8\xfb\xfe\xff\xff"), 0x1000, 0);
	assert_true(call.kind == DISASSEMBLED_CALL && call.direct && !call.refers);
	assert_int_equal(call.target, 0xf00);
	assert_string_equal(call.text + call.operands_at, "0xf00");

	struct disassembly load = x86_disassemble(CODE("\x8b\x05\x10\x00\x00\x00"), 0x1000, 0);
	assert_true(load.refers && !load.direct);
	assert_int_equal(load.target, 0x1016);
	assert_false(x86_disassemble(CODE("\x64\x48\x8b\x04\x25\x28\x00\x00\x00"), 0, 0).refers);
}

TEST(any_bytes_give_a_text_and_a_length)
{
	assert_int_equal(x86_disassemble(CODE("\x48\x8b"), 0, 0).kind, DISASSEMBLED_BAD);
	assert_int_equal(x86_disassemble((struct bytes){ 0 }, 0, 0).kind, DISASSEMBLED_BAD);
	for (unsigned round = 0; round < 20000; round++) {
		uint8_t code[X86_INSTRUCTION_MAX];
		for (size_t i = 0; i < sizeof code; i++)
			code[i] = random_below(256);
		struct disassembly found = x86_disassemble((struct bytes){ code, sizeof code }, 0, round % 4);
		assert_in_range(found.length, 1, sizeof code);
		assert_in_range(found.operands_at, 1, strlen(found.text));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_read_as_compilers_write_them),
		cmocka_unit_test(targets_are_worked_out),
		cmocka_unit_test(any_bytes_give_a_text_and_a_length),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
