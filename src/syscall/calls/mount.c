/* File systems as wholes: mounts, swap, quotas and handles. */
#include "syscall/calls/common.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/quota.h>
#include <sys/syscall.h>

enum {
	SWAP_PRIORITY = 0x7fff,
	CHANGES_EXISTING = MS_BIND | MS_MOVE | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE,
};

static bool has_magic(uint64_t flags)
{
	return (flags & MS_MGC_MSK) == MS_MGC_VAL;
}

static uint64_t without_magic(uint64_t flags)
{
	return has_magic(flags) ? flags & ~(uint64_t)MS_MGC_MSK : flags;
}

static void print_mount_flags(struct printer *p, uint64_t value)
{
	flags_begin(p);
	if (has_magic(value))
		flags_word(p, "MS_MGC_VAL");
	flags_end(p, flags_known(p, &mount_flags, without_magic(value)));
}

/* What the kernel ignores need not be a string. */
static void print_type(struct printer *p, uint64_t value)
{
	(without_magic(p->call->args[3]) & (CHANGES_EXISTING | MS_REMOUNT) ? put_address
									   : put_text_at)(p, value);
}

static void print_mount_options(struct printer *p, uint64_t value)
{
	(without_magic(p->call->args[3]) & CHANGES_EXISTING ? put_address : put_text_at)(p, value);
}

static void print_attributes(struct printer *p, uint64_t value)
{
	struct mount_attr change;
	if (!fetch_sized(p, value, &change, sizeof change, MOUNT_ATTR_SIZE_VER0))
		return;
	struct_begin(p);
	FIELD_FLAGS(p, mount_attributes, &change, attr_set);
	FIELD_FLAGS(p, mount_attributes, &change, attr_clr);
	FIELD_FLAGS(p, mount_flags, &change, propagation);
	FIELD(p, put_uint, &change, userns_fd);
	struct_end(p);
}

static void print_swap_flags(struct printer *p, uint64_t value)
{
	flags_begin(p);
	uint64_t rest = flags_known(p, &swap_flags, (uint32_t)value & ~SWAP_PRIORITY);
	flags_wordf(p, "%lu", value & SWAP_PRIORITY);
	flags_end(p, rest);
}

static void print_quota_command(struct printer *p, uint64_t value)
{
	const char *command = name_of(&quota_commands, (uint32_t)value >> SUBCMDSHIFT);
	const char *type = name_of(&quota_types, value & SUBCMDMASK);
	if (command && type)
		put_wordf(p, "QCMD(%s, %s)", command, type);
	else
		print_hex32(p, value);
}

static void item_quota(struct printer *p, const void *item)
{
	const struct if_dqblk *quota = item;
	struct_begin(p);
	FIELD(p, put_uint, quota, dqb_bhardlimit);
	FIELD(p, put_uint, quota, dqb_bsoftlimit);
	FIELD(p, put_uint, quota, dqb_curspace);
	FIELD(p, put_uint, quota, dqb_ihardlimit);
	FIELD(p, put_uint, quota, dqb_isoftlimit);
	FIELD(p, put_uint, quota, dqb_curinodes);
	put_more(p);
	struct_end(p);
}

static uint32_t quota_command(const struct call *call)
{
	return (uint32_t)call->args[call->number == SYS_quotactl ? 0 : 1] >> SUBCMDSHIFT;
}

static bool takes_id(const struct call *call)
{
	uint32_t command = quota_command(call);
	return command != Q_GETFMT && command != Q_GETINFO && command != Q_SETINFO;
}

static void print_quota_data(struct printer *p, uint64_t value)
{
	uint32_t command = quota_command(p->call);
	if (command == Q_SETQUOTA || (command == Q_GETQUOTA && !call_failed(p->call)))
		put_struct_at(p, value, sizeof(struct if_dqblk), item_quota);
	else
		put_address(p, value);
}

static void print_handle(struct printer *p, uint64_t value)
{
	struct file_handle handle;
	if (!fetch(p, value, &handle, sizeof handle))
		return;
	struct file_handle given = handle;
	peek_entry(p, value, &given, sizeof given);
	struct_begin(p);
	FIELD(p, put_uint, &given, handle_bytes);
	if (handle.handle_bytes != given.handle_bytes) {
		put_changed(p);
		put_uint(p, handle.handle_bytes);
	}
	if (p->arg->copy.moments == AT_ENTRY || !call_failed(p->call)) {
		FIELD(p, put_int, &handle, handle_type);
		struct bytes bytes = peek_bytes(p, value + sizeof handle, handle.handle_bytes);
		field(p, "f_handle");
		put_hex_string(p, bytes, bytes.size < handle.handle_bytes);
	}
	struct_end(p);
}

#define CONFIG_KEY TEXT_IN("_key")
#define BARE_CONFIG PTR("_key"), PTR("_value"), INT("aux")

