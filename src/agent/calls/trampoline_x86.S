/* Every register is kept, since a compiler may rely on those that it knows a function to leave alone. The
 * agent's C code touches no vector register. See struct entry_state and struct return_state. */
#include "agent/calls/stubs_x86.h"

.macro save registers:vararg
	.irp register, \registers
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro restore registers:vararg
	.irp register, \registers
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

.macro with_registers function
	save r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi
	mov %rsp, %rdi
	save rbp
	.cfi_rel_offset rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	and $-16, %rsp
	call \function
	mov %rbp, %rsp
	.cfi_def_cfa_register rsp
	restore rbp
	.cfi_restore rbp
	restore rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
.endm

	.text
	.globl entry_trampoline, return_trampoline, stubs
	.hidden entry_trampoline, return_trampoline, stubs

entry_trampoline:
	.cfi_startproc
	.cfi_def_cfa_offset 16
	sub $24, %rsp
	.cfi_adjust_cfa_offset 24
	with_registers on_entry
	pop %rsp
	.cfi_undefined rip
	jmp *-8(%rsp)
	.cfi_endproc

return_trampoline:
	.cfi_startproc
	with_registers on_return
	ret
	.cfi_endproc

/* A stub has no frame, but unwinders tell frames apart by their addresses, so it claims 8 bytes and gives
 * its caller's stack pointer separately. Its return address is read from the stub itself. */
	.section .bss.stubs, "aw", @nobits
	.balign 4096
stubs:
	.cfi_startproc simple
	.cfi_def_cfa rsp, 8
	.cfi_val_offset rsp, -8
	/* expression rip: breg16 0; const1s -STUB_BYTES; and; plus_uconst 16 */
	.cfi_escape 0x10, 16, 7, 0x80, 0, 0x09, 256 - STUB_BYTES, 0x1a, 0x23, 16
	.skip STUBS_MAX * STUB_BYTES
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
