/* Strings and bytes from the kernel's or a process's memory. The helpers tell the two apart by the address.
 */
#include "lang/ir/lowering.h"

enum {
	LIST_ITEM_BYTES = 2048
};

static void count_failure(struct lowering *l, struct operand result, struct operand address, uint32_t end)
{
	uint32_t read = ir_new_label(l);
	ir_branch(l, result, BPF_JSGE, number(0), read);
	ir_branch(l, address, BPF_JEQ, number(0), end);
	count_trouble(l, TROUBLE_UNREADABLE, NULL);
	ir_jump(l, end);
	ir_label(l, read);
}

/* A string that fills its room was cut, unless its NUL came just there. */
static void count_cut(struct lowering *l, struct operand length, struct operand address, uint32_t size,
		      uint32_t end)
{
	struct operand next = ir_reserve(l, WORD);
	ir_branch(l, length, BPF_JNE, number(size), end);
	CALL(l, probe_read, next, number(1), ir_compute(l, address, BPF_ADD, number(size - 1)));
	ir_branch(l, ir_load(l, next, 1), BPF_JEQ, number(0), end);
	count_trouble(l, TROUBLE_STRING_CUT, NULL);
}

void lower_string(struct lowering *l, const struct expr *expr, struct operand to)
{
	uint32_t room = expr->type->size, end = ir_new_label(l);
	struct waiting waiting = wait_with(l, lower_word(l, expr->a));
	struct operand length = ir_limit(l, expr->b ? lower_word(l, expr->b) : number(room), room - 1);
	struct operand address = ir_resume(l, waiting);
	zero_memory(l, to, type_room(expr->type));
	struct operand result = CALL(l, probe_read_str, to, plus(length, 1), address);
	if (expr->number)
		count_failure(l, result, address, end);
	if (expr->number && (!expr->b || expr->b->kind != EXPR_NUMBER))
		count_cut(l, result, address, room, end);
	ir_label(l, end);
}

void lower_buffer(struct lowering *l, const struct expr *expr, struct operand to)
{
	uint32_t end = ir_new_label(l), whole = ir_new_label(l), room = expr->type->size - WORD;
	struct waiting waiting = wait_with(l, lower_word(l, expr->a));
	struct operand wanted = lower_word(l, expr->b), address = ir_resume(l, waiting);
	zero_memory(l, to, type_room(expr->type));
	ir_branch(l, wanted, BPF_JSLE, number(0), end);
	ir_branch(l, wanted, BPF_JSLE, number(room), whole);
	count_trouble(l, TROUBLE_STRING_CUT, NULL);
	ir_label(l, whole);
	struct operand length = ir_limit(l, wanted, room);
	ir_store(l, to, length);
	count_failure(l, CALL(l, probe_read, plus(to, WORD), length, address), address, end);
	ir_label(l, end);
}

/* One turn for each string, until the NULL or until the room is used up. */
void lower_list(struct lowering *l, const struct expr *expr, struct operand to)
{
	const int64_t last_start = expr->type->size - (int64_t)sizeof(struct list_head) - LIST_ITEM_BYTES;
	struct operand array = ir_reserve(l, WORD), item = ir_reserve(l, WORD);
	struct operand used = plus(to, offsetof(struct list_head, size)),
		       cut = plus(to, offsetof(struct list_head, cut));
	ir_store(l, array, lower_word(l, expr->a));
	zero_memory(l, to, sizeof(struct list_head));

	struct loop loop = loop_begin(l, false);
	uint32_t end = ir_new_label(l), full = ir_new_label(l);
	struct operand offset = ir_compute(l, loop.subject, BPF_MUL, number(WORD));
	struct operand slot = ir_compute(l, ir_load(l, array, WORD), BPF_ADD, offset);
	count_failure(l, CALL(l, probe_read, item, number(WORD), slot), slot, end);
	struct operand address = ir_load(l, item, WORD), size = ir_load(l, used, WORD);
	ir_branch(l, address, BPF_JEQ, number(0), end);
	ir_branch(l, size, BPF_JGT, number(last_start), full);
	struct operand start =
		ir_compute(l, plus(to, sizeof(struct list_head)), BPF_ADD, ir_limit(l, size, last_start));
	struct operand length = CALL(l, probe_read_str, start, number(LIST_ITEM_BYTES), address);
	count_failure(l, length, address, full);
	add_atomically(l, used, length);
	ir_branch(l, length, BPF_JEQ, number(LIST_ITEM_BYTES), full);
	ir_leave(l, 0);
	ir_label(l, full);
	ir_store(l, cut, number(1));
	ir_label(l, end);
	ir_leave(l, 1);
	loop_end(l, loop, number(expr->type->size));
}

/* A hook's cookie is its number, and the map has its name and then its function's. */
void lower_hook_name(struct lowering *l, const struct expr *expr, struct operand to)
{
	uint32_t end = ir_new_label(l);
	struct operand key = ir_reserve(l, WORD),
		       cookie = CALL(l, get_attach_cookie, (struct operand){ .kind = OPERAND_CONTEXT });
	ir_store(l, key, plus(ir_compute(l, cookie, BPF_LSH, number(1)), (int64_t)expr->number));
	zero_memory(l, to, type_room(expr->type));
	struct operand name = CALL(l, map_lookup_elem, map_operand(l, MAP_HOOK_NAMES), key);
	ir_branch(l, name, BPF_JEQ, number(0), end);
	copy_memory(l, to, name, type_room(expr->type));
	ir_label(l, end);
}
