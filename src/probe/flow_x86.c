#include "probe/flow.h"

#include <Zydis/Decoder.h>

#include "out/text.h"
#include "probe/functions.h"
#include "x86/disassemble.h"

enum {
	CALLEES_MAX = 256
};

typedef VEC(const struct subject_symbol *) symbol_list;

static struct disassembly instruction_at(const struct subject *subject, uint64_t address)
{
	return x86_disassemble(subject_code_at(subject, address), address, 0);
}

bool flow_reaches(const struct subject *subject, uint64_t start, uint64_t address)
{
	for (struct disassembly at; start <= address; start += at.length) {
		at = instruction_at(subject, start);
		if (at.kind == DISASSEMBLED_BAD || start == address)
			return at.kind != DISASSEMBLED_BAD;
	}
	return false;
}

/* Linux 6.1 and 6.12 go by the opcode alone, whatever its prefix and map. They skip what they take for a
 * jump, a call or a no-op, and mend the registers after what they take for a return or a popf. */
bool flow_is_mistaken(struct bytes code)
{
	static const uint8_t transfers[] = { 0x0f, 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					     0xcb, 0xe8, 0xe9, 0xea, 0xeb, 0xff };
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &decoded)) &&
	       decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       (decoded.opcode >> 4 == 7 || memchr(transfers, decoded.opcode, sizeof transfers));
}

static bool is_cold_part(const struct subject_symbol *part, const struct subject_symbol *function)
{
	return part && text_starts(part->name, function->name) &&
	       text_starts(part->name + strlen(function->name), ".cold");
}

static bool stays_within(const struct subject *subject, const struct subject_symbol *function,
			 uint64_t target)
{
	return target - function->start < function->size ||
	       is_cold_part(subject_function_at(subject, target), function);
}

/* A jump through a register may belong to a switch, and one through a table of addresses does. */
static void note_doubt(struct subject *subject, const struct place *entry, const struct disassembly *jump)
{
	if (!strstr(jump->text, "notrack") && !strstr(jump->text, ",8)"))
		warnings_add(&subject->warnings,
			     "if %s ends by '%s' in another function, that return is not seen",
			     place_function_name(subject, entry), jump->text);
}

static void note_tail_call(struct subject *subject, const struct place *entry, const struct disassembly *jump)
{
	const struct subject_symbol *callee =
		jump->direct ? subject_function_at(subject, jump->target) : NULL;
	warnings_add(&subject->warnings,
		     "where %s ends by jumping to %s, the hit comes at that jump, and has no $retval",
		     place_function_name(subject, entry), callee ? callee->name : "another function");
}

static struct error *add_exits(struct subject *subject, const struct place *entry,
			       const struct subject_symbol *part, place_list *into)
{
	struct place place = *entry;
	struct disassembly at;
	for (place.address = part->start; place.address < part->start + part->size;
	     place.address += at.length) {
		at = instruction_at(subject, place.address);
		if (at.kind == DISASSEMBLED_BAD)
			return error_new("cannot find the returns of %s: it has an unknown instruction",
					 part->name);
		bool jumps = at.kind == DISASSEMBLED_JUMP || at.kind == DISASSEMBLED_BRANCH;
		bool leaves =
			jumps && (at.direct ? !stays_within(subject, entry->symbol, at.target) : at.refers);
		place.kind = leaves ? PLACE_TAIL_CALL : PLACE_EXIT;
		if (leaves && at.kind == DISASSEMBLED_JUMP)
			note_tail_call(subject, entry, &at);
		if (at.kind == DISASSEMBLED_RETURN || (leaves && at.kind == DISASSEMBLED_JUMP))
			VEC_PUSH(into, place);
		else if (jumps && (leaves || !at.direct))
			note_doubt(subject, entry, &at);
	}
	return NULL;
}

/* Such an instruction may return twice, go on with another stack, or keep the return address. */
static bool leaves_the_stack(const struct disassembly *at)
{
	const char *last = strrchr(at->text, ',');
	bool loads = text_starts(at->text, "mov") || text_starts(at->text, "xchg");
	return text_starts(at->text, "syscall") || (loads && last && strcmp(last, ",%rsp") == 0) ||
	       (loads && strstr(at->text, " (%rsp),"));
}

