#include "syscall/row.h"

#include <limits.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "syscall/copied.h"

struct bytes peek_bytes(struct printer *p, uint64_t address, uint64_t size)
{
	struct bytes found = copied_memory(p->memory, address, size, &p->search_from);
	return (struct bytes){ found.data, MIN(found.size, size) };
}

static bool take(struct bytes found, void *into, size_t size)
{
	if (!found.data || found.size < size)
		return false;
	memcpy(into, found.data, size);
	return true;
}

bool peek(struct printer *p, uint64_t address, void *into, size_t size)
{
	return take(peek_bytes(p, address, size), into, size);
}

static bool peek_in(struct bytes series, uint64_t address, void *into, size_t size)
{
	return take(copied_memory((struct bytes[2]){ series }, address, size, &(size_t){ 0 }), into, size);
}

bool peek_entry(const struct printer *p, uint64_t address, void *into, size_t size)
{
	return peek_in(p->call->entry, address, into, size);
}

bool peek_exit(const struct printer *p, uint64_t address, void *into, size_t size)
{
	return peek_in(p->call->exit, address, into, size);
}

bool fetch(struct printer *p, uint64_t address, void *into, size_t size)
{
	if (peek(p, address, into, size))
		return true;
	put_address(p, address);
	return false;
}

static void put_c_string_at(struct printer *p, uint64_t address, size_t limit)
{
	struct bytes text = copied_memory(p->memory, address, 1, &p->search_from);
	if (!text.size) {
		put_address(p, address);
		return;
	}
	size_t length = strnlen((const char *)text.data, text.size);
	put_string(p, (struct bytes){ text.data, MIN(length, limit) }, length > limit || length == text.size);
}

void put_path_at(struct printer *p, uint64_t address)
{
	put_c_string_at(p, address, PATH_MAX - 1);
}

void put_text_at(struct printer *p, uint64_t address)
{
	put_c_string_at(p, address, p->options->string_limit);
}

void put_data_at(struct printer *p, uint64_t address, uint64_t size)
{
	uint64_t shown = MIN(size, p->options->string_limit);
	struct bytes data = peek_bytes(p, address, shown);
	if (!address || (shown && !data.size))
		put_address(p, address);
	else
		put_string(p, data, data.size < size);
}

static void put_aligned(struct printer *p, struct bytes bytes, item_printer *item)
{
	if ((uintptr_t)bytes.data % 8 == 0) {
		item(p, bytes.data);
		return;
	}
	SCOPED(memory_drop) char *copy = xcalloc(1, bytes.size);
	item(p, memcpy(copy, bytes.data, bytes.size));
}

void put_struct_at(struct printer *p, uint64_t address, size_t size, item_printer *item)
{
	struct bytes bytes = peek_bytes(p, address, size);
	if (bytes.size < size)
		put_address(p, address);
	else
		put_aligned(p, bytes, item);
}

/* Opens the array and gives the items to show, or prints the address. */
static bool items_begin(struct printer *p, uint64_t address, uint64_t count, size_t size,
			struct cursor *items)
{
	uint64_t shown = MIN(count, p->options->verbose ? UINT32_MAX : p->options->string_limit);
	*items = cursor_over(peek_bytes(p, address, MAX(shown, 1) * size));
	if (!address || (count && items->bytes.size < size)) {
		put_address(p, address);
		return false;
	}
	items->bytes.size = MIN(items->bytes.size, shown * size);
	array_begin(p);
	return true;
}

static void items_end(struct printer *p, uint64_t count, size_t size, const struct cursor *items)
{
	if (items->at / size < count)
		put_more(p);
	array_end(p);
}

void put_array_at(struct printer *p, uint64_t address, uint64_t count, size_t size, item_printer *item)
{
	struct cursor items;
	if (!items_begin(p, address, count, size, &items))
		return;
	while (cursor_left(&items) >= size)
		put_aligned(p, cursor_bytes(&items, size), item);
	items_end(p, count, size, &items);
}

void put_items(struct printer *p, const void *items, size_t count, size_t size, item_printer *item)
{
	array_begin(p);
	for (size_t i = 0; i < count; i++)
		item(p, (const char *)items + i * size);
	array_end(p);
}

void put_iovec_at(struct printer *p, uint64_t address, uint64_t count, uint64_t total)
{
	struct cursor items;
	if (!items_begin(p, address, count, sizeof(struct iovec), &items))
		return;
	while (cursor_left(&items) >= sizeof(struct iovec)) {
		uint64_t base = cursor_u64(&items), length = cursor_u64(&items);
		struct_begin(p);
		field(p, "iov_base");
		put_data_at(p, base, MIN(length, total));
		field(p, "iov_len");
		put_uint(p, length);
		struct_end(p);
		total -= MIN(length, total);
	}
	items_end(p, count, sizeof(struct iovec), &items);
}

void explain_with(struct printer *p, const struct names *names)
{
	const char *name = name_of(names, p->call->result);
	if (!name)
		return;
	aside_begin(p, NULL);
	put_word(p, name);
	aside_end(p);
}

void put_uid(struct printer *p, uint64_t value)
{
	put_int(p, (uint32_t)value == UINT32_MAX ? -1 : (int64_t)(uint32_t)value);
}

void put_signal(struct printer *p, uint64_t value)
{
	int signal = (int)value;
	if (signal > 0 && signal <= SIGNAL_MAX)
		put_word(p, signal_name(signal).text);
	else
		put_int(p, signal);
}

#define ITEM_PRINTER(name, type, put)                  \
	void name(struct printer *p, const void *item) \
	{                                              \
		put(p, *(const type *)item);           \
	}

ITEM_PRINTER(item_int, int32_t, put_int)
ITEM_PRINTER(item_uint, uint32_t, put_uint)
ITEM_PRINTER(item_long, int64_t, put_int)
ITEM_PRINTER(item_ulong, uint64_t, put_uint)
ITEM_PRINTER(item_hex32, uint32_t, put_hex)
ITEM_PRINTER(item_hex64, uint64_t, put_hex)
ITEM_PRINTER(item_address, uint64_t, put_address)
ITEM_PRINTER(item_uid, uint32_t, put_uid)
ITEM_PRINTER(item_fd, int32_t, put_fd)

void item_fd_pair(struct printer *p, const void *item)
{
	const int32_t *fds = item;
	array_begin(p);
	put_fd(p, fds[0]);
	put_fd(p, fds[1]);
	array_end(p);
}

void item_iovec_bare(struct printer *p, const void *item)
{
	const struct iovec *piece = item;
	struct_begin(p);
	field(p, "iov_base");
	put_address(p, (uintptr_t)piece->iov_base);
	FIELD(p, put_uint, piece, iov_len);
	struct_end(p);
}
