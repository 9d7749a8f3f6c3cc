/* What the client runs in place of the C library's string functions, which read past the ends of their data.
 * These touch exactly the bytes that matter, and are checked as any other code. They leave the stack alone.
 *
 * A nop marks an overlap, of R8 bytes at RDI with R9 at RSI; RDX is the call's third argument. */

	.intel_syntax noprefix

/* The first name is the one that reports show. */
.macro function names:vararg
	.irp name, \names
	.pushsection .rodata.str, "a"
8:	.asciz "\name"
	.popsection
	.pushsection .data.rel.ro, "aw"
	.quad 8b, 9f - string_code
	.popsection
	.endr
9:
.endm

.macro overlap_test
	lea r10, [rdi + r8]
	cmp rsi, r10
	jae 7f
	lea r10, [rsi + r9]
	cmp rdi, r10
	jae 7f
	nop
7:
.endm

.macro fetch into, address, width
	.if \width == 1
	movzx \into, byte ptr \address
	.else
	mov \into, dword ptr \address
	.endif
.endm

.macro wanted width
	.if \width == 1
	movzx esi, sil
	.endif
.endm

.macro length width, bounded
	xor eax, eax
1:	.if \bounded
	cmp rax, rsi
	je 2f
	.endif
	fetch edx, [rdi + rax * \width], \width
	test edx, edx
	jz 2f
	add rax, 1
	jmp 1b
2:	ret
.endm

.macro find width, at_end
	wanted \width
	lea rax, [rdi - \width]
1:	add rax, \width
	fetch edx, [rax], \width
	cmp edx, esi
	je 2f
	test edx, edx
	jnz 1b
	.if !\at_end
	xor eax, eax
	.endif
2:	ret
.endm

.macro find_last width
	wanted \width
	xor eax, eax
1:	fetch edx, [rdi], \width
	cmp edx, esi
	jne 2f
	mov rax, rdi
2:	add rdi, \width
	test edx, edx
	jnz 1b
	ret
.endm

.macro find_within width, step
	wanted \width
	mov rax, rdi
1:	sub rdx, 1
	jc 2f
	fetch r8d, [rax], \width
	cmp r8d, esi
	je 3f
	add rax, \step
	jmp 1b
2:	xor eax, eax
3:	ret
.endm

/* With `folded`, R9 is the table of lower case. */
.macro compare width, bounded, text, folded=0
1:	.if \bounded
	sub rdx, 1
	jc 2f
	.endif
	fetch eax, [rdi], \width
	fetch r8d, [rsi], \width
	.if \folded
	mov eax, [r9 + rax * 4]
	mov r8d, [r9 + r8 * 4]
	.endif
	cmp eax, r8d
	jne 3f
	add rdi, \width
	add rsi, \width
	.if \text
	test eax, eax
	jnz 1b
	.else
	jmp 1b
	.endif
2:	xor eax, eax
	ret
3:	.if \width == 1
	sub eax, r8d
	.else
	setg al
	movzx eax, al
	lea eax, [rax + rax - 1]
	.endif
	ret
.endm

/* To R11. Leaves in R9 how many bytes it has read, and R11 at the text's end. */
.macro copy_text width, bounded
	xor r9d, r9d
1:	.if \bounded
	cmp r9, rdx
	je 2f
	.endif
	fetch ecx, [rsi + r9], \width
	add r9, \width
	.if \width == 1
	mov [r11], cl
	.else
	mov [r11], ecx
	.endif
	test ecx, ecx
	jz 2f
	add r11, \width
	jmp 1b
2:
.endm

.macro copy width, bounded, result
	mov r11, rdi
	copy_text \width, \bounded
	mov rax, \result
	.if \bounded
	mov r8, rdx
	overlap_test
	lea rcx, [rdi + r9]
	add rdx, rdi
3:	cmp rcx, rdx
	je 4f
	mov byte ptr [rcx], 0
	add rcx, 1
	jmp 3b
	.else
	mov r8, r9
	overlap_test
	.endif
4:	ret
.endm

.macro append bounded
	lea r11, [rdi - 1]
3:	add r11, 1
	cmp byte ptr [r11], 0
	jne 3b
	copy_text 1, \bounded
	.if \bounded
	mov byte ptr [r11], 0
	.endif
	lea r8, [r11 + 1]
	sub r8, rdi
	overlap_test
	mov rax, rdi
	ret
.endm

/* Leaves in RAX how many bytes at RDI are in the set at RSI, or are not. */
.macro span members
	mov rax, -1
1:	add rax, 1
	movzx edx, byte ptr [rdi + rax]
	test edx, edx
	jz 4f
	mov r8, rsi
2:	movzx r9d, byte ptr [r8]
	add r8, 1
	cmp r9d, edx
	.if \members
	je 1b
	.else
	je 4f
	.endif
	test r9d, r9d
	jnz 2b
	.if !\members
	jmp 1b
	.endif
4:
.endm

