/* The functions that can be probed, by name: the kernel's, and those of ELF files. */
#pragma once

#include "base/lists.h"
#include "sym/elf.h"

/* Appends the kernel's functions, sorted, each name once. */
struct error *kernel_functions_read(struct arena *arena, text_list *into);
/* For a name of that list: its module, or "vmlinux". */
const char *kernel_function_module(const char *name);
/* Of a function or a variable; 0 if there is none. */
uint64_t kernel_symbol_address(const char *name);
/* The name of the function or variable that begins last at or before an address, or NULL. The caller frees
 * it. */
char *kernel_symbol_before(uint64_t address);

/* Appends the files that a name stands for: a path, which may have wildcards; a file that process `pid` (or
 * 0) has mapped; a library such as "libc" or "libssl.so.3"; or a program on PATH. The paths are as that
 * process spells them: see container_find_file. */
void code_files_find(const char *name, pid_t pid, struct arena *arena, text_list *into);

struct file_function {
	const char *name; /* As stored, without a version. */
	struct file_off start;
	uint64_t size;
	bool indirect; /* The code there only chooses the real function, once. */
};

typedef VEC(struct file_function) file_function_list;

/* Appends the functions of a file and of its debug file, which may be under the root of `pid`, sorted by
 * name. */
void file_functions_read(const struct image *image, const char *path, pid_t pid, struct arena *arena,
			 file_function_list *into);
/* Whether the instructions from `start` on have one that begins at `at`. */
bool file_instruction_begins(const struct image *image, struct file_off start, struct file_off at);
bool file_variable_find(const struct image *image, const char *name, struct link_addr *out);
/* Go's runtime moves stacks, and dies on finding there the return address that a uretprobe plants. */
bool file_moves_stacks(const struct image *image);
