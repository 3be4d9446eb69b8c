	.section .start, "ax"
	.globl _start
_start:
	la	sp, _stack_top
	la	a0, _bss_start
	li	a1, 0
	la	a2, _bss_end
	sub	a2, a2, a0
	call	memset
	j	main
