/* The one form in which everything observed travels, live and in replay.
 * The numbers of all enums here are stored in recordings: add at the end, never renumber. */
#pragma once

#include "base/cursor.h"
#include "rec/stack.h"

enum event_kind {
	EVENT_NOTE = 1, /* Something that the reader of a report should be told. */
	EVENT_LOSS,     /* Data was dropped here. */
	EVENT_SAMPLE,
	EVENT_TASK,     /* A thread was created, or found when watching began. */
	EVENT_EXEC,     /* The process became another program; `comm` is the new name. */
	EVENT_EXIT,     /* The thread ended. */
	EVENT_LEAVE,    /* The thread left its CPU, or was found off it. */
	EVENT_ENTER,    /* The thread got a CPU, or was found on one. */
	EVENT_CALL,     /* A system call that was sampled, or that waited, returned. */
	EVENT_CALL_SUM, /* Calls of one kind that a process made since the last sum. */
	EVENT_HOLDER,   /* Who could end the wait that the thread is in now. */
	EVENT_END,      /* Watching stopped; `pid` is the recorder's. */
	EVENT_SYSCALL_ENTER,
	EVENT_SYSCALL_EXIT,
	EVENT_SYSCALL_TOTAL, /* Calls of one number that a thread made, where they were not reported one by
				one. */
	EVENT_SIGNAL,        /* A signal is being delivered. */
	EVENT_STOP,          /* A signal has stopped the thread. */
	EVENT_FAULT,         /* A page fault in user code. */
	EVENT_TICK,        /* Time has passed. Views act on it and not on the clock, so a replay is exact. */
	EVENT_FORMAT,      /* How to read the records of a tracepoint or a probe. Precedes its samples. */
	EVENT_KERNEL_NAME, /* The function at an address that is in such a record. */
	EVENT_LIBRARY_ENTER,
	EVENT_LIBRARY_EXIT,
	EVENT_LIBRARY_TOTAL, /* Calls of one function, where they were not reported one by one. */
	EVENT_LATE_NAME,     /* Of generated code that earlier chunks have without one. */
	EVENT_COMMAND,       /* The process's command line, at an exec or when it was found. */
	EVENT_READING,  /* A new value of a limit that the target is under, or of a count of its effects. */
	EVENT_OOM_KILL, /* The thread is ending because the OOM killer chose its process. */
	EVENT_USER,     /* A watched process runs as this user. */

	/* These keep the tracker's picture of a process true. They are not stored. */
	EVENT_MAP = 64,
	EVENT_RENAME,
};

/* How often calls are summed, in nanoseconds; sooner if there are many kinds. */
#define CALL_SUM_INTERVAL 250000000U

enum object_kind {
	OBJECT_NONE,
	OBJECT_FILE, /* A regular file, a directory or a block device. */
	OBJECT_PATH, /* A path as it was passed to a call. */
	OBJECT_PIPE, /* Or a FIFO. */
	OBJECT_SOCKET,
	OBJECT_DEVICE, /* A terminal or another character device. */
	OBJECT_ANON,   /* timerfd, eventfd, epoll and their kin. */
	OBJECT_FUTEX,
};

/* Beside the open flags of a socket. */
#define OBJECT_ASKED (1U << 28)    /* It sent last, and the peer has said nothing since. */
#define OBJECT_ACCEPTED (1U << 29) /* Its peer is a client, which came through a listener. */
#define OBJECT_LISTENS (1U << 30)  /* It has no peer. */
#define OBJECT_REMOTE (1U << 31)   /* Its peer is on another machine. */

/* In a CALL_SUM, parts a name server's address from a name that was asked of it. */
#define OBJECT_QUESTION " for "

/* The name of every futex that is part of Python's global interpreter lock. */
#define OBJECT_NAME_GIL "Python GIL"

/* What a system call works on. */
struct object {
	enum object_kind kind;
	const char *name; /* A path, "pipe:[81]", "tcp 127.0.0.1:80", a lock's symbol or address. */
	uint64_t id;      /* The inode number, or the futex's address. */
	uint32_t flags;   /* The open flags, or the futex operation. */
	int32_t fd;       /* -1 if it has none or is not known. */
};

