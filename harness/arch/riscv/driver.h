/* The RV64 part of driver.c. */

static void print_features(void) { puts("riscv64"); }

enum { IN_REGISTERS = 8, SEEDED = 12 };

/* Static, because after the call no register can be trusted to point to it. */
__attribute__((visibility("hidden"))) struct {
    uint64_t function, sp, arguments[IN_REGISTERS], saved[SEEDED], value, ra, gp, tp, lost;
} lanegen_frame;

static uint64_t other_state_lost(void) { return lanegen_frame.lost != 0; }

/* Relaxation would reach the frame through gp, which the call may have spoiled. */
__asm__(
    ".pushsection .text\n"
    ".option push\n"
    ".option norelax\n"
    ".globl lanegen_trampoline\n"
    ".macro lanegen_swap r, at\n"
    "  ld t1, \\at(t0)\n"
    "  sd \\r, \\at(t0)\n"
    "  mv \\r, t1\n"
    ".endm\n"
    ".macro lanegen_exchange\n"
    "  lla t0, lanegen_frame\n"
    "  .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"
    "    lanegen_swap s\\i, 80+8*\\i\n"
    "  .endr\n"
    "  lanegen_swap sp, 8\n"
    ".endm\n"
    "lanegen_trampoline:\n"
    "  lanegen_exchange\n"
    "  sd ra, 184(t0)\n"
    "  sd gp, 192(t0)\n"
    "  sd tp, 200(t0)\n"
    "  .irp i, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "    ld a\\i, 16+8*\\i(t0)\n"
    "  .endr\n"
    "  ld t1, 0(t0)\n"
    "  jalr t1\n"
    "  lanegen_exchange\n"
    "  sd a0, 176(t0)\n"
    "  mv a0, gp\n"
    "  mv a1, tp\n"
    "  ld ra, 184(t0)\n"
    "  ld gp, 192(t0)\n"
    "  ld tp, 200(t0)\n"
    "  xor a0, a0, gp\n"
    "  xor a1, a1, tp\n"
    "  or a0, a0, a1\n"
    "  sd a0, 208(t0)\n"
    "  ret\n"
    ".option pop\n"
    ".popsection\n");
