/*
 * The simulated programs' code, which is read and never run. Every library has its functions at the
 * same offsets, so a name from the wrong one is never hidden by a failed walk.
 */
#define JOIN(prefix, number, name) prefix##number##_##name
#define NAMED(number, name) JOIN(lib, number, name)

	.macro function name, is_root=0
	.balign 64
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
	.if \is_root
	.cfi_undefined %rip
	.endif
	push %rbp
	.cfi_def_cfa_offset 16
	call *%rax
	pop %rbp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size \name, . - \name
	.endm

	.text
	.balign 4096
	function NAMED(NUMBER, f0), 1
	function NAMED(NUMBER, f1)
	function NAMED(NUMBER, f2)
	function NAMED(NUMBER, f3)
	.section .note.GNU-stack, "", @progbits
