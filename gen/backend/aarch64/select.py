"""AArch64's instructions for words, with carries in the carry flag.

Each carry is also copied to a register as soon as it is made. A reader takes it from the flag if it is still
there, and otherwise sets the flag again from the copy. Along a chain nothing reads the copies, so they are
dropped. After a subtraction the flag is set if there was no borrow.
"""

from collections import Counter
from dataclasses import replace

from ...limb.ir import (
    Address,
    Block,
    Call,
    Constant,
    Function,
    Op,
    Part,
    Scalar,
    Step,
    Store,
    Value,
)
from ...limb.order import live_steps, reads
from ..common.code import Flags, Instruction, Register
from ..common.listing import signed_word
from ..common.select import ScalarSelector
from ..common.variables import first_buffer
from .code import PAGE, ZERO
from .listing import MNEMONICS, ArmListing

_BINARY = {Op.ADD: "add", Op.SUB: "sub", Op.AND: "and", Op.OR: "or", Op.XOR: "xor", Op.MUL_LOW: "mul"}
_SHIFTS = {Op.SHIFT_LEFT: "lsl", Op.SHIFT_RIGHT: "lsr", Op.SHIFT_SIGNED: "asr"}
# A product alone, added to a word, and taken from one.
_PRODUCTS = {
    Op.MUL_LOW: ("mul", "madd", "msub"),
    Op.MUL: ("smull", "smaddl", "smsubl"),
    Op.MUL_UNSIGNED: ("umull", "umaddl", "umsubl"),
}
_BRANCH_IF = {"==": "b.eq", "!=": "b.ne", "<": "b.lt", ">=": "b.ge"}
_BRANCH_ON_ZERO = {"==": "cbz", "!=": "cbnz"}


