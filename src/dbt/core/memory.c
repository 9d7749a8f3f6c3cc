/* The system calls that change the address space. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "dbt/core/core.h"
#include "dbt/core/regions.h"

#define USER_END (1ULL << 47)
enum {
	ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC,
	PLACEHOLDER = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
	HUGE_PAGE = 2 << 20,
	GIANT_PAGE = 1 << 30,
};

static struct {
	uint64_t start, now;
} program_break;

static struct map attached; /* The size of each System V segment, by its address. */

static bool is_range(uint64_t start, uint64_t size)
{
	return start % PAGE_BYTES == 0 && size && size <= USER_END && start <= USER_END - size;
}

/* The translator reads what the client executes. */
static int real_protection(int protection)
{
	return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

static void release_holes(uint64_t start, uint64_t end)
{
	while (start < end) {
		const struct dbt_region *region = dbt_region_from(start);
		uint64_t hole_end = region ? MIN(region->start, end) : end;
		if (start < hole_end)
			KERNEL(SYS_munmap, start, hole_end - start);
		start = region ? region->end : end;
	}
}

/* Before the client replaces a range: fails with -EEXIST if the host lies in it, and otherwise fills what is
 * not mapped, so that nothing of the host's can come there. */
static long claim_holes(uint64_t start, uint64_t end)
{
	if (dbt.tool->confined && end > DBT_WINDOW_END)
		return -ENOMEM;
	for (uint64_t at = start; at < end;) {
		const struct dbt_region *region = dbt_region_from(at);
		uint64_t hole_end = region ? MIN(region->start, end) : end;
		long result = region && region->reserved && region->start < end ? -EEXIST : 0;
		if (!result && at < hole_end)
			result = KERNEL(SYS_mmap, at, hole_end - at, PROT_NONE, PLACEHOLDER, -1);
		if (call_failed(result)) {
			release_holes(start, at);
			return result;
		}
		at = region ? region->end : end;
	}
	return 0;
}

static uint64_t find_aligned(uint64_t size, uint64_t alignment)
{
	uint64_t start = range_find(size + alignment - PAGE_BYTES, FAR_END);
	return start + -start % alignment;
}

static uint64_t choose_address(uint64_t hint, uint64_t size, int protection, int flags)
{
	hint = PAGE_UP(hint);
	if (hint >= NEAR_START && hint < FAR_END && size <= FAR_END - hint &&
	    range_is_free(hint, hint + size))
		return hint;
	if (flags & MAP_32BIT)
		return range_find(size, NEAR_END);
	/* glibc's loader marks the mapping that makes room for a library. */
	bool is_library = !(flags & MAP_ANONYMOUS) && ((protection & PROT_EXEC) || (flags & MAP_DENYWRITE));
	uint64_t near = is_library ? range_find(size, NEAR_END) : 0;
	if (near)
		return near;
	if (flags & MAP_HUGETLB)
		return find_aligned(size, GIANT_PAGE);
	return find_aligned(size, size % HUGE_PAGE ? PAGE_BYTES : HUGE_PAGE);
}

long memory_map(uint64_t address, uint64_t size, int protection, int flags, int fd, uint64_t offset)
{
	bool fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE),
	     replaces = fixed && !(flags & MAP_FIXED_NOREPLACE);
	if (!size || (fixed && address % PAGE_BYTES))
		return -EINVAL;
	size = PAGE_UP(size);
	if (!is_range(fixed ? address : 0, size) ||
	    (fixed && dbt.tool->confined && address + size > DBT_WINDOW_END))
		return -ENOMEM;
	if (!fixed && !(address = choose_address(address, size, protection, flags)))
		return -ENOMEM;
	long result = replaces ? claim_holes(address, address + size) : 0;
	if (result)
		return result;
	result = KERNEL(SYS_mmap, address, size, real_protection(protection),
			flags | (replaces ? 0 : MAP_FIXED_NOREPLACE), fd, offset);
	if (call_failed(result)) {
		if (replaces)
			release_holes(address, address + size);
		return result;
	}
	struct dbt_region region = {
		.start = address,
		.end = address + size,
		.protection = protection & ACCESS,
		.anonymous = flags & MAP_ANONYMOUS,
		.shared = flags & MAP_SHARED,
		.offset = offset,
	};
	if (!region.anonymous && (protection & PROT_EXEC))
		region.file = modules_open(fd, &region);
	range_add(region);
	return result;
}

