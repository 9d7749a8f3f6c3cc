/* The rules for SSE and AVX2. Most results are known or unknown lane by lane. */
#include "dbt/memcheck/track/step.h"

enum {
	HALF = 16 /* Many instructions treat the halves of a register apart. */
};

#define EACH_LANE(at, work, size) for (unsigned at = 0; (at) < size_of(work); (at) += (size))

static unsigned size_of(const struct work *work)
{
	return work->step->operands[0].size;
}

static const union lanes *shadow_in(const struct work *work, unsigned source)
{
	return &work->in[work->step->sources[source]];
}

static union lanes value_in(const struct work *work, unsigned source)
{
	return work_value(work, work->step->sources[source]);
}

void rule_shuffle(struct work *work)
{
	const struct step *step = work->step;
	const uint8_t *bytes = (const uint8_t *)work->in;
	unsigned size = step->operands[0].kind == OPERAND_VECTOR ? VECTOR_SIZE : size_of(work);
	for (unsigned i = 0; i < size; i++)
		work->out[0].bytes[i] = step->order[i] ? bytes[step->order[i] - 1] : 0;
}

void rule_lanes(struct work *work)
{
	const struct step *step = work->step;
	union lanes any = { .words = { 0 } };
	for (unsigned i = 0; i < step->count; i++)
		for (unsigned k = 0; step->operands[i].read && k < COUNT_OF(any.words); k++)
			any.words[k] |= work->in[i].words[k];
	EACH_LANE(at, work, step->lane)
		lane_put(&work->out[0], at, step->lane, all_if(lane_get(&any, at, step->lane)));
}

/* The rest of the result comes from the first vector that is read, or stays. INVERTED tells that its low lane
 * plays no part. */
void rule_scalar(struct work *work)
{
	const struct step *step = work->step;
	unsigned carrier = step->vex ? step->sources[0] : 0;
	bool undefined = false;
	for (unsigned i = 0; i < step->count; i++)
		if (step->operands[i].read && (i != carrier || step->variant != INVERTED))
			undefined |= lane_get(&work->in[i], 0, step->source_lane) != 0;
	work->out[0].words[0] = work->in[carrier].words[0];
	work->out[0].words[1] = work->in[carrier].words[1];
	lane_put(&work->out[0], 0, step->lane, all_if(undefined));
}

/* SHIFT_SIGNED for an extension of integers, which is exact. */
void rule_resize(struct work *work)
{
	const struct step *step = work->step;
	for (unsigned i = 0; i * step->lane < size_of(work) && i * step->source_lane < step->operands[1].size;
	     i++) {
		uint64_t unknown = lane_get(&work->in[1], i * step->source_lane, step->source_lane);
		lane_put(&work->out[0], i * step->lane, step->lane,
			 step->variant == SHIFT_SIGNED ? sign_extend(unknown, step->source_lane)
						       : all_if(unknown));
	}
}

/* Each half of the result has one lane for two from the first source, and then from the second. */
void rule_pack(struct work *work)
{
	unsigned lane = work->step->lane;
	EACH_LANE(at, work, lane) {
		const union lanes *source = shadow_in(work, at % HALF >= HALF / 2);
		unsigned from = at / HALF * HALF + at % (HALF / 2) * 2;
		lane_put(&work->out[0], at, lane,
			 all_if(lane_get(source, from, lane) | lane_get(source, from + lane, lane)));
	}
}

static uint64_t unknown_of_and(uint64_t a, uint64_t a_unknown, uint64_t b, uint64_t b_unknown)
{
	return (a_unknown | b_unknown) & (a | a_unknown) & (b | b_unknown);
}

static void conjoin(struct work *work, bool first_inverted, bool second_inverted)
{
	union lanes a = value_in(work, 0), b = value_in(work, 1);
	for (unsigned i = 0; i < size_of(work) / 8; i++)
		work->out[0].words[i] =
			unknown_of_and(a.words[i] ^ all_if(first_inverted), shadow_in(work, 0)->words[i],
				       b.words[i] ^ all_if(second_inverted), shadow_in(work, 1)->words[i]);
}

void rule_vector_and(struct work *work)
{
	conjoin(work, work->step->variant == INVERTED, false);
}

void rule_vector_or(struct work *work)
{
	conjoin(work, true, true);
}

void rule_vector_xor(struct work *work)
{
	for (unsigned i = 0; i < size_of(work) / 8; i++)
		work->out[0].words[i] = shadow_in(work, 0)->words[i] | shadow_in(work, 1)->words[i];
}

