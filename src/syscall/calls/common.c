#include "syscall/calls/common.h"

void item_symbol(struct printer *p, const void *item)
{
	put_symbol(p, p->arg->names, *(const uint32_t *)item);
}

void item_flags(struct printer *p, const void *item)
{
	put_flags(p, p->arg->names, *(const uint32_t *)item);
}

static void put_sigmask_at(struct printer *p, uint64_t address, uint64_t size)
{
	if (size == sizeof(uint64_t))
		put_struct_at(p, address, size, item_sigset);
	else
		put_address(p, address);
}

void print_sigmask(struct printer *p, uint64_t value)
{
	put_sigmask_at(p, value, step_length(p, &p->arg->copy));
}

void item_sigmask_pair(struct printer *p, const void *item)
{
	const uint64_t *pair = item;
	struct_begin(p);
	field(p, "sigmask");
	put_sigmask_at(p, pair[0], pair[1]);
	field(p, "sigsetsize");
	put_uint(p, pair[1]);
	struct_end(p);
}

bool fetch_sized(struct printer *p, uint64_t address, void *into, size_t size, size_t least)
{
	uint32_t given = step_length(p, &p->arg->copy);
	memset(into, 0, size);
	if (given >= least)
		return fetch(p, address, into, MIN(given, size));
	put_address(p, address);
	return false;
}

void explain_flags(struct printer *p, const char *label, const struct names *names)
{
	if (!p->call->result)
		return;
	aside_begin(p, label);
	put_flags(p, names, p->call->result);
	aside_end(p);
}
