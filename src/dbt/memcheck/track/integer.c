/* The rules for the general registers and the flags. A bit comes out defined if no choice of the undefined
 * bits could change it. */
#include "dbt/memcheck/track/step.h"

static unsigned size_of(const struct work *work)
{
	return work->step->operands[work->step->sources[0]].size;
}

static uint64_t top_bit(unsigned size)
{
	return 1ULL << (8 * size - 1);
}

static uint64_t unknown_of(const struct work *work, unsigned source)
{
	return work->in[work->step->sources[source]].words[0];
}

static struct partial operand_at(const struct work *work, unsigned index)
{
	return (struct partial){ work_value(work, index).words[0] & mask_of(size_of(work)),
				 work->in[index].words[0] };
}

static struct partial source_of(const struct work *work, unsigned source)
{
	return operand_at(work, work->step->sources[source]);
}

static uint64_t least(struct partial value)
{
	return value.bits & ~value.unknown;
}

static uint64_t most(struct partial value)
{
	return value.bits | value.unknown;
}

/* If nothing is written, `target` names an operand whose `out` is ignored. */
static void give(struct work *work, uint64_t unknown)
{
	work->out[work->step->target].words[0] = unknown;
}

static void give_with_flags(struct work *work, struct partial result, uint16_t others)
{
	unsigned size = size_of(work);
	result = (struct partial){ result.bits & mask_of(size), result.unknown & mask_of(size) };
	give(work, result.unknown);
	work->flags = (others & ~(FLAG_ZERO | FLAG_SIGN | FLAG_PARITY)) |
		      (result.unknown && !least(result) ? FLAG_ZERO : 0) |
		      (result.unknown & top_bit(size) ? FLAG_SIGN : 0) |
		      (result.unknown & 0xff ? FLAG_PARITY : 0);
}

void rule_copy(struct work *work)
{
	give(work, unknown_of(work, 0));
}

void rule_extend(struct work *work)
{
	give(work, sign_extend(unknown_of(work, 0), size_of(work)));
}

void rule_sign(struct work *work)
{
	give(work, all_if(unknown_of(work, 0) & top_bit(size_of(work))));
}

void rule_exchange(struct work *work)
{
	work->out[0] = work->in[1];
	work->out[1] = work->in[0];
}

void rule_swap_bytes(struct work *work)
{
	give(work, __builtin_bswap64(unknown_of(work, 0)) >> (64 - 8 * size_of(work)));
}

static struct partial carry_of(const struct work *work)
{
	if (work->step->variant != WITH_CARRY)
		return (struct partial){ 0 };
	return (struct partial){ work->thread->flags & FLAG_CARRY, work->registers->flags & FLAG_CARRY };
}

static struct partial sum_of(struct partial a, struct partial b, struct partial carry)
{
	uint64_t low = least(a) + least(b) + least(carry), high = most(a) + most(b) + most(carry);
	return (struct partial){ low, (low ^ high) | a.unknown | b.unknown };
}

void rule_add(struct work *work)
{
	struct partial a = source_of(work, 0), b = source_of(work, 1), carry = carry_of(work);
	struct partial sum = sum_of(a, b, carry);
	unsigned size = size_of(work);
	bool low_carries = ((unsigned __int128)least(a) + least(b) + least(carry)) >> 8 * size;
	bool high_carries = ((unsigned __int128)most(a) + most(b) + most(carry)) >> 8 * size;
	uint16_t others = sum.unknown & top_bit(size) ? STATUS_FLAGS & ~FLAG_CARRY : 0;
	give_with_flags(work, sum, others | (low_carries != high_carries ? FLAG_CARRY : 0));
}

static bool order_is_known(struct partial a, struct partial b)
{
	return most(a) < least(b) || least(a) >= most(b);
}

static void subtract(struct work *work, struct partial a, struct partial b)
{
	struct partial borrow = carry_of(work);
	uint64_t low = least(a) - most(b) - most(borrow), high = most(a) - least(b) - least(borrow);
	bool any = a.unknown | b.unknown | borrow.unknown;
	give_with_flags(work, (struct partial){ low, (low ^ high) | a.unknown | b.unknown },
			any ? STATUS_FLAGS : 0);
	if (work->step->variant == WITH_CARRY)
		return;
	uint64_t top = top_bit(size_of(work));
	if ((a.bits ^ b.bits) & ~(a.unknown | b.unknown))
		work->flags &= ~FLAG_ZERO;
	if (order_is_known(a, b))
		work->flags &= ~FLAG_CARRY;
	if (any && order_is_known((struct partial){ a.bits ^ top, a.unknown },
				  (struct partial){ b.bits ^ top, b.unknown }))
		work->flags |= ORDER_IS_KNOWN;
}

