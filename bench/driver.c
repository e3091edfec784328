/* Runs a row's jobs on the real CPU.
 *
 *   answer INDEX   write that job's answer
 *   time SECONDS   print the ticks in a core cycle, then the least ticks for a call of each job
 *   stop INDEX     warm that job up, stop for bench/stepper.c, and call it once
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "job.h"

enum {
    MAX_JOBS = 4, /* Two sides, and the overhead of each. */
    MIN_SAMPLES = 25,
    /* Long against reading the clock, and short against the gap between interrupts. */
    SAMPLE_TICKS = 100000,
    ADDS = 200,
};

static uint64_t ticks(void)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* A cycle an addition. The addend is a register because recent Intel cores fold immediates away. */
static void dependent_adds(size_t calls)
{
    uint64_t sum = 1;
    while (calls--)
        __asm__ volatile(".rept %c1; add %0, %0; .endr" : "+r"(sum) : "i"(ADDS));
}

static uint64_t sample(void (*run)(size_t), size_t calls)
{
    run(1); /* The other side has just had the caches and the predictors. */
    uint64_t start = ticks();
    run(calls);
    return ticks() - start;
}

static size_t calls_in_sample(void (*run)(size_t))
{
    size_t calls = 1;
    /* Twice, so that one interrupt cannot end the search early. */
    while (sample(run, calls) < SAMPLE_TICKS || sample(run, calls) < SAMPLE_TICKS)
        calls *= 2;
    return calls;
}

static void time_all(double budget)
{
    struct {
        void (*run)(size_t);
        size_t calls;
        uint64_t least;
    } timed[1 + MAX_JOBS] = {{dependent_adds, 0, 0}};
    size_t count = 1;
    for (const struct job *const *job = jobs; *job; job++) {
        (*job)->setup();
        timed[count++].run = (*job)->run;
    }
    for (size_t k = 0; k < count; k++) {
        timed[k].calls = calls_in_sample(timed[k].run);
        timed[k].least = UINT64_MAX;
    }
    double end = seconds() + budget;
    for (size_t samples = 0; samples < MIN_SAMPLES || seconds() < end; samples++)
        for (size_t k = 0; k < count; k++) {
            uint64_t took = sample(timed[k].run, timed[k].calls);
            if (took < timed[k].least)
                timed[k].least = took;
        }
    for (size_t k = 0; k < count; k++)
        printf("%.6f\n", (double)timed[k].least / timed[k].calls / (k == 0 ? ADDS : 1));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "time") == 0) {
        time_all(atof(argv[2]));
        return 0;
    }
    const struct job *job = jobs[atoi(argv[2])];
    job->setup();
    job->run(job->rounds);
    if (strcmp(argv[1], "stop") == 0) {
        raise(SIGSTOP);
        job->run(1);
        return 0;
    }
    job->finish();
    return fwrite(job->answer, 1, job->answer_size, stdout) != job->answer_size;
}
