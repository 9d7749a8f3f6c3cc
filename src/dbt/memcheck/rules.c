/* Which rule each instruction has. The first row that matches counts. */
#include <fnmatch.h>

#include "dbt/memcheck/plan.h"

static const struct rule_row integer_rows[] = {
	{ .names = "mov movzx movnti push pop leave not", .rule = rule_copy },
	{ .names = "movsx movsxd cbw cwde cdqe", .rule = rule_extend },
	{ .names = "cwd cdq cqo", .rule = rule_sign },
	{ .names = "xchg", .rule = rule_exchange },
	{ .names = "xadd", .rule = rule_exchange_add },
	{ .names = "cmpxchg", .rule = rule_compare_exchange },
	{ .names = "bswap movbe", .rule = rule_swap_bytes },
	{ .names = "add inc", .rule = rule_add },
	{ .names = "adc adcx", .rule = rule_add, WITH_CARRY },
	{ .names = "sub cmp dec", .rule = rule_subtract, .idiom = true },
	{ .names = "sbb", .rule = rule_subtract, WITH_CARRY, .idiom = true },
	{ .names = "neg", .rule = rule_negate },
	{ .names = "lea", .rule = rule_address },
	{ .names = "imul", .rule = rule_multiply },
	{ .names = "and test", .rule = rule_and },
	{ .names = "andn", .rule = rule_and, INVERTED },
	{ .names = "or", .rule = rule_or },
	{ .names = "xor", .rule = rule_xor, .idiom = true },
	{ .names = "shl shlx", .rule = rule_shift, SHIFT_LEFT },
	{ .names = "shr shrx", .rule = rule_shift, SHIFT_RIGHT },
	{ .names = "sar sarx", .rule = rule_shift, SHIFT_SIGNED },
	{ .names = "rol", .rule = rule_shift, ROTATE_LEFT },
	{ .names = "ror rorx", .rule = rule_shift, ROTATE_RIGHT },
	{ .names = "shld", .rule = rule_double_shift, SHIFT_LEFT },
	{ .names = "shrd", .rule = rule_double_shift, SHIFT_RIGHT },
	{ .names = "bsf tzcnt", .rule = rule_scan },
	{ .names = "bsr lzcnt", .rule = rule_scan, INVERTED },
	{ .names = "blsr", .rule = rule_lowest_bit },
	{ .names = "blsi blsmsk", .rule = rule_lowest_bit, INVERTED },
	{ .names = "bzhi", .rule = rule_low_bits },
	{ .names = "bt bts btr", .rule = rule_bit, .lane = 2 },
	{ .names = "btc", .rule = rule_bit, .lane = 1 },
	{ .names = "set*", .rule = rule_set },
	{ .names = "cmov*", .rule = rule_choose },
	{ .names = "jmp call", .rule = rule_jump },
	{ .names = "j* loop*", .rule = rule_branch },
	{ .names = "cpuid xgetbv rd* pushf* popf* syscall ret enter xsave* fxsave* *mxcsr",
	  .rule = rule_defined },
	{ .names = "xrstor* fxrstor* frstor fninit emms", .variant = STATE_ALL, .run = run_state_change },
	{ .names = "fldcw fnstcw fldenv fnstenv fnsave fnclex fwait fnop", .rule = rule_defined },
	{ .names = "fxch", .rule = rule_x87, X87_EXCHANGE },
	{ .names = "fnstsw", .rule = rule_x87, X87_STATUS },
	{ .names = "f*", .rule = rule_x87 },
	{ 0 },
};

static const struct rule_row string_rows[] = {
	{ .names = "movs?", .variant = STRING_MOVE, .source_lane = 1, .run = run_string },
	{ .names = "stos?", .variant = STRING_STORE, .run = run_string },
	{ .names = "lods?", .variant = STRING_LOAD, .source_lane = 1, .run = run_string },
	{ .names = "cmps?", .variant = STRING_WHILE_EQUAL, .source_lane = 1, .run = run_string },
	{ .names = "scas?", .variant = STRING_WHILE_EQUAL, .run = run_string },
	{ 0 },
};

