/* Extended attributes. */
#include "syscall/row.h"

#include <linux/xattr.h>

static const struct names set_flags = NAMES("XATTR_???", N(XATTR_CREATE), N(XATTR_REPLACE));

enum {
	LISTXATTRAT = 465
};

struct value_args {
	uint64_t value;
	uint32_t size, flags;
};

/* A final NUL is taken for the end of a text, except under -x. */
static void put_value(struct printer *p, uint64_t address, uint64_t size)
{
	struct bytes value = peek_bytes(p, address, size);
	put_data_at(p, address,
		    size - (size && value.size == size && !value.data[size - 1] && !p->options->hex));
}

static void put_new_value(struct printer *p, uint64_t address)
{
	put_value(p, address, p->call->args[3]);
}

/* With a size of 0 the call only measures. */
static void put_found_value(struct printer *p, uint64_t address)
{
	if (call_failed(p->call) || (!p->call->args[3] && p->call->result))
		put_address(p, address);
	else
		put_value(p, address, p->call->result);
}

static void put_list(struct printer *p, uint64_t address)
{
	if (p->call->args[p->row->number == LISTXATTRAT ? 4 : 2])
		print_bytes(p, address);
	else
		put_address(p, address);
}

static void item_value_args(struct printer *p, const void *item)
{
	const struct value_args *args = item;
	struct_begin(p);
	FIELD(p, put_address, args, value);
	FIELD(p, put_uint, args, size);
	FIELD_FLAGS(p, set_flags, args, flags);
	struct_end(p);
}

#define VALUE_IN(name) ARG(name, put_new_value, .copy = COPY(COPY_DATA, AT_ENTRY, LEN_ARG(3)))
#define VALUE_OUT(name) ARG(name, put_found_value, .copy = COPY(COPY_DATA, AT_SUCCESS, LEN_RESULT))
#define LIST_OUT(name) ARG(name, put_list, .copy = COPY(COPY_DATA, AT_SUCCESS, LEN_RESULT))

static const struct call_row rows[] = {
	ROW(188, setxattr, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("pathname"), TEXT_IN("name"), VALUE_IN("value"), SIZE("size"),
	      FLAGS("flags", set_flags) }),
	ROW(189, lsetxattr, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("pathname"), TEXT_IN("name"), VALUE_IN("value"), SIZE("size"),
	      FLAGS("flags", set_flags) }),
	ROW(190, fsetxattr, CALL_FD, IS_DESC, RET_INT,
	    { FD("fd"), TEXT_IN("name"), VALUE_IN("value"), SIZE("size"), FLAGS("flags", set_flags) }),
	ROW(191, getxattr, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("pathname"), TEXT_IN("name"), VALUE_OUT("value"), SIZE("size") }),
	ROW(192, lgetxattr, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("pathname"), TEXT_IN("name"), VALUE_OUT("value"), SIZE("size") }),
	ROW(193, fgetxattr, CALL_FD, IS_DESC, RET_INT,
	    { FD("fd"), TEXT_IN("name"), VALUE_OUT("value"), SIZE("size") }),
	ROW(194, listxattr, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("pathname"), LIST_OUT("list"), SIZE("size") }),
	ROW(195, llistxattr, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("pathname"), LIST_OUT("list"), SIZE("size") }),
	ROW(196, flistxattr, CALL_FD, IS_DESC, RET_INT, { FD("fd"), LIST_OUT("list"), SIZE("size") }),
	ROW(197, removexattr, 0, IS_FILE, RET_INT, { PATH_IN("pathname"), TEXT_IN("name") }),
	ROW(198, lremovexattr, 0, IS_FILE, RET_INT, { PATH_IN("pathname"), TEXT_IN("name") }),
	ROW(199, fremovexattr, 0, IS_DESC, RET_INT, { FD("fd"), TEXT_IN("name") }),
	ROW(463, setxattrat, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("pathname"), FLAGS("at_flags", at_flags), TEXT_IN("name"),
	      STRUCT_IN("uargs", struct value_args, item_value_args), SIZE("usize") }),
	ROW(464, getxattrat, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("pathname"), FLAGS("at_flags", at_flags), TEXT_IN("name"),
	      STRUCT_IN("uargs", struct value_args, item_value_args), SIZE("usize") }),
	ROW(465, listxattrat, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("pathname"), FLAGS("at_flags", at_flags), LIST_OUT("list"),
	      SIZE("size") }),
	ROW(466, removexattrat, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("pathname"), FLAGS("at_flags", at_flags), TEXT_IN("name") }),
};

FAMILY(xattr, rows);
