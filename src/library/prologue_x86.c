/* A hook replaces a function's first instructions by a jump, and runs them elsewhere. That is safe only if
 * nothing branches into their midst. */
#include <Zydis/Decoder.h>

#include "library/code.h"

enum {
	SHORT_REACH = 128,
	SHORT_JUMP_BYTES = 2,
	PADDING_MAX = 64,
	CALL_OPERATION = 2,
	JUMP_OPERATION = 4,
};

struct planning {
	const struct file_code *code;
	struct code_segment *segment;
	uint64_t start, end;
	bool in_use;
	ZydisDecoder decoder;
	struct prologue *out;
	size_t written, fixups;
};

static const uint8_t *bytes_at(const struct planning *p, uint64_t address)
{
	return p->segment->bytes.data + (address - p->segment->start);
}

static bool decode(const struct planning *p, uint64_t address, ZydisDecodedInstruction *out)
{
	size_t offset = address - p->segment->start;
	return offset < p->segment->bytes.size &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&p->decoder, NULL, bytes_at(p, address),
							  p->segment->bytes.size - offset, out));
}

static bool function_at(const struct planning *p, uint64_t address, struct span *out)
{
	return extents_find(&p->code->extents, (struct link_addr){ address }, out);
}

static uint64_t target_of(const ZydisDecodedInstruction *instruction, uint64_t address)
{
	return instruction->raw.imm[0].is_relative
		       ? address + instruction->length + instruction->raw.imm[0].value.s
		       : 0;
}

/* Whatever looks like a call or a jump with a 32-bit distance is taken for one. */
static void find_far_targets(struct code_segment *segment)
{
	const uint8_t *bytes = segment->bytes.data;
	segment->targets = xcalloc(segment->bytes.size / 8 + 1, 1);
	for (size_t at = 1; at + JUMP_BYTES <= segment->bytes.size; at++) {
		if ((bytes[at] & 0xfe) != 0xe8 && !(bytes[at - 1] == 0x0f && (bytes[at] & 0xf0) == 0x80))
			continue;
		int32_t distance;
		memcpy(&distance, bytes + at + 1, sizeof distance);
		size_t target = at + JUMP_BYTES + distance;
		if (target < segment->bytes.size)
			segment->targets[target / 8] |= 1 << target % 8;
	}
}

static bool branches_between(const struct planning *p, uint64_t from, uint64_t to, uint64_t low,
			     uint64_t high)
{
	ZydisDecodedInstruction instruction;
	for (; from < to && decode(p, from, &instruction); from += instruction.length) {
		uint64_t target = target_of(&instruction, from);
		if (target > low && target < high)
			return true;
		if (target == p->start && from >= p->start && from < p->end &&
		    instruction.mnemonic != ZYDIS_MNEMONIC_CALL)
			p->out->loops = true;
	}
	return false;
}

/* Whether anything may branch to an address between these two. */
static bool is_entered(const struct planning *p, uint64_t low, uint64_t high)
{
	if (!p->segment->targets)
		find_far_targets(p->segment);
	for (size_t at = low + 1 - p->segment->start; at < high - p->segment->start; at++)
		if (p->segment->targets[at / 8] >> at % 8 & 1)
			return true;
	for (uint64_t at = low - MIN(low, SHORT_REACH); at < high + SHORT_REACH; at++) {
		struct span near;
		if (!function_at(p, at, &near))
			continue;
		at = near.start + near.size - 1;
		if (near.start != p->start &&
		    branches_between(p, near.start, MIN(at + 1, high + SHORT_REACH), low, high))
			return true;
	}
	return branches_between(p, p->start, p->end, low, high);
}

static bool is_padding(const struct planning *p, uint64_t from, uint64_t to)
{
	ZydisDecodedInstruction instruction;
	for (struct span function; from < to; from += instruction.length)
		if (function_at(p, from, &function) || !decode(p, from, &instruction) ||
		    (instruction.mnemonic != ZYDIS_MNEMONIC_NOP &&
		     instruction.mnemonic != ZYDIS_MNEMONIC_INT3))
			return false;
	return true;
}

static void write_bytes(struct planning *p, const void *bytes, size_t size)
{
	if (p->written + size <= RESUME_BYTES)
		memcpy(p->out->resume.bytes + p->written, bytes, size);
	p->written += size;
}

/* Makes the 32 bits at `field` in the instruction just written lead to `target`. */
static void aim(struct planning *p, size_t field, uint64_t target)
{
	if (p->written <= RESUME_BYTES && p->fixups < RESUME_FIXUPS) {
		memcpy(p->out->resume.bytes + field, &(uint32_t){ target - p->written }, sizeof(uint32_t));
		p->out->resume.fixups[p->fixups] = field;
	}
	p->fixups++;
}

static void write_aimed(struct planning *p, const char *opcode, uint64_t target)
{
	write_bytes(p, opcode, strlen(opcode));
	write_bytes(p, &(uint32_t){ 0 }, sizeof(uint32_t));
	aim(p, p->written - sizeof(uint32_t), target);
}