static const struct rule_row vector_rows[] = {
	{ .names = "zeroupper", .variant = STATE_UPPER_HALVES, .run = run_state_change },
	{ .names = "zeroall", .variant = STATE_ALL, .run = run_state_change },
	{ .names = "maskmovp? pmaskmov?", .run = run_masked_move },
	{ .names = "*gather* *mxcsr maskmov*", .rule = rule_defined },
	{ .names = "pmovmskb movmskp?", .rule = rule_signs },
	{ .names = "pmovsxb?", .rule = rule_resize, SHIFT_SIGNED, .source_lane = 1 },
	{ .names = "pmovsxw?", .rule = rule_resize, SHIFT_SIGNED, .source_lane = 2 },
	{ .names = "pmovsxdq", .rule = rule_resize, SHIFT_SIGNED, .source_lane = 4 },
	{ .names = "pshufb", .rule = rule_pick_bytes },
	{ .names = "permd permps", .rule = rule_permute },
	{ .names = "*blendv*", .rule = rule_blend },
	{ .names = "mov* lddqu *unpck* *shuf* palignr ps[lr]ldq perm* insert[fi]128 insertps extract* "
		   "*broadcast* "
		   "pinsr? pextr? *blend* pmovzx*",
	  .rule = rule_shuffle },
	{ .names = "pand andp?", .rule = rule_vector_and },
	{ .names = "pandn andnp?", .rule = rule_vector_and, INVERTED, .idiom = true },
	{ .names = "por orp?", .rule = rule_vector_or },
	{ .names = "pxor xorp?", .rule = rule_vector_xor, .idiom = true },
	{ .names = "pcmpeq?", .rule = rule_vector_equal, .idiom = true },
	{ .names = "pcmpgt? psub*", .rule = rule_lanes, .idiom = true },
	{ .names = "pminu?", .rule = rule_vector_least },
	{ .names = "psll?", .rule = rule_vector_shift, SHIFT_LEFT },
	{ .names = "psrl?", .rule = rule_vector_shift, SHIFT_RIGHT },
	{ .names = "psra?", .rule = rule_vector_shift, SHIFT_SIGNED },
	{ .names = "ptest", .rule = rule_vector_test },
	{ .names = "pcmpistr?", .rule = rule_text_compare },
	{ .names = "pack* phadd* phsub* haddp? hsubp?", .rule = rule_pack },
	{ .names = "psadbw", .rule = rule_lanes, .lane = 8 },
	{ .names = "cvtps2pd cvtdq2pd", .rule = rule_resize, .lane = 8, .source_lane = 4 },
	{ .names = "cvtpd2ps cvt*pd2dq", .rule = rule_resize, .lane = 4, .source_lane = 8 },
	{ .names = "cvtdq2ps cvt*ps2dq", .rule = rule_lanes, .lane = 4 },
	{ .names = "cvtss2sd", .rule = rule_scalar, INVERTED, .source_lane = 4 },
	{ .names = "cvtsd2ss cvtsi2s?", .rule = rule_scalar, INVERTED, .source_lane = 8 },
	{ .names = "cvt* *comis? pcmpestr? pclmul* phminposuw dpp? testp?", .rule = rule_whole },
	{ .names = "sqrts? rsqrtss rcpss rounds?", .rule = rule_scalar, INVERTED },
	{ .names = "p* *ps *pd", .rule = rule_lanes },
	{ .names = "*ss *sd", .rule = rule_scalar },
	{ 0 },
};

static bool matches(const char *patterns, const char *name)
{
	char pattern[32];
	for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
		length = strcspn(patterns, " ");
		*(char *)mempcpy(pattern, patterns, length) = 0;
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

static uint8_t lane_by_name(const char *name)
{
	static const char integer_letters[] = "bwdq";
	char last = strchr(name, 0)[-1];
	const char *letter = strchr(integer_letters, last);
	if (*name != 'p')
		return last == 'd' ? 8 : 4;
	return letter ? 1 << (letter - integer_letters) : 4;
}

static struct rule_row look_up(const struct rule_row *rows, const char *name)
{
	struct rule_row row = { "", rule_whole, PLAIN, 0, 0, false, NULL };
	for (const struct rule_row *each = rows; each->names && !*row.names; each++)
		if (matches(each->names, name))
			row = *each;
	if (rows == vector_rows && !row.lane)
		row.lane = lane_by_name(name);
	if (rows == vector_rows && !row.source_lane)
		row.source_lane = row.lane;
	return row;
}

static bool is_for_vectors(const ZydisDecodedInstruction *decoded)
{
	const char *extension = ZydisISAExtGetString(decoded->meta.isa_ext);
	return matches("*SSE* AVX* FMA F16C *AES *PCLMULQDQ SHA MMX", extension) &&
	       decoded->mnemonic != ZYDIS_MNEMONIC_MOVNTI && decoded->mnemonic != ZYDIS_MNEMONIC_EMMS &&
	       !matches("f[ix]* popcnt crc32", ZydisMnemonicGetString(decoded->mnemonic));
}

const struct rule_row *rule_row_of(const ZydisDecodedInstruction *decoded)
{
	/* movsd and cmpsd are each two instructions. */
	static struct rule_row known[2][ZYDIS_MNEMONIC_MAX_VALUE + 1];
	bool is_string = decoded->meta.category == ZYDIS_CATEGORY_STRINGOP;
	struct rule_row *row = &known[is_string][decoded->mnemonic];
	if (row->names)
		return row;
	const char *name = ZydisMnemonicGetString(decoded->mnemonic);
	if (is_string)
		*row = look_up(string_rows, name);
	else if (is_for_vectors(decoded))
		*row = look_up(vector_rows, name + (*name == 'v'));
	else
		*row = look_up(integer_rows, name);
	return row;
}
