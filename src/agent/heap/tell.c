/* Writes the records. */
#include "agent/heap/heap.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): libc's name
extern char __libc_single_threaded __attribute__((weak));

__thread struct heap_thread heap_thread;

/* Times only put the lanes in order, so a thread that is alone need not read the clock. */
static uint64_t next_time(const struct seat *seat)
{
	if (LIKELY(&__libc_single_threaded && __libc_single_threaded && !seat->level))
		return ++heap_thread.time;
	return heap_thread.time = agent_now();
}

static void tell(uint32_t step, const void *address, size_t size, const struct caller *caller)
{
	struct seat *seat = seat_take();
	if (!seat)
		return;
	struct heap_record *record = record_begin(seat);
	if (record) {
		size_t frames = caller ? stack_take(seat, caller, record) : 0;
		size_t bytes = caller               ? sizeof *record + frames * sizeof *record->frames
			       : step == HEAP_UNMAP ? offsetof(struct heap_record, stack)
						    : offsetof(struct heap_record, size);
		record->head.kind = step;
		record->head.time = next_time(seat);
		record->address = (uintptr_t)address;
		record->size = size;
		record_commit(seat, &record->head, bytes);
		if (frames)
			stack_told(record->stack);
	}
	seat_leave(seat);
}

__attribute__((flatten)) void *tell_block(void *block, size_t size, uint64_t blocks,
					  const struct caller *caller)
{
	/* Some allocators build one of their functions on another, which has then told of the block. */
	if (!block || (heap_thread.blocks != blocks && heap_thread.last == block))
		return block;
	heap_thread.blocks++;
	heap_thread.last = block;
	heap_thread.left_at_last = heap_thread.left;
	mark(block);
	tell(HEAP_ALLOC, block, size, caller);
	return block;
}

__attribute__((flatten)) bool tell_end(const void *block, enum heap_step step)
{
	if (!block || !unmark(block))
		return false;
	bool soon = block == heap_thread.last && heap_thread.left == heap_thread.left_at_last;
	if (block == heap_thread.last)
		heap_thread.last = NULL;
	tell(step | (soon ? HEAP_SOON : 0), block, 0, NULL);
	return true;
}

void tell_kept(const void *block)
{
	mark(block);
	tell(HEAP_KEPT, block, 0, NULL);
}

void tell_range(const void *start, size_t size, const struct caller *caller)
{
	if (agent.area)
		tell(caller ? HEAP_MAP : HEAP_UNMAP, start, size, caller);
}
