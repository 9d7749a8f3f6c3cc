/* The status of files and of file systems. */
#include "syscall/row.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

static const struct names mode_bits =
	NAMES(NULL, N_IN(S_IFREG, S_IFMT), N_IN(S_IFSOCK, S_IFMT), N_IN(S_IFIFO, S_IFMT),
	      N_IN(S_IFLNK, S_IFMT), N_IN(S_IFDIR, S_IFMT), N_IN(S_IFBLK, S_IFMT), N_IN(S_IFCHR, S_IFMT),
	      N(S_ISUID), N(S_ISGID), N(S_ISVTX));
static const struct names statx_syncs =
	NAMES(NULL, N(AT_STATX_SYNC_AS_STAT), N(AT_STATX_FORCE_SYNC), N(AT_STATX_DONT_SYNC));
static const struct names statx_masks = NAMES(
	"STATX_???", N(STATX_ALL), N(STATX_BASIC_STATS), N(STATX_TYPE), N(STATX_MODE), N(STATX_NLINK),
	N(STATX_UID), N(STATX_GID), N(STATX_ATIME), N(STATX_MTIME), N(STATX_CTIME), N(STATX_INO),
	N(STATX_SIZE), N(STATX_BLOCKS), N(STATX_BTIME), N(STATX_MNT_ID), N(STATX_DIOALIGN),
	N_IS(STATX_MNT_ID_UNIQUE, 0x4000), N_IS(STATX_SUBVOL, 0x8000), N_IS(STATX_WRITE_ATOMIC, 0x10000));
static const struct names statx_attributes =
	NAMES("STATX_ATTR_???", N(STATX_ATTR_COMPRESSED), N(STATX_ATTR_IMMUTABLE), N(STATX_ATTR_APPEND),
	      N(STATX_ATTR_NODUMP), N(STATX_ATTR_ENCRYPTED), N(STATX_ATTR_AUTOMOUNT),
	      N(STATX_ATTR_MOUNT_ROOT), N(STATX_ATTR_VERITY), N(STATX_ATTR_DAX));
static const struct names file_systems =
	NAMES(NULL, N(EXT2_SUPER_MAGIC), N(TMPFS_MAGIC), N(PROC_SUPER_MAGIC), N(SYSFS_MAGIC),
	      N(OVERLAYFS_SUPER_MAGIC), N(XFS_SUPER_MAGIC), N(BTRFS_SUPER_MAGIC), N(NFS_SUPER_MAGIC),
	      N(CGROUP_SUPER_MAGIC), N(CGROUP2_SUPER_MAGIC), N(DEVPTS_SUPER_MAGIC), N(PIPEFS_MAGIC),
	      N(SOCKFS_MAGIC), N(ANON_INODE_FS_MAGIC), N(DEBUGFS_MAGIC), N(TRACEFS_MAGIC),
	      N(SECURITYFS_MAGIC), N(SELINUX_MAGIC), N(BPF_FS_MAGIC), N(NSFS_MAGIC), N(RAMFS_MAGIC),
	      N(HUGETLBFS_MAGIC), N(SQUASHFS_MAGIC), N(FUSE_SUPER_MAGIC), N(V9FS_MAGIC), N(MSDOS_SUPER_MAGIC),
	      N(EXFAT_SUPER_MAGIC), N(ISOFS_SUPER_MAGIC), N(F2FS_SUPER_MAGIC), N(EROFS_SUPER_MAGIC_V1),
	      N(CEPH_SUPER_MAGIC), N(CIFS_SUPER_MAGIC), N(SMB2_SUPER_MAGIC), N(AUTOFS_SUPER_MAGIC),
	      N(BINFMTFS_MAGIC), N(EFIVARFS_MAGIC), N(PSTOREFS_MAGIC), N(ECRYPTFS_SUPER_MAGIC),
	      N_IS(ZFS_SUPER_MAGIC, 0x2fc12fc1), N_IS(MQUEUE_MAGIC, 0x19800202));
