/* Between sonde and the agent of sonde calls. The agent names each object that is loaded; sonde reads the
 * file and answers with orders, which are the same wherever the object lies. */
#pragma once

#include "abi/agent.h"
#include "abi/library.h"

enum {
	FUNCTIONS_MAX = 1 << 15,
	NO_FUNCTION = 0, /* For a hook that only the agent needs. */
	FRAMES_MAX = 4096,
	OBJECTS_MAX = 4096,
	STRING_LIMIT_MAX = 16 << 10,
};

struct hook_settings {
	__u32 counts_only;
	__u32 string_limit;
	__u64 unpatched; /* Places that the agents could not hook. */
	__u64 untimed;   /* Calls whose return they had no room to watch. */
	struct library_plan plans[FUNCTIONS_MAX];
};

/* A thread's own bytes. */
struct call_frame {
	__u64 place; /* Where its return address lies. */
	__u64 start;
	__u64 kept[RETURN_TAKES];
	__u32 function, tail;
};

struct call_counter {
	__u64 count;
	__u64 cycles;
	__u64 open; /* Only the outermost of recursive calls adds its time. */
};

struct call_books {
	__u64 depth;
	struct call_frame frames[FRAMES_MAX];
	struct call_counter counters[FUNCTIONS_MAX];
};

enum {
	RECORD_ENTRY = RECORD_OWN,
	RECORD_RETURN,
	RECORD_EXIT, /* The process is ending, and the one word is its status. */
};

struct call_record {
	struct agent_record head;
	__u64 place;
	__u32 function;
	__u16 flags; /* enum library_flag */
	__u16 word_count;
	__u64 words[]; /* A series of `struct copied` follows them. */
};

enum hook_role {
	ROLE_NONE,
	ROLE_LOADER, /* Called when the list of objects changes. */
	ROLE_DLOPEN,
	ROLE_DLSYM,
	ROLE_VFORK,
	ROLE_EXIT,
};

enum hook_flag {
	HOOK_UNWATCHED = 1,    /* Its return address must stay. */
	HOOK_KNOWS_CALLER = 2, /* Its return address must stay within the calling object. */
	HOOK_BY_POINTER = 4,   /* At a function's start, for calls from other objects that are callers. */
	HOOK_LOOPS = 8,        /* The function jumps back to its start. */
	HOOK_SHARED = 16, /* In a stub that stands for the function's address, so libraries call it too. */
};

struct hook_purpose {
	__u16 function;
	__u8 role, flags;
};

enum {
	RESUME_BYTES = 40,
	RESUME_FIXUPS = 4,
	JUMP_BYTES = 5,
	SITE_BYTES = 6,
};

/* The code that carries on after a hook. Each fixup is the offset of a 32-bit displacement, which holds the
 * value that it would have if the code lay at link address 0. 0 ends them. */
struct resume_code {
	__u8 bytes[RESUME_BYTES];
	__u8 fixups[RESUME_FIXUPS];
};

enum order_kind {
	ORDER_HOOK,    /* Make the next hook. */
	ORDER_SEGMENT, /* The following sites lie in this code. */
	ORDER_CALL,    /* Lead this call through a slot to a hook. */
	ORDER_JUMP,    /* The same for a jump. */
	ORDER_DIRECT,  /* The same for a direct call. */
	ORDER_ENTRY,   /* Lead the start of this function to a hook. */
	ORDER_MOVED,   /* A jump through a slot that now lies in the code of hook `host`, at `address`. */
	ORDER_POINTER, /* Once this slot is filled, ask about the function in it. */
};

struct order {
	__u64 address;
	__u32 kind;
	__u32 hook;
	union {
		struct {
			struct hook_purpose purpose;
			struct resume_code resume;
		};
		__u64 size;
		struct {
			/* If not 0, the jump goes into padding this far back, and a short one leads there. */
			__u8 hop;
			__u8 old[SITE_BYTES], old_padding[JUMP_BYTES];
		};
		__u32 host;
		__u32 symbol; /* Its number in the dynamic table. */
	};
};

enum object_origin {
	ORIGIN_MAIN,
	ORIGIN_PLUGIN, /* Opened with dlopen by the program, or by another plugin. */
	ORIGIN_OTHER,
	ORIGIN_COUNT
};

enum question_kind {
	ASK_FILE, /* Which file is at `address`, or has the path `text`? The answer is a __u32; 0 if none. */
	ASK_ORDERS,  /* Those for `file` from number `first` on. `files` are all that are loaded. */
	ASK_POINTER, /* `file` has the link address `address` in `callee`, as `symbol` or else as `text`. */
};

struct question {
	__u64 address;
	__u32 kind;
	__u32 file, origin;
	__u32 first;
	__u32 callee, symbol;
	__u32 in_use; /* Other threads may be running the callee. */
	union {
		char text[OBJECTS_MAX];
		__u32 files[OBJECTS_MAX];
	};
};

/* Hooks come first, and pointers last. */
struct order_sheet {
	__u64 start, end; /* The link addresses that the object covers. */
	__u64 return_at;  /* Of a return instruction. */
	__u32 is_caller;
	__u32 total, hooks, pointers;
	__u32 count;
	struct order orders[];
};
