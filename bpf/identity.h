/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How sonde tells the programs who it is, and what it looks for. */
#pragma once

#include "regions.h"

/* For the census, the ids of the processes to watch. For descriptors, see WANTED_FD. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 14);
	__type(key, __u64);
	__type(value, __u8);
} wanted SEC(".maps");

__u64 asked_address;
struct unwind_file answered_file;

/* Run in sonde's own context. Notes its pid namespace, and identifies the file that it has mapped at
 * `asked_address` exactly as the unwinder will; stat gives another identity on overlayfs and btrfs. */
SEC("raw_tp")
int identify(void *context)
{
	(void)context;
	note_own_namespace();
	__u64 task = bpf_get_current_task();
	struct draft *draft = draft_for(SLOT_QUERY);
	if (!draft)
		return 0;
	draft->walk.mm = KERNEL_POINTER(task_struct, task, mm);
	answered_file = find_region(&draft->walk, asked_address) ? draft->walk.region.file
								 : (struct unwind_file){ 0 };
	return 0;
}
