/* Carries out sonde's orders. Only code is changed, never a slot: the loader binds as it always does, and
 * every function keeps its address. */
#include <sys/mman.h>

#include "agent/calls/hooks.h"

enum {
	REACH = INT32_MAX,
	LOWEST_ADDRESS = 1 << 16,
	SEARCH_STEP = 1 << 20,
	JMP = 0xe9,
	CALL = 0xe8,
	SHORT_JMP = 0xeb,
	NOP = 0x90,
	IDLE_PREFIX = 0x48, /* REX.W, which also cancels the prefixes of a call of __tls_get_addr. */
	WRITABLE = PROT_READ | PROT_WRITE | PROT_EXEC,
};

struct hook_block {
	struct hook_block *next;
	size_t size, used;
	struct hook hooks[] __attribute__((aligned(16)));
};

extern const char entry_trampoline[] __attribute__((visibility("hidden")));

static bool in_reach(const struct object *object, uintptr_t start, size_t size)
{
	return MAX(object->end, start + size) - MIN(object->start, start) < REACH;
}

static long map_at(uintptr_t address, size_t size, int flags)
{
	return SYS(mmap, address, size, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS | flags);
}

/* Never above the program, where its heap grows. */
static struct hook_block *map_near(const struct object *object, size_t size)
{
	long anywhere = map_at(0, size, 0);
	if (anywhere < 0 || in_reach(object, anywhere, size))
		return anywhere < 0 ? NULL : (struct hook_block *)anywhere;
	SYS(munmap, anywhere, size);
	uintptr_t top =
		object->blocks ? MIN((uintptr_t)object->blocks, object->start) : object->start & -PAGE_BYTES;
	for (; top >= LOWEST_ADDRESS + size && in_reach(object, top - size, size);
	     top -= MIN(top, SEARCH_STEP))
		if (map_at(top - size, size, MAP_FIXED_NOREPLACE) > 0)
			return (struct hook_block *)(top - size);
	return NULL;
}

static struct hook *hooks_allocate(struct object *object, uint32_t count)
{
	struct hook_block *block = object->blocks;
	size_t wanted = count * sizeof(struct hook);
	if (!block || sizeof *block + block->used * sizeof(struct hook) + wanted > block->size) {
		size_t size = (sizeof *block + wanted + PAGE_BYTES - 1) & -PAGE_BYTES;
		if (!(block = map_near(object, size)))
			return NULL;
		*block = (struct hook_block){ object->blocks, size, 0 };
		object->blocks = block;
	} else if (SYS(mprotect, block, block->size, WRITABLE) < 0) {
		return NULL;
	}
	block->used += count;
	return &block->hooks[block->used - count];
}

bool hook_belongs_to(const struct hook *hook, const struct object *object)
{
	const struct hook_block *block = object->blocks;
	while (block && (uintptr_t)hook - (uintptr_t)block >= block->size)
		block = block->next;
	return block;
}

void hooks_free(struct object *object)
{
	while (object->blocks) {
		struct hook_block *block = object->blocks;
		object->blocks = block->next;
		SYS(munmap, block, block->size);
	}
}

void patching_begin(struct patching *patching, struct object *object, uint32_t hook_count)
{
	*patching = (struct patching){ .object = object,
				       .hooks = hook_count ? hooks_allocate(object, hook_count) : NULL,
				       .hook_count = hook_count };
}

static void close_segment(struct patching *patching)
{
	if (patching->open_size)
		SYS(mprotect, patching->open_start, patching->open_size, PROT_READ | PROT_EXEC);
	patching->open_size = 0;
}

static void open_segment(struct patching *patching, uintptr_t start, size_t size)
{
	close_segment(patching);
	patching->open_start = start & -PAGE_BYTES;
	size += start - patching->open_start;
	if (SYS(mprotect, patching->open_start, size, WRITABLE) == 0)
		patching->open_size = size;
}

void patching_end(struct patching *patching)
{
	const struct hook_block *block = patching->object->blocks;
	close_segment(patching);
	if (patching->hooks)
		SYS(mprotect, block, block->size, PROT_READ | PROT_EXEC);
}

