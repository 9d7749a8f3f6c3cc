/* Statements, loops, and the beginning and end of a probe. */
#include "lang/ir/lowering.h"

enum {
	LOOPS_MAX = 150, /* The kernel allows 256 functions, and the routines have their own. */
	STACK_FRAME_BYTES_MAX = 384,
};

static void lower_statement(struct lowering *l, const struct expr *expr);

struct operand variable_place(const struct lowering *l, const struct variable *variable)
{
	return (struct operand){ OPERAND_FRAME, .value = l->variables[variable->number] };
}

struct loop loop_begin(struct lowering *l, bool over_map)
{
	struct loop loop = { l->function, .function = l->out->functions.count };
	if (loop.function > LOOPS_MAX)
		unit_fail(l->context->unit, l->where, "one probe may have %d loops and reads of counts",
			  LOOPS_MAX);
	VEC_PUSH(&l->out->functions, { .closure_parameter = over_map ? 4 : 2 });
	l->function = loop.function;
	l->needs_map = true;
	loop.subject = result_of(l, (struct step){ STEP_PARAMETER, .code = over_map ? 2 : 1 });

	uint32_t within = ir_new_label(l);
	struct operand turns = ir_load(l, IN_FRAME_HEAD(turns), WORD);
	ir_branch(l, turns, BPF_JLT, number(LOOP_TURNS_MAX), within);
	count_trouble(l, TROUBLE_LOOP_CUT, NULL);
	ir_leave(l, 1);
	ir_label(l, within);
	ir_store(l, IN_FRAME_HEAD(turns), plus(turns, 1));
	return loop;
}

void loop_end(struct lowering *l, struct loop loop, struct operand range)
{
	ir_leave(l, 0);
	l->function = loop.outer;
	add_step(l, (struct step){ STEP_HELPER,
				   range.kind == OPERAND_MAP ? BPF_FUNC_for_each_map_elem : BPF_FUNC_loop,
				   .in = { range,
					   { OPERAND_FUNCTION, .id = loop.function },
					   { .kind = OPERAND_CLOSURE },
					   number(0) } });
}

static void lower_return(struct lowering *l)
{
	if (!l->function)
		return ir_jump(l, l->end);
	ir_store(l, IN_FRAME_HEAD(leaving), number(1));
	ir_leave(l, 1);
}

static void lower_loop(struct lowering *l, const struct expr *expr)
{
	uint32_t turn = ir_new_label(l), after = ir_new_label(l);
	struct loop loop = loop_begin(l, expr->kind == EXPR_EACH);
	if (expr->kind == EXPR_EACH) {
		copy_memory(l, variable_place(l, expr->variable), loop.subject, type_room(expr->map->key));
	} else {
		lower_branch(l, expr->a, true, turn);
		ir_leave(l, 1);
		ir_label(l, turn);
	}
	lower_statement(l, expr->b);
	loop_end(l, loop,
		 expr->kind == EXPR_EACH ? map_operand(l, FIXED_MAPS + expr->map->number)
					 : number(LOOP_TURNS_MAX + 1));
	ir_branch(l, ir_load(l, IN_FRAME_HEAD(leaving), WORD), BPF_JEQ, number(0), after);
	lower_return(l);
	ir_label(l, after);
}

static void lower_if(struct lowering *l, const struct expr *expr)
{
	uint32_t otherwise = ir_new_label(l), end = ir_new_label(l), mark = l->frame_used;
	lower_branch(l, expr->a, false, otherwise);
	l->frame_used = mark;
	lower_statement(l, expr->b);
	if (expr->c)
		ir_jump(l, end);
	ir_label(l, otherwise);
	if (expr->c)
		lower_statement(l, expr->c);
	ir_label(l, end);
}

/* Waking the reader costs several times as much as a record, so it says when it wants that, unless the action
 * cannot wait. The last eighth of the ring is kept for the actions on maps. */
