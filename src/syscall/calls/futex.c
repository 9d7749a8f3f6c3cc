/* Futexes. */
#include "syscall/row.h"

#include <linux/futex.h>
#include <time.h>

static const struct names bitsets = NAMES(NULL, N(FUTEX_BITSET_MATCH_ANY));
static const struct names updates =
	NAMES(NULL, N(FUTEX_OP_SET), N(FUTEX_OP_ADD), N(FUTEX_OP_OR), N(FUTEX_OP_ANDN), N(FUTEX_OP_XOR));
static const struct names comparisons =
	NAMES(NULL, N(FUTEX_OP_CMP_EQ), N(FUTEX_OP_CMP_NE), N(FUTEX_OP_CMP_LT), N(FUTEX_OP_CMP_LE),
	      N(FUTEX_OP_CMP_GT), N(FUTEX_OP_CMP_GE));
static const struct names waiter_flags = NAMES("FUTEX_???", N(FUTEX_32), N(FUTEX_PRIVATE_FLAG));
static const struct names futex2_flags = NAMES(
	"FUTEX2_???", { 0, "FUTEX2_SIZE_U8", 3 }, { 1, "FUTEX2_SIZE_U16", 3 }, { 2, "FUTEX2_SIZE_U32", 3 },
	{ 3, "FUTEX2_SIZE_U64", 3 }, N_IS(FUTEX2_NUMA, 4), N_IS(FUTEX2_PRIVATE, FUTEX_PRIVATE_FLAG));

static void put_operation(struct printer *p, uint64_t value)
{
	const struct variant *variant = variant_of(p->row, p->call);
	if (!variant) {
		print_selector(p, value);
		return;
	}
	char name[48];
	stpcpy(stpcpy(name, variant->name), value & FUTEX_PRIVATE_FLAG ? "_PRIVATE" : "");
	flags_begin(p);
	flags_word(p, name);
	if (value & FUTEX_CLOCK_REALTIME)
		flags_word(p, "FUTEX_CLOCK_REALTIME");
	flags_end(p, 0);
}

static void flags_shifted(struct printer *p, const struct names *names, uint32_t value, int shift)
{
	const char *name = names ? name_of(names, value) : NULL;
	if (name)
		flags_wordf(p, "%s<<%d", name, shift);
	else
		flags_wordf(p, "%#x<<%d", value, shift);
}

static void put_wake_operation(struct printer *p, uint64_t value)
{
	flags_begin(p);
	if (value >> 28 & FUTEX_OP_OPARG_SHIFT)
		flags_word(p, "FUTEX_OP_OPARG_SHIFT<<28");
	flags_shifted(p, &updates, value >> 28 & 7, 28);
	flags_shifted(p, NULL, value >> 12 & 0xfff, 12);
	flags_shifted(p, &comparisons, value >> 24 & 15, 24);
	flags_wordf(p, "%#x", (uint32_t)value & 0xfff);
	flags_end(p, 0);
}

static void item_waiter(struct printer *p, const void *item)
{
	const struct futex_waitv *waiter = item;
	struct_begin(p);
	FIELD(p, put_hex, waiter, val);
	FIELD(p, put_address, waiter, uaddr);
	FIELD_FLAGS(p, waiter_flags, waiter, flags);
	struct_end(p);
}

static void item_waiter_pair(struct printer *p, const void *item)
{
	put_items(p, item, 2, sizeof(struct futex_waitv), item_waiter);
}

#define TIMEOUT(name, ...) STRUCT_IN(name, struct timespec, item_timespec, __VA_ARGS__)
#define BITSET SYMBOL("val3", bitsets, .from = REGISTER(5))
#define TWO_FUTEXES UINT("val"), UINT("val2"), PTR("uaddr2")

static const struct variant operations[] = {
	VARIANT(FUTEX_WAIT, { UINT("val"), TIMEOUT("utime") }),
	VARIANT(FUTEX_WAKE, { UINT("val") }),
	VARIANT(FUTEX_FD, { UINT("val") }),
	VARIANT(FUTEX_REQUEUE, { TWO_FUTEXES }),
	VARIANT(FUTEX_CMP_REQUEUE, { TWO_FUTEXES, UINT("val3") }),
	VARIANT(FUTEX_WAKE_OP, { TWO_FUTEXES, ARG("val3", put_wake_operation) }),
	VARIANT(FUTEX_LOCK_PI, { TIMEOUT("utime", .from = REGISTER(3)) }),
	VARIANT(FUTEX_UNLOCK_PI, NO_ARGS),
	VARIANT(FUTEX_TRYLOCK_PI, NO_ARGS),
	VARIANT(FUTEX_WAIT_BITSET, { UINT("val"), TIMEOUT("utime"), BITSET }),
	VARIANT(FUTEX_WAKE_BITSET, { UINT("val"), BITSET }),
	VARIANT(FUTEX_WAIT_REQUEUE_PI, { UINT("val"), TIMEOUT("utime"), PTR("uaddr2") }),
	VARIANT(FUTEX_CMP_REQUEUE_PI, { TWO_FUTEXES, UINT("val3") }),
	VARIANT(FUTEX_LOCK_PI2, { TIMEOUT("utime", .from = REGISTER(3)) }),
};
static const struct variants futex_variants = VARIANTS(1, FUTEX_CMD_MASK, operations, "FUTEX_???");

static const struct call_row rows[] = {
	ROW(202, futex, CALL_FUTEX, 0, RET_INT,
	    { PTR("uaddr"), ARG("op", put_operation), UINT("val"), PTR("utime"), PTR("uaddr2"),
	      HEX32("val3") },
	    .variants = &futex_variants),
	ROW(449, futex_waitv, 0, 0, RET_INT,
	    { ARRAY_IN("waiters", struct futex_waitv, item_waiter, LEN_ARG(1)), UINT("nr_futexes"),
	      HEX32("flags"), TIMEOUT("timeout"), ARG("clockid", put_clock) }),
	ROW(454, futex_wake, 0, 0, RET_INT,
	    { PTR("uaddr"), SYMBOL("mask", bitsets), INT("nr"), FLAGS("flags", futex2_flags) }),
	ROW(455, futex_wait, 0, 0, RET_INT,
	    { PTR("uaddr"), SIZE("val"), SYMBOL("mask", bitsets), FLAGS("flags", futex2_flags),
	      TIMEOUT("timeout"), ARG("clockid", put_clock) }),
	ROW(456, futex_requeue, 0, 0, RET_INT,
	    { STRUCT_IN("waiters", struct futex_waitv[2], item_waiter_pair), HEX32("flags"), INT("nr_wake"),
	      INT("nr_requeue") }),
};

FAMILY(futex, rows);
