/* prctl. */
#include "syscall/calls/common.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>

enum {
	THREAD_NAME_SIZE = 16
};

static void print_thread_name(struct printer *p, uint64_t value)
{
	struct bytes name = peek_bytes(p, value, THREAD_NAME_SIZE);
	if (name.size)
		put_chars(p, (const char *)name.data, name.size);
	else
		put_address(p, value);
}

static void item_signal(struct printer *p, const void *item)
{
	put_signal(p, *(const uint32_t *)item);
}

static void print_tracer(struct printer *p, uint64_t value)
{
	if ((int)value == (int)PR_SET_PTRACER_ANY)
		put_word(p, "PR_SET_PTRACER_ANY");
	else
		put_uint(p, value);
}

static void print_ambient_capability(struct printer *p, uint64_t value)
{
	if (p->call->args[1] == PR_CAP_AMBIENT_CLEAR_ALL)
		put_hex(p, value);
	else
		put_symbol(p, &capabilities, value);
}

static bool sets_filter(const struct call *call)
{
	return call->args[1] == SECCOMP_MODE_FILTER;
}

static bool sets_unknown_mode(const struct call *call)
{
	return call->args[1] != SECCOMP_MODE_STRICT && !sets_filter(call);
}

static void explain_dumpable(struct printer *p)
{
	explain_with(p, &dumpable_modes);
}

static void explain_secure_bits(struct printer *p)
{
	explain_flags(p, NULL, &secure_bits);
}

static void explain_memory_error_policy(struct printer *p)
{
	explain_with(p, &memory_error_policies);
}

static void explain_speculation(struct printer *p)
{
	explain_flags(p, NULL, &speculation_states);
}

#define THREAD_NAME(moments) \
	ARG("arg2", print_thread_name, .copy = COPY(COPY_BLOCK, moments, .unit = THREAD_NAME_SIZE))
#define THE_REST HEX("arg3"), HEX("arg4"), HEX("arg5")

static const struct variant option_list[] = {
	VARIANT(PR_SET_PDEATHSIG, { SIGNAL("arg2") }),
	VARIANT(PR_GET_PDEATHSIG, { BOXED_OUT("arg2", int, item_signal) }),
	VARIANT(PR_SET_DUMPABLE, { SYMBOL("arg2", dumpable_modes) }),
	VARIANT(PR_GET_DUMPABLE, NO_ARGS, .explain = explain_dumpable),
	VARIANT(PR_SET_KEEPCAPS, { SIZE("arg2") }),
	VARIANT(PR_GET_KEEPCAPS, NO_ARGS),
	VARIANT(PR_SET_TIMING, { SIZE("arg2") }),
	VARIANT(PR_GET_TIMING, NO_ARGS),
	VARIANT(PR_SET_NAME, { THREAD_NAME(AT_ENTRY) }),
	VARIANT(PR_GET_NAME, { THREAD_NAME(AT_SUCCESS) }),
	VARIANT(PR_SET_SECCOMP,
		{ SYMBOL("arg2", seccomp_modes), SECCOMP_FILTER_IN("arg3", .shown = sets_filter),
		  HEX("arg3", .from = REGISTER(2), .shown = sets_unknown_mode),
		  HEX("arg4", .from = REGISTER(3), .shown = sets_unknown_mode),
		  HEX("arg5", .from = REGISTER(4), .shown = sets_unknown_mode) }),
	VARIANT(PR_GET_SECCOMP, NO_ARGS),
	VARIANT(PR_CAPBSET_READ, { SYMBOL("arg2", capabilities) }),
	VARIANT(PR_CAPBSET_DROP, { SYMBOL("arg2", capabilities) }),
	VARIANT(PR_SET_TSC, { SYMBOL("arg2", counter_modes) }),
	VARIANT(PR_GET_TSC, { BOXED_SYMBOL("arg2", AT_SUCCESS, counter_modes) }),
	VARIANT(PR_SET_SECUREBITS, { FLAGS("arg2", secure_bits) }),
	VARIANT(PR_GET_SECUREBITS, NO_ARGS, .result = RET_HEX, .explain = explain_secure_bits),
	VARIANT(PR_SET_TIMERSLACK, { SIZE("arg2") }),
	VARIANT(PR_GET_TIMERSLACK, NO_ARGS),
	VARIANT(PR_TASK_PERF_EVENTS_DISABLE, NO_ARGS),
	VARIANT(PR_TASK_PERF_EVENTS_ENABLE, NO_ARGS),
	VARIANT(PR_MCE_KILL_GET, { HEX("arg2"), THE_REST }, .explain = explain_memory_error_policy),
	VARIANT(PR_SET_MM, { SYMBOL("arg2", memory_map_fields), THE_REST }),
	VARIANT(PR_SET_PTRACER, { ARG("arg2", print_tracer) }),
	VARIANT(PR_SET_CHILD_SUBREAPER, { SIZE("arg2") }),
	VARIANT(PR_GET_CHILD_SUBREAPER, { BOXED_OUT("arg2", int, item_uint) }),
	VARIANT(PR_SET_NO_NEW_PRIVS, { SIZE("arg2"), THE_REST }),
	VARIANT(PR_GET_TID_ADDRESS, { BOXED_OUT("arg2", uint64_t, item_address) }),
	VARIANT(PR_SET_THP_DISABLE, { SIZE("arg2"), THE_REST }),
	VARIANT(PR_CAP_AMBIENT, { SYMBOL("arg2", ambient_operations), ARG("arg3", print_ambient_capability),
				  HEX("arg4"), HEX("arg5") }),
	VARIANT(PR_SET_SPECULATION_CTRL,
		{ SYMBOL("arg2", speculations), SYMBOL("arg3", speculation_states) }),
	VARIANT(PR_GET_SPECULATION_CTRL, { SYMBOL("arg2", speculations) }, .result = RET_HEX,
		.explain = explain_speculation),
	VARIANT(PR_SET_VMA,
		{ SYMBOL("arg2", region_attributes), PTR("arg3"), SIZE("arg4"), TEXT_IN("arg5") }),
};
static const struct variants options = VARIANTS(0, UINT32_MAX, option_list, NULL);

static const struct call_row rows[] = {
	ROW(157, prctl, 0, IS_CREDS, RET_INT, { SYMBOL("option", prctl_options), HEX("arg2"), THE_REST },
	    .variants = &options),
};

FAMILY(prctl, rows);
