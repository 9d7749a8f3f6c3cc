/* The running kernel's code, through /proc/kcore. */
#pragma once

#include <elf.h>

#include "base/error.h"
#include "base/vec.h"

struct kernel_memory {
	int fd; /* -1 until it is open. */
	VEC(Elf64_Phdr) segments;
};

struct error *kernel_memory_open(struct kernel_memory *memory);
/* Returns the size read. */
size_t kernel_memory_read(const struct kernel_memory *memory, uint64_t address, void *into, size_t size);
void kernel_memory_close(struct kernel_memory *memory);
