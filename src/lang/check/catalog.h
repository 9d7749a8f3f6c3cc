/* The types and constants that a script can name: its own, and the running kernel's. The kernel's BTF is read
 * only when something is looked for in it, and that of its modules only when it is not found there. */
#pragma once

#include "base/map.h"
#include "lang/check/type.h"
#include "lang/parse/syntax.h"

struct kernel_btf {
	const char *module; /* "vmlinux" for the kernel itself. */
	struct btf *btf;
	uint32_t first_id; /* Of its own types. */
};

struct catalog {
	struct arena *arena;
	struct map named;     /* The hash of "struct path" or "pid_t" to `struct type *` */
	struct map constants; /* The hash of a name to its value */
	struct map converted; /* A BTF and an id in it to `struct type *` */
	VEC(struct kernel_btf) kernel;
	bool modules_read;
	unsigned misses;
};

void catalog_init(struct catalog *catalog, struct arena *arena);
void catalog_free(struct catalog *catalog);

/* A struct or a union is always found, but may prove impossible to complete. */
struct type *catalog_record(struct catalog *catalog, enum type_tag tag, const char *name);
/* Fills in a struct's size and fields. False if neither the script nor the kernel defines it. */
bool catalog_complete(struct catalog *catalog, const struct type *type);
/* An integer or a typedef, or NULL. */
const struct type *catalog_typedef(struct catalog *catalog, const char *name);
void catalog_add_typedef(struct catalog *catalog, const char *name, const struct type *type);
bool catalog_constant(struct catalog *catalog, const char *name, uint64_t *value);
void catalog_add_constant(struct catalog *catalog, const char *name, uint64_t value);

/* Counts from 0, the kernel itself. NULL past the last. The result is valid until the next call. */
const struct kernel_btf *catalog_btf(struct catalog *catalog, size_t index);
/* Finds a name of one BTF_KIND. */
bool catalog_search(struct catalog *catalog, const char *name, uint32_t kind, const struct btf **btf,
		    uint32_t *id);
/* Offers the kernel's names of one BTF_KIND; for an enum, those of its constants. */
void catalog_offer(struct catalog *catalog, uint32_t kind, struct nearest *nearest);

/* btf_types.c */
const struct type *catalog_convert(struct catalog *catalog, const struct btf *btf, uint32_t id);
void catalog_convert_fields(struct catalog *catalog, struct type *type);
/* A function's parameters from number `first` on, as a struct of the words in which a program gets them. */
const struct type *catalog_parameters(struct catalog *catalog, const struct btf *btf, uint32_t function,
				      uint32_t first);
const struct type *catalog_result(struct catalog *catalog, const struct btf *btf, uint32_t function);

/* constants.c: the macros of the system's and the kernel's headers, which BTF does not hold. */
bool header_constant(const char *name, uint64_t *value);
