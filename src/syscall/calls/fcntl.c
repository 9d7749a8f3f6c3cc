/* fcntl and flock. */
#include "syscall/calls/common.h"

#include <fcntl.h>

static void put_lock(struct printer *p, const struct flock *lock, bool with_holder)
{
	struct_begin(p);
	FIELD_SYMBOL(p, lock_types, lock, l_type);
	FIELD_SYMBOL(p, whences, lock, l_whence);
	FIELD(p, put_int, lock, l_start);
	FIELD(p, put_int, lock, l_len);
	if (with_holder)
		FIELD(p, put_int, lock, l_pid);
	struct_end(p);
}

static void item_wanted_lock(struct printer *p, const void *item)
{
	put_lock(p, item, false);
}

static void item_held_lock(struct printer *p, const void *item)
{
	put_lock(p, item, true);
}

static void item_owner(struct printer *p, const void *item)
{
	const struct f_owner_ex *owner = item;
	struct_begin(p);
	FIELD_SYMBOL(p, owner_types, owner, type);
	FIELD(p, put_int, owner, pid);
	struct_end(p);
}

static void explain_descriptor_flags(struct printer *p)
{
	explain_flags(p, "flags", &descriptor_flags);
}

static void explain_status_flags(struct printer *p)
{
	aside_begin(p, "flags");
	put_open_flags(p, p->call->result);
	aside_end(p);
}

static void explain_signal(struct printer *p)
{
	if (!p->call->result)
		return;
	aside_begin(p, NULL);
	put_signal(p, p->call->result);
	aside_end(p);
}

static void explain_lease(struct printer *p)
{
	explain_with(p, &lock_types);
}

static void explain_seals(struct printer *p)
{
	explain_flags(p, "seals", &seals);
}

#define WANTED_LOCK STRUCT_IN("arg", struct flock, item_wanted_lock)
#define HELD_LOCK STRUCT_OUT("arg", struct flock, item_held_lock)

static const struct variant command_list[] = {
	VARIANT(F_DUPFD, { LONG("arg") }, .result = RET_FD),
	VARIANT(F_DUPFD_CLOEXEC, { LONG("arg") }, .result = RET_FD),
	VARIANT(F_GETFD, NO_ARGS, .result = RET_HEX, .explain = explain_descriptor_flags),
	VARIANT(F_SETFD, { FLAGS("arg", descriptor_flags) }),
	VARIANT(F_GETFL, NO_ARGS, .result = RET_HEX, .explain = explain_status_flags),
	VARIANT(F_SETFL, { ARG("arg", put_open_flags) }),
	VARIANT(F_GETLK, { HELD_LOCK }),
	VARIANT(F_SETLK, { WANTED_LOCK }),
	VARIANT(F_SETLKW, { WANTED_LOCK }),
	VARIANT(F_OFD_GETLK, { HELD_LOCK }),
	VARIANT(F_OFD_SETLK, { WANTED_LOCK }),
	VARIANT(F_OFD_SETLKW, { WANTED_LOCK }),
	VARIANT(F_GETOWN, NO_ARGS),
	VARIANT(F_SETOWN, { INT("arg") }),
	VARIANT(F_GETOWN_EX, { STRUCT_OUT("arg", struct f_owner_ex, item_owner) }),
	VARIANT(F_SETOWN_EX, { STRUCT_IN("arg", struct f_owner_ex, item_owner) }),
	VARIANT(F_GETSIG, NO_ARGS, .explain = explain_signal),
	VARIANT(F_SETSIG, { SIGNAL("arg") }),
	VARIANT(F_GETLEASE, NO_ARGS, .result = RET_HEX, .explain = explain_lease),
	VARIANT(F_SETLEASE, { SYMBOL("arg", lock_types) }),
	VARIANT(F_NOTIFY, { FLAGS("arg", directory_events) }),
	VARIANT(F_GETPIPE_SZ, NO_ARGS),
	VARIANT(F_SETPIPE_SZ, { LONG("arg") }),
	VARIANT(F_GET_SEALS, NO_ARGS, .result = RET_HEX, .explain = explain_seals),
	VARIANT(F_ADD_SEALS, { FLAGS("arg", seals) }),
};
static const struct variants commands = VARIANTS(1, UINT32_MAX, command_list, NULL);

static const struct call_row rows[] = {
	ROW(72, fcntl, CALL_FD | CALL_LOCKS_FILE, IS_DESC, RET_INT,
	    { FD("fd"), SYMBOL("cmd", fcntl_commands), HEX("arg") }, .variants = &commands),
	ROW(73, flock, CALL_FD | CALL_LOCKS_FILE, IS_DESC, RET_INT,
	    { FD("fd"), FLAGS("cmd", flock_operations) }),
};

FAMILY(fcntl, rows);
