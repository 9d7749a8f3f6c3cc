#include "unit.h"

#include "dbt/callgraph/simulator.h"
#include "dbt/core/cache.h"

#define CODE(...) \
	((struct bytes){ (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }) })

static struct dbt_insn decoded(struct bytes bytes)
{
	struct dbt_insn insn;
	assert_int_equal(insn_decode(&insn, 0x1000, bytes, true), DECODED);
	assert_int_equal(insn.decoded.length, bytes.size);
	return insn;
}

static void assert_rebases(struct bytes bytes)
{
	struct dbt_insn before = decoded(bytes);
	assert_true(insn_is_rip_relative(&before));
	assert_int_equal(insn_target(&before), 0x1000 + bytes.size + 0x40);
	uint8_t rewritten[ZYDIS_MAX_INSTRUCTION_LENGTH];
	enum reg base = insn_rebase(&before, memcpy(rewritten, bytes.data, bytes.size));
	struct dbt_insn after = decoded((struct bytes){ rewritten, bytes.size });
	assert_false(before.registers & 1 << base);
	assert_int_equal(after.decoded.mnemonic, before.decoded.mnemonic);
	assert_memory_equal(&after.decoded.avx, &before.decoded.avx, sizeof after.decoded.avx);
	for (size_t i = 0; i < before.decoded.operand_count; i++) {
		ZydisDecodedOperand wanted = before.operands[i];
		if (wanted.type == ZYDIS_OPERAND_TYPE_MEMORY) {
			assert_int_equal(reg_of(after.operands[i].mem.base), base);
			assert_int_equal(after.operands[i].mem.disp.value, 0);
			wanted.mem = after.operands[i].mem;
		}
		assert_memory_equal(&after.operands[i], &wanted, sizeof wanted);
	}
}

TEST(a_far_operand_gets_a_register_that_the_instruction_does_not_use)
{
	assert_rebases(CODE(0x48, 0x8b, 0x35, 0x40, 0, 0, 0));             /* mov rsi, [rip] */
	assert_rebases(CODE(0x4d, 0x8b, 0x35, 0x40, 0, 0, 0));             /* mov r14, with REX.B */
	assert_rebases(CODE(0xc7, 0x05, 0x40, 0, 0, 0, 1, 2, 3, 4));       /* with an immediate */
	assert_rebases(CODE(0xf0, 0x48, 0x0f, 0xc7, 0x0d, 0x40, 0, 0, 0)); /* lock cmpxchg16b */
	assert_rebases(CODE(0xc4, 0xe2, 0xc3, 0xf6, 0x35, 0x40, 0, 0, 0)); /* mulx rsi, rdi */
	assert_rebases(CODE(0xc5, 0xfd, 0x6f, 0x05, 0x40, 0, 0, 0));       /* short VEX */
}

TEST(evex_keeps_its_mask_broadcast_and_high_registers)
{
	assert_rebases(CODE(0x62, 0x61, 0x0d, 0xd1, 0xfe, 0x3d, 0x40, 0, 0, 0)); /* vpaddd zmm31 {k1}{z} */
	assert_rebases(CODE(0x62, 0xd1, 0xfe, 0x48, 0x7f, 0x05, 0x40, 0, 0, 0)); /* a store, with EVEX.B */
	assert_rebases(CODE(0x62, 0xf3, 0x75, 0x48, 0x25, 0x05, 0x40, 0, 0, 0, 0xca)); /* vpternlogd */
}

TEST(every_form_of_address_is_encoded_as_it_decodes)
{
	static const int32_t offsets[] = { 0, 8, -128, 128, INT32_MIN };
	for (int i = 0; i < 3000; i++) {
		enum reg reg = (enum reg)random_below(REG_COUNT);
		struct place place = { .base = (int)random_below(REG_COUNT + 1) - 1,
				       .index = (int)random_below(REG_COUNT + 1) - 1,
				       .offset = offsets[random_below(COUNT_OF(offsets))] };
		place.index = place.index == RSP ? NO_REG : place.index;
		place.shift = place.index == NO_REG ? 0 : random_below(4);
		uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
		struct emitter e = { .at = code };
		emit_memory(&e, WIDE | OP_LOAD, reg, place);
		struct dbt_insn insn = decoded((struct bytes){ code, e.at - code });
		struct place found = place_of(&insn, &insn.operands[1]);
		assert_int_equal(reg_of(insn.operands[0].reg.value), reg);
		assert_true(found.base == place.base && found.index == place.index &&
			    found.shift == place.shift && found.offset == place.offset);
	}
}