/* A moved call still returns to its old place, where unwinders know it. */
static void write_push(struct planning *p, uint64_t return_address)
{
	write_aimed(p, "\x50\x48\x8d\x05", return_address); /* push %rax; lea ADDRESS(%rip), %rax */
	write_bytes(p, "\x48\x87\x04\x24", 4);              /* xchg %rax, (%rsp) */
}

static bool move_branch(struct planning *p, const ZydisDecodedInstruction *instruction, uint64_t address)
{
	bool conditional = (instruction->opcode & 0xf0) ==
			   (instruction->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70);
	if (conditional)
		write_aimed(p, (char[]){ 0x0f, (char)(0x80 | (instruction->opcode & 0xf)), 0 },
			    target_of(instruction, address));
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL || instruction->mnemonic == ZYDIS_MNEMONIC_JMP)
		write_aimed(p, "\xe9", target_of(instruction, address));
	else
		return false;
	return true;
}

static bool move(struct planning *p, const ZydisDecodedInstruction *instruction, uint64_t address)
{
	bool calls = instruction->mnemonic == ZYDIS_MNEMONIC_CALL;
	if (calls)
		write_push(p, address + instruction->length);
	if (instruction->raw.imm[0].is_relative)
		return move_branch(p, instruction, address);
	size_t start = p->written, operand = instruction->raw.modrm.offset;
	write_bytes(p, bytes_at(p, address), instruction->length);
	if (calls && p->written <= RESUME_BYTES)
		p->out->resume.bytes[start + operand] += (JUMP_OPERATION - CALL_OPERATION) << 3;
	if (instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
		aim(p, start + instruction->raw.disp.offset,
		    address + instruction->length + instruction->raw.disp.value);
		p->out->slot_site = address + operand - 1;
		p->out->slot_site_at = start + operand - 1;
	}
	/* The push has moved what a call through the stack refers to. */
	return !(calls && instruction->attributes & ZYDIS_ATTRIB_HAS_SIB) &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_INT3;
}

static bool goes_on(const ZydisDecodedInstruction *instruction)
{
	return instruction->mnemonic != ZYDIS_MNEMONIC_RET && instruction->mnemonic != ZYDIS_MNEMONIC_JMP &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_CALL;
}

static bool make_room(struct planning *p, size_t wanted)
{
	ZydisDecodedInstruction instruction;
	uint64_t at = p->start, room_end = p->start + wanted;
	*p->out = (struct prologue){ 0 };
	p->written = p->fixups = 0;
	do {
		if ((p->in_use && at > p->start) || at >= p->end || !decode(p, at, &instruction) ||
		    !move(p, &instruction, at))
			return false;
		at += instruction.length;
	} while (at < room_end && goes_on(&instruction));
	if (at < room_end && (instruction.mnemonic == ZYDIS_MNEMONIC_CALL || !is_padding(p, at, room_end)))
		return false;
	if (goes_on(&instruction))
		write_aimed(p, "\xe9", at);
	p->out->size = at - p->start;
	return p->written <= RESUME_BYTES && p->fixups <= RESUME_FIXUPS &&
	       !is_entered(p, p->start, MAX(at, room_end));
}

/* The jump goes at the start of the padding, since the function before may run on through it. */
static bool use_padding(struct planning *p)
{
	struct span before;
	uint64_t at = p->start;
	while (p->start - at < PADDING_MAX && at > p->segment->start && !function_at(p, at - 1, &before))
		at--;
	if (p->start - at < JUMP_BYTES || p->start - at == PADDING_MAX || !is_padding(p, at, p->start) ||
	    !function_at(p, p->start, &before) || !make_room(p, SHORT_JUMP_BYTES) ||
	    is_entered(p, at, at + JUMP_BYTES))
		return false;
	p->out->hop = p->start - at;
	return true;
}

bool prologue_plan(const struct file_code *code, uint64_t address, uint64_t size, bool in_use,
		   struct prologue *out)
{
	struct planning p = { code, segment_at(code, address), address, address + size, in_use, .out = out };
	struct span function;
	if (!p.segment || address + SITE_BYTES > p.segment->start + p.segment->bytes.size)
		return false;
	if (function_at(&p, address, &function) && function.start == address)
		p.end = MAX(p.end, address + function.size);
	ZydisDecoderInit(&p.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return make_room(&p, JUMP_BYTES) || use_padding(&p);
}

/* It refuses some prefixes and traps, and some versions mistake vector instructions for others. */
bool is_probeable(const struct file_code *code, uint64_t address)
{
	struct planning p = { .code = code, .segment = segment_at(code, address) };
	ZydisDecodedInstruction instruction;
	ZydisDecoderInit(&p.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!p.segment || !decode(&p, address, &instruction))
		return false;
	for (size_t i = 0; i < instruction.raw.prefix_count; i++)
		if (strchr("\x26\x2e\x36\x3e\xf0", instruction.raw.prefixes[i].value))
			return false;
	return instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       instruction.mnemonic != ZYDIS_MNEMONIC_INT3 && instruction.mnemonic != ZYDIS_MNEMONIC_HLT &&
	       instruction.mnemonic != ZYDIS_MNEMONIC_UD2;
}
