/* The names in one ELF module, from all the places that may hold them. */
#pragma once

#include "sym/debuginfod.h"
#include "sym/symbolizer.h"

struct elf_names;

/* Looks for the module's debug files. The arguments must outlive the result. */
struct elf_names *elf_names_new(const struct binary *binary, struct debuginfod *servers,
				struct warnings *warnings);
void elf_names_drop(struct elf_names **names);
/* `out` comes with one empty name. Its strings last until the next call. */
void elf_names_find(struct elf_names *names, struct file_off off, struct site_names *out);
/* See symbolizer_extent and those after it. */
bool elf_names_extent(struct elf_names *names, struct file_off off, struct code_extent *out);
char *elf_names_function(struct elf_names *names, struct file_off off);
const char *elf_names_symbol(struct elf_names *names, struct file_off off);
struct site_name elf_names_line(struct elf_names *names, struct file_off off);
bool elf_names_has_lines(const struct elf_names *names);
void elf_names_keep_lines(struct elf_names *names);
/* NULL if it has no DWARF. It lasts until elf_names_shrink. */
struct dwarf_index *elf_names_dwarf(struct elf_names *names);
/* An estimate, in bytes, of what elf_names_shrink would free. */
size_t elf_names_memory(const struct elf_names *names);
/* Frees the indexes, which are built again on demand. The debug files stay open, as the root under which
 * they lie may be gone by then. */
void elf_names_shrink(struct elf_names *names);
