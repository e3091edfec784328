/* Prints what the build supports, the self-test's verdict, and whether a fault deep in a kernel unwinds. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#include "small.h"

static void *volatile frame;
static uint64_t buffer[1024];

__attribute__((noinline)) static void faulting(void)
{
	register long kept __asm__("s3") = 0x5eed;
	__asm__ volatile("" : "+r"(kept));
	frame = __builtin_frame_address(0);
	lg_small_deep_rv64(NULL, (void *)buffer);
	__asm__ volatile("" : : "r"(kept));
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *found)
{
	if (_Unwind_GetRegionStart(context) != (uintptr_t)faulting) return _URC_NO_REASON;
	*(int *)found = _Unwind_GetGR(context, 19) == 0x5eed && _Unwind_GetGR(context, 8) == (uintptr_t)frame;
	return _URC_NORMAL_STOP;
}

static void caught(int signal)
{
	int found = 0;
	_Unwind_Backtrace(visit, &found);
	printf("unwound %d\n", found);
	exit(0);
}

int main(void)
{
	printf("rv64 %d, rv64-ise57 %d, avx2 %d, ", lg_small_supports("rv64"), lg_small_supports("rv64-ise57"), lg_small_supports("avx2"));
	printf("selftest %d, ", lg_small_selftest());
	signal(SIGSEGV, caught);
	faulting();
	return 1;
}
