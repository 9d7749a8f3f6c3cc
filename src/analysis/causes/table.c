/* Time is charged to its reason and not its mechanism, so the more particular causes are asked first:
 * a page fault inside fsync is disk-sync, and a lock inside malloc is the allocator's. */
#include "analysis/cause.h"

extern const struct cause cause_deadlock, cause_cpu_starved, cause_stopped, cause_memory_pressure,
	cause_spawn_storm, cause_gil, cause_page_faults, cause_allocator, cause_sleep, cause_lock,
	cause_failed_lookups, cause_busy_poll, cause_small_io, cause_syscall_storm, cause_file_lock,
	cause_hand_offs, cause_pipe, cause_network, cause_terminal, cause_other_wait, cause_gc,
	cause_name_lookup;

const struct cause *const causes[] = {
	&cause_deadlock,
	&cause_idle,
	&cause_cpu_starved,
	&cause_stopped,
	&cause_memory_pressure,
	&cause_disk_sync,
	&cause_disk_read,
	&cause_spawn_storm,
	&cause_gc,
	&cause_name_lookup,
	&cause_gil,
	&cause_page_faults,
	&cause_allocator,
	&cause_sleep,
	&cause_lock,
	&cause_failed_lookups,
	&cause_busy_poll,
	&cause_small_io,
	&cause_syscall_storm,
	&cause_file_lock,
	&cause_hand_offs,
	&cause_pipe,
	&cause_network,
	&cause_terminal,
	&cause_other_wait,
	&cause_cpu,
	NULL,
};
