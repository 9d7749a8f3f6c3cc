/* Scripts, through every pass of the compiler. Nothing is given to the kernel. */
#include "lang/run/runtime.h"
#include "target.h"

static bool compile(struct bytes input)
{
	SCOPED(memory_drop) char *text = fuzz_text(input);
	const char *parameters[] = { "5", "text" };
	struct script_source source = { "input", text, { parameters, 2, 2 }, { .no_warnings = true } };
	SCOPED(script_drop) struct script *script = NULL;
	if (error_ignore(script_compile(&source, &script)) || error_ignore(script_lower(script)))
		return false;

	SCOPED(memory_drop) int *maps = xcalloc(FIXED_MAPS + script->checked.maps.count, sizeof *maps);
	VEC_EACH(program, &script->lowered) {
		SCOPED(code_free) struct code code = { 0 };
		emit_program(program, &(struct linkage){ maps, .routines = script->routines.code }, &code);
	}
	return true;
}

const struct fuzz_target script_target = { "script", compile, .samples = "tests/fixtures/*.bt" };
