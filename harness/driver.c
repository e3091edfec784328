/* Makes a batch of calls for harness/driver.py, which describes the two files.
 *
 *   driver                          prints `driver`, the architecture and the features that can be used
 *   driver CALLS OUTCOMES SECONDS   makes the calls; a crash or a hang ends the process by a signal
 */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { STACK_SIZE = 4 << 20, MAX_ARGUMENTS = 136, GUARD = 1 << 16, PAINT = 0xa5, CALLER_FRAME = 256 };

typedef void function(void);
extern function *const lanegen_functions[];

struct outcome { uint64_t value, stack, clobbered; };
struct region { unsigned char *data; size_t size, mapped; };

static void fail(const char *what) {
    perror(what);
    exit(2);
}

/* Whole pages between two guards. GUARD is a multiple of every usual page size. */
static struct region map_region(size_t size) {
    size_t mapped = (size + GUARD - 1) / GUARD * GUARD;
    unsigned char *base = mmap(NULL, mapped + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED || (mapped && mprotect(base + GUARD, mapped, PROT_READ | PROT_WRITE)))
        fail("mmap");
    return (struct region){base + GUARD, size, mapped};
}

#define EIGHT(F, i) F(i), F(i + 1), F(i + 2), F(i + 3), F(i + 4), F(i + 5), F(i + 6), F(i + 7)
#define THIRTY_TWO(F, i) EIGHT(F, i), EIGHT(F, i + 8), EIGHT(F, i + 16), EIGHT(F, i + 24)
#define ALL(F) THIRTY_TWO(F, 0), THIRTY_TWO(F, 32), THIRTY_TWO(F, 64), THIRTY_TWO(F, 96), EIGHT(F, 128)
#define TYPE(i) uintptr_t
#define VALUE(i) (uintptr_t)arguments[i]

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A sample is long against reading the clock, and short against the gap between interrupts. */
static uint64_t least_picoseconds(function *f, const uint64_t *arguments, size_t count, uint64_t samples) {
    uint64_t least = UINT64_MAX, end = nanoseconds() + 1000000 * samples;
    for (uint64_t calls = 1; samples && (least == UINT64_MAX || nanoseconds() < end);) {
        uint64_t start = nanoseconds();
        for (uint64_t i = 0; i < calls; i++)
            if (count <= 8) ((void (*)(EIGHT(TYPE, 0)))f)(EIGHT(VALUE, 0));
            else ((void (*)(ALL(TYPE)))f)(ALL(VALUE));
        uint64_t took = nanoseconds() - start;
        if (took < 30000) {
            calls *= 2;
            continue;
        }
        if (1000 * took / calls < least) least = 1000 * took / calls;
        samples--;
    }
    return least;
}

#if defined(__ELF__) && defined(__x86_64__)
#define ARCHITECTURE "arch/x86/driver.h"
#elif defined(__ELF__) && defined(__aarch64__)
#define ARCHITECTURE "arch/aarch64/driver.h"
#elif defined(__ELF__) && defined(__riscv) && __riscv_xlen == 64
#define ARCHITECTURE "arch/riscv/driver.h"
#endif

#ifdef ARCHITECTURE
#include ARCHITECTURE

void lanegen_trampoline(void);

static size_t painted(const unsigned char *start, size_t size) {
    static unsigned char paint[1024];
    size_t at = 0;
    if (!paint[0]) memset(paint, PAINT, sizeof paint);
    while (at + sizeof paint <= size && !memcmp(start + at, paint, sizeof paint)) at += sizeof paint;
    while (at < size && start[at] == PAINT) at++;
    return at;
}

