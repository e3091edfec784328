/* Calls a function with every register taken from `before`, rsp included, and stores them all in `after`.
 * Each holds 16 general registers, 8 masks, and at byte 192, 32 vectors. */

.macro transfer state, store
	.set at, 0
	.irp r, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	move \store, mov, %\r, \state, 8
	.endr
	.irp i, 0, 1, 2, 3, 4, 5, 6, 7
	move \store, kmovq, %k\i, \state, 8
	.endr
	.irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	move \store, vmovdqu64, %zmm\i, \state, 64
	.endr
.endm

.macro move store, mnemonic, register, state, size
	.if \store
	\mnemonic \register, \state + at(%rip)
	.else
	\mnemonic \state + at(%rip), \register
	.endif
	.set at, at + \size
.endm

	.text
probe:
	mov %rdi, function(%rip)
	mov %rsp, stack(%rip)
	transfer before, 0
	call *function(%rip)
	transfer after, 1
	mov stack(%rip), %rsp
	ret

	.bss
function: .zero 8
stack: .zero 8
before: .zero 2240
after: .zero 2240

	.section .note.GNU-stack, "", @progbits
