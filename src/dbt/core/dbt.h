/* Runs a program inside sonde's own process, by translating its code from x86-64 to x86-64. This header and
 * emit.h are all that a tool sees of the translator. The program is called the client, and sonde the host.
 *
 * All threads share the host's thread-local storage, so the C library, malloc included, may be used only
 * under the lock. Every hook runs under it. Helpers (see emit_helper) do not, and may take it. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "dbt/core/layout.h"
#include "source/binaries.h"

/* Numbered as instructions encode them. */
enum reg {
	NO_REG = -1,
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	REG_COUNT
};

/* The client's stack lies at the end of this window, and the translator places every mapping inside it. */
#define DBT_WINDOW_END 0x100000000000ULL

/* GS points at this while the thread runs translated code. In hooks and helpers the first four members are
 * the client's, and changes to them take effect. */
struct dbt_thread {
	uint64_t regs[REG_COUNT];
	uint64_t pc, flags;
	uint8_t *vectors;          /* In the standard format of XSAVE. */
	uint64_t spill[REG_COUNT]; /* The client's values of borrowed registers. */
	uint64_t target;           /* Of the indirect transfer in progress. */
	uint64_t fs;
	pid_t pid, tid;  /* The pid differs from the process's in a child of vfork. */
	unsigned number; /* From 1, in the order of creation. */
};

/* The tool's own `thread_size` bytes, zero at first. Translated code finds them at DBT_TOOL_AREA from GS. */
static inline void *dbt_tool_area(struct dbt_thread *thread)
{
	return (char *)thread + DBT_TOOL_AREA;
}

struct dbt_region {
	uint64_t start, end;
	int protection;
	bool anonymous, shared, stack;
	bool generated;         /* Its code may change without a system call. */
	bool reserved;          /* The translator's own memory; not the client's. */
	struct code_file *file; /* Set if an ELF file was mapped to be executed. */
	uint64_t offset;        /* Of `start` in that file. */
};

/* A run of instructions with one entry, which follows direct jumps but ends at a call or an indirect
 * transfer. */
struct dbt_trace {
	uint64_t pc;
	uint8_t version; /* See emit_switch. */
	uint8_t count;
	uint32_t tool_number; /* For the tool to set. */
};

enum dbt_transfer {
	TRANSFER_JUMP, /* Or a conditional branch, or just the end of the trace. */
	TRANSFER_CALL,
	TRANSFER_RETURN,
	TRANSFER_HOST, /* A system call, CPUID, a breakpoint or a client request. */
};

/* One of the ways out of a trace. */
struct dbt_way {
	enum dbt_transfer transfer;
	unsigned done;   /* How many of the trace's instructions have run, with the transfer itself. */
	uint64_t target; /* Of a direct jump or call. */
	bool indirect;   /* The destination is in the thread's `target`. */
	bool taken;      /* Whether the last of those instructions jumped, if it is a conditional branch. */
	uint8_t version; /* Of the trace that a direct jump or call leads to. 0, unless the tool changes it.
			  */
};

enum dbt_end_reason {
	DBT_EXITED,
	DBT_KILLED,
	DBT_EXEC,    /* If the exec then fails, the client goes on, and the process ends once more. */
	DBT_STOPPED, /* The translator met something that it cannot handle, and has said so. */
};

struct dbt_end {
	enum dbt_end_reason reason;
	int status;             /* The exit status, which the tool may change. */
	const siginfo_t *cause; /* For DBT_KILLED. */
	const char *next;       /* For DBT_EXEC, the program's path. */
	bool followed;          /* For DBT_EXEC, whether the tool will run that program too. */
};

struct emitter;

/* Any hook may be NULL. */
struct dbt_tool {
	size_t thread_size;
	bool confined; /* A fixed mapping outside the window fails with ENOMEM. */

	/* Translation. A trace stays within the range that `extent` gives for its first instruction. */
	void (*extent)(uint64_t pc, uint64_t *start, uint64_t *end);
	/* Before any code of a trace is emitted. */
	void (*trace)(struct emitter *e);
	/* Emits what runs before the instruction `e->insn`. Having this hook makes translation slower. */
	void (*instruction)(struct emitter *e);
	/* Emits what runs on a way out, and must not fault. A call or a return has not moved RSP yet. */
	void (*way_out)(struct emitter *e, struct dbt_way *way);
	/* All traces are about to be freed, with the other threads stopped. */
	void (*flushing)(void);

	/* A signal, a fault or changed code took the thread out of a trace by none of its ways, after `done`
	 * instructions. What was emitted before the next one may have run, and runs again if that is retried.
	 */
	void (*interrupted)(struct dbt_thread *thread, const struct dbt_trace *trace, unsigned done);
	/* The registers are now the handler's, and its frame reaches from RSP to `frame_end`. */
	void (*signal_entered)(struct dbt_thread *thread, uint64_t interrupted_pc, uint64_t frame_end);
	/* sigreturn has restored the registers. */
	void (*signal_left)(struct dbt_thread *thread);

