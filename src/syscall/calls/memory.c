/* Mapping, protecting and placing memory. */
#include "syscall/row.h"

#include <linux/memfd.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <sys/uio.h>

static const struct names protections = NAMES("PROT_???", N(PROT_NONE), N(PROT_READ), N(PROT_WRITE),
					      N(PROT_EXEC), N(PROT_SEM), N(PROT_GROWSDOWN), N(PROT_GROWSUP));
static const struct names map_flags = NAMES(
	"MAP_???", N_IN(MAP_FILE, MAP_TYPE), N_IN(MAP_SHARED, MAP_TYPE), N_IN(MAP_PRIVATE, MAP_TYPE),
	N_IN(MAP_SHARED_VALIDATE, MAP_TYPE), { 8, "MAP_DROPPABLE", MAP_TYPE }, N(MAP_FIXED), N(MAP_ANONYMOUS),
	N(MAP_32BIT), N(MAP_NORESERVE), N(MAP_POPULATE), N(MAP_NONBLOCK), N(MAP_GROWSDOWN), N(MAP_DENYWRITE),
	N(MAP_EXECUTABLE), N(MAP_LOCKED), N(MAP_STACK), N(MAP_HUGETLB), N(MAP_SYNC), N(MAP_FIXED_NOREPLACE));
static const struct names remap_flags =
	NAMES("MREMAP_???", N(MREMAP_MAYMOVE), N(MREMAP_FIXED), N(MREMAP_DONTUNMAP));
static const struct names sync_flags = NAMES("MS_???", N(MS_SYNC), N(MS_ASYNC), N(MS_INVALIDATE));
static const struct names advices = NAMES(
	"MADV_???", N(MADV_NORMAL), N(MADV_RANDOM), N(MADV_SEQUENTIAL), N(MADV_WILLNEED), N(MADV_DONTNEED),
	N(MADV_FREE), N(MADV_REMOVE), N(MADV_DONTFORK), N(MADV_DOFORK), N(MADV_MERGEABLE),
	N(MADV_UNMERGEABLE), N(MADV_HUGEPAGE), N(MADV_NOHUGEPAGE), N(MADV_DONTDUMP), N(MADV_DODUMP),
	N(MADV_WIPEONFORK), N(MADV_KEEPONFORK), N(MADV_COLD), N(MADV_PAGEOUT), N(MADV_POPULATE_READ),
	N(MADV_POPULATE_WRITE), N(MADV_DONTNEED_LOCKED), N(MADV_COLLAPSE), N(MADV_HWPOISON),
	N(MADV_SOFT_OFFLINE), N_IS(MADV_GUARD_INSTALL, 102), N_IS(MADV_GUARD_REMOVE, 103));
static const struct names lock_all_flags = NAMES("MCL_???", N(MCL_CURRENT), N(MCL_FUTURE), N(MCL_ONFAULT));
static const struct names lock_flags = NAMES("MLOCK_???", N(MLOCK_ONFAULT));
static const struct names memfd_flags = NAMES("MFD_???", N(MFD_CLOEXEC), N(MFD_ALLOW_SEALING), N(MFD_HUGETLB),
					      N_IS(MFD_NOEXEC_SEAL, 8), N_IS(MFD_EXEC, 16));
static const struct names key_rights = NAMES("PKEY_???", N(PKEY_DISABLE_ACCESS), N(PKEY_DISABLE_WRITE));
static const struct names policies =
	NAMES("MPOL_???", N_IN(MPOL_DEFAULT, 0xff), N_IN(MPOL_PREFERRED, 0xff), N_IN(MPOL_BIND, 0xff),
	      N_IN(MPOL_INTERLEAVE, 0xff), N_IN(MPOL_LOCAL, 0xff), N_IN(MPOL_PREFERRED_MANY, 0xff),
	      N(MPOL_F_STATIC_NODES), N(MPOL_F_RELATIVE_NODES), N(MPOL_F_NUMA_BALANCING));
static const struct names policy_queries =
	NAMES("MPOL_???", N(MPOL_F_NODE), N(MPOL_F_ADDR), N(MPOL_F_MEMS_ALLOWED));
static const struct names move_flags =
	NAMES("MPOL_???", N(MPOL_MF_STRICT), N(MPOL_MF_MOVE), N(MPOL_MF_MOVE_ALL));

