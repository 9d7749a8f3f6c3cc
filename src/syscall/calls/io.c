/* Reading, writing and the other calls on open descriptors. */
#include "syscall/row.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/falloc.h>
#include <sys/uio.h>
#include <unistd.h>

const struct names whences =
	NAMES("SEEK_???", N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA), N(SEEK_HOLE));
static const struct names advices =
	NAMES("POSIX_FADV_???", N(POSIX_FADV_NORMAL), N(POSIX_FADV_RANDOM), N(POSIX_FADV_SEQUENTIAL),
	      N(POSIX_FADV_WILLNEED), N(POSIX_FADV_DONTNEED), N(POSIX_FADV_NOREUSE));
static const struct names splice_flags =
	NAMES("SPLICE_F_???", N(SPLICE_F_MOVE), N(SPLICE_F_NONBLOCK), N(SPLICE_F_MORE), N(SPLICE_F_GIFT));
static const struct names sync_flags = NAMES("SYNC_FILE_RANGE_???", N(SYNC_FILE_RANGE_WAIT_BEFORE),
					     N(SYNC_FILE_RANGE_WRITE), N(SYNC_FILE_RANGE_WAIT_AFTER));
static const struct names allocation_modes =
	NAMES("FALLOC_FL_???", N(FALLOC_FL_KEEP_SIZE), N(FALLOC_FL_PUNCH_HOLE), N(FALLOC_FL_NO_HIDE_STALE),
	      N(FALLOC_FL_COLLAPSE_RANGE), N(FALLOC_FL_ZERO_RANGE), N(FALLOC_FL_INSERT_RANGE),
	      N(FALLOC_FL_UNSHARE_RANGE));
static const struct names transfer_flags =
	NAMES("RWF_???", N(RWF_HIPRI), N(RWF_DSYNC), N(RWF_SYNC), N(RWF_NOWAIT), N(RWF_APPEND),
	      N_IS(RWF_NOAPPEND, 0x20), N_IS(RWF_ATOMIC, 0x40), N_IS(RWF_DONTCACHE, 0x80));
static const struct names close_flags =
	NAMES("CLOSE_RANGE_???", N(CLOSE_RANGE_UNSHARE), N(CLOSE_RANGE_CLOEXEC));

struct cache_range {
	uint64_t off, len;
};

struct cache_counts {
	uint64_t nr_cache, nr_dirty, nr_writeback, nr_evicted, nr_recently_evicted;
};

static void put_moved_offset(struct printer *p, uint64_t address)
{
	uint64_t before, after;
	if (call_failed(p->call) || !peek_entry(p, address, &before, sizeof before) ||
	    !peek_exit(p, address, &after, sizeof after) || before == after)
		return;
	put_changed(p);
	put_array_at(p, address, 1, sizeof after, item_ulong);
}

static void item_cache_range(struct printer *p, const void *item)
{
	const struct cache_range *range = item;
	struct_begin(p);
	FIELD(p, put_hex, range, off);
	FIELD(p, put_uint, range, len);
	struct_end(p);
}

static void item_cache_counts(struct printer *p, const void *item)
{
	const struct cache_counts *counts = item;
	struct_begin(p);
	FIELD(p, put_uint, counts, nr_cache);
	FIELD(p, put_uint, counts, nr_dirty);
	FIELD(p, put_uint, counts, nr_writeback);
	FIELD(p, put_uint, counts, nr_evicted);
	FIELD(p, put_uint, counts, nr_recently_evicted);
	struct_end(p);
}

#define OFFSET_IN(name) BOXED_IN(name, int64_t, item_long)

