/* Hand-written x86-64 on which a careless probe would do harm, or give a wrong count. */
#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

	.text

/* The bytes of this function's table decode as returns, and lie within its symbol's extent. */
FUNCTION(with_table)
	lea 1f(%rip), %rax
	movzbl (%rax,%rdi), %eax
	ret
1:	.byte 0xc3, 0xc3, 0xc3, 0xc3
END(with_table)

/* The second byte of the move is a return too, for odd numbers. */
FUNCTION(overlapping)
	test $1, %dil
	mov %edi, %eax
	jnz 1f + 1
1:	mov $0xc3, %eax
	ret
END(overlapping)

/* Only its table leads to the cold part, which has a return of its own. */
FUNCTION(by_table)
	and $1, %edi
	lea 3f(%rip), %rdx
	movslq (%rdx,%rdi,4), %rax
	add %rdx, %rax
	jmp *%rax
1:	mov $1, %eax
	ret
END(by_table)

FUNCTION(by_table.cold)
	ud2
2:	mov $2, %eax
	ret
END(by_table.cold)

	.section .rodata
3:	.long 1b - 3b, 2b - 3b, 0
	.text

/* The same with the table among the code, where it reads as instructions. */
FUNCTION(by_own_table)
	lea 2f(%rip), %rdx
	movslq (%rdx), %rax
	add %rdx, %rax
	jmp *%rax
2:	.long 1f - 2b
	.fill 0xc3 - 4, 1, 0x90
1:	mov $1, %eax
	ret
END(by_own_table)

/* A tail call for odd numbers only. */
FUNCTION(sometimes)
	test $1, %dil
	jnz slow
	mov %edi, %eax
	ret
END(sometimes)

FUNCTION(slow)
	mov $2000, %edi
	jmp usleep@PLT
END(slow)

/* The kernel would take this opcode for a conditional jump. */
FUNCTION(vector_first)
	vzeroupper
	lea 1(%rdi), %rax
	ret
END(vector_first)

	.section .note.GNU-stack, "", @progbits
