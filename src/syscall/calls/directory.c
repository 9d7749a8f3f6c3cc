/* Listing, making and entering directories. */
#include "syscall/row.h"

#include <dirent.h>
#include <sys/syscall.h>

static const struct names entry_types = NAMES("DT_???", N(DT_UNKNOWN), N(DT_FIFO), N(DT_CHR), N(DT_DIR),
					      N(DT_BLK), N(DT_REG), N(DT_LNK), N(DT_SOCK), N(DT_WHT));

enum {
	ENTRY_HEAD = 18, /* d_ino, d_off and d_reclen */
};

struct entry {
	uint64_t d_ino, d_off;
	uint16_t d_reclen;
	struct bytes rest; /* The name and the type: getdents64 has the type first, getdents last. */
};

static bool next_entry(struct cursor *c, struct entry *entry)
{
	entry->d_ino = cursor_u64(c);
	entry->d_off = cursor_u64(c);
	entry->d_reclen = cursor_u16(c);
	entry->rest = cursor_bytes(c, entry->d_reclen - ENTRY_HEAD);
	return entry->rest.size;
}

static void put_entry(struct printer *p, const struct entry *entry)
{
	bool type_first = p->row->number == SYS_getdents64;
	struct_begin(p);
	FIELD(p, put_uint, entry, d_ino);
	FIELD(p, put_uint, entry, d_off);
	FIELD(p, put_uint, entry, d_reclen);
	if (type_first) {
		field(p, "d_type");
		put_symbol(p, &entry_types, entry->rest.data[0]);
	}
	field(p, "d_name");
	put_chars(p, (const char *)entry->rest.data + type_first, entry->rest.size - 1);
	if (!type_first) {
		field(p, "d_type");
		put_symbol(p, &entry_types, entry->rest.data[entry->rest.size - 1]);
	}
	struct_end(p);
}

static void put_entries(struct printer *p, uint64_t address)
{
	struct cursor c = cursor_over(peek_bytes(p, address, p->call->result));
	struct entry entry;
	if (p->call->result < 0 || c.bytes.size < (uint64_t)p->call->result) {
		put_address(p, address);
	} else if (p->options->verbose) {
		array_begin(p);
		while (next_entry(&c, &entry))
			put_entry(p, &entry);
		array_end(p);
	} else {
		size_t count = 0;
		while (next_entry(&c, &entry))
			count++;
		put_address(p, address);
		put_comment(p, "%zu entries", count);
	}
}

static void put_cwd(struct printer *p, uint64_t address)
{
	(call_failed(p->call) ? put_address : put_path_at)(p, address);
}

#define ENTRIES_OUT(name) ARG(name, put_entries, .copy = COPY(COPY_BLOCK, AT_SUCCESS, LEN_RESULT, .unit = 1))

static const struct call_row rows[] = {
	ROW(78, getdents, CALL_FD, IS_DESC, RET_INT, { FD("fd"), ENTRIES_OUT("dirent"), UINT("count") }),
	ROW(79, getcwd, 0, IS_FILE, RET_INT,
	    { ARG("buf", put_cwd, .copy = COPY(COPY_PATH, AT_SUCCESS)), SIZE("size") }),
	ROW(80, chdir, CALL_PATH, IS_FILE, RET_INT, { PATH_IN("filename") }),
	ROW(81, fchdir, CALL_FD, IS_DESC, RET_INT, { FD("fd") }),
	ROW(83, mkdir, CALL_PATH | CALL_ALTERS_FILES, IS_FILE, RET_INT,
	    { PATH_IN("pathname"), MODE("mode") }),
	ROW(84, rmdir, CALL_PATH | CALL_ALTERS_FILES, IS_FILE, RET_INT, { PATH_IN("pathname") }),
	ROW(161, chroot, 0, IS_FILE, RET_INT, { PATH_IN("filename") }),
	ROW(217, getdents64, CALL_FD, IS_DESC, RET_INT, { FD("fd"), ENTRIES_OUT("dirent"), UINT("count") }),
	ROW(258, mkdirat, CALL_PATH_AT | CALL_ALTERS_FILES, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("pathname"), MODE("mode") }),
};

FAMILY(directory, rows);