void rule_subtract(struct work *work)
{
	subtract(work, source_of(work, 0), source_of(work, 1));
}

void rule_negate(struct work *work)
{
	subtract(work, (struct partial){ 0 }, source_of(work, 0));
}

void rule_exchange_add(struct work *work)
{
	rule_add(work);
	work->out[1] = work->in[0];
}

/* The operands are the place, its new value and the accumulator. */
void rule_compare_exchange(struct work *work)
{
	struct partial found = operand_at(work, 0), expected = operand_at(work, 2);
	subtract(work, expected, found);
	bool equal = found.bits == expected.bits;
	work->out[0] = work->in[equal ? 1 : 0];
	work->out[2] = work->in[equal ? 2 : 0];
}

/* The operands are the result, the base, the index with its shift, and the displacement. */
void rule_address(struct work *work)
{
	unsigned shift = work->step->operands[2].shift;
	struct partial base = { work_value(work, 1).words[0], work->in[1].words[0] };
	struct partial index = { work_value(work, 2).words[0] << shift, work->in[2].words[0] << shift };
	struct partial none = { 0 }, displacement = { work->step->operands[3].value, 0 };
	give(work, sum_of(sum_of(base, index, none), displacement, none).unknown);
}

static uint64_t spread_by(uint64_t unknown, struct partial factor)
{
	unknown = most(factor) ? unknown << __builtin_ctzll(most(factor)) : 0;
	return unknown | -unknown;
}

void rule_multiply(struct work *work)
{
	struct partial a = source_of(work, 0), b = source_of(work, 1);
	uint64_t unknown = spread_by(a.unknown, b) | spread_by(b.unknown, a);
	give(work, unknown);
	work->flags = unknown ? STATUS_FLAGS : 0;
}

void rule_and(struct work *work)
{
	struct partial a = source_of(work, 0), b = source_of(work, 1);
	if (work->step->variant == INVERTED)
		a.bits = ~a.bits;
	give_with_flags(work,
			(struct partial){ a.bits & b.bits, (a.unknown | b.unknown) & most(a) & most(b) }, 0);
}

void rule_or(struct work *work)
{
	struct partial a = source_of(work, 0), b = source_of(work, 1);
	give_with_flags(work,
			(struct partial){ a.bits | b.bits, (a.unknown | b.unknown) & ~least(a) & ~least(b) },
			0);
}

void rule_xor(struct work *work)
{
	struct partial a = source_of(work, 0), b = source_of(work, 1);
	give_with_flags(work, (struct partial){ a.bits ^ b.bits, a.unknown | b.unknown }, 0);
}

static uint64_t shifted(uint64_t value, unsigned count, unsigned size, enum rule_variant how)
{
	unsigned width = 8 * size, left = (how == ROTATE_LEFT ? count : width - count % width) % width;
	if (how == SHIFT_LEFT)
		return value << count;
	if (how == SHIFT_RIGHT)
		return value >> count;
	if (how == SHIFT_SIGNED)
		return (uint64_t)((int64_t)sign_extend(value, size) >> count);
	return left ? value << left | value >> (width - left) : value;
}

/* False if it is undefined, and so all else. */
static bool count_of(struct work *work, unsigned source, unsigned *count)
{
	unsigned mask = size_of(work) == 8 ? 63 : 31;
	*count = source_of(work, source).bits & mask;
	if (!(unknown_of(work, source) & mask))
		return true;
	rule_whole(work);
	return false;
}

void rule_shift(struct work *work)
{
	unsigned count, size = size_of(work);
	if (!count_of(work, 1, &count))
		return;
	enum rule_variant how = work->step->variant;
	struct partial value = source_of(work, 0);
	uint64_t last_out = shifted(value.unknown, count ? count - 1 : 0, size, how) &
			    (how == SHIFT_LEFT || how == ROTATE_LEFT ? top_bit(size) : 1);
	give_with_flags(work,
			(struct partial){ shifted(value.bits, count, size, how),
					  shifted(value.unknown, count, size, how) },
			(last_out ? FLAG_CARRY : 0) | (value.unknown ? FLAG_OVERFLOW : 0));
	if (!count)
		work->flags = work->registers->flags;
}

