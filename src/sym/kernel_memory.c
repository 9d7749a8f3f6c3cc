#include "sym/kernel_memory.h"

#include <errno.h>
#include <fcntl.h>

#define CORE "/proc/kcore"

struct error *kernel_memory_open(struct kernel_memory *memory)
{
	Elf64_Ehdr header = { 0 };
	memory->fd = open(CORE, O_RDONLY | O_CLOEXEC);
	if (memory->fd < 0 && errno == ENOENT)
		return error_new("this kernel does not show its code: it has no " CORE);
	if (memory->fd < 0 || pread(memory->fd, &header, sizeof header, 0) < 0) {
		struct error *err = error_errno(errno, "cannot read the kernel's code from " CORE);
		return geteuid() ? error_hint(err, "run sonde as root") : err;
	}
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;
		off_t at = (off_t)(header.e_phoff + i * sizeof segment);
		if (pread(memory->fd, &segment, sizeof segment, at) == sizeof segment &&
		    segment.p_type == PT_LOAD)
			VEC_PUSH(&memory->segments, segment);
	}
	/* Container runtimes put /dev/null in its place. */
	return memory->segments.count ? NULL
				      : error_new("the kernel's code is hidden here: " CORE " is empty");
}

size_t kernel_memory_read(const struct kernel_memory *memory, uint64_t address, void *into, size_t size)
{
	VEC_EACH(segment, &memory->segments) {
		uint64_t offset = address - segment->p_vaddr;
		if (offset >= segment->p_filesz)
			continue;
		ssize_t got = pread(memory->fd, into, MIN(size, segment->p_filesz - offset),
				    (off_t)(segment->p_offset + offset));
		return MAX(got, 0);
	}
	return 0;
}

void kernel_memory_close(struct kernel_memory *memory)
{
	fd_drop(&memory->fd);
	memory->fd = -1;
	VEC_FREE(&memory->segments);
}
