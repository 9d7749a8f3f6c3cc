/* Calls that were withdrawn, never written, or serve only very old programs. */
#include "syscall/row.h"

#define TWO HEX("arg1"), HEX("arg2")
#define THREE TWO, HEX("arg3")
#define FOUR THREE, HEX("arg4")
#define FIVE FOUR, HEX("arg5")

static const struct call_row rows[] = {
	ROW(134, uselib, 0, IS_FILE, RET_INT, { PATH_IN("library") }),
	ROW(139, sysfs, 0, 0, RET_INT, { HEX("option"), TWO }),
	ROW(154, modify_ldt, 0, 0, RET_INT, { INT("func"), PTR("ptr"), SIZE("bytecount") }),
	ROW(156, _sysctl, 0, 0, RET_INT, { PTR("args") }),
	ROW(174, create_module, 0, 0, RET_INT, { HEX("name"), SIZE("size") }),
	ROW(177, get_kernel_syms, 0, 0, RET_INT, { HEX("table") }),
	ROW(178, query_module, 0, 0, RET_INT, { FIVE }),
	ROW(180, nfsservctl, 0, 0, RET_INT, { THREE }),
	ROW(181, getpmsg, 0, IS_NETWORK, RET_INT, { FIVE }),
	ROW(182, putpmsg, 0, IS_NETWORK, RET_INT, { FIVE }),
	ROW(183, afs_syscall, 0, 0, RET_INT, { FIVE }),
	ROW(184, tuxcall, 0, 0, RET_INT, { THREE }),
	ROW(185, security, 0, 0, RET_INT, { THREE }),
	ROW(205, set_thread_area, 0, 0, RET_INT, { PTR("u_info") }),
	ROW(211, get_thread_area, 0, 0, RET_INT, { PTR("u_info") }),
	ROW(212, lookup_dcookie, 0, 0, RET_INT, { SIZE("cookie64"), PTR("buf"), SIZE("len") }),
	ROW(214, epoll_ctl_old, 0, 0, RET_INT, { FOUR }),
	ROW(215, epoll_wait_old, 0, 0, RET_INT, { FOUR }),
	ROW(236, vserver, 0, 0, RET_INT, { FIVE }),
};

FAMILY(obsolete, rows);