void rule_vector_equal(struct work *work)
{
	unsigned lane = work->step->lane;
	union lanes a = value_in(work, 0), b = value_in(work, 1);
	EACH_LANE(at, work, lane) {
		uint64_t unknown =
			lane_get(shadow_in(work, 0), at, lane) | lane_get(shadow_in(work, 1), at, lane);
		bool differs = (lane_get(&a, at, lane) ^ lane_get(&b, at, lane)) & ~unknown;
		lane_put(&work->out[0], at, lane, all_if(unknown && !differs));
	}
}

/* Of unsigned lanes, where a known zero settles it. */
void rule_vector_least(struct work *work)
{
	unsigned lane = work->step->lane;
	rule_lanes(work);
	for (unsigned source = 0; source < 2; source++) {
		union lanes value = value_in(work, source);
		EACH_LANE(at, work, lane)
			if (!(lane_get(&value, at, lane) | lane_get(shadow_in(work, source), at, lane)))
				lane_put(&work->out[0], at, lane, 0);
	}
}

void rule_vector_shift(struct work *work)
{
	unsigned lane = work->step->lane, width = 8 * lane;
	uint64_t count = value_in(work, 1).words[0];
	EACH_LANE(at, work, lane) {
		uint64_t unknown = lane_get(shadow_in(work, 0), at, lane);
		if (work->step->variant == SHIFT_SIGNED)
			unknown = (uint64_t)((int64_t)sign_extend(unknown, lane) >> MIN(count, width - 1));
		else if (count >= width)
			unknown = 0;
		else
			unknown = work->step->variant == SHIFT_LEFT ? unknown << count : unknown >> count;
		lane_put(&work->out[0], at, lane, unknown | all_if(shadow_in(work, 1)->words[0]));
	}
}

void rule_signs(struct work *work)
{
	unsigned lane = work->step->lane;
	for (unsigned i = 0; i * lane < work->step->operands[1].size; i++)
		work->out[0].words[0] |= (uint64_t)(work->in[1].bytes[i * lane + lane - 1] >> 7) << i;
}

static bool emptiness_is_known(const struct work *work, bool first_inverted)
{
	union lanes a = value_in(work, 0), b = value_in(work, 1);
	uint64_t any_unknown = 0, any_one = 0;
	for (unsigned i = 0; i < size_of(work) / 8; i++) {
		uint64_t first = a.words[i] ^ all_if(first_inverted);
		uint64_t unknown = unknown_of_and(first, shadow_in(work, 0)->words[i], b.words[i],
						  shadow_in(work, 1)->words[i]);
		any_unknown |= unknown;
		any_one |= first & b.words[i] & ~unknown;
	}
	return any_one || !any_unknown;
}

void rule_vector_test(struct work *work)
{
	work->flags = (emptiness_is_known(work, false) ? 0 : FLAG_ZERO) |
		      (emptiness_is_known(work, true) ? 0 : FLAG_CARRY);
}

void rule_pick_bytes(struct work *work)
{
	union lanes picks = value_in(work, 1);
	EACH_LANE(at, work, 1) {
		uint8_t picked = shadow_in(work, 0)->bytes[at / HALF * HALF + picks.bytes[at] % HALF];
		work->out[0].bytes[at] = shadow_in(work, 1)->bytes[at] ? UNDEFINED
					 : picks.bytes[at] >> 7        ? 0
								       : picked;
	}
}

void rule_permute(struct work *work)
{
	union lanes picks = value_in(work, 0);
	EACH_LANE(at, work, 4)
		lane_put(&work->out[0], at, 4,
			 all_if(shadow_in(work, 0)->bytes[at] & 7) |
				 lane_get(shadow_in(work, 1), picks.bytes[at] % 8 * 4, 4));
}

void rule_blend(struct work *work)
{
	unsigned lane = work->step->lane;
	union lanes picks = value_in(work, 2);
	EACH_LANE(at, work, lane) {
		unsigned top = at + lane - 1;
		lane_put(&work->out[0], at, lane,
			 all_if(shadow_in(work, 2)->bytes[top] >> 7) |
				 lane_get(shadow_in(work, picks.bytes[top] >> 7), at, lane));
	}
}

/* What follows the end of a text plays no part. */
void rule_text_compare(struct work *work)
{
	for (unsigned source = 0; source < 2; source++) {
		union lanes text = value_in(work, source);
		for (unsigned at = 0; at < HALF; at++) {
			if (shadow_in(work, source)->bytes[at])
				return rule_whole(work);
			if (!text.bytes[at])
				break;
		}
	}
}
