/* The second pass: from the syntax to a small set of typed operations, with every name and probe resolved.
 * What comes out is known to be sound, so later passes refuse a script only for its size. */
#pragma once

#include "lang/check/hook.h"

enum {
	LOOP_DEPTH_MAX = 4,
	LOOP_TURNS_MAX = 1 << 20, /* Of all loops in one run of a probe. */
	HOOK_NAME_BYTES = 256,
	STRING_BYTES_MAX = 4096,
	MAP_KEYS_MAX = 1 << 24,
	HOOKS_MAX = 1 << 16,
	LIST_BYTES = 8192, /* Of join(). */
};

enum aggregate {
	AGGREGATE_NONE, /* The map holds what was assigned. */
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_AVERAGE,
	AGGREGATE_MINIMUM,
	AGGREGATE_MAXIMUM,
	AGGREGATE_STATS,
	AGGREGATE_HIST,
	AGGREGATE_LHIST,
};

/* An aggregate keeps one of these for each key and CPU; a count and a histogram, only the first word. A
 * histogram's key is followed by a word with the bucket. */
struct map_tally {
	uint64_t count, value;
};

/* Bucket 0 is for what is below the range. For hist(), each power of two is split into 2^bits buckets. */
struct buckets {
	int64_t low, high, step;
	uint32_t bits, count;
};

struct script_map {
	const char *name;
	uint32_t number;
	bool assigned;          /* Somewhere, even if with a value whose type is not known yet. */
	bool stored;            /* With =, rather than only added to. */
	const struct type *key; /* A tuple if there are several, void if there is none. NULL until known. */
	const struct type *value;
	enum aggregate aggregate;
	struct buckets buckets;
};

/* A plain count is the most common map of all, and one word of an array is much faster than a hash. */
static inline bool map_is_counter(const struct script_map *map)
{
	return map->aggregate == AGGREGATE_COUNT && map->key->kind == TYPE_VOID;
}

static inline uint32_t map_key_size(const struct script_map *map)
{
	return MAX(type_room(map->key) + (map->buckets.count ? sizeof(uint64_t) : 0), sizeof(uint64_t));
}

static inline uint32_t map_value_size(const struct script_map *map)
{
	if (!map->aggregate)
		return type_room(map->value);
	return map->aggregate == AGGREGATE_COUNT || map->buckets.count ? sizeof(uint64_t)
								       : sizeof(struct map_tally);
}

struct variable {
	const char *name;
	const struct type *type;
	uint32_t number; /* In its program. */
};

/* Text, and then one conversion unless it is the last piece. */
struct format_piece {
	const char *text;
	const char *flags;
	int width, precision; /* -1 if absent. */
	uint8_t size;         /* Of an integer. */
	char conversion;      /* C's; or for a buffer r, R for %rx and H for %rh. 0 in the last piece. */
};

enum action_kind {
	ACTION_PRINTF,
	ACTION_CAT,
	ACTION_SYSTEM,
	ACTION_TIME,
	ACTION_JOIN,
	ACTION_VALUE,
	/* Those on maps are never dropped for other events' sake. */
	ACTION_PRINT,
	ACTION_CLEAR,
	ACTION_ZERO,
};

/* What a probe asks sonde to do. Its record is a word with the action's number, then the arguments. */
struct action {
	enum action_kind kind;
	uint32_t number;
	struct where where;
	const struct type *arguments; /* A tuple. */
	const struct format_piece *format;
	const struct script_map *map;
	bool clears; /* A print that a clear() follows does both at once, so that nothing falls between. */
};

/* What can go wrong in a probe. Each is counted, and told at the end. */
enum trouble_kind {
	TROUBLE_DROPPED,
	TROUBLE_NO_MEMORY,
	TROUBLE_LOOP_CUT,
	TROUBLE_UNREADABLE,
	TROUBLE_STRING_CUT,
	TROUBLE_MAP_FULL,
	TROUBLE_MAP_BUSY,
};

struct trouble {
	enum trouble_kind kind;
	struct where where;
	const struct script_map *map;
};

enum routine {
	ROUTINE_TASK_IDS, /* From a task's address to its process and thread in sonde's pid namespace. */
	ROUTINE_KERNEL_STACK,
	ROUTINE_USER_STACK,
	ROUTINE_USER_SYMBOL,
	ROUTINES
};