static const struct variant config_list[] = {
	VARIANT(FSCONFIG_SET_FLAG, { CONFIG_KEY, PTR("_value"), INT("aux") }),
	VARIANT(FSCONFIG_SET_STRING, { CONFIG_KEY, PATH_IN("_value"), INT("aux") }),
	VARIANT(FSCONFIG_SET_BINARY, { CONFIG_KEY, BYTES_IN("_value", LEN_ARG(4)), INT("aux") }),
	VARIANT(FSCONFIG_SET_PATH, { CONFIG_KEY, PATH_IN("_value"), DIRFD("aux") }),
	VARIANT(FSCONFIG_SET_PATH_EMPTY, { CONFIG_KEY, PATH_IN("_value"), DIRFD("aux") }),
	VARIANT(FSCONFIG_SET_FD, { CONFIG_KEY, PTR("_value"), DIRFD("aux") }),
	VARIANT(FSCONFIG_CMD_CREATE, { BARE_CONFIG }),
	VARIANT(FSCONFIG_CMD_RECONFIGURE, { BARE_CONFIG }),
	VARIANT_IS(FSCONFIG_CMD_CREATE_EXCL, 8, { BARE_CONFIG }),
};
static const struct variants configs = VARIANTS(1, UINT32_MAX, config_list, "FSCONFIG_???");

#define ATTRIBUTES SIZED_IN("uattr", print_attributes, 4), SIZE("usize")
#define QUOTA                                 \
	UID("id", .shown = takes_id),         \
		ARG("addr", print_quota_data, \
		    .copy = COPY(COPY_BLOCK, AT_EXIT, .unit = sizeof(struct if_dqblk)))
#define HANDLE(moments)             \
	ARG("handle", print_handle, \
	    .copy = COPY(COPY_BLOCK, moments, .unit = sizeof(struct file_handle) + MAX_HANDLE_SZ))
#define FILE_ATTRIBUTES \
	DIRFD("dfd"), PATH_IN("filename"), PTR("ufattr"), SIZE("usize"), FLAGS("at_flags", at_flags)

static const struct call_row rows[] = {
	ROW(165, mount, 0, IS_FILE, RET_INT,
	    { PATH_IN("dev_name"), PATH_IN("dir_name"),
	      ARG("type", print_type, .copy = COPY(COPY_TEXT, AT_ENTRY)), ARG("flags", print_mount_flags),
	      ARG("data", print_mount_options, .copy = COPY(COPY_TEXT, AT_ENTRY)) }),
	ROW(166, umount2, 0, IS_FILE, RET_INT, { PATH_IN("name"), FLAGS("flags", unmount_flags) }),
	ROW(155, pivot_root, 0, IS_FILE, RET_INT, { PATH_IN("new_root"), PATH_IN("put_old") }),
	ROW(428, open_tree, 0, IS_FILE | IS_DESC, RET_FD,
	    { DIRFD("dfd"), PATH_IN("filename"), FLAGS("flags", open_tree_flags) }),
	ROW(467, open_tree_attr, 0, IS_FILE | IS_DESC, RET_FD,
	    { DIRFD("dfd"), PATH_IN("filename"), FLAGS("flags", open_tree_flags), ATTRIBUTES }),
	ROW(429, move_mount, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("from_dfd"), PATH_IN("from_pathname"), DIRFD("to_dfd"), PATH_IN("to_pathname"),
	      FLAGS("flags", move_mount_flags) }),
	ROW(430, fsopen, 0, IS_DESC, RET_FD, { TEXT_IN("_fs_name"), FLAGS("flags", fsopen_flags) }),
	ROW(431, fsconfig, 0, IS_FILE | IS_DESC, RET_INT, { FD("fd"), SELECTOR("cmd"), BARE_CONFIG },
	    .variants = &configs),
	ROW(432, fsmount, 0, IS_DESC, RET_FD,
	    { FD("fs_fd"), FLAGS("flags", fsmount_flags), FLAGS("attr_flags", mount_attributes) }),
	ROW(433, fspick, 0, IS_FILE | IS_DESC, RET_FD,
	    { DIRFD("dfd"), PATH_IN("path"), FLAGS("flags", fspick_flags) }),
	ROW(442, mount_setattr, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("path"), FLAGS("flags", mount_lookup_flags), ATTRIBUTES }),
	ROW(457, statmount, 0, 0, RET_INT, { PTR("req"), PTR("buf"), SIZE("bufsize"), HEX32("flags") }),
	ROW(458, listmount, 0, 0, RET_INT,
	    { PTR("req"), ARRAY_OUT("mnt_ids", uint64_t, item_hex64, LEN_RESULT), SIZE("nr_mnt_ids"),
	      HEX32("flags") }),
	ROW(167, swapon, 0, IS_FILE, RET_INT,
	    { PATH_IN("specialfile"), ARG("swap_flags", print_swap_flags) }),
	ROW(168, swapoff, 0, IS_FILE, RET_INT, { PATH_IN("specialfile") }),
	ROW(179, quotactl, 0, IS_FILE, RET_INT,
	    { ARG("cmd", print_quota_command), PATH_IN("special"), QUOTA }),
	ROW(443, quotactl_fd, 0, IS_DESC, RET_INT, { FD("fd"), ARG("cmd", print_quota_command), QUOTA }),
	ROW(303, name_to_handle_at, 0, IS_FILE | IS_DESC, RET_INT,
	    { DIRFD("dfd"), PATH_IN("name"), HANDLE(AT_ENTRY | AT_EXIT), BOXED_OUT("mnt_id", int, item_int),
	      FLAGS("flag", at_flags) }),
	ROW(304, open_by_handle_at, 0, IS_DESC, RET_FD,
	    { FD("mountdirfd"), HANDLE(AT_ENTRY), ARG("flags", put_open_flags) }),
	ROW(468, file_getattr, 0, IS_FILE | IS_DESC, RET_INT, { FILE_ATTRIBUTES }),
	ROW(469, file_setattr, 0, IS_FILE | IS_DESC, RET_INT, { FILE_ATTRIBUTES }),
};

FAMILY(mount, rows);
