/* A system call is one row, in its family's file under calls/. The row says how each argument is printed and
 * which memory that takes; the copy plan is derived from it. */
#pragma once

#include "abi/calls.h"
#include "syscall/values.h"

/* The classes of `-e trace=%file` and the like. */
enum {
	IS_FILE = 1 << 0,
	IS_DESC = 1 << 1,
	IS_PROCESS = 1 << 2,
	IS_NETWORK = 1 << 3,
	IS_SIGNAL = 1 << 4,
	IS_IPC = 1 << 5,
	IS_MEMORY = 1 << 6,
	IS_CREDS = 1 << 7,
	IS_STAT = 1 << 8,
	IS_LSTAT = 1 << 9,
	IS_FSTAT = 1 << 10,
	IS_STATFS = 1 << 11,
	IS_FSTATFS = 1 << 12,
	IS_USTAT = 1 << 13,
	IS_CLOCK = 1 << 14,
	IS_PURE = 1 << 15,
};

/* Arguments are printed at the entry, up to the first that is copied at the exit and has no `changes`. */
struct arg {
	const char *name; /* The kernel's; NULL ends the list. */
	value_printer *print;
	struct copy_step copy, also; /* Their `arg` is filled in. */
	const struct names *names;
	item_printer *item;
	bool (*shown)(const struct call *call); /* NULL for always. */
	value_printer *changes; /* For the last argument of the entry: adds what the call made of it. */
	const char *label;      /* Shown by strace too, as label=value. */
	uint8_t from;           /* REGISTER(n), if not the next one. */
	bool late;              /* Waits for the exit, whatever it copies. */
};

enum result_kind {
	RET_INT,
	RET_FD,
	RET_HEX,
	RET_ADDRESS,
	RET_OCTAL,
	RET_NONE, /* The call does not return. */
};

/* One meaning of a multiplexed call. */
struct variant {
	uint32_t selector;
	const char *name;
	struct arg args[5]; /* Those after the selector. */
	enum result_kind result;
	void (*explain)(struct printer *p);
};

struct variants {
	uint32_t selector_arg, mask;
	const struct variant *list;
	size_t count;
	const char *unknown; /* "F_???" */
};

struct call_row {
	int32_t number;
	const char *name;
	uint32_t traits, classes;
	enum result_kind result;
	struct arg args[6]; /* Those after a selector serve where no variant does. */
	const struct variants *variants;
	void (*explain)(struct printer *p); /* Follows a result that is no error; see aside_begin. */
	bool comma_at_exit;                 /* strace ends the entry's part without ", ". */
};

struct family {
	const struct call_row *rows;
	size_t count;
};

/* clang-format off */
#define FAMILY(name, rows) const struct family name##_family = { rows, COUNT_OF(rows) }
#define ROW(number_, name_, traits_, classes_, result_, ...) \
	{ .number = number_, .name = #name_, .traits = traits_, .classes = classes_, .result = result_, .args = __VA_ARGS__ }
/* VARIANT(F_DUPFD, { INT("arg") }, .result = RET_FD) */
#define VARIANT(constant, ...) { .selector = constant, .name = #constant, .args = __VA_ARGS__ }
#define VARIANT_IS(constant, value, ...) { .selector = value, .name = #constant, .args = __VA_ARGS__ }
#define VARIANTS(selector_arg, mask, list, unknown) { selector_arg, mask, list, COUNT_OF(list), unknown }
#define NO_ARGS { { 0 } }
#define REGISTER(n) ((n) + 1)

#define LEN_ONE .length = LENGTH_ONE
#define LEN_ARG(n) .length = LENGTH_ARG, .length_at = n
#define LEN_BITS(n) .length = LENGTH_BITS, .length_at = n
#define LEN_POINTED(n) .length = LENGTH_POINTED, .length_at = n
#define LEN_RESULT .length = LENGTH_RESULT
#define AT_EXIT (AT_SUCCESS | AT_FAILURE)
/* .copy = COPY(COPY_BLOCK, AT_ENTRY, LEN_ARG(2), .unit = 8) */
#define COPY(kind_, moments_, ...) { .kind = kind_, .moments = moments_, __VA_ARGS__ }

/* Each of these takes further members of struct arg at its end: MODE("mode", .shown = creates). */
#define ARG(name_, print_, ...) { .name = name_, .print = print_, __VA_ARGS__ }
#define INT(name, ...) ARG(name, print_int, __VA_ARGS__)
#define UINT(name, ...) ARG(name, print_uint, __VA_ARGS__)
#define LONG(name, ...) ARG(name, print_long, __VA_ARGS__)
#define SIZE(name, ...) ARG(name, put_uint, __VA_ARGS__)
#define HEX(name, ...) ARG(name, put_hex, __VA_ARGS__)
#define HEX32(name, ...) ARG(name, print_hex32, __VA_ARGS__)
#define PTR(name, ...) ARG(name, put_address, __VA_ARGS__)
#define MODE(name, ...) ARG(name, print_mode, __VA_ARGS__)
#define UID(name, ...) ARG(name, put_uid, __VA_ARGS__)
#define SIGNAL(name, ...) ARG(name, put_signal, __VA_ARGS__)
#define SELECTOR(name, ...) ARG(name, print_selector, __VA_ARGS__)
/* These two see the low 32 bits. */
#define SYMBOL(name, names_, ...) ARG(name, print_symbol, .names = &names_, __VA_ARGS__)
#define FLAGS(name, names_, ...) ARG(name, print_flags, .names = &names_, __VA_ARGS__)
#define FLAGS64(name, names_, ...) ARG(name, print_flags64, .names = &names_, __VA_ARGS__)
#define FD(name, ...) ARG(name, print_fd, .copy = COPY(COPY_FD, AT_ENTRY), __VA_ARGS__)
#define DIRFD(name, ...) ARG(name, print_dirfd, .copy = COPY(COPY_FD, AT_ENTRY), __VA_ARGS__)
#define PATH_IN(name, ...) ARG(name, put_path_at, .copy = COPY(COPY_PATH, AT_ENTRY), __VA_ARGS__)
#define TEXT_IN(name, ...) ARG(name, put_text_at, .copy = COPY(COPY_TEXT, AT_ENTRY), __VA_ARGS__)
#define BYTES_IN(name, len, ...) ARG(name, print_bytes, .copy = COPY(COPY_DATA, AT_ENTRY, len), __VA_ARGS__)
#define BYTES_OUT(name, len, ...) ARG(name, print_bytes, .copy = COPY(COPY_DATA, AT_SUCCESS, len), __VA_ARGS__)
#define IOVEC_IN(name, len, ...) ARG(name, print_iovec, .copy = COPY(COPY_IOVEC, AT_ENTRY, len), __VA_ARGS__)
#define IOVEC_OUT(name, len, ...) ARG(name, print_iovec, .copy = COPY(COPY_IOVEC, AT_SUCCESS, len), \
	.also = COPY(COPY_BLOCK, AT_FAILURE, len, .unit = 2 * sizeof(uint64_t)), __VA_ARGS__)