static _Noreturn void stop_for_overlap(struct thread *thread, uint64_t start, uint64_t size)
{
	process_stop(thread,
		     "cannot map 0x%" PRIx64 "-0x%" PRIx64 ", where sonde itself lies, for the system call",
		     start, start + size);
}

long call_mmap(struct thread *thread, long number, const uint64_t args[6])
{
	(void)number;
	int flags = (int)args[3];
	long result = memory_map(args[0], args[1], (int)args[2], flags, (int)args[4], args[5]);
	if (result == -EEXIST && !(flags & MAP_FIXED_NOREPLACE))
		stop_for_overlap(thread, args[0], args[1]);
	return result;
}

static long unmap(uint64_t start, uint64_t end)
{
	for (const struct dbt_region *region;
	     start < end && (region = dbt_region_from(start)) && region->start < end;) {
		struct dbt_region part = { MAX(start, region->start), MIN(end, region->end),
					   .reserved = region->reserved };
		long result = part.reserved ? 0 : KERNEL(SYS_munmap, part.start, part.end - part.start);
		if (result)
			return result;
		if (!part.reserved)
			range_remove(part.start, part.end);
		start = part.end;
	}
	return 0;
}

long call_munmap(struct thread *thread, long number, const uint64_t args[6])
{
	(void)thread, (void)number;
	return is_range(args[0], args[1]) ? unmap(args[0], args[0] + PAGE_UP(args[1])) : -EINVAL;
}

uint64_t dbt_map(uint64_t size)
{
	long result = memory_map(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return call_failed(result) ? 0 : result;
}

void dbt_unmap(uint64_t start, uint64_t size)
{
	unmap(start, start + PAGE_UP(size));
}

uint64_t dbt_map_code(struct bytes code)
{
	uint64_t size = PAGE_UP(code.size), start = range_find(size, NEAR_END);
	if (!start || call_failed(KERNEL(SYS_mmap, start, size, ACCESS, PLACEHOLDER, -1)))
		return 0;
	memcpy((void *)start, code.data, code.size);
	range_add((struct dbt_region){
		.start = start, .end = start + size, .protection = PROT_READ | PROT_EXEC });
	return start;
}

long call_mprotect(struct thread *thread, long number, const uint64_t args[6])
{
	(void)thread;
	uint64_t start = args[0], end = start + PAGE_UP(args[1]);
	int protection = (int)args[2];
	if (start % PAGE_BYTES || !args[1])
		return start % PAGE_BYTES ? -EINVAL : 0;
	if (end <= start || !range_covers(start, end))
		return -ENOMEM;
	long result = KERNEL(number, start, args[1], real_protection(protection), args[3]);
	if (!result)
		range_protect(protection & PROT_GROWSDOWN ? region_at(start)->start : start, end,
			      protection & ACCESS);
	return result;
}

/* The kernel must not choose the new address, nor grow a mapping out of the window. */
static long remap(struct thread *thread, const uint64_t args[6], uint64_t old_size, uint64_t new_size)
{
	uint64_t from = args[0], flags = args[3], to = args[4];
	if (!(flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))) {
		bool fits = new_size <= old_size ||
			    (old_size && range_is_free(from + old_size, from + new_size) &&
			     (from + new_size <= FAR_END || from >= DBT_WINDOW_END));
		long result = fits ? KERNEL(SYS_mremap, from, old_size, new_size, flags & ~MREMAP_MAYMOVE)
				   : -ENOMEM;
		if (result != -ENOMEM || !(flags & MREMAP_MAYMOVE))
			return result;
	}
	/* What has grown once will grow again, so leave it room. */
	if (!(flags & MREMAP_FIXED) && !(to = range_find(2 * new_size, FAR_END)))
		return -ENOMEM;
	long result = is_range(to, new_size) ? claim_holes(to, to + new_size) : -EINVAL;
	if (result == -EEXIST)
		stop_for_overlap(thread, to, new_size);
	if (result)
		return result;
	result = KERNEL(SYS_mremap, from, old_size, new_size, flags | MREMAP_FIXED, to);
	if (call_failed(result))
		release_holes(to, to + new_size);
	return result;
}