enum expr_kind {
	EXPR_NUMBER,   /* number */
	EXPR_TEXT,     /* text */
	EXPR_VARIABLE, /* variable */
	EXPR_TUPLE,    /* items */
	EXPR_PART,     /* The element of tuple a at offset `number`. */
	EXPR_FETCH,    /* What is at address a, in the kernel or the process; zeros if it cannot be read. */
	EXPR_ADDRESS,  /* Of a copy of a. */
	EXPR_CONTEXT,  /* The program's argument at offset `number`. */
	EXPR_CONTEXT_ADDRESS,
	EXPR_GLOBAL, /* The word of struct script_globals at offset `number`. */
	EXPR_HELPER, /* The kernel's helper `number`, of a if there is one. */
	EXPR_COMM,
	EXPR_HOOK_NAME, /* Of the hook that fired, among the program's several; with `number`, its function.
			 */
	EXPR_ROUTINE,   /* Routine `number`, of a if there is one. */
	EXPR_BINARY,    /* a op b, signed if a is. */
	EXPR_CONVERT,   /* a, as this type. */
	EXPR_SWAP,      /* The bytes of a, reversed. */
	EXPR_CHOICE,    /* a ? b : c. As a statement, c may be NULL. */
	EXPR_STRING, /* At address a, in at most b bytes if there is a b. With `number`, failures are counted.
		      */
	EXPR_BUFFER, /* At address a, b bytes. */
	EXPR_LIST,   /* The strings that the array at address a points to. */
	EXPR_DIFFER, /* Whether the first `number` bytes of a and b do. */
	EXPR_LOOKUP, /* map[a]; for an aggregate, over all CPUs. */
	EXPR_HAS_KEY, /* map, a */
	EXPR_ADD,     /* Adds b to map[a] in one step, and gives the former value. */
	EXPR_DELETE,  /* map[a], or bucket b of a histogram. Its low half is 0 if that was there. */

	EXPR_SEQUENCE, /* items, with the value of the last. */
	EXPR_ASSIGN,   /* variable = a */
	EXPR_STORE,    /* map[a] = b */
	EXPR_GATHER,   /* Counts b into the aggregate map[a]. */
	EXPR_SEND,     /* action, with the tuple a. */
	EXPR_EXIT,     /* With status a. */
	EXPR_WHILE,    /* while (a) b */
	EXPR_EACH,     /* b, for each key of map in variable. */
	EXPR_BREAK,
	EXPR_CONTINUE,
	EXPR_RETURN,
};

struct expr {
	enum expr_kind kind;
	const struct type *type;
	const struct expr *a, *b, *c;
	uint64_t number; /* Or the count of items. */
	enum operator_kind op;
	struct where where;
	union {
		const char *text;
		const struct expr *const *items;
		const struct action *action;
		const struct script_map *map;
	};
	const struct variable *variable;
};

/* One probe, for one hook or for several neighbours that can share their code. */
struct program {
	const struct node *probe;
	const struct hook *hooks;
	size_t hook_count;
	const struct expr *body;
	VEC(struct variable *) variables;
	const struct type *arguments; /* Of `args`; NULL until used. */
};

/* A script's config block overrides these. */
struct script_settings {
	uint64_t string_bytes, map_keys, hooks_max, cat_bytes;
	enum stack_style stack_style;
	bool unsafe, no_warnings;
	bool verbose;        /* The log of a refused program goes to stderr. */
	bool quiet_exit;     /* The maps are not printed at the end. */
	pid_t pid;           /* Only this process is traced, or 0. */
	pid_t child;         /* cpid, or 0. */
	const char *program; /* The child's file. */
};

struct checked {
	struct script_settings settings;
	struct catalog catalog;
	hook_list hooks;
	VEC(struct program) programs;
	VEC(struct script_map *) maps;
	VEC(struct action *) actions;
	struct arena expressions;
};

/* `out` has its settings, and is otherwise zero. Failures go to the unit. */
void check_script(struct unit *unit, const struct node *items, struct checked *out);
void checked_free(struct checked *checked);
/* The type of `args` at a hook, or NULL. */
const struct type *hook_arguments(struct catalog *catalog, const struct hook *hook);
