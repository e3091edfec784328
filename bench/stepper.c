/* stepper ENTRY PROGRAM ARGUMENT...
 *
 * Traces a job that needs an operating system, and so cannot run on Bochs. Starts PROGRAM, waits until
 * it stops itself, and writes the 64-bit address of each instruction in its next call of ENTRY. Only the
 * main thread is stepped. The others stay stopped, so Go's runtime never sees a slow call to preempt.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int ok)
{
    if (!ok) {
        perror("error: single-stepping");
        exit(1);
    }
}

/* Resumes the child, and returns the signal that stops it next. */
static int resume(pid_t child, int request, long signal)
{
    int status;
    check(ptrace(request, child, NULL, (void *)signal) == 0);
    check(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
    return WSTOPSIG(status);
}

static struct user_regs_struct step(pid_t child)
{
    struct user_regs_struct registers;
    while (resume(child, PTRACE_SINGLESTEP, 0) != SIGTRAP) {}
    check(ptrace(PTRACE_GETREGS, child, NULL, &registers) == 0);
    return registers;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    uint64_t entry = strtoull(argv[1], NULL, 0);
    pid_t child = fork();
    check(child >= 0);
    if (child == 0) {
        check(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
        check(execv(argv[2], argv + 2) == 0);
    }
    int status, signal = 0;
    check(waitpid(child, &status, 0) == child);
    if (!WIFSTOPPED(status))
        return 1;
    check(ptrace(PTRACE_SETOPTIONS, child, NULL, (void *)PTRACE_O_EXITKILL) == 0);
    while (signal != SIGSTOP)
        signal = resume(child, PTRACE_CONT, signal);
    resume(child, PTRACE_CONT, SIGSTOP); /* Delivering it stops every thread. */

    struct user_regs_struct now = step(child);
    while (now.rip != entry)
        now = step(child);
    uint64_t back = ptrace(PTRACE_PEEKDATA, child, (void *)now.rsp, NULL);
    for (; now.rip != back; now = step(child))
        check(fwrite(&now.rip, sizeof now.rip, 1, stdout) == 1);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return 0;
}
