/* Opening, linking and changing files by name. */
#include "syscall/row.h"

#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>
#include <utime.h>

const struct names open_flags =
	NAMES("O_???", N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC), N(O_APPEND), N(O_NONBLOCK), N(O_SYNC),
	      N(O_DSYNC), N(__O_SYNC), N(O_DIRECT), N(O_LARGEFILE), N(O_NOFOLLOW), N(O_NOATIME), N(O_CLOEXEC),
	      N(O_PATH), N(O_TMPFILE), N(__O_TMPFILE), N(O_DIRECTORY), N(FASYNC));
const struct names at_flags = NAMES("AT_???", N(AT_SYMLINK_NOFOLLOW), N(AT_REMOVEDIR), N(AT_SYMLINK_FOLLOW),
				    N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH), N(AT_RECURSIVE));
static const struct names open_modes = NAMES(NULL, N(O_RDONLY), N(O_WRONLY), N(O_RDWR), N(O_ACCMODE));
static const struct names resolve_flags =
	NAMES("RESOLVE_???", N(RESOLVE_NO_XDEV), N(RESOLVE_NO_MAGICLINKS), N(RESOLVE_NO_SYMLINKS),
	      N(RESOLVE_BENEATH), N(RESOLVE_IN_ROOT), N(RESOLVE_CACHED));
static const struct names access_modes = NAMES("?_OK", N(F_OK), N(R_OK), N(W_OK), N(X_OK));
static const struct names access_flags =
	NAMES("AT_???", N(AT_SYMLINK_NOFOLLOW), N(AT_EACCESS), N(AT_EMPTY_PATH));
static const struct names rename_flags =
	NAMES("RENAME_??", N(RENAME_NOREPLACE), N(RENAME_EXCHANGE), N(RENAME_WHITEOUT));

void put_open_flags(struct printer *p, uint64_t value)
{
	flags_begin(p);
	flags_word(p, name_of(&open_modes, value & O_ACCMODE));
	flags_end(p, flags_known(p, &open_flags, (uint32_t)value & ~O_ACCMODE));
}

static bool creates(uint64_t flags)
{
	return flags & (O_CREAT | __O_TMPFILE);
}

static bool open_creates(const struct call *call)
{
	return creates(call->args[1]);
}

static bool openat_creates(const struct call *call)
{
	return creates(call->args[2]);
}

static void item_open_how(struct printer *p, const void *item)
{
	const struct open_how *how = item;
	struct_begin(p);
	FIELD(p, put_open_flags, how, flags);
	if (how->mode || creates(how->flags))
		FIELD(p, put_octal, how, mode);
	FIELD_FLAGS(p, resolve_flags, how, resolve);
	struct_end(p);
}

static bool mknod_makes_device(const struct call *call)
{
	return S_ISCHR(call->args[1]) || S_ISBLK(call->args[1]);
}

static bool mknodat_makes_device(const struct call *call)
{
	return S_ISCHR(call->args[2]) || S_ISBLK(call->args[2]);
}

static void item_utimbuf(struct printer *p, const void *item)
{
	const struct utimbuf *times = item;
	struct_begin(p);
	FIELD(p, put_int, times, actime);
	put_date(p, times->actime, 0, 0);
	FIELD(p, put_int, times, modtime);
	put_date(p, times->modtime, 0, 0);
	struct_end(p);
}

static void item_timevals(struct printer *p, const void *item)
{
	const struct timeval *times = item;
	array_begin(p);
	for (int i = 0; i < 2; i++) {
		item_timeval(p, &times[i]);
		put_date(p, times[i].tv_sec, times[i].tv_usec, 6);
	}
	array_end(p);
}

static void item_timespecs(struct printer *p, const void *item)
{
	const struct timespec *times = item;
	array_begin(p);
	for (int i = 0; i < 2; i++) {
		if (times[i].tv_nsec == UTIME_NOW || times[i].tv_nsec == UTIME_OMIT) {
			put_word(p, times[i].tv_nsec == UTIME_NOW ? "UTIME_NOW" : "UTIME_OMIT");
			continue;
		}
		item_timespec(p, &times[i]);
		put_date(p, times[i].tv_sec, times[i].tv_nsec, 9);
	}
	array_end(p);
}

