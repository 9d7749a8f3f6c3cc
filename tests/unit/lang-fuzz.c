/* Random scripts, whole and damaged. None may crash the compiler, and the kernel must accept each that sonde
 * does. FUZZ_ROUNDS makes the run longer. */
#include "lang/run/script.h"
#include "out/text.h"
#include "unit.h"

enum {
	DEPTH_MAX = 6
};

/* In a production, ` and a letter stand for any production of that rule. The first ones of each rule, up to
 * `leaves`, lead to no deeper ones. */
struct rule {
	char letter;
	size_t leaves, count;
	const char *const *productions;
};

#define RULE(letter, leaves, ...)                                                         \
	{                                                                                 \
		letter, leaves, sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(char *), \
			(const char *const[])                                             \
		{                                                                         \
			__VA_ARGS__                                                       \
		}                                                                         \
	}

// clang-format off
static const struct rule rules[] = {
	RULE('I', 22, "0", "1", "-1", "7", "64", "0x7fffffff", "0x80000000", "0xffffffffffffffff", "1e9", "$a", "$b",
	     "pid", "tid", "uid", "cpu", "nsecs", "elapsed", "rand", "@n", "$1", "AF_INET6", "sizeof(struct s)",
	     "(`I `O `I)", "(`I `O `I)", "(`I `O `I)", "`I `O `I `O `I", "(`I `C `I)", "(`S == `S)", "-`I", "~`I",
	     "!`I", "(`W)`I", "(`I ? `I : `I)", "@m[`I]", "@k[`S, `I]", "@c", "@sum[`I]", "@low", "@mean[`S]", "$a++",
	     "--$b", "@n++", "bswap((`W)`I)", "strncmp(`S, `S, 9)", "strcontains(`S, \"ab\")", "has_key(@m, `I)",
	     "len(@m)", "`P->a", "`P->bits", "`P->row[`I]", "(*`P).inner.x", "$s[`I]", "`T.0", "*(`W *)`I",
	     "(`P - `P)", "(uint64)(`P + `I)", "$r.row[1]", "curtask->real_parent->tgid"),
	RULE('S', 6, "\"\"", "\"ab\"", "\"a string of more than two words\"", "comm", "$s", "probe", "str(`I)",
	     "str(`I, `I)", "str(`I, 300)", "(`I ? `S : `S)", "`P->name", "@text[`I]", "`T.1", "str(`S, `I)"),
	RULE('T', 1, "$t", "(`I, `S)", "@pair[`I]", "(`I ? `T : `T)"),
	RULE('P', 1, "$p", "((struct s *)`I)", "`P->next", "(`P + `I)"),
	RULE('V', 4, "kstack", "ustack(3)", "username", "$r", "`I", "`S", "`T", "`P", "(`V, `V)", "ksym(`I)",
	     "usym(`I)", "ntop(`I)", "buf(`I, `I)", "buf(`P->row)", "strftime(\"%s\", `I)", "*`P", "`P->row",
	     "macaddr(`I)"),
	RULE('O', 13, "+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "&&", "||", "+"),
	RULE('C', 6, "<", "<=", ">", ">=", "==", "!="),
	RULE('W', 8, "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
	RULE('X', 8, "@c = count();", "print(@m, 2); clear(@m);", "zero(@sum);", "time();", "delete(@h);", "@n++;",
	     "if (rand) { exit(); }", "if (rand) { return; }", "`X `X", "`X `X", "`X `X `X", "$a = `I;", "$b += `I;",
	     "$s = `S;", "$t = `T;", "$p = `P;", "$r = *`P;", "@m[`I] = `I;", "@m[`I] *= `I;", "@k[`S, `I] -= `I;",
	     "@text[`I] = `S;", "@pair[`I] = `T;", "@sum[`I] = sum(`I);", "@low = min(`I);", "@mean[`S] = avg(`I);",
	     "@h = hist(`I, 2);", "@l[`T] = lhist(`I, -10, 100, 7);", "@stacks[kstack, ustack] = stats(`I);",
	     "delete(@k[`S, `I]);", "print(`V);", "print(`V);", "printf(\"%d %s\\n\", `I, `S);", "join(`I);", "`V;",
	     "if (`I) { `X }", "if (`S) { `X } else if (`I) { `X } else { `X }", "unroll (3) { `X }",
	     "while (`I) { `X `L }", "for ($each : @k) { $s = $each.0.0; `X `L }", "exit(`I); `X"),
	RULE('L', 3, "", "break;", "continue;", "if (`I) { `L } `X"),
	RULE('H', 5, "BEGIN", "END", "interval:s:1", "profile:hz:9", "rawtracepoint:sched_switch"),
	RULE('M', 0, "struct s { int a; char name[5]; short row[3]; int bits : 3; struct { long x; } inner;\n"
	     "struct s *next; }\n#define SMALL (2 + 1)\n"
	     "`H /SMALL/ { $a = 1; $b = (int16)2; $s = \"\"; $t = (0, \"\"); $p = (struct s *)0; $r = *$p; `X `X `X }\n"
	     "END { @n = 0; @m[0] = 0; @k[\"\", 0] = 0; @c = count(); @sum[0] = sum(0); @low = min(0);\n"
	     "@mean[\"\"] = avg(0); @text[0] = \"\"; @pair[0] = (0, \"\"); @h = hist(0, 2); }\n"),
};
// clang-format on

static void generate(struct buffer *into, char letter, int depth)
{
	const struct rule *rule = rules;
	while (rule->letter != letter)
		rule++;
	for (const char *at =
		     rule->productions[random_below(depth >= DEPTH_MAX ? rule->leaves : rule->count)];
	     *at; at++) {
		if (*at == '`')
			generate(into, *++at, depth + 1);
		else
			buffer_put(into, at, 1);
	}
}

/* Cuts the text short, drops a piece, repeats a piece elsewhere, or changes a byte. */
static void damage(struct buffer *text)
{
	static const char bytes[] = "(){}[]*/\"\\#$@:;,.-9e \n\xff";
	if (!text->size)
		return;
	size_t at = random_below(text->size), from = random_below(text->size), size = 1 + random_below(12);
	size = MIN(size, text->size - MAX(at, from));
	switch (random_below(10)) {
	case 0:
		text->size = at + 1;
		return;
	case 1 ... 3:
		memset(text->data + at, ' ', size);
		return;
	case 4 ... 6:
		memmove(text->data + at, text->data + from, size);
		return;
	default:
		text->data[at] = bytes[random_below(sizeof bytes - 1)];
	}
}

static long rounds_wanted(void)
{
	return strtol(getenv("FUZZ_ROUNDS") ?: "100", NULL, 10);
}

static struct error *compile(const char *text, struct script **out)
{
	const char *parameter = "-5";
	struct script_source source = {
		"fuzz", text, { &parameter, 1, 1 }, { .map_keys = 4, .no_warnings = true }
	};
	return script_compile(&source, out);
}

static bool may_load(void)
{
	SCOPED(script_drop) struct script *script = NULL;
	assert_null(compile("BEGIN {}", &script));
	return !error_ignore(script_load(script));
}

/* True if the script is accepted. sonde's own limits say "may" or "more than"; nothing else excuses a
 * refusal. */
static bool survives(const char *text, bool loads)
{
	SCOPED(script_drop) struct script *script = NULL;
	SCOPED(error_drop) struct error *err = compile(text, &script);
	if (err) {
		assert_true(text_starts(err->message, "fuzz:") && strchr(err->excerpt, '^'));
		return false;
	}
	err = loads ? script_load(script) : NULL;
	if (err && !strstr(err->message, "probe may") && !strstr(err->message, "more than"))
		fail_msg("%s\n%s\n%s", err->message, err->excerpt, text);
	return !err;
}

static size_t accepted_of(long rounds, size_t damages)
{
	size_t accepted = 0;
	bool loads = may_load();
	for (long i = 0; i < rounds; i++) {
		SCOPED(buffer_free) struct buffer text = { 0 };
		generate(&text, 'M', 0);
		for (size_t left = damages ? 1 + random_below(damages) : 0; left; left--)
			damage(&text);
		accepted += survives(buffer_text(&text), loads);
	}
	return accepted;
}

TEST(the_kernel_accepts_every_random_script_that_sonde_does)
{
	long rounds = rounds_wanted();
	assert_true(accepted_of(rounds, 0) > (size_t)rounds / 2);
}

TEST(damaged_scripts_are_refused_with_their_place)
{
	long rounds = 5 * rounds_wanted();
	assert_true(accepted_of(rounds, 3) < (size_t)rounds / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernel_accepts_every_random_script_that_sonde_does),
		cmocka_unit_test(damaged_scripts_are_refused_with_their_place),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
