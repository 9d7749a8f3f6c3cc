/* Where a CPU sits in the machine. */
#pragma once

#include <stdbool.h>

/* What sysfs does not tell is 0. */
struct cpu_position {
	int node, socket, die, core;
	bool first_of_core, first_of_socket;
};

struct cpu_position cpu_position(int cpu);
/* The number in a file under the CPU's folder in sysfs, or -1. */
long cpu_read_number(int cpu, const char *file);
