/* What the kernel offers, and what sonde may do with it. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "analysis/checks.h"
#include "dbt/core/dbt.h"
#include "os/launch.h"
#include "os/proc.h"
#include "source/ebpf/ebpf.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define OLDEST_KERNEL "6.1"
#define FIRST_PID_NAMESPACE 0xeffffffc /* The kernel gives it this fixed inode number. */

enum yama_scope {
	YAMA_OFF,
	YAMA_DESCENDANTS,
	YAMA_ADMIN,
	YAMA_NOBODY
};

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

struct error *hint_privilege(struct error *err, const char *capabilities)
{
	if (geteuid())
		return error_hint(err, "run sonde with sudo");
	return error_hint(err, "the container or security policy must grant %s and allow the call",
			  capabilities);
}

struct error *check_kernel(struct buffer *detail)
{
	struct utsname system;
	uname(&system);
	if (strverscmp(system.release, OLDEST_KERNEL) < 0)
		return error_hint(error_new("Linux %s is too old", system.release),
				  "boot Linux " OLDEST_KERNEL " or later");
	buffer_printf(detail, "Linux %s on %s", system.release, system.machine);
	return NULL;
}

struct error *check_privilege(struct buffer *detail)
{
	bool admin = has_capability(CAP_SYS_ADMIN);
	SCOPED(buffer_free) struct buffer lacking = { 0 };
	if (!admin && !has_capability(CAP_BPF))
		buffer_printf(&lacking, ", CAP_BPF");
	if (!admin && !has_capability(CAP_PERFMON))
		buffer_printf(&lacking, ", CAP_PERFMON");
	if (!has_capability(CAP_SYS_PTRACE))
		buffer_printf(&lacking, ", CAP_SYS_PTRACE");
	if (lacking.size)
		return hint_privilege(error_new("uid %u lacks%s", geteuid(), buffer_text(&lacking) + 1),
				      "them");
	buffer_printf(detail, "uid %u has the capabilities for eBPF, perf events and ptrace", geteuid());
	return NULL;
}

struct error *check_namespace(struct buffer *detail)
{
	proc_mend();
	TRY(proc_check_ours());
	struct stat namespace;
	bool nested = stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE;
	buffer_printf(detail, "%s",
		      nested ? "a nested one, as in a container: only the processes inside it can be watched"
			     : "the machine's own");
	return NULL;
}

struct error *check_btf(struct buffer *detail)
{
	libbpf_set_print(NULL);
	struct btf *types = btf__parse_raw(BTF_PATH);
	if (!types)
		return error_hint(error_errno(errno, "cannot read " BTF_PATH),
				  "use a kernel built with CONFIG_DEBUG_INFO_BTF, and mount sysfs");
	buffer_printf(detail, "%u types in " BTF_PATH, btf__type_cnt(types));
	btf__free(types);
	return NULL;
}

/* Tells a kernel that allows no tracing program from one that rejects sonde's. */
static struct error *load_empty_program(void)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	libbpf_set_print(NULL);
	int tracepoint = libbpf_find_vmlinux_btf_id("sched_switch", BPF_TRACE_RAW_TP);
	if (tracepoint < 0)
		return error_hint(error_new("the kernel's types do not describe its tracepoints"),
				  "use a kernel built with CONFIG_DEBUG_INFO_BTF and CONFIG_BPF_EVENTS");
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_RAW_TP,
		    .attach_btf_id = tracepoint);
	SCOPED(fd_drop)
	int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "sonde_doctor", "Dual MIT/GPL", return_zero,
				    COUNT_OF(return_zero), &options);
	if (program >= 0)
		return NULL;
	struct error *err = error_errno(-program, "cannot load a tracing program");
	if (program == -EPERM || program == -EACCES)
		return hint_privilege(err, "CAP_BPF and CAP_PERFMON");
	return error_hint(err, "use a kernel built with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
}

/* The programs wait for an exec of sonde that never comes, so they capture nothing. */
struct error *check_ebpf(struct buffer *detail)
{
	TRY(load_empty_program());
	pid_t self = getpid();
	struct ebpf_config config = {
		.pids = { &self, 1, 1 }, .from_exec = true, .switches = true, .calls = true
	};
	SCOPED(source_drop) struct source *source = NULL;
	struct error *err = ebpf_source_open(&config, &source);
	if (err)
		return error_hint(err, "SONDE_BPF_LOG=1 shows the kernel's reasons");
	buffer_printf(detail, "sonde's programs load and attach");
	return NULL;
}

struct error *check_ptrace(struct buffer *detail)
{
	SCOPED(launch_drop) struct launch *child = NULL;
	TRY(launch_prepare(&(struct launch_spec){ .argv = (char *[]){ "/proc/self/exe", NULL } }, &child));
	long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", YAMA_OFF);
	bool capable = has_capability(CAP_SYS_PTRACE);
	if (scope == YAMA_NOBODY)
		return error_hint(error_new("kernel.yama.ptrace_scope is 3, which forbids it to everyone"),
				  "lower the setting in /etc/sysctl.d, and reboot");
	if (scope != YAMA_OFF && !capable)
		return hint_privilege(error_new("kernel.yama.ptrace_scope is %ld, which allows %s", scope,
						scope == YAMA_ADMIN ? "it only with CAP_SYS_PTRACE"
								    : "only commands that sonde starts"),
				      "CAP_SYS_PTRACE");
	if (ptrace(PTRACE_SEIZE, launch_pid(child), NULL, NULL) != 0)
		return error_hint(error_errno(errno, "cannot attach to sonde's own child"),
				  "run sonde outside any tracer, and allow ptrace in the seccomp profile");
	buffer_printf(detail, "allowed on %s processes", capable ? "all" : "this user's");
	return NULL;
}

/* The mount is attached nowhere, so nobody else sees it and it goes with its descriptor. */
struct error *check_tracefs(struct buffer *detail)
{
	SCOPED(fd_drop) int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	bool created = context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
	SCOPED(fd_drop) int root = created ? fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY) : -1;
	if (root >= 0 && faccessat(root, "events/sched/sched_switch/format", R_OK, 0) == 0) {
		buffer_printf(detail, "readable through a detached mount");
		return NULL;
	}
	struct error *err = error_errno(errno, "cannot read it through a detached mount");
	if (err->code == EPERM || err->code == EACCES)
		return hint_privilege(err, "CAP_SYS_ADMIN");
	return error_hint(err, "use a kernel built with CONFIG_EVENT_TRACING");
}

struct error *check_translator(struct buffer *detail)
{
	return dbt_check(detail);
}
