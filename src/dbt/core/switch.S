/* The ways between the host, the client's code and the kernel. catch.c moves a thread that a signal finds
 * between a check of `attention` and the step that it guards to the matching abort. */
#include <sys/syscall.h>

#include "dbt/core/layout.h"

#define LABEL(name) .globl name; .hidden name; name:
#define REG(number) gs:[THREAD_REGS + 8 * number]

	.intel_syntax noprefix
	.text

.macro each_register operation
	.set number, 0
	.irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	\operation \name, number
	.set number, number + 1
	.endr
.endm

.macro load name, number
	mov \name, REG(\number)
.endm

.macro save name, number
	mov REG(\number), \name
.endm

.macro vectors operation
	mov rcx, gs:[THREAD_VECTORS]
	mov eax, [rip + processor]
	xor edx, edx
	test eax, eax
	jz 8f
	\operation [rcx]
	jmp 9f
8:	f\operation [rcx]
9:
.endm

.macro load_call
	mov rax, rdi
	mov rdi, [rsi]
	mov rdx, [rsi + 16]
	mov r10, [rsi + 24]
	mov r8, [rsi + 32]
	mov r9, [rsi + 40]
	mov rsi, [rsi + 8]
.endm

/* Returns when the cache jumps to switch_leave. */
LABEL(switch_enter)
	.irp name, rbx, rbp, r12, r13, r14, r15
	push \name
	.endr
	mov [rdi + THREAD_HOST_SP], rsp
	or rdx, [rdi + THREAD_FLAGS]
	push rdx
	vectors xrstor64
LABEL(switch_enter_check)
	test [rdi + THREAD_ATTENTION], esi
	jnz switch_enter_abort
	popfq
	each_register load
	jmp gs:[THREAD_CODE]

LABEL(switch_leave)
	each_register save
	mov rsp, gs:[THREAD_HOST_SP]
	pushfq
	pop qword ptr gs:[THREAD_FLAGS]
LABEL(switch_leave_vectors)
	vectors xsave64
LABEL(switch_enter_abort)
	mov rsp, gs:[THREAD_HOST_SP]
	cld
	test dword ptr gs:[THREAD_FLAGS], ALIGNMENT_FLAG
	jz 1f
	push 0
	popfq
1:	ldmxcsr [rip + usual_mxcsr]
	/* The host's SSE code is slow while the upper halves are in use. */
	test byte ptr [rip + processor], 4
	jz 1f
	vzeroupper
1:	.irp name, r15, r14, r13, r12, rbp, rbx
	pop \name
	.endr
	ret

.macro save_for_quick name, number
	.if number != 4 && number != 6
	save \name, \number
	.endif
.endm

.macro load_after_quick name, number
	.if number < 3 || (number > 5 && number < 12)
	load \name, \number
	.endif
.endm

/* Called by emit_quick's code, which has saved RSP and RSI. A thread that needs attention steps back. */
LABEL(switch_quick)
	each_register save_for_quick
	pushfq
	mov rdi, gs:[THREAD_SELF]
	mov rax, [rsp]
	mov [rdi + THREAD_FLAGS], rax
	and rax, 0x400
	jz 1f
	cld
1:	sub rsp, 8
	call [rsi]
	add rsp, 8
	test al, al
	jz switch_quick_check
	add qword ptr [rsp + 8], QUICK_RETURN_SIZE + 8
LABEL(switch_quick_check)
	cmp dword ptr gs:[THREAD_ATTENTION], 0
	je 2f
	or qword ptr [rsp], 0x100
2:	popfq
LABEL(switch_quick_flags_set)
	each_register load_after_quick
	ret
LABEL(switch_quick_end)

LABEL(switch_call)
	load_call
LABEL(switch_call_check)
	cmp dword ptr gs:[THREAD_ATTENTION], 0
	jne switch_call_abort
	syscall
LABEL(switch_call_made)
	ret
LABEL(switch_call_abort)
	mov rax, CALL_RESTART
	ret

LABEL(switch_plain_call)
	load_call
	syscall
	ret

LABEL(switch_clone)
	mov r10, rcx
	mov eax, SYS_clone
	syscall
	test rax, rax
	jz 1f
	ret
1:	mov rdi, r8
	xor ebp, ebp
	call thread_main

LABEL(switch_exit)
	mov eax, edi
	mov edi, esi
	mov dword ptr gs:[THREAD_GONE], 1
	syscall

LABEL(switch_copy)
	mov rcx, rdx
LABEL(switch_copy_move)
	rep movsb
	mov eax, 1
	ret
LABEL(switch_copy_abort)
	xor eax, eax
	ret

LABEL(switch_sigreturn)
	mov eax, SYS_rt_sigreturn
	syscall

	.section .rodata
usual_mxcsr:
	.long 0x1f80

	.section .note.GNU-stack, "", @progbits
