"""RV64's instructions for values. Every operation gets its base instructions or a custom one."""

from collections.abc import Collection, Sequence

from ...limb.ir import Constant, Function, Op, Scalar, Value
from ...spec.instruction import CustomInstruction
from ..common.code import Instruction, Register
from ..common.select import ScalarSelector
from .code import is_immediate
from .custom import best_match
from .listing import RiscvListing

_BINARY = {Op.ADD: "add", Op.SUB: "sub", Op.AND: "and", Op.OR: "or", Op.XOR: "xor", Op.MUL_LOW: "mul"}
_WORDS = {Op.ADD_WORD: "add", Op.SUB_WORD: "sub"}
_SHIFTS = {Op.SHIFT_LEFT: "slli", Op.SHIFT_RIGHT: "srli", Op.SHIFT_SIGNED: "srai"}
_BRANCH_IF = {"==": "beq", "!=": "bne", "<": "blt", ">=": "bge"}


def select(
    function: Function, unaligned: Collection[Scalar], extension: Sequence[CustomInstruction]
) -> tuple[list[Instruction], dict[int, str]]:
    """The instructions, and where the parameters arrive."""
    listing = RiscvListing(function, unaligned)
    return _Selector(listing, extension).function(function), listing.parameters


class _Selector(ScalarSelector):
    def __init__(self, listing: RiscvListing, extension: Sequence[CustomInstruction]) -> None:
        super().__init__(listing)
        self._extension = extension
        self._partial_sums: dict[Value, Register] = {}

    def value(self, value: Value) -> Register:
        return self._custom(value) or self._base(value)

    def jump_if(self, left: Scalar, comparison: str, right: Scalar | int, label: int) -> None:
        sides = tuple(map(self._out.operand, (left, right)))
        self._out.add(Instruction(_BRANCH_IF[comparison], None, sides, name=str(label), barrier=True))

    def _custom(self, value: Value) -> Register | None:
        found = best_match(self._extension, value)
        if found is None:
            return None
        custom, operands = found[0], found[1].operands
        sources = tuple(self.register(operands.get(name, 0)) for name in "abc"[: custom.sources])
        immediate = operands.get("imm", 0)
        assert isinstance(immediate, int)
        return self._out.define(Instruction("(custom)", None, sources, immediate, custom=custom))

    def _base(self, value: Value) -> Register:
        out, op, arguments = self._out, value.op, value.args
        if op is Op.LOAD:
            return out.load(value.address)
        if op in _BINARY:
            return self._binary(_BINARY[op], *arguments)
        if op in _WORDS:
            word = self._partial_sums[value] = self._binary(_WORDS[op], *arguments[:2])
            return out.compute(_WORDS[op], word, self.register(arguments[2])) if arguments[2:] else word
        if op is Op.CARRY:
            return self._carry(arguments[0])
        registers = [self.register(argument) for argument in arguments]
        if op is Op.MUL:
            pairs = zip(registers, arguments, strict=True)
            return out.compute(
                "mul", *(r if a.bits == 64 else out.compute("addiw", r, immediate=0) for r, a in pairs)
            )
        if op is Op.MUL_UNSIGNED:
            pairs = zip(registers, arguments, strict=True)
            return out.compute(
                "mul", *(r if a.bits == 64 else out.with_number("and", r, (1 << 32) - 1) for r, a in pairs)
            )
        if op is Op.MUL_HIGH:
            return out.compute("mulhu", *registers)
        if op is Op.SIGN:
            return out.compute("srai", *registers, immediate=63)
        return out.compute(_SHIFTS[op], *registers, immediate=value.count)

    def _binary(self, mnemonic: str, left: Value, right: Value) -> Register:
        if left.source.op is Op.CONST and mnemonic != "sub":
            left, right = right, left
        constant = right.source.detail
        # A large constant is subtracted as it stands, since its register may serve others.
        if isinstance(constant, Constant) and (mnemonic != "sub" or is_immediate(constant.words[0])):
            return self._out.with_number(mnemonic, self.register(left), constant.words[0])
        return self._out.compute(mnemonic, self.register(left), self.register(right))

    def _carry(self, word: Value) -> Register:
        """A sum carried if it is below an addend. A difference borrowed if it took more than there was."""
        first, second, *third = map(self.register, word.args)
        partial = self._partial_sums[word] if third else self.register(word)
        if word.op is Op.ADD_WORD:
            pairs = [(partial, second), *((self.register(word), carry) for carry in third)]
        else:
            pairs = [(first, second), *((partial, borrow) for borrow in third)]
        carries = [self._out.compute("sltu", *pair) for pair in pairs]
        return self._out.compute("add", *carries) if third else carries[0]