static const struct names mount_states =
	NAMES("ST_???", N_IS(ST_VALID, 0x20), N(ST_RDONLY), N(ST_NOSUID), N(ST_NODEV), N(ST_NOEXEC),
	      N(ST_SYNCHRONOUS), N(ST_MANDLOCK), N(ST_NOATIME), N(ST_NODIRATIME), N(ST_RELATIME),
	      N_IS(ST_NOSYMFOLLOW, 0x2000));

void put_file_mode(struct printer *p, uint64_t value)
{
	flags_begin(p);
	unsigned rest = flags_known(p, &mode_bits, (uint16_t)value);
	char digits[] = { '0', (char)('0' + (rest >> 6 & 7)), (char)('0' + (rest >> 3 & 7)),
			  (char)('0' + (rest & 7)), 0 };
	if (rest & S_IFMT)
		flags_wordf(p, "%#o", rest);
	else
		flags_word(p, digits + (rest < 0100));
	flags_end(p, 0);
}

void put_device(struct printer *p, uint64_t value)
{
	if (!in_json(p)) {
		put_wordf(p, "makedev(%#x, %#x)", major(value), minor(value));
		return;
	}
	struct_begin(p);
	field(p, "major");
	put_uint(p, major(value));
	field(p, "minor");
	put_uint(p, minor(value));
	struct_end(p);
}

static void put_stat_time(struct printer *p, const char *seconds, const char *nanoseconds,
			  struct timespec time)
{
	field(p, seconds);
	put_int(p, time.tv_sec);
	put_date(p, time.tv_sec, time.tv_nsec, 9);
	field(p, nanoseconds);
	put_uint(p, time.tv_nsec);
}

static void item_stat(struct printer *p, const void *item)
{
	const struct stat *st = item;
	bool verbose = p->options->verbose;
	struct_begin(p);
	if (verbose) {
		FIELD(p, put_device, st, st_dev);
		FIELD(p, put_uint, st, st_ino);
	}
	FIELD(p, put_file_mode, st, st_mode);
	if (verbose) {
		FIELD(p, put_uint, st, st_nlink);
		FIELD(p, put_uid, st, st_uid);
		FIELD(p, put_uid, st, st_gid);
		FIELD(p, put_uint, st, st_blksize);
		FIELD(p, put_uint, st, st_blocks);
	}
	if (S_ISCHR(st->st_mode) || S_ISBLK(st->st_mode))
		FIELD(p, put_device, st, st_rdev);
	else
		FIELD(p, put_uint, st, st_size);
	if (verbose) {
		put_stat_time(p, "st_atime", "st_atime_nsec", st->st_atim);
		put_stat_time(p, "st_mtime", "st_mtime_nsec", st->st_mtim);
		put_stat_time(p, "st_ctime", "st_ctime_nsec", st->st_ctim);
	} else {
		put_more(p);
	}
	struct_end(p);
}

static void put_statx_flags(struct printer *p, uint64_t value)
{
	flags_begin(p);
	flags_known(p, &statx_syncs, value & AT_STATX_SYNC_TYPE);
	flags_end(p, flags_known(p, &at_flags, (uint32_t)value & ~AT_STATX_SYNC_TYPE));
}

static void put_statx_time(struct printer *p, struct statx_timestamp time)
{
	item_timespec(p, &(struct timespec){ time.tv_sec, time.tv_nsec });
	put_date(p, time.tv_sec, time.tv_nsec, 9);
}

/* The kernel says which members it filled in. */
#define FIELD_IF(bits, put, member) ((st->stx_mask & (bits)) ? FIELD(p, put, st, member) : (void)0)

static void put_statx_rest(struct printer *p, const struct statx *st)
{
	FIELD_IF(STATX_BLOCKS, put_uint, stx_blocks);
	FIELD_FLAGS(p, statx_attributes, st, stx_attributes_mask);
	FIELD_IF(STATX_ATIME, put_statx_time, stx_atime);
	FIELD_IF(STATX_BTIME, put_statx_time, stx_btime);
	FIELD_IF(STATX_CTIME, put_statx_time, stx_ctime);
	FIELD_IF(STATX_MTIME, put_statx_time, stx_mtime);
	FIELD(p, put_uint, st, stx_rdev_major);
	FIELD(p, put_uint, st, stx_rdev_minor);
	FIELD(p, put_uint, st, stx_dev_major);
	FIELD(p, put_uint, st, stx_dev_minor);
	FIELD_IF(STATX_MNT_ID, put_hex, stx_mnt_id);
	FIELD_IF(STATX_DIOALIGN, put_uint, stx_dio_mem_align);
	FIELD_IF(STATX_DIOALIGN, put_uint, stx_dio_offset_align);
}

