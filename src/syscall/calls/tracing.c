/* The calls of debuggers and profilers. */
#include "syscall/calls/common.h"

#include <linux/kcmp.h>
#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <sys/uio.h>

#define ONLY_PID           \
	{                  \
		INT("pid") \
	}
#define WITH_SIGNAL                                     \
	{                                               \
		INT("pid"), PTR("addr"), SIGNAL("data") \
	}
#define WITH_OPTIONS                                                     \
	{                                                                \
		INT("pid"), PTR("addr"), FLAGS64("data", ptrace_options) \
	}
#define READS_WORD                                                                 \
	{                                                                          \
		INT("pid"), PTR("addr"), BOXED_OUT("data", uint64_t, item_address) \
	}
#define WRITES_WORD                                  \
	{                                            \
		INT("pid"), PTR("addr"), HEX("data") \
	}
#define WITH_REGISTERS                                       \
	{                                                    \
		INT("pid"), PTR("data", .from = REGISTER(3)) \
	}
#define WITH_REGISTER_SET                                                                                   \
	{                                                                                                   \
		INT("pid"), SYMBOL("addr", register_sets), STRUCT_IN("data", struct iovec, item_iovec_bare) \
	}

static const struct variant request_list[] = {
	VARIANT(PTRACE_TRACEME, NO_ARGS),
	VARIANT(PTRACE_ATTACH, ONLY_PID),
	VARIANT(PTRACE_INTERRUPT, ONLY_PID),
	VARIANT(PTRACE_LISTEN, ONLY_PID),
	VARIANT(PTRACE_KILL, ONLY_PID),
	VARIANT(PTRACE_CONT, WITH_SIGNAL),
	VARIANT(PTRACE_SYSCALL, WITH_SIGNAL),
	VARIANT(PTRACE_SINGLESTEP, WITH_SIGNAL),
	VARIANT(PTRACE_DETACH, WITH_SIGNAL),
	VARIANT(PTRACE_SEIZE, WITH_OPTIONS),
	VARIANT(PTRACE_SETOPTIONS, WITH_OPTIONS),
	VARIANT(PTRACE_PEEKTEXT, READS_WORD),
	VARIANT(PTRACE_PEEKDATA, READS_WORD),
	VARIANT(PTRACE_PEEKUSR, READS_WORD),
	VARIANT(PTRACE_GETEVENTMSG, { INT("pid"), PTR("addr"), BOXED_OUT("data", uint64_t, item_ulong) }),
	VARIANT(PTRACE_POKETEXT, WRITES_WORD),
	VARIANT(PTRACE_POKEDATA, WRITES_WORD),
	VARIANT(PTRACE_GETREGS, WITH_REGISTERS),
	VARIANT(PTRACE_SETREGS, WITH_REGISTERS),
	VARIANT(PTRACE_GETREGSET, WITH_REGISTER_SET),
	VARIANT(PTRACE_SETREGSET, WITH_REGISTER_SET),
	VARIANT(PTRACE_GETSIGINFO, { INT("pid"), PTR("addr"), STRUCT_OUT("data", siginfo_t, item_siginfo) }),
	VARIANT(PTRACE_SETSIGINFO, { INT("pid"), PTR("addr"), STRUCT_IN("data", siginfo_t, item_siginfo) }),
	VARIANT(PTRACE_GET_SYSCALL_INFO, { INT("pid"), SIZE("addr"), PTR("data") }),
};
static const struct variants requests = VARIANTS(0, UINT32_MAX, request_list, NULL);

/* The bits that follow read_format, from the lowest. precise_ip takes two. */
static const char *const switches[] = { "disabled",
					"inherit",
					"pinned",
					"exclusive",
					"exclude_user",
					"exclude_kernel",
					"exclude_hv",
					"exclude_idle",
					"mmap",
					"comm",
					"freq",
					"inherit_stat",
					"enable_on_exec",
					"task",
					"watermark",
					NULL,
					NULL,
					"mmap_data",
					"sample_id_all",
					"exclude_host",
					"exclude_guest",
					"exclude_callchain_kernel",
					"exclude_callchain_user",
					"mmap2",
					"comm_exec",
					"use_clockid",
					"context_switch",
					"write_backward",
					"namespaces",
					"ksymbol",
					"bpf_event",
					"aux_output",
					"cgroup",
					"text_poke",
					"build_id",
					"inherit_thread",
					"remove_on_exec",
					"sigtrap" };