/* A pointer to one `type`, or to `len` of them, each printed by an item_printer. */
#define STRUCT_AT(name, moments, type, item_, ...) \
	ARG(name, print_struct, .item = item_, .copy = COPY(COPY_BLOCK, moments, .unit = sizeof(type)), __VA_ARGS__)
#define STRUCT_IN(name, ...) STRUCT_AT(name, AT_ENTRY, __VA_ARGS__)
#define STRUCT_OUT(name, ...) STRUCT_AT(name, AT_SUCCESS, __VA_ARGS__)
#define ARRAY_IN(name, type, item_, len, ...) \
	ARG(name, print_array, .item = item_, .copy = COPY(COPY_BLOCK, AT_ENTRY, len, .unit = sizeof(type)), __VA_ARGS__)
#define ARRAY_OUT(name, type, item_, len, ...) \
	ARG(name, print_array, .item = item_, .copy = COPY(COPY_BLOCK, AT_SUCCESS, len, .unit = sizeof(type)), __VA_ARGS__)
/* A pointer to one number, printed as [3]. */
#define BOXED_AT(name, moments, type, item_, ...) \
	ARG(name, print_array, .item = item_, .copy = COPY(COPY_BLOCK, moments, .unit = sizeof(type)), __VA_ARGS__)
#define BOXED_IN(name, ...) BOXED_AT(name, AT_ENTRY, __VA_ARGS__)
#define BOXED_OUT(name, ...) BOXED_AT(name, AT_SUCCESS, __VA_ARGS__)
/* After the real arguments: one more step for argument `n`. */
#define COPY_ONLY(n, ...) { .name = "", .from = REGISTER(n), .copy = __VA_ARGS__ }
/* The two new descriptors of pipe and socketpair. */
#define FD_PAIR_OUT(name) STRUCT_OUT(name, int[2], item_fd_pair, .also = \
	COPY(COPY_FDS, AT_SUCCESS, .length = LENGTH_TWO, .unit = sizeof(int)))
/* clang-format on */

/* The row that decodes a call, or NULL. `number` may have CALL_COMPAT set. */
const struct call_row *row_of(int32_t number);
/* NULL if the row has none for these arguments. */
const struct variant *variant_of(const struct call_row *row, const struct call *call);
/* The argument being printed is an output that the call, in failing, left alone. */
bool is_unwritten(const struct printer *p);
/* How many units a step's length stands for in this call. */
uint64_t step_length(struct printer *p, const struct copy_step *step);

/* What the macros above print with. */
value_printer print_int, print_uint, print_long, print_hex32, print_mode, print_selector, print_symbol,
	print_flags, print_flags64, print_fd, print_dirfd, print_bytes, print_iovec, print_struct,
	print_array;
