/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Unwinds the current thread's user stack. At code whose table is not loaded yet, it sends the rest of the
 * stack to user space, which finishes the walk and loads the table. */
#pragma once

#include "regions.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 13);
	__type(key, struct unwind_file);
	__type(value, struct probe_table);
} tables SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 15);
	__type(key, __u32);
	__type(value, struct probe_block);
} blocks SEC(".maps");

/* Sets `memory->value`. One read of a whole window costs little more than one of a word. */
GLOBAL int read_stack_word(struct unwind_memory *memory, __u64 address)
{
	__u64 start = address & ~(WINDOW_BYTES - 1ULL);
	if (!memory || address & 7 || !start)
		return false;
	if (start != memory->start) {
		memory->start = 0;
		if (bpf_probe_read_user(memory->words, WINDOW_BYTES, (void *)start) != 0)
			return false;
		memory->start = start;
	}
	memory->value = memory->words[address / 8 & (WINDOW_BYTES / 8 - 1)];
	return true;
}

INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *value)
{
	if (!read_stack_word(memory, address))
		return false;
	*value = memory->value;
	return true;
}

#include "abi/unwind_step.h"

/* Sets `walk->region` to the executable one at the address, with its table. */
GLOBAL int find_code(struct walk *walk, __u64 address)
{
	if (!walk)
		return false;
	if (address >= walk->region.start && address < walk->region.end)
		return true;
#pragma unroll
	for (int i = 0; i < REGIONS_KEPT; i++) {
		if (address >= walk->kept[i].start && address < walk->kept[i].end) {
			walk->region = walk->kept[i];
			return true;
		}
	}
	if (!find_region(walk, address) || !walk->region.executable)
		return false;
	struct unwind_file file = walk->region.file;
	const struct probe_table *table = bpf_map_lookup_elem(&tables, &file);
	walk->region.table = table ? *table : (struct probe_table){ 0 };
	const struct region *region = &walk->region;
	const __u64 anchor = region->table.python_anchor - region->offset;
	if (region->table.python_anchor && anchor < region->end - region->start)
		walk->interpreter =
			(struct probe_interpreter){ region->start + anchor, region->table.python_build };
	walk->kept[walk->kept_count++ & (REGIONS_KEPT - 1)] = walk->region;
	return true;
}

/* Sets `walk->rule` from the last row of a block that starts at or before the offset. */
GLOBAL int search_block(struct walk *walk, __u32 key, __u64 offset)
{
	const struct probe_block *block = bpf_map_lookup_elem(&blocks, &key);
	if (!walk || !block)
		return false;
	__u64 row = 0;
	offset &= 0xffffffff;
#pragma unroll
	for (__u64 step = BLOCK_STARTS / 2; step; step /= 2) {
		/* Without a branch, which the verifier would follow both ways at every step. */
		__u64 is_before = (block->starts[row + step] - offset - 1) >> 63;
		OPAQUE(is_before);
		row += is_before * step;
	}
	if (row >= BLOCK_ROWS)
		return false;
	walk->rule = block->rules[row];
	return true;
}

/* Sets `walk->rule` for an address in `walk->region`. False if its file has no table yet. */
GLOBAL int find_rule(struct walk *walk, __u64 address)
{
	if (!walk)
		return false;
	if (address == walk->rule_address)
		return true;
	walk->rule_address = address;
	walk->rule =
		(struct unwind_rule){ .kind = RULE_FRAME_POINTER, .offset = (__s32)walk->region.table.root };
	if (!walk->region.table.levels)
		return !walk->region.file.inode;
#pragma unroll
	for (__u32 level = 0; level < BLOCK_LEVELS_MAX && level < walk->region.table.levels; level++)
		if (!search_block(walk, walk->rule.offset,
				  address - walk->region.start + walk->region.offset))
			return false;
	return true;
}

GLOBAL int step_to_caller(struct walk *walk)
{
	return walk ? (int)unwind_step(&walk->regs, walk->rule, &walk->memory) : UNWIND_CUT;
}

/* A uretprobe replaces a return address with the start of a page of the kernel's, and keeps the real one in a
 * list, with where on the stack it was. */
GLOBAL int undo_uretprobe(struct walk *walk)
{
	enum {
		PENDING_MAX = 64
	};
	if (!walk || !bpf_core_field_exists(((struct task_struct *)0)->utask))
		return 0;
	__u64 pending = KERNEL_POINTER(task_struct, bpf_get_current_task(), utask, return_instances);
	for (int i = 0; i < PENDING_MAX && pending; i++) {
		if (KERNEL(return_instance, pending, stack) == walk->regs.r[UNWIND_SP] - 8) {
			walk->regs.pc = KERNEL(return_instance, pending, orig_ret_vaddr);
			break;
		}
		pending = KERNEL_POINTER(return_instance, pending, next);
	}
	return 0;
}

