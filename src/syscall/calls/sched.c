/* Priorities, policies and processors. */
#include "syscall/row.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/resource.h>

static const struct names priority_subjects = NAMES("PRIO_???", N(PRIO_PROCESS), N(PRIO_PGRP), N(PRIO_USER));
static const struct names policies =
	NAMES("SCHED_???", N_IS(SCHED_OTHER, SCHED_NORMAL), N(SCHED_FIFO), N(SCHED_RR), N(SCHED_BATCH),
	      N_IS(SCHED_ISO, 4), N(SCHED_IDLE), N(SCHED_DEADLINE), N_IS(SCHED_EXT, 7));
static const struct names attribute_flags =
	NAMES("SCHED_FLAG_???", N(SCHED_FLAG_RESET_ON_FORK), N(SCHED_FLAG_RECLAIM), N(SCHED_FLAG_DL_OVERRUN),
	      N(SCHED_FLAG_KEEP_POLICY), N(SCHED_FLAG_KEEP_PARAMS), N(SCHED_FLAG_UTIL_CLAMP_MIN),
	      N(SCHED_FLAG_UTIL_CLAMP_MAX));

static void explain_policy(struct printer *p)
{
	explain_with(p, &policies);
}

static void put_processors(struct printer *p, uint64_t address)
{
	struct bytes set = peek_bytes(p, address, (uint32_t)step_length(p, &p->arg->copy));
	if (!set.size) {
		put_address(p, address);
		return;
	}
	set_begin(p);
	for (size_t cpu = 0; cpu < set.size * 8; cpu++)
		if (set.data[cpu / 8] >> cpu % 8 & 1)
			put_uint(p, cpu);
	array_end(p);
}

static void put_attributes(struct printer *p, uint64_t address)
{
	struct sched_attr attr = { 0 };
	if (is_unwritten(p)) {
		put_address(p, address);
		return;
	}
	if (!fetch(p, address, &attr, SCHED_ATTR_SIZE_VER0))
		return;
	struct_begin(p);
	FIELD(p, put_uint, &attr, size);
	FIELD_SYMBOL(p, policies, &attr, sched_policy);
	FIELD_FLAGS(p, attribute_flags, &attr, sched_flags);
	FIELD(p, put_int, &attr, sched_nice);
	FIELD(p, put_uint, &attr, sched_priority);
	FIELD(p, put_uint, &attr, sched_runtime);
	FIELD(p, put_uint, &attr, sched_deadline);
	FIELD(p, put_uint, &attr, sched_period);
	if (attr.size >= SCHED_ATTR_SIZE_VER1 && peek(p, address, &attr, SCHED_ATTR_SIZE_VER1)) {
		FIELD(p, put_uint, &attr, sched_util_min);
		FIELD(p, put_uint, &attr, sched_util_max);
	}
	struct_end(p);
}

#define PROCESSORS(name, moments, len) \
	ARG(name, put_processors, .copy = COPY(COPY_BLOCK, moments, len, .unit = 1))
#define ATTRIBUTES(name, moments) \
	ARG(name, put_attributes, .copy = COPY(COPY_BLOCK, moments, .unit = SCHED_ATTR_SIZE_VER1))

static const struct call_row rows[] = {
	ROW(24, sched_yield, 0, 0, RET_INT, NO_ARGS),
	ROW(140, getpriority, 0, 0, RET_INT, { SYMBOL("which", priority_subjects), INT("who") }),
	ROW(141, setpriority, 0, 0, RET_INT,
	    { SYMBOL("which", priority_subjects), INT("who"), INT("niceval") }),
	ROW(142, sched_setparam, 0, 0, RET_INT, { INT("pid"), BOXED_IN("param", int, item_int) }),
	ROW(143, sched_getparam, 0, 0, RET_INT, { INT("pid"), BOXED_OUT("param", int, item_int) }),
	ROW(144, sched_setscheduler, 0, 0, RET_INT,
	    { INT("pid"), SYMBOL("policy", policies), BOXED_IN("param", int, item_int) }),
	ROW(145, sched_getscheduler, 0, 0, RET_INT, { INT("pid") }, .explain = explain_policy),
	ROW(146, sched_get_priority_max, 0, 0, RET_INT, { SYMBOL("policy", policies) }),
	ROW(147, sched_get_priority_min, 0, 0, RET_INT, { SYMBOL("policy", policies) }),
	ROW(148, sched_rr_get_interval, 0, 0, RET_INT,
	    { INT("pid"), STRUCT_OUT("interval", struct timespec, item_timespec) }),
	ROW(203, sched_setaffinity, 0, 0, RET_INT,
	    { INT("pid"), UINT("len"), PROCESSORS("user_mask_ptr", AT_ENTRY, LEN_ARG(1)) }),
	ROW(204, sched_getaffinity, 0, 0, RET_INT,
	    { INT("pid"), UINT("len"), PROCESSORS("user_mask_ptr", AT_SUCCESS, LEN_RESULT) }),
	ROW(309, getcpu, 0, 0, RET_INT,
	    { BOXED_OUT("cpup", int, item_uint), BOXED_OUT("nodep", int, item_uint), PTR("unused") }),
	ROW(314, sched_setattr, 0, 0, RET_INT, { INT("pid"), ATTRIBUTES("uattr", AT_ENTRY), UINT("flags") }),
	ROW(315, sched_getattr, 0, 0, RET_INT,
	    { INT("pid"), ATTRIBUTES("uattr", AT_SUCCESS), UINT("usize"), UINT("flags") }),
};

FAMILY(sched, rows);
