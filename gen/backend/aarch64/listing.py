"""How AArch64 reaches numbers and memory. Any offset will do here: `reach.py` makes each a legal one."""

from ...limb.ir import Address, Function
from ..common.code import Instruction, Register
from ..common.listing import Listing, signed_word
from .code import AARCH64, PAGE, ZERO, is_addend, is_bitmask, is_movable

MNEMONICS = {"add": "add", "sub": "sub", "mul": "mul", "and": "and", "or": "orr", "xor": "eor", "shr": "lsr"}
_SIZES = {8: "", 4: "", 2: "h", 1: "b"}


class ArmListing(Listing):
    """Vector registers are assigned beforehand, and are plain text here.

    Code on them notes in `vectors` which it writes, and raises `buffer_bytes` for its spills.
    """

    def __init__(self, function: Function) -> None:
        super().__init__(AARCH64, function, 8 * PAGE)
        self.vectors: set[int] = set()
        self.buffer_bytes = function.frame_bytes

    def put(self, mnemonic: str, *operands: Register) -> None:
        """An instruction that writes no general register."""
        self.add(Instruction(mnemonic, None, operands))

    def transfer(self, mnemonic: str, vector: str, address: Address, size: int) -> Instruction:
        """Loads or stores a vector register."""
        access = self.access(address, size)
        result, stored = (vector, ()) if mnemonic.startswith("ld") else (None, (vector,))
        self.add(Instruction(mnemonic, result, (*stored, access.origin), access.offset, access))
        return self._code[-1]

    def move_last(self, after: Instruction) -> None:
        at = next(at for at in reversed(range(len(self._code))) if self._code[at] is after)
        self._code.insert(at + 1, self._code.pop())

    def immediate(self, number: int) -> Instruction | None:
        return Instruction("mov", None, (), number) if is_movable(number) else None

    def can_add(self, number: int) -> bool:
        return abs(number) < PAGE * PAGE

    def with_number(self, operator: str, source: Register, number: int) -> Register:
        number = signed_word(number)
        if operator == "sub":
            operator, number = "add", signed_word(-number)
        if number == {"mul": 1, "and": -1}.get(operator, 0):
            return source
        if operator == "mul" and number > 0 and number.bit_count() == 1:
            return self.compute("lsl", source, immediate=number.bit_length() - 1)
        if operator == "add" and source == ZERO:
            # Beside an immediate, that register's number means sp.
            return self.constant(number)
        held = {"add": is_addend(number), "mul": False, "shr": True}.get(operator, is_bitmask(number))
        if held:
            return self.compute(MNEMONICS[operator], source, immediate=number)
        return self.with_register(operator, source, self.constant(number))

    def with_register(self, operator: str, left: Register, right: Register) -> Register:
        return self.compute(MNEMONICS[operator], left, right)

    def load(self, address: Address, size: int = 8, big: bool = False) -> Register:
        access = self.access(address, size)
        word = self.define(Instruction(f"ldr{_SIZES[size]}", None, (access.origin,), access.offset, access))
        return self.compute("rev", word) if big and size == 8 else word

    def store(self, address: Address, word: Register, size: int = 8, big: bool = False) -> None:
        word = self.compute("rev", word) if big and size == 8 else word
        access = self.access(address, size)
        self.add(Instruction(f"str{_SIZES[size]}", None, (word, access.origin), access.offset, access))
