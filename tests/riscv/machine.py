"""Runs RV64 routines as a strict core would: no misaligned access, and none below sp or past a guard page."""

import operator
from collections.abc import Mapping
from random import Random

from lanegen.gen.backend.common.code import COMMENT, DIRECTIVE, FAR_JUMP, JUMP, LABEL, Routine
from lanegen.gen.backend.riscv.code import BRANCHES, SAVED, TEMPORARIES

WORD = (1 << 64) - 1
STACK, PAGE = 1 << 40, 4096


def _signed(word, bits=64):
    return (word + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


_OPERATIONS = {
    **dict.fromkeys(("add", "addi"), operator.add),
    **dict.fromkeys(("and", "andi"), operator.and_),
    **dict.fromkeys(("or", "ori"), operator.or_),
    **dict.fromkeys(("xor", "xori"), operator.xor),
    **dict.fromkeys(("sra", "srai"), lambda a, b: _signed(a) >> b),
    "addiw": lambda a, b: _signed(a + b, 32),
    "sub": operator.sub,
    "mul": operator.mul,
    "mulhu": lambda a, b: a * b >> 64,
    "sltu": operator.lt,
    "slli": operator.lshift,
    "srli": operator.rshift,
    "lui": lambda a: _signed(a << 12, 32),
}
_CONDITIONS = {"beq": operator.eq, "bne": operator.ne, "blt": operator.lt, "bge": operator.ge}


class Machine:
    """`stack` is what a call left there, by address. `executed` counts its instructions."""

    def __init__(self, routines: Mapping[str, Routine]) -> None:
        self._routines = routines

    def call(self, name, *arguments, skew=0):
        """Changes the buffers in place. Each lies `skew` bytes past a word's start."""
        rng = Random(0)
        self.registers = {register: rng.getrandbits(64) for register in (*TEMPORARIES, *SAVED)}
        self.stack, self.executed, self._lowest = {}, 0, STACK
        self._buffers, self._tables = {}, {}
        words = [a if isinstance(a, int) else self._place(a, skew) for a in arguments]
        self.registers |= {"zero": 0, "sp": STACK} | {f"a{i}": word for i, word in enumerate(words[:8])}
        for i, word in enumerate(words[8:]):
            self._access(STACK + 8 * i, 8, word)
        before = dict(self.registers)
        self._run(name)
        assert all(self.registers[register] == before[register] for register in (*SAVED, "sp"))
        return self.registers["a0"]

    def _place(self, data, skew):
        start = next((at for at, known in self._buffers.items() if known is data), None)
        start = start or (len(self._buffers) + 1 << 32) + skew
        self._buffers[start] = data
        return start

    def _access(self, address, size, word=None):
        assert address % size == 0, "misaligned"
        if address > STACK >> 1:
            assert address >= self.registers["sp"] and address > self._lowest - PAGE
            self._lowest = min(self._lowest, address)
            if word is None:
                return int.from_bytes(bytes(self.stack[address + i] for i in range(size)), "little")
            return self.stack.update(enumerate(word.to_bytes(8, "little")[:size], address))
        ((data, at),) = [
            (d, address - s) for s, d in self._buffers.items() if 0 <= address - s <= len(d) - size
        ]
        if word is None:
            return int.from_bytes(data[at : at + size], "little")
        data[at : at + size] = word.to_bytes(8, "little")[:size]

    def _run(self, name):
        code, registers, position = self._routines[name].instructions, self.registers, 0
        labels = {i.name: at for at, i in enumerate(code) if i.mnemonic == LABEL}
        link = registers["ra"]
        while (i := code[position]).mnemonic != "ret":
            position += 1
            self.executed += i.length
            values = [registers[source] for source in i.sources]
            if i.mnemonic in (LABEL, COMMENT, DIRECTIVE):
                continue
            if i.mnemonic in (JUMP, FAR_JUMP) or i.mnemonic in BRANCHES:
                if not values or _CONDITIONS[i.mnemonic](*map(_signed, values)):
                    position = labels[i.name]
            elif i.is_call:
                registers["ra"] = self.executed
                self._run(i.name)
            elif i.mnemonic in ("sd", "sb"):
                assert -2048 <= i.immediate < 2048
                self._access(values[1] + i.immediate, 8 if i.mnemonic == "sd" else 1, values[0])
            else:
                registers[i.result] = self._result(i, values) & WORD
        self.executed += 1
        assert registers["ra"] == link

    def _result(self, i, values):
        if i.custom:
            return i.custom.result(*values, imm=i.immediate)
        if i.table:
            data = self._tables.setdefault(i.table, b"".join(w.to_bytes(8, "little") for w in i.table.words))
            return self._place(data, 0) + i.immediate
        assert i.immediate is None or i.mnemonic == "lui" or -2048 <= i.immediate < 2048
        if i.mnemonic in ("ld", "lbu"):
            return self._access(values[0] + i.immediate, 8 if i.mnemonic == "ld" else 1)
        return _OPERATIONS[i.mnemonic](*values, *[i.immediate] * (i.immediate is not None))