/* Appends the functions that `function` leads to. Fails if not all of them are known. */
static bool add_callees(const struct subject *subject, const struct subject_symbol *function,
			symbol_list *reached)
{
	struct disassembly at;
	for (uint64_t address = function->start; address < function->start + function->size;
	     address += at.length) {
		at = instruction_at(subject, address);
		if (at.kind == DISASSEMBLED_BAD || leaves_the_stack(&at))
			return false;
		if (at.kind != DISASSEMBLED_CALL && at.kind != DISASSEMBLED_JUMP &&
		    at.kind != DISASSEMBLED_BRANCH)
			continue;
		const struct subject_symbol *callee =
			at.direct ? subject_function_at(subject, at.target) : NULL;
		if (!callee || at.target - callee->start >= callee->size)
			return false;
		bool known = false;
		VEC_EACH(other, reached)
			known |= *other == callee;
		if (!known)
			VEC_PUSH(reached, callee);
	}
	return true;
}

/* The kernel's return probe replaces the return address. That ends a program whose stack is then walked or
 * moved: by an exception, a panic, a coroutine or Go's collector. Any code that is not in sight may do so. */
static bool spares_return_address(const struct subject *subject, const struct subject_symbol *function)
{
	SCOPED(vec_drop) symbol_list reached = { 0 };
	VEC_PUSH(&reached, function);
	for (size_t i = 0; i < reached.count; i++)
		if (i == CALLEES_MAX || !add_callees(subject, reached.items[i], &reached))
			return false;
	return !file_moves_stacks(subject->image) && function->start != image_entry(subject->image).value;
}

struct error *flow_add_returns(struct subject *subject, const struct place *entry, place_list *into)
{
	bool sized = entry->symbol && entry->symbol->size;
	if (subject_is_kernel(subject) || (sized && spares_return_address(subject, entry->symbol))) {
		VEC_PUSH(into, *entry);
		VEC_LAST(into)->kind = PLACE_RETURN;
		return NULL;
	}
	if (!sized)
		return error_new("a return probe in %s is safe only where a symbol tells the function's size",
				 subject->title);
	TRY(add_exits(subject, entry, entry->symbol, into));
	VEC_EACH(symbol, &subject->symbols)
		if (is_cold_part(symbol, entry->symbol))
			return add_exits(subject, entry, symbol, into);
	return NULL;
}

/* The check's branches lead to the function's end, from where a jump leads back to its start. */
void flow_skip_stack_check(const struct subject *subject, struct place *place)
{
	if (place->kind != PLACE_ENTRY || !place->symbol || subject_is_kernel(subject) ||
	    !file_moves_stacks(subject->image))
		return;
	uint64_t start = place->address, grower = 0, body = start;
	struct disassembly at;
	for (uint64_t address = start; address < start + place->symbol->size; address += at.length) {
		at = instruction_at(subject, address);
		if (at.kind == DISASSEMBLED_BRANCH && (!grower || at.target == grower)) {
			grower = at.target;
			body = address + at.length;
		}
		if (at.kind == DISASSEMBLED_JUMP && at.target == start && address >= grower)
			place->address = body;
	}
}

/* The row that the compiler marks so, or else the function's second. */
static uint64_t end_of_prologue(const struct place *place)
{
	Dwarf_Lines *rows;
	size_t count = 0;
	dwarf_getsrclines(&place->unit->root, &rows, &count);
	uint64_t second = 0;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr address = 0;
		bool marked = false;
		dwarf_lineaddr(dwarf_onesrcline(rows, i), &address);
		dwarf_lineprologueend(dwarf_onesrcline(rows, i), &marked);
		if (address <= place->address || address - place->address >= place->symbol->size)
			continue;
		if (marked)
			return address;
		second = second ? second : address;
	}
	return second;
}

void flow_skip_prologue(const struct subject *subject, struct place *place)
{
	if (place->kind != PLACE_ENTRY || !place->unit || !place->unit->unoptimised || !place->symbol)
		return;
	uint64_t body = end_of_prologue(place), end = place->address + place->symbol->size;
	struct disassembly at;
	for (uint64_t address = place->address; body && address < end; address += at.length) {
		at = instruction_at(subject, address);
		if (at.direct && at.target == body) /* A loop begins there, and would hit at each turn. */
			return;
	}
	if (body) {
		place->address = body;
		place->kind = PLACE_INSIDE;
	}
}