/* Adds one frame. Returns true, with the record's outcome set, when the walk is over. */
GLOBAL int add_frame(struct draft *draft)
{
	if (!draft)
		return true;
	struct walk *walk = &draft->walk;
	__u64 address = unwind_lookup_address(&walk->regs), at = draft->tail_count;
	if (!find_code(walk, address)) {
		walk->region.file = (struct unwind_file){ 0 };
		/* The first address is code for certain, so the tree was misread. */
		draft->record.outcome = draft->record.user_count ? UNWIND_CUT : UNWIND_MORE;
		return true;
	}
	if (!find_rule(walk, address)) {
		draft->record.outcome = UNWIND_MORE;
		return true;
	}
	OPAQUE(at);
	if (at >= TAIL_WORDS)
		return true;
	draft->tail[at] = unwind_frame_address(&walk->regs, walk->rule);
	draft->tail_count++;
	draft->record.user_count++;

	int outcome = step_to_caller(walk);
	if (walk->regs.pc % PAGE_BYTES == 0 && outcome == UNWIND_MORE)
		undo_uretprobe(walk);
	if (outcome == UNWIND_MORE)
		return false;
	draft->record.outcome = outcome;
	return true;
}

static long frame_turn(__u32 turn, struct draft **draft)
{
	(void)turn;
	return add_frame(*draft) ? 1 : 0;
}

static long page_turn(__u32 turn, struct probe_copy *const *copy)
{
	struct probe_page *page = bpf_ringbuf_reserve(&ring, sizeof *page, 0);
	if (!page)
		return 1;
	page->kind = PROBE_PAGE;
	page->slot = (*copy)->slot;
	page->cpu = (*copy)->cpu;
	page->offset = (__u64)turn * PAGE_BYTES;
	/* A page of a large frame that was never touched cannot be read, and holds nothing. */
	if (bpf_probe_read_user(page->bytes, sizeof page->bytes, (void *)((*copy)->start + page->offset)) ==
	    0)
		bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
	return 0;
}

/* Copies take at most half of the ring, so that they never crowd out other records. */
GLOBAL int send_copy(struct draft *draft, __u64 task)
{
	if (!draft || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > PROBE_RING_BYTES / 2)
		return false;
	struct walk *walk = &draft->walk;
	__u64 sp = walk->regs.r[UNWIND_SP], start = sp & ~(PAGE_BYTES - 1ULL), block = thread_block(task);
	__u64 end = start + PROBE_COPY_BYTES_MAX;
	struct unwind_file missing = walk->region.file;
	if (find_region(walk, sp) && walk->region.end < end)
		end = walk->region.end;
	if (block > sp && block < end)
		end = block;

	/* The tree's node is done with, and large enough to stand in for stack space. */
	struct probe_copy *copy = (struct probe_copy *)walk->node;
	_Static_assert(sizeof *copy <= sizeof walk->node, "the copy's head must fit");
	copy->kind = PROBE_COPY;
	copy->slot = draft->record.slot;
	copy->cpu = draft->record.cpu;
	copy->start = start;
	copy->regs = walk->regs;
	copy->missing = missing;
	if (bpf_ringbuf_output(&ring, copy, sizeof *copy, BPF_RB_NO_WAKEUP) != 0)
		return false;
	bpf_loop((end - start + PAGE_BYTES - 1) / PAGE_BYTES, page_turn, &copy, 0);
	return true;
}

INLINE bool has_user_stack(const struct draft *draft, __u64 task)
{
	return draft->user.ip && KERNEL(task_struct, task, mm) &&
	       !(KERNEL(task_struct, task, flags) & (PF_KTHREAD | PF_EXITING));
}

/* Appends the user frames of the current task, whose registers are in `draft->user`. */
GLOBAL int add_user_stack(struct draft *draft, __u64 task)
{
	if (!draft)
		return 0;
	struct probe_record *record = &draft->record;
	struct walk *walk = &draft->walk;
	record->has_stack = true;
	if (!has_user_stack(draft, task))
		return 0;

	walk->mm = KERNEL_POINTER(task_struct, task, mm);
	walk->memory.start = walk->rule_address = walk->region.end = walk->interpreter.anchor = 0;
#pragma unroll
	for (int i = 0; i < REGIONS_KEPT; i++)
		walk->kept[i].end = 0;
	first_frame(&draft->user, &walk->regs);
	record->outcome = UNWIND_CUT;
	struct draft *context = draft;
	bpf_loop(runs_32_bit_code(&draft->user) ? 1 : UNWIND_FRAMES_MAX, frame_turn, &context, 0);

	if (record->outcome != UNWIND_WHOLE && traits_of(record->call) & CALL_EXECS) {
		/* The old program's memory is gone and the new one has not begun. */
		draft->tail_count -= record->user_count;
		record->user_count = 0;
		record->outcome = UNWIND_WHOLE;
	}
	if (record->outcome == UNWIND_MORE && !send_copy(draft, task))
		record->outcome = UNWIND_CUT;
	return 0;
}
