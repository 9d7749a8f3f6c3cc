/* What the compiler of scripts says about those that it refuses. */
#include <errno.h>

#include "lang/run/runtime.h"
#include "unit.h"

static struct error *compile(const char *text)
{
	SCOPED(script_drop) struct script *script = NULL;
	return script_compile(&(struct script_source){ "s", .text = text }, &script);
}

TEST(a_mistake_is_told_with_its_place_and_a_remedy)
{
	static const struct {
		const char *text, *message, *hint;
	} mistakes[] = {
		{ "", "s:1:1: the script has no probe", "" },
		{ "BEGIN { print(1) print(2) }", "s:1:18: expected ';' or '}', not 'print'", "" },
		{ "BEGIN {\n", "s:1:8: expected '}', but the script ends", "" },
		{ "BEGIN /pid = 1/ {}", "s:1:12: expected '/'", "== compares" },
		{ "BEGIN { print(\"a) }", "s:1:15: this string has no closing quote", "" },
		{ "BEGIN { print(\u201ca\u201d) }", "s:1:15: this character", "plain double quotes" },
		{ "BEGIN { print(99999999999999999999) }", "does not fit in 64 bits", "" },
		{ "/* open", "this comment has no end", "" },
		{ "# note\nBEGIN {}", "no such directive", "//" },
		{ "#ifdef X\nBEGIN {}", "s:1:1: this has no #endif", "" },
		{ "#include \"mine.h\"", "only the system's headers", "copy the definitions" },
		{ "kprob:f {}", "probes of type 'kprob'", "'kprobe'" },
		{ "interval:weeks:1 {}", "no rate or length of time", "hz, s, ms or us" },
		{ "software:page-fault {}", "nothing matches", "'page-faults'" },
		{ "BEGIN { print(pdi) }", "s:1:15: there is no builtin or constant 'pdi'", "'pid'" },
		{ "BEGIN { prinft(\"\") }", "no function prinft()", "'printf'" },
		{ "BEGIN { $count = 1; print($cuont) }", "$cuont is read before", "'$count'" },
		{ "BEGIN { @start = 1; print(@strat) }", "nothing is ever assigned to @strat", "'@start'" },
		{ "BEGIN { x = 1 }", "only a variable or a map", "$x" },
		{ "BEGIN { $a = 1; $a = \"s\" }", "$a holds int64, and cannot take string", "" },
		{ "BEGIN { @a[1] = 1 } END { @a[comm] = 1 }",
		  "the key string here, and the key int64 elsewhere", "" },
		{ "BEGIN { @a = count(); @a = 0 }", "given int64 here, and count() elsewhere", "zero(@a)" },
		{ "BEGIN { print(count()) }", "can only be assigned to a map", "" },
		{ "BEGIN { @a = lhist(1, 0, 1e6, 1) }", "the limit is 1000", "" },
		{ "BEGIN { printf(\"%d %d\", 1) }", "needs 2 values, and is given 1", "" },
		{ "BEGIN { printf(\"%s\", pid) }", "s:1:22: %s cannot print uint64", "str()" },
		{ "BEGIN { printf(\"%f\", 1) }", "%f is no conversion", "floating point" },
		{ "BEGIN { printf(\"50%\") }", "is no conversion", "" },
		{ "BEGIN { print(1 / 0) }", "divides by zero", "" },
		{ "BEGIN { print(comm + 1) }", "cannot take string and int64", "== and !=" },
		{ "BEGIN { print(pid->x) }", "uint64 has no fields", "cast it first" },
		{ "struct s { int a[2]; } BEGIN { print(((struct s *)0)->a[2]) }", "from 0 to 1", "" },
		{ "struct s { struct s inner; } BEGIN {}", "defines struct s", "" },
		{ "BEGIN { print(retval) }", "BEGIN has no retval", "kretprobe" },
		{ "BEGIN { print(cpid) }", "there is no -c", "" },
		{ "BEGIN { break }", "not inside a while or a for", "" },
		{ "config = { colour = 1 } BEGIN {}", "no such setting", "max_map_keys" },
	};
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		struct error *err = compile(mistakes[i].text);
		assert_contains(err && err->hint ? err->hint : "", mistakes[i].hint);
		assert_error(err, mistakes[i].message);
	}
}

TEST(a_map_may_be_read_above_the_line_that_gives_its_type)
{
	assert_ok(compile("END { $s = @b[@a]; printf(\"%s\", $s); @n = @n + 1 } BEGIN { @b[@a] = comm; @a = "
			  "(1, \"x\") }"));
}

TEST(a_script_past_a_limit_is_refused_with_the_limit)
{
	static const struct {
		const char *before, *repeated;
		size_t times;
		const char *middle, *closing, *message;
	} cases[] = {
		{ "BEGIN { $a = ", "(", 100000, "1", ")", "more than 500 levels" },
		{ "BEGIN { $a = ", "!", 100000, "1", "", "more than 500 levels" },
		{ "BEGIN { $a = ", "1 + ", 100000, "1", "", "more than 500 levels" },
		{ "BEGIN { ", "if (1) {", 10000, "", "}", "more than 500 levels" },
		{ "BEGIN { ", "if (1) {} else ", 10000, "{}", "", "more than 500 levels" },
		{ "struct a { ", "struct {", 10000, "", "};", "more than 500 levels" },
		{ "BEGIN { ", "while (1) {", 5, "", "}", "loops may nest 4 deep" },
		{ "BEGIN { ", "unroll (100) {", 12, "", "}", "more than 200000 terms" },
		{ "BEGIN { ", "1;", 300000, "", "", "more than 200000 terms" },
		{ "BEGIN { ", "  ", 600000, "", "", "larger than the 1 MiB" },
		{ "#define A A\nBEGIN { A", "", 0, "", "", "macros may nest 16 deep" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(buffer_free) struct buffer text = { 0 };
		put_text(&text, cases[i].before);
		for (size_t at = 0, times = cases[i].times; at <= 2 * times; at++)
			put_text(&text, at < times    ? cases[i].repeated
					: at == times ? cases[i].middle
						      : cases[i].closing);
		put_text(&text, " }");
		struct error *err = compile(buffer_text(&text));
		assert_true(err && (!err->excerpt || strlen(err->excerpt) < 300));
		assert_error(err, cases[i].message);
	}
}

TEST(the_verifiers_last_instruction_leads_to_the_script)
{
	struct where origins[] = { { 0, 5 }, { 8, 20 }, { 22, 30 } }, where = { 0 };
	struct code code = { .origins = { origins, COUNT_OF(origins), 0 } };
	const char *log = "0: R1=ctx() R10=fp0\n0: (bf) r6 = r1\n1: (85) call bpf_send_signal#109\n"
			  "unknown func bpf_send_signal#109\nprocessed 2 insns\n";
	assert_error(refusal_explain(EINVAL, log, &code, &(struct hook){ 0 }, &where),
		     "does not allow this in such a probe");
	assert_int_equal(where.start, 8);
	assert_error(refusal_explain(EACCES, "2: (79) r0 = *(u64 *)(r1 +0)\nsomething new\n", &code,
				     &(struct hook){ 0 }, &where),
		     "refuses this: something new");
	assert_int_equal(where.start, 22);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mistake_is_told_with_its_place_and_a_remedy),
		cmocka_unit_test(a_map_may_be_read_above_the_line_that_gives_its_type),
		cmocka_unit_test(a_script_past_a_limit_is_refused_with_the_limit),
		cmocka_unit_test(the_verifiers_last_instruction_leads_to_the_script),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
