/* Runs the assembly on a stack that grows as on Windows: only by a touch of the page just below it. */
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "small.h"

enum { PAGE = 4096, SIZE = 64 * PAGE, SKIPPED = 3 };
static char *lowest;
static uint8_t in[9 * 12], out[9 * 12];

static void grow(int signal, siginfo_t *info, void *context)
{
	char *at = info->si_addr;
	if (at < lowest - PAGE || at >= lowest) _exit(SKIPPED);
	mprotect(lowest -= PAGE, PAGE, PROT_READ | PROT_WRITE);
}

#ifndef CALL
#define CALL lg_small_deep_batch(out, in, 9)
#endif
static void call(void) { CALL; }

int main(void)
{
	static char spare[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, 0);
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = grow, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
	for (int offset = 0; offset < PAGE; offset += 16) {
		ucontext_t home, away;
		char *stack = mmap(0, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		lowest = stack + SIZE - 2 * PAGE;
		mprotect(lowest, 2 * PAGE, PROT_READ | PROT_WRITE);
		getcontext(&away);
		away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE - offset};
		away.uc_link = &home;
		makecontext(&away, call, 0);
		swapcontext(&home, &away);
		if (lowest > stack + SIZE - 3 * PAGE) return 4; /* The frame is too small to show anything. */
	}
	return 0;
}
