"""How RV64 reaches numbers and memory. A word that may be misaligned is moved byte by byte."""

from collections.abc import Collection

from ...limb.ir import Address, Function, Scalar
from ..common.code import Instruction, Register
from ..common.listing import Listing, signed_word
from .alignment import is_aligned
from .code import RISCV, is_immediate, split_immediate, upper_immediate

_POOL_PAGE = 2048
_IMMEDIATE_FORMS = {"add": "addi", "and": "andi", "or": "ori", "xor": "xori", "shr": "srai"}


class RiscvListing(Listing):
    def __init__(self, function: Function, unaligned: Collection[Scalar]) -> None:
        super().__init__(RISCV, function, _POOL_PAGE)
        self._unaligned = unaligned

    def immediate(self, number: int) -> Instruction | None:
        if is_immediate(number):
            return Instruction("addi", None, ("zero",), number)
        if number % 4096 == 0 and abs(number) < 1 << 31:
            return Instruction("lui", None, (), upper_immediate(number))
        return None

    def can_add(self, number: int) -> bool:
        return is_immediate(number)

    def with_number(self, operator: str, source: Register, number: int) -> Register:
        number = signed_word(number)
        if operator == "sub":
            operator, number = "add", signed_word(-number)
        if operator == "mul" and number > 0 and number.bit_count() == 1:
            return self.compute("slli", source, immediate=number.bit_length() - 1)
        if operator in _IMMEDIATE_FORMS and is_immediate(number):
            idle = number == 0 and operator != "and"
            return source if idle else self.compute(_IMMEDIATE_FORMS[operator], source, immediate=number)
        return self.with_register(operator, source, self.constant(number))

    def with_register(self, operator: str, left: Register, right: Register) -> Register:
        return self.compute("sra" if operator == "shr" else operator, left, right)

    def load(self, address: Address, size: int = 8, big: bool = False) -> Register:
        if size == 1 or (not big and is_aligned(address, self._unaligned)):
            return self.define(self._transfer("ld" if size == 8 else "lbu", address, size))
        word: Register = "zero"
        for position in range(8):
            byte = self.load(address.plus(7 - position if big else position), 1)
            if position:
                byte = self.compute("or", word, self.compute("slli", byte, immediate=8 * position))
            word = byte
        return word

    def store(self, address: Address, word: Register, size: int = 8, big: bool = False) -> None:
        if size == 1 or (not big and is_aligned(address, self._unaligned)):
            self.add(self._transfer("sd" if size == 8 else "sb", address, size, word))
            return
        for position in range(8):
            byte = self.compute("srli", word, immediate=8 * position) if position else word
            self.store(address.plus(7 - position if big else position), byte, 1)

    def _transfer(self, mnemonic: str, address: Address, size: int, *stored: Register) -> Instruction:
        access = self.access(address, size)
        base, offset = access.origin, access.offset
        if base != "sp" and not is_immediate(offset):
            high, offset = split_immediate(offset)
            base = self.once(Instruction("add", None, (base, self.constant(high))))
        return Instruction(mnemonic, None, (*stored, base), offset, access)
