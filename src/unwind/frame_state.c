#include "unwind/frame_state.h"

#include <dwarf.h>

#include "unwind/rows.h"

enum {
	SAVED_SP_IN_UCONTEXT = 160
};

/* Consumes `text` if the cursor is at it. */
#define ACCEPT(c, ...) accept_bytes(c, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static bool accept_bytes(struct cursor *c, const uint8_t *text, size_t size)
{
	if (cursor_left(c) < size || memcmp(c->bytes.data + c->at, text, size) != 0)
		return false;
	cursor_bytes(c, size);
	return true;
}

static bool fully_read(const struct cursor *c)
{
	return !c->failed && !cursor_left(c);
}

struct place place_of_expression(struct bytes expression)
{
	struct cursor c = cursor_over(expression);
	bool from_bp = ACCEPT(&c, DW_OP_breg6);
	int64_t offset = cursor_sleb(&c);
	return (struct place){ from_bp && fully_read(&c) ? PLACE_AT_BP : PLACE_OTHER, offset };
}

static struct unwind_rule register_rule(uint64_t base, int64_t offset)
{
	if (base >= UNWIND_REGS || offset != (int32_t)offset)
		return RULE_OF_KIND(RULE_UNSUPPORTED);
	return (struct unwind_rule){ .kind = RULE_REGISTER, .base = base, .offset = (int32_t)offset };
}

/* Knows the few shapes that compilers, linkers and assembly authors write. Each starts with a register. */
static struct unwind_rule expression_rule(struct bytes expression)
{
	struct cursor c = cursor_over(expression);
	uint8_t base = cursor_u8(&c) - DW_OP_breg0;
	struct unwind_rule rule = register_rule(base, cursor_sleb(&c));
	uint64_t extra = 0;
	if (rule.kind == RULE_UNSUPPORTED)
		return rule;

	if (ACCEPT(&c, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and)) {
		rule.kind = RULE_PLT;
		extra = cursor_u8(&c) - DW_OP_lit0;
		if (extra > 15 || !ACCEPT(&c, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus))
			return RULE_OF_KIND(RULE_UNSUPPORTED);
	} else if (ACCEPT(&c, DW_OP_deref)) {
		rule.kind = RULE_INDIRECT;
		extra = ACCEPT(&c, DW_OP_plus_uconst) ? cursor_uleb(&c) : 0;
	} else if (base == UNWIND_SP && cursor_left(&c)) {
		rule.kind = RULE_INDEXED;
		rule.base = cursor_u8(&c) - DW_OP_breg0;
		if (rule.base >= UNWIND_REGS ||
		    !ACCEPT(&c, 0, DW_OP_lit8, DW_OP_mul, DW_OP_plus, DW_OP_deref, DW_OP_plus_uconst))
			return RULE_OF_KIND(RULE_UNSUPPORTED);
		extra = cursor_uleb(&c);
	}
	rule.extra = extra;
	return fully_read(&c) && extra == rule.extra ? rule : RULE_OF_KIND(RULE_UNSUPPORTED);
}

static bool is_at(struct place place, unsigned kind, int64_t value)
{
	return place.kind == kind && place.value == value;
}

static bool describe_return(struct unwind_rule *rule, struct place place)
{
	if (place.kind != PLACE_REGISTER)
		return is_at(place, PLACE_AT_CFA, -8);
	if (rule->kind != RULE_REGISTER || (uint64_t)place.value >= UNWIND_REGS)
		return false;
	rule->kind = RULE_LINK_REGISTER;
	rule->extra = place.value;
	return true;
}

/* As `bp_at` and `bx_at` hold it, where slots count from `origin`. */
static int16_t slot_of(struct place place, unsigned origin, int64_t number)
{
	if (place.kind == PLACE_UNCHANGED || is_at(place, PLACE_REGISTER, number))
		return 0;
	bool fits = place.kind == origin && place.value && place.value == (int16_t)place.value &&
		    place.value % 8 == 0;
	return (int16_t)(fits ? place.value : SAVED_ELSEWHERE);
}

static void describe_saved(struct unwind_rule *rule, struct place bp, struct place bx)
{
	if (!is_at(bp, PLACE_AT_BP, 0)) {
		rule->bp_at = slot_of(bp, PLACE_AT_CFA, UNWIND_BP);
		rule->bx_at = slot_of(bx, PLACE_AT_CFA, UNWIND_BX);
	} else {
		rule->bp_at = SAVED_AT_BP;
		rule->bx_at = slot_of(bx, PLACE_AT_BP, UNWIND_BX);
	}
}

struct unwind_rule frame_state_rule(const struct frame_state *state, bool signal_frame)
{
	const struct place *places = state->places;
	if (places[COLUMN_RETURN].kind == PLACE_UNDEFINED)
		return RULE_OF_KIND(RULE_OUTERMOST);

	struct unwind_rule rule = state->cfa_expression.size
					  ? expression_rule(state->cfa_expression)
					  : register_rule(state->cfa_register, state->cfa_offset);
	if (signal_frame && rule.kind == RULE_INDIRECT && rule.base == UNWIND_SP &&
	    rule.offset == SAVED_SP_IN_UCONTEXT)
		return RULE_OF_KIND(RULE_SIGNAL);

	bool sp_is_cfa =
		places[COLUMN_SP].kind == PLACE_UNCHANGED || is_at(places[COLUMN_SP], PLACE_CFA_PLUS, 0);
	if (rule.kind == RULE_UNSUPPORTED || !sp_is_cfa || !describe_return(&rule, places[COLUMN_RETURN]))
		return RULE_OF_KIND(RULE_UNSUPPORTED);
	describe_saved(&rule, places[COLUMN_BP], places[COLUMN_BX]);
	return rule;
}