static const struct call_row rows[] = {
	ROW(0, read, CALL_FD | CALL_READS, IS_DESC, RET_INT,
	    { FD("fd"), BYTES_OUT("buf", LEN_RESULT), SIZE("count") }),
	ROW(1, write, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd"), BYTES_IN("buf", LEN_ARG(2)), SIZE("count") }),
	ROW(3, close, CALL_SIGNALS_PEER | CALL_ALTERS_FILES, IS_DESC, RET_INT, { FD("fd") }),
	ROW(8, lseek, CALL_FD, IS_DESC, RET_INT, { FD("fd"), LONG("offset"), SYMBOL("whence", whences) }),
	ROW(17, pread64, CALL_FD | CALL_READS, IS_DESC, RET_INT,
	    { FD("fd"), BYTES_OUT("buf", LEN_RESULT), SIZE("count"), LONG("pos") }),
	ROW(18, pwrite64, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd"), BYTES_IN("buf", LEN_ARG(2)), SIZE("count"), LONG("pos") }),
	ROW(19, readv, CALL_FD | CALL_READS, IS_DESC, RET_INT,
	    { FD("fd"), IOVEC_OUT("vec", LEN_ARG(2)), SIZE("vlen") }),
	ROW(20, writev, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd"), IOVEC_IN("vec", LEN_ARG(2)), SIZE("vlen") }),
	ROW(22, pipe, 0, IS_DESC, RET_INT, { FD_PAIR_OUT("fildes") }),
	ROW(32, dup, 0, IS_DESC, RET_FD, { FD("fildes") }),
	ROW(33, dup2, 0, IS_DESC, RET_FD, { FD("oldfd"), FD("newfd") }),
	ROW(40, sendfile, CALL_FD | CALL_WRITES, IS_DESC | IS_NETWORK, RET_INT,
	    { FD("out_fd"), FD("in_fd"),
	      BOXED_AT("offset", AT_ENTRY | AT_SUCCESS, uint64_t, item_ulong, .changes = put_moved_offset),
	      SIZE("count") }),
	ROW(74, fsync, CALL_FD | CALL_SYNCS, IS_DESC, RET_INT, { FD("fd") }),
	ROW(75, fdatasync, CALL_FD | CALL_SYNCS, IS_DESC, RET_INT, { FD("fd") }),
	ROW(77, ftruncate, CALL_FD | CALL_ALTERS_FILES, IS_DESC, RET_INT, { FD("fd"), SIZE("length") }),
	ROW(162, sync, CALL_SYNCS, 0, RET_INT, NO_ARGS),
	ROW(187, readahead, CALL_FD, IS_DESC, RET_INT, { FD("fd"), LONG("offset"), SIZE("count") }),
	ROW(221, fadvise64, CALL_FD, IS_DESC, RET_INT,
	    { FD("fd"), LONG("offset"), SIZE("len"), SYMBOL("advice", advices) }),
	ROW(275, splice, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd_in"), OFFSET_IN("off_in"), FD("fd_out"), OFFSET_IN("off_out"), SIZE("len"),
	      FLAGS("flags", splice_flags) }),
	ROW(276, tee, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fdin"), FD("fdout"), SIZE("len"), FLAGS("flags", splice_flags) }),
	ROW(277, sync_file_range, CALL_FD | CALL_SYNCS, IS_DESC, RET_INT,
	    { FD("fd"), LONG("offset"), LONG("nbytes"), FLAGS("flags", sync_flags) }),
	ROW(278, vmsplice, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd"), IOVEC_IN("uiov", LEN_ARG(2)), SIZE("nr_segs"), FLAGS("flags", splice_flags) }),
	ROW(285, fallocate, CALL_FD | CALL_ALTERS_FILES, IS_DESC, RET_INT,
	    { FD("fd"), FLAGS("mode", allocation_modes), LONG("offset"), LONG("len") }),
	ROW(292, dup3, 0, IS_DESC, RET_FD, { FD("oldfd"), FD("newfd"), FLAGS("flags", open_flags) }),
	ROW(293, pipe2, 0, IS_DESC, RET_INT, { FD_PAIR_OUT("fildes"), FLAGS("flags", open_flags) }),
	ROW(295, preadv, CALL_FD | CALL_READS, IS_DESC, RET_INT,
	    { FD("fd"), IOVEC_OUT("vec", LEN_ARG(2)), SIZE("vlen"), LONG("pos_l") }),
	ROW(296, pwritev, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd"), IOVEC_IN("vec", LEN_ARG(2)), SIZE("vlen"), LONG("pos_l") }),
	ROW(306, syncfs, CALL_FD | CALL_SYNCS, IS_DESC, RET_INT, { FD("fd") }),
	ROW(326, copy_file_range, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd_in"), OFFSET_IN("off_in"), FD("fd_out"), OFFSET_IN("off_out"), SIZE("len"),
	      UINT("flags") }),
	ROW(327, preadv2, CALL_FD | CALL_READS, IS_DESC, RET_INT,
	    { FD("fd"), IOVEC_OUT("vec", LEN_ARG(2)), SIZE("vlen"), LONG("pos_l"),
	      FLAGS("flags", transfer_flags, .from = REGISTER(5)) }),
	ROW(328, pwritev2, CALL_FD | CALL_WRITES, IS_DESC, RET_INT,
	    { FD("fd"), IOVEC_IN("vec", LEN_ARG(2)), SIZE("vlen"), LONG("pos_l"),
	      FLAGS("flags", transfer_flags, .from = REGISTER(5)) }),
	ROW(436, close_range, 0, 0, RET_INT, { UINT("fd"), UINT("max_fd"), FLAGS("flags", close_flags) }),
	ROW(451, cachestat, 0, IS_DESC, RET_INT,
	    { FD("fd"), STRUCT_IN("cstat_range", struct cache_range, item_cache_range),
	      STRUCT_OUT("cstat", struct cache_counts, item_cache_counts), HEX32("flags") }),
};

FAMILY(io, rows);
