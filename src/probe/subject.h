/* The code in which probes are put: a program, a library or the running kernel, with its symbols and its
 * debug data. All addresses here are as the linker assigned them. */
#pragma once

#include "base/lists.h"
#include "sym/dwarf_file.h"
#include "sym/dwarf_unit.h"
#include "sym/warnings.h"

enum home_kind {
	HOME_KERNEL, /* `path` is its vmlinux, or NULL. */
	HOME_MODULE, /* `path` is the name of a loaded module. */
	HOME_FILE,
};

struct probe_home {
	enum home_kind kind;
	const char *path;
	pid_t pid; /* If set, a file's path means what it does to that process. It is not stored. */
};

struct subject_symbol {
	const char *name;     /* As stored. */
	const char *module;   /* Of the kernel, or NULL. */
	uint64_t start, size; /* The kernel tells no sizes. */
	bool is_function;
	bool indirect; /* It only picks the real function, when the program is loaded. */
};

struct subject {
	struct probe_home home;
	const char *title;   /* For messages: the path, or "the kernel". */
	struct image *image; /* NULL for a kernel without its vmlinux. */
	VEC(struct subject_symbol) symbols;
	VEC(struct unit) units; /* Empty without DWARF. */
	uint64_t slide;         /* What the kernel's addresses were moved by. */

	struct image *debug_image, *shared_image;
	struct dwarf_file dwarf, shared_dwarf;
	struct unwind_table *frames;
	VEC(struct btf *) btfs; /* The kernel's, and then those of modules. */
	struct warnings warnings;
	struct arena arena;
};

struct error *subject_open(struct probe_home home, struct subject **out);
void subject_drop(struct subject **owner);
/* Who owns its file, and so has chosen the paths in its debug data. */
uid_t subject_owner(const struct subject *subject);
/* The path of the running kernel's debug data, which the caller frees; or NULL. */
char *subject_find_vmlinux(void);

static inline bool subject_is_kernel(const struct subject *subject)
{
	return subject->home.kind != HOME_FILE;
}

/* The function that covers an address, or NULL. */
const struct subject_symbol *subject_function_at(const struct subject *subject, uint64_t address);
bool subject_has_function(const struct subject *subject, const char *symbol);
/* The file's bytes from an address on; empty if it has none there. */
struct bytes subject_code_at(const struct subject *subject, uint64_t address);
/* The error for something that needs DWARF, with the way to get it. */
struct error *subject_lacks_dwarf(const struct subject *subject, const char *wanted) MUST_USE;
/* The types of the kernel, or with them those of a module. NULL if there are none. */
const struct btf *subject_btf(struct subject *subject, const char *module);
