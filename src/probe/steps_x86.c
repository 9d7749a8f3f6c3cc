/* The registers and the calling convention of x86-64. */
#include <dwarf.h>

#include "probe/registers.h"
#include "probe/steps.h"
#include "sym/dwarf_name.h"
#include "unwind/table.h"

enum {
	WORD = sizeof(uint64_t),
	TWO_WORDS = 2 * WORD,
	INTEGER_REGISTERS = 6,
	FLOAT_REGISTERS = 8,
};

bool steps_named_register(struct fetching *f, const char *name)
{
	steps_add(f, FETCH_REGISTER, register_named(name));
	return register_named(name) != NO_REGISTER;
}

bool steps_register(struct fetching *f, uint64_t number)
{
	static const char *const names[] = { "ax", "dx", "cx",  "bx",  "si",  "di",  "bp",  "sp",
					     "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" };
	return number < COUNT_OF(names) && steps_named_register(f, names[number]);
}

void steps_stack_pointer(struct fetching *f)
{
	steps_register(f, UNWIND_SP);
}

/* The kernel has .debug_frame and no .eh_frame. */
static bool frame_from_dwarf(struct fetching *f)
{
	Dwarf_CFI *table = f->subject->dwarf.dwarf ? dwarf_getcfi(f->subject->dwarf.dwarf) : NULL;
	SCOPED(memory_drop) Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_cfi_addrframe(table, f->place->address, &frame) != 0 ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
	    !steps_register(f, ops->number))
		return false;
	steps_offset(f, ops->number2);
	return true;
}

bool steps_frame_address(struct fetching *f)
{
	struct subject *subject = f->subject;
	struct file_off off;
	struct unwind_rule rule = { .kind = RULE_REGISTER, .base = UNWIND_SP, .offset = WORD };
	if (f->place->kind != PLACE_ENTRY) {
		if (subject_is_kernel(subject) ||
		    !image_file_off(subject->image, (struct link_addr){ f->place->address }, &off))
			return frame_from_dwarf(f);
		if (!subject->frames)
			subject->frames = unwind_table_load(subject->image);
		rule = unwind_table_find(subject->frames, off);
	}
	if (rule.kind != RULE_REGISTER && rule.kind != RULE_INDIRECT)
		return frame_from_dwarf(f);
	steps_register(f, rule.base);
	steps_offset(f, rule.offset);
	if (rule.kind == RULE_INDIRECT) {
		steps_load(f, WORD);
		steps_offset(f, rule.extra);
	}
	return true;
}

enum yield steps_parameter_word(struct fetching *f, size_t index)
{
	if (index < INTEGER_REGISTERS) {
		steps_add(f, FETCH_REGISTER, argument_register(index));
		return YIELD_VALUE;
	}
	steps_stack_pointer(f);
	steps_offset(f, stack_argument_offset(index - INTEGER_REGISTERS));
	return YIELD_ADDRESS;
}

static bool holds_float(struct subject *subject, struct type type, unsigned depth)
{
	SCOPED(vec_drop) text_list names = { 0 };
	SCOPED(vec_drop) text_list passed = { 0 };
	const struct type_reader *reader = type_reader(type);
	struct member member;
	if (type.kind == TYPE_FLOAT || depth > TYPE_DEPTH_MAX)
		return true;
	if (type.kind == TYPE_ARRAY)
		return holds_float(subject, reader->target(subject, type), depth + 1);
	reader->member(type, " ", &member, &names, 0);
	VEC_EACH(name, &names)
		if (reader->member(type, *name, &member, &passed, 0) &&
		    holds_float(subject, member.type, depth + 1))
			return true;
	return false;
}

/* How a class is passed depends on its constructors, and other languages have conventions of their own. */
static bool is_c(const struct fetching *f)
{
	return !f->place->unit || language_is_c(f->place->unit->language);
}

/* Whether it takes just as many integer registers as it has words. */
static bool is_plain(const struct fetching *f, struct type type)
{
	if (type.kind != TYPE_RECORD)
		return type.size <= WORD;
	return is_c(f) && type.size <= TWO_WORDS && !holds_float(f->subject, type, 0);
}

enum yield steps_parameter(struct fetching *f, struct type result, const struct type *parameters,
			   size_t count)
{
	size_t words = result.kind == TYPE_RECORD && result.size > TWO_WORDS, floats = 0;
	struct type wanted = parameters[count - 1];
	if ((result.kind == TYPE_RECORD && !words && !is_c(f)) || wanted.kind == TYPE_FLOAT ||
	    wanted.size > WORD)
		return YIELD_NOTHING;
	for (size_t i = 0; i < count; i++) {
		size_t taken = parameters[i].kind == TYPE_FLOAT ? 0 : (parameters[i].size + WORD - 1) / WORD;
		floats += parameters[i].kind == TYPE_FLOAT;
		words += taken;
		if (!is_plain(f, parameters[i]) || floats > FLOAT_REGISTERS ||
		    (taken > 1 && words > INTEGER_REGISTERS))
			return YIELD_NOTHING;
	}
	return wanted.size ? steps_parameter_word(f, words - 1) : YIELD_NOTHING;
}

enum yield steps_result(struct fetching *f, struct type result)
{
	if (result.kind == TYPE_FLOAT || f->place->kind == PLACE_TAIL_CALL)
		return YIELD_NOTHING;
	steps_register(f, UNWIND_AX);
	return YIELD_VALUE;
}

void steps_return_address(struct fetching *f)
{
	steps_stack_pointer(f);
	steps_load(f, WORD);
}
