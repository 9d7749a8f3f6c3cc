/* The calls that administer the machine and its kernel. */
#include "syscall/calls/common.h"

#include <linux/reboot.h>

enum {
	LOG_READ = 2,
	LOG_READ_CLEAR = 4,
	LOG_SIZE_BUFFER = 10,
};

static void print_log_action(struct printer *p, uint64_t value)
{
	const char *name = name_of(&log_actions, (uint32_t)value);
	print_int(p, value);
	put_comment(p, "%s", name ? name : "SYSLOG_ACTION_???");
}

static bool reads_log(const struct call *call)
{
	return (int)call->args[0] >= LOG_READ && (int)call->args[0] <= LOG_READ_CLEAR;
}

static bool takes_log_buffer(const struct call *call)
{
	return reads_log(call) || (uint32_t)call->args[0] > LOG_SIZE_BUFFER;
}

static bool takes_restart_command(const struct call *call)
{
	return (uint32_t)call->args[2] == LINUX_REBOOT_CMD_RESTART2;
}

static const struct call_row rows[] = {
	ROW(103, syslog, 0, 0, RET_INT,
	    { ARG("type", print_log_action), BYTES_OUT("buf", LEN_RESULT, .shown = takes_log_buffer),
	      INT("len", .shown = takes_log_buffer) }),
	ROW(153, vhangup, 0, 0, RET_INT, NO_ARGS),
	ROW(163, acct, 0, IS_FILE, RET_INT, { PATH_IN("name") }),
	ROW(169, reboot, 0, 0, RET_INT,
	    { SYMBOL("magic1", reboot_magic), SYMBOL("magic2", reboot_magic), SYMBOL("cmd", reboot_commands),
	      TEXT_IN("arg", .shown = takes_restart_command) }),
	ROW(170, sethostname, 0, 0, RET_INT, { BYTES_IN("name", LEN_ARG(1)), UINT("len") }),
	ROW(171, setdomainname, 0, 0, RET_INT, { BYTES_IN("name", LEN_ARG(1)), UINT("len") }),
	ROW(172, iopl, 0, 0, RET_INT, { INT("level") }),
	ROW(173, ioperm, 0, 0, RET_INT, { HEX("from"), HEX("num"), INT("turn_on") }),
	ROW(175, init_module, 0, 0, RET_INT, { PTR("umod"), SIZE("len"), TEXT_IN("uargs") }),
	ROW(313, finit_module, 0, IS_DESC, RET_INT,
	    { FD("fd"), TEXT_IN("uargs"), FLAGS("flags", module_flags) }),
	ROW(176, delete_module, 0, 0, RET_INT,
	    { TEXT_IN("name_user"), FLAGS("flags", module_removal_flags) }),
	ROW(246, kexec_load, 0, 0, RET_INT,
	    { PTR("entry"), SIZE("nr_segments"), PTR("segments"), FLAGS64("flags", kexec_flags) }),
	ROW(320, kexec_file_load, 0, IS_DESC, RET_INT,
	    { FD("kernel_fd"), FD("initrd_fd"), SIZE("cmdline_len"), BYTES_IN("cmdline_ptr", LEN_ARG(2)),
	      FLAGS64("flags", kexec_file_flags) }),
	ROW(308, setns, 0, IS_DESC, RET_INT, { FD("fd"), FLAGS("flags", namespace_types) }),
	ROW(470, listns, 0, 0, RET_INT,
	    { PTR("req"), ARRAY_OUT("ns_ids", uint64_t, item_ulong, LEN_RESULT), SIZE("nr_ns_ids"),
	      HEX32("flags") }),
};

FAMILY(machine, rows);
