/* What the processor has, and what the client is told of it. */
#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "dbt/core/core.h"

enum {
	X87_SSE_AVX_AVX512 = 0xe7,
	LEAF_XSAVE = 0xd,
	MXCSR_AT = 24,
	MXCSR_MASK_AT = 28,
	HEADER_AT = 512,
	HEADER_SIZE = 64,
	USUAL_X87_CONTROL = 0x37f,
	USUAL_MXCSR = 0x1f80,
};

struct processor processor;
static uint32_t mxcsr_mask;

/* Extensions that Zydis cannot decode, or that cannot work under translation. */
static const struct {
	uint32_t leaf, subleaf;
	uint32_t hidden[4];
} hidden_features[] = {
	/* HLE and RTM; shadow stacks; user interrupts, branch tracking and AMX. */
	{ 7, 0, { 0, 1 << 4 | 1 << 11, 1 << 7, 1 << 5 | 1 << 20 | 1 << 22 | 3 << 24 } },
	/* All but AVX-VNNI, AVX512-BF16 and the hints about fast string instructions. */
	{ 7, 1, { ~(3U << 4 | 7U << 10), ~0U, ~0U, ~0U } },
};

void processor_probe(void)
{
	uint32_t eax, ebx, ecx, edx;
	__cpuid(1, eax, ebx, ecx, edx);
	if (ecx & bit_OSXSAVE) {
		__asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
		processor.vector_mask = eax & X87_SSE_AVX_AVX512;
		__cpuid_count(LEAF_XSAVE, 31 - __builtin_clz(processor.vector_mask), eax, ebx, ecx, edx);
	}
	processor.vector_size = processor.vector_mask > 3 ? ebx + eax : HEADER_AT + HEADER_SIZE;
	processor.has_fsgsbase = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
	processor.host_fs = fs_get(NULL);

	_Alignas(16) uint8_t legacy[HEADER_AT];
	__asm__("fxsave64 %0" : "=m"(legacy));
	memcpy(&mxcsr_mask, legacy + MXCSR_MASK_AT, sizeof mxcsr_mask);
}

struct error *dbt_check(struct buffer *detail)
{
	processor_probe();
	void *code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	if (code == MAP_FAILED)
		return error_hint(error_errno(errno, "cannot map memory that is writable and executable"),
				  "allow it in the security policy: execmem in SELinux, "
				  "MemoryDenyWriteExecute in systemd");
	munmap(code, PAGE_BYTES);
	buffer_printf(detail, "%s%s",
		      processor.vector_mask > 7   ? "AVX-512"
		      : processor.vector_mask > 3 ? "AVX"
						  : "SSE",
		      processor.has_fsgsbase ? "" : ", without FSGSBASE, which makes system calls slower");
	return NULL;
}

void processor_cpuid(struct dbt_thread *client)
{
	uint32_t leaf = client->regs[RAX], subleaf = client->regs[RCX], out[4];
	__cpuid_count(leaf, subleaf, out[0], out[1], out[2], out[3]);
	for (size_t i = 0; i < COUNT_OF(hidden_features); i++)
		if (hidden_features[i].leaf == leaf && hidden_features[i].subleaf == subleaf)
			for (size_t k = 0; k < COUNT_OF(out); k++)
				out[k] &= ~hidden_features[i].hidden[k];
	TELL_TOOL(cpuid, leaf, subleaf, out);
	client->regs[RAX] = out[0];
	client->regs[RBX] = out[1];
	client->regs[RCX] = out[2];
	client->regs[RDX] = out[3];
}

void vectors_reset(uint8_t *vectors)
{
	memset(vectors, 0, HEADER_AT + HEADER_SIZE);
	memcpy(vectors, &(uint16_t){ USUAL_X87_CONTROL }, sizeof(uint16_t));
	memcpy(vectors + MXCSR_AT, &(uint32_t){ USUAL_MXCSR }, sizeof(uint32_t));
}

void vectors_sanitise(uint8_t *vectors)
{
	*(uint32_t *)(vectors + MXCSR_AT) &= mxcsr_mask;
	vectors[HEADER_AT] &= processor.vector_mask;
	memset(vectors + HEADER_AT + 1, 0, HEADER_SIZE - 1);
}

__attribute__((no_stack_protector)) void fs_set(uint64_t base)
{
	if (processor.has_fsgsbase)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		KERNEL(SYS_arch_prctl, ARCH_SET_FS, base);
}

__attribute__((no_stack_protector)) uint64_t fs_get(const uint64_t *presumed)
{
	uint64_t base = presumed ? *presumed : 0;
	if (processor.has_fsgsbase)
		__asm__ volatile("rdfsbase %0" : "=r"(base));
	else if (!presumed)
		KERNEL(SYS_arch_prctl, ARCH_GET_FS, (uintptr_t)&base);
	return base;
}