/* The top six bits hold the logarithm of a huge page's size. */
static void put_with_page_size(struct printer *p, uint32_t value, const char *shift)
{
	uint32_t size = value >> MAP_HUGE_SHIFT;
	flags_begin(p);
	uint64_t nameless = flags_known(p, p->arg->names, value - (size << MAP_HUGE_SHIFT));
	if (nameless)
		flags_wordf(p, "%#x", (uint32_t)nameless);
	if (size)
		flags_wordf(p, "%u<<%s", size, shift);
	flags_end(p, 0);
}

static void put_map_flags(struct printer *p, uint64_t value)
{
	put_with_page_size(p, value, "MAP_HUGE_SHIFT");
}

static void put_memfd_flags(struct printer *p, uint64_t value)
{
	put_with_page_size(p, value, "MFD_HUGE_SHIFT");
}

static bool moves_to_address(const struct call *call)
{
	return (call->args[3] & MREMAP_MAYMOVE) && (call->args[3] & MREMAP_FIXED);
}

static void item_policy(struct printer *p, const void *item)
{
	put_flags(p, &policies, *(const uint32_t *)item);
}

/* A page's node, or why it has none. */
static void item_page_status(struct printer *p, const void *item)
{
	int code = result_errno(*(const int *)item);
	if (code && errno_name(code))
		put_wordf(p, "-%s", errno_name(code));
	else
		item_int(p, item);
}

static void item_node_word(struct printer *p, const void *item)
{
	uint64_t word = *(const uint64_t *)item;
	if (in_json(p))
		put_uint(p, word);
	else
		put_wordf(p, "%#016lx", word);
}

/* The count is one more than the number of bits. */
static void put_nodes(struct printer *p, uint64_t address)
{
	uint32_t count = p->call->args[p->arg->copy.length_at];
	if (is_unwritten(p))
		put_address(p, address);
	else
		put_array_at(p, address, (count + 62ULL) / 64, sizeof(uint64_t), item_node_word);
}

#define NODES(name, moments, count) \
	ARG(name, put_nodes, .copy = COPY(COPY_BLOCK, moments, LEN_BITS(count), .unit = 8))
#define RANGES_IN(name, count) ARRAY_IN(name, struct iovec, item_iovec_bare, LEN_ARG(count))

