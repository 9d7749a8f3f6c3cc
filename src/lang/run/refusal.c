/* Puts the verifier's refusal in the script's terms. */
#include <ctype.h>
#include <errno.h>

#include "lang/run/runtime.h"
#include "out/text.h"
#include "source/ebpf/loader.h"

#define SIMPLIFY "split it into several probes, or use while in place of unroll"
#define OTHER_PROBE "try a kprobe or a tracepoint"

static const struct reason {
	const char *sign; /* In the verifier's last words. */
	const char *meaning, *remedy;
} reasons[] = {
	{ "is too large", "this probe has more paths than the kernel will check", SIMPLIFY },
	{ "too complex", "this probe has more branches than the kernel will check", SIMPLIFY },
	{ "cannot be patched", "this probe is longer than the kernel allows", SIMPLIFY },
	{ "stack size", "these nested loops need more stack than the kernel gives a probe",
	  "nest fewer loops" },
	{ "call stack", "these loops nest deeper than the kernel allows", "nest fewer loops" },
	{ "bpf_probe_read", "this kernel does not let a probe read its memory", "it may be in lockdown" },
	{ "unknown func", "this kernel does not allow this in such a probe", "use another type of probe" },
	{ "cannot use helper", "this kernel does not allow this in such a probe",
	  "use another type of probe" },
	{ "doesn't have", "the function has no such argument", "sonde bpf -lv lists its arguments" },
	{ "bpf_context", "the kernel does not let a probe read this argument", "use a kprobe, and argN" },
	{ "is unsupported", "the kernel cannot pass this function's arguments to a probe", OTHER_PROBE },
	{ "variable args", "the kernel cannot pass this function's arguments to a probe", OTHER_PROBE },
	{ "too many arguments", "the kernel cannot pass this function's arguments to a probe", OTHER_PROBE },
	{ "cannot be found", "this function was inlined, or is no longer in memory", OTHER_PROBE },
	{ "noreturn", "this function never returns", "use fentry" },
};

/* The log has a line "12: (85) call ..." for each instruction that was reached, and then the reason. */
static const char *last_words(const char *log, size_t *instruction)
{
	const char *words = log;
	for (const char *line = log, *end; *line; line = *end ? end + 1 : end) {
		char *after;
		size_t number = strtoul(line, &after, 10);
		end = strchrnul(line, '\n');
		if (isdigit((unsigned char)*line) && text_starts(after, ": (")) {
			*instruction = number;
			words = *end ? end + 1 : end;
		}
	}
	return words;
}

struct error *refusal_explain(int code, const char *log, const struct code *program, const struct hook *hook,
			      struct where *where)
{
	size_t instruction = SIZE_MAX;
	const char *words = last_words(log, &instruction);
	if (instruction < program->origins.count && code != E2BIG)
		*where = program->origins.items[instruction];
	for (const struct reason *reason = reasons; reason < reasons + COUNT_OF(reasons); reason++)
		if (strstr(words, reason->sign) || (code == E2BIG && reason == reasons))
			return error_hint(error_new("%s", reason->meaning), "%s", reason->remedy);
	if (*words && !text_starts(words, "processed"))
		return error_hint(error_new("the kernel's verifier refuses this: %.*s",
					    (int)strcspn(words, "\n"), words),
				  "-v shows its whole log");
	if (hook->kind != HOOK_FENTRY && hook->kind != HOOK_FEXIT)
		return loader_refusal(code);
	return error_hint(error_new("the kernel does not allow fentry or fexit on %s: %s", hook->function,
				    strerror(code)),
			  OTHER_PROBE);
}
