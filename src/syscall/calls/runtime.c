/* What a C library sets up for each thread, and asks about the machine. */
#include "syscall/row.h"

#include <asm/prctl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

static const struct names state_components =
	NAMES("XFEATURE_???", N_IS(XFEATURE_XTILE_CFG, 17), N_IS(XFEATURE_XTILE_DATA, 18));

static void put_component(struct printer *p, uint64_t value)
{
	put_hex(p, value);
	if (name_of(&state_components, value))
		put_comment(p, "%s", name_of(&state_components, value));
}

static const struct variant arch_options[] = {
	VARIANT(ARCH_SET_GS, { HEX("arg2") }),
	VARIANT(ARCH_SET_FS, { HEX("arg2") }),
	VARIANT(ARCH_GET_FS, { BOXED_OUT("arg2", uint64_t, item_address) }),
	VARIANT(ARCH_GET_GS, { BOXED_OUT("arg2", uint64_t, item_address) }),
	VARIANT(ARCH_GET_CPUID, NO_ARGS),
	VARIANT(ARCH_SET_CPUID, { HEX("arg2") }),
	VARIANT(ARCH_GET_XCOMP_SUPP, { BOXED_OUT("arg2", uint64_t, item_hex64) }),
	VARIANT(ARCH_GET_XCOMP_PERM, { BOXED_OUT("arg2", uint64_t, item_hex64) }),
	VARIANT(ARCH_REQ_XCOMP_PERM, { ARG("arg2", put_component) }),
	VARIANT(ARCH_MAP_VDSO_64, { HEX("arg2") }),
	VARIANT_IS(ARCH_SHSTK_ENABLE, 0x5001, { HEX("arg2") }),
	VARIANT_IS(ARCH_SHSTK_DISABLE, 0x5002, { HEX("arg2") }),
	VARIANT_IS(ARCH_SHSTK_LOCK, 0x5003, { HEX("arg2") }),
	VARIANT_IS(ARCH_SHSTK_STATUS, 0x5005, { BOXED_OUT("arg2", uint64_t, item_hex64) }),
};
static const struct variants arch_variants = VARIANTS(0, UINT32_MAX, arch_options, "ARCH_???");

static void item_utsname(struct printer *p, const void *item)
{
	const struct utsname *names = item;
	struct_begin(p);
	FIELD_CHARS(p, names, sysname);
	FIELD_CHARS(p, names, nodename);
	if (p->options->verbose) {
		FIELD_CHARS(p, names, release);
		FIELD_CHARS(p, names, version);
		FIELD_CHARS(p, names, machine);
		FIELD_CHARS(p, names, domainname);
	} else {
		put_more(p);
	}
	struct_end(p);
}

static void item_sysinfo(struct printer *p, const void *item)
{
	const struct sysinfo *info = item;
	struct_begin(p);
	FIELD(p, put_uint, info, uptime);
	field(p, "loads");
	put_items(p, info->loads, COUNT_OF(info->loads), sizeof *info->loads, item_ulong);
	FIELD(p, put_uint, info, totalram);
	FIELD(p, put_uint, info, freeram);
	FIELD(p, put_uint, info, sharedram);
	FIELD(p, put_uint, info, bufferram);
	FIELD(p, put_uint, info, totalswap);
	FIELD(p, put_uint, info, freeswap);
	FIELD(p, put_uint, info, procs);
	FIELD(p, put_uint, info, totalhigh);
	FIELD(p, put_uint, info, freehigh);
	FIELD(p, put_uint, info, mem_unit);
	struct_end(p);
}

static const struct call_row rows[] = {
	ROW(63, uname, 0, 0, RET_INT, { STRUCT_OUT("name", struct utsname, item_utsname) }),
	ROW(99, sysinfo, 0, 0, RET_INT, { STRUCT_OUT("info", struct sysinfo, item_sysinfo) }),
	ROW(158, arch_prctl, 0, 0, RET_INT, { SELECTOR("option"), HEX("arg2") }, .variants = &arch_variants),
	ROW(218, set_tid_address, 0, 0, RET_INT, { PTR("tidptr") }),
	ROW(273, set_robust_list, 0, 0, RET_INT, { PTR("head"), SIZE("len") }),
	ROW(274, get_robust_list, 0, 0, RET_INT,
	    { INT("pid"), BOXED_OUT("head_ptr", uint64_t, item_address),
	      BOXED_OUT("len_ptr", uint64_t, item_ulong) }),
	ROW(334, rseq, 0, 0, RET_INT, { PTR("rseq"), HEX32("rseq_len"), HEX32("flags"), HEX32("sig") }),
	ROW(471, rseq_slice_yield, 0, 0, RET_INT, NO_ARGS),
};

FAMILY(runtime, rows);
