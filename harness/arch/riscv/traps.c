/* Executes custom RV64 instructions, from their real encodings, on a core that lacks them.
 *
 * The first visit to one raises SIGILL, and the handler decodes and computes it. A signal is slow, so the
 * handler also replaces the instruction with a jump to a stub, which computes it from then on. Neither
 * touches the interrupted stack, whose use the driver measures.
 */
#define _DEFAULT_SOURCE
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

/* traps.py writes this from the spec. It returns 0 for a word that is none of the instructions. */
int lanegen_execute(uint32_t word, uint64_t a, uint64_t b, uint64_t c, uint64_t *result);

enum { RD = 7, RS1 = 15, RS2 = 20, RS3 = 27, TP = 4, T0 = 5, STUB_WORDS = 9, JUMP_REACH = 1 << 20 };

/* A stub has no free register, but tp reaches this. */
__thread struct { uint64_t a, b, c, link, result, sp; } lanegen_operands;
__attribute__((aligned(16))) unsigned char lanegen_stub_stack[2048];

extern uint32_t lanegen_stubs[], lanegen_stubs_end[];
void lanegen_enter(void);

void lanegen_compute(uint32_t word) {
    lanegen_execute(word, lanegen_operands.a, lanegen_operands.b, lanegen_operands.c, &lanegen_operands.result);
}

/* t0 points to the instruction's word in its stub, which goes on after it. */
__asm__(
    ".pushsection .text\n"
    ".option push\n"
    ".option norelax\n"
    ".macro lanegen_each op\n"
    "  .set at, 0\n"
    "  .irp r, ra, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7\n"
    "    \\op \\r, at(sp)\n"
    "    .set at, at + 8\n"
    "  .endr\n"
    ".endm\n"
    "lanegen_enter:\n"
    "  sd sp, %tprel_lo(lanegen_operands+40)(tp)\n"
    "  lla sp, lanegen_stub_stack+1920\n"
    "  lanegen_each sd\n"
    "  lw a0, (t0)\n"
    "  call lanegen_compute\n"
    "  lanegen_each ld\n"
    "  ld sp, %tprel_lo(lanegen_operands+40)(tp)\n"
    "  jr 4(t0)\n"
    ".p2align 12\n"
    "lanegen_stubs: .zero 1 << 18\n"
    "lanegen_stubs_end:\n"
    ".option pop\n"
    ".popsection\n");

static uint32_t field(uint32_t word, int position) { return word >> position & 31; }

static uint32_t from_tp(const uint64_t *place) {
    return (uint32_t)((const char *)place - (const char *)__builtin_thread_pointer());
}

static uint32_t store(uint32_t source, const uint64_t *place) {
    return 0x3023 | (from_tp(place) & 31) << 7 | TP << RS1 | source << RS2 | from_tp(place) >> 5 << 25;
}

static uint32_t load(uint32_t target, const uint64_t *place) {
    return 0x3003 | target << RD | TP << RS1 | from_tp(place) << 20;
}

static uint32_t jump(uint32_t link, const void *from, uintptr_t to) {
    uint32_t d = (uint32_t)(to - (uintptr_t)from);
    return 0x6f | link << RD | (d & 0xff000) | (d >> 11 & 1) << 20 | (d & 0x7fe) << 20 | (d >> 20 & 1) << 31;
}

static int write_code(void *place, const void *code, size_t size) {
    uintptr_t page = (uintptr_t)place & -(uintptr_t)getpagesize();
    if (mprotect((void *)page, (uintptr_t)place + size - page, PROT_READ | PROT_WRITE | PROT_EXEC)) return 0;
    memcpy(place, code, size);
    __builtin___clear_cache((char *)place, (char *)place + size);
    return 1;
}

/* A site that cannot be patched just goes on trapping. */
static void patch(char *site, uint32_t word) {
    static uint32_t *stub = lanegen_stubs;
    intptr_t distance = (char *)stub - site, reach = JUMP_REACH - 4 * STUB_WORDS;
    if (stub + STUB_WORDS > lanegen_stubs_end || distance < -reach || distance > reach) return;
    const uint32_t code[STUB_WORDS] = {
        store(field(word, RS1), &lanegen_operands.a),
        store(field(word, RS2), &lanegen_operands.b),
        store(field(word, RS3), &lanegen_operands.c),
        store(T0, &lanegen_operands.link),
        jump(T0, stub + 4, (uintptr_t)lanegen_enter),
        word,
        load(T0, &lanegen_operands.link),
        load(field(word, RD), &lanegen_operands.result),
        jump(0, stub + 8, (uintptr_t)site + 4),
    };
    const uint32_t detour = jump(0, site, (uintptr_t)stub);
    if (write_code(stub, code, sizeof code) && write_code(site, &detour, 4)) stub += STUB_WORDS;
}

static void trap(int number, siginfo_t *info, void *context) {
    /* The pc stands where x0 would. */
    unsigned long *x = ((ucontext_t *)context)->uc_mcontext.__gregs;
    char *site = (char *)x[0];
    uint32_t word;
    uint64_t result;
    (void)info;
    memcpy(&word, site, 4);
    x[0] = 0;
    int known = lanegen_execute(word, x[field(word, RS1)], x[field(word, RS2)], x[field(word, RS3)], &result);
    if (known) {
        x[field(word, RD)] = result;
        patch(site, word);
    } else {
        signal(number, SIG_DFL);
    }
    x[0] = (uintptr_t)site + 4 * known;
}

__attribute__((constructor)) static void install(void) {
    static unsigned char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = trap, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
}