	/* `parent` is NULL for the first thread, whose registers and stack are ready. */
	void (*thread_started)(struct dbt_thread *thread, struct dbt_thread *parent);
	/* Not called for those that end with the process. */
	void (*thread_ended)(struct dbt_thread *thread);
	/* In the child. The other threads are still listed, in any state, and vanish afterwards. */
	void (*forked)(struct dbt_thread *thread);
	/* The other threads are stopped, and signals are blocked. */
	void (*ending)(struct dbt_thread *thread, struct dbt_end *end);

	/* Around every system call, emulated or not. One that a signal restarts has no `after_call`. */
	void (*before_call)(struct dbt_thread *thread);
	void (*after_call)(struct dbt_thread *thread, long number);
	/* After the change. `mapped` is called by the loader and for brk too, before the first thread starts,
	 * and follows `unmapped` where it replaces something. mremap calls `moved` between `mapped` for the
	 * new range and `unmapped` for the old. */
	void (*mapped)(const struct dbt_region *region);
	void (*unmapped)(uint64_t start, uint64_t end);
	void (*moved)(uint64_t from, uint64_t to, uint64_t size);
	void (*reprotected)(uint64_t start, uint64_t end, int protection);

	/* A request of valgrind.h: its code, then five arguments. `result` holds the default. */
	void (*request)(struct dbt_thread *thread, const uint64_t words[6], uint64_t *result);
	/* May hide features. `out` is EAX, EBX, ECX and EDX. */
	void (*cpuid)(uint32_t leaf, uint32_t subleaf, uint32_t out[4]);
};

struct dbt_spec {
	const struct dbt_tool *tool;
	char *const *argv;
	bool follow_exec; /* By starting sonde again with the same command line, which must come back here. */
	int log;          /* Becomes the host's stderr, out of the client's way. */
	int channel;      /* Another descriptor to keep for the tool, or 0. */
};

/* What stays known through fork and exec. */
struct dbt_origin {
	pid_t first_pid;
	unsigned execs;      /* How many programs this process has been before. */
	uint64_t start;      /* Of the program that runs now. */
	const char *folder;  /* In which sonde was started. */
	const char *program; /* The one that runs now, as an absolute path. */
	char *const *argv;
};

/* The process becomes the program, and ends as that does. Returns only if it cannot be started. */
struct error *dbt_run(const struct dbt_spec *spec) MUST_USE;
/* Whether this machine can run it, and with what. */
struct error *dbt_check(struct buffer *detail);
/* Whether sonde was started to follow an exec. dbt_run then takes the program, the log and the channel from
 * its former self, and not from the spec. */
bool dbt_is_resuming(void);
const struct dbt_origin *dbt_origin(void);
int dbt_channel(void);

void dbt_lock(struct dbt_thread *client);
void dbt_unlock(struct dbt_thread *client);

/* Zeroed memory for the host, which costs nothing until it is touched. NULL on failure. Needs no lock before
 * dbt_run. */
void *dbt_reserve(size_t size);

/* These two need no lock, and fail where the kernel would give EFAULT. */
bool dbt_read(void *into, uint64_t address, size_t size);
bool dbt_write(uint64_t address, const void *from, size_t size);
/* False if it is unreadable or does not fit. */
bool dbt_read_text(char *into, uint64_t address, size_t room);
/* In a helper: the thread leaves its trace, by none of its ways, and goes on at `pc`. */
void dbt_jump(struct dbt_thread *client, uint64_t pc);

/* The rest needs the lock. */

/* Returns once no other thread runs client code or a helper. They go on when the lock is released. */
void dbt_stop_others(struct dbt_thread *client);
/* For a report in the middle of a run, which may start a thread of the host's. The first stops the others and
 * blocks signals; the second undoes what the C library has done to them meanwhile. */
void dbt_suspend(struct dbt_thread *client);
void dbt_resume(struct dbt_thread *client);
/* Has all code translated again when it next runs. Threads finish the trace that they are in. */
void dbt_translate_anew(void);
/* The first for NULL, and NULL after the last. */
struct dbt_thread *dbt_next_thread(const struct dbt_thread *thread);
#define DBT_EACH_THREAD(each) \
	for (struct dbt_thread *each = dbt_next_thread(NULL); (each); (each) = dbt_next_thread(each))

/* The first region that ends after the address, or NULL. Valid until the next change of the mappings. */
const struct dbt_region *dbt_region_from(uint64_t address);
/* Anonymous, writable memory in the window, which counts as the client's. 0 if there is none. */
uint64_t dbt_map(uint64_t size);
void dbt_unmap(uint64_t start, uint64_t size);
/* Gives the client a copy of the tool's code, which the host may write to until it first runs. 0 on failure.
 */
uint64_t dbt_map_code(struct bytes code);

/* Where an address of code is, for the symboliser. Modules last as long as the process. */
struct site dbt_site(uint64_t pc);
struct symbolizer *dbt_symbolizer(void);
uint64_t dbt_trace_pc(const struct dbt_trace *trace, unsigned index);
