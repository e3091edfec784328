"""What the users of each value want of it, from which the selector chooses its width.

Four 64-bit lanes fill two registers, and four 32-bit ones fill one, which is what a multiplier takes. So a
value is best computed narrow if only its low halves are read, or if it fits them, and if that spares more
conversions than it costs.
"""

from enum import Flag, auto

from ....limb.interval import signed, unsigned
from ....limb.ir import Block, Constant, Op, Store, Value

HALF_BITS = 32
# The low halves of their results depend only on those of their operands.
MODULAR = (Op.ADD, Op.SUB, Op.AND, Op.OR, Op.XOR, Op.SHIFT_LEFT, Op.SHUFFLE)
PRODUCTS = (Op.MUL, Op.MUL_UNSIGNED)
ON_HALVES = (Op.ADD_HALVES, Op.SUB_HALVES, Op.MIN_HALVES, Op.MUL_HALVES, Op.SHIFT_LEFT_HALVES)
RIGHT_SHIFTS = (Op.SHIFT_RIGHT, Op.SHIFT_SIGNED)


class Want(Flag):
    NOTHING = 0
    NARROW = auto()
    WIDE = auto()


def fits(value: Value) -> bool:
    """Whether its high halves are just zeros or signs."""
    return value.bits == 64 and (
        value.bound.within(unsigned(HALF_BITS)) or value.bound.within(signed(HALF_BITS))
    )


def is_low_mask(value: Value) -> bool:
    constants = (argument.source.detail for argument in value.args)
    return value.op is Op.AND and any(
        isinstance(constant, Constant) and max(constant.words) >> HALF_BITS == 0 for constant in constants
    )


class Widths:
    def __init__(self, block: Block) -> None:
        self.wants: dict[Value, Want] = {}
        self.users: dict[Value, int] = {}
        self._whole: set[Value] = set()  # whose high halves are read
        for step in reversed(block):
            if isinstance(step, Store):
                self._note(step.value, Want.WIDE, True)
            elif isinstance(step, Value):
                for position, argument in enumerate(step.args):
                    self._note(argument, *self._asks(step, position))

    def only_low(self, value: Value) -> bool:
        return value not in self._whole

    def may_be_narrow(self, value: Value) -> bool:
        return self.only_low(value) or fits(value) or is_low_mask(value)

    def _note(self, argument: Value, want: Want, whole: bool) -> None:
        source = argument.source
        self.wants[source] = self.wants.get(source, Want.NOTHING) | want
        self.users[source] = self.users.get(source, 0) + 1
        if whole:
            self._whole.add(source)

    def _asks(self, user: Value, position: int) -> tuple[Want, bool]:
        """What it wants of an operand, and whether it reads the high halves."""
        op, own = user.op, self.wants.get(user, Want.NOTHING)
        if op in PRODUCTS:
            return Want.NARROW, False
        if op is Op.BLEND_HALVES:
            return Want.NOTHING, position == 1
        if op is Op.SHIFT_LEFT and user.count >= HALF_BITS:
            return Want.NOTHING, False
        if op is Op.SHUFFLE:
            return own, not self.only_low(user)
        if op in MODULAR and self.may_be_narrow(user):
            whole = not (self.only_low(user) or is_low_mask(user))
            return Want.WIDE if Want.WIDE in own else own, whole
        if op in RIGHT_SHIFTS and user.count == HALF_BITS:
            return own, True
        if op in (*RIGHT_SHIFTS, Op.SIGN) and fits(user.args[0]):
            return Want.WIDE if Want.WIDE in own else own, True
        return own if op in ON_HALVES else Want.WIDE, True
