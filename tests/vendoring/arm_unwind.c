/* The assembly has a trap before each instruction. From each, this unwinds to the caller and its saved registers. */
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "small.h"

#define JOIN(name, target) lg_small_##name##_##target
#define NAMED(name, target) JOIN(name, target)

static long steps, lost;
static uint64_t buffer[1024];

/* Calls f with ten pointers and a count, each saved register holding its DWARF number. It restores none. */
void seeded(void *b, void *f);
extern const char returned[];
__asm__(".globl returned\n seeded: .cfi_startproc\n .cfi_undefined x30\n"
	"stp x29, x30, [sp, #-16]!\n mov x9, #5\n stp x9, x9, [sp, #-16]!\n stp x0, x0, [sp, #-16]!\n mov x16, x1\n"
	".irp i, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29\n mov x\\i, #\\i\n .endr\n"
	".irp i, 8, 9, 10, 11, 12, 13, 14, 15\n mov x9, #64 + \\i\n fmov d\\i, x9\n .endr\n"
	".irp i, 1, 2, 3, 4, 5, 6, 7\n add x\\i, x0, #512 * \\i\n .endr\n"
	"blr x16\n"
	"returned: add sp, sp, #32\n ldp x29, x30, [sp], #16\n ret\n .cfi_endproc\n");

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *found)
{
	int right = 1;
	if (_Unwind_GetIP(context) != (uintptr_t)returned) return _URC_NO_REASON;
	for (int i = 19; i < 80; i = i == 29 ? 72 : i + 1) right &= _Unwind_GetGR(context, i) == i;
	*(int *)found = right;
	return _URC_NORMAL_STOP;
}

static void step(int signal, siginfo_t *info, void *context)
{
	static uint8_t seen[1 << 16];
	unsigned long long *pc = &((ucontext_t *)context)->uc_mcontext.pc;
	int found = 0;
	if (!seen[*pc / 8 % sizeof seen]) {
		seen[*pc / 8 % sizeof seen] = 1;
		_Unwind_Backtrace(visit, &found);
		steps++;
		lost += !found;
	}
	*pc += 4;
}

int main(void)
{
	sigaction(SIGILL, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
	seeded(buffer, NAMED(many_array, TARGET));
	seeded(buffer, NAMED(fp_mul_mont, TARGET));
	seeded(buffer, NAMED(deep, TARGET));
	printf("%ld %ld\n", steps, lost);
	fflush(stdout);
	_exit(0);
}
