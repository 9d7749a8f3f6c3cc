/* An ELF file that a process has mapped. Any thread may read an open image. */
#pragma once

#include <sys/types.h>

#include "base/address.h"
#include "base/cursor.h"

struct image;

/* What is known of a mapping. Only `path` is required. */
struct image_query {
	const char *path; /* As the process sees it, perhaps ending in " (deleted)"; or "[vdso]". */
	pid_t pid;        /* Which may have ended. 0 for a file in sonde's own view. */
	struct run_addr start;
	uint64_t size;
	uint64_t inode;
	struct bytes build_id;
	uid_t reader;    /* As for file_open_regular; only without a `pid`. */
	uint32_t device; /* Tells apart files of two containers that have one path and one inode number. */
	const pid_t *ancestors; /* NULL, or a list that ends in 0. If the process has ended, they may have its
				   root. */
};

struct image_section {
	struct bytes bytes; /* Empty if there is no such section. */
	struct link_addr address;
};

/* Opens the very file that is mapped, and refuses one whose build id or inode differs. */
struct error *image_open(const struct image_query *query, struct image **out);
/* For a mapping of long ago, perhaps on another machine: the file at its path if the build id agrees, or
 * else the copy in perf's cache. The inode is not checked. */
struct error *image_open_recorded(const struct image_query *query, struct image **out);
void image_drop(struct image **owner);

/* Whether the file was cut short or rewritten in place since it was opened. Reading its bytes is still
 * safe (what is gone reads as zeros, provided that the thread does not block SIGBUS), but they are not
 * the program's. */
bool image_changed(const struct image *image);

/* The whole file, mapped into sonde. For "[vdso]" it is sonde's own vDSO, in place. */
struct bytes image_bytes(const struct image *image);
/* Takes the file's pages out of sonde's resident set. They come back when they are read. */
void image_release_pages(const struct image *image);
/* Hexadecimal, or NULL. */
const char *image_build_id(const struct image *image);
/* Whether an image's id, or NULL, is the one that was recorded. */
bool build_id_matches(const char *found, const char *recorded);
bool image_has_build_id(const struct image *image, struct bytes wanted);
bool image_is_64bit(const struct image *image);
struct link_addr image_entry(const struct image *image);
/* The program interpreter's path, or NULL. */
const char *image_interpreter(const struct image *image);
/* As stored: a compressed section is not expanded. ".eh_frame_hdr" and ".eh_frame" are found through
 * the program headers when the section headers are gone. */
struct image_section image_section(const struct image *image, const char *name);

bool image_link_addr(const struct image *image, struct file_off off, struct link_addr *out);
bool image_file_off(const struct image *image, struct link_addr addr, struct file_off *out);
/* Whether a segment covers the address in memory, which includes .bss. */
bool image_covers(const struct image *image, struct link_addr addr);
/* "ledger_mutex" or "state+0x28" for an address in a variable, demangled; otherwise NULL. The caller
 * frees it. Scans the symbol table, so keep the answer. */
char *image_variable_name(const struct image *image, struct link_addr addr);

struct image_symbol {
	struct link_addr address;
	uint64_t size;
};

/* A function or variable that the file exports, or that a static program has. Scans the symbol table. */
bool image_find_symbol(const struct image *image, const char *name, struct image_symbol *out);
