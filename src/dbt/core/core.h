/* What the translator's files share. Functions need the lock unless their comment says otherwise. */
#pragma once

#include <stdatomic.h>
#include <ucontext.h>

#include "abi/page.h"
#include "dbt/core/emit.h"

enum {
	SIGNAL_COUNT = 64,
	TRAP_FLAG = 0x100,
	RETURN_SLOTS = 256,
};

#define PAGE_DOWN(address) ((address) & ~(uint64_t)(PAGE_BYTES - 1))
#define PAGE_UP(address) PAGE_DOWN((address) + PAGE_BYTES - 1)
#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
/* These are never really blocked or ignored, or a crash would end the process before the tool reports. */
#define FAULT_SIGNALS                                                                         \
	(SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGSEGV))

/* As the kernel has it. */
struct action {
	uint64_t handler, flags, restorer, mask;
};

struct fault {
	siginfo_t info; /* `si_signo` is 0 if there is none. */
	uint64_t error, trap, address;
};

enum attention {
	ATTEND_SIGNAL = 1,
	ATTEND_STOP = 2,
};

struct thread {
	struct dbt_thread client;
	struct thread *self;
	const uint8_t *code; /* Where switch_enter goes. */
	uint64_t host_sp;
	uint32_t exit;
	/* While it is not 0, the thread enters neither the cache nor the kernel. */
	_Atomic uint32_t attention;
	_Atomic uint32_t gone; /* It no longer uses its stack. */
	_Atomic bool busy;     /* It may run client code or a helper, and does not wait for the lock. */
	bool in_helper, jumped, steps_itself, ended, freed_by_parent;
	/* By the low byte of a return address: the code that follows the latest call that pushed such a one.
	 */
	const uint8_t *returns[RETURN_SLOTS];

	struct trace *cut_trace; /* The one that it was taken out of, until the tool is told. */
	unsigned cut_at;

	uint64_t mask;
	uint64_t waiting_mask; /* That of the call, like ppoll, which the pending signal has ended. */
	bool waited;
	stack_t alternate;
	struct action *actions;                      /* By signal number. */
	struct action own_actions[SIGNAL_COUNT + 1]; /* In a child of vfork. */
	struct fault fault;
	siginfo_t pending; /* While there is one, all others are really blocked. */
	_Atomic uint64_t held;
	siginfo_t held_info[SIGSEGV + 1]; /* FAULT_SIGNALS that were sent, not caused. */

	struct thread *next;
	struct arena exec_arena; /* In a child of vfork, what its exec left behind. */
};

_Static_assert(offsetof(struct thread, client.pc) == THREAD_PC &&
		       offsetof(struct thread, client.flags) == THREAD_FLAGS &&
		       offsetof(struct thread, client.vectors) == THREAD_VECTORS &&
		       offsetof(struct thread, self) == THREAD_SELF &&
		       offsetof(struct thread, code) == THREAD_CODE &&
		       offsetof(struct thread, host_sp) == THREAD_HOST_SP &&
		       offsetof(struct thread, exit) == THREAD_EXIT &&
		       offsetof(struct thread, attention) == THREAD_ATTENTION &&
		       offsetof(struct thread, gone) == THREAD_GONE && sizeof(struct thread) <= DBT_TOOL_AREA,
	       "layout.h is out of date");

struct translator {
	const struct dbt_tool *tool;
	bool follow_exec;
	pid_t pid;
	struct dbt_origin origin;
};

extern struct translator dbt;

#define TELL_TOOL(hook, ...) (dbt.tool->hook ? dbt.tool->hook(__VA_ARGS__) : (void)0)

static inline struct thread *thread_of(struct dbt_thread *client)
{
	return CONTAINER_OF(client, struct thread, client);
}

static inline bool call_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

