/* Sending, masking, handling and awaiting signals. */
#include "syscall/row.h"

#include <signal.h>
#include <sys/signalfd.h>

enum {
	RESTORER_FLAG = 0x04000000
};

static const struct names mask_changes = NAMES("SIG_???", N(SIG_BLOCK), N(SIG_UNBLOCK), N(SIG_SETMASK));
static const struct names handlers =
	NAMES(NULL, N_IS(SIG_DFL, 0), N_IS(SIG_IGN, 1), N_IS(SIG_ERR, UINT64_MAX));
static const struct names action_flags =
	NAMES("SA_???", N_IS(SA_RESTORER, RESTORER_FLAG), N(SA_ONSTACK), N(SA_RESTART), N(SA_INTERRUPT),
	      N(SA_NODEFER), N(SA_RESETHAND), N(SA_SIGINFO), N(SA_NOCLDSTOP), N(SA_NOCLDWAIT));
static const struct names stack_flags =
	NAMES("SS_???", N(SS_ONSTACK), N(SS_DISABLE), N_IS(SS_AUTODISARM, 0x80000000));
static const struct names signalfd_flags = NAMES("SFD_???", N(SFD_CLOEXEC), N(SFD_NONBLOCK));

/* The kernel's struct sigaction, which is not the C library's. */
struct action {
	uint64_t handler, sa_flags, sa_restorer, sa_mask;
};

/* Text shows a nearly full set by what it lacks. */
void item_sigset(struct printer *p, const void *item)
{
	uint64_t set = *(const uint64_t *)item;
	if (!in_json(p) && __builtin_popcountll(set) >= SIGNAL_MAX * 2 / 3) {
		put_prefix(p, "~");
		set = ~set;
	}
	set_begin(p);
	for (; set; set &= set - 1)
		put_word(p, signal_name(__builtin_ctzll(set) + 1).text + (in_json(p) ? 0 : strlen("SIG")));
	array_end(p);
}

/* The kernel takes sets of one size only. */
static void put_sized_set(struct printer *p, uint64_t address)
{
	(p->call->args[p->arg->copy.length_at] == sizeof(uint64_t) ? print_struct : put_address)(p, address);
}

static void item_action(struct printer *p, const void *item)
{
	const struct action *action = item;
	struct_begin(p);
	field(p, "sa_handler");
	put_symbol(p, &handlers, action->handler);
	FIELD_AT(p, item_sigset, action, sa_mask);
	FIELD_FLAGS(p, action_flags, action, sa_flags);
	if (action->sa_flags & RESTORER_FLAG)
		FIELD(p, put_address, action, sa_restorer);
	struct_end(p);
}

static void item_stack(struct printer *p, const void *item)
{
	const stack_t *stack = item;
	struct_begin(p);
	field(p, "ss_sp");
	put_address(p, (uintptr_t)stack->ss_sp);
	field(p, "ss_flags");
	put_flags(p, &stack_flags, (uint32_t)stack->ss_flags);
	FIELD(p, put_uint, stack, ss_size);
	struct_end(p);
}

static void item_frame(struct printer *p, const void *item)
{
	struct_begin(p);
	field(p, "mask");
	item_sigset(p, item);
	struct_end(p);
}

static void put_interrupted(struct printer *p, uint64_t unused)
{
	(void)unused;
	put_prefix(p, "<... resuming interrupted ");
	put_word(p, p->call->interrupted ? p->call->interrupted : "system call");
	put_suffix(p, " ...>");
}

static void explain_signal(struct printer *p)
{
	aside_begin(p, NULL);
	put_signal(p, p->call->result);
	aside_end(p);
}

#define SET(name, moments, size_arg)                  \
	ARG(name, put_sized_set, .item = item_sigset, \
	    .copy = COPY(COPY_BLOCK, moments, .length_at = size_arg, .unit = sizeof(uint64_t)))
#define INFO_IN(name) STRUCT_IN(name, siginfo_t, item_siginfo)

static const struct call_row rows[] = {
	ROW(13, rt_sigaction, 0, IS_SIGNAL, RET_INT,
	    { SIGNAL("sig"), STRUCT_IN("act", struct action, item_action),
	      STRUCT_OUT("oact", struct action, item_action), SIZE("sigsetsize") }),
	ROW(14, rt_sigprocmask, 0, IS_SIGNAL, RET_INT,
	    { SYMBOL("how", mask_changes), SET("nset", AT_ENTRY, 3), SET("oset", AT_SUCCESS, 3),
	      SIZE("sigsetsize") }),
	ROW(15, rt_sigreturn, 0, IS_SIGNAL, RET_INT, { STRUCT_IN("frame", uint64_t, item_frame) }),
	ROW(34, pause, CALL_AWAITS_SIGNAL, IS_SIGNAL, RET_INT, NO_ARGS),
	ROW(62, kill, 0, IS_PROCESS | IS_SIGNAL, RET_INT, { INT("pid"), SIGNAL("sig") }),
	ROW(127, rt_sigpending, 0, IS_SIGNAL, RET_INT, { SET("uset", AT_SUCCESS, 1), SIZE("sigsetsize") }),
	ROW(128, rt_sigtimedwait, CALL_AWAITS_SIGNAL, IS_SIGNAL, RET_INT,
	    { SET("uthese", AT_ENTRY, 3), STRUCT_OUT("uinfo", siginfo_t, item_siginfo),
	      STRUCT_IN("uts", struct timespec, item_timespec), SIZE("sigsetsize") },
	    .explain = explain_signal),
	ROW(129, rt_sigqueueinfo, 0, IS_PROCESS | IS_SIGNAL, RET_INT,
	    { INT("pid"), SIGNAL("sig"), INFO_IN("uinfo") }),
	ROW(130, rt_sigsuspend, CALL_AWAITS_SIGNAL, IS_SIGNAL, RET_INT,
	    { SET("unewset", AT_ENTRY, 1), SIZE("sigsetsize") }),
	ROW(131, sigaltstack, 0, IS_SIGNAL, RET_INT,
	    { STRUCT_IN("uss", stack_t, item_stack), STRUCT_OUT("uoss", stack_t, item_stack) }),
	ROW(200, tkill, 0, IS_PROCESS | IS_SIGNAL, RET_INT, { INT("pid"), SIGNAL("sig") }),
	ROW(219, restart_syscall, CALL_SLEEPS, 0, RET_INT, { ARG("interrupted", put_interrupted) }),
	ROW(234, tgkill, 0, IS_PROCESS | IS_SIGNAL, RET_INT, { INT("tgid"), INT("pid"), SIGNAL("sig") }),
	ROW(282, signalfd, 0, IS_DESC | IS_SIGNAL, RET_FD,
	    { FD("ufd"), SET("user_mask", AT_ENTRY, 2), SIZE("sizemask") }),
	ROW(289, signalfd4, 0, IS_DESC | IS_SIGNAL, RET_FD,
	    { FD("ufd"), SET("user_mask", AT_ENTRY, 2), SIZE("sizemask"), FLAGS("flags", signalfd_flags) }),
	ROW(297, rt_tgsigqueueinfo, 0, IS_PROCESS | IS_SIGNAL, RET_INT,
	    { INT("tgid"), INT("pid"), SIGNAL("sig"), INFO_IN("uinfo") }),
	ROW(424, pidfd_send_signal, 0, IS_DESC | IS_PROCESS | IS_SIGNAL, RET_INT,
	    { FD("pidfd"), SIGNAL("sig"), INFO_IN("info"), HEX32("flags") }),
};

FAMILY(signal, rows);
