/* The AArch64 part of driver.c. */
#ifdef __linux__
#include <sys/auxv.h>
#endif

static void print_features(void) { puts("aarch64\narmv8a\nneon"); }

/* x18 to x29, and then d8 to d15. */
enum { IN_REGISTERS = 8, SEEDED = 20 };

/* Static, because after the call no register can be trusted to point to it. */
__attribute__((visibility("hidden"))) struct {
    uint64_t function, sp, arguments[IN_REGISTERS], saved[SEEDED], value, link;
} lanegen_frame;

/* Linux lets a program read the ID register. Older qemus have the bit and do not list it in AT_HWCAP. */
static int has_dit(void) {
    uint64_t features = 0;
#ifdef HWCAP_CPUID
    if (getauxval(AT_HWCAP) & HWCAP_CPUID) __asm__ volatile("mrs %0, id_aa64pfr0_el1" : "=r"(features));
#endif
    return (features >> 48 & 15) != 0;
}

/* FPCR, and above it DIT. */
static uint64_t modes(void) {
    uint64_t fpcr, dit = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
    if (has_dit()) __asm__ volatile("mrs %0, s3_3_c4_c2_5" : "=r"(dit));
    return fpcr | dit << 32;
}

static uint64_t modes_before;

static uint64_t other_state_lost(void) { return modes() != modes_before; }

void lanegen_seeded_call(void);

/* Calls start with DIT clear and set in turn, so that neither leaving it set nor clearing it goes unseen. */
void lanegen_trampoline(void) {
    static uint64_t calls;
    if (has_dit()) __asm__ volatile("msr s3_3_c4_c2_5, %0" : : "r"((calls++ & 1) << 24));
    modes_before = modes();
    lanegen_seeded_call();
}

__asm__(
    ".pushsection .text\n"
    ".p2align 2\n"
    ".globl lanegen_seeded_call\n"
    ".macro lanegen_exchange\n"
    "  adrp x9, lanegen_frame\n"
    "  add x9, x9, :lo12:lanegen_frame\n"
    "  .irp i, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29\n"
    "    ldr x10, [x9, #80 + 8 * (\\i - 18)]\n"
    "    str x\\i, [x9, #80 + 8 * (\\i - 18)]\n"
    "    mov x\\i, x10\n"
    "  .endr\n"
    "  .irp i, 8, 9, 10, 11, 12, 13, 14, 15\n"
    "    ldr x10, [x9, #176 + 8 * (\\i - 8)]\n"
    "    str d\\i, [x9, #176 + 8 * (\\i - 8)]\n"
    "    fmov d\\i, x10\n"
    "  .endr\n"
    "  ldr x10, [x9, #8]\n"
    "  mov x11, sp\n"
    "  str x11, [x9, #8]\n"
    "  mov sp, x10\n"
    ".endm\n"
    "lanegen_seeded_call:\n"
    "  lanegen_exchange\n"
    "  str x30, [x9, #248]\n"
    "  .irp i, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "    ldr x\\i, [x9, #16 + 8 * \\i]\n"
    "  .endr\n"
    "  ldr x10, [x9]\n"
    "  blr x10\n"
    "  lanegen_exchange\n"
    "  str x0, [x9, #240]\n"
    "  ldr x30, [x9, #248]\n"
    "  ret\n"
    ".popsection\n");
