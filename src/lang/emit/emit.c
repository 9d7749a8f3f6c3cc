#include "lang/emit/emit.h"

#include "lang/emit/homes.h"

/* A function's stack holds, from the top: its closure, its temporaries, and perhaps the frame. */
enum {
	WORD = sizeof(uint64_t),
	CLOSURE_BYTES = 2 * WORD,
	SCRATCH = BPF_REG_0,
	FIRST = BPF_REG_1,
	SECOND = BPF_REG_2,
};

/* An instruction that needs the place of a label, a function or a routine. */
struct reference {
	size_t at;
	const size_t *target;
};

struct emitter {
	const struct ir_program *program;
	const struct linkage *linkage;
	struct code *out;
	struct home *homes;
	size_t *labels, *functions, routines[ROUTINES];
	VEC(struct reference) references;
	int32_t frame_offset; /* On the stack. */
	struct where where;
};

static void put(struct emitter *e, uint8_t code, uint8_t to, uint8_t from, int64_t offset, int64_t value)
{
	VEC_PUSH(&e->out->instructions, { code, to, from, (int16_t)offset, (int32_t)value });
	VEC_PUSH(&e->out->origins, e->where);
}

static void put_wide(struct emitter *e, uint8_t to, uint8_t meaning, uint32_t low, uint32_t high)
{
	put(e, BPF_LD | BPF_DW, to, meaning, 0, low);
	put(e, 0, 0, 0, 0, high);
}