static void make_hook(struct hook *hook, const struct order *order, uintptr_t bias)
{
	*hook = (struct hook){ "\xff\x35\x0a\0\0\0"  /* push self(%rip) */
			       "\xff\x25\x0c\0\0\0", /* jmp *trampoline(%rip) */
			       order->purpose,
			       hook,
			       entry_trampoline,
			       { 0 } };
	memcpy(hook->resume, order->resume.bytes, sizeof hook->resume);
	for (size_t i = 0; i < RESUME_FIXUPS && order->resume.fixups[i]; i++) {
		uint32_t displacement;
		memcpy(&displacement, &hook->resume[order->resume.fixups[i]], sizeof displacement);
		displacement -= (uintptr_t)hook->resume - bias;
		memcpy(&hook->resume[order->resume.fixups[i]], &displacement, sizeof displacement);
	}
}

/* In one store, since other threads may be running the code. */
static void write_code(uint8_t *at, uint64_t code, size_t size)
{
	enum {
		LINE_BYTES = 64
	};
	size_t in_line = (uintptr_t)at % LINE_BYTES;
	if (in_line + size > LINE_BYTES)
		return (void)memcpy(at, &code, size);
	size_t back = in_line + sizeof code > LINE_BYTES ? in_line + sizeof code - LINE_BYTES : 0;
	volatile uint64_t *word = (uint64_t *)(at - back);
	uint64_t mask = ((1ULL << 8 * size) - 1) << 8 * back;
	*word = (*word & ~mask) | (code << 8 * back & mask);
}

static uint64_t branch(uint8_t opcode, const uint8_t *at, const struct hook *hook)
{
	return opcode | (uint64_t)(uint32_t)(hook->enter - (at + JUMP_BYTES)) << 8;
}

static void write_jump(uint8_t *at, const struct hook *hook)
{
	write_code(at, branch(JMP, at, hook), JUMP_BYTES);
}

bool entry_is_hooked(const struct object *object, const struct order *entry)
{
	const uint8_t *at = (const uint8_t *)(object->bias + entry->address);
	return (*at == JMP || *at == SHORT_JMP) && memcmp(at, entry->old, JUMP_BYTES) != 0;
}

static bool patch_entry(uint8_t *at, const struct order *order, const struct hook *hook)
{
	uint8_t *jump = at - order->hop;
	if (memcmp(at, order->old, JUMP_BYTES) != 0 ||
	    (order->hop && memcmp(jump, order->old_padding, JUMP_BYTES) != 0))
		return false;
	write_jump(jump, hook);
	if (order->hop)
		write_code(at, SHORT_JMP | (uint8_t)(-order->hop - 2) << 8, 2);
	return true;
}

static bool patch_site(struct patching *patching, const struct order *order)
{
	uint8_t *at = (uint8_t *)(patching->object->bias + order->address);
	const struct hook *hook = &patching->hooks[order->hook];
	if (order->kind == ORDER_MOVED) {
		write_jump(&patching->hooks[order->host].resume[order->address], hook);
		return true;
	}
	if ((uintptr_t)at - patching->open_start >= patching->open_size)
		return false;
	if (order->kind == ORDER_ENTRY)
		return patch_entry(at, order, hook);
	if (memcmp(at, order->old, order->kind == ORDER_DIRECT ? JUMP_BYTES : SITE_BYTES) != 0)
		return false;
	if (order->kind == ORDER_DIRECT)
		write_code(at, branch(CALL, at, hook), JUMP_BYTES);
	else if (order->kind == ORDER_CALL)
		write_code(at, IDLE_PREFIX | branch(CALL, at + 1, hook) << 8, SITE_BYTES);
	else
		write_code(at, branch(JMP, at, hook) | (uint64_t)NOP << 8 * JUMP_BYTES, SITE_BYTES);
	return true;
}

void patching_obey(struct patching *patching, const struct order *order)
{
	bool has_hook = patching->hooks && order->hook < patching->hook_count;
	if (order->kind == ORDER_SEGMENT)
		open_segment(patching, patching->object->bias + order->address, order->size);
	else if (order->kind == ORDER_HOOK && has_hook)
		make_hook(&patching->hooks[order->hook], order, patching->object->bias);
	else if (order->kind != ORDER_HOOK && !(has_hook && patch_site(patching, order)))
		__atomic_add_fetch(&settings()->unpatched, 1, __ATOMIC_RELAXED);
}
