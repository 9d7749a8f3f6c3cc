#include "lang/ir/ir.h"

static void note_uses(struct ir_program *program, const struct step *step, bool *labels, bool *functions)
{
	if (step->kind == STEP_JUMP || step->kind == STEP_BRANCH)
		labels[step->label] = true;
	if (step->kind == STEP_ROUTINE)
		program->routines[step->code] = true;
	if (step->in[1].kind == OPERAND_FUNCTION)
		functions[step->in[1].id] = true;
}

/* One pass is enough, since jumps go forward and a function comes after its caller. */
void ir_prune(struct ir_program *program)
{
	SCOPED(memory_drop) bool *labels = xcalloc(program->labels, sizeof *labels);
	SCOPED(memory_drop) bool *functions = xcalloc(program->functions.count, sizeof *functions);
	for (size_t i = 0; i < program->functions.count; i++) {
		struct ir_function *function = &program->functions.items[i];
		bool reached = i == 0 || functions[i];
		size_t kept = 0;
		VEC_EACH(step, &function->steps) {
			reached |= step->kind == STEP_LABEL && labels[step->label];
			if (!reached)
				continue;
			note_uses(program, step, labels, functions);
			reached = step->kind != STEP_JUMP && step->kind != STEP_RETURN;
			function->steps.items[kept++] = *step;
		}
		function->steps.count = kept;
	}
}

void ir_program_free(struct ir_program *program)
{
	VEC_EACH(function, &program->functions)
		VEC_FREE(&function->steps);
	VEC_FREE(&program->functions);
}
