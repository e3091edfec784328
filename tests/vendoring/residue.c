/* Prints how many words of stack, left by a call, depend on its secret input. */
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "small.h"

static uint64_t stack[1 << 14], first[1 << 14];
static uint8_t secret[12], result[12];

static void call(void) { lg_small_deep(result, secret); }

int main(void)
{
	static ucontext_t home, away, start;
	static int pass, differences;
	getcontext(&start);
	for (pass = 0; pass < 2; pass++) {
		memset(stack, 0xa5, sizeof stack);
		memset(secret + 1, 0x35 + pass, sizeof secret - 1);
		away = start;
		away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
		away.uc_link = &home;
		makecontext(&away, call, 0);
		swapcontext(&home, &away);
		if (pass == 0) memcpy(first, stack, sizeof stack);
	}
	for (size_t i = 0; i < sizeof stack / 8; i++) differences += first[i] != stack[i];
	printf("%d\n", differences);
	return 0;
}
