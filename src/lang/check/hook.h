/* From a probe as it is written, with its short names and wildcards, to the places where it attaches. */
#pragma once

#include "lang/check/catalog.h"
#include "probe/usdt.h"

enum hook_kind {
	HOOK_BEGIN,
	HOOK_END,
	HOOK_INTERVAL,
	HOOK_PROFILE,
	HOOK_SOFTWARE,
	HOOK_HARDWARE,
	HOOK_TRACEPOINT,
	HOOK_RAW_TRACEPOINT,
	HOOK_FENTRY,
	HOOK_FEXIT,
	HOOK_KPROBE,
	HOOK_KRETPROBE,
	HOOK_UPROBE,
	HOOK_URETPROBE,
	HOOK_USDT,
};

struct hook {
	enum hook_kind kind;
	struct where where;
	const char *name;     /* In full, as `probe` gives it. */
	const char *function; /* Or "system:event", or the name of the raw tracepoint. */
	const char *path;     /* Of a file; for fentry, the module. */
	uint64_t offset;      /* In the file or the kernel's function. */
	bool optional;        /* A wildcard or a list chose it, so the script can do without it. */

	bool absent; /* It only stands for a pattern that found nothing. */

	const struct usdt *usdt;
	const struct btf *btf;
	uint32_t btf_id;
	uint32_t event_type; /* These four are as in perf_event_attr. */
	uint64_t event, period;
	bool by_frequency;
};

typedef VEC(struct hook) hook_list;

struct hook_search {
	struct unit *unit;
	struct catalog *catalog;
	pid_t pid;           /* Whose files to prefer, or 0. */
	const char *program; /* The file for a usdt probe that names none, or NULL. */
	bool listing, unsafe;
	hook_list hooks;
	struct hook absent;         /* For the latest pattern. */
	text_list kernel_functions; /* Read when first needed. */
};

/* Appends the hooks of a NODE_PATTERN. The error's code is ENOENT if the pattern is sound but finds nothing.
 */
struct error *hooks_find(struct hook_search *search, const struct node *pattern);
/* For -l, where the probe's type may be a wildcard too. */
struct error *hooks_list(struct hook_search *search, const char *pattern);
void hook_search_free(struct hook_search *search);
