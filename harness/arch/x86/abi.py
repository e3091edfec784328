"""System V's registers on x86-64."""

from ...calls import CALLER_FRAME

ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
SAVED_REGISTERS = ("rbx", "rbp", "r12", "r13", "r14", "r15")
PRESERVED = (*SAVED_REGISTERS, "rsp", "the direction flag", CALLER_FRAME)