static inline bool object_faces_clients(const struct object *object)
{
	return object->kind == OBJECT_SOCKET && object->flags & (OBJECT_LISTENS | OBJECT_ACCEPTED);
}

enum {
	NO_CALL = -1
};

/* Set in the number of a system call that was made through the 32-bit entry. */
#define CALL_COMPAT 0x10000

enum leave_reason {
	LEAVE_PREEMPTED, /* Still runnable. */
	LEAVE_SLEEP,     /* A signal would end the wait. */
	LEAVE_UNINTERRUPTIBLE,
	LEAVE_STOPPED, /* By a signal or a debugger. */
};

enum wait_flag {
	WAIT_TIMED = 1,  /* The call was given a time-out. */
	WAIT_IO = 2,     /* The kernel counts it as waiting for storage. */
	WAIT_MUTEX = 4,  /* The futex looks like a locked mutex, and `holder` is its owner if that was set. */
	WAIT_JOIN = 8,   /* The futex looks like the end of thread `holder`. */
	WAIT_FOUND = 16, /* It began before watching did. */
};

/* Another thread, which need not be watched. A `tid` of 0 means none: an idle CPU, or an interrupt. */
struct party {
	uint32_t pid, tid;
	const char *comm;
	bool watched;
};

enum holder_tie {
	TIE_MUTEX,     /* It owns the mutex. */
	TIE_JOIN,      /* It is the thread to be joined. */
	TIE_CHILD,     /* It is a child that the wait is for. */
	TIE_OTHER_END, /* Its process has the other end of the pipe or socket. */
	TIE_FILE_LOCK, /* Its process holds the lock. */
	TIE_UNKNOWN,   /* The wait is on `object`, and nobody on this machine is known to serve it. */
	TIE_CLIENT,    /* Of no wait: the process has not replied to what came on the connection `object`. */
	TIE_DOOR,      /* Of no wait: the thread has lately polled `object`, by which clients come. */
};

/* As the wait status of a process that sonde could not wait for. */
#define STATUS_UNKNOWN UINT32_MAX

enum end_reason {
	END_EXITED,
	END_DURATION,
	END_INTERRUPTED,
	END_DEADLOCK
};

/* Times are in nanoseconds, and memory is in bytes. Counts start when the subject was first seen. */
enum reading_kind {
	READING_CPU_QUOTA, /* In thousandths of a CPU. */
	READING_PERIODS,
	READING_THROTTLED_PERIODS,
	READING_THROTTLED, /* Summed over CPUs. */
	READING_CPUS,      /* How many are allowed. */
	READING_LOOKS,     /* How often a running thread was found to be held to this list of CPUs. */
	READING_IDLE,      /* Summed over CPUs. */
	READING_MEMORY_MAX,
	READING_MEMORY_HIGH,
	READING_MEMORY_USED, /* The most that was seen. */
	READING_MAX_HITS,
	READING_HIGH_HITS,
	READING_OUT_OF_MEMORY, /* How often nothing more could be reclaimed. */
	READING_RECLAIMED,
	READING_REFAULTED, /* Read from files again, after being dropped from the page cache. */
	READING_SWAPPED_IN,
	READING_SWAPPED_OUT,
	READING_KINDS
};

struct event {
	enum event_kind kind;
	uint32_t cpu;
	uint64_t time;
	uint32_t pid, tid; /* In sonde's pid namespace. */
	const char *comm;  /* The thread's name. A source may leave it NULL; in replay it never is. */

	const struct capture *capture; /* The stack as a source took it, or NULL. */
	const struct stack *stack;     /* The stack in replay, or NULL. */

	/* For SAMPLE and LEAVE, the system call in progress or NO_CALL; for CALL and CALL_SUM, the call. */
	int32_t call;
	struct object object; /* For LEAVE, CALL, CALL_SUM and HOLDER; for ENTER, what became ready. */