/* switch.S. None needs the lock, and results are the kernel's. */
void switch_enter(struct thread *thread, uint32_t heeded, uint64_t extra_flags);
long switch_call(long number, const uint64_t args[6]); /* CALL_RESTART if the thread needs attention. */
long switch_plain_call(long number, const uint64_t args[6]);
long switch_clone(uint64_t flags, void *stack, uint64_t parent_tid, uint64_t child_tid, struct thread *child);
_Noreturn void switch_exit(long number, int status);
bool switch_copy(void *into, const void *from, size_t size);
extern const uint8_t switch_enter_check[], switch_leave[], switch_leave_vectors[], switch_enter_abort[],
	switch_call_check[], switch_call_made[], switch_call_abort[], switch_copy_move[], switch_copy_abort[],
	switch_sigreturn[];
extern const uint8_t switch_quick[], switch_quick_check[], switch_quick_flags_set[], switch_quick_end[];
#define KERNEL(number, ...) switch_plain_call(number, (const uint64_t[6]){ __VA_ARGS__ })

/* processor.c */
struct processor {
	uint32_t vector_mask; /* The components of XSAVE that the host may change; 0 if there is only FXSAVE.
			       */
	uint32_t vector_size;
	bool has_fsgsbase;
	uint64_t host_fs;
};
extern struct processor processor;
void processor_probe(void);
void processor_cpuid(struct dbt_thread *client);
void vectors_reset(uint8_t *vectors);
/* Makes what the client wrote safe for XRSTOR. */
void vectors_sanitise(uint8_t *vectors);
/* These need no lock. Where only a system call can change the base, `presumed`, unless NULL, saves one. */
void fs_set(uint64_t base);
uint64_t fs_get(const uint64_t *presumed);

/* thread.c */
struct thread *thread_new(void);
/* Called by the thread itself, without the lock. */
void thread_settle_in(struct thread *thread);
void *thread_stack_top(struct thread *thread);
void thread_end(struct thread *thread);
/* The last thing that anybody does with an ended thread. */
void thread_recycle(struct thread *thread);
void threads_forget_others(struct thread *thread);
/* A system call that may block. Needs no lock, and gives CALL_RESTART if a signal came first. */
long thread_call(struct thread *thread, long number, const uint64_t args[6]);
bool thread_is_poke(const siginfo_t *info);

/* dispatch.c. It needs no lock. */
_Noreturn void thread_main(struct thread *thread);

/* end.c */
void process_report(struct thread *thread, struct dbt_end *end);
_Noreturn void process_exit(struct thread *thread, long number, int status);
_Noreturn void process_die(struct thread *thread, const siginfo_t *cause);
/* Says what could not be handled at the thread's pc, lets the tool report, and exits. */
_Noreturn void process_stop(struct thread *thread, const char *format, ...) PRINTF_LIKE(2, 3);

/* catch.c */
void signals_take_over(struct thread *first);
/* Makes the kernel's action suit the client's. */
void signal_install(int number, const struct action *action);
/* These need no lock. */
void signals_block_all(void);
void signals_apply_mask(struct thread *thread);

/* deliver.c */
void signal_raise_fault(struct thread *thread, int number, int code, uint64_t address);
void signals_deliver(struct thread *thread);
/* Whether its default action ends the process. */
bool signal_kills(int number);
/* Where a signal's context has each register. */
extern const uint8_t context_index[REG_COUNT];

/* calls.c. It needs no lock. */
void call_serve(struct thread *thread);

/* Each emulates a call, or makes it. Those whose row in calls.c says so run without the lock. */
typedef long call_handler(struct thread *thread, long number, const uint64_t args[6]);
call_handler call_brk, call_mmap, call_munmap, call_mprotect, call_mremap, call_shmat, call_shmdt;
call_handler call_sigaltstack, call_sigreturn;
call_handler call_clone, call_exec;
call_handler call_close, call_close_range, call_dup, call_open, call_readlink;

/* files.c */
enum kept {
	KEPT_LOG,
	KEPT_CHANNEL,
	KEPT_COUNT
};
/* Takes the descriptors over, and closes whatever else the client would not have inherited. */
struct error *files_keep(const int descriptors[KEPT_COUNT]);
int files_kept(enum kept which);
/* A copy that closes at an exec, far from the numbers that the client gets. */
int files_copy_high(int fd);
bool names_own_program(const struct thread *thread, const char *path);
