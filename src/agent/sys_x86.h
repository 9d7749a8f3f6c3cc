/* System calls without libc, which leave errno and the vector registers alone. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "abi/agent.h"
#include "abi/page.h"

enum {
	OWN_MACHINE = EM_X86_64,
	FAR_JUMP_BYTES = 12,
};

/* Each gives a negative errno on failure. */
static inline long sys_whole(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline long sys_raw(long number, long a, long b, long c, long d, long e)
{
	return sys_whole(number, a, b, c, d, e, 0);
}

/* SYS(close, fd), with up to four arguments. The fifth is the mark, and -1 as mmap's descriptor. */
#define SYS(...) SYS_PADDED(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, ...) \
	sys_raw(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)AGENT_CALL_MARK << 32 | UINT32_MAX)

static inline uintptr_t stack_pointer(void)
{
	uintptr_t value;
	__asm__("mov %%rsp, %0" : "=r"(value));
	return value;
}

static inline char *thread_pointer(void)
{
	char *value;
	__asm__("mov %%fs:0, %0" : "=r"(value));
	return value;
}

static inline uint64_t cycles_now(void)
{
	return __builtin_ia32_rdtsc();
}

/* movabs $target, %rax; jmp *%rax */
static inline void far_jump_write(uint8_t *code, const void *target)
{
	__builtin_memcpy(code, "\x48\xb8........\xff\xe0", FAR_JUMP_BYTES);
	__builtin_memcpy(code + 2, &target, sizeof target);
}
