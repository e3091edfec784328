"""Frames of every size, wherever the stack happens to lie."""

import pytest

from lanegen.gen.backend.common.frames import PAGE
from lanegen.gen.backend.x86.code import Instruction, Memory
from lanegen.gen.backend.x86.frame import make_frame
from lanegen.gen.backend.x86.win64 import adapter
from lanegen.gen.spec.limits import MAX_PARAMETERS
from lanegen.gen.target import AVX2, IFMA


@pytest.mark.parametrize("target", [IFMA, AVX2], ids=lambda target: target.name)
def test_a_frame_skips_no_page_and_keeps_to_its_size(target):
    for size in (*range(0, 3 * PAGE, 8), 60_000):
        frame = make_frame(target, size)
        for start in range(8, 64, 16):
            rsp = touched = start
            for line in frame.entry:
                match line:
                    case Instruction("push"):
                        rsp = touched = rsp - 8
                    case Instruction("sub", ("rsp", amount)):
                        rsp -= amount
                    case Instruction("and", ("rsp", mask)):
                        rsp &= mask
                    case Instruction("mov", (Memory("rsp", 0), _)):
                        assert touched - rsp <= PAGE
                        touched = rsp
            # The lowest access that comes unannounced is a callee's return address.
            assert touched - (rsp - 8) <= PAGE
            assert 16 + size <= start + 8 - rsp <= frame.stack_bytes


def test_an_adapter_aligns_the_stack_for_any_number_of_arguments():
    assert {adapter(count).stack_bytes % 16 for count in range(2 * MAX_PARAMETERS + 2)} == {0}
