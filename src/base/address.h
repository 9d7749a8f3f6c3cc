/* Each kind of address has its own type, so that mixing two is a compile error. */
#pragma once

#include <stdint.h>

/* In a running process. */
struct run_addr {
	uint64_t value;
};

/* From the start of the ELF file. */
struct file_off {
	uint64_t value;
};

/* As the linker assigned it; what symbols and DWARF hold. */
struct link_addr {
	uint64_t value;
};