static enum flow flow_of(struct bytes bytes)
{
	struct dbt_insn insn = decoded(bytes);
	return insn_flow(&insn);
}

TEST(what_would_escape_the_translator_is_refused)
{
	assert_int_equal(flow_of(CODE(0x65, 0x48, 0x8b, 0x00)), FLOW_UNSUPPORTED);       /* gs: */
	assert_int_equal(flow_of(CODE(0xf3, 0x48, 0x0f, 0xae, 0xd8)), FLOW_UNSUPPORTED); /* wrgsbase */
	assert_int_equal(flow_of(CODE(0xff, 0x28)), FLOW_UNSUPPORTED);                   /* far jmp */
	assert_int_equal(flow_of(CODE(0xcb)), FLOW_UNSUPPORTED);                         /* far ret */
	assert_int_equal(flow_of(CODE(0xc7, 0xf8, 0, 0, 0, 0)), FLOW_UNSUPPORTED);       /* xbegin */
	assert_int_equal(flow_of(CODE(0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0)),
			 FLOW_CALL);                                  /* to __tls_get_addr */
	assert_int_equal(flow_of(CODE(0x3e, 0xff, 0xe0)), FLOW_JUMP); /* notrack */
	assert_int_equal(flow_of(CODE(0xe3, 0x00)), FLOW_BRANCH);
	struct dbt_insn insn;
	assert_int_equal(insn_decode(&insn, 0, CODE(0xe8, 0), false), CUT_SHORT);
	assert_int_equal(insn_decode(&insn, 0, CODE(0x06), false), UNDECODABLE);
}

TEST(a_set_drops_its_least_recently_used_line)
{
	struct simulation simulation = { 0 };
	SCOPED(simulator_free) struct simulator simulator = { 0 };
	assert_ok(simulation_set_caches(&simulation, NULL, NULL, "256,2,64"));
	simulator_init(&simulator, &simulation);
	const struct {
		uint64_t address;
		unsigned size;
		bool misses;
	} accesses[] = { { 0, 8, true },  { 128, 8, true }, { 56, 8, false }, { 256, 8, true },
			 { 0, 8, false }, { 128, 8, true }, { 60, 8, true },  { 64, 1, false } };
	for (size_t i = 0; i < COUNT_OF(accesses); i++)
		assert_int_equal(cache_model_misses(&simulator.last, accesses[i].address, accesses[i].size),
				 accesses[i].misses);
	assert_true(cache_model_has_at_hand(&simulator.last, 64, 64));
	assert_false(cache_model_has_at_hand(&simulator.last, 64, 65));
}

TEST(a_geometry_that_cannot_be_modelled_is_refused)
{
	static const char *const bad[] = { "",        "32768",      "32768,8,64,1", "0,8,64",
					   "-1,8,64", "32768,8,48", "24576,8,64",   "64,8,64" };
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_error(simulation_set_caches(&(struct simulation){ 0 }, bad[i], NULL, NULL), bad[i]);
	assert_ok(simulation_set_caches(&(struct simulation){ 0 }, "49152,12,64", NULL, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_far_operand_gets_a_register_that_the_instruction_does_not_use),
		cmocka_unit_test(evex_keeps_its_mask_broadcast_and_high_registers),
		cmocka_unit_test(every_form_of_address_is_encoded_as_it_decodes),
		cmocka_unit_test(what_would_escape_the_translator_is_refused),
		cmocka_unit_test(a_set_drops_its_least_recently_used_line),
		cmocka_unit_test(a_geometry_that_cannot_be_modelled_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
