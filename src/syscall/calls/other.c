/* Calls without a family: personality, I/O priority, random bytes and memory barriers. */
#include "syscall/calls/common.h"

#include <linux/ioprio.h>
#include <linux/membarrier.h>
#include <linux/personality.h>

static void put_personality(struct printer *p, uint64_t value)
{
	const char *name = name_of(&personalities, value & PER_MASK);
	if (!name) {
		print_hex32(p, value);
		return;
	}
	flags_begin(p);
	flags_word(p, name);
	flags_end(p, flags_known(p, &personality_flags, (uint32_t)value & ~PER_MASK));
}

static void explain_personality(struct printer *p)
{
	aside_begin(p, NULL);
	put_personality(p, p->call->result);
	aside_end(p);
}

static void put_priority(struct printer *p, uint64_t value)
{
	const char *class = name_of(&priority_classes, (uint32_t)value >> IOPRIO_CLASS_SHIFT);
	if (class)
		put_wordf(p, "IOPRIO_PRIO_VALUE(%s, %lu)", class, value % (1 << IOPRIO_CLASS_SHIFT));
	else
		print_int(p, value);
}

static void explain_priority(struct printer *p)
{
	aside_begin(p, NULL);
	put_priority(p, p->call->result);
	aside_end(p);
}

static void print_random(struct printer *p, uint64_t value)
{
	struct bytes bytes =
		peek_bytes(p, value, MIN(step_length(p, &p->arg->copy), p->options->string_limit));
	if (call_failed(p->call) || !value)
		put_address(p, value);
	else
		put_hex_string(p, bytes, bytes.size < (uint64_t)p->call->result);
}

static void explain_barriers(struct printer *p)
{
	explain_flags(p, NULL, &barrier_commands);
}

static bool names_cpu(const struct call *call)
{
	return call->args[1] & MEMBARRIER_CMD_FLAG_CPU;
}

static const struct call_row rows[] = {
	ROW(135, personality, 0, 0, RET_HEX, { ARG("personality", put_personality) },
	    .explain = explain_personality),
	ROW(251, ioprio_set, 0, 0, RET_INT,
	    { SYMBOL("which", priority_targets), INT("who"), ARG("ioprio", put_priority) }),
	ROW(252, ioprio_get, 0, 0, RET_INT, { SYMBOL("which", priority_targets), INT("who") },
	    .explain = explain_priority),
	ROW(318, getrandom, 0, 0, RET_INT,
	    { ARG("ubuf", print_random, .copy = COPY(COPY_DATA, AT_SUCCESS, LEN_RESULT)), SIZE("len"),
	      FLAGS("flags", random_flags) }),
	ROW(324, membarrier, 0, 0, RET_HEX,
	    { SYMBOL("cmd", barrier_commands), FLAGS("flags", barrier_flags),
	      INT("cpu_id", .shown = names_cpu) },
	    .explain = explain_barriers),
};

FAMILY(other, rows);
