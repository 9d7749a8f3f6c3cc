/* count(), sum(), hist() and the other functions that can only be assigned to a map. */
#include "lang/check/checker.h"

enum {
	LINEAR_BUCKETS_MAX = 1000,
	HIST_BITS_MAX = 5,
};

static const struct {
	const char *name;
	uint8_t least, most;
} aggregates[] = {
	[AGGREGATE_COUNT] = { "count", 0, 0 }, [AGGREGATE_SUM] = { "sum", 1, 1 },
	[AGGREGATE_AVERAGE] = { "avg", 1, 1 }, [AGGREGATE_MINIMUM] = { "min", 1, 1 },
	[AGGREGATE_MAXIMUM] = { "max", 1, 1 }, [AGGREGATE_STATS] = { "stats", 1, 1 },
	[AGGREGATE_HIST] = { "hist", 1, 2 },   [AGGREGATE_LHIST] = { "lhist", 4, 4 },
};

const char *aggregate_name(enum aggregate aggregate)
{
	return aggregates[aggregate].name;
}

enum aggregate aggregate_called(const struct node *node)
{
	for (size_t i = AGGREGATE_COUNT; node->kind == NODE_CALL && i < COUNT_OF(aggregates); i++)
		if (strcmp(node->text, aggregates[i].name) == 0)
			return i;
	return AGGREGATE_NONE;
}

static struct buckets check_linear(struct checker *c, const struct node *low)
{
	struct buckets buckets = { .low = check_constant(c, low, INT64_MIN / 2, INT64_MAX / 2 - 1) };
	buckets.high = check_constant(c, low->next, buckets.low + 1, INT64_MAX / 2);
	buckets.step = check_constant(c, low->next->next, 1, buckets.high - buckets.low);
	int64_t count = (buckets.high - buckets.low - 1) / buckets.step + 1;
	if (count > LINEAR_BUCKETS_MAX)
		fail_at(c, low->next->next, "this step makes %jd buckets, and the limit is %d",
			(intmax_t)count, LINEAR_BUCKETS_MAX);
	buckets.count = count + 2;
	return buckets;
}

static struct buckets check_buckets(struct checker *c, enum aggregate aggregate, const struct node *call)
{
	if (aggregate < AGGREGATE_HIST || !call->a)
		return (struct buckets){ 0 };
	if (aggregate == AGGREGATE_LHIST)
		return check_linear(c, call->a->next);
	uint32_t bits = call->a->next ? check_constant(c, call->a->next, 0, HIST_BITS_MAX) : 0;
	return (struct buckets){ .bits = bits, .count = 1 + ((64 - bits) << bits) };
}

const struct expr *assign_aggregate(struct checker *c, const struct node *assignment)
{
	const struct node *target = assignment->a, *call = assignment->b;
	enum aggregate aggregate = aggregate_called(call);
	struct script_map *map = map_named(c, target);
	unsigned failures = c->unit->failures;
	const struct expr *key = check_key(c, target, map, target->a);
	if (assignment->op)
		return fail_at(c, assignment, "%s() is assigned with a plain =", call->text);
	if (!check_count(c, call, aggregates[aggregate].least, aggregates[aggregate].most))
		return key;
	const struct expr *value = call->a ? check_number(c, call->a) : make_number(c, 1, &type_int64);
	struct buckets buckets = check_buckets(c, aggregate, call);
	bool first = !map->value;
	/* A difference that wrapped round is far more likely than a true value of 2^63 or more. */
	bool is_signed = value->type->is_signed || value->type->size < sizeof(uint64_t) || buckets.count;
	if (c->unit->failures != failures ||
	    !learn_value(c, assignment, map, aggregate, type_integer(sizeof(uint64_t), is_signed)))
		return key;
	if (!first && memcmp(&buckets, &map->buckets, sizeof buckets) != 0)
		return fail_at(c, call, "%s has other buckets elsewhere", map->name);
	map->buckets = buckets;
	return make_expr(c, (struct expr){ EXPR_GATHER, &type_void, key, make_convert(c, value, map->value),
					   .map = map });
}
