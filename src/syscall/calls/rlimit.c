/* Limits on resources. */
#include "syscall/calls/common.h"

#include <sys/resource.h>

static void put_limit(struct printer *p, uint64_t limit)
{
	if (limit == RLIM_INFINITY) {
		put_word(p, "RLIM64_INFINITY");
	} else if (limit > 1024 && limit % 1024 == 0 && !in_json(p)) {
		put_uint(p, limit / 1024);
		put_suffix(p, "*1024");
	} else {
		put_uint(p, limit);
	}
}

static void item_limits(struct printer *p, const void *item)
{
	const struct rlimit *limits = item;
	struct_begin(p);
	FIELD(p, put_limit, limits, rlim_cur);
	FIELD(p, put_limit, limits, rlim_max);
	struct_end(p);
}

static const struct call_row rows[] = {
	ROW(97, getrlimit, 0, 0, RET_INT,
	    { SYMBOL("resource", resources), STRUCT_OUT("rlim", struct rlimit, item_limits) }),
	ROW(160, setrlimit, 0, 0, RET_INT,
	    { SYMBOL("resource", resources), STRUCT_IN("rlim", struct rlimit, item_limits) }),
	ROW(302, prlimit64, 0, 0, RET_INT,
	    { INT("pid"), SYMBOL("resource", resources), STRUCT_IN("new_rlim", struct rlimit, item_limits),
	      STRUCT_OUT("old_rlim", struct rlimit, item_limits) }),
};

FAMILY(rlimit, rows);