.macro own_locale
	push rdi
	push rsi
	push rdx
	call [rip + lower_case_finder]
	pop rdx
	pop rsi
	pop rdi
	mov r9, [rax]
.endm

.macro move_bytes sign, at_word, at_byte
1:	cmp rdx, 8
	jb 2f
	mov r8, [rsi + \at_word]
	mov [rdi + \at_word], r8
	add rsi, 8 * \sign
	add rdi, 8 * \sign
	sub rdx, 8
	jmp 1b
2:	sub rdx, 1
	jc 3f
	movzx r8d, byte ptr [rsi + \at_byte]
	mov [rdi + \at_byte], r8b
	add rsi, \sign
	add rdi, \sign
	jmp 2b
3:	ret
.endm

/* Longer runs are checked all at once. */
.set BULK, 64
/* In a locale_t. */
.set LOWER_CASE_TABLE, 0x70

.macro move overlap_is_wrong
	.if \overlap_is_wrong
	/* Compilers copy a struct onto itself. */
	cmp rdi, rsi
	je 6f
	mov r8, rdx
	mov r9, rdx
	overlap_test
	.endif
6:	mov r8, rdi
	sub r8, rsi
	cmp r8, rdx
	jb 5f
	cmp rdx, BULK
	ja 4f
	move_bytes 1, 0, 0
4:	mov rcx, rdx
	rep movsb
	ret
5:	add rsi, rdx
	add rdi, rdx
	move_bytes -1, -8, -1
.endm

	.section .data.rel.ro, "aw"
	.balign 8
	.globl string_image, string_functions
string_image:
	.quad string_code, string_code_end - string_code
string_functions:

	.section .rodata
	.balign 16
string_code:
/* The address of __ctype_tolower_loc goes here. */
lower_case_finder:
	.quad 0

function strlen;	length 1, 0
function strnlen;	length 1, 1
function wcslen;	length 4, 0
function wcsnlen;	length 4, 1
function strchr, index;	find 1, 0
function strchrnul;	find 1, 1
function wcschr;	find 4, 0
function strrchr, rindex; find_last 1
function wcsrchr;	find_last 4
function memchr;	find_within 1, 1
function wmemchr;	find_within 4, 4
function rawmemchr;	mov rdx, -1; find_within 1, 1
function memrchr;	lea rdi, [rdi + rdx - 1]; find_within 1, -1
function strcmp;	compare 1, 0, 1
function strncmp;	compare 1, 1, 1
function wcscmp;	compare 4, 0, 1
function wcsncmp;	compare 4, 1, 1
function wmemcmp;	compare 4, 1, 0
function strcasecmp;	own_locale; compare 1, 0, 1, 1
function strncasecmp;	own_locale; compare 1, 1, 1, 1
function strcasecmp_l;	mov r9, [rdx + LOWER_CASE_TABLE]; compare 1, 0, 1, 1
function strncasecmp_l;	mov r9, [rcx + LOWER_CASE_TABLE]; compare 1, 1, 1, 1
function strcpy;	copy 1, 0, rdi
function stpcpy;	copy 1, 0, r11
function wcscpy;	copy 4, 0, rdi
function strncpy;	copy 1, 1, rdi
function stpncpy;	copy 1, 1, r11
function strcat;	append 0
function strncat;	append 1
function strspn;	span 1; ret
function strcspn;	span 0; ret
function memcpy;	mov rax, rdi; move 1
function mempcpy;	lea rax, [rdi + rdx]; move 1
function memmove;	mov rax, rdi; move 0

function strpbrk
	span 0
	add rax, rdi
	test edx, edx
	jnz 1f
	xor eax, eax
1:	ret

function memcmp, bcmp, __memcmpeq
	mov eax, edi
	or eax, esi
	test al, 7
	jnz 5f
4:	cmp rdx, 8
	jb 5f
	mov rax, [rdi]
	cmp rax, [rsi]
	jne 5f
	add rdi, 8
	add rsi, 8
	sub rdx, 8
	jmp 4b
5:	compare 1, 1, 0

function strstr
	mov rax, rdi
1:	xor edx, edx
2:	movzx r8d, byte ptr [rsi + rdx]
	test r8d, r8d
	jz 3f
	movzx r9d, byte ptr [rax + rdx]
	add rdx, 1
	cmp r8d, r9d
	je 2b
	add rax, 1
	test r9d, r9d
	jnz 1b
	xor eax, eax
3:	ret

function memset
	mov r9, rdi
	movzx eax, sil
	cmp rdx, BULK
	ja 4f
	movabs r8, 0x0101010101010101
	imul rax, r8
1:	cmp rdx, 8
	jb 2f
	mov [rdi], rax
	add rdi, 8
	sub rdx, 8
	jmp 1b
2:	sub rdx, 1
	jc 3f
	mov [rdi], al
	add rdi, 1
	jmp 2b
4:	mov rcx, rdx
	rep stosb
3:	mov rax, r9
	ret
string_code_end:

	.section .data.rel.ro, "aw"
	.quad 0, 0

	.section .note.GNU-stack, "", @progbits
