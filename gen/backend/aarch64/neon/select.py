"""One block of vector operations as quads.

In memory a vector has four 64-bit lanes, as on AVX2, so every lowering serves both. Here it is 16 cells,
which an operation takes in one of two arrangements: wide, with two whole lanes in each quad, or split, with
the low halves of all four in one quad and the high halves in another. A narrow value is a split one whose
high halves nothing computes.
"""

from collections.abc import Sequence

from ....limb.interval import signed, unsigned
from ....limb.ir import Block, Comment, Constant, Narrow, Op, Pairs, Part, Store, Value
from ....limb.narrow import SHORT
from .cells import BYTES, CELLS, ONES, Cell, Cells, Quads, cells_of
from .code import QUAD_BYTES, Item, Quad, Write, live_items
from .widths import HALF_BITS, ON_HALVES, PRODUCTS, RIGHT_SHIFTS, Want, Widths, fits, is_low_mask

LANES = 4
_BITWISE = {Op.AND: "and", Op.OR: "orr", Op.XOR: "eor"}
_LANEWISE = {
    **_BITWISE,
    **dict.fromkeys((Op.ADD, Op.ADD_HALVES), "add"),
    **dict.fromkeys((Op.SUB, Op.SUB_HALVES), "sub"),
    **dict.fromkeys((Op.SHIFT_LEFT, Op.SHIFT_LEFT_HALVES), "shl"),
    Op.MUL_HALVES: "mul",
    Op.MIN_HALVES: "umin",
    Op.SHIFT_RIGHT: "ushr",
    Op.SHIFT_SIGNED: "sshr",
    Op.SIGN: "cmlt",
    Op.SHIFT_LEFT_EACH: "ushl",
}
_ON_SHORTS = {
    "add16": ("add", "8h"),
    "sub16": ("sub", "8h"),
    "add32": ("add", "4s"),
    "sub32": ("sub", "4s"),
    "low": ("mul", "8h"),
    "rounded": ("sqrdmulh", "8h"),
}
_ZEROS: Cells = (0,) * CELLS
_UNREAD: Cells = (None,) * CELLS


def select(block: Block) -> list[Item]:
    selection = _Selection(Widths(block))
    for step in block:
        if isinstance(step, Value):
            selection.define(step)
        elif isinstance(step, Store):
            selection.store(step)
        elif isinstance(step, Comment):
            selection.quads.items.append(step)
        else:
            selection.quads.effect(step)
    return live_items(selection.quads.items)


def _wide(vector: Cells) -> tuple[Cells, Cells]:
    return vector[:CELLS], vector[CELLS:]


def _split(vector: Cells) -> tuple[Cells, Cells]:
    return _halves(vector, 0), _halves(vector, 2)


def _halves(vector: Cells, start: int) -> Cells:
    return tuple(cell for at in range(start, 2 * CELLS, 4) for cell in vector[at : at + 2])


def _joined(low: Cells, high: Cells) -> Cells:
    """Undoes `_split`."""
    return tuple(cell for at in range(0, CELLS, 2) for half in (low, high) for cell in half[at : at + 2])


def _is_constant(cells: Cells) -> bool:
    return not any(isinstance(cell, tuple) for cell in cells)