static const struct call_row rows[] = {
	ROW(2, open, CALL_PATH, IS_FILE | IS_DESC, RET_FD,
	    { PATH_IN("filename"), ARG("flags", put_open_flags), MODE("mode", .shown = open_creates) }),
	ROW(21, access, CALL_PATH, IS_FILE, RET_INT, { PATH_IN("filename"), FLAGS("mode", access_modes) }),
	ROW(76, truncate, CALL_PATH | CALL_ALTERS_FILES, IS_FILE, RET_INT,
	    { PATH_IN("path"), SIZE("length") }),
	ROW(82, rename, CALL_PATH | CALL_ALTERS_FILES, IS_FILE, RET_INT,
	    { PATH_IN("oldname"), PATH_IN("newname") }),
	ROW(85, creat, CALL_PATH | CALL_ALTERS_FILES, IS_FILE | IS_DESC, RET_FD,
	    { PATH_IN("pathname"), MODE("mode") }),
	ROW(86, link, CALL_PATH | CALL_ALTERS_FILES, IS_FILE, RET_INT,
	    { PATH_IN("oldname"), PATH_IN("newname") }),
	ROW(87, unlink, CALL_PATH | CALL_ALTERS_FILES, IS_FILE, RET_INT, { PATH_IN("pathname") }),
	ROW(88, symlink, CALL_ALTERS_FILES, IS_FILE, RET_INT, { PATH_IN("oldname"), PATH_IN("newname") }),
	ROW(89, readlink, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("path"), BYTES_OUT("buf", LEN_RESULT), SIZE("bufsiz") }),
	ROW(90, chmod, CALL_PATH, IS_FILE, RET_INT, { PATH_IN("filename"), MODE("mode") }),
	ROW(91, fchmod, CALL_FD, IS_DESC, RET_INT, { FD("fd"), MODE("mode") }),
	ROW(92, chown, CALL_PATH, IS_FILE, RET_INT, { PATH_IN("filename"), UID("user"), UID("group") }),
	ROW(93, fchown, CALL_FD, IS_DESC, RET_INT, { FD("fd"), UID("user"), UID("group") }),
	ROW(94, lchown, CALL_PATH, IS_FILE, RET_INT, { PATH_IN("filename"), UID("user"), UID("group") }),
	ROW(95, umask, 0, 0, RET_OCTAL, { MODE("mask") }),
	ROW(132, utime, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("filename"), STRUCT_IN("times", struct utimbuf, item_utimbuf) }),
	ROW(133, mknod, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("filename"), ARG("mode", put_file_mode),
	      ARG("dev", put_device, .shown = mknod_makes_device) }),
	ROW(235, utimes, CALL_PATH, IS_FILE, RET_INT,
	    { PATH_IN("filename"), STRUCT_IN("utimes", struct timeval[2], item_timevals) }),
	ROW(257, openat, CALL_PATH_AT, IS_FILE | IS_DESC, RET_FD,
	    { DIRFD("dfd"), PATH_IN("filename"), ARG("flags", put_open_flags),
	      MODE("mode", .shown = openat_creates) }),
	ROW(259, mknodat, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), ARG("mode", put_file_mode),
	      ARG("dev", put_device, .shown = mknodat_makes_device) }),
	ROW(260, fchownat, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), UID("user"), UID("group"), FLAGS("flag", at_flags) }),
	ROW(261, futimesat, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), STRUCT_IN("utimes", struct timeval[2], item_timevals) }),
	ROW(263, unlinkat, CALL_PATH_AT | CALL_ALTERS_FILES, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("pathname"), FLAGS("flag", at_flags) }),
	ROW(264, renameat, CALL_PATH_AT | CALL_ALTERS_FILES, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("olddfd"), PATH_IN("oldname"), DIRFD("newdfd"), PATH_IN("newname") }),
	ROW(265, linkat, CALL_PATH_AT | CALL_ALTERS_FILES, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("olddfd"), PATH_IN("oldname"), DIRFD("newdfd"), PATH_IN("newname"),
	      FLAGS("flags", at_flags) }),
	ROW(266, symlinkat, CALL_ALTERS_FILES, IS_FILE | IS_DESC, RET_INT,
	    { PATH_IN("oldname"), DIRFD("newdfd"), PATH_IN("newname") }),
	ROW(267, readlinkat, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("pathname"), BYTES_OUT("buf", LEN_RESULT), SIZE("bufsiz") }),
	ROW(268, fchmodat, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), MODE("mode") }),
	ROW(269, faccessat, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), FLAGS("mode", access_modes) }),
	ROW(280, utimensat, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), STRUCT_IN("utimes", struct timespec[2], item_timespecs),
	      FLAGS("flags", at_flags) }),
	ROW(316, renameat2, CALL_PATH_AT | CALL_ALTERS_FILES, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("olddfd"), PATH_IN("oldname"), DIRFD("newdfd"), PATH_IN("newname"),
	      FLAGS("flags", rename_flags) }),
	ROW(437, openat2, CALL_PATH_AT, IS_FILE | IS_DESC, RET_FD,
	    { DIRFD("dfd"), PATH_IN("filename"), STRUCT_IN("how", struct open_how, item_open_how),
	      SIZE("usize") }),
	ROW(439, faccessat2, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), FLAGS("mode", access_modes), FLAGS("flags", access_flags) }),
	ROW(452, fchmodat2, CALL_PATH_AT, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), MODE("mode"), FLAGS("flags", at_flags) }),
};

FAMILY(path, rows);
