#include "source/import/perf_stack.h"

#include "source/perf/decode.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640) /* The user frames follow in a record of their own. */

enum {
	USUAL_CHAIN_LIMIT = 127
};

/* The kernel's part of a chain comes first. Each part starts with the very address, and goes on with return
 * addresses. */
static void take_chain(const struct perf_counter *counter, struct bytes chain, uint64_t *frames,
		       struct capture *capture)
{
	uint64_t context = PERF_CONTEXT_USER;
	uint32_t count = capture->kernel_count = 0;
	for (struct cursor c = cursor_over(chain); cursor_left(&c);) {
		uint64_t entry = cursor_u64(&c);
		bool past_kernel = count > capture->kernel_count;
		if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
			context = entry;
		} else if (context == (uint64_t)PERF_CONTEXT_KERNEL && !past_kernel) {
			frames[count++] = entry;
			capture->kernel_count++;
		} else if (context == (uint64_t)PERF_CONTEXT_USER && entry) {
			frames[count++] = entry - past_kernel;
		}
	}
	uint32_t limit = counter->attr.sample_max_stack ? counter->attr.sample_max_stack : USUAL_CHAIN_LIMIT;
	capture->user_count = count - capture->kernel_count;
	capture->outcome = count >= limit || context == CONTEXT_USER_DEFERRED ? UNWIND_CUT : UNWIND_WHOLE;
}

void perf_stack_take(const struct perf_counter *counter, const struct sample *sample, bool in_kernel,
		     address_list *room, struct capture *capture)
{
	VEC_RESERVE(room, sample->chain.size / sizeof(uint64_t) + 1);
	uint64_t *frames = room->items;
	take_chain(counter, sample->chain, frames, capture);
	bool copied = counter->layout.type & PERF_SAMPLE_STACK_USER && sample->abi && !capture->user_count;

	/* A precise sample's address is better than that of the interrupt, at which its chain starts. */
	if (in_kernel && !capture->kernel_count) {
		memmove(frames + 1, frames, capture->user_count * sizeof *frames);
		frames[capture->kernel_count++] = sample->ip;
	} else if (in_kernel == (capture->kernel_count > 0) && counter->layout.type & PERF_SAMPLE_IP) {
		frames[0] = sample->ip;
		capture->user_count += !in_kernel && !capture->user_count && !copied;
	}
	capture->kernel = frames;
	capture->user = frames + capture->kernel_count;
	if (copied)
		decode_user_stack(sample, counter->layout.regs, capture);
	else if (counter->attr.exclude_callchain_user && sample->chain.data && capture->user_count)
		capture->outcome = UNWIND_CUT; /* The callers are in a branch stack. */
}
