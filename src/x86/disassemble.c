#include "x86/disassemble.h"

#include <Zydis/Zydis.h>

#include "base/alloc.h"

enum {
	MNEMONIC_WIDTH = 6
};

static void init_formatter(ZydisFormatter *formatter, unsigned flags)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} settings[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	ZydisFormatterInit(formatter, flags & DISASSEMBLE_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL
								: ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		ZydisFormatterSetProperty(formatter, settings[i].property, settings[i].value);
}

static enum disassembly_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return DISASSEMBLED_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return DISASSEMBLED_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return DISASSEMBLED_CALL;
	case ZYDIS_CATEGORY_RET:
		return DISASSEMBLED_RETURN;
	default:
		return DISASSEMBLED_PLAIN;
	}
}

static void find_target(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
			uint64_t address, struct disassembly *out)
{
	for (size_t i = 0; i < decoded->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		bool memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
		bool wanted =
			memory ? operand->mem.segment != ZYDIS_REGISTER_FS &&
					 operand->mem.segment != ZYDIS_REGISTER_GS
			       : operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
		if (wanted &&
		    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, operand, address, &out->target))) {
			out->refers = memory;
			out->direct = !memory;
			return;
		}
	}
}

/* Zydis says jnle where compilers and objdump say jg. */
static const char *usual_condition(const char *mnemonic, int *stem)
{
	static const char *const stems[] = { "j", "set", "cmov" };
	static const char *const conditions[][2] = { { "z", "e" },   { "nz", "ne" }, { "nle", "g" },
						     { "nl", "ge" }, { "nbe", "a" }, { "nb", "ae" } };
	for (size_t i = 0; i < COUNT_OF(stems); i++) {
		*stem = (int)strlen(stems[i]);
		for (size_t j = 0; strncmp(mnemonic, stems[i], *stem) == 0 && j < COUNT_OF(conditions); j++)
			if (strcmp(mnemonic + *stem, conditions[j][0]) == 0)
				return conditions[j][1];
	}
	*stem = 0;
	return mnemonic;
}

/* AT&T names both sizes of a widening move: movzbl, movslq. */
static void name_sizes(char *plain, size_t size, const ZydisDecodedInstruction *decoded,
		       const ZydisDecodedOperand *operands)
{
	static const char letters[] = { [1] = 'b', [2] = 'w', [4] = 'l', [8] = 'q' };
	ZydisMnemonic mnemonic = decoded->mnemonic;
	if ((mnemonic != ZYDIS_MNEMONIC_MOVZX && mnemonic != ZYDIS_MNEMONIC_MOVSX &&
	     mnemonic != ZYDIS_MNEMONIC_MOVSXD) ||
	    strncmp(plain, "mov", 3) != 0)
		return;
	SCOPED(memory_drop) char *old = xstrdup(plain);
	snprintf(plain, size, "%.4s%c%c%s", old, letters[operands[1].size / 8], letters[operands[0].size / 8],
		 strchrnul(old, ' '));
}

/* `plain` is "[PREFIXES ]MNEMONIC[SUFFIX][ OPERANDS]". */
static void lay_out(const char *plain, const char *mnemonic, unsigned flags, struct disassembly *out)
{
	const char *found = strstr(plain, mnemonic);
	if (!found) { /* AT&T has its own word for it. */
		found = plain;
		mnemonic = "";
	}
	int stem;
	const char *condition = usual_condition(mnemonic, &stem), *suffix = found + strlen(mnemonic);
	const char *operands = strchrnul(suffix, ' ');
	size_t at = snprintf(out->text, sizeof out->text, "%.*s%s%.*s", (int)(found - plain) + stem, plain,
			     condition, (int)(operands - suffix), suffix);
	while (*operands && (at <= MNEMONIC_WIDTH || out->text[at - 1] != ' '))
		out->text[at++] = ' ';
	out->operands_at = at;
	operands += *operands == ' ';

	bool leaves = out->kind == DISASSEMBLED_JUMP || out->kind == DISASSEMBLED_CALL;
	if (leaves && !out->direct && !(flags & DISASSEMBLE_INTEL) && *operands && *operands != '*')
		out->text[at++] = '*';
	for (char last = 0; *operands && at + 1 < sizeof out->text; last = *operands++)
		if (last != ',' || *operands != ' ')
			out->text[at++] = *operands;
	out->text[at] = 0;
}

struct disassembly x86_disassemble(struct bytes code, uint64_t address, unsigned flags)
{
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct disassembly out = { .text = "(bad)", .operands_at = 5, .length = 1, .kind = DISASSEMBLED_BAD };
	char plain[sizeof out.text - 16];
	if (flags & DISASSEMBLE_32BIT)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	init_formatter(&formatter, flags);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded, operands)))
		return out;
	/* The encoding of a long no-op has room for a register, which means nothing. */
	if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
		decoded.operand_count_visible = MIN(decoded.operand_count_visible, 1);
	if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
							  decoded.operand_count_visible, plain, sizeof plain,
							  address, NULL)))
		return out;
	if (!(flags & DISASSEMBLE_INTEL))
		name_sizes(plain, sizeof plain, &decoded, operands);
	out.length = decoded.length;
	out.kind = kind_of(&decoded);
	find_target(&decoded, operands, address, &out);
	lay_out(plain, ZydisMnemonicGetString(decoded.mnemonic), flags, &out);
	return out;
}
