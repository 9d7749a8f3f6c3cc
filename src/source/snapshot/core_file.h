/* Reads a core file, as the kernel or gcore writes it. Whatever lies past a cut reads as absent. */
#pragma once

#include <signal.h>
#include <sys/procfs.h>

#include "base/vec.h"
#include "sym/image.h"

struct core_mapping {
	uint64_t start, end, offset;
	const char *path;
};

typedef VEC(struct core_mapping) core_mapping_list;

struct core_file {
	struct image *image;
	uint64_t whole_size; /* What the file's own headers announce. */
	VEC(struct elf_prstatus) threads;
	core_mapping_list files;
	struct elf_prpsinfo process;
	siginfo_t signal;     /* The first thread's; all zeros if there is none. */
	uint64_t entry, vdso; /* Addresses, or 0. */
};

/* Fails unless at least one thread's registers can be read. */
struct error *core_file_open(const char *path, struct core_file *core);
void core_file_close(struct core_file *core);
/* Whether it is an ELF file that calls itself a core. */
bool is_core_file(const char *path);

/* What was dumped from `address` to the end of its mapping. */
struct bytes core_file_memory(const struct core_file *core, uint64_t address);
/* The lowest dumped address from `address` on, or 0. */
uint64_t core_file_next_memory(const struct core_file *core, uint64_t address);
/* Appends the memory that may hold code. A path is NULL where it is anonymous. */
void core_file_code(const struct core_file *core, core_mapping_list *code);