void rule_double_shift(struct work *work)
{
	unsigned count, width = 8 * size_of(work);
	if (!count_of(work, 2, &count))
		return;
	unsigned __int128 first = unknown_of(work, 0), second = unknown_of(work, 1);
	uint64_t unknown = work->step->variant == SHIFT_LEFT ? (first << width | second) << count >> width
							     : (second << width | first) >> count;
	give(work, unknown);
	work->flags = unknown & mask_of(size_of(work)) ? STATUS_FLAGS : 0;
}

static bool lowest_one_is_known(struct partial value)
{
	return !value.unknown || (least(value) & ((value.unknown & -value.unknown) - 1));
}

void rule_scan(struct work *work)
{
	struct partial value = operand_at(work, 1);
	bool known =
		work->step->variant == INVERTED ? least(value) >= value.unknown : lowest_one_is_known(value);
	give(work, all_if(!known));
	work->flags = known || least(value) ? 0 : STATUS_FLAGS;
}

/* PLAIN clears the lowest one; the others keep only it, or it and what lies below. */
void rule_lowest_bit(struct work *work)
{
	struct partial value = source_of(work, 0);
	if (work->step->variant == PLAIN)
		give_with_flags(work,
				(struct partial){ least(value) & (least(value) - 1),
						  value.unknown | (lowest_one_is_known(value)
									   ? 0
									   : least(value) & -least(value)) },
				least(value) || !value.unknown ? 0 : FLAG_CARRY);
	else if (!lowest_one_is_known(value))
		rule_whole(work);
}

void rule_low_bits(struct work *work)
{
	struct partial value = source_of(work, 0), count = source_of(work, 1);
	uint64_t mask = (uint8_t)count.bits < 64 ? (1ULL << (uint8_t)count.bits) - 1 : UINT64_MAX;
	if ((uint8_t)count.unknown)
		rule_whole(work);
	else
		give_with_flags(work, (struct partial){ value.bits & mask, value.unknown & mask }, 0);
}

/* `lane` is 1 if the bit is flipped, and so stays as it was known. */
void rule_bit(struct work *work)
{
	unsigned mask = 8 * size_of(work) - 1;
	uint64_t bit = 1ULL << (source_of(work, 1).bits & mask), unknown = unknown_of(work, 0);
	if (unknown_of(work, 1) & mask)
		return rule_whole(work);
	give(work, work->step->lane == 1 ? unknown : unknown & ~bit);
	work->flags = unknown & bit ? FLAG_CARRY : 0;
}

bool condition_holds(unsigned code, uint64_t flags)
{
	bool zero = flags & FLAG_ZERO, carry = flags & FLAG_CARRY, sign = flags & FLAG_SIGN;
	bool overflow = flags & FLAG_OVERFLOW, less = sign != overflow;
	const bool results[] = { overflow, carry,       zero, carry || zero, sign, flags & FLAG_PARITY,
				 less,     less || zero };
	return results[code / 2 % COUNT_OF(results)] != code % 2;
}

/* `lane` holds the condition's code. */
static bool condition_is_known(const struct work *work)
{
	uint64_t unknown = work->registers->flags & work->step->tested, flags = work->thread->flags;
	bool is_ordered = work->registers->flags & ORDER_IS_KNOWN && work->step->tested & FLAG_SIGN &&
			  work->step->tested & FLAG_OVERFLOW;
	if (is_ordered)
		unknown &= ~(FLAG_SIGN | FLAG_OVERFLOW);
	for (uint64_t flipped = unknown; flipped; flipped = (flipped - 1) & unknown)
		if (condition_holds(work->step->lane, flags ^ flipped) !=
		    condition_holds(work->step->lane, flags))
			return false;
	return true;
}

void rule_set(struct work *work)
{
	give(work, !condition_is_known(work));
}

void rule_choose(struct work *work)
{
	struct partial kept = operand_at(work, 0), other = operand_at(work, 1);
	if (condition_is_known(work))
		give(work,
		     condition_holds(work->step->lane, work->thread->flags) ? other.unknown : kept.unknown);
	else
		give(work, kept.unknown | other.unknown | (kept.bits ^ other.bits));
}

/* The loops and jrcxz have RCX for an operand. */
void rule_branch(struct work *work)
{
	if (work->step->tested ? condition_is_known(work) : !work_reads_undefined(work))
		return;
	work_trouble(work, TROUBLE_CONDITION, 0, 0);
	registers_set_flags(work->registers, 0);
}

void rule_jump(struct work *work)
{
	if (work_reads_undefined(work))
		work_trouble(work, TROUBLE_VALUE, sizeof(uint64_t), 0);
}
