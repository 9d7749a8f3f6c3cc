/* ioctl: which request takes what. */
#include "syscall/calls/ioctl.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <asm/termios.h>
#include <linux/fs.h>
#include <linux/perf_event.h>
#include <linux/sockios.h>
#include <net/if.h>

enum {
	INTERFACES_SHOWN = 64
};

/* Drivers that use a number for something else, which strace names as well. */
static const struct names namesakes =
	NAMES(NULL, N_IS(SNDCTL_TMR_START, TCSETS), N_IS(SNDCTL_TMR_STOP, TCSETSW),
	      N_IS(SNDCTL_TMR_CONTINUE, TCSETSF), N_IS(BTRFS_IOC_CLONE, FICLONE),
	      N_IS(BTRFS_IOC_CLONE_RANGE, FICLONERANGE));

static void put_request_parts(struct printer *p, uint32_t request)
{
	put_prefix(p, "_IOC(");
	put_flags(p, &ioctl_directions, _IOC_DIR(request));
	put_hex(p, _IOC_TYPE(request));
	put_hex(p, _IOC_NR(request));
	put_hex(p, _IOC_SIZE(request));
	put_suffix(p, ")");
}

static void print_request(struct printer *p, uint64_t value)
{
	uint32_t request = value;
	const char *name = name_of(&ioctl_requests, request), *namesake = name_of(&namesakes, request);
	if (namesake && p->options->notation == NOTATION_STRACE)
		put_wordf(p, "%s or %s", namesake, name);
	else if (name)
		put_word(p, name);
	else if (in_json(p))
		put_uint(p, request);
	else
		put_request_parts(p, request);
}

static void item_clone_range(struct printer *p, const void *item)
{
	const struct file_clone_range *range = item;
	struct_begin(p);
	FIELD(p, print_fd, range, src_fd);
	FIELD(p, put_uint, range, src_offset);
	FIELD(p, put_uint, range, src_length);
	FIELD(p, put_uint, range, dest_offset);
	struct_end(p);
}

static void item_range(struct printer *p, const void *item)
{
	const uint64_t *range = item;
	array_begin(p);
	put_uint(p, range[0]);
	put_uint(p, range[1]);
	array_end(p);
}

#define INT_IN BOXED_IN("arg", int, item_int)
#define INT_OUT BOXED_OUT("arg", int, item_int)
#define UINT_OUT BOXED_OUT("arg", unsigned, item_uint)
#define LONG_OUT BOXED_OUT("arg", uint64_t, item_ulong)
#define TERMIOS_IN STRUCT_IN("arg", struct termios, item_termios)
#define TERMIOS2_IN STRUCT_IN("arg", struct termios2, item_termios2)
#define IFREQ_AT(moments) \
	ARG("arg", print_ifreq, .copy = COPY(COPY_BLOCK, moments, .unit = sizeof(struct ifreq)))
#define IFREQ_IN IFREQ_AT(AT_ENTRY)
#define IFREQ_OUT IFREQ_AT(AT_EXIT)