static void put_switches(struct printer *p, const struct perf_event_attr *event)
{
	static const char *const skids[] = { "arbitrary skid", "constant skid", "requested to have 0 skid",
					     "must have 0 skid" };
	uint64_t bits;
	memcpy(&bits, (const char *)event + offsetof(struct perf_event_attr, read_format) + sizeof bits,
	       sizeof bits);
	for (size_t i = 0; i < COUNT_OF(switches); i++, bits >>= 1) {
		if (switches[i] && (bits & 1 || p->options->verbose)) {
			field(p, switches[i]);
			put_uint(p, bits & 1);
		} else if (!switches[i] && switches[i - 1]) {
			FIELD(p, put_uint, event, precise_ip);
			put_comment(p, "%s", skids[event->precise_ip]);
		}
	}
}

static void put_event_details(struct printer *p, const struct perf_event_attr *event)
{
	field(p, event->watermark ? "wakeup_watermark" : "wakeup_events");
	put_uint(p, event->wakeup_events);
	FIELD(p, put_hex, event, config1);
	FIELD(p, put_hex, event, config2);
	FIELD(p, put_hex, event, sample_regs_user);
	if (event->sample_type & PERF_SAMPLE_STACK_USER)
		FIELD(p, put_hex, event, sample_stack_user);
	if (event->use_clockid)
		FIELD(p, put_clock, event, clockid);
	FIELD(p, put_hex, event, sample_regs_intr);
	FIELD(p, put_uint, event, aux_watermark);
	FIELD(p, put_uint, event, sample_max_stack);
	FIELD(p, put_uint, event, aux_sample_size);
	FIELD(p, put_hex, event, sig_data);
}

static void print_event(struct printer *p, uint64_t value)
{
	struct perf_event_attr event = { 0 };
	if (!fetch(p, value, &event, PERF_ATTR_SIZE_VER0))
		return;
	peek(p, value, &event, MIN(event.size, sizeof event));
	struct_begin(p);
	FIELD_SYMBOL(p, perf_types, &event, type);
	FIELD_SYMBOL(p, perf_sizes, &event, size);
	field(p, "config");
	if (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_SOFTWARE)
		put_symbol(p,
			   event.type == PERF_TYPE_HARDWARE ? &perf_hardware_events : &perf_software_events,
			   event.config);
	else
		(event.type == PERF_TYPE_TRACEPOINT ? put_uint : put_hex)(p, event.config);
	field(p, event.freq ? "sample_freq" : "sample_period");
	put_uint(p, event.sample_period);
	FIELD_FLAGS(p, perf_samples, &event, sample_type);
	FIELD_FLAGS(p, perf_read_formats, &event, read_format);
	put_switches(p, &event);
	if (p->options->verbose)
		put_event_details(p, &event);
	else
		put_more(p);
	struct_end(p);
}

static bool compares_files(const struct call *call)
{
	return (int)call->args[2] == KCMP_FILE || (int)call->args[2] == KCMP_EPOLL_TFD;
}

static const struct call_row rows[] = {
	ROW(101, ptrace, 0, 0, RET_INT,
	    { SYMBOL("request", ptrace_requests), INT("pid"), PTR("addr"), PTR("data") },
	    .variants = &requests),
	ROW(298, perf_event_open, 0, IS_DESC, RET_FD,
	    { ARG("attr_uptr", print_event,
		  .copy = COPY(COPY_BLOCK, AT_ENTRY, .unit = sizeof(struct perf_event_attr))),
	      INT("pid"), INT("cpu"), FD("group_fd"), FLAGS64("flags", perf_flags) }),
	ROW(312, kcmp, 0, 0, RET_INT,
	    { INT("pid1"), INT("pid2"), SYMBOL("type", kcmp_types), INT("idx1", .shown = compares_files),
	      LONG("idx2", .shown = compares_files) }),
	ROW(335, uretprobe, 0, 0, RET_INT, NO_ARGS),
	ROW(336, uprobe, 0, 0, RET_INT, NO_ARGS),
};

FAMILY(tracing, rows);