long call_mremap(struct thread *thread, long number, const uint64_t args[6])
{
	(void)number;
	uint64_t from = args[0], old_size = PAGE_UP(args[1]), new_size = PAGE_UP(args[2]);
	if (!is_range(from, new_size) || old_size > USER_END)
		return -EINVAL;
	if (!region_at(from) || !range_covers(from, from + old_size))
		return -EFAULT;
	struct dbt_region region = *region_at(from);
	long result = remap(thread, args, old_size, new_size);
	if (call_failed(result))
		return result;
	uint64_t to = result, kept = to == from ? MIN(old_size, new_size) : 0;
	region.offset += from + kept - region.start;
	region.start = to + kept;
	region.end = to + new_size;
	if (new_size > kept)
		range_add(region);
	if (to != from)
		TELL_TOOL(moved, from, to, MIN(old_size, new_size));
	if (old_size > kept && !(args[3] & MREMAP_DONTUNMAP))
		range_remove(from + kept, from + old_size);
	return result;
}

void memory_set_break(uint64_t address)
{
	program_break.start = program_break.now = address;
}

long call_brk(struct thread *thread, long number, const uint64_t args[6])
{
	(void)thread, (void)number;
	uint64_t old_end = PAGE_UP(program_break.now), new_end = PAGE_UP(args[0]);
	bool done = args[0] >= program_break.start && args[0] < FAR_END;
	if (done && new_end > old_end)
		done = !call_failed(memory_map(old_end, new_end - old_end, PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	else if (done && new_end < old_end)
		unmap(new_end, old_end);
	if (done)
		program_break.now = args[0];
	return (long)program_break.now;
}

long call_shmat(struct thread *thread, long number, const uint64_t args[6])
{
	struct shmid_ds facts;
	long result = KERNEL(SYS_shmctl, args[0], IPC_STAT, (uintptr_t)&facts);
	if (result)
		return result;
	uint64_t size = PAGE_UP(facts.shm_segsz), flags = args[2];
	uint64_t address = args[1] ? args[1] : find_aligned(size, HUGE_PAGE);
	if (!address || (dbt.tool->confined && address + size > DBT_WINDOW_END))
		return -ENOMEM;
	if ((flags & SHM_REMAP) && claim_holes(PAGE_DOWN(address), PAGE_DOWN(address) + size) == -EEXIST)
		stop_for_overlap(thread, address, size);
	result = KERNEL(number, args[0], address, flags);
	if (call_failed(result))
		return result;
	int protection =
		PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) | (flags & SHM_EXEC ? PROT_EXEC : 0);
	range_add((struct dbt_region){
		.start = result, .end = result + size, .protection = protection, .shared = true });
	if (!attached.key_size)
		attached = MAP_OF(long, uint64_t);
	*(uint64_t *)map_put(&attached, &result, NULL) = size;
	return result;
}

long call_shmdt(struct thread *thread, long number, const uint64_t args[6])
{
	(void)thread;
	const uint64_t *size = map_find(&attached, &args[0]);
	long result = KERNEL(number, args[0]);
	if (!result && size) {
		range_remove(args[0], args[0] + *size);
		map_remove(&attached, &args[0]);
	}
	return result;
}
