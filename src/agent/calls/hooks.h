/* The agent of sonde calls. docs/calls.md tells how it works. */
#pragma once

#include "abi/hooks.h"
#include "agent/agent.h"

#pragma GCC visibility push(hidden)

/* Code and data near an object. Jumping to it calls on_entry. */
struct hook {
	uint8_t enter[12];
	struct hook_purpose purpose;
	const void *self, *trampoline;
	uint8_t resume[RESUME_BYTES];
};

struct object {
	const struct link_map *map; /* NULL once it is unloaded. */
	const void *dynamic;
	uintptr_t bias, start, end, return_at;
	uint32_t file, origin;
	bool is_caller, late, present, hooked;
	/* The orders about pointers, which wait until the thread that loads it has relocated it. */
	uint32_t next_order, order_count;
	const void *loader;
	struct hook_block *blocks;
};

/* The registers as trampoline_x86.S saves them, and the stack above. */
struct entry_state {
	uint64_t arguments[WORD_FLOATS];
	uint64_t rax, r10, r11;
	uintptr_t *stack; /* To go on with. The address to jump to lies just below it. */
	uintptr_t spare[2];
	const struct hook *hook;
	uintptr_t return_address;
	uint64_t on_stack[];
};

struct return_state {
	uint64_t arguments[WORD_FLOATS];
	uint64_t rax, r10, r11;
	uintptr_t in_stub; /* It lies where the return address lay. */
};

/* Calls a function, and then goes to `return_address` by way of on_return. Stubs are never freed, so one is
 * still right after a longjmp, a second return or a move to another thread; and unwinders can read it. */
struct stub {
	uint8_t code[16];
	uintptr_t return_address;
	struct hook_purpose purpose;
};

static inline struct hook_settings *settings(void)
{
	return agent.settings;
}

/* enter.c; called by the trampolines. */
void on_entry(struct entry_state *state);
void on_return(struct return_state *state);

/* stubs_x86.c */
bool stubs_prepare(void);
/* NULL if there are too many. */
const struct stub *stub_for(uintptr_t return_address, struct hook_purpose purpose);
/* NULL if the address is in none. */
const struct stub *stub_at(uintptr_t address);
/* Each sets how the call goes on: as it came, from the stub, or as if from `return_at` and then the stub. */
void go_on(struct entry_state *state);
void go_on_from(struct entry_state *state, const struct stub *stub);
void go_on_disguised(struct entry_state *state, const struct stub *stub, uintptr_t return_at);
/* Whether the call before it is direct or through a slot, and so not through a pointer that was handed over.
 */
bool follows_named_call(uintptr_t return_address);
uint64_t vector_word(unsigned number);

/* patch_x86.c */
struct patching {
	struct object *object;
	struct hook *hooks;
	uint32_t hook_count;
	uintptr_t open_start, open_size; /* The code that is writable now. */
};

/* Finds room for the hooks. */
void patching_begin(struct patching *patching, struct object *object, uint32_t hook_count);
void patching_obey(struct patching *patching, const struct order *order);
void patching_end(struct patching *patching);
/* Another holder of the function's address, or another of its names, may have come first. */
bool entry_is_hooked(const struct object *object, const struct order *entry);
bool hook_belongs_to(const struct hook *hook, const struct object *object);
void hooks_free(struct object *object);

/* objects.c */
/* NULL if the address is in none. */
struct object *object_at(uintptr_t address);
const struct object *main_object(void);
/* Catches up with the loader. The first new object gets `origin`. False if the loader is not done. */
bool objects_update(struct seat *seat, enum object_origin origin);
/* Hooks the functions whose addresses the objects take that this thread has loaded. */
void objects_settle(struct seat *seat);
void objects_add_pointer(struct seat *seat, const struct object *holder, const char *name, uintptr_t address);

/* capture.c */
/* `frame` may be NULL. */
void capture_entry(struct seat *seat, const struct entry_state *state, struct call_frame *frame,
		   unsigned flags);
void capture_return(struct seat *seat, const struct return_state *state, uint32_t function,
		    const struct call_frame *frame);
void capture_exit(struct seat *seat, uint64_t status);

#pragma GCC visibility pop
