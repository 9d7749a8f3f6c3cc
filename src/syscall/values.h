/* What decoders share: the way to the copied memory, and printers of common values. */
#pragma once

#include "syscall/printer.h"

typedef void value_printer(struct printer *p, uint64_t value);
/* `item` is whole and aligned, but its contents are untrusted. */
typedef void item_printer(struct printer *p, const void *item);

/* At most `size` of the copied bytes at `address`. An argument that is an input sees the entry's copies. One
 * that is copied at the exit sees the exit's, or after a failure that it has no copy for, the entry's. */
struct bytes peek_bytes(struct printer *p, uint64_t address, uint64_t size);
/* All of the bytes, or false. */
bool peek(struct printer *p, uint64_t address, void *into, size_t size);
/* The same from one side alone, for what the call changes. */
bool peek_entry(const struct printer *p, uint64_t address, void *into, size_t size);
bool peek_exit(const struct printer *p, uint64_t address, void *into, size_t size);
/* Like peek, but prints the address if it fails. */
bool fetch(struct printer *p, uint64_t address, void *into, size_t size);

static inline bool call_failed(const struct call *call)
{
	return result_errno(call->result);
}

/* Each of these prints the address where the memory is missing. */
value_printer put_path_at, put_text_at;
void put_data_at(struct printer *p, uint64_t address, uint64_t size); /* Up to the string limit. */
void put_struct_at(struct printer *p, uint64_t address, size_t size, item_printer *item);
/* Without -v, up to as many items as the string limit. */
void put_array_at(struct printer *p, uint64_t address, uint64_t count, size_t size, item_printer *item);
/* An array inside a struct. */
void put_items(struct printer *p, const void *items, size_t count, size_t size, item_printer *item);
/* Shows no more than `total` bytes of data. */
void put_iovec_at(struct printer *p, uint64_t address, uint64_t count, uint64_t total);

/* For a row's `explain`: the result's name, if it has one. */
void explain_with(struct printer *p, const struct names *names);

value_printer put_uid, put_signal;
item_printer item_int, item_uint, item_long, item_ulong, item_hex32, item_hex64, item_address, item_uid,
	item_fd, item_fd_pair;
item_printer item_iovec_bare; /* Without its data. */

/* From calls/. */
value_printer put_open_flags, put_file_mode, put_device, put_clock, put_ticks;
/* A comment with the local time, unless that is zero. `digits` is 0, 6 or 9. */
void put_date(struct printer *p, int64_t seconds, uint64_t fraction, int digits);
item_printer item_timespec, item_timeval, item_siginfo, item_sigevent;
item_printer item_sigset;             /* The kernel's, a uint64_t. */
extern const struct names open_flags; /* Without the access mode. */
extern const struct names at_flags, whences, capabilities;
