/* User and group ids, and capabilities. */
#include "syscall/row.h"

#include <linux/capability.h>

const struct names capabilities =
	NAMES("CAP_???", N(CAP_CHOWN), N(CAP_DAC_OVERRIDE), N(CAP_DAC_READ_SEARCH), N(CAP_FOWNER),
	      N(CAP_FSETID), N(CAP_KILL), N(CAP_SETGID), N(CAP_SETUID), N(CAP_SETPCAP),
	      N(CAP_LINUX_IMMUTABLE), N(CAP_NET_BIND_SERVICE), N(CAP_NET_BROADCAST), N(CAP_NET_ADMIN),
	      N(CAP_NET_RAW), N(CAP_IPC_LOCK), N(CAP_IPC_OWNER), N(CAP_SYS_MODULE), N(CAP_SYS_RAWIO),
	      N(CAP_SYS_CHROOT), N(CAP_SYS_PTRACE), N(CAP_SYS_PACCT), N(CAP_SYS_ADMIN), N(CAP_SYS_BOOT),
	      N(CAP_SYS_NICE), N(CAP_SYS_RESOURCE), N(CAP_SYS_TIME), N(CAP_SYS_TTY_CONFIG), N(CAP_MKNOD),
	      N(CAP_LEASE), N(CAP_AUDIT_WRITE), N(CAP_AUDIT_CONTROL), N(CAP_SETFCAP), N(CAP_MAC_OVERRIDE),
	      N(CAP_MAC_ADMIN), N(CAP_SYSLOG), N(CAP_WAKE_ALARM), N(CAP_BLOCK_SUSPEND), N(CAP_AUDIT_READ),
	      N(CAP_PERFMON), N(CAP_BPF), N(CAP_CHECKPOINT_RESTORE));
static const struct names capability_versions =
	NAMES("_LINUX_CAPABILITY_VERSION_???", N(_LINUX_CAPABILITY_VERSION_1), N(_LINUX_CAPABILITY_VERSION_2),
	      N(_LINUX_CAPABILITY_VERSION_3));

static void item_header(struct printer *p, const void *item)
{
	const struct __user_cap_header_struct *header = item;
	struct_begin(p);
	FIELD_SYMBOL(p, capability_versions, header, version);
	FIELD(p, put_int, header, pid);
	struct_end(p);
}

static void put_capability_set(struct printer *p, const char *name, uint32_t low, uint32_t high)
{
	uint64_t set = (uint64_t)high << 32 | low;
	field(p, name);
	flags_begin(p);
	for (const struct name *bit = capabilities.list; bit < capabilities.list + capabilities.count; bit++)
		if (set >> bit->value & 1)
			flags_wordf(p, in_json(p) ? "%s" : "1<<%s", bit->text);
	flags_end(p, set >> capabilities.count << capabilities.count);
}

/* The first version has only the low halves. */
static void put_capability_sets(struct printer *p, uint64_t address)
{
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct halves[2] = { 0 };
	if (!peek(p, p->call->args[0], &header, sizeof header) ||
	    !name_of(&capability_versions, header.version) || is_unwritten(p)) {
		put_address(p, address);
		return;
	}
	if (!fetch(p, address, halves,
		   header.version == _LINUX_CAPABILITY_VERSION_1 ? sizeof *halves : sizeof halves))
		return;
	struct_begin(p);
	put_capability_set(p, "effective", halves[0].effective, halves[1].effective);
	put_capability_set(p, "permitted", halves[0].permitted, halves[1].permitted);
	put_capability_set(p, "inheritable", halves[0].inheritable, halves[1].inheritable);
	struct_end(p);
}

/* With a size of 0, getgroups only counts. */
static void put_groups(struct printer *p, uint64_t address)
{
	(p->call->args[0] || !p->call->result ? print_array : put_address)(p, address);
}

#define HEADER_IN(name) STRUCT_IN(name, struct __user_cap_header_struct, item_header)
#define SETS(name, moments)            \
	ARG(name, put_capability_sets, \
	    .copy = COPY(COPY_BLOCK, moments, .unit = sizeof(struct __user_cap_data_struct[2])))
#define UID_OUT(name) BOXED_OUT(name, uint32_t, item_uid)

static const struct call_row rows[] = {
	ROW(102, getuid, 0, IS_CREDS | IS_PURE, RET_INT, NO_ARGS),
	ROW(104, getgid, 0, IS_CREDS | IS_PURE, RET_INT, NO_ARGS),
	ROW(105, setuid, 0, IS_CREDS, RET_INT, { UID("uid") }),
	ROW(106, setgid, 0, IS_CREDS, RET_INT, { UID("gid") }),
	ROW(107, geteuid, 0, IS_CREDS | IS_PURE, RET_INT, NO_ARGS),
	ROW(108, getegid, 0, IS_CREDS | IS_PURE, RET_INT, NO_ARGS),
	ROW(113, setreuid, 0, IS_CREDS, RET_INT, { UID("ruid"), UID("euid") }),
	ROW(114, setregid, 0, IS_CREDS, RET_INT, { UID("rgid"), UID("egid") }),
	ROW(115, getgroups, 0, IS_CREDS, RET_INT,
	    { INT("gidsetsize"), ARG("grouplist", put_groups, .item = item_uid,
				     .copy = COPY(COPY_BLOCK, AT_SUCCESS, LEN_RESULT, .unit = 4)) }),
	ROW(116, setgroups, 0, IS_CREDS, RET_INT,
	    { INT("gidsetsize"), ARRAY_IN("grouplist", uint32_t, item_uid, LEN_ARG(0)) }),
	ROW(117, setresuid, 0, IS_CREDS, RET_INT, { UID("ruid"), UID("euid"), UID("suid") }),
	ROW(118, getresuid, 0, IS_CREDS, RET_INT, { UID_OUT("ruidp"), UID_OUT("euidp"), UID_OUT("suidp") }),
	ROW(119, setresgid, 0, IS_CREDS, RET_INT, { UID("rgid"), UID("egid"), UID("sgid") }),
	ROW(120, getresgid, 0, IS_CREDS, RET_INT, { UID_OUT("rgidp"), UID_OUT("egidp"), UID_OUT("sgidp") }),
	ROW(122, setfsuid, 0, IS_CREDS, RET_INT, { UID("uid") }),
	ROW(123, setfsgid, 0, IS_CREDS, RET_INT, { UID("gid") }),
	ROW(125, capget, 0, IS_CREDS, RET_INT, { HEADER_IN("header"), SETS("dataptr", AT_SUCCESS) }),
	ROW(126, capset, 0, IS_CREDS, RET_INT, { HEADER_IN("header"), SETS("data", AT_ENTRY) }),
};

FAMILY(credentials, rows);
