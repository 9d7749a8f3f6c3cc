/* Unwinds the calling thread, with the tables that sonde has compiled. */
#include "agent/heap/heap.h"

struct unwind_memory {
	uintptr_t start, size; /* Known to be readable. */
};

static inline struct unwind_memory readable_range(void)
{
	uintptr_t start = heap_thread.readable_start, end = heap_thread.readable_end;
	return (struct unwind_memory){ start, end > start ? end - start - (sizeof(uint64_t) - 1) : 0 };
}

static inline __attribute__((always_inline)) bool unwind_read(struct unwind_memory *memory, __u64 address,
							      __u64 *value)
{
	if (!LIKELY(address - memory->start < memory->size)) {
		if (!make_readable(address))
			return false;
		*memory = readable_range();
	}
	*value = *(const __u64 *)address;
	return true;
}

#include "abi/unwind_step.h"

enum {
	RULES_KEPT = 1 << 14,
	TOLD_BITS = 15,
	NOT_CODE = RULE_UNSUPPORTED + 1,
	ADDRESS_BITS = 48,
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names
extern const char __ehdr_start[] HIDDEN, __etext[] HIDDEN;

/* All threads share these without a lock. `check` holds the address and the rule's kind and base, mixed with
 * the other word and the epoch, so an entry that is torn or out of date matches nothing. */
static struct kept_rule {
	uint64_t check, distances;
} kept_rules[RULES_KEPT];
static uint64_t told[1 << TOLD_BITS];

static inline uint64_t key_of(uintptr_t address, uint64_t kind, uint64_t base)
{
	return address | (kind << 8 | base) << ADDRESS_BITS;
}

static inline uint64_t disguise(uint64_t distances, uint64_t epoch)
{
	return (distances ^ epoch) * SCATTER + epoch;
}

static inline struct unwind_rule rule_of(uint64_t distances, uint8_t kind, uint8_t base)
{
	return (struct unwind_rule){ .offset = (int32_t)distances,
				     .bp_at = (int16_t)(distances >> 32),
				     .bx_at = (int16_t)(distances >> 48),
				     .kind = kind,
				     .base = base };
}

static bool is_own(uintptr_t address)
{
	return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

static __attribute__((noinline)) struct unwind_rule learn_rule(struct seat *seat, uintptr_t address,
							       uint64_t epoch)
{
	struct unwind_rule rule = { .kind = is_own(address) ? RULE_FRAME_POINTER : NOT_CODE };
	if (is_own(address) || address < PAGE_BYTES || address >> ADDRESS_BITS)
		return rule;
	const struct heap_region *region = region_of(seat, address);
	if (region)
		rule = region_rule(region, address);
	uint64_t distances = (uint32_t)rule.offset | (uint64_t)(uint16_t)rule.bp_at << 32 |
			     (uint64_t)(uint16_t)rule.bx_at << 48;
	if (!rule.extra)
		kept_rules[address % RULES_KEPT] = (struct kept_rule){
			key_of(address, rule.kind, rule.base) ^ disguise(distances, epoch), distances
		};
	return rule;
}

/* Leaves run-time addresses in `frames`, and mixes them into `hash`. */
static inline size_t walk(struct seat *seat, const struct caller *caller, __u64 *frames, uint64_t *hash)
{
	struct unwind_memory memory = readable_range();
	struct unwind_regs regs;
	regs.pc = caller->return_address;
	regs.r[UNWIND_SP] = (uintptr_t)(caller + 1);
	regs.r[UNWIND_BP] = caller->frame_pointer;
	regs.r[UNWIND_BX] = UNWIND_LOST;
	regs.interrupted = regs.chained = 0;
	const uint64_t epoch = code_epoch;
	enum unwind_outcome outcome = UNWIND_MORE;
	size_t count = 0;
	while (outcome == UNWIND_MORE && count < UNWIND_FRAMES_MAX) {
		uintptr_t address = unwind_lookup_address(&regs);
		const volatile struct kept_rule *kept = &kept_rules[address % RULES_KEPT];
		uint64_t distances = kept->distances, key = kept->check ^ disguise(distances, epoch);
		/* With its kind and base known here, the commonest step takes a few instructions. */
		if (LIKELY(key == key_of(address, RULE_REGISTER, UNWIND_SP))) {
			outcome = unwind_step(&regs, rule_of(distances, RULE_REGISTER, UNWIND_SP), &memory);
		} else {
			struct unwind_rule rule = key % (1ULL << ADDRESS_BITS) == address
							  ? rule_of(distances, key >> 56, key >> ADDRESS_BITS)
							  : learn_rule(seat, address, epoch);
			if (rule.kind == NOT_CODE)
				break;
			address = unwind_frame_address(&regs, rule);
			outcome = unwind_step(&regs, rule, &memory);
		}
		frames[count++] = address;
		*hash = ((*hash << 29 | *hash >> 35) ^ address) * SCATTER;
	}
	if (outcome != UNWIND_WHOLE) {
		frames[count++] = HEAP_CUT;
		*hash = ~*hash;
	}
	return count;
}

/* Turns addresses into offsets in files, while those are still mapped. */
static __attribute__((noinline)) size_t place_frames(struct seat *seat, __u64 *frames, size_t count)
{
	const struct heap_region *region = NULL;
	size_t placed = 0;
	for (size_t i = 0; i < count; i++) {
		if (is_own(frames[i]))
			continue;
		if (!region || frames[i] < region->start || frames[i] >= region->end)
			region = frames[i] == HEAP_CUT ? NULL : region_of(seat, frames[i]);
		frames[placed++] = region ? region->first_frame + frames[i] - region->start : HEAP_CUT;
	}
	return placed;
}

size_t stack_take(struct seat *seat, const struct caller *caller, struct heap_record *record)
{
	/* A child of fork tells its stacks anew, and so does a process whose code has changed. */
	uint64_t hash = (code_epoch << 32 | seat->image) * SCATTER;
	size_t count = walk(seat, caller, record->frames, &hash);
	record->stack = hash;
	if (LIKELY(__atomic_load_n(&told[hash >> (64 - TOLD_BITS)], __ATOMIC_ACQUIRE) == hash))
		return 0;
	return place_frames(seat, record->frames, count);
}

void stack_told(uint64_t stack)
{
	__atomic_store_n(&told[stack >> (64 - TOLD_BITS)], stack, __ATOMIC_RELEASE);
}