static void send(struct lowering *l, struct operand record, struct operand size, enum action_kind kind)
{
	uint32_t dropped = ir_new_label(l), output = ir_new_label(l), end = ir_new_label(l);
	struct operand ring = map_operand(l, MAP_RING), flags = new_temporary(l);
	if (kind < ACTION_PRINT) {
		struct operand used = CALL(l, ringbuf_query, ring, number(BPF_RB_AVAIL_DATA));
		ir_branch(l, used, BPF_JGT, number((int64_t)l->context->ring_bytes / 8 * 7), dropped);
		ir_set(l, flags, number(BPF_RB_NO_WAKEUP));
		if (kind != ACTION_CAT && kind != ACTION_SYSTEM)
			ir_branch(l, used, BPF_JLT, ir_load(l, IN_GLOBALS(wake_from), WORD), output);
		ir_store(l, IN_GLOBALS(wake_from), number(-1));
	}
	ir_set(l, flags, number(BPF_RB_FORCE_WAKEUP));
	ir_label(l, output);
	ir_branch(l, CALL(l, ringbuf_output, ring, record, size, flags), BPF_JEQ, number(0), end);
	ir_label(l, dropped);
	count_trouble(l, TROUBLE_DROPPED, NULL);
	ir_label(l, end);
}

static void lower_send(struct lowering *l, const struct expr *expr)
{
	const struct type *arguments = expr->a->type;
	struct operand record = ir_reserve(l, WORD + arguments->size), size = number(WORD + arguments->size);
	ir_store(l, record, number(expr->action->number));
	lower_into(l, expr->a, plus(record, WORD));
	if (expr->action->kind == ACTION_JOIN) {
		struct operand used = ir_load(l, plus(record, WORD + offsetof(struct list_head, size)), WORD);
		size = ir_limit(l, plus(used, WORD + sizeof(struct list_head)), size.value);
	}
	send(l, record, size, expr->action->kind);
}

static void lower_exit(struct lowering *l, const struct expr *expr)
{
	struct operand record = ir_reserve(l, WORD);
	ir_store(l, IN_GLOBALS(exit_code), lower_word(l, expr->a));
	ir_store(l, IN_GLOBALS(running), number(0));
	ir_store(l, IN_GLOBALS(exited), number(1));
	ir_store(l, record, number(NO_ACTION));
	CALL(l, ringbuf_output, map_operand(l, MAP_RING), record, number(WORD), number(BPF_RB_FORCE_WAKEUP));
	lower_return(l);
}

/* The new value may be made from the old one. */
static void lower_assign(struct lowering *l, const struct expr *expr)
{
	struct operand place = variable_place(l, expr->variable);
	enum expr_kind kind = expr->a->kind;
	if (type_is_word(expr->a->type) || kind == EXPR_COMM || kind == EXPR_LOOKUP)
		lower_into(l, expr->a, place);
	else
		copy_memory(l, place, lower_place(l, expr->a), type_room(expr->a->type));
}

const struct expr *lower_all_but_last(struct lowering *l, const struct expr *sequence)
{
	for (size_t i = 0; i + 1 < sequence->number; i++)
		lower_statement(l, sequence->items[i]);
	return sequence->items[sequence->number - 1];
}

static void perform(struct lowering *l, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_SEQUENCE:
		if (expr->number)
			lower_statement(l, lower_all_but_last(l, expr));
		return;
	case EXPR_CHOICE:
		return lower_if(l, expr);
	case EXPR_ASSIGN:
		return lower_assign(l, expr);
	case EXPR_STORE:
		return lower_store(l, expr);
	case EXPR_GATHER:
		return lower_gather(l, expr);
	case EXPR_SEND:
		return lower_send(l, expr);
	case EXPR_EXIT:
		return lower_exit(l, expr);
	case EXPR_WHILE:
	case EXPR_EACH:
		return lower_loop(l, expr);
	case EXPR_BREAK:
	case EXPR_CONTINUE:
		return ir_leave(l, expr->kind == EXPR_BREAK);
	case EXPR_RETURN:
		return lower_return(l);
	default:
		if (type_is_word(expr->type) || expr->kind == EXPR_HELPER)
			lower_word(l, expr);
		else if (expr->kind == EXPR_FETCH)
			lower_word(l, expr->a);
		else
			lower_place(l, expr);
	}
}