static const struct call_row rows[] = {
	ROW(9, mmap, CALL_MEMORY, IS_DESC | IS_MEMORY, RET_ADDRESS,
	    { PTR("addr"), SIZE("len"), FLAGS64("prot", protections),
	      ARG("flags", put_map_flags, .names = &map_flags), FD("fd"), HEX("off") }),
	ROW(10, mprotect, CALL_MEMORY, IS_MEMORY, RET_INT,
	    { PTR("start"), SIZE("len"), FLAGS64("prot", protections) }),
	ROW(11, munmap, CALL_MEMORY, IS_MEMORY, RET_INT, { PTR("addr"), SIZE("len") }),
	ROW(12, brk, CALL_MEMORY, IS_MEMORY, RET_ADDRESS, { PTR("brk") }),
	ROW(25, mremap, CALL_MEMORY, IS_MEMORY, RET_ADDRESS,
	    { PTR("addr"), SIZE("old_len"), SIZE("new_len"), FLAGS64("flags", remap_flags),
	      PTR("new_addr", .shown = moves_to_address) }),
	ROW(26, msync, CALL_SYNCS, IS_MEMORY, RET_INT,
	    { PTR("start"), SIZE("len"), FLAGS("flags", sync_flags) }),
	ROW(27, mincore, 0, IS_MEMORY, RET_INT, { PTR("start"), SIZE("len"), PTR("vec") }),
	ROW(28, madvise, CALL_MEMORY, IS_MEMORY, RET_INT,
	    { PTR("start"), SIZE("len_in"), SYMBOL("behavior", advices) }),
	ROW(149, mlock, 0, IS_MEMORY, RET_INT, { PTR("start"), SIZE("len") }),
	ROW(150, munlock, 0, IS_MEMORY, RET_INT, { PTR("start"), SIZE("len") }),
	ROW(151, mlockall, 0, IS_MEMORY, RET_INT, { FLAGS("flags", lock_all_flags) }),
	ROW(152, munlockall, 0, IS_MEMORY, RET_INT, NO_ARGS),
	ROW(216, remap_file_pages, 0, IS_MEMORY, RET_INT,
	    { PTR("start"), SIZE("size"), FLAGS64("prot", protections), SIZE("pgoff"),
	      ARG("flags", put_map_flags, .names = &map_flags) }),
	ROW(237, mbind, 0, IS_MEMORY, RET_INT,
	    { PTR("start"), SIZE("len"), FLAGS("mode", policies), NODES("nmask", AT_ENTRY, 4),
	      SIZE("maxnode"), FLAGS("flags", move_flags) }),
	ROW(238, set_mempolicy, 0, IS_MEMORY, RET_INT,
	    { FLAGS("mode", policies), NODES("nmask", AT_ENTRY, 2), SIZE("maxnode") }),
	ROW(239, get_mempolicy, 0, IS_MEMORY, RET_INT,
	    { BOXED_OUT("policy", int, item_policy), NODES("nmask", AT_SUCCESS, 2), SIZE("maxnode"),
	      PTR("addr"), FLAGS64("flags", policy_queries) }),
	ROW(256, migrate_pages, 0, IS_MEMORY, RET_INT,
	    { INT("pid"), SIZE("maxnode"), NODES("old_nodes", AT_ENTRY, 1),
	      NODES("new_nodes", AT_ENTRY, 1) }),
	ROW(279, move_pages, 0, IS_MEMORY, RET_INT,
	    { INT("pid"), SIZE("nr_pages"), ARRAY_IN("pages", uint64_t, item_address, LEN_ARG(1)),
	      ARRAY_IN("nodes", int, item_int, LEN_ARG(1)),
	      ARRAY_OUT("status", int, item_page_status, LEN_ARG(1)), FLAGS("flags", move_flags) }),
	ROW(310, process_vm_readv, 0, 0, RET_INT,
	    { INT("pid"), IOVEC_OUT("lvec", LEN_ARG(2)), SIZE("liovcnt"), RANGES_IN("rvec", 4),
	      SIZE("riovcnt"), SIZE("flags") }),
	ROW(311, process_vm_writev, 0, 0, RET_INT,
	    { INT("pid"), IOVEC_IN("lvec", LEN_ARG(2)), SIZE("liovcnt"), RANGES_IN("rvec", 4),
	      SIZE("riovcnt"), SIZE("flags") }),
	ROW(319, memfd_create, 0, IS_DESC, RET_FD,
	    { PATH_IN("uname"), ARG("flags", put_memfd_flags, .names = &memfd_flags) }),
	ROW(325, mlock2, 0, IS_MEMORY, RET_INT, { PTR("start"), SIZE("len"), FLAGS("flags", lock_flags) }),
	ROW(329, pkey_mprotect, 0, IS_MEMORY, RET_INT,
	    { PTR("start"), SIZE("len"), FLAGS64("prot", protections), INT("pkey") }),
	ROW(330, pkey_alloc, 0, 0, RET_INT, { HEX("flags"), FLAGS64("init_val", key_rights) }),
	ROW(331, pkey_free, 0, 0, RET_INT, { INT("pkey") }),
	ROW(440, process_madvise, 0, IS_DESC, RET_INT,
	    { FD("pidfd"), RANGES_IN("vec", 2), SIZE("vlen"), SYMBOL("behavior", advices), HEX32("flags") }),
	ROW(447, memfd_secret, 0, IS_DESC, RET_FD, { FLAGS("flags", open_flags) }),
	ROW(448, process_mrelease, 0, IS_DESC, RET_INT, { FD("pidfd"), HEX32("flags") }),
	ROW(450, set_mempolicy_home_node, 0, IS_MEMORY, RET_INT,
	    { PTR("start"), SIZE("len"), SIZE("home_node"), HEX("flags") }),
	ROW(453, map_shadow_stack, 0, IS_MEMORY, RET_ADDRESS, { PTR("addr"), SIZE("size"), HEX32("flags") }),
	ROW(462, mseal, 0, IS_MEMORY, RET_INT, { PTR("start"), SIZE("len"), HEX("flags") }),
};

FAMILY(memory, rows);