static struct outcome call(function *f, const uint64_t *arguments, size_t count, size_t watch, size_t skew) {
    static struct region stack;
    const uint64_t seed = 0x9e3779b97f4a7c15;
    if (!stack.data) stack = map_region(STACK_SIZE);
    size_t spilled = count > IN_REGISTERS ? 8 * (count - IN_REGISTERS) : 0;
    unsigned char *sp = stack.data + STACK_SIZE - CALLER_FRAME - 8 * MAX_ARGUMENTS - skew;
    if (watch > (size_t)(sp - stack.data)) watch = (size_t)(sp - stack.data);
    memset(sp - watch, PAINT, watch + spilled + CALLER_FRAME);
    memcpy(sp, arguments + IN_REGISTERS, spilled);
    memcpy(lanegen_frame.arguments, arguments, sizeof lanegen_frame.arguments);
    for (int i = 0; i < SEEDED; i++) lanegen_frame.saved[i] = seed + (uint64_t)i;
    lanegen_frame.function = (uintptr_t)f;
    lanegen_frame.sp = (uintptr_t)sp;

    lanegen_trampoline();

    struct outcome outcome = {lanegen_frame.value, watch - painted(sp - watch, watch), 0};
    for (int i = 0; i < SEEDED; i++) outcome.clobbered |= (lanegen_frame.saved[i] != seed + (uint64_t)i) << i;
    outcome.clobbered |= (lanegen_frame.sp != (uintptr_t)sp) << SEEDED;
    outcome.clobbered |= other_state_lost() << (SEEDED + 1);
    outcome.clobbered |= (painted(sp + spilled, CALLER_FRAME) != CALLER_FRAME) << (SEEDED + 2);
    return outcome;
}

#else
/* Elsewhere only compiled C runs, and the compiler answers for its registers and its stack. */

static void print_features(void) {}

static struct outcome call(function *f, const uint64_t *arguments, size_t count, size_t watch, size_t skew) {
    (void)count, (void)watch, (void)skew;
    return (struct outcome){((uintptr_t(*)(ALL(TYPE)))f)(ALL(VALUE)), 0, 0};
}
#endif

static void take(FILE *from, void *to, size_t size) {
    if (fread(to, 1, size, from) != size) fail("reading the calls");
}

int main(int argc, char **argv) {
    if (argc != 4) {
        puts("driver");
        print_features();
        return 0;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    FILE *calls = fopen(argv[1], "rb"), *outcomes = fopen(argv[2], "ab");
    if (!calls || !outcomes) fail("fopen");
    static struct region regions[MAX_ARGUMENTS];
    struct { uint64_t function, buffers, arguments, watch, skew, samples; } head;
    while (fread(&head, sizeof head, 1, calls) == 1) {
        unsigned char *buffers[MAX_ARGUMENTS];
        uint64_t arguments[MAX_ARGUMENTS] = {0}, pair[2];
        for (size_t i = 0; i < head.buffers; i++) {
            take(calls, pair, sizeof pair);
            if (!regions[i].data || regions[i].mapped < pair[0]) regions[i] = map_region(pair[0]);
            regions[i].size = pair[0];
            buffers[i] = regions[i].data + (pair[1] ? regions[i].mapped - pair[0] : 0);
            take(calls, buffers[i], pair[0]);
        }
        for (size_t i = 0; i < head.arguments; i++) {
            take(calls, pair, sizeof pair);
            arguments[i] = (pair[0] ? (uintptr_t)buffers[pair[0] - 1] : 0) + pair[1];
        }
        alarm((unsigned)atoi(argv[3]));
        function *f = lanegen_functions[head.function];
        struct outcome outcome = {0, 0, 0};
        if (head.samples) outcome.value = least_picoseconds(f, arguments, head.arguments, head.samples);
        else outcome = call(f, arguments, head.arguments, head.watch, head.skew);
        fwrite(&outcome, sizeof outcome, 1, outcomes);
        for (size_t i = 0; i < head.buffers; i++) fwrite(buffers[i], 1, regions[i].size, outcomes);
        /* After a crash, the length of the file tells which call it was. */
        if (fflush(outcomes)) fail("writing the outcomes");
    }
    return 0;
}
