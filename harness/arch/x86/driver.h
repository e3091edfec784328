/* The x86-64 part of driver.c. */
#include <cpuid.h>

static void print_features(void) {
    static const struct { const char *name; unsigned bit, state; } features[] = {
        {"avx2", 5, 0x06},      {"bmi2", 8, 0},           {"avx512f", 16, 0xe6},  {"avx512dq", 17, 0xe6},
        {"adx", 19, 0},         {"avx512ifma", 21, 0xe6}, {"avx512bw", 30, 0xe6}, {"avx512vl", 31, 0xe6},
    };
    unsigned a, b, c, d, state = 0;
    puts("x86-64");
    /* The CPU may have registers that the operating system does not save. */
    if (__get_cpuid(1, &a, &b, &c, &d) && (c & bit_OSXSAVE))
        __asm__ volatile("xgetbv" : "=a"(state), "=d"(d) : "c"(0));
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return;
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if ((b >> features[i].bit & 1) && (state & features[i].state) == features[i].state)
            puts(features[i].name);
}

enum { IN_REGISTERS = 6, SEEDED = 6 };

/* Static, because after the call no register can be trusted to point to it. */
__attribute__((visibility("hidden"))) struct {
    uint64_t function, sp, arguments[IN_REGISTERS], saved[SEEDED], value, flags;
} lanegen_frame;

static uint64_t other_state_lost(void) { return lanegen_frame.flags >> 10 & 1; }

__asm__(
    ".pushsection .text\n"
    ".globl lanegen_trampoline\n"
    ".macro lanegen_exchange\n"
    "  .set at, 64\n"
    "  .irp r, rbx, rbp, r12, r13, r14, r15\n"
    "    xchg %\\r, lanegen_frame+at(%rip)\n"
    "    .set at, at + 8\n"
    "  .endr\n"
    "  xchg %rsp, lanegen_frame+8(%rip)\n"
    ".endm\n"
    "lanegen_trampoline:\n"
    "  .set at, 16\n"
    "  .irp r, rdi, rsi, rdx, rcx, r8, r9\n"
    "    mov lanegen_frame+at(%rip), %\\r\n"
    "    .set at, at + 8\n"
    "  .endr\n"
    "  lanegen_exchange\n"
    "  call *lanegen_frame(%rip)\n"
    "  lanegen_exchange\n"
    "  mov %rax, lanegen_frame+112(%rip)\n"
    "  pushfq\n"
    "  popq lanegen_frame+120(%rip)\n"
    "  cld\n"
    "  ret\n"
    ".popsection\n");