static void item_statx(struct printer *p, const void *item)
{
	const struct statx *st = item;
	bool verbose = p->options->verbose;
	struct_begin(p);
	FIELD_FLAGS(p, statx_masks, st, stx_mask);
	if (verbose)
		FIELD(p, put_uint, st, stx_blksize);
	FIELD_FLAGS(p, statx_attributes, st, stx_attributes);
	if (verbose) {
		FIELD_IF(STATX_NLINK, put_uint, stx_nlink);
		FIELD_IF(STATX_UID, put_uid, stx_uid);
		FIELD_IF(STATX_GID, put_uid, stx_gid);
	}
	FIELD_IF(STATX_TYPE | STATX_MODE, put_file_mode, stx_mode);
	if (verbose)
		FIELD_IF(STATX_INO, put_uint, stx_ino);
	FIELD_IF(STATX_SIZE, put_uint, stx_size);
	if (verbose)
		put_statx_rest(p, st);
	else
		put_more(p);
	struct_end(p);
}

static void item_statfs(struct printer *p, const void *item)
{
	const struct statfs *fs = item;
	struct_begin(p);
	FIELD_SYMBOL(p, file_systems, fs, f_type);
	FIELD(p, put_uint, fs, f_bsize);
	FIELD(p, put_uint, fs, f_blocks);
	FIELD(p, put_uint, fs, f_bfree);
	FIELD(p, put_uint, fs, f_bavail);
	FIELD(p, put_uint, fs, f_files);
	FIELD(p, put_uint, fs, f_ffree);
	field(p, "f_fsid");
	struct_begin(p);
	field(p, "val");
	put_items(p, &fs->f_fsid, 2, sizeof(uint32_t), item_hex32);
	struct_end(p);
	FIELD(p, put_uint, fs, f_namelen);
	FIELD(p, put_uint, fs, f_frsize);
	FIELD_FLAGS(p, mount_states, fs, f_flags);
	struct_end(p);
}

#define STAT_OUT(name) STRUCT_OUT(name, struct stat, item_stat)

static const struct call_row rows[] = {
	ROW(4, stat, CALL_PATH, IS_FILE | IS_STAT, RET_INT, { PATH_IN("filename"), STAT_OUT("statbuf") }),
	ROW(5, fstat, CALL_FD, IS_DESC | IS_FSTAT, RET_INT, { FD("fd"), STAT_OUT("statbuf") }),
	ROW(6, lstat, CALL_PATH, IS_FILE | IS_LSTAT, RET_INT, { PATH_IN("filename"), STAT_OUT("statbuf") }),
	ROW(136, ustat, 0, IS_USTAT, RET_INT, { ARG("dev", put_device), PTR("ubuf") }),
	ROW(137, statfs, CALL_PATH, IS_FILE | IS_STATFS, RET_INT,
	    { PATH_IN("pathname"), STRUCT_OUT("buf", struct statfs, item_statfs) }),
	ROW(138, fstatfs, CALL_FD, IS_DESC | IS_FSTATFS, RET_INT,
	    { FD("fd"), STRUCT_OUT("buf", struct statfs, item_statfs) }),
	ROW(262, newfstatat, CALL_PATH_AT, IS_FILE | IS_DESC | IS_FSTAT, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), STAT_OUT("statbuf"), FLAGS("flag", at_flags) }),
	ROW(332, statx, CALL_PATH_AT, IS_FILE | IS_DESC | IS_FSTAT, RET_INT,
	    { DIRFD("dfd"), PATH_IN("filename"), ARG("flags", put_statx_flags), FLAGS("mask", statx_masks),
	      STRUCT_OUT("buffer", struct statx, item_statx) }),
};

FAMILY(stat, rows);
