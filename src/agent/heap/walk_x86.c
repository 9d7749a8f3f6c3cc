/* Unwinds the calling thread, with the tables that sonde has compiled. Where a walk meets the previous one,
 * it only checks that the words on which the rest depended are still in place. */
#include "agent/heap/heap.h"

struct unwind_memory {
	uintptr_t start, size; /* Known to be readable. */
};

static inline struct unwind_memory readable_range(void)
{
	uintptr_t start = heap_thread.readable_start, end = heap_thread.readable_end;
	return (struct unwind_memory){ start, end > start ? end - start - (sizeof(uint64_t) - 1) : 0 };
}

static inline bool holds(const struct unwind_memory *memory, uintptr_t address)
{
	return address - memory->start < memory->size;
}

static inline __attribute__((always_inline)) bool unwind_read(struct unwind_memory *memory, __u64 address,
							      __u64 *value)
{
	if (!LIKELY(holds(memory, address))) {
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

/* Turns `regs` into the caller's, and notes in `level` what that depended on. */
static inline enum unwind_outcome step(struct seat *seat, struct unwind_regs *regs,
				       struct unwind_memory *memory, struct heap_level *level, bool *plain)
{
	const uint64_t epoch = code_epoch, address = unwind_lookup_address(regs);
	const volatile struct kept_rule *kept = &kept_rules[address % RULES_KEPT];
	uint64_t distances = kept->distances, key = kept->check ^ disguise(distances, epoch);
	struct unwind_rule rule = rule_of(distances, RULE_REGISTER, UNWIND_SP);
	*level = (struct heap_level){ regs->r[UNWIND_SP], regs->pc, regs->r[UNWIND_BP], .address = address,
				      .bp_at = rule.bp_at };
	/* With its kind and base known here, the commonest step takes a few instructions. */
	if (LIKELY(key == key_of(address, RULE_REGISTER, UNWIND_SP) && rule.bp_at <= 0))
		return unwind_step(regs, rule, memory);

	rule = key % (1ULL << ADDRESS_BITS) == address ? rule_of(distances, key >> 56, key >> ADDRESS_BITS)
						       : learn_rule(seat, address, epoch);
	bool chained = rule.kind == RULE_FRAME_POINTER;
	level->address = rule.kind == NOT_CODE ? 0 : unwind_frame_address(regs, rule);
	level->needs_bp = chained || (rule.kind == RULE_REGISTER && rule.base == UNWIND_BP);
	level->bp_at = chained ? -2 * (int)sizeof address : rule.bp_at;
	enum unwind_outcome outcome = unwind_step(regs, rule, memory);
	*plain &= outcome == UNWIND_WHOLE ||
		  (level->bp_at <= 0 &&
		   (level->needs_bp || (rule.kind == RULE_REGISTER && rule.base == UNWIND_SP)));
	return outcome;
}

/* How many of the outermost `count` levels would be found again by a walk from the next one. */
static inline size_t still_true(const struct heap_level *levels, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (((const uintptr_t *)levels[i].sp)[-1] != levels[i].pc ||
		    (levels[i].bp_slot && *(const uintptr_t *)levels[i].bp_slot != levels[i].bp))
			return i;
	return count;
}

/* Whether the walk has come to the innermost of `*known` levels. Lowers that count past those that it
 * will not come to. */
static inline bool rejoins(const struct heap_level *levels, size_t *known, const struct unwind_regs *regs,
			   const struct unwind_memory *memory)
{
	while (*known && levels[*known - 1].sp < regs->r[UNWIND_SP])
		--*known;
	if (!*known)
		return false;
	const struct heap_level *level = &levels[*known - 1];
	if (level->sp != regs->r[UNWIND_SP] || level->pc != regs->pc || regs->interrupted ||
	    (level->needs_bp && level->bp != regs->r[UNWIND_BP]) ||
	    !holds(memory, level->sp - sizeof level->pc) || !holds(memory, levels->sp - sizeof level->pc))
		return false;
	size_t same = still_true(levels, *known - 1);
	if (same == *known - 1)
		return true;
	*known = same + 1;
	return false;
}

static inline void push_level(struct heap_path *path, struct heap_level level, uint64_t seed)
{
	if (path->count) {
		struct heap_level *caller = &path->levels[path->count - 1];
		caller->bp_slot = caller->needs_bp && level.bp_at ? caller->sp + level.bp_at : 0;
		level.needs_bp |= caller->needs_bp && !level.bp_at;
		seed = caller->hash;
	}
	level.hash = ((seed << 29 | seed >> 35) ^ level.address) * SCATTER;
	path->levels[path->count++] = level;
}

/* Makes the path that of the caller. False if it is cut. */
static inline bool walk(struct seat *seat, const struct caller *caller, struct heap_path *path, uint64_t seed)
{
	struct unwind_memory memory = readable_range();
	struct unwind_regs regs;
	regs.r[UNWIND_SP] = (uintptr_t)(caller + 1);
	regs.r[UNWIND_BP] = caller->frame_pointer;
	regs.r[UNWIND_BX] = UNWIND_LOST;
	regs.interrupted = regs.chained = 0;
	enum unwind_outcome outcome =
		unwind_read(&memory, (uintptr_t)&caller->return_address, &regs.pc) ? UNWIND_MORE : UNWIND_CUT;
	size_t known = path->seed == seed ? path->count : 0, fresh = 0;
	bool plain = true;
	path->seed = 0;
	while (outcome == UNWIND_MORE && fresh < UNWIND_FRAMES_MAX &&
	       !(rejoins(path->levels, &known, &regs, &memory) && known + fresh <= UNWIND_FRAMES_MAX))
		outcome = step(seat, &regs, &memory, &path->fresh[fresh++], &plain);

	bool rejoined = outcome == UNWIND_MORE && fresh < UNWIND_FRAMES_MAX,
	     whole = rejoined || outcome == UNWIND_WHOLE;
	path->count = rejoined ? known : 0;
	while (fresh)
		push_level(path, path->fresh[--fresh], whole ? seed : ~seed);
	path->seed = whole && plain ? seed : 0;
	return whole;
}

/* Turns addresses into offsets in files, while those are still mapped. */
static __attribute__((noinline)) size_t place_frames(struct seat *seat, const struct heap_path *path,
						     bool whole, __u64 *frames)
{
	const struct heap_region *region = NULL;
	size_t count = 0;
	for (size_t i = path->count; i--;) {
		uintptr_t address = path->levels[i].address;
		if (!address || is_own(address))
			continue;
		if (!region || address < region->start || address >= region->end)
			region = region_of(seat, address);
		frames[count++] = region ? region->first_frame + address - region->start : HEAP_CUT;
	}
	if (!whole)
		frames[count++] = HEAP_CUT;
	return count;
}

size_t stack_take(struct seat *seat, const struct caller *caller, struct heap_record *record)
{
	struct heap_path *path = seat->own;
	/* A child of fork tells its stacks anew, and so does a process whose code has changed. */
	bool whole = walk(seat, caller, path, (code_epoch << 32 | seat->image) * SCATTER);
	uint64_t hash = record->stack = path->count ? path->levels[path->count - 1].hash : 0;
	if (LIKELY(__atomic_load_n(&told[hash >> (64 - TOLD_BITS)], __ATOMIC_ACQUIRE) == hash))
		return 0;
	return place_frames(seat, path, whole, record->frames);
}

void stack_told(uint64_t stack)
{
	__atomic_store_n(&told[stack >> (64 - TOLD_BITS)], stack, __ATOMIC_RELEASE);
}
