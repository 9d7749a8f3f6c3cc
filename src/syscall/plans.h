/* What the engines take from the table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi/calls.h"
#include "abi/plan.h"
#include "base/error.h"

/* Never fails: a call that the table lacks has an empty plan. `call` may have CALL_COMPAT set. */
struct copy_plan syscall_plan(int32_t call);
/* All variants, in order of call and selector. */
const struct plan_variant *syscall_variants(size_t *count);

/* By entry, 64-bit first, then by number. A number past the table counts as the last. */
struct call_set {
	bool has[2][CALL_NUMBERS];
};

/* strace's expressions: "all", "none", "open,close", "!read", "%file", "/^sched_", "?name". */
struct error *call_set_parse(const char *text, struct call_set *out);
bool call_set_has(const struct call_set *set, int32_t call);
