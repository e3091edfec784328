"""Runs snippets of x86-64 on the Bochs CPU or on this one, to hold the prover's semantics to both."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from lanegen.harness import driver
from lanegen.harness.arch.registry import read_code
from lanegen.harness.arch.x86 import emulated
from lanegen.harness.arch.x86.abi import PRESERVED
from lanegen.harness.arch.x86.bochs import Machine
from lanegen.harness.build import Builder
from lanegen.harness.errors import NotProved

each_processor = pytest.mark.parametrize("name", ["bochs", "host"])


class Processor(ExitStack):
    def __init__(self, name, scratch):
        super().__init__()
        self._name, self._builder = name, Builder(scratch, self.enter_context(ThreadPoolExecutor(1)))
        self.features = emulated.FEATURES
        if name == "host":
            self.features = driver.features(self._builder.driver([], []), driver.NATIVE)
            if "avx2" not in self.features:
                pytest.skip("this CPU has none of the vector instructions")

    def widest(self, frame):
        """Text for 512-bit vectors, or its like on 256 bits."""
        return frame if "avx512f" in self.features else frame.replace("zmm", "ymm").replace("dqu64", "dqu")

    def load(self, bodies, data):
        """The code, a runner, and the numbers of the bodies that this CPU can run. Body N is `fN`."""
        symbols = [f"f{number}" for number in range(len(bodies))]
        text = "".join(f".globl {s}\n{s}:\n{body}\nret\n" for s, body in zip(symbols, bodies, strict=True))
        source = self._builder.source(f'{text}{data}\n.section .note.GNU-stack,"",@progbits\n', ".S")
        program = self._builder.bare(source, [])
        code = read_code(program, (), self.features)
        if self._name == "host":
            native = self._builder.driver([source], symbols)
            runner = driver.DriverRunner(native, tuple(symbols), driver.NATIVE, 60, PRESERVED)
        else:
            runner = emulated.BochsRunner(self.enter_context(Machine(program)), 60)
        able = [number for number, symbol in enumerate(symbols) if _decodes(code, code.symbols[symbol])]
        assert len(able) == len(bodies) if self._name == "bochs" else len(able) > len(bodies) // 3
        return code, runner, able


def _decodes(code, address):
    try:
        while (instruction := code.instruction(address)).mnemonic != "ret":
            address = instruction.following
    except NotProved as reason:
        assert "which the target does not ask of the CPU" in str(reason)
        return False
    return True
