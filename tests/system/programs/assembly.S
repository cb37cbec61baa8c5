/* Functions that no compiler would write. Each takes a function, and most of them call it. */
#include "function.inc"

	.text

.macro save register
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
.endm

/* As gcc does, it leaves the rule pointing at the slot that is now below the stack pointer. */
.macro restore register
	pop %\register
	.cfi_adjust_cfa_offset -8
.endm

.macro count_down
	mov $200000, %ecx
1:	dec %ecx
	jnz 1b
.endm

/* Calls nothing: all of it is prologue and epilogue, with every saved register spoilt. */
function edges
	.cfi_startproc
.irp register, rbp, rbx, r12, r13, r14, r15
	save \register
	xor %\register, %\register
	pause
.endr
.irp register, r15, r14, r13, r12, rbx, rbp
	restore \register
	pause
.endr
	ret
	.cfi_endproc
end edges

.macro frame_on register, callee
function frame_on_\register
	.cfi_startproc
	save \register
	mov %rsp, %\register
	.cfi_def_cfa_register \register
	sub $320, %rsp
	call \callee
	mov %\register, %rsp
	.cfi_def_cfa_register rsp
	restore \register
	ret
	.cfi_endproc
end frame_on_\register
.endm

frame_on rbp, frame_on_rbx
frame_on rbx, frame_on_r12
frame_on r12, frame_on_r13
frame_on r13, frame_on_r14
frame_on r14, frame_on_r15
frame_on r15, *%rdi

/* The CFA is *(rsp + 24) + 8, as in cryptographic code that aligns its stack. */
function frame_by_expression
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register rax
	sub $200, %rsp
	and $-64, %rsp
	mov %rax, 24(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 8
	call *%rdi
	mov 24(%rsp), %rsp
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
end frame_by_expression

function return_in_register
	.cfi_startproc
	pop %rdx
	.cfi_def_cfa_offset 0
	.cfi_register rip, rdx
	movq $0, -8(%rsp)
	count_down
	push %rdx
	.cfi_def_cfa_offset 8
	.cfi_offset rip, -8
	ret
	.cfi_endproc
end return_in_register

/* The rest have no unwind table. */

function bare_leaf
	count_down
	ret
end bare_leaf

function bare_with_frame_pointer
	push %rbp
	mov %rsp, %rbp
	sub $48, %rsp
	call *%rdi
	leave
	ret
end bare_with_frame_pointer

/* Its stack's top and its frame pointer both lead to a code address that no call left there. */
function bare_with_decoy
	push %rbp
	push %rdi
	push %rdi
	mov %rsp, %rbp
	count_down
	add $16, %rsp
	pop %rbp
	ret
end bare_with_decoy

	.section .note.GNU-stack, "", @progbits
