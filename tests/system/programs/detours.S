/* Functions that move the stack pointer far, or whose tables lead nowhere. Each calls its first argument. */
#include "function.inc"

	.text

/* On the stack whose top is the second argument. */
function call_on_stack
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset rbx, 0
	mov %rsp, %rbx
	.cfi_def_cfa_register rbx
	mov %rsi, %rsp
	call *%rdi
	mov %rbx, %rsp
	.cfi_def_cfa_register rsp
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
end call_on_stack

/* No table, no frame pointer, and a frame whose size only the second argument tells. */
function sp_in_register
	push %rbp
	push %r13
	mov %rsp, %r13
	xor %ebp, %ebp
	sub %rsi, %rsp
	and $-1024, %rsp
	call *%rdi
	mov %r13, %rsp
	pop %r13
	pop %rbp
	ret
end sp_in_register

function sp_on_stack
	push %rbp
	mov %rsp, %rax
	xor %ebp, %ebp
	sub %rsi, %rsp
	and $-64, %rsp
	mov %rax, 24(%rsp)
	call *%rdi
	mov 24(%rsp), %rsp
	pop %rbp
	ret
end sp_on_stack

/* Its table says that it was called by itself, one word further up, without end. */
function climbs_for_ever
	.cfi_startproc
	push %rbx
	lea 1f(%rip), %rbx
	.cfi_register rip, rbx
	call *%rdi
1:	pop %rbx
	ret
	.cfi_endproc
end climbs_for_ever

/* Its table sends the walk back to its callee, by way of a frame that it makes up. */
function goes_round
	.cfi_startproc
	push %rbx
	call 1f
	.cfi_def_cfa_offset 8
	pop %rbx
	ret
	.cfi_endproc
	.cfi_startproc
1:	sub $8, %rsp
	lea 2f(%rip), %rax
	mov %rax, (%rsp)
	.cfi_def_cfa_offset 8
	call *%rdi
	add $8, %rsp
	ret
	.cfi_endproc
	.cfi_startproc
	.cfi_def_cfa_offset 0
	.cfi_offset rip, -16
	.cfi_val_offset rsp, -8
	nop
2:	nop
	.cfi_endproc
end goes_round

	.section .note.GNU-stack, "", @progbits