class _Selection:
    def __init__(self, widths: Widths) -> None:
        self.quads, self._widths = Quads(), widths
        self._vectors: dict[Value, Cells] = {}

    def define(self, value: Value) -> None:
        if value.op not in (Op.CONST, Op.ASSUME, Op.TRUNCATE):
            self._vectors[value] = self._computed(value, [self._vector(each) for each in value.args])

    def store(self, step: Store) -> None:
        parts = _wide(self._vector(step.value))
        if step.pair is not None:
            parts = parts[step.pair], ()
        size = step.size or QUAD_BYTES * (2 if step.pair is None else 1)
        writes = []
        for at, cells in zip(range(0, size, QUAD_BYTES), parts, strict=False):
            length = min(size - at, QUAD_BYTES)
            quad = self.quads.gathered((*cells[: length // 2], *_UNREAD[length // 2 :]))
            writes.append(Write(step.address.plus(at), quad, length))
        for write in writes:
            self.quads.effect(write)

    def _vector(self, value: Value) -> Cells:
        source = value.source
        if source not in self._vectors:
            assert isinstance(source.detail, Constant)
            words = source.detail.words * (LANES // len(source.detail.words))
            self._vectors[source] = tuple(word >> at & ONES for word in words for at in range(0, 64, 16))
        return self._vectors[source]

    def _computed(self, value: Value, operands: Sequence[Cells]) -> Cells:
        op, detail = value.op, value.detail
        if op is Op.LOAD:
            return self._of(*(self.quads.load(value.address.plus(at)) for at in (0, QUAD_BYTES)))
        if isinstance(detail, Pairs):
            return self._fetched(detail)
        if isinstance(detail, Narrow):
            return self._on_shorts(value, detail, operands)
        if isinstance(detail, tuple):
            cells = [cell for operand in operands for cell in operand]
            return tuple(0 if pick is None else cells[4 * pick + i] for pick in detail for i in range(4))
        if op in PRODUCTS:
            return self._product(value, *(_halves(operand, 0) for operand in operands))
        if op is Op.BLEND_HALVES:
            return _joined(_halves(operands[0], 0), _halves(operands[1], 2))
        if op is Op.CHOOSE:
            return self._chosen(operands[0], operands[2], operands[1])
        if op is Op.BLEND:
            clear, set_, flag = operands
            if value.args[2].bound.low < -1 or value.args[2].bound.high > 0:
                flag = self._lanewise("cmlt", "2d", [flag], 0)
            return self._chosen(clear, set_, flag)
        immediate = 0 if op is Op.SIGN else detail if isinstance(detail, int) else None
        if op in ON_HALVES or (op in _BITWISE and not self._widths.may_be_narrow(value)):
            return self._in_either(value, operands, immediate)
        return self._narrow(value, operands, immediate) or self._lanewise(
            _LANEWISE[op], BYTES if op in _BITWISE else "2d", operands, immediate
        )

    def _chosen(self, clear: Cells, set_: Cells, mask: Cells) -> Cells:
        parts = zip(*map(_wide, (clear, set_, mask)), strict=True)
        quads = (tuple(map(self.quads.gathered, each)) for each in parts)
        return self._of(*(self.quads.make("bit", each, BYTES, tied=True) for each in quads))

    def _fetched(self, pairs: Pairs) -> Cells:
        if not isinstance(pairs, Part):
            return self._of(*(self.quads.load(address, fragile=True) for address in pairs.addresses))
        cells: list[Cell] = []
        for at in range(0, pairs.size, QUAD_BYTES):
            size = min(pairs.size - at, QUAD_BYTES)
            quad = self.quads.load(pairs.addresses[0].plus(at), size, fragile=True)
            cells += cells_of(quad)[: size // 2] if pairs.fill == "repeat" else cells_of(quad)
        if pairs.fill == "widen":
            widen = self.quads.make
            return self._of(widen("sxtl", (quad,), ("8h", "8b")), widen("sxtl2", (quad,), ("8h", BYTES)))
        if pairs.fill == "repeat":
            return tuple(cells) * (2 * CELLS // len(cells))
        return (*cells, *_ZEROS)[: 2 * CELLS]

    def _narrow(self, value: Value, operands: Sequence[Cells], immediate: int | None) -> Cells | None:
        """None if it is better wide, or must be."""
        op, want = value.op, self._widths.wants.get(value, Want.NOTHING)
        lows = [_halves(operand, 0) for operand in operands]
        count = immediate or 0
        if op is Op.SHIFT_LEFT and count == HALF_BITS:
            return _joined(_ZEROS, lows[0])
        if op is Op.AND and lows[1] == (ONES,) * CELLS and is_low_mask(value):
            return _joined(lows[0], _ZEROS) if _halves(operands[1], 2) == _ZEROS else None
        if op is Op.SHIFT_RIGHT and count == HALF_BITS:
            return _joined(_halves(operands[0], 2), _ZEROS)
        if op is Op.SHIFT_LEFT_EACH and not self._widths.only_low(value):
            return None
        ready = all(map(self.quads.at_hand, lows))
        wanted = Want.NARROW in want and (Want.WIDE not in want or is_low_mask(value))
        if not self._widths.may_be_narrow(value) or not (ready or wanted):
            return None
        mnemonic, shape = _LANEWISE[op], BYTES if op in _BITWISE else "4s"
        if op is Op.SIGN and not _within(value.args[0], True):
            lows = [_halves(operands[0], 2)]
        elif op in RIGHT_SHIFTS and not (
            ready and count < HALF_BITS and _within(value.args[0], op is Op.SHIFT_SIGNED)
        ):
            if not wanted:
                return None
            if count <= HALF_BITS:
                low, high = map(self.quads.gathered, _wide(operands[0]))
                low = self.quads.make("shrn", (low,), ("2s", "2d"), count)
                return self._extended(value, self.quads.make("shrn2", (low, high), ("4s", "2d"), count, True))
            lows, immediate = [_halves(operands[0], 2)], count - HALF_BITS
        elif op is Op.SHIFT_LEFT and count > HALF_BITS:
            return None
        return self._extended(value, self._operation(mnemonic, shape, lows, immediate))

    def _extended(self, value: Value, low: Quad) -> Cells:
        if is_low_mask(value) or _within(value, False):
            return _joined(cells_of(low), _ZEROS)
        if fits(value):
            return _joined(cells_of(low), cells_of(self.quads.make("cmlt", (low,), "4s", 0)))
        return _joined(cells_of(low), _UNREAD)

    def _in_either(self, value: Value, operands: Sequence[Cells], immediate: int | None) -> Cells:
        """An operation that treats all halves alike, in the arrangement that takes fewer permutations."""
        mnemonic, shape = _LANEWISE[value.op], BYTES if value.op in _BITWISE else "4s"
        wide, split = (
            sum(not self.quads.at_hand(part) for operand in operands for part in arranged(operand))
            for arranged in (_wide, _split)
        )
        want = self._widths.wants.get(value, Want.NOTHING)
        if split + 2 * (Want.WIDE in want) >= wide + 2 * (Want.NARROW in want) + (want is Want.NARROW):
            return self._lanewise(mnemonic, shape, operands, immediate)
        parts = zip(*map(_split, operands), strict=True)
        return _joined(*(cells_of(self._operation(mnemonic, shape, each, immediate)) for each in parts))

    def _product(self, value: Value, x: Cells, y: Cells) -> Cells:
        letter = "s" if value.op is Op.MUL else "u"
        if _is_constant(x) or self._repeats(x) > self._repeats(y):
            x, y = y, x
        if y == (1, 0) * LANES:
            signs = self.quads.make("cmlt", (self.quads.gathered(x),), "4s", 0)
            return _joined(cells_of(signs.sources[0]), cells_of(signs) if letter == "s" else _ZEROS)
        factor = self.quads.gathered(x)
        if self._widths.only_low(value):
            other, shape = self._multiplier(y, y, "4s")
            return self._extended(value, self.quads.make("mul", (factor, other), ("4s", "4s", shape)))
        products = []
        for suffix, own, part in (("", "2s", y[:4]), ("2", "4s", y[4:])):
            other, shape = self._multiplier(y, part if self._repeats(y) else y, own)
            products.append(self.quads.make(f"{letter}mull{suffix}", (factor, other), ("2d", own, shape)))
            if x[:4] == x[4:] and y[:4] == y[4:]:
                return self._of(*products * 2)
        return self._of(*products)

    @staticmethod
    def _repeats(lanes: Cells) -> bool:
        """Whether each pair of lanes holds one number twice."""
        return lanes[:2] == lanes[2:4] and lanes[4:6] == lanes[6:]

    def _multiplier(self, lanes: Cells, used: Cells, shape: str) -> tuple[Quad, str]:
        """If the lanes that are used are alike, one element stands for them, wherever it lies."""
        if used == used[:2] * (len(used) // 2) and (element := self.quads.element(used[:2])):
            return element[0], f"s[{element[1]}]"
        return self.quads.gathered(lanes), shape

    def _on_shorts(self, value: Value, operation: Narrow, operands: Sequence[Cells]) -> Cells:
        name, make = operation.name, self.quads.make
        if name == "shuffle":
            return tuple(operands[p // CELLS][at + p % CELLS] for at in (0, CELLS) for p in operation.picks)
        # These double the product, and saturate if both factors are the least that a lane can hold.
        assert name not in ("high", "rounded") or any(each.bound.low > SHORT.low for each in value.args)
        if name == "high":
            return self._lanewise("sshr", "8h", [self._lanewise("sqdmulh", "8h", operands)], 1)
        alone = all(self._widths.users[argument.source] == 1 for argument in value.args)
        results = []
        for parts in zip(*map(_wide, operands), strict=True):
            if name == "dot" and (quad := self._weighted_sum(*parts)):
                results.append(quad)
                continue
            a, b = map(self.quads.gathered, parts)
            if name == "dot":
                products = (
                    make("smull", (a, b), ("4s", "4h", "4h")),
                    make("smull2", (a, b), ("4s", "8h", "8h")),
                )
                results.append(make("addp", products, "4s"))
            elif name in ("add32", "sub32") and alone and a.mnemonic == b.mnemonic == "addp":
                # Neighbours are added once, at the end of a sum of products.
                sums = (make(name[:3], each, "4s") for each in zip(a.sources, b.sources, strict=True))
                results.append(make("addp", tuple(sums), "4s"))
            else:
                results.append(self._operation(*_ON_SHORTS[name], parts))
        return self._of(*results)

    def _weighted_sum(self, pairs: Cells, weights: Cells) -> Quad | None:
        """A dot with two constants takes its lanes from where they were, before they were interleaved."""
        if weights != weights[:2] * (CELLS // 2):
            return None
        terms = []
        for lanes, weight in zip((pairs[::2], pairs[1::2]), weights, strict=False):
            first = lanes[0]
            if not isinstance(first, tuple) or not isinstance(weight, int):
                return None
            quad, start = first
            if start % len(lanes) or lanes != cells_of(quad)[start : start + len(lanes)]:
                return None
            if weight:
                mnemonic, shape = ("smull2", "8h") if start else ("smull", "4h")
                factors = quad, self.quads.constant((weight,) * CELLS)
                terms.append(self.quads.make(mnemonic, factors, ("4s", shape, shape)))
        return self.quads.make("add", tuple(terms), "4s") if len(terms) > 1 else next(iter(terms), None)

    def _lanewise(
        self, mnemonic: str, shape: str, operands: Sequence[Cells], immediate: int | None = None
    ) -> Cells:
        parts = zip(*map(_wide, operands), strict=True)
        return self._of(*(self._operation(mnemonic, shape, each, immediate) for each in parts))

    def _operation(
        self, mnemonic: str, shape: str, operands: Sequence[Cells], immediate: int | None = None
    ) -> Quad:
        quads = tuple(map(self.quads.gathered, operands))
        if mnemonic in ("add", "sub", "orr", "eor", "ushl") and quads[1].is_zero:
            return quads[0]
        if mnemonic in ("add", "sub") and quads[0].is_zero:
            return quads[1] if mnemonic == "add" else self.quads.make("neg", quads[1:], shape)
        return self.quads.make(mnemonic, quads, shape, immediate)

    @staticmethod
    def _of(*quads: Quad) -> Cells:
        return tuple(cell for quad in quads for cell in cells_of(quad))


def _within(value: Value, is_signed: bool) -> bool:
    return value.bits == 64 and value.bound.within((signed if is_signed else unsigned)(HALF_BITS))
