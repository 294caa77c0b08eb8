/* x86-64 frames that compilers seldom make. main calls each of them with `spin` as its argument. */
	.text

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

/* The CFA is in rbx, which the callee saves and overwrites. */
function by_register
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register rbx
	sub $200, %rsp
	and $-64, %rsp
	call clobbers_register
	mov %rbx, %rsp
	.cfi_def_cfa_register rsp
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size by_register, . - by_register

function clobbers_register
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	xor %ebx, %ebx
	call *%rdi
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size clobbers_register, . - clobbers_register

/* The old stack pointer is kept in the frame, as in OpenSSL. */
function by_expression
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register rax
	sub $100, %rsp
	and $-64, %rsp
	mov %rax, 16(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8 /* cfa = [rsp + 16] + 8 */
	call *%rdi
	mov 16(%rsp), %rsp
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
	.size by_expression, . - by_expression

/* The return address is in a register, as in vfork. */
function return_in_register
	.cfi_startproc
	pop %rax
	.cfi_def_cfa_offset 0
	.cfi_register rip, rax
	push %r12
	.cfi_def_cfa_offset 8
	.cfi_offset r12, -8
	mov %rax, %r12
	.cfi_register rip, r12
	push %rax
	.cfi_def_cfa_offset 16
	call *%rdi
	mov %r12, %rax
	pop %r12
	pop %r12
	jmp *%rax
	.cfi_endproc
	.size return_in_register, . - return_in_register

/* No CFI, and no way to follow its stack pointer, but a frame pointer. */
function gap_with_frame_pointer
	push %rbp
	mov %rsp, %rbp
	lea 1f(%rip), %rax
	sub $32, %rsp
	jmp *%rax
1:	call *%rdi
	lea 2f(%rip), %rax
	xchg %rbp, %rsp
	jmp *%rax
2:	pop %rbp
	ret
	.size gap_with_frame_pointer, . - gap_with_frame_pointer

/* Neither CFI nor a frame pointer, and the old stack pointer is disguised. */
function gap_with_nothing
	push %rbp
	mov %rsp, %rbp
	not %rbp
	and $-64, %rsp
	call *%rdi
	not %rbp
	mov %rbp, %rsp
	pop %rbp
	ret
	.size gap_with_nothing, . - gap_with_nothing

	.section .note.GNU-stack, "", @progbits
