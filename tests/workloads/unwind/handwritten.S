/* x86-64 code whose CFI reads the red zone or is wrong, and the roots of hand-made fibers. */
	.text

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro spin
	mov $500000, %ecx
1:	dec %ecx
	jnz 1b
.endm

/* Realigns the stack, and keeps the old stack pointer below the new one. */
function sp_in_red_zone
	.cfi_startproc
	mov %rsp, %rdx
	.cfi_def_cfa_register rdx
	sub $512, %rsp
	and $-128, %rsp
	mov %rdx, -8(%rsp)
	/* DW_CFA_def_cfa_expression: DW_OP_breg7 -8; DW_OP_deref; DW_OP_plus_uconst 8 */
	.cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
	xor %edx, %edx
	spin
	mov -8(%rsp), %rsp
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
	.size sp_in_red_zone, . - sp_in_red_zone

/* Saves the frame pointer, by which its caller's CFA is found, without making a frame. */
function fp_in_red_zone
	.cfi_startproc
	mov %rbp, -24(%rsp)
	.cfi_offset rbp, -32
	xor %ebp, %ebp
	spin
	mov -24(%rsp), %rbp
	.cfi_restore rbp
	ret
	.cfi_endproc
	.size fp_in_red_zone, . - fp_in_red_zone

/*
 * One FDE gives the frame of `interpreter` for its helpers too. From `leaf_helper` it leads to the
 * slot that holds `decoy`, and from `calling_helper` to one that holds 1.
 */
function interpreter /* (callee, decoy) */
	.cfi_startproc
	.cfi_def_cfa_offset 48
	sub $40, %rsp
	movq $1, 24(%rsp)
	mov %rsi, 32(%rsp)
	call leaf_helper
	call calling_helper
	add $40, %rsp
	ret
	.size interpreter, . - interpreter
function leaf_helper
	spin
	ret
	.size leaf_helper, . - leaf_helper
function calling_helper
	push %rbx
	call *%rdi
	pop %rbx
	ret
	.size calling_helper, . - calling_helper
	.cfi_endproc

/* Runs `body` on `stack` with that return address, or with none if it is -1. It never returns. */
function start_fiber /* (stack, body, return_address) */
	mov %rdi, %rsp
	xor %ebp, %ebp
	cmp $-1, %rdx
	je calling_trampoline
	push %rdx
	jmp *%rsi
	.size start_fiber, . - start_fiber

function calling_trampoline
	call *%rsi
	ud2
	.size calling_trampoline, . - calling_trampoline

/* The function before it has CFI, and ends where it starts. */
function neighbour
	.cfi_startproc
	ret
	.cfi_endproc
	.size neighbour, . - neighbour
function exiting_trampoline
	xor %edi, %edi
	call _exit@PLT
	hlt
	.size exiting_trampoline, . - exiting_trampoline

	.section .note.GNU-stack, "", @progbits
