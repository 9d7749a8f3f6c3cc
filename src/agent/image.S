/* Carries the file FILE as `const struct bytes NAME`. */
	.section .rodata
1:	.incbin FILE
2:
	.section .data.rel.ro, "aw"
	.balign 8
	.globl NAME
NAME:	.quad 1b, 2b - 1b
	.section .note.GNU-stack, "", @progbits
