/* dead_end(callback): calls it, or with none counts down. Its unwind rule leads nowhere. */
	.text
	.globl dead_end
	.type dead_end, @function
dead_end:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	xor %ebp, %ebp
	.cfi_def_cfa_register %rbp
	mov $500000, %ecx
	test %rdi, %rdi
	jz 1f
	call *%rdi
	mov $1, %ecx
1:	dec %ecx
	jnz 1b
	pop %rbp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size dead_end, . - dead_end
	.section .note.GNU-stack, "", @progbits