	union {
		struct {
			const char *text;
		} note;
		struct {
			const char *what; /* A plural noun: "samples", "mapping records". */
			uint64_t count;
		} loss;
		struct {
			const char *counter; /* "cpu-clock", "cycles:u", "page-faults". */
			uint64_t period;     /* The sample's weight; nanoseconds for a clock. */
			/* With RUN_CALLS, what the thread did since its previous sample. */
			uint32_t calls, faults;
			struct bytes record; /* Of a tracepoint or a probe; otherwise empty. */
			uint64_t repeats;    /* In an imported sum: how many more samples it stands for. */
		} sample;
		struct {
			const char *counter;
			struct bytes text;    /* Its format file. */
			struct bytes strings; /* tracefs's printk_formats, if a field may point to one. */
			bool stacks;          /* Its samples have callers. */
		} format;
		struct {
			uint64_t address, offset;
			const char *function;
		} kernel_name;
		struct {
			const char *module;
			uint64_t address, offset;
			const char *function;
		} late_name;
		struct {
			uint32_t id;
		} user;
		struct {
			uint32_t parent_pid, parent_tid;
			bool found; /* It existed before; the parent is then its process's parent. */
		} task;
		struct {
			uint32_t old_tid; /* Differs from `tid` if a thread other than the first called exec.
					   */
		} exec;
		struct {
			enum leave_reason reason;
			uint32_t flags;    /* enum wait_flag */
			uint32_t holder;   /* A thread id, or 0. */
			struct party next; /* Who got the CPU. */
		} leave;
		struct {
			uint64_t queued; /* Nanoseconds since it was woken; 0 if it was not, or unknown. */
			struct party waker;
			struct party previous; /* Who had the CPU; of several unwatched ones in a row, the
						  longest. */
			uint64_t
				asked; /* If `object` has just brought data: how long ago it last sent any. */
		} enter;
		struct {
			int64_t result; /* A negative errno on failure. */
		} returned;
		struct {
			uint64_t count;
			uint64_t total; /* Of the results: bytes, for a call that moves data. */
			uint32_t error; /* All of them failed with this errno, or none did. */
			uint64_t delay; /* From the last data on a TCP connection to the first of these calls.
					 */
		} sum;
		struct {
			enum holder_tie tie;
			struct party party;
			uint64_t delay; /* For TIE_CLIENT, since when. */
		} holder;
		struct {
			enum end_reason reason;
			uint32_t wait_status;   /* Of a started command that ended by itself. */
			uint64_t probe_time;    /* Spent in sonde's sampling and scheduler programs. */
			uint64_t recorder_time; /* CPU time of the sonde process. */
			uint64_t throttled;     /* Only in recordings without READING events: */
			uint32_t quota;         /* READING_THROTTLED and READING_CPU_QUOTA. */
		} end;
		struct {
			struct bytes words; /* Each ends in NUL, unless the line was cut there. */
		} command;
		struct {
			const char
				*subject; /* A cgroup: "/a/b". A list of CPUs: "0-3". NULL for the machine. */
			uint32_t kind;    /* enum reading_kind */
			uint64_t value;
		} reading;
		struct {
			uint64_t peak; /* The process's most resident bytes; 0 while other threads live. */
		} oom_kill;
		struct {
			uint32_t wait_status; /* In a trace, or with RUN_CALLS; otherwise 0. */
		} exit;
		/* For SYSCALL_ENTER and SYSCALL_EXIT, with `call`. */
		struct {
			uint64_t args[6];  /* At the entry only. */
			int64_t result;    /* At the exit only. */
			struct bytes data; /* A series of `struct copied`. */
			bool found;        /* It began before tracing did. */
			bool injected;
			bool delayed; /* By an injection; at the exit only. */
		} syscall;
		struct {
			uint64_t count, errors;
			uint64_t time, shortest, longest; /* From entry to exit. */
			uint64_t squares; /* The sum of the squared times, each in microseconds. */
		} total;
		/* For LIBRARY_ENTER, LIBRARY_EXIT and LIBRARY_TOTAL. */
		struct {
			const char *symbol;
			const char *callee, *caller; /* The names of their files; NULL if unknown. */
			const char *prototype;       /* See library/prototype.h. NULL for a total. */
			uint32_t flags;              /* enum library_flag */
			uint64_t place;              /* Where the return address lies. */
			struct bytes words, data; /* Arguments or results, and a series of `struct copied`. */
			uint64_t count, time;     /* Of a total. */
		} library;
		/* For SIGNAL and STOP. */
		struct {
			uint32_t number;
			struct bytes info; /* A siginfo_t, or empty. */
		} signal;
		struct {
			uint64_t pc, address;
			bool major;
			const char *path; /* Of what is mapped at `address`, or NULL if that is unknown. */
			uint64_t offset;  /* In that file; the address itself in anonymous memory. */
		} fault;
		struct {
			uint64_t start, size, offset; /* Executable memory only. */
			const char *path;             /* As the kernel spells it: "//anon", "/x (deleted)". */
			uint64_t inode;               /* 0 if the kernel gave the build id instead. */
			uint8_t build_id[20];
			uint8_t build_id_size;
			uint32_t device; /* Of that inode. */
		} map;
	};
};