static const struct variant request_list[] = {
	VARIANT(TCGETS, { STRUCT_OUT("arg", struct termios, item_termios) }),
	VARIANT(TCSETS, { TERMIOS_IN }),
	VARIANT(TCSETSW, { TERMIOS_IN }),
	VARIANT(TCSETSF, { TERMIOS_IN }),
	VARIANT(TCGETS2, { STRUCT_OUT("arg", struct termios2, item_termios2) }),
	VARIANT(TCSETS2, { TERMIOS2_IN }),
	VARIANT(TCSETSW2, { TERMIOS2_IN }),
	VARIANT(TCSETSF2, { TERMIOS2_IN }),
	VARIANT(TCSBRK, { INT("arg") }),
	VARIANT(TCSBRKP, { INT("arg") }),
	VARIANT(TCXONC, { SYMBOL("arg", flow_actions) }),
	VARIANT(TCFLSH, { SYMBOL("arg", flush_queues) }),
	VARIANT(TIOCGWINSZ, { STRUCT_OUT("arg", struct winsize, item_winsize) }),
	VARIANT(TIOCSWINSZ, { STRUCT_IN("arg", struct winsize, item_winsize) }),
	VARIANT(TIOCGPGRP, { INT_OUT }),
	VARIANT(TIOCSPGRP, { INT_IN }),
	VARIANT(TIOCGSID, { INT_OUT }),
	VARIANT(TIOCSCTTY, { INT("arg") }),
	VARIANT(TIOCNOTTY, NO_ARGS),
	VARIANT(TIOCEXCL, NO_ARGS),
	VARIANT(TIOCNXCL, NO_ARGS),
	VARIANT(TIOCCONS, NO_ARGS),
	VARIANT(TIOCOUTQ, { INT_OUT }),
	VARIANT(TIOCGETD, { INT_OUT }),
	VARIANT(TIOCSETD, { INT_IN }),
	VARIANT(TIOCPKT, { INT_IN }),
	VARIANT(TIOCGPTN, { INT_OUT }),
	VARIANT(TIOCSPTLCK, { INT_IN }),
	VARIANT(TIOCMGET, { BOXED_FLAGS("arg", AT_SUCCESS, modem_lines) }),
	VARIANT(TIOCMSET, { BOXED_FLAGS("arg", AT_ENTRY, modem_lines) }),
	VARIANT(TIOCMBIS, { BOXED_FLAGS("arg", AT_ENTRY, modem_lines) }),
	VARIANT(TIOCMBIC, { BOXED_FLAGS("arg", AT_ENTRY, modem_lines) }),

	VARIANT(FIONREAD, { INT_OUT }),
	VARIANT(FIONBIO, { INT_IN }),
	VARIANT(FIOASYNC, { INT_IN }),
	VARIANT(FIOCLEX, NO_ARGS),
	VARIANT(FIONCLEX, NO_ARGS),
	VARIANT(FICLONE, { INT("arg") }),
	VARIANT(FICLONERANGE, { STRUCT_IN("arg", struct file_clone_range, item_clone_range,
					  .also = COPY(COPY_FDS, AT_ENTRY, .unit = 8)) }),
	VARIANT(FS_IOC_GETFLAGS, { BOXED_FLAGS("arg", AT_SUCCESS, inode_flags) }),
	VARIANT(FS_IOC_SETFLAGS, { BOXED_FLAGS("arg", AT_ENTRY, inode_flags) }),

	VARIANT(BLKGETSIZE, { LONG_OUT }),
	VARIANT(BLKGETSIZE64, { LONG_OUT }),
	VARIANT(BLKSSZGET, { INT_OUT }),
	VARIANT(BLKBSZGET, { INT_OUT }),
	VARIANT(BLKPBSZGET, { UINT_OUT }),
	VARIANT(BLKIOMIN, { UINT_OUT }),
	VARIANT(BLKIOOPT, { UINT_OUT }),
	VARIANT(BLKALIGNOFF, { INT_OUT }),
	VARIANT(BLKROGET, { INT_OUT }),
	VARIANT(BLKROSET, { INT_IN }),
	VARIANT(BLKDISCARD, { STRUCT_IN("arg", uint64_t[2], item_range) }),
	VARIANT(BLKZEROOUT, { STRUCT_IN("arg", uint64_t[2], item_range) }),
	VARIANT(BLKFLSBUF, NO_ARGS),
	VARIANT(BLKRRPART, NO_ARGS),

	VARIANT(SIOCATMARK, { INT_OUT }),
	VARIANT(SIOCGIFCONF, { STRUCT_AT("arg", AT_ENTRY | AT_SUCCESS, struct ifconf, item_ifconf,
					 .also = COPY(COPY_INDIRECT, AT_SUCCESS,
						      .length_at = offsetof(struct ifconf, ifc_buf),
						      .unit = INTERFACES_SHOWN * sizeof(struct ifreq))) }),
	VARIANT(SIOCGIFNAME, { IFREQ_OUT }),
	VARIANT(SIOCGIFINDEX, { IFREQ_OUT }),
	VARIANT(SIOCGIFFLAGS, { IFREQ_OUT }),
	VARIANT(SIOCSIFFLAGS, { IFREQ_IN }),
	VARIANT(SIOCGIFMTU, { IFREQ_OUT }),
	VARIANT(SIOCSIFMTU, { IFREQ_IN }),
	VARIANT(SIOCGIFTXQLEN, { IFREQ_OUT }),
	VARIANT(SIOCSIFTXQLEN, { IFREQ_IN }),
	VARIANT(SIOCGIFHWADDR, { IFREQ_OUT }),
	VARIANT(SIOCSIFHWADDR, { IFREQ_IN }),
	VARIANT(SIOCGIFADDR, { IFREQ_OUT }),
	VARIANT(SIOCSIFADDR, { IFREQ_IN }),
	VARIANT(SIOCGIFNETMASK, { IFREQ_OUT }),
	VARIANT(SIOCSIFNETMASK, { IFREQ_IN }),
	VARIANT(SIOCGIFBRDADDR, { IFREQ_OUT }),

	VARIANT(PERF_EVENT_IOC_SET_OUTPUT, { FD("arg") }),
	VARIANT(PERF_EVENT_IOC_SET_BPF, { FD("arg") }),
	VARIANT(PERF_EVENT_IOC_ID, { LONG_OUT }),
};
static const struct variants requests = VARIANTS(1, UINT32_MAX, request_list, NULL);

static const struct call_row rows[] = {
	ROW(16, ioctl, CALL_FD, IS_DESC, RET_INT, { FD("fd"), ARG("cmd", print_request), HEX("arg") },
	    .variants = &requests, .comma_at_exit = true),
};

FAMILY(ioctl, rows);
