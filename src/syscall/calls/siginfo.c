/* What comes with a signal, and how a timer is told to send one. */
#include "syscall/row.h"

#include <linux/audit.h>
#include <signal.h>

#include "syscall/table.h"

static const struct names sender_codes =
	NAMES(NULL, N(SI_USER), N(SI_KERNEL), N(SI_QUEUE), N(SI_TIMER), N(SI_MESGQ), N(SI_ASYNCIO),
	      N(SI_SIGIO), N(SI_TKILL), N(SI_DETHREAD), N(SI_ASYNCNL));
static const struct names codes_by_signal[] = {
	[SIGILL] = NAMES(NULL, N(ILL_ILLOPC), N(ILL_ILLOPN), N(ILL_ILLADR), N(ILL_ILLTRP), N(ILL_PRVOPC),
			 N(ILL_PRVREG), N(ILL_COPROC), N(ILL_BADSTK)),
	[SIGTRAP] = NAMES(NULL, N(TRAP_BRKPT), N(TRAP_TRACE), N(TRAP_BRANCH), N(TRAP_HWBKPT), N(TRAP_UNK),
			  N_IS(TRAP_PERF, 6)),
	[SIGBUS] =
		NAMES(NULL, N(BUS_ADRALN), N(BUS_ADRERR), N(BUS_OBJERR), N(BUS_MCEERR_AR), N(BUS_MCEERR_AO)),
	[SIGFPE] = NAMES(NULL, N(FPE_INTDIV), N(FPE_INTOVF), N(FPE_FLTDIV), N(FPE_FLTOVF), N(FPE_FLTUND),
			 N(FPE_FLTRES), N(FPE_FLTINV), N(FPE_FLTSUB), N(FPE_FLTUNK)),
	[SIGSEGV] = NAMES(NULL, N(SEGV_MAPERR), N(SEGV_ACCERR), N(SEGV_BNDERR), N(SEGV_PKUERR),
			  N_IS(SEGV_CPERR, 10)),
	[SIGCHLD] = NAMES(NULL, N(CLD_EXITED), N(CLD_KILLED), N(CLD_DUMPED), N(CLD_TRAPPED), N(CLD_STOPPED),
			  N(CLD_CONTINUED)),
	[SIGIO] = NAMES(NULL, N(POLL_IN), N(POLL_OUT), N(POLL_MSG), N(POLL_ERR), N(POLL_PRI), N(POLL_HUP)),
	[SIGSYS] = NAMES(NULL, N_IS(SYS_SECCOMP, 1), N_IS(SYS_USER_DISPATCH, 2)),
};
static const struct names architectures = NAMES("AUDIT_ARCH_???", N(AUDIT_ARCH_X86_64), N(AUDIT_ARCH_I386));
static const struct names notifications =
	NAMES("SIGEV_???", N(SIGEV_SIGNAL), N(SIGEV_NONE), N(SIGEV_THREAD), N(SIGEV_THREAD_ID));

static void put_pointer(struct printer *p, const void *pointer)
{
	put_address(p, (uintptr_t)pointer);
}

static void put_code(struct printer *p, const siginfo_t *info)
{
	const char *name = name_of(&sender_codes, info->si_code);
	if (!name && (unsigned)info->si_signo < COUNT_OF(codes_by_signal))
		name = name_of(&codes_by_signal[info->si_signo], info->si_code);
	field(p, "si_code");
	if (name)
		put_word(p, name);
	else
		put_hex(p, (uint32_t)info->si_code);
}

static void put_sender(struct printer *p, const siginfo_t *info)
{
	FIELD(p, put_int, info, si_pid);
	FIELD(p, put_uid, info, si_uid);
}

static void put_payload(struct printer *p, const siginfo_t *info)
{
	FIELD(p, put_int, info, si_int);
	FIELD(p, put_pointer, info, si_ptr);
}

static void put_from_process(struct printer *p, const siginfo_t *info)
{
	if (info->si_code == SI_TIMER) {
		FIELD(p, print_hex32, info, si_timerid);
		FIELD(p, put_int, info, si_overrun);
		put_payload(p, info);
		return;
	}
	put_sender(p, info);
	if (info->si_code != SI_USER && info->si_code != SI_TKILL && info->si_ptr)
		put_payload(p, info);
}

static void put_refused_call(struct printer *p, const siginfo_t *info)
{
	const char *name = info->si_arch == AUDIT_ARCH_X86_64 ? syscall_known_name(info->si_syscall) : NULL;
	FIELD(p, put_pointer, info, si_call_addr);
	field(p, "si_syscall");
	if (name)
		put_wordf(p, "__NR_%s", name);
	else
		put_uint(p, (uint32_t)info->si_syscall);
	FIELD_SYMBOL(p, architectures, info, si_arch);
}

static void put_from_kernel(struct printer *p, const siginfo_t *info)
{
	switch (info->si_signo) {
	case SIGCHLD:
		put_sender(p, info);
		FIELD(p, (info->si_code == CLD_EXITED ? print_int : put_signal), info, si_status);
		FIELD(p, put_ticks, info, si_utime);
		FIELD(p, put_ticks, info, si_stime);
		break;
	case SIGILL:
	case SIGTRAP:
	case SIGBUS:
	case SIGFPE:
	case SIGSEGV:
		FIELD(p, put_pointer, info, si_addr);
		break;
	case SIGIO:
		if (info->si_code <= POLL_HUP) {
			FIELD(p, put_int, info, si_band);
			FIELD(p, put_int, info, si_fd);
		}
		break;
	case SIGSYS:
		put_refused_call(p, info);
		break;
	default:
		if (info->si_pid || info->si_uid)
			put_sender(p, info);
		if (info->si_ptr)
			put_payload(p, info);
	}
}

void item_siginfo(struct printer *p, const void *item)
{
	const siginfo_t *info = item;
	struct_begin(p);
	if (info->si_signo) {
		FIELD(p, put_signal, info, si_signo);
		put_code(p, info);
		if (info->si_errno && errno_name(info->si_errno)) {
			field(p, "si_errno");
			put_word(p, errno_name(info->si_errno));
		} else if (info->si_errno) {
			FIELD(p, print_uint, info, si_errno);
		}
		(info->si_code <= 0 ? put_from_process : put_from_kernel)(p, info);
	}
	struct_end(p);
}

void item_sigevent(struct printer *p, const void *item)
{
	const struct sigevent *event = item;
	struct_begin(p);
	if (event->sigev_value.sival_ptr) {
		field(p, "sigev_value");
		struct_begin(p);
		FIELD(p, put_int, &event->sigev_value, sival_int);
		FIELD(p, put_pointer, &event->sigev_value, sival_ptr);
		struct_end(p);
	}
	FIELD(p, (event->sigev_notify == SIGEV_NONE ? print_uint : put_signal), event, sigev_signo);
	FIELD_SYMBOL(p, notifications, event, sigev_notify);
	if (event->sigev_notify == SIGEV_THREAD_ID) {
		field(p, "sigev_notify_thread_id");
		put_int(p, event->_sigev_un._tid);
	} else if (event->sigev_notify == SIGEV_THREAD) {
		FIELD(p, put_pointer, event, sigev_notify_function);
		FIELD(p, put_pointer, event, sigev_notify_attributes);
	}
	struct_end(p);
}