/* Whether it is a sample of a tracepoint or a probe. */
static inline bool event_is_hit(const struct event *event)
{
	return event->kind == EVENT_SAMPLE && event->sample.record.size;
}

/* The event and all that it points to are valid only during the call, except in replay, where strings
 * and stacks are interned and live as long as the recording. */
struct event_sink {
	struct error *(*accept)(struct event_sink *sink, const struct event *event);
};

enum run_flag {
	RUN_SWITCHES = 1,  /* LEAVE and ENTER were recorded. */
	RUN_CALLS = 2,     /* So were wake-ups, system calls and their objects: all that `why` needs. */
	RUN_ATTACHED = 4,  /* -p */
	RUN_MACHINE = 8,   /* -a */
	RUN_KERNEL = 16,   /* Time in the kernel was sampled too. */
	RUN_TRACE = 32,    /* A trace of system calls, with no samples. Its events are in order only within a
			      thread. */
	RUN_VERBOSE = 64,  /* In a trace, arrays were copied whole. */
	RUN_STACKS = 128,  /* In a trace, calls have stacks. */
	RUN_LIBRARY = 256, /* A trace of library calls; RUN_TRACE is set too. */
	RUN_EXACT = 512,   /* Each sample is an exact count, and no estimate. */
	RUN_HEAP = 4096,   /* The counters are those of model/heap_measure.h, summed for each process. */
	RUN_NO_CALL_SITES =
		1 << 16, /* A caller's frame is its function's entry, wherever it made the call. */
	/* Beside RUN_CALLS: wakers, calls and time in the kernel are inferred, and sums are estimates. */
	RUN_INFERRED = 1 << 17,
	RUN_POLLED = 1 << 18, /* So are the switches, and threads that lived briefly may be missing. */
	RUN_TALLIED = RUN_EXACT | RUN_HEAP, /* With either, the number of samples tells a user nothing. */

	/* These describe other tools' files, and are not stored. */
	RUN_IMPORTED = 1 << 24,
	RUN_FLAT = 1 << 25,   /* Samples have no callers. */
	RUN_NO_CPU = 1 << 26, /* Events do not tell their CPU. */
	RUN_SUMS = 1 << 27,   /* There are only sums by stack, with no times or addresses. */
};

/* What was recorded, and how. */
struct run_info {
	uint32_t flags;
	uint32_t hz;         /* 0 if a fixed period was asked for. */
	uint32_t cpus;       /* Online. */
	uint64_t start;      /* When watching began. */
	uint64_t start_date; /* The same moment, in seconds since 1970. */
	const char *kernel_release;
	const char *const *command; /* The command line; with -p, that of the first process. */
	uint32_t command_count;
	const uint32_t *pids; /* The started command, or the processes named by -p. */
	uint32_t pid_count;

	/* For a trace. */
	uint32_t start_date_fraction;     /* The nanoseconds of `start_date`. */
	uint32_t string_limit, fd_detail; /* How much was copied; see `struct trace_config`. */
};
