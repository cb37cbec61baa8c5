/* dead_end(callback): calls it, or with none counts down. Its unwind rule leads nowhere. */
	.text
	.globl dead_end
	.type dead_end, @function
dead_end:
	.cfi_startproc
	/* From the first instruction to the last, the CFA is the expression 0. */
	.cfi_escape 0x0f, 1, 0x30
	push %rbp
	xor %ebp, %ebp
	mov $500000, %ecx
	test %rdi, %rdi
	jz 1f
	call *%rdi
	mov $1, %ecx
1:	dec %ecx
	jnz 1b
	pop %rbp
	ret
	.cfi_endproc
	.size dead_end, . - dead_end
	.section .note.GNU-stack, "", @progbits