static void lower_statement(struct lowering *l, const struct expr *expr)
{
	struct where outer = l->where;
	uint32_t mark = l->frame_used;
	l->where = expr->where;
	perform(l, expr);
	l->frame_used = mark;
	l->where = outer;
}

/* A tracepoint's program that returned 0 would hide the event from perf and every other tracer. */
static void leave_probe(struct lowering *l)
{
	ir_leave(l, l->source->hooks->kind == HOOK_TRACEPOINT);
}

static void take_frame(struct lowering *l)
{
	uint32_t taken = ir_new_label(l);
	struct operand frame = new_temporary(l), key = { .kind = OPERAND_CLOSURE };
	for (int index = 0; index < FRAMES_PER_CPU; index++) {
		uint32_t next = ir_new_label(l);
		add_step(l, (struct step){ STEP_STORE, WORD, .in = { key, number(index) } });
		ir_set(l, frame, CALL(l, map_lookup_elem, map_operand(l, MAP_FRAMES), key));
		ir_branch(l, frame, BPF_JEQ, number(0), next);
		ir_branch(l, result_of(l, (struct step){ STEP_ATOMIC, BPF_XCHG, .in = { frame, number(1) } }),
			  BPF_JEQ, number(0), taken);
		ir_label(l, next);
	}
	count_trouble(l, TROUBLE_NO_MEMORY, NULL);
	leave_probe(l);
	ir_label(l, taken);
	add_step(l, (struct step){ STEP_SET_FRAME, .in = { frame } });
	ir_reserve(l, sizeof(struct frame_head));
	ir_store(l, IN_FRAME_HEAD(turns), number(0));
	ir_store(l, IN_FRAME_HEAD(leaving), number(0));
}

static void lower_probe(struct lowering *l)
{
	VEC_PUSH(&l->out->functions, { 0 });
	l->end = ir_new_label(l);
	if (l->source->hooks->kind > HOOK_END) {
		uint32_t running = ir_new_label(l);
		ir_branch(l, ir_load(l, IN_GLOBALS(running), WORD), BPF_JNE, number(0), running);
		leave_probe(l);
		ir_label(l, running);
	}
	if (l->out->frame_in_map)
		take_frame(l);
	uint32_t first = l->frame_used;
	VEC_EACH(variable, &l->source->variables)
		l->variables[(*variable)->number] =
			ir_reserve(l, MAX(type_room((*variable)->type), WORD)).value;
	zero_memory(l, (struct operand){ OPERAND_FRAME, .value = first }, l->frame_used - first);
	lower_statement(l, l->source->body);
	ir_label(l, l->end);
	if (l->out->frame_in_map)
		ir_store(l, IN_FRAME_HEAD(taken), number(0));
	leave_probe(l);
}

void lower_program(struct lowering_context *context, const struct program *program, bool roomy,
		   struct ir_program *out)
{
	SCOPED(memory_drop) uint32_t *variables = xcalloc(program->variables.count + 1, sizeof *variables);
	struct lowering l = { context,
			      program,
			      out,
			      .where = program->hooks->where,
			      .variables = variables,
			      .maps_used = MAP_OF(uint32_t, bool) };
	ir_program_free(out);
	*out = (struct ir_program){ .frame_in_map = roomy };
	lower_probe(&l);
	map_free(&l.maps_used);
	if (l.steps > 2 * (size_t)PROGRAM_STEPS_MAX)
		unit_fail(context->unit, l.where, "this probe makes more than %d instructions",
			  PROGRAM_STEPS_MAX);
	if (context->unit->failures)
		return;
	if (!roomy && (l.needs_map || out->frame_bytes > STACK_FRAME_BYTES_MAX))
		lower_program(context, program, true, out);
	else
		ir_prune(out);
}
