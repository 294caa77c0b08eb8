# The smallest program that has a table as Go 1.20 writes it: two functions, and an inlined call.
	.text
	.globl _start
_start:	.fill 64, 1, 0x90

	.section .gopclntab, "a"
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 1, _start, names - table, units - table, files - table, values - table, index - table
names:	.asciz "main.main"
work:	.asciz "main.work"
files:	.asciz "main.go"
values:	.byte 0
sizes:	.byte 2, 4, 48, 28, 0
zeros:	.byte 2, 32, 0
calls:	.byte 0, 8, 2, 24, 0
	.balign 8
units:	.long 0
index:	.long 0, first - index, 32, second - index, 64
first:	.long 0, 0, 0, 0, sizes - values, zeros - values, sizes - values, 0, 0, 1, 0x100
second:	.long 32, work - names, 0, 0, sizes - values, zeros - values, sizes - values, 3, 0, 9, 0x4000000
	.long 0, 0, calls - values, -1, -1, -1, 0
tree:	.long 0, work - names, 4, 1

	.section .go.buildinfo, "aw"
	.ascii "\377 Go buildinf:\010\002"
	.balign 32, 0
	.byte 8
	.ascii "go1.20.1"

	.data
	.balign 8
	.quad table, names
	.fill 18, 8, 0
	.quad _start, 0, _start
	.fill 14, 8, 0
	.quad types, 0, 0, tree

# The fields of the runtime's g and m, as their type descriptors list them.
	.macro field name, offset
	.quad 1f, 0, \offset
	.subsection 1
1:	.byte 0, 3f - 2f
2:	.ascii "\name"
3:
	.subsection 0
	.endm
	.section .rodata
	.balign 8
types:	field stack, 0
	field stackguard0, 16
	field m, 48
	field sched, 56
	field labels, 360
	field g0, 0
	field morebuf, 8
	field curg, 192