static void move(struct emitter *e, uint8_t to, uint8_t from)
{
	if (to != from)
		put(e, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

/* The next instruction refers to a place. */
static void refer(struct emitter *e, const size_t *target)
{
	VEC_PUSH(&e->references, { e->out->instructions.count, target });
}

static bool is_immediate(struct operand operand)
{
	return operand.kind == OPERAND_NUMBER && operand.value == (int32_t)operand.value;
}

static int32_t word_offset(const struct home *home)
{
	return -(int32_t)(CLOSURE_BYTES + (home->number + 1) * WORD);
}

/* A register that gives the operand once `*offset` is added. It is `spare` if something had to be loaded. */
static uint8_t base_of(struct emitter *e, struct operand operand, uint8_t spare, int64_t *offset)
{
	const struct home *home = &e->homes[operand.kind == OPERAND_TEMPORARY ? operand.id : 0];
	*offset = operand.kind == OPERAND_NUMBER || operand.kind == OPERAND_GLOBALS ? 0 : operand.value;
	switch (operand.kind) {
	case OPERAND_TEMPORARY:
		if (home->kind == HOME_REGISTER)
			return home->number;
		put(e, BPF_LDX | BPF_MEM | BPF_DW, spare, BPF_REG_10, word_offset(home), 0);
		return spare;
	case OPERAND_FRAME:
		*offset += e->program->frame_in_map ? 0 : e->frame_offset;
		return e->program->frame_in_map ? FRAME_REGISTER : BPF_REG_10;
	case OPERAND_CONTEXT:
		return CONTEXT_REGISTER;
	case OPERAND_CLOSURE:
		*offset = -CLOSURE_BYTES;
		return BPF_REG_10;
	case OPERAND_GLOBALS:
		put_wide(e, spare, BPF_PSEUDO_MAP_VALUE, e->linkage->maps[MAP_GLOBALS], operand.value);
		return spare;
	case OPERAND_MAP:
		put_wide(e, spare, BPF_PSEUDO_MAP_FD, e->linkage->maps[operand.id], 0);
		return spare;
	case OPERAND_FUNCTION:
		refer(e, &e->functions[operand.id]);
		put_wide(e, spare, BPF_PSEUDO_FUNC, 0, 0);
		return spare;
	default:
		if (is_immediate(operand))
			put(e, BPF_ALU64 | BPF_MOV | BPF_K, spare, 0, 0, operand.value);
		else
			put_wide(e, spare, 0, operand.value, (uint64_t)operand.value >> 32);
		return spare;
	}
}

static void fetch_into(struct emitter *e, struct operand operand, uint8_t to)
{
	int64_t offset;
	move(e, to, base_of(e, operand, to, &offset));
	if (offset)
		put(e, BPF_ALU64 | BPF_ADD, to, 0, 0, offset);
}

static bool is_in(const struct emitter *e, struct operand operand, uint8_t number)
{
	return operand.kind == OPERAND_TEMPORARY && e->homes[operand.id].kind == HOME_REGISTER &&
	       e->homes[operand.id].number == number;
}

/* A register that holds the operand, and must not be changed unless it is `spare`. */
static uint8_t fetch(struct emitter *e, struct operand operand, uint8_t spare)
{
	if (operand.kind == OPERAND_TEMPORARY && !operand.value && e->homes[operand.id].kind == HOME_REGISTER)
		return e->homes[operand.id].number;
	fetch_into(e, operand, spare);
	return spare;
}

/* Where to work out a step's result. */
static uint8_t workplace(const struct emitter *e, const struct step *step)
{
	const struct home *home = &e->homes[step->result];
	return home->kind == HOME_REGISTER && !is_in(e, step->in[1], home->number) ? home->number : SCRATCH;
}

static void keep(struct emitter *e, const struct step *step, uint8_t from)
{
	const struct home *home = &e->homes[step->result];
	if (home->kind == HOME_REGISTER)
		move(e, home->number, from);
	else if (home->kind == HOME_STACK)
		put(e, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, from, word_offset(home), 0);
}

/* An operation or a jump, whose second operand may be part of the instruction. */
static void put_with(struct emitter *e, uint8_t code, uint8_t first, struct operand second, int16_t offset)
{
	if (is_immediate(second))
		put(e, code | BPF_K, first, 0, offset, second.value);
	else
		put(e, code | BPF_X, first, fetch(e, second, SECOND), offset, 0);
}

static void emit_calculation(struct emitter *e, const struct step *step)
{
	uint8_t result = workplace(e, step);
	fetch_into(e, step->in[0], result);
	if (step->kind == STEP_COMPUTE) {
		put_with(e, BPF_ALU64 | step->code, result, step->in[1], 0);
	} else if (step->kind == STEP_LIMIT) {
		put_with(e, BPF_JMP | BPF_JLE, result, step->in[1], 1);
		fetch_into(e, step->in[1], result);
	} else if (step->kind == STEP_SWAP) {
		put(e, BPF_ALU | BPF_END | BPF_TO_BE, result, 0, 0, 8 * (int64_t)step->code);
	} else if (step->kind == STEP_FORGET) {
		put(e, BPF_ALU | BPF_END | BPF_TO_LE, result, 0, 0, 64);
	}
	keep(e, step, result);
}

static void emit_access(struct emitter *e, const struct step *step)
{
	static const uint8_t sizes[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [WORD] = BPF_DW };
	int64_t offset;
	uint8_t base = base_of(e, step->in[0], FIRST, &offset);
	if (step->kind == STEP_LOAD) {
		put(e, BPF_LDX | BPF_MEM | sizes[step->code], workplace(e, step), base, offset, 0);
		keep(e, step, workplace(e, step));
	} else if (step->kind == STEP_ATOMIC) {
		fetch_into(e, step->in[1], SECOND);
		put(e, BPF_STX | BPF_ATOMIC | BPF_DW, base, SECOND, offset, step->code);
		keep(e, step, SECOND);
	} else if (is_immediate(step->in[1])) {
		put(e, BPF_ST | BPF_MEM | sizes[step->code], base, 0, offset, step->in[1].value);
	} else {
		put(e, BPF_STX | BPF_MEM | sizes[step->code], base, fetch(e, step->in[1], SECOND), offset, 0);
	}
}

static void emit_call(struct emitter *e, const struct step *step)
{
	if (step->in[1].kind == OPERAND_FUNCTION) {
		put(e, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, CONTEXT_REGISTER, -CLOSURE_BYTES, 0);
		put(e, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, FRAME_REGISTER, WORD - CLOSURE_BYTES, 0);
	}
	for (int i = 0; i < STEP_INPUTS && step->in[i].kind; i++)
		fetch_into(e, step->in[i], BPF_REG_1 + i);
	if (step->kind == STEP_ROUTINE)
		refer(e, &e->routines[step->code]);
	put(e, BPF_JMP | BPF_CALL, 0, step->kind == STEP_ROUTINE ? BPF_PSEUDO_CALL : 0, 0, step->code);
	keep(e, step, BPF_REG_0);
}

static void emit_step(struct emitter *e, const struct step *step)
{
	e->where = step->where;
	switch (step->kind) {
	case STEP_LABEL:
		e->labels[step->label] = e->out->instructions.count;
		return;
	case STEP_JUMP:
		refer(e, &e->labels[step->label]);
		return put(e, BPF_JMP | BPF_JA, 0, 0, 0, 0);
	case STEP_BRANCH:
		put_with(e, BPF_JMP | step->code, fetch(e, step->in[0], FIRST), step->in[1], 0);
		VEC_PUSH(&e->references, { e->out->instructions.count - 1, &e->labels[step->label] });
		return;
	case STEP_RETURN:
		fetch_into(e, step->in[0], BPF_REG_0);
		return put(e, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	case STEP_PARAMETER:
		return keep(e, step, step->code);
	case STEP_SET_FRAME:
		return fetch_into(e, step->in[0], FRAME_REGISTER);
	case STEP_LOAD:
	case STEP_STORE:
	case STEP_ATOMIC:
		return emit_access(e, step);
	case STEP_HELPER:
	case STEP_ROUTINE:
		return emit_call(e, step);
	default:
		return emit_calculation(e, step);
	}
}

static void emit_function(struct emitter *e, const struct ir_function *function)
{
	const struct ir_program *program = e->program;
	uint32_t words = homes_assign(function, program->frame_in_map, e->homes);
	e->functions[function - program->functions.items] = e->out->instructions.count;
	VEC_PUSH(&e->out->functions, { e->out->instructions.count, e->linkage->function_type });
	if (function->closure_parameter) {
		put(e, BPF_LDX | BPF_MEM | BPF_DW, CONTEXT_REGISTER, function->closure_parameter, 0, 0);
		put(e, BPF_LDX | BPF_MEM | BPF_DW, FRAME_REGISTER, function->closure_parameter, WORD, 0);
	} else {
		e->frame_offset = -(int32_t)(CLOSURE_BYTES + words * WORD + program->frame_bytes);
		move(e, CONTEXT_REGISTER, BPF_REG_1);
	}
	VEC_EACH(step, &function->steps)
		emit_step(e, step);
}

static void append_routine(struct emitter *e, enum routine routine)
{
	const struct routine_code *code = &e->linkage->routines[routine];
	e->routines[routine] = e->out->instructions.count;
	VEC_EACH(function, &code->functions)
		VEC_PUSH(&e->out->functions,
			 { e->routines[routine] + function->insn_off, function->type_id });
	VEC_EACH(instruction, &code->instructions)
		VEC_PUSH(&e->out->instructions, *instruction);
}

void emit_program(const struct ir_program *program, const struct linkage *linkage, struct code *out)
{
	SCOPED(memory_drop) struct home *homes = xcalloc(program->temporaries + 1, sizeof *homes);
	SCOPED(memory_drop)
	size_t *places = xcalloc(program->labels + program->functions.count, sizeof *places);
	struct emitter e = { program, linkage, out, homes, places, .functions = places + program->labels };
	code_free(out);
	VEC_EACH(function, &program->functions)
		if (function->steps.count)
			emit_function(&e, function);
	for (enum routine routine = 0; routine < ROUTINES; routine++)
		if (program->routines[routine])
			append_routine(&e, routine);
	VEC_EACH(reference, &e.references) {
		struct bpf_insn *instruction = &out->instructions.items[reference->at];
		int64_t distance = (int64_t)(*reference->target - reference->at) - 1;
		if (BPF_CLASS(instruction->code) == BPF_JMP && BPF_OP(instruction->code) != BPF_CALL)
			instruction->off = (int16_t)distance;
		else
			instruction->imm = (int32_t)distance;
	}
	VEC_FREE(&e.references);
}

void code_free(struct code *code)
{
	VEC_FREE(&code->instructions);
	VEC_FREE(&code->origins);
	VEC_FREE(&code->functions);
}
