#include "unwind/program.h"

#include <dwarf.h>

#include "unwind/frame_state.h"

enum {
	REMEMBERED_MAX = 32,
	/* Three instructions keep an operand in the low bits of their opcode. */
	PACKED_OPERAND = 0x3f,
};

struct machine {
	const struct image *image;
	const struct cie *cie;
	struct rows *rows;
	uint32_t at, end; /* File offsets. */
	struct frame_state state, initial;
	struct frame_state *remembered;
	size_t depth;
};

static enum column column_of(const struct machine *m, uint64_t number)
{
	if (number == m->cie->return_column)
		return COLUMN_RETURN;
	switch (number) {
	case UNWIND_SP:
		return COLUMN_SP;
	case UNWIND_BP:
		return COLUMN_BP;
	case UNWIND_BX:
		return COLUMN_BX;
	default:
		return COLUMN_IGNORED;
	}
}

/* Ends the current row. */
static void advance(struct machine *m, uint64_t distance)
{
	if (!distance || m->at == m->end)
		return;
	rows_set(m->rows, m->at, frame_state_rule(&m->state, m->cie->signal_frame));
	m->at += MIN(distance, m->end - m->at);
}

static bool advance_to(struct machine *m, struct link_addr address)
{
	struct file_off off;
	if (!image_file_off(m->image, address, &off) || off.value < m->at)
		return false;
	advance(m, off.value - m->at);
	return true;
}

/* In unsigned arithmetic, as damaged input may overflow. */
static int64_t scaled(const struct machine *m, uint64_t factored)
{
	return (int64_t)(factored * (uint64_t)m->cie->data_factor);
}

static struct bytes read_block(struct cursor *c)
{
	return cursor_bytes(c, cursor_uleb(c));
}

/* For the instructions whose first operand, `number`, is a register. False if `opcode` is not one. */
static bool set_place(struct machine *m, uint8_t opcode, uint64_t number, struct cursor *c)
{
	enum column column = column_of(m, number);
	struct place *place = &m->state.places[column];
	switch (opcode) {
	case DW_CFA_offset_extended:
		*place = (struct place){ PLACE_AT_CFA, scaled(m, cursor_uleb(c)) };
		return true;
	case DW_CFA_offset_extended_sf:
		*place = (struct place){ PLACE_AT_CFA, scaled(m, cursor_sleb(c)) };
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		*place = (struct place){ PLACE_AT_CFA, scaled(m, -cursor_uleb(c)) };
		return true;
	case DW_CFA_val_offset:
		*place = (struct place){ PLACE_CFA_PLUS, scaled(m, cursor_uleb(c)) };
		return true;
	case DW_CFA_val_offset_sf:
		*place = (struct place){ PLACE_CFA_PLUS, scaled(m, cursor_sleb(c)) };
		return true;
	case DW_CFA_restore_extended:
		*place = m->initial.places[column];
		return true;
	case DW_CFA_undefined:
		*place = (struct place){ .kind = PLACE_UNDEFINED };
		return true;
	case DW_CFA_same_value:
		*place = (struct place){ .kind = PLACE_UNCHANGED };
		return true;
	case DW_CFA_register:
		*place = (struct place){ PLACE_REGISTER, (int64_t)cursor_uleb(c) };
		return true;
	case DW_CFA_expression:
		*place = place_of_expression(read_block(c));
		return true;
	case DW_CFA_val_expression:
		read_block(c);
		*place = (struct place){ .kind = PLACE_OTHER };
		return true;
	default:
		return false;
	}
}

static void set_cfa_register(struct machine *m, uint64_t number)
{
	m->state.cfa_register = number;
	m->state.cfa_expression.size = 0;
}

/* False if `opcode` does not define the CFA. */
static bool set_cfa(struct machine *m, uint8_t opcode, struct cursor *c)
{
	switch (opcode) {
	case DW_CFA_def_cfa:
		set_cfa_register(m, cursor_uleb(c));
		m->state.cfa_offset = (int64_t)cursor_uleb(c);
		return true;
	case DW_CFA_def_cfa_sf:
		set_cfa_register(m, cursor_uleb(c));
		m->state.cfa_offset = scaled(m, cursor_sleb(c));
		return true;
	case DW_CFA_def_cfa_register:
		set_cfa_register(m, cursor_uleb(c));
		return true;
	case DW_CFA_def_cfa_offset:
		m->state.cfa_offset = (int64_t)cursor_uleb(c);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		m->state.cfa_offset = scaled(m, cursor_sleb(c));
		return true;
	case DW_CFA_def_cfa_expression:
		m->state.cfa_expression = read_block(c);
		return m->state.cfa_expression.size > 0;
	default:
		return false;
	}
}

static bool remember_state(struct machine *m)
{
	if (m->depth == REMEMBERED_MAX)
		return false;
	m->remembered[m->depth++] = m->state;
	return true;
}

static bool restore_state(struct machine *m)
{
	if (!m->depth)
		return false;
	m->state = m->remembered[--m->depth];
	return true;
}

static bool execute(struct machine *m, struct cursor *c)
{
	uint8_t opcode = cursor_u8(c), operand = opcode & PACKED_OPERAND;
	switch (opcode > PACKED_OPERAND ? opcode - operand : opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(c);
		return true;
	case DW_CFA_advance_loc:
		advance(m, operand * m->cie->code_factor);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(m, cursor_uint(c, 1U << (opcode - DW_CFA_advance_loc1)) * m->cie->code_factor);
		return true;
	case DW_CFA_set_loc:
		return advance_to(m, cie_read_address(m->cie, c));
	case DW_CFA_offset:
		return set_place(m, DW_CFA_offset_extended, operand, c);
	case DW_CFA_restore:
		return set_place(m, DW_CFA_restore_extended, operand, c);
	case DW_CFA_remember_state:
		return remember_state(m);
	case DW_CFA_restore_state:
		return restore_state(m);
	default:
		return set_cfa(m, opcode, c) || set_place(m, opcode, cursor_uleb(c), c);
	}
}

static bool execute_all(struct machine *m, struct bytes program)
{
	struct cursor c = cursor_over(program);
	while (cursor_left(&c))
		if (!execute(m, &c))
			return false;
	return !c.failed;
}

void frame_program_run(const struct image *image, const struct cie *cie, const struct fde *fde,
		       struct rows *rows)
{
	struct frame_state remembered[REMEMBERED_MAX];
	struct machine m = {
		.image = image,
		.cie = cie,
		.rows = rows,
		.at = fde->start,
		.end = fde->end,
		.state.cfa_register = UNWIND_REGS,
		.remembered = remembered,
	};
	bool sound = execute_all(&m, cie->program);
	m.initial = m.state;
	if (sound && execute_all(&m, (struct bytes){ fde->program, fde->program_size }))
		advance(&m, m.end - m.at);
	else
		rows_set(rows, m.at, RULE_OF_KIND(RULE_FRAME_POINTER));
}