class Selector(ScalarSelector):
    def __init__(self, listing: ArmListing) -> None:
        super().__init__(listing)
        self._readers: Counter[Value] = Counter()
        self._carrying: set[Value] = set()  # the sums and differences whose carry is read
        # The bit that the flag holds, and the condition under which that is 1.
        self._flag: tuple[Value, str] | None = None
        self._last_product: Value | None = None
        self._variables_below = 0

    def function(self, function: Function) -> list[Instruction]:
        body = tuple(live_steps(function.body, in_order=True)) if function.lanes == 1 else function.body
        if function.in_order and function.lanes == 1:
            self._variables_below = first_buffer(function)
        return super().function(replace(function, body=body))

    def block(self, block: Block) -> None:
        self._note_readers(block)
        super().block(block)

    def _note_readers(self, block: Block) -> None:
        self._readers.update(value for step in block for value in reads(step))
        self._carrying |= {s.args[0] for s in block if isinstance(s, Value) and s.op is Op.CARRY}

    def statement(self, step: Step) -> None:
        if isinstance(step, Store) and (variable := self._variable(step.address)):
            self._out.set_scalar(variable, self.register(step.value))
        else:
            super().statement(step)
        if isinstance(step, Call):
            self._flag = None

    def jump_if(self, left: Scalar, comparison: str, right: Scalar | int, label: int) -> None:
        out, register = self._out, self._out.operand(left)
        self._flag = None
        if right == 0 and comparison in _BRANCH_ON_ZERO:
            out.add(
                Instruction(_BRANCH_ON_ZERO[comparison], None, (register,), name=str(label), barrier=True)
            )
            return
        if isinstance(right, int) and 0 <= right < PAGE and register != ZERO:
            out.add(Instruction("cmp", None, (register,), right, flags=Flags.WRITES))
        else:
            out.add(Instruction("cmp", None, (register, out.operand(right)), flags=Flags.WRITES))
        out.add(Instruction(_BRANCH_IF[comparison], name=str(label), barrier=True, flags=Flags.READS))

    def value(self, value: Value) -> Register:
        out, op, operands = self._out, value.op, reads(value)
        if op is Op.LOAD:
            variable = self._variable(value.address)
            return out.operand(variable) if variable else out.load(value.address)
        if isinstance(value.detail, Part):
            return out.load(value.detail.addresses[0], value.detail.size)
        if op in (Op.ADD_WORD, Op.SUB_WORD):
            return self._word(value)
        if op is Op.CARRY:
            condition = "cs" if value.args[0].op is Op.ADD_WORD else "cc"
            self._flag = value, condition
            return self._on_flag("cset", (), condition)
        if op is Op.IF_CARRY:
            if_clear, if_set, carry = operands
            return self._on_flag("csel", (if_set, if_clear), self._condition(carry))
        if op in (Op.MUL_LOW, Op.MUL_HIGH):
            self._last_product = value
        if op in _BINARY:
            return self._binary(op, *operands)
        registers = [self.register(operand) for operand in operands]
        if op in _PRODUCTS:
            return out.compute(_PRODUCTS[op][0], *registers)
        if op is Op.MUL_HIGH:
            return out.compute("umulh", *registers)
        if op is Op.SIGN:
            return out.compute("asr", *registers, immediate=63)
        return out.compute(_SHIFTS[op], *registers, immediate=value.count)

    def _binary(self, op: Op, left: Value, right: Value) -> Register:
        """Takes in a carry, a product or a shift that an operand is, where one instruction does both."""
        out, operator = self._out, _BINARY[op]
        orders = [(left, right)] if op is Op.SUB else [(left, right), (right, left)]
        for first, second in orders:
            if self._flag and self._flag[0] is second and op is Op.ADD:
                return self._on_flag("csinc", (first, first), "cc" if self._flag[1] == "cs" else "cs")
            if self._flag and self._flag[0] is second and op is Op.SUB and _number(first) == 0:
                return self._on_flag("csetm", (), self._flag[1])
            if self._flag == (second, "cc") and op is Op.SUB:
                return out.define(Instruction("sbc", None, (self.register(first), ZERO), flags=Flags.READS))
            if op is Op.ADD and (count := _funnel(first, second)):
                words = map(self.register, (second.args[0], first.args[0]))
                return out.compute("extr", *words, immediate=count)
            if op is Op.AND and (width := _field_width(first, second)) and self._readers[first] == 1:
                source = (self.register(first.args[0]),)
                return out.define(Instruction("ubfx", None, source, first.count, suffix=f"#{width}"))
            # A factor is in a register already.
            if (number := _number(second)) is not None and not (
                first.op is Op.MUL_LOW and second in first.args
            ):
                return out.with_number(operator, self.register(first), number)
        for first, second in orders:
            if self._readers[second] > 1 or op is Op.MUL_LOW:
                continue
            # A slow multiplier takes whole products in the lowering's order, so none may pass another.
            in_turn = second.op is not Op.MUL_LOW or second is self._last_product
            if second.op in _PRODUCTS and op in (Op.ADD, Op.SUB) and in_turn:
                mnemonic = _PRODUCTS[second.op][1 if op is Op.ADD else 2]
                return out.compute(mnemonic, *map(self.register, (*second.args, first)))
            # A shifted operand costs a cycle more, which is lost if the shift could run beside the other one.
            if second.op in _SHIFTS and not (first.op is Op.AND and second.args[0] in first.args):
                sources, shift = (self.register(first), self.register(second.args[0])), _SHIFTS[second.op]
                return out.define(
                    Instruction(MNEMONICS[operator], None, sources, suffix=f"{shift} #{second.count}")
                )
        return out.with_register(operator, self.register(left), self.register(right))

    def _word(self, word: Value) -> Register:
        adds, (left, right, *third) = word.op is Op.ADD_WORD, reads(word)
        carries, wanted = word in self._carrying, "cs" if adds else "cc"
        if not third and not carries:
            return self._binary(Op.ADD if adds else Op.SUB, left, right)
        if adds and self._flag == (left, wanted) and not third:
            left, right = right, left
        if third:
            self._set_flag(third[0], wanted)
        # A carry alone is added to zero.
        lone = not third and self._flag == (right, wanted)
        takes = bool(third) or lone
        mnemonic = ("adc" if adds else "sbc") if takes else ("add" if adds else "sub")
        sources: tuple[Register, ...] = (self.register(left), ZERO if lone else self.register(right))
        number = None if takes or sources[0] == ZERO else _number(right)
        immediate = number if number is not None and 0 < number < PAGE else None
        flags = (Flags.READS if takes else Flags.NONE) | (Flags.WRITES if carries else Flags.NONE)
        sources = sources[:1] if immediate else sources
        return self._out.define(Instruction(mnemonic + "s" * carries, None, sources, immediate, flags=flags))

    def _condition(self, bit: Value) -> str:
        if not self._flag or self._flag[0] is not bit:
            self._set_flag(bit, "cs")
        assert self._flag
        return self._flag[1]

    def _set_flag(self, bit: Value, condition: str) -> None:
        if self._flag != (bit, condition):
            register = self.register(bit)
            sources, one = ((register,), 1) if condition == "cs" else ((ZERO, register), None)
            self._out.add(Instruction("cmp", None, sources, one, flags=Flags.WRITES))
            self._flag = bit, condition

    def _on_flag(self, mnemonic: str, operands: tuple[Value, ...], condition: str) -> Register:
        sources = tuple(map(self.register, operands))
        return self._out.define(Instruction(mnemonic, None, sources, flags=Flags.READS, suffix=condition))

    def _variable(self, address: Address) -> Scalar | None:
        """A word of the frame whose address is never needed is a variable, and may stay in a register."""
        is_one = address.base is None and address.offset < self._variables_below
        return Scalar(f"(word {address.offset})") if is_one else None


def _number(value: Value) -> int | None:
    return signed_word(value.detail.words[0]) if isinstance(value.detail, Constant) else None


def _funnel(low: Value, high: Value) -> int:
    """The bit at which their sum starts in a pair of words, or 0 if it is no such thing."""
    doubled = high.op is Op.ADD and high.args[0] is high.args[1]
    raised = high.count if high.op is Op.SHIFT_LEFT else int(doubled)
    return low.count if low.op is Op.SHIFT_RIGHT and low.count + raised == 64 else 0


def _field_width(shifted: Value, mask: Value) -> int:
    """Of the field that the mask keeps of a word that was shifted down, or 0."""
    ones = _number(mask) or 0
    is_field = shifted.op is Op.SHIFT_RIGHT and ones > 0 and ones & ones + 1 == 0
    return min(ones.bit_length(), 64 - shifted.count) if is_field else 0
