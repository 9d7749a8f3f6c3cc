#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lang/check/catalog.h"
#include "syscall/constants.h"
#include "syscall/table.h"

/* Those that no system call's decoder lists. The kernel's own are the same from Linux 6.1 on. */
static const struct names others = NAMES(
	NULL, N_IS(NULL, 0), N_IS(false, 0), N_IS(true, 1), N(INT_MAX), N(INT_MIN), N(UINT_MAX), N(LONG_MAX),
	N(ULONG_MAX), N(PATH_MAX), N(NAME_MAX), N(AT_FDCWD), N(AT_SYMLINK_NOFOLLOW), N(AT_REMOVEDIR),
	N(AT_EMPTY_PATH), N(O_ACCMODE), N(O_RDONLY), N(O_WRONLY), N(O_RDWR), N(O_CREAT), N(O_EXCL),
	N(O_NOCTTY), N(O_TRUNC), N(O_APPEND), N(O_NONBLOCK), N(O_DSYNC), N(O_SYNC), N(O_DIRECT),
	N(O_DIRECTORY), N(O_NOFOLLOW), N(O_NOATIME), N(O_CLOEXEC), N(O_PATH), N(O_TMPFILE), N(S_IFMT),
	N(S_IFSOCK), N(S_IFLNK), N(S_IFREG), N(S_IFBLK), N(S_IFDIR), N(S_IFCHR), N(S_IFIFO), N(S_ISUID),
	N(S_ISGID), N(S_ISVTX), N(PROT_NONE), N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC), N(MAP_SHARED),
	N(MAP_PRIVATE), N(MAP_FIXED), N(MAP_ANONYMOUS), N_IS(PAGE_SHIFT, 12), N_IS(PAGE_SIZE, 4096),
	N_IS(SECTOR_SHIFT, 9), N_IS(SECTOR_SIZE, 512), N_IS(MINORBITS, 20), N_IS(MINORMASK, 0xfffff),
	N_IS(IFNAMSIZ, 16), N_IS(ETH_ALEN, 6), N_IS(ETH_HLEN, 14), N_IS(MSEC_PER_SEC, 1000),
	N_IS(USEC_PER_SEC, 1000000), N_IS(NSEC_PER_SEC, 1000000000), N_IS(NSEC_PER_MSEC, 1000000),
	N_IS(NSEC_PER_USEC, 1000), N_IS(MAX_ERRNO, 4095), N_IS(TASK_COMM_LEN, 16), N_IS(TASK_RUNNING, 0),
	N_IS(TASK_INTERRUPTIBLE, 1), N_IS(TASK_UNINTERRUPTIBLE, 2), N_IS(__TASK_STOPPED, 4),
	N_IS(__TASK_TRACED, 8), N_IS(EXIT_DEAD, 0x10), N_IS(EXIT_ZOMBIE, 0x20), N_IS(TASK_PARKED, 0x40),
	N_IS(TASK_DEAD, 0x80), N_IS(TASK_WAKEKILL, 0x100), N_IS(TASK_NOLOAD, 0x400), N_IS(TASK_NEW, 0x800),
	N_IS(TASK_KILLABLE, 0x102), N_IS(TASK_IDLE, 0x402), N_IS(PF_IDLE, 2), N_IS(PF_EXITING, 4),
	N_IS(PF_WQ_WORKER, 0x20), N_IS(PF_KSWAPD, 0x20000), N_IS(PF_KTHREAD, 0x200000), N_IS(VM_READ, 1),
	N_IS(VM_WRITE, 2), N_IS(VM_EXEC, 4), N_IS(VM_SHARED, 8), N_IS(FMODE_READ, 1), N_IS(FMODE_WRITE, 2),
	N_IS(MAY_EXEC, 1), N_IS(MAY_WRITE, 2), N_IS(MAY_READ, 4), N_IS(REQ_OP_BITS, 8),
	N_IS(REQ_OP_MASK, 0xff), N_IS(TCPHDR_FIN, 1), N_IS(TCPHDR_SYN, 2), N_IS(TCPHDR_RST, 4),
	N_IS(TCPHDR_PSH, 8), N_IS(TCPHDR_ACK, 0x10));

static bool find_in(const struct names *names, const char *name, uint64_t *value)
{
	for (size_t i = 0; i < names->count; i++) {
		if (strcmp(names->list[i].text, name) == 0) {
			*value = names->list[i].value;
			return true;
		}
	}
	return false;
}

static bool find_system_call(const char *name, uint64_t *value)
{
	for (*value = 0; *value < CALL_NUMBERS; ++*value)
		if (syscall_table[*value].name && strcmp(syscall_table[*value].name, name) == 0)
			return true;
	return false;
}

bool header_constant(const char *name, uint64_t *value)
{
	if (find_in(&others, name, value))
		return true;
	for (const struct names *const *names = all_constants; *names; names++)
		if (find_in(*names, name, value))
			return true;
	if (text_starts(name, "__NR_") || text_starts(name, "SYS_"))
		return find_system_call(strchr(name + 2, '_') + 1, value);
	*value = text_starts(name, "SIG") ? signal_parse(name) : *name == 'E' ? errno_parse(name) : 0;
	return *value;
}
