#include "agent/calls/stubs_x86.h"

#include <sys/mman.h>

#include "agent/calls/hooks.h"

enum {
	/* Small programs stay within the few pages of the first table. */
	NEAR_SLOTS = 1 << 11,
	NEAR_PROBES = 2,
	FAR_SLOTS = 2 * STUBS_MAX,
	AFTER_CALL = 4,
	AFTER_TRAMPOLINE = 9,
};

extern struct stub stubs[STUBS_MAX] __attribute__((visibility("hidden")));
extern const char return_trampoline[] __attribute__((visibility("hidden")));
_Static_assert(sizeof(struct stub) == STUB_BYTES, "the unwind rule relies on it");

/* Each holds a stub's number plus one. */
static uint32_t near_slots[NEAR_SLOTS], far_slots[FAR_SLOTS];
static uint32_t stub_count;

bool stubs_prepare(void)
{
	return SYS(mprotect, stubs, sizeof stubs, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

/* Each return pairs with a call, so the processor predicts them all. */
static uint32_t make_stub(uintptr_t return_address, struct hook_purpose purpose)
{
	uint32_t number =
		stub_count < STUBS_MAX ? __atomic_fetch_add(&stub_count, 1, __ATOMIC_RELAXED) : STUBS_MAX;
	if (number >= STUBS_MAX)
		return 0;
	struct stub *stub = &stubs[number];
	*stub = (struct stub){ "\xff\x54\x24\xf0"   /* call *-16(%rsp) */
			       "\xe8...."           /* call return_trampoline */
			       "\xff\x35\x01\0\0\0" /* push return_address(%rip) */
			       "\xc3",              /* ret */
			       return_address, purpose };
	int32_t distance = (int32_t)(return_trampoline - (char *)&stub->code[AFTER_TRAMPOLINE]);
	memcpy(&stub->code[AFTER_CALL + 1], &distance, sizeof distance);
	return number + 1;
}

const struct stub *stub_for(uintptr_t return_address, struct hook_purpose purpose)
{
	uint32_t hash = (return_address ^ (uint64_t)purpose.function << 48) * 0x9e3779b97f4a7c15 >> 40;
	for (uint32_t probe = 0;; probe++) {
		uint32_t *slot = probe < NEAR_PROBES ? &near_slots[(hash + probe) % NEAR_SLOTS]
						     : &far_slots[(hash + probe) % FAR_SLOTS];
		uint32_t number = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		if (!LIKELY(number)) {
			uint32_t made = make_stub(return_address, purpose);
			if (!made)
				return NULL;
			__atomic_compare_exchange_n(slot, &number, made, false, __ATOMIC_RELEASE,
						    __ATOMIC_RELAXED);
			return &stubs[made - 1];
		}
		const struct stub *stub = &stubs[number - 1];
		if (LIKELY(stub->return_address == return_address &&
			   stub->purpose.function == purpose.function && stub->purpose.role == purpose.role))
			return stub;
	}
}

const struct stub *stub_at(uintptr_t address)
{
	uintptr_t offset = address - (uintptr_t)stubs;
	return offset < sizeof stubs ? &stubs[offset / STUB_BYTES] : NULL;
}

/* The stack around the return address, which is word 0, as plain words. */
static uintptr_t *stack_of(struct entry_state *state)
{
	return (uintptr_t *)((char *)state + offsetof(struct entry_state, return_address));
}

void go_on(struct entry_state *state)
{
	uintptr_t *stack = state->stack = stack_of(state);
	stack[-1] += offsetof(struct hook, resume);
}

void go_on_from(struct entry_state *state, const struct stub *stub)
{
	go_on(state);
	*state->stack++ = (uintptr_t)stub;
}

/* Twice, to keep the stack aligned. Only for functions with no arguments on the stack. */
void go_on_disguised(struct entry_state *state, const struct stub *stub, uintptr_t return_at)
{
	uintptr_t *stack = stack_of(state);
	stack[-3] = stack[-1] + offsetof(struct hook, resume);
	stack[-2] = stack[-1] = return_at;
	stack[0] = (uintptr_t)&stub->code[AFTER_CALL];
	state->stack = stack - 2;
}

bool follows_named_call(uintptr_t return_address)
{
	const char *end = (const char *)return_address;
	return memcmp(end - JUMP_BYTES, "\xe8", 1) == 0 || memcmp(end - SITE_BYTES, "\xff\x15", 2) == 0;
}

uint64_t vector_word(unsigned number)
{
	uint64_t words[WORD_STACK - WORD_FLOATS];
	__asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq %%xmm\\n, 8 * \\n(%1); .endr"
			 : "=m"(words)
			 : "r"(words));
	return words[number];
}
