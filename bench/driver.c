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
    /* A call this long cannot escape being interrupted, and needs no warming. */
    LONG_TICKS = 10000000,
    MIN_LONG_SAMPLES = 2,
    ADDS = 200,
};

static uint64_t ticks(void)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* A cycle an addition. The addend is a register because recent Intel cores fold immediates away. */
static void dependent_adds(size_t calls)
{
    uint64_t sum = 1;
    while (calls--)
        __asm__ volatile(".rept %c1; add %0, %0; .endr" : "+r"(sum) : "i"(ADDS));
}

/* One call's processor time, in ticks. Asking for that time invites the scheduler in, so no such call
 * may come between the two clocks whose ratio converts it. */
static uint64_t long_sample(void (*run)(size_t))
{
    double running = seconds(CLOCK_PROCESS_CPUTIME_ID);
    double wall = seconds(CLOCK_MONOTONIC);
    uint64_t start = ticks();
    run(1);
    uint64_t took = ticks() - start;
    double ticks_in_second = took / (seconds(CLOCK_MONOTONIC) - wall);
    return ticks_in_second * (seconds(CLOCK_PROCESS_CPUTIME_ID) - running);
}

/* Once more if it is near, since a first call may be slow. */
static int is_long(void (*run)(size_t))
{
    uint64_t first = long_sample(run);
    return first > 100 * (uint64_t)LONG_TICKS || (first > LONG_TICKS && long_sample(run) > LONG_TICKS);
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
        int is_long;
    } timed[1 + MAX_JOBS] = {{dependent_adds, 0, 0, 0}};
    size_t count = 1, min_samples = MIN_SAMPLES;
    for (const struct job *const *job = jobs; *job; job++) {
        (*job)->setup();
        timed[count++].run = (*job)->run;
    }
    for (size_t k = 0; k < count; k++) {
        timed[k].is_long = is_long(timed[k].run);
        if (timed[k].is_long)
            min_samples = MIN_LONG_SAMPLES;
        timed[k].calls = timed[k].is_long ? 1 : calls_in_sample(timed[k].run);
        timed[k].least = UINT64_MAX;
    }
    double end = seconds(CLOCK_MONOTONIC) + budget;
    for (size_t samples = 0; samples < min_samples || seconds(CLOCK_MONOTONIC) < end; samples++)
        for (size_t k = 0; k < count; k++) {
            /* Beside long calls, the short ones still get their share of samples. */
            for (size_t turn = 0; turn < (timed[k].is_long ? 1 : MIN_SAMPLES / min_samples); turn++) {
                uint64_t took = timed[k].is_long ? long_sample(timed[k].run) : sample(timed[k].run, timed[k].calls);
                if (took < timed[k].least)
                    timed[k].least = took;
            }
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
