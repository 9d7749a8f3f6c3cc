#include <inttypes.h>

#include "source/count/internal.h"

#define RULE "------------------------------------------------------------\n"
#define MEMBER(name)              \
	{                         \
#name, attr->name \
	}

void attr_describe(const struct perf_event_attr *attr, struct buffer *into)
{
	const struct {
		const char *name;
		uint64_t value;
	} members[] = {
		MEMBER(type),          MEMBER(size),           MEMBER(config),         MEMBER(sample_type),
		MEMBER(read_format),   MEMBER(disabled),       MEMBER(inherit),        MEMBER(pinned),
		MEMBER(exclusive),     MEMBER(exclude_user),   MEMBER(exclude_kernel), MEMBER(exclude_hv),
		MEMBER(exclude_idle),  MEMBER(enable_on_exec), MEMBER(precise_ip),     MEMBER(exclude_host),
		MEMBER(exclude_guest), MEMBER(bp_type),        MEMBER(config1),        MEMBER(config2),
	};
	buffer_printf(into, RULE "perf_event_attr:\n");
	for (size_t i = 0; i < COUNT_OF(members); i++) {
		const char *name = members[i].name;
		if (!members[i].value)
			continue;
		buffer_printf(into, "  %-32s ", name);
		if (strcmp(name, "sample_type") == 0) /* These two are always the same. */
			buffer_printf(into, "IDENTIFIER\n");
		else if (strcmp(name, "read_format") == 0)
			buffer_printf(into, "TOTAL_TIME_ENABLED|TOTAL_TIME_RUNNING\n");
		else
			buffer_printf(into, strstr(name, "config") ? "%#" PRIx64 "\n" : "%" PRIu64 "\n",
				      members[i].value);
	}
	buffer_printf(into, RULE);
}
