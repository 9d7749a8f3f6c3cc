#include "os/topology.h"

#include <glob.h>

#include "os/proc.h"

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d/"

long cpu_read_number(int cpu, const char *file)
{
	SCOPED(memory_drop) char *path = xasprintf(CPU_FOLDER "%s", cpu, file);
	return file_read_number(path, -1);
}

static int node_of(int cpu)
{
	SCOPED(memory_drop) char *pattern = xasprintf(CPU_FOLDER "node[0-9]*", cpu);
	SCOPED(globfree) glob_t links = { 0 };
	if (glob(pattern, 0, NULL, &links) != 0)
		return 0;
	return (int)strtol(strrchr(links.gl_pathv[0], '/') + strlen("/node"), NULL, 10);
}

static int identifier(int cpu, const char *file)
{
	long number = cpu_read_number(cpu, file);
	return (int)MAX(number, 0);
}

struct cpu_position cpu_position(int cpu)
{
	return (struct cpu_position){
		.node = node_of(cpu),
		.socket = identifier(cpu, "topology/physical_package_id"),
		.die = identifier(cpu, "topology/die_id"),
		.core = identifier(cpu, "topology/core_id"),
		.first_of_core = identifier(cpu, "topology/core_cpus_list") == cpu,
		.first_of_socket = identifier(cpu, "topology/package_cpus_list") == cpu,
	};
}
