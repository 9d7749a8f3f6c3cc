/* Descriptors that report events. */
#include "syscall/calls/common.h"

static const struct call_row rows[] = {
	ROW(253, inotify_init, 0, IS_DESC, RET_FD, NO_ARGS),
	ROW(294, inotify_init1, 0, IS_DESC, RET_FD, { FLAGS("flags", inotify_flags) }),
	ROW(254, inotify_add_watch, 0, IS_FILE | IS_DESC, RET_INT,
	    { FD("fd"), PATH_IN("pathname"), FLAGS("mask", inotify_events) }),
	ROW(255, inotify_rm_watch, 0, IS_DESC, RET_INT, { FD("fd"), INT("wd") }),
	ROW(300, fanotify_init, 0, IS_DESC, RET_FD,
	    { FLAGS("flags", fanotify_flags), ARG("event_f_flags", put_open_flags) }),
	ROW(301, fanotify_mark, 0, IS_FILE | IS_DESC, RET_INT,
	    { FD("fanotify_fd"), FLAGS("flags", fanotify_marks), FLAGS64("mask", fanotify_events),
	      DIRFD("dfd"), PATH_IN("pathname") }),
	ROW(284, eventfd, 0, IS_DESC, RET_FD, { UINT("count") }),
	ROW(290, eventfd2, 0, IS_DESC, RET_FD, { UINT("count"), FLAGS("flags", eventfd_flags) }),
	ROW(323, userfaultfd, 0, IS_DESC, RET_FD, { FLAGS("flags", userfault_flags) }),
	ROW(434, pidfd_open, 0, IS_DESC, RET_FD, { INT("pid"), FLAGS("flags", pidfd_flags) }),
	ROW(438, pidfd_getfd, 0, IS_DESC, RET_FD, { FD("pidfd"), INT("fd"), HEX32("flags") }),
};

FAMILY(notify, rows);
